//! The list, titles, and the derived files behind the list and the search.

use chatkeep::{base::error::Kind, store::Backend};
use serde_json::json;

use super::{samples::*, shelf::*};

const DERIVED: &str = ".chatkeep/chats/derived";

fn two_chats() -> Shelf {
    let shelf = Shelf::new();
    let rows = [
        session_row("assistant", "Welcome", 1),
        session_row("user", " High\n tide? ", 9),
    ];
    shelf.write("a", &rows.concat(), false);
    shelf.write(
        "b",
        &(HEADER.to_owned() + &service_row("m", None, "Low tide?")),
        false,
    );
    shelf
}

fn read(shelf: &Shelf, path: &str) -> Vec<u8> {
    shelf.world.run(async {
        let file = shelf.world.disk.files.open(path).await.unwrap().unwrap();
        file.read(0..file.info().size).await.unwrap()
    })
}

#[test]
fn it_is_newest_first_and_titled_by_the_first_question() {
    let shelf = two_chats();
    let expected = json!([
        { "name": "a", "kind": "session", "title": "High tide?", "updatedAt": 9, "metadata": {} },
        { "name": "b", "kind": "service", "title": "Low tide?", "updatedAt": 5, "metadata": {} },
    ]);
    assert_eq!(shelf.list(), expected);
    shelf.set_title("b", "Mine");
    assert_eq!(column(&shelf.list(), "title"), ["High tide?", "Mine"]);
    shelf.set_title("b", " ");
    assert_eq!(shelf.list(), expected);
    let missing = shelf.world.run(shelf.library.set_title("c", "None"));
    assert_eq!(missing.unwrap_err().kind(), Some(Kind::NotFound));
}

#[test]
fn after_a_reload_it_reads_no_chat_file() {
    let mut shelf = two_chats();
    let first = shelf.list();
    assert_ne!(shelf.world.disk.chat_bytes_read.take(), 0);
    shelf.reload();
    assert_eq!(shelf.list(), first);
    assert_eq!(shelf.world.disk.chat_bytes_read.take(), 0);
}

#[test]
fn derived_files_that_are_lost_or_corrupt_are_made_again() {
    let mut shelf = two_chats();
    let (expected, mut rng) = (
        (shelf.list(), shelf.search("tide")),
        fastrand::Rng::with_seed(1),
    );
    let paths = shelf.files_in(DERIVED);
    assert_eq!(paths.len(), 4);
    for round in 0..30 {
        for path in &paths {
            let (mut bytes, files) = (read(&shelf, path), &shelf.world.disk.files);
            let at = rng.usize(..bytes.len());
            bytes[at] ^= 1 << rng.u8(..8);
            match round % 3 {
                0 => shelf.world.run(files.remove(path, false)).map(drop),
                1 => shelf.world.run(files.write(path, 0, &bytes[..at])),
                _ => shelf.world.run(files.write(path, 0, &bytes)),
            }
            .unwrap();
        }
        shelf.reload();
        assert_eq!((shelf.list(), shelf.search("tide")), expected);
    }
}

#[test]
fn a_chat_that_another_program_removed_leaves_the_derived_files() {
    let mut shelf = two_chats();
    let has_its_word = |shelf: &Shelf| {
        let paths = shelf.files_in(DERIVED);
        paths.iter().any(|path| {
            String::from_utf8_lossy(&read(shelf, path))
                .to_lowercase()
                .contains("high")
        })
    };
    drop((shelf.list(), shelf.search("tide")));
    assert!(has_its_word(&shelf));
    shelf
        .world
        .run(shelf.world.disk.files.remove("chats/a", false))
        .unwrap();
    shelf.reload();
    assert_eq!(column(&shelf.list(), "name"), ["b"]);
    assert_eq!(column(&shelf.search("tide"), "name"), ["b"]);
    // A deletion waits for any derived file that is being written.
    shelf.delete("absent");
    assert!(!has_its_word(&shelf));
}
