//! Long conversations import, and those past a limit are skipped with that limit.

use std::iter::{once, repeat_n};

use chatkeep::import::{MAX_CONVERSATION_BYTES, MAX_LIST_BYTES, MAX_LIST_MESSAGES};
use serde_json::json;

use super::{samples::*, shelf::*};

#[test]
fn a_chatgpt_conversation_of_10_000_messages_imports() {
    let shelf = Shelf::new();
    let name = shelf.import_one(chatgpt("c", &["Words"; 10_000]));
    assert_eq!(
        column(&shelf.page(&name, json!({ "last": 1 }))["messages"], "id"),
        ["n10000"]
    );
}

fn reason_for<'a>(pieces: impl Iterator<Item = &'a str>) -> String {
    let shelf = Shelf::new();
    let outcomes = shelf.import_pieces(pieces.map(str::as_bytes)).unwrap();
    assert_eq!(shelf.list(), json!([]));
    column(&outcomes, "reason").concat()
}

#[test]
fn a_conversation_has_a_limit_of_bytes_and_of_values() {
    let block = "x".repeat(1 << 20);
    let long = once("[{\"title\":\"")
        .chain(repeat_n(&*block, 32))
        .chain(["\"}]"]);
    assert_eq!(
        reason_for(long),
        format!("it is larger than {MAX_CONVERSATION_BYTES} bytes")
    );
    let wide = format!("[{{\"mapping\":[{}0]}}]", "0,".repeat(1_000_000));
    assert!(
        reason_for(once(&*wide))
            .starts_with("it is past a limit (the value holds more than 1000000 items")
    );
}

#[test]
fn a_list_has_a_limit_of_bytes_and_of_messages() {
    let long = format!(
        "{{\"role\":\"user\",\"content\":\"{}\"}}\n",
        "x".repeat(1 << 20)
    );
    assert_eq!(
        reason_for(repeat_n(&*long, MAX_LIST_BYTES >> 20)),
        format!("it is larger than {MAX_LIST_BYTES} bytes")
    );
    let many = repeat_n(
        "{\"role\":\"user\",\"content\":\"\"}\n",
        MAX_LIST_MESSAGES + 1,
    );
    assert_eq!(
        reason_for(many),
        format!("it has more than {MAX_LIST_MESSAGES} messages")
    );
}
