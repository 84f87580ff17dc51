//! Each back end on a real browser's storage. It runs in a worker, where sync handles are.

#![cfg(target_arch = "wasm32")]

use std::rc::Rc;

use chatkeep::{
    chat::{Line, MARKER},
    files::{Backend, Table},
    host::{indexeddb::IndexedDb, opfs::Opfs, runtime::runtime},
    store::{ChatStore, Cursor, LocalStore, Purpose, Start, Store, StoredChats},
};
use futures_lite::future::{or, zip};
use wasm_bindgen_test::{wasm_bindgen_test, wasm_bindgen_test_configure};

wasm_bindgen_test_configure!(run_in_dedicated_worker);

type Files = Rc<dyn Backend>;

/// Runs each function on both back ends, in an app of its own.
macro_rules! on_each_backend {
    ($($test:ident,)+) => {$(
        mod $test {
            use super::*;

            #[wasm_bindgen_test]
            async fn on_opfs() {
                $test(opfs(stringify!($test))).await;
            }

            #[wasm_bindgen_test]
            async fn on_indexeddb() {
                $test(indexeddb(stringify!($test))).await;
            }
        }
    )+};
}

on_each_backend! {
    a_write_creates_folders_and_replaces_what_follows_its_offset,
    looking_for_what_is_missing_creates_nothing,
    a_rename_replaces_its_target_in_another_folder,
    a_folder_with_files_goes_only_if_asked_for,
    a_lock_excludes_others_and_a_wait_that_was_given_up_does_not_keep_it,
    any_key_is_listed_under_its_own_name,
    two_writers_append_whole_turns_over_an_unfinished_one,
    writes_and_reads_at_any_offsets_agree_with_a_vector,
    a_lock_that_is_held_cannot_be_tried,
    an_append_to_a_file_of_another_size_changes_nothing,
    the_keeper_of_a_lock_hears_that_it_is_wanted,
}

fn opfs(app: &str) -> Files {
    Rc::new(Opfs::new(app, false))
}

fn indexeddb(app: &str) -> Files {
    Rc::new(IndexedDb::new(app.into()))
}

async fn store_on(files: &Files) -> Rc<dyn Store> {
    let store = LocalStore::new(files.clone(), runtime(), Rc::new(|_| {}), false);
    store.start().await.unwrap();
    store
}

async fn chats_on(files: &Files) -> Rc<StoredChats> {
    let store = store_on(files).await;
    let chats = StoredChats::new(
        runtime(),
        Box::pin(async { Ok(store) }),
        Box::new(String::new),
        Rc::new(|_| {}),
    );
    chats.ready().await.unwrap();
    chats
}

async fn text(files: &Files, path: &str) -> Option<String> {
    let file = files.open(path).await.unwrap()?;
    Some(String::from_utf8(file.read(0..file.info().size).await.unwrap()).unwrap())
}

async fn a_write_creates_folders_and_replaces_what_follows_its_offset(files: Files) {
    files.write("a/b/file", 0, b"hello world").await.unwrap();
    files.write("a/b/file", 5, b"!").await.unwrap();
    assert_eq!(text(&files, "a/b/file").await.unwrap(), "hello!");
    assert!(files.write("a/b/file", 99, b"gap").await.is_err());
    assert_eq!(text(&files, "a/b/file").await.unwrap(), "hello!");
}

async fn looking_for_what_is_missing_creates_nothing(files: Files) {
    assert!(files.open("table/file").await.unwrap().is_none());
    assert!(!files.remove("table/file", false).await.unwrap());
    assert!(files.list("").await.unwrap().is_none());
}

async fn a_rename_replaces_its_target_in_another_folder(files: Files) {
    files.write("from/file", 0, b"new").await.unwrap();
    files
        .write("to/file", 0, b"older and longer")
        .await
        .unwrap();
    files.rename("from/file", "to/file").await.unwrap();
    assert_eq!(text(&files, "to/file").await.unwrap(), "new");
    assert_eq!(text(&files, "from/file").await, None);
}

async fn a_folder_with_files_goes_only_if_asked_for(files: Files) {
    files.write("table/file", 0, b"x").await.unwrap();
    assert!(files.remove("table", false).await.is_err());
    assert!(files.remove("table", true).await.unwrap());
    assert!(files.list("table").await.unwrap().is_none());
    assert!(files.list("").await.unwrap().unwrap_or_default().is_empty());
}

async fn a_lock_excludes_others_and_a_wait_that_was_given_up_does_not_keep_it(files: Files) {
    let held = files.locks().lock("name").await.unwrap();
    let second = async { files.locks().lock("name").await.map(|_| "the same lock") };
    let other = async { files.locks().lock("other").await.map(|_| "another lock") };
    assert_eq!(or(second, other).await.unwrap(), "another lock");
    drop(held);
    files.locks().lock("name").await.unwrap();
}

async fn any_key_is_listed_under_its_own_name(files: Files) {
    let store = store_on(&files).await;
    let long = "Ω".repeat(900);
    let keys = [".", "..", "a\0b", "a/b", "a\\b", "plain ⛵.txt", &long];
    for key in keys {
        store
            .write(Table::chats(), key.into(), key.as_bytes().to_vec().into())
            .await
            .unwrap();
    }
    assert_eq!(store.keys(Table::chats()).await.unwrap(), keys);
    for key in keys {
        let (_, bytes) = store
            .read(Table::chats(), key.into(), None)
            .await
            .unwrap()
            .unwrap();
        assert_eq!(bytes.into_vec(), key.as_bytes());
    }
}

async fn two_writers_append_whole_turns_over_an_unfinished_one(files: Files) {
    let unfinished = format!("0\n{MARKER}\"unfinished\"\n{{\"cut");
    files
        .write("chats/chat", 0, unfinished.as_bytes())
        .await
        .unwrap();
    let write = async |writer: u32| {
        let (chats, mut turns) = (chats_on(&files).await, 0);
        while turns < 10 {
            let rows = [writer.to_string(), (writer * 10).to_string()];
            let log = chats
                .open("chat", None, Purpose::Write, None)
                .await
                .unwrap();
            let end = log.read(Start::End, &mut |_| {}).await.unwrap();
            // It is refused if the other writer has appended since the look.
            turns += usize::from(
                log.append(end, rows.into(), Vec::new())
                    .await
                    .unwrap()
                    .is_some(),
            );
        }
    };
    zip(write(1), write(2)).await;

    let mut rows = Vec::new();
    let mut collect = |line: Line| rows.push(line.value.unwrap().count().unwrap());
    let chats = chats_on(&files).await;
    let log = chats
        .open("chat", Some(Cursor::default()), Purpose::Follow, None)
        .await
        .unwrap();
    log.read(Start::Within(0), &mut collect).await.unwrap();
    assert_eq!(rows.len(), 41);
    assert!(rows[1..].chunks(2).all(|turn| turn[1] == turn[0] * 10));
}

/// The lengths lie around the size of a page in IndexedDB.
async fn writes_and_reads_at_any_offsets_agree_with_a_vector(files: Files) {
    const LENGTHS: [usize; 6] = [0, 1, 16_383, 16_384, 16_385, 40_000];
    let mut model: Vec<u8> = Vec::new();
    for (round, at) in LENGTHS
        .into_iter()
        .chain(LENGTHS.into_iter().rev())
        .enumerate()
    {
        for length in LENGTHS {
            let bytes: Vec<u8> = (round..round + length).map(|n| (n % 251) as u8).collect();
            model.truncate(at);
            files
                .write("file", model.len() as u64, &bytes)
                .await
                .unwrap();
            model.extend(bytes);
            let file = files.open("file").await.unwrap().unwrap();
            assert_eq!(file.info().size, model.len() as u64);
            for start in [0, at.min(model.len())] {
                let read = file.read(start as u64..model.len() as u64).await.unwrap();
                assert!(read == model[start..], "{length} bytes at {at}");
            }
        }
    }
}

async fn a_lock_that_is_held_cannot_be_tried(files: Files) {
    let held = files.locks().try_lock("name").await.unwrap();
    assert!(held.is_some());
    assert!(files.locks().try_lock("name").await.unwrap().is_none());
}

async fn an_append_to_a_file_of_another_size_changes_nothing(files: Files) {
    files.append("file", 0, 0, b"A1 B1").await.unwrap();
    for size in [0, 2, 6] {
        assert!(
            files
                .append("file", size, size.min(2), b" A2")
                .await
                .is_err()
        );
    }
    assert_eq!(text(&files, "file").await.unwrap(), "A1 B1");
}

async fn the_keeper_of_a_lock_hears_that_it_is_wanted(files: Files) {
    let (held, wanted) = files.locks().lock_until_wanted("name").await.unwrap();
    assert!(files.locks().is_locked("name").await.unwrap());
    let keep = async {
        wanted.await;
        drop(held);
    };
    drop(zip(keep, files.locks().lock("name")).await.1.unwrap());
}
