//! What an import says of the things that it did not take.

use serde_json::json;

use super::{samples::*, shelf::*};

#[test]
fn a_list_of_people_is_not_a_chat() {
    let shelf = Shelf::new();
    let outcomes = shelf.import(&json!([{ "name": "Ann", "role": "user" }]));
    assert_eq!(
        column(&outcomes, "reason"),
        ["message 1 cannot be read: it has no content"]
    );
    assert_eq!(shelf.list(), json!([]));
}

#[test]
fn a_failure_is_told_from_a_chat_that_is_here_already() {
    let (shelf, good) = (Shelf::new(), chatgpt("a", &["Q"]));
    shelf.import_one(good.clone());
    assert_eq!(
        column(&shelf.import(&json!([good, { "mapping": 1 }])), "kind"),
        ["duplicate", "failed"]
    );
}

#[test]
fn a_problem_is_given_with_its_line_in_the_file() {
    let (chat, message) = (
        chatgpt("a", &["Q"]),
        json!({ "role": "user", "content": "Q" }),
    );
    for (file, line) in [
        (format!("{chat}\r\n\r\n{{\"title\":oops}}\r\n"), 3),
        (format!("{chat}\n{{\"title\":\"cut\n{chat}"), 2),
        (format!("{chat}\n{{\"mapping\":1}}"), 2),
        (format!("[{chat},\n{{\n\"title\":\n,}}]"), 4),
        (
            format!("{message}\n\n\n{{\"role\":\"pilot\"}}\n{message}"),
            4,
        ),
        (format!("{message}\n\n{{\"role\""), 3),
    ] {
        let outcomes = Shelf::new().import(&file).to_string();
        assert_eq!(outcomes.matches("(line ").count(), 1, "{outcomes}");
        assert!(outcomes.contains(&format!("(line {line})")), "{outcomes}");
    }
}

#[test]
fn a_time_may_be_text_and_one_that_is_unclear_is_named() {
    for time in [
        json!("1700000000"),
        json!(" 1.7e12"),
        json!("@1700000000000"),
    ] {
        let mut conversation = chatgpt("a", &["Q"]);
        conversation["mapping"]["n1"]["message"]["create_time"] = time.clone();
        let claude =
            json!({ "chat_messages": [{ "sender": "human", "text": "Q", "created_at": time }] });
        for file in [
            conversation,
            claude,
            json!([{ "role": "user", "content": "Q", "timestamp": time }]),
        ] {
            assert_eq!(
                Shelf::new().imported(file).0[0]["createdAt"],
                1_700_000_000_000u64
            );
        }
    }
    let (_, lost) = Shelf::new()
        .imported(json!([{ "role": "user", "content": "Q", "timestamp": "01/02/2024" }]));
    assert_eq!(
        lost,
        json!(["the time 01/02/2024 is not an ISO date or an epoch time"])
    );
}

#[test]
fn a_question_without_text_is_named() {
    let file = json!([{ "role": "user", "parts": [{ "type": "text" }] }, { "role": "assistant", "content": "A" }]);
    assert_eq!(
        Shelf::new().imported(file).1,
        json!(["a question has no text in the file"])
    );
}
