//! The passages that `recallTool` gives. tests/node/recall.test.js has the tool in a service.

use serde_json::{Value as Json, json};

use super::{samples::*, shelf::*};
use crate::support::{CHAT, json_of, value};

/// The texts of each passage, and the ids of the messages that were found.
fn recall(shelf: &Shelf, query: &str, options: Json) -> (Vec<Vec<String>>, Vec<String>) {
    let result = json_of(
        &shelf
            .world
            .run(shelf.index.recall(query, value!(options)))
            .unwrap(),
    );
    let text: Json = serde_json::from_str(result["text"].as_str().unwrap()).unwrap();
    let passages = text["passages"].as_array().unwrap().iter();
    (
        passages
            .map(|passage| column(&passage["messages"], "text"))
            .collect(),
        column(&result["data"], "messageId"),
    )
}

#[test]
fn a_passage_has_the_neighbours_on_its_own_branch() {
    let shelf = Shelf::new();
    let rows = [
        ("q", None, "Which?"),
        ("a", Some("q"), "MySQL"),
        ("b", Some("q"), "Postgres"),
        ("c", Some("a"), "No"),
        ("d", Some("b"), "Good"),
    ];
    shelf.write(
        CHAT,
        &(HEADER.to_owned()
            + &rows
                .map(|(id, parent, text)| service_row(id, parent, text))
                .concat()),
        false,
    );
    assert_eq!(
        recall(&shelf, "postgres", json!({ "limit": 5 })).0,
        [["Which?", "Postgres", "Good"]]
    );

    shelf.fork(CHAT, json!({})).unwrap();
    assert_eq!(
        recall(&shelf, "postgres", json!({ "limit": 5 })).1,
        ["b"],
        "a fork adds nothing"
    );
}

#[test]
fn passages_that_overlap_are_one() {
    let shelf = shelf_with(&["One", "Two", "A tide", "Another tide tide", "Five", "Six"]);
    let (passages, found) = recall(&shelf, "tide", json!({ "limit": 5 }));
    assert_eq!(passages, [["Two", "A tide", "Another tide tide", "Five"]]);
    assert_eq!(found.len(), 2);
}

#[test]
fn long_messages_are_cut_around_what_was_found() {
    let filler = "and so on ".repeat(2000);
    let shelf = shelf_with(&[
        &filler,
        &format!("{filler} the tide turns {filler}"),
        &filler,
    ]);
    let (passages, _) = recall(&shelf, "tide", json!({ "limit": 5 }));
    assert!(passages[0][1].contains("on the tide turns and"));
    assert_eq!(
        Vec::from_iter(passages[0].iter().map(|text| text.replace('…', "").len())),
        [200, 600, 200]
    );
}
