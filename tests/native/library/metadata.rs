//! Titles and metadata, which lie beside a chat.

use super::shelf::*;
use chatkeep::{base::error::Kind, files::Table};
use serde_json::{Value as Json, json};

use crate::support::{CHAT, value};

fn update(shelf: &Shelf, name: &str, changes: Json) -> Option<Kind> {
    shelf.world.pass(1.0);
    let outcome = shelf.world.run(shelf.library.update(name, value!(changes)));
    outcome.err().and_then(|error| error.kind())
}

fn row(id: &str, parent: Option<&str>) -> String {
    let row = json!({ "type": "message", "id": id, "parent": parent, "role": "user", "content": id, "createdAt": 1 });
    format!("{row}\n")
}

const HEADER: &str = "{\"format\":\"chatkeep-service\",\"version\":1,\"sessionId\":\"s\"}\n";

#[test]
fn metadata_merges_by_key_follows_a_fork_and_goes_with_a_delete() {
    let mut shelf = Shelf::new();
    update(
        &shelf,
        CHAT,
        json!({ "title": "Trip", "metadata": { "pin": true, "a.b": [1] } }),
    );
    shelf.write(CHAT, &(HEADER.to_owned() + &row("Hi", None)), true);
    update(
        &shelf,
        CHAT,
        json!({ "metadata": { "pin": null, "model": "m" } }),
    );
    let fork = shelf
        .world
        .run(shelf.library.fork(CHAT, value!({})))
        .unwrap();
    shelf.list();
    shelf.reload();
    let list = shelf.list();
    assert_eq!(column(&list, "title"), ["Trip (fork)", "Trip"]);
    for chat in list.as_array().unwrap() {
        assert_eq!(chat["metadata"], json!({ "a.b": [1], "model": "m" }));
    }
    shelf.delete(&fork);
    assert_eq!(shelf.world.get(&Table::about(), &fork), None);
}

#[test]
fn a_refused_update_makes_no_chat() {
    let shelf = Shelf::new();
    let large = json!({ "metadata": { "text": "x".repeat(70_000) } });
    assert_eq!(update(&shelf, CHAT, large), Some(Kind::LimitExceeded));
    for changes in [
        json!({ "title": 1 }),
        json!({ "metadata": [] }),
        json!({ "pin": 1 }),
    ] {
        assert_eq!(update(&shelf, CHAT, changes), Some(Kind::BadInput));
    }
    assert_eq!(shelf.list(), json!([]));
}

#[test]
fn the_default_title_is_the_first_question_of_the_active_branch() {
    let shelf = Shelf::new();
    let title_after = |rows: &str| {
        shelf.write(CHAT, rows, true);
        column(&shelf.list(), "title").remove(0)
    };
    assert_eq!(title_after(&(HEADER.to_owned() + &row("Old", None))), "Old");
    assert_eq!(title_after("{\"type\":\"head\",\"id\":null}\n"), CHAT);
    assert_eq!(
        title_after(&(row("New", None) + &row("More", Some("New")))),
        "New"
    );
    assert_eq!(title_after("{\"type\":\"head\",\"id\":\"Old\"}\n"), "Old");
}
