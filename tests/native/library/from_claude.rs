//! A Claude chat reads as its owner saw it.

use serde_json::{Value as Json, json};

use super::shelf::*;

fn answer(fields: Json) -> (Json, Json) {
    let mut message = fields;
    message["sender"] = "assistant".into();
    Shelf::new().imported(json!({ "uuid": "c", "model": "claude-3", "chat_messages": [message] }))
}

#[test]
fn a_list_is_put_in_order_with_each_question_before_its_answer() {
    let said = |text: &str, time: u32| {
        let sender = if text.starts_with('Q') {
            "human"
        } else {
            "assistant"
        };
        json!({ "uuid": text, "sender": sender, "text": text, "created_at": format!("@{time}") })
    };
    let listed = [
        said("A2", 2),
        said("Q2", 2),
        said("Q3", 2),
        said("A3", 2),
        said("A1", 1),
        said("Q1", 1),
    ];
    let (messages, _) = Shelf::new().imported(json!({ "chat_messages": listed }));
    assert_eq!(
        column(&messages, "content"),
        ["Q1", "A1", "Q2", "A2", "Q3", "A3"]
    );
}

#[test]
fn tags_become_reasoning_and_documents_unless_they_are_code() {
    let text = " Here.\n\n<antThinking>Hm</antThinking>\n\n<antArtifact identifier=\"p\" type=\"text/html\" title=\"a > b\">\n<p>`</p>\n</antArtifact>\n\nNot `<antThinking>`.\n<antArtifact type=\"text/markdown\" title=\"Cut\"># Sta";
    let (messages, _) = answer(json!({ "text": text }));
    let expected = [
        "reasoning: Hm",
        "assistant: Here.\n\n**a \\> b**\n\n```html\n<p>`</p>\n```\n\nNot `<antThinking>`.\n\n**Cut**\n\n# Sta",
    ];
    assert_eq!(lines(&messages), expected);
    assert_eq!(messages[1]["model"], "claude-3");
}

#[test]
fn calls_that_write_documents_are_the_documents() {
    let pair = |name: &str, input: Json, is_error: bool| {
        [
            json!({ "type": "tool_use", "name": name, "input": input }),
            json!({ "type": "tool_result", "is_error": is_error, "content": [{ "type": "text", "text": "Said" }] }),
        ]
    };
    let blocks = [
        pair(
            "create_file",
            json!({ "path": "/out/list.md", "file_text": "One\nTwo" }),
            false,
        ),
        pair(
            "artifacts",
            json!({ "command": "create", "id": "a", "title": "Sum", "type": "application/vnd.ant.code", "language": "rust", "content": "1" }),
            false,
        ),
        pair(
            "artifacts",
            json!({ "command": "update", "id": "a", "old_str": "1", "new_str": "2" }),
            false,
        ),
        pair(
            "artifacts",
            json!({ "command": "rewrite", "id": "a", "content": "3" }),
            false,
        ),
        pair("create_file", json!({ "file_text": "x" }), true),
    ];
    let expected = [
        "assistant: **list.md**\n\nOne\nTwo\n\n**Sum**\n\n```rust\n1\n```\n\n**Edit of Sum**\n\n```diff\n- 1\n+ 2\n```\n\n**Sum**\n\n```rust\n3\n```<create_file {\"file_text\":\"x\"}>",
        "tool: Said<error>",
    ];
    assert_eq!(
        lines(&answer(json!({ "content": blocks.concat() })).0),
        expected
    );
}

#[test]
fn citations_are_links_and_sources_and_an_unknown_block_is_named() {
    let cited = |end: u32, url: &str| json!({ "end_index": end, "details": { "url": url } });
    let citations = [
        cited(5, "https://www.a.example/t"),
        cited(99, "https://b.example"),
        cited(1, "javascript:go()"),
    ];
    let blocks = json!([{ "type": "text", "text": "Low water. Nine.", "citations": citations[..2] }, { "type": "hologram" }, { "type": "token_budget" }, { "type": "text", "text": "End", "citations": citations[2..] }]);
    let (messages, lost) = answer(json!({ "content": blocks }));
    assert_eq!(
        messages[0]["content"],
        "Low water ([a.example](https://www.a.example/t)). Nine. ([b.example](https://b.example))\n\nEnd"
    );
    assert_eq!(
        column(&messages[0]["sources"], "url"),
        ["https://www.a.example/t", "https://b.example"]
    );
    assert_eq!(
        lost,
        json!(["a part of the type \"hologram\" cannot be read"])
    );
}

#[test]
fn the_manifest_is_refused_with_the_file_to_download() {
    let manifest = json!({ "data_files": [{ "filename": "projects-000.zip" }, { "filename": "conversations-007.zip" }] });
    let error = Shelf::new()
        .import_pieces([manifest.to_string().as_bytes()])
        .unwrap_err();
    assert!(
        error
            .describe()
            .contains("Download conversations-007.zip from")
    );
}
