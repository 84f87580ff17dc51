//! The OPFS back end on a real browser's file system. It runs in a worker, where sync handles are.

#![cfg(target_arch = "wasm32")]

use std::{cell::RefCell, rc::Rc};

use chatkeep::{
    host::{opfs::Opfs, runtime::runtime},
    storage::{Backend, ChatStore, Cursor, Line, Locks, MARKER, Table, Tables},
};
use futures_lite::future::{or, zip};
use wasm_bindgen_test::{wasm_bindgen_test, wasm_bindgen_test_configure};

wasm_bindgen_test_configure!(run_in_dedicated_worker);

async fn backend(app: &str) -> Rc<Opfs> {
    let opfs = Rc::new(Opfs::new(Rc::new(RefCell::new(app.into()))));
    let no_worker = Box::pin(async { panic!("a worker writes for itself") });
    opfs.start(no_worker).await.unwrap();
    opfs
}

fn tables(opfs: &Rc<Opfs>) -> Tables {
    Tables::new(
        opfs.clone(),
        runtime(),
        Box::pin(async { Ok(None) }),
        Box::new(|_, _| {}),
    )
}

async fn text(opfs: &Opfs, path: &str) -> Option<String> {
    let file = opfs.open(path).await.unwrap()?;
    Some(String::from_utf8(file.read(0..file.info().size).await.unwrap()).unwrap())
}

#[wasm_bindgen_test]
async fn a_write_creates_folders_and_replaces_what_follows_its_offset() {
    let opfs = backend("write").await;
    opfs.write("a/b/file", 0, b"hello world").await.unwrap();
    opfs.write("a/b/file", 5, b"!").await.unwrap();
    assert_eq!(text(&opfs, "a/b/file").await.unwrap(), "hello!");
    assert!(opfs.write("a/b/file", 99, b"gap").await.is_err());
    assert_eq!(text(&opfs, "a/b/file").await.unwrap(), "hello!");
}

#[wasm_bindgen_test]
async fn looking_for_what_is_missing_creates_nothing() {
    let opfs = backend("missing").await;
    assert!(opfs.open("table/file").await.unwrap().is_none());
    assert!(!opfs.remove("table/file", false).await.unwrap());
    assert!(opfs.list("").await.unwrap().is_none());
}

#[wasm_bindgen_test]
async fn a_rename_replaces_its_target_in_another_folder() {
    let opfs = backend("rename").await;
    opfs.write("from/file", 0, b"new").await.unwrap();
    opfs.write("to/file", 0, b"older and longer").await.unwrap();
    opfs.rename("from/file", "to/file").await.unwrap();
    assert_eq!(text(&opfs, "to/file").await.unwrap(), "new");
    assert_eq!(text(&opfs, "from/file").await, None);
}

#[wasm_bindgen_test]
async fn a_folder_with_files_goes_only_if_asked_for() {
    let opfs = backend("remove").await;
    opfs.write("table/file", 0, b"x").await.unwrap();
    assert!(opfs.remove("table", false).await.is_err());
    assert!(opfs.remove("table", true).await.unwrap());
    assert!(opfs.list("").await.unwrap().unwrap().is_empty());
}

#[wasm_bindgen_test]
async fn a_lock_excludes_others_and_a_wait_that_was_given_up_does_not_keep_it() {
    let opfs = backend("lock").await;
    let held = opfs.lock("name").await.unwrap();
    let second = async { opfs.lock("name").await.map(|_| "the same lock") };
    let other = async { opfs.lock("other").await.map(|_| "another lock") };
    assert_eq!(or(second, other).await.unwrap(), "another lock");
    drop(held);
    opfs.lock("name").await.unwrap();
}

#[wasm_bindgen_test]
async fn any_key_is_listed_under_its_own_name() {
    let (tables, table) = (tables(&backend("keys").await), Table::chats());
    let long = "Ω".repeat(900);
    let keys = [".", "..", "a\0b", "a/b", "a\\b", "plain ⛵.txt", &long];
    for key in keys {
        tables
            .write(&table, key, key.as_bytes(), false)
            .await
            .unwrap();
    }
    assert_eq!(tables.keys(&table).await.unwrap(), keys);
    for key in keys {
        let info = Tables::read(&tables, &table, key, None).await.unwrap();
        assert_eq!(info.unwrap().size, key.len() as u64);
    }
}

#[wasm_bindgen_test]
async fn two_writers_append_whole_turns_over_an_unfinished_one() {
    let opfs = backend("log").await;
    let unfinished = format!("0\n{MARKER}\"unfinished\"\n{{\"cut");
    opfs.write("chats/chat", 0, unfinished.as_bytes())
        .await
        .unwrap();
    let write = async |writer: u32| {
        let tables = tables(&opfs);
        for _ in 0..10 {
            let rows = [writer.to_string(), (writer * 10).to_string()];
            tables.append("chat", None, &rows, &mut drop).await.unwrap();
        }
    };
    zip(write(1), write(2)).await;

    let mut rows = Vec::new();
    let mut collect = |line: Line| rows.push(line.value.unwrap().count().unwrap());
    let (tables, start) = (tables(&opfs), Cursor::default());
    ChatStore::read(&tables, "chat", Some(&start), &mut collect)
        .await
        .unwrap();
    assert_eq!(rows.len(), 41);
    assert!(rows[1..].chunks(2).all(|turn| turn[1] == turn[0] * 10));
}
