//! The passages that `recallTool` gives. tests/node/recall.test.js has the tool in a service.

use serde_json::{Value as Json, json};

use super::{samples::*, shelf::*};
use crate::support::{CHAT, json_of, value};

/// The passages as the model gets them, and the result's `data`.
fn recalled(shelf: &Shelf, query: &str, options: Json) -> (Vec<Json>, Json) {
    let result = json_of(
        &shelf
            .world
            .run(shelf.index.recall(query, value!(options)))
            .unwrap(),
    );
    let text: Json = serde_json::from_str(result["text"].as_str().unwrap()).unwrap();
    (
        text["passages"].as_array().unwrap().clone(),
        result["data"].clone(),
    )
}

/// The texts of each passage, and the ids of the messages that were found.
fn recall(shelf: &Shelf, query: &str, options: Json) -> (Vec<Vec<String>>, Vec<String>) {
    let (passages, data) = recalled(shelf, query, options);
    let texts = passages
        .iter()
        .map(|passage| column(&passage["messages"], "text"));
    (texts.collect(), column(&data, "messageId"))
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
        [199, 600, 200]
    );
}

#[test]
fn the_reply_that_the_user_kept_is_the_answer_and_another_is_marked() {
    let shelf = Shelf::new();
    let rows = [
        ("q", None, "Which database?"),
        ("a", Some("q"), "Postgres fits"),
        ("b", Some("q"), "Oracle fits"),
    ];
    let rows = rows
        .map(|(id, parent, text)| service_row(id, parent, text))
        .concat();
    shelf.write(
        CHAT,
        &format!("{HEADER}{rows}{}\n", json!({ "type": "head", "id": "a" })),
        false,
    );
    assert_eq!(
        recall(&shelf, "database", json!({ "limit": 5 })).0,
        [["Which database?", "Postgres fits"]]
    );

    let (passages, _) = recalled(&shelf, "fits", json!({ "limit": 5 }));
    let mut marks = Vec::from_iter(passages.iter().map(|passage| {
        (
            column(&passage["messages"], "text").join(" "),
            passage["superseded"] == true,
        )
    }));
    marks.sort();
    assert_eq!(
        marks,
        [
            ("Which database? Oracle fits".to_owned(), true),
            ("Which database? Postgres fits".to_owned(), false)
        ]
    );
}

#[test]
fn a_passage_reaches_past_long_results_and_keeps_to_the_period() {
    let (shelf, result) = (Shelf::new(), session_row("tool", &"x ".repeat(60_000), 2));
    let question = format!("{}So which port?", "Blah. ".repeat(100));
    let rows = [
        session_row("user", &question, 1),
        result.clone(),
        session_row("assistant", "Use 8443", 2),
        result,
        session_row("user", "Thanks", 3),
    ];
    shelf.write(CHAT, &rows.concat(), false);
    let (passages, _) = recall(&shelf, "8443", json!({ "limit": 5 }));
    assert!(passages[0][0].ends_with("Blah. So which port?"));
    assert_eq!(passages[0][1..], ["Use 8443", "Thanks"]);
    assert_eq!(
        recall(&shelf, "8443", json!({ "limit": 5, "from": 2, "to": 2 })).0,
        [["Use 8443"]]
    );
}

#[test]
fn better_hits_that_are_not_wanted_do_not_crowd_out_the_rest() {
    let shelf = shelf_with(&[&["tide tide"; 20][..], &["The tide is far out today"]].concat());
    let last = column(&shelf.search("far"), "messageId");
    assert_eq!(
        recall(
            &shelf,
            "tide",
            json!({ "limit": 1, "only": [{ "name": CHAT, "messageId": last[0] }] })
        )
        .1,
        last
    );

    let shelf = shelf_with(&["tide tide"]);
    (0..12).for_each(|_| drop(shelf.fork(CHAT, json!({})).unwrap()));
    shelf.write(
        "other",
        &session_row("user", "The tide is far out today", 1),
        false,
    );
    assert_eq!(
        recall(&shelf, "tide", json!({ "limit": 2 })).0,
        [["tide tide"], ["The tide is far out today"]]
    );
}
