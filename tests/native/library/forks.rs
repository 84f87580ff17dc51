//! A fork is a copy of one branch, and owes nothing to the original.

use super::{samples::*, shelf::*};
use chatkeep::chat::MARKER;
use serde_json::{Value as Json, json};

use crate::support::{CHAT, Fault, value};

fn fork(shelf: &Shelf, name: &str, options: Json) -> String {
    shelf
        .world
        .run(shelf.library.fork(name, value!(options)))
        .unwrap()
        .to_string()
}

#[test]
fn a_session_can_be_cut_in_the_middle_of_a_turn() {
    for start in ["", "\u{feff}"] {
        let shelf = Shelf::new();
        let rows = [
            start,
            MARKER,
            &session_row("user", "Q", 1),
            &session_row("assistant", "A", 1),
        ];
        shelf.write(CHAT, &rows.concat(), false);
        let up_to = &shelf.paged(CHAT, 9)[0]["id"];
        assert_eq!(
            shelf.contents(&fork(&shelf, CHAT, json!({ "upTo": up_to }))),
            ["Q"]
        );
        assert_eq!(shelf.contents(&fork(&shelf, CHAT, json!({}))), ["Q", "A"]);
    }
}

#[test]
fn a_service_is_copied_along_any_branch_without_its_open_calls() {
    let shelf = Shelf::new();
    let asks = service_row("c", Some("a"), "C").replace("\"role\"", "\"runs\":true,\"role\"");
    shelf.write(
        CHAT,
        &[
            HEADER,
            &service_row("a", None, "A"),
            &service_row("b", Some("a"), "B"),
            &asks,
        ]
        .concat(),
        false,
    );
    assert_eq!(
        shelf.contents(&fork(&shelf, CHAT, json!({ "upTo": "b" }))),
        ["A", "B"]
    );
    let copy = fork(&shelf, CHAT, json!({}));
    assert_eq!(shelf.contents(&copy), ["A", "C"]);
    assert!(!shelf.file(&copy).contains("runs") && !shelf.file(&copy).contains("\"B\""));
}

#[test]
fn a_fork_that_fails_does_not_keep_attachments_alive() {
    for good_calls in 0.. {
        let mut shelf = Shelf::new();
        let name = shelf.import_one(with_attachment("a", "Notes"));
        shelf.world.disk.plan(good_calls, Fault::Failure);
        let outcome = shelf.world.run(shelf.library.fork(&name, value!({})));
        if !shelf.repair() {
            assert!(outcome.is_ok() && good_calls > 0);
            break;
        }
        column(&shelf.list(), "name")
            .iter()
            .for_each(|name| shelf.delete(name));
        assert_eq!(
            shelf.files_in(".chatkeep/chats/attachments"),
            [""; 0],
            "call {good_calls}"
        );
    }
}

#[test]
fn a_fork_is_titled_as_one_and_listed_as_new() {
    let shelf = Shelf::new();
    shelf.write(CHAT, &session_row("user", "Tides", 1), false);
    shelf.write("later.jsonl", &session_row("user", "Later", 2), false);
    shelf.world.pass(1000.0);
    let first = fork(&shelf, CHAT, json!({}));
    shelf.world.pass(1000.0);
    fork(&shelf, &first, json!({}));
    assert_eq!(
        column(&shelf.list(), "title"),
        ["Tides (fork 2)", "Tides (fork)", "Later", "Tides"]
    );
}
