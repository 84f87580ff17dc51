//! What each kind of export becomes.

use serde_json::json;

use super::{samples::*, shelf::*};

#[test]
fn chatgpt_keeps_branches_titles_and_times_and_leaves_out_what_is_hidden() {
    let mut hidden = chatgpt_node("system", "user", "Hidden", 1.0);
    hidden["message"]["metadata"] = json!({ "is_visually_hidden_from_conversation": true });
    let mut question = chatgpt_node("hidden", "user", "", 2.5);
    question["message"]["content"] = json!({ "content_type": "multimodal_text", "parts": [{ "content_type": "image_asset_pointer" }, "What?"] });
    let mut thoughts = chatgpt_node("q", "assistant", "", 3.0);
    thoughts["message"]["content"] =
        json!({ "content_type": "thoughts", "thoughts": [{ "summary": "S", "content": "Hm" }] });
    let mapping = json!({
        "root": { "parent": null, "message": null },
        "system": chatgpt_node("root", "system", "Rules", 1.0),
        "hidden": hidden, "q": question, "t": thoughts,
        "first": chatgpt_node("t", "assistant", "A gull", 4.0),
        "second": chatgpt_node("q", "assistant", "A tern", 5.0),
    });
    let shelf = Shelf::new();
    let name = shelf.import_one(
        json!({ "id": "c", "title": "Birds", "current_node": "first", "mapping": mapping }),
    );
    let messages = shelf.paged(&name, 2);
    assert_eq!(
        column(&messages, "content"),
        ["What?\n\n[image]", "Hm", "A gull"]
    );
    assert_eq!(
        column(&messages, "role"),
        ["user", "reasoning", "assistant"]
    );
    assert_eq!(messages[0]["createdAt"], 2500);
    assert_eq!(shelf.list()[0]["title"], "Birds");
    assert_eq!(column(&shelf.search("tern"), "messageId"), ["second"]);
    assert_eq!(
        column(
            &shelf.page(&name, json!({ "before": "second" }))["messages"],
            "id"
        ),
        ["q"]
    );
}

#[test]
fn a_time_may_be_in_seconds_or_in_milliseconds() {
    for time in [1.7e9, 1.7e12] {
        let shelf = Shelf::new();
        shelf.import_one(json!({ "mapping": { "q": chatgpt_node("", "user", "Q", time) } }));
        assert_eq!(shelf.list()[0]["updatedAt"], 1_700_000_000_000u64);
    }
}

#[test]
fn a_cycle_or_a_missing_parent_loses_no_message() {
    let node = |parent, time| chatgpt_node(parent, "user", "word", time);
    let mapping = json!({ "a": node("b", 1.0), "b": node("a", 2.0), "self": node("self", 3.0), "lost": node("gone", 4.0) });
    let shelf = Shelf::new();
    let name = shelf.import_one(json!({ "id": "c", "current_node": "b", "mapping": mapping }));
    assert_eq!(column(&shelf.paged(&name, 9), "id"), ["a", "b"]);
    assert_eq!(column(&shelf.search("word"), "messageId").len(), 4);
}

#[test]
fn claude_is_a_list_or_a_tree_whose_newest_leaf_is_active() {
    let said = |id: &str, sender, time: u32| json!({ "uuid": id, "sender": sender, "text": "unused", "content": [{ "type": "text", "text": id }], "created_at": format!("@{time}") });
    let mut messages = [
        said("q", "human", 1),
        said("new", "assistant", 3),
        said("old", "assistant", 2),
    ];
    let shelf = Shelf::new();
    let list = shelf.import_one(json!({ "uuid": "list", "name": "", "chat_messages": messages }));
    assert_eq!(shelf.contents(&list), ["q", "old", "new"]);
    assert_eq!(shelf.list()[0]["title"], "q");

    for (message, parent) in
        messages
            .iter_mut()
            .zip(["00000000-0000-4000-8000-000000000000", "q", "q"])
    {
        message["parent_message_uuid"] = parent.into();
    }
    let tree = shelf.import_one(json!({ "uuid": "tree", "chat_messages": messages }));
    assert_eq!(shelf.contents(&tree), ["q", "new"]);
    assert_eq!(shelf.paged(&tree, 9)[1]["createdAt"], 3);
}

#[test]
fn claude_names_the_files_whose_content_the_export_lacks() {
    let files = json!([{ "file_name": "gull.png" }, { "file_name": "notes.txt" }]);
    let mut conversation = with_attachment("c", "Notes");
    conversation["chat_messages"][0]["files"] = files.clone();
    let only_files = json!({ "sender": "human", "text": "", "content": [{ "type": "text", "text": "" }], "files": files });
    conversation["chat_messages"]
        .as_array_mut()
        .unwrap()
        .push(only_files);
    let shelf = Shelf::new();
    assert_eq!(
        shelf.contents(&shelf.import_one(conversation)),
        ["Read it\n\n[gull.png]", "[gull.png]\n\n[notes.txt]"]
    );
}

#[test]
fn openai_messages_are_the_same_chat_in_every_form() {
    let call = json!({ "id": "c1", "type": "function", "function": { "name": "tide", "arguments": "{}" } });
    let parts = json!([{ "type": "text", "text": "Tide?" }, { "type": "image_url", "image_url": { "url": "data:image/gif;base64,R0lGODlh" } }]);
    let list = json!([
        { "role": "developer", "content": "Be brief" },
        { "role": "user", "content": parts, "timestamp": 1_700_000_000 },
        { "role": "assistant", "content": null, "tool_calls": [call] },
        { "role": "tool", "tool_call_id": "c1", "content": "Low" },
    ]);
    let shelf = Shelf::new();
    let name = column(&shelf.import(&list), "name").remove(0);
    let messages = shelf.paged(&name, 9);
    assert_eq!(
        column(&messages, "content"),
        ["Be brief", "Tide?", "", "Low"]
    );
    assert_eq!(messages[1]["attachments"][0]["type"], "image/gif");
    assert_eq!(messages[2]["tool_calls"], json!([call]));
    assert_eq!(messages[3]["createdAt"], 1_700_000_000_000u64);

    let lines: String = list
        .as_array()
        .unwrap()
        .iter()
        .map(|message| format!("{message}\r\n"))
        .collect();
    for form in [
        lines,
        json!([list]).to_string(),
        json!({ "messages": list }).to_string(),
    ] {
        shelf.world.pass(5000.0);
        assert_eq!(
            column(&shelf.import(&form), "reason"),
            ["it was imported before"]
        );
    }
}

#[test]
fn a_newer_export_adds_only_what_is_new() {
    let shelf = Shelf::new();
    let name = shelf.import_one(chatgpt("c", &["Q", "A"]));
    shelf.set_title(&name, "Mine");
    let first = shelf.file(&name);
    let again = shelf.import(&json!([chatgpt("c", &["Q", "Changed"])]));
    assert_eq!(
        again,
        json!([{ "title": "Title c", "reason": "it was imported before", "kind": "duplicate" }])
    );
    assert_eq!(shelf.file(&name), first);

    assert_eq!(shelf.import_one(chatgpt("c", &["Q", "A", "Q2"])), name);
    assert!(shelf.file(&name).starts_with(&first));
    assert_eq!(shelf.contents(&name), ["Q", "A", "Q2"]);

    shelf.write(&name, &service_row("here", Some("n3"), "Said here"), true);
    shelf.import_one(chatgpt("c", &["Q", "A", "Q2", "Said there"]));
    assert_eq!(shelf.contents(&name), ["Q", "A", "Q2", "Said here"]);
    assert_eq!(column(&shelf.search("there"), "messageId"), ["n4"]);
    assert_eq!(column(&shelf.list(), "title"), ["Mine"]);
}

#[test]
fn another_chat_with_its_name_is_left_alone() {
    let shelf = Shelf::new();
    let (name, own) = (
        shelf.import_one(chatgpt("c", &["Q"])),
        session_row("user", "Mine", 1),
    );
    shelf.write(&name, &own, false);
    assert!(
        column(&shelf.import(&json!([chatgpt("c", &["Q"])])), "reason")[0].contains("has its name")
    );
    assert_eq!(shelf.file(&name), own);
}

#[test]
fn older_calls_and_parts_without_text_leave_their_trace() {
    let parts = json!([{ "type": "file", "file": {} }, { "type": "input_audio" }, { "type": "refusal", "refusal": "No" }]);
    let shelf = Shelf::new();
    let name = shelf.import_one(json!([
        { "role": "user", "content": parts },
        { "role": "assistant", "content": null, "function_call": { "name": "tide", "arguments": "{}" } },
        { "role": "function", "name": "tide", "content": "Low" },
    ]));
    let messages = shelf.paged(&name, 9);
    assert_eq!(
        column(&messages, "content"),
        ["[file]\n\n[audio]\n\nNo", "", "Low"]
    );
    assert_eq!(messages[1]["tool_calls"][0]["function"]["name"], "tide");
    assert_eq!(
        messages[1]["tool_calls"][0]["id"],
        messages[2]["tool_call_id"]
    );
}

#[test]
fn messages_that_would_lose_their_words_are_skipped_with_the_cause() {
    for (message, cause) in [
        (
            json!({ "role": "user", "parts": [{ "text": "Hi" }] }),
            "one of its parts has no type",
        ),
        (
            json!({ "role": "user", "content": [{ "type": "tool_result", "content": "Low" }] }),
            "unknown type \"tool_result\"",
        ),
        (
            json!({ "role": "assistant", "tool_calls": [{ "id": "c", "function": {} }] }),
            "call 1 has no function.name",
        ),
    ] {
        let shelf = Shelf::new();
        let reasons = column(&shelf.import(&json!([message])), "reason");
        assert!(reasons[0].contains(cause), "{reasons:?}");
        assert_eq!(shelf.list(), json!([]));
    }
}
