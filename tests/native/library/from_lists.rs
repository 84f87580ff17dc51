//! A list of messages keeps the ids, metadata and data that its app gave it.

use serde_json::json;

use super::{samples::*, shelf::*};

#[test]
fn ids_metadata_and_data_parts_are_kept() {
    let file = export_fixtures()["ai-sdk"].clone();
    let (messages, _) = Shelf::new().imported(file.clone());
    let by_id = |id: &str| {
        messages
            .as_array()
            .unwrap()
            .iter()
            .find(|message| message["id"] == id)
            .unwrap()
    };
    for given in file.as_array().unwrap() {
        let kept = by_id(given["id"].as_str().unwrap());
        assert_eq!(
            [&kept["role"], &kept["metadata"]],
            [&given["role"], &given["metadata"]]
        );
    }
    assert_eq!(by_id("a1")["parts"], json!([file[1]["parts"][6]]));
    assert_eq!(by_id("a2")["parts"], file[3]["parts"]);
    assert_eq!(messages[3]["tool_call_id"], "call-1");
    assert_eq!(messages[3]["data"], file[1]["parts"][3]["output"]);
}

#[test]
fn a_chat_keeps_its_id_and_metadata() {
    let (shelf, file) = (Shelf::new(), export_fixtures()["ai-sdk-chats"].clone());
    let names = column(&shelf.import(&file), "name");
    for (name, given) in names.iter().zip(file.as_array().unwrap()) {
        assert!(
            shelf
                .file(name)
                .contains(&format!("\"sessionId\":{}", given["id"]))
        );
    }
    let found = shelf.list_with(json!({ "where": file[0]["metadata"] }));
    assert_eq!(column(&found, "name"), names[..1]);
}

#[test]
fn chats_that_say_the_same_under_other_ids_are_both_kept_once() {
    let chat = |id: &str, message: &str| json!({ "id": id, "messages": [{ "id": message, "role": "user", "content": "Hi" }] });
    let (shelf, file) = (
        Shelf::new(),
        json!([chat("1", "a"), chat("2", "a"), chat("1", "b")]),
    );
    assert_eq!(column(&shelf.import(&file), "name").len(), 3);
    assert_eq!(column(&shelf.import(&file), "kind"), ["duplicate"; 3]);
}

#[test]
fn ids_that_repeat_or_look_like_ours_lose_no_message() {
    let said = |id: &str, text: &str| json!({ "id": id, "role": "assistant", "reasoning_content": "Hm", "content": text });
    let (messages, _) =
        Shelf::new().imported(json!([said("m2", "A"), said("m2-1", "B"), said("m2", "C")]));
    assert_eq!(
        column(&messages, "content"),
        ["Hm", "A", "Hm", "B", "Hm", "C"]
    );
}

#[test]
fn metadata_that_cannot_be_kept_is_named_and_costs_no_chat() {
    for (metadata, cause) in [
        (json!("{}"), "it is not an object"),
        (
            json!({ "a": "x".repeat(70_000) }),
            "it has more than 65536 bytes",
        ),
    ] {
        let file =
            json!({ "metadata": metadata, "messages": [{ "role": "user", "content": "Q" }] });
        assert_eq!(
            Shelf::new().imported(file).1,
            json!([format!("the chat's metadata is left out, since {cause}")])
        );
    }
}
