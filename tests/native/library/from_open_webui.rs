//! Open WebUI's histories open as they do in that app, and Qwen Chat's have their answers.

use serde_json::{Value as Json, json};

use super::{samples::*, shelf::*};

/// One branch of questions and answers, whose ids are their texts.
fn history(texts: &[&str]) -> Json {
    let mut messages = json!({});
    for (at, text) in texts.iter().enumerate() {
        let (parent, role) = (
            at.checked_sub(1).map(|before| texts[before]),
            ["user", "assistant"][at % 2],
        );
        let children = Vec::from_iter(texts.get(at + 1));
        messages[text] = json!({ "id": text, "parentId": parent, "childrenIds": children, "role": role, "content": text, "timestamp": 100 + at });
    }
    json!({ "messages": messages, "currentId": texts.last() })
}

fn read(history: Json) -> (Vec<String>, Json) {
    let (messages, lost) =
        Shelf::new().imported(json!({ "id": "o", "chat": { "history": history } }));
    (lines(&messages), lost)
}

fn remove(message: &mut Json, key: &str) {
    message.as_object_mut().unwrap().remove(key);
}

const TEXTS: [&str; 4] = ["Q1", "A1", "Q2", "A2"];

fn whole() -> (Vec<String>, Json) {
    let lines = ["user: Q1", "assistant: A1", "user: Q2", "assistant: A2"];
    (lines.map(str::to_owned).to_vec(), json!([]))
}

#[test]
fn a_leftover_node_costs_nothing() {
    for stub in [
        json!({ "followUps": ["And then?"] }),
        json!({ "parentId": "Q1" }),
        json!({}),
        json!(null),
    ] {
        let mut history = history(&TEXTS);
        (history["messages"]["stub"], history["currentId"]) = (stub.clone(), "stub".into());
        assert_eq!(read(history), whole(), "{stub}");
    }
}

#[test]
fn a_lost_role_or_parent_is_found_again() {
    for id in TEXTS {
        for parent in [None, Some(json!(null)), Some(json!("gone"))] {
            let mut history = history(&TEXTS);
            let message = &mut history["messages"][id];
            remove(message, "role");
            remove(message, "parentId");
            parent
                .iter()
                .for_each(|parent| message["parentId"] = parent.clone());
            assert_eq!(read(history), whole(), "{id} below {parent:?}");
        }
    }
}

#[test]
fn the_chat_opens_on_neither_a_stray_reply_nor_the_middle_of_a_branch() {
    let mut stray = history(&TEXTS);
    stray["messages"]["late"] = json!({ "role": "assistant", "parentId": null, "content": "Late" });
    stray["currentId"] = "late".into();
    assert_eq!(read(stray).0, whole().0);
    let mut early = history(&TEXTS);
    early["currentId"] = "A1".into();
    assert_eq!(read(early), whole());
}

#[test]
fn the_list_beside_the_history_fills_its_gaps() {
    let mut history = history(&TEXTS);
    let list = TEXTS.map(|id| history["messages"][id].clone());
    remove(&mut history["messages"], "Q2");
    history["messages"]["A1"]["content"] = "".into();
    let mut unlinked = self::history(&TEXTS);
    unlinked["messages"]["A1"]["childrenIds"] = json!([]);
    unlinked["messages"]["Q2"]["parentId"] = json!(null);
    for history in [history, unlinked, json!(null)] {
        let (messages, lost) =
            Shelf::new().imported(json!({ "chat": { "history": history, "messages": list } }));
        assert_eq!((lines(&messages), lost), whole());
    }
}

#[test]
fn an_edited_reply_is_as_its_owner_left_it() {
    let output = json!([{ "type": "reasoning", "content": [{ "text": "Hm" }] }, { "type": "message", "content": [{ "text": "Eight" }] }]);
    for content in [
        "Nine",
        "<details type=\"reasoning\">\n<summary>Thought</summary>\n&gt; Hm\n</details>\nNine",
    ] {
        let mut history = history(&["Q", "A"]);
        let reply = &mut history["messages"]["A"];
        (reply["content"], reply["originalContent"], reply["output"]) =
            (content.into(), "Eight".into(), output.clone());
        assert_eq!(
            read(history).0,
            ["user: Q", "reasoning: Hm", "assistant: Nine"]
        );
    }
}

#[test]
fn content_may_be_a_list_of_parts() {
    let mut history = history(&["Q", "A"]);
    let image =
        json!({ "type": "image_url", "image_url": { "url": "data:image/gif;base64,R0lGODlh" } });
    history["messages"]["Q"]["content"] = json!([{ "type": "text", "text": "This?" }, image]);
    history["messages"]["A"]["content"] =
        json!(["A", { "type": "text", "text": "buoy" }, { "type": "chart" }]);
    let (lines, lost) = read(history);
    assert_eq!(lines, ["user: This?<image>", "assistant: A\n\nbuoy"]);
    assert_eq!(lost, json!(["a part of the type \"chart\" cannot be read"]));
}

#[test]
fn qwen_keeps_its_thinking_searches_and_answers() {
    let (messages, lost) = Shelf::new().imported(export_fixtures()["qwen"].clone());
    let roles = [
        "user",
        "reasoning",
        "assistant",
        "tool",
        "assistant",
        "user",
        "reasoning",
        "assistant",
    ];
    assert_eq!(
        (column(&messages, "role"), lost),
        (roles.map(str::to_owned).to_vec(), json!([]))
    );
    assert!(
        messages[4]["content"]
            .as_str()
            .unwrap()
            .ends_with("answer.")
    );
    assert_eq!(
        messages[4]["sources"],
        json!([{ "url": "https://a.example", "title": "Tides" }])
    );
}

#[test]
fn a_reply_whose_text_is_in_an_unknown_field_is_named() {
    let mut history = history(&["Q", "A"]);
    let reply = &mut history["messages"]["A"];
    (reply["content"], reply["steps"]) = ("".into(), json!([{ "said": "Nine" }]));
    let loss = "a reply has text in the unknown field \"steps\" that cannot be read: Nine";
    assert_eq!(read(history).1, json!([loss]));
}

#[test]
fn answers_that_an_earlier_import_left_out_are_named() {
    let (shelf, file) = (
        Shelf::new(),
        json!({ "id": "o", "chat": { "history": history(&TEXTS[..3]) } }),
    );
    let name = shelf.import_one(file.clone());
    let rows = [
        HEADER,
        &service_row("Q1", None, "Q1"),
        &service_row("Q2", Some("Q1"), "Q2"),
    ];
    shelf.write(&name, &rows.concat(), false);
    let outcome = &shelf.import(&file)[0];
    assert_eq!(outcome["kind"], "failed");
    assert!(
        outcome["reason"]
            .as_str()
            .unwrap()
            .contains("left out 1 of its messages")
    );
    assert_eq!(shelf.file(&name), rows.concat());
}

#[test]
fn messages_that_were_deleted_from_the_history_do_not_come_back_from_the_list() {
    let list = TEXTS.map(|id| history(&TEXTS)["messages"][id].clone());
    let shelf = Shelf::new();
    let name =
        shelf.import_one(json!({ "chat": { "history": history(&TEXTS[..2]), "messages": list } }));
    assert!(shelf.file(&name).contains("A1") && !shelf.file(&name).contains("Q2"));
}

#[test]
fn an_error_and_a_tools_file_are_named() {
    let mut history = history(&["Q", "A"]);
    let file = json!({ "type": "image", "url": "/api/v1/files/1" });
    let reply = &mut history["messages"]["A"];
    reply["output"] = json!([{ "type": "function_call", "name": "plot" }, { "type": "function_call_output", "files": [file] }]);
    reply["error"] = json!({ "content": { "detail": "Busy" } });
    let (lines, lost) = read(history);
    assert!(lines.last().unwrap().ends_with('A'), "{lines:?}");
    assert_eq!(
        lost,
        json!([
            "an image is not in the export",
            "a reply ended in an error: {\"detail\":\"Busy\"}"
        ])
    );
}
