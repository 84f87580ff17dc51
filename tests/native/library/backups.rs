//! Backing a chat up and restoring it, and attachments that chats share.

use chatkeep::{
    base::{
        error::{Kind, Result},
        hex_digest,
        value::{Record, Value},
    },
    log::note_key,
    store::Table,
};

use super::{samples::*, shelf::*};
use crate::support::{CHAT, Fault};

const ATTACHMENTS: &str = ".chatkeep/chats/attachments";

fn back_up(shelf: &Shelf, name: &str) -> (Record, Vec<u8>) {
    shelf
        .world
        .run(shelf.library.back_up(name, u64::MAX))
        .unwrap()
        .unwrap()
}

fn restore(
    shelf: &Shelf,
    (entry, bytes): &(Record, Vec<u8>),
    attachment: &str,
) -> Result<Option<String>> {
    let (entry, read) = (Value::from(entry.clone()), async |_: &str| {
        Ok(Some(attachment.into()))
    });
    let name = shelf
        .world
        .run(shelf.library.restore(&entry, bytes, read))?;
    Ok(name.map(|name| name.to_string()))
}

/// Without the header, which names the copy, and the digest that covers it.
fn as_any_copy((entry, bytes): (Record, Vec<u8>)) -> (Record, String) {
    (
        entry.without(&["sha256"]),
        String::from_utf8(bytes)
            .unwrap()
            .split_once('\n')
            .unwrap()
            .1
            .into(),
    )
}

fn full_chat() -> (Shelf, String) {
    let shelf = Shelf::new();
    let name = shelf.import_one(with_attachment("Its title", "Notes"));
    shelf
        .world
        .run(shelf.world.tables.write(
            &Table::memories(),
            &note_key(&name),
            b"{\"memory\":\"M\"}",
            false,
        ))
        .unwrap();
    (shelf, name)
}

#[test]
fn a_chat_comes_back_with_all_that_it_has_even_if_a_first_try_crashed() {
    let (from, name) = full_chat();
    let backup = back_up(&from, &name);
    for good_calls in 0.. {
        let to = Shelf::new();
        to.world.disk.plan(good_calls, Fault::Crash(500));
        let first = restore(&to, &backup, "Notes");
        let has_crashed = to.world.disk.repair();
        let second = restore(&to, &backup, "Notes").unwrap();
        assert_eq!(
            as_any_copy(back_up(&to, &name)),
            as_any_copy(backup.clone()),
            "call {good_calls}"
        );
        assert_eq!(
            to.world
                .get(&Table::attachments(), &hex_digest(b"Notes"))
                .unwrap(),
            "Notes"
        );
        if !has_crashed {
            assert_eq!((first.unwrap(), second), (Some(name), None));
            break;
        }
    }
}

#[test]
fn it_never_overwrites_and_never_adds_twice() {
    let shelf = Shelf::new();
    shelf.write(CHAT, &session_row("user", "Old", 1), false);
    let backup = back_up(&shelf, CHAT);
    shelf.write(CHAT, &session_row("user", "More", 2), true);
    assert_eq!(restore(&shelf, &backup, "").unwrap(), None);

    shelf.write(CHAT, &session_row("user", "Other", 3), false);
    let name = restore(&shelf, &backup, "").unwrap().unwrap();
    assert!(name.starts_with("trip-restored-"));
    assert_eq!(
        [shelf.contents(CHAT), shelf.contents(&name)],
        [["Other"], ["Old"]]
    );
    assert_eq!(restore(&shelf, &backup, "").unwrap(), None);
}

#[test]
fn a_damaged_one_is_refused_and_leaves_nothing() {
    let (from, name) = full_chat();
    let (entry, bytes) = back_up(&from, &name);
    let to = Shelf::new();
    let refusals = [
        restore(&to, &(entry.clone(), bytes[1..].to_vec()), "Notes"),
        restore(&to, &(entry, bytes.clone()), "Other notes"),
    ];
    for refusal in refusals {
        assert_eq!(refusal.unwrap_err().kind(), Some(Kind::WrongFormat));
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
        assert_eq!(
            shelf.files_in(ATTACHMENTS),
            [format!("{ATTACHMENTS}/{}", hex_digest(b"Notes"))]
        );
        shelf.delete(&name);
    }
    assert_eq!(
        [
            shelf.files_in(ATTACHMENTS),
            shelf.files_in(".chatkeep/chats/uses")
        ]
        .concat(),
        [""; 0]
    );
}
