//! Import files that are split, cut off or partly bad.

use chatkeep::base::error::Kind;
use serde_json::{Value as Json, json};

use super::{samples::*, shelf::*};
use crate::support::Fault;

const AWKWARD: &str = "é \"}],[{ \\ \n 😀";

fn two() -> [Json; 2] {
    [chatgpt("a", &[AWKWARD, "A"]), chatgpt("b", &[AWKWARD, "A"])]
}

fn assert_whole(shelf: &Shelf, count: usize) {
    let names = column(&shelf.list(), "name");
    assert_eq!(names.len(), count);
    names
        .iter()
        .for_each(|name| assert_eq!(shelf.contents(name), [AWKWARD, "A"]));
}

#[test]
fn any_form_and_any_split_of_the_bytes_give_the_same_chats() {
    let [a, b] = two();
    let forms = [
        json!([a, b]).to_string(),
        format!("\u{feff}{:#}\n", json!([a, b])).replace('\n', "\r\n"),
        format!("{a}\n\n{b}"),
        format!("[{a}]\n[{b}]"),
        json!({ "conversations": [a, b] }).to_string(),
    ];
    for form in forms {
        for size in [1, 2, 3, 7, 64, 10_000] {
            let shelf = Shelf::new();
            let outcomes = shelf.import_pieces(form.as_bytes().chunks(size)).unwrap();
            assert_eq!(column(&outcomes, "name").len(), 2);
            assert_whole(&shelf, 2);
        }
    }
}

#[test]
fn a_file_that_is_cut_off_keeps_its_whole_conversations_and_says_so() {
    let (file, first_end) = (json!(two()).to_string(), 1 + two()[0].to_string().len());
    for cut in (1..file.len()).step_by(5) {
        let shelf = Shelf::new();
        let said = match shelf.import_pieces([&file.as_bytes()[..cut]]) {
            Ok(outcomes) => outcomes.to_string(),
            Err(error) => error.describe(),
        };
        assert!(
            said.contains("the file ends in the middle"),
            "{cut}: {said}"
        );
        assert_whole(
            &shelf,
            usize::from(cut >= first_end) + usize::from(cut == file.len() - 1),
        );
    }
}

#[test]
fn one_bad_conversation_is_skipped_with_its_reason() {
    let [a, b] = two();
    let deep = format!(
        "{{\"title\":\"Bad\",\"mapping\":{}{}}}",
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    let cases = [
        (
            r#"{"title":"Bad","mapping":7}"#,
            "its mapping is not an object",
        ),
        (r#"{"title":"Bad","mapping":{}}"#, "it has no messages"),
        (r#"{"title":"Bad","mapping":{oops}}"#, "it is not JSON"),
        (r#"{"title":"Bad"}"#, "it is not a conversation"),
        (
            r#"{"name":"Bad","chat_messages":[{"sender":"x"}]}"#,
            "it has no messages that can be kept",
        ),
        (
            r#"{"title":"Bad","messages":[{"role":"x"}]}"#,
            "message 1 cannot be read",
        ),
        (&deep, "it is past a limit"),
    ];
    for (bad, reason) in cases {
        let shelf = Shelf::new();
        let outcomes = shelf.import(&format!("[{a},{bad},{b}]"));
        assert_eq!(outcomes[1]["title"], "Bad");
        assert!(
            outcomes[1]["reason"].as_str().unwrap().starts_with(reason),
            "{outcomes}"
        );
        assert_whole(&shelf, 2);
    }
}

#[test]
fn other_files_are_refused_but_an_empty_account_is_not() {
    let shelf = Shelf::new();
    for file in [
        &b""[..],
        b"<html>",
        b"\xff\xfe[\0]\0",
        b"[1,2]",
        b"{\"a\":1}",
        HEADER.as_bytes(),
    ] {
        assert_eq!(
            shelf.import_pieces([file]).unwrap_err().kind(),
            Some(Kind::WrongFormat)
        );
    }
    assert_eq!(
        column(&shelf.import(&"[]"), "reason"),
        ["it is an empty list, with no chats"]
    );
    assert_eq!(shelf.list(), json!([]));
}

#[test]
fn after_a_crash_a_second_import_finishes_the_job() {
    let file = json!(two()).to_string();
    for good_calls in 0.. {
        let mut shelf = Shelf::new();
        shelf.world.disk.plan(good_calls, Fault::Crash(500));
        let outcome = shelf.import_pieces([file.as_bytes()]);
        if !shelf.repair() {
            assert!(outcome.is_ok() && good_calls > 0);
            break;
        }
        shelf.import(&file);
        assert_whole(&shelf, 2);
        let mut titles = column(&shelf.list(), "title");
        titles.sort();
        assert_eq!(titles, ["Title a", "Title b"]);
    }
}

#[test]
fn a_reply_that_has_grown_since_the_last_export_becomes_a_longer_version() {
    let shelf = Shelf::new();
    let name = shelf.import_one(chatgpt("a", &["Tide?", "Low"]));
    for texts in [
        &["Tide?", "Low at"][..],
        &["Tide?", "Low at nine"],
        &["Tide?", "Low at nine", "And high?", "Three"],
    ] {
        shelf.import_one(chatgpt("a", texts));
        assert_eq!(shelf.contents(&name), texts);
        assert_eq!(
            shelf.import(&json!([chatgpt("a", texts)]))[0]["kind"],
            "duplicate"
        );
    }
}

#[test]
fn a_newer_list_with_the_same_ids_joins_its_chat_unless_they_are_mere_numbers() {
    for (id, chats) in [("Xk2fP9sLq7Tz4bWn", 1), ("1", 2)] {
        let shelf = Shelf::new();
        let export = |texts: &[&str]| {
            let message = |(at, text): (usize, &&str)| {
                let (role, part) = (
                    ["user", "assistant"][at % 2],
                    json!({ "type": "text", "text": text }),
                );
                json!({ "id": text, "role": role, "parts": [part] })
            };
            json!({ "id": id, "messages": texts.iter().enumerate().map(message).collect::<Vec<_>>() })
        };
        shelf.import_one(export(&["Tide?", "Low"]));
        let name = shelf.import_one(export(&["Tide?", "Low", "When?"]));
        assert_eq!(shelf.contents(&name), ["Tide?", "Low", "When?"]);
        assert_eq!(column(&shelf.list(), "name").len(), chats);
    }
}
