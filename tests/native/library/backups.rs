//! Backing a chat up and restoring it, and attachments that chats share.

use super::{samples::*, shelf::*};
use chatkeep::{files::Table, library::MANIFEST, store::note_key};
use serde_json::{Value as Json, json};

use crate::support::{ATTACHMENTS, CHAT, Fault, attachment_path};

const FILE: &str = "chats/1.jsonl";

/// The files of a backup, without the header, which names the copy, and the digest that covers it.
fn as_any_copy(Backup(mut files): Backup) -> impl PartialEq + std::fmt::Debug {
    let mut manifest: Json = serde_json::from_slice(&files.remove(MANIFEST).unwrap()).unwrap();
    manifest["chats"][0]["sha256"].take();
    let chat = String::from_utf8(files.remove(FILE).unwrap()).unwrap();
    (manifest, chat.split_once('\n').unwrap().1.to_owned(), files)
}

fn full_chat() -> (Shelf, String) {
    let shelf = Shelf::new();
    let name = shelf.import_one(with_attachment("Its title", "Notes"));
    shelf
        .world
        .set(
            &Table::memories(),
            &note_key(&name),
            r#"{"memory":"M"}"#,
            false,
        )
        .unwrap();
    (shelf, name)
}

#[test]
fn a_chat_comes_back_with_all_that_it_has_even_if_a_first_try_crashed() {
    let (from, name) = full_chat();
    let backup = from.back_up(&[&name]);
    assert_eq!(backup.0.len(), 3);
    for good_calls in 0.. {
        let mut to = Shelf::new();
        to.world.disk.plan(good_calls, Fault::Crash(500));
        let first = to.restore(&backup);
        let has_crashed = to.repair();
        let second = to.restore(&backup).unwrap();
        assert_eq!(
            as_any_copy(to.back_up(&[&name])),
            as_any_copy(backup.clone()),
            "call {good_calls}"
        );
        if !has_crashed {
            assert_eq!(
                (first.unwrap(), &second[0]["kind"]),
                (json!([{ "name": name }]), &json!("duplicate"))
            );
            break;
        }
    }
}

#[test]
fn it_never_overwrites_and_never_adds_twice() {
    let shelf = Shelf::new();
    shelf.write(CHAT, &session_row("user", "Old", 1), false);
    let backup = shelf.back_up(&[CHAT]);
    shelf.write(CHAT, &session_row("user", "More", 2), true);
    assert_eq!(
        column(&shelf.restore(&backup).unwrap(), "kind"),
        ["duplicate"]
    );

    shelf.write(CHAT, &session_row("user", "Other", 3), false);
    let name = column(&shelf.restore(&backup).unwrap(), "name").remove(0);
    assert!(name.starts_with("trip-restored-"));
    assert_eq!(
        [shelf.contents(CHAT), shelf.contents(&name)],
        [["Other"], ["Old"]]
    );
    assert_eq!(
        column(&shelf.restore(&backup).unwrap(), "kind"),
        ["duplicate"]
    );
}

#[test]
fn a_damaged_one_is_refused_and_leaves_nothing() {
    let ((from, name), to) = (full_chat(), Shelf::new());
    let backup = from.back_up(&[&name]);
    for path in backup.0.keys().filter(|path| *path != MANIFEST) {
        let mut damaged = backup.clone();
        damaged.0.get_mut(path).unwrap().remove(0);
        let outcomes = to.restore(&damaged).unwrap();
        assert_eq!(column(&outcomes, "kind"), ["failed"]);
        assert!(
            column(&outcomes, "reason")[0].ends_with("in the backup is damaged"),
            "{outcomes}"
        );
    }
    assert_eq!(
        [to.files_in("chats"), to.files_in(ATTACHMENTS)].concat(),
        [""; 0]
    );
}

#[test]
fn an_attachment_is_stored_once_and_goes_with_its_last_chat() {
    let shelf = Shelf::new();
    for name in ["a", "b"].map(|id| shelf.import_one(with_attachment(id, "Notes"))) {
        assert_eq!(shelf.files_in(ATTACHMENTS), [attachment_path("Notes")]);
        shelf.delete(&name);
    }
    assert_eq!(shelf.files_in(ATTACHMENTS), [""; 0]);
}
