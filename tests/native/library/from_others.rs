//! Chats from the AI SDK, Open WebUI, LibreChat and DeepSeek.

use serde_json::json;

use super::shelf::*;

const GIF: &str = "data:image/gif;base64,R0lGODlh";
const TIDE: &str = r#"assistant: <tide {"port":"Kelp"}>"#;

#[test]
fn the_ai_sdk_keeps_its_rounds_calls_files_and_sources() {
    let tool = |state: &str| json!({ "type": "tool-tide", "state": state, "input": { "port": "Kelp" }, "output": { "low": 9 }, "errorText": "Shut" });
    let parts = json!([
        { "type": "step-start" },
        { "type": "reasoning", "text": "Hm" },
        tool("output-available"), tool("output-error"), tool("output-denied"), tool("approval-requested"),
        { "type": "dynamic-tool", "toolName": "a.b", "state": "input-available" },
        { "type": "source-url", "url": "https://a.example" },
        { "type": "text", "text": "Nine" },
        { "type": "chart" },
    ]);
    let (messages, lost) = Shelf::new().imported(json!([
        { "role": "user", "parts": [{ "type": "file", "url": GIF, "filename": "a.gif" }, { "type": "text", "text": "Q" }] },
        { "role": "assistant", "parts": parts, "metadata": { "model": "m" } },
    ]));
    let expected = [
        "user: Q<a.gif>",
        "reasoning: Hm",
        TIDE,
        r#"tool: {"low":9}"#,
        TIDE,
        "tool: Shut<error>",
        TIDE,
        "tool: <denied>",
        TIDE,
        "tool: <cancelled>",
        "assistant: <a_b {}>",
        "tool: <unknown>",
        "assistant: Nine",
    ];
    assert_eq!(lines(&messages), expected);
    assert_eq!(
        messages[12]["sources"],
        json!([{ "url": "https://a.example" }])
    );
    assert_eq!(messages[12]["model"], "m");
    assert_eq!(lost, json!(["a part of the type \"chart\" cannot be read"]));
}

#[test]
fn version_4_of_the_ai_sdk_keeps_its_calls_with_or_without_parts() {
    let call = json!({ "state": "result", "toolName": "tide", "args": { "port": "Kelp" }, "result": "Low" });
    let parts = json!([{ "type": "reasoning", "reasoning": "Hm" }, { "type": "tool-invocation", "toolInvocation": call }, { "type": "text", "text": "Nine" }]);
    for parts in [parts, json!(null)] {
        let (messages, _) = Shelf::new().imported(json!([
            { "role": "user", "content": "Q", "experimental_attachments": [{ "name": "a.gif", "url": GIF }] },
            { "role": "assistant", "content": "Nine", "reasoning": "Hm", "toolInvocations": [call], "parts": parts },
        ]));
        assert_eq!(
            lines(&messages),
            [
                "user: Q<a.gif>",
                "reasoning: Hm",
                TIDE,
                "tool: Low",
                "assistant: Nine"
            ]
        );
    }
}

#[test]
fn open_webui_keeps_its_tree_in_either_form_of_a_reply() {
    let tagged = "<details type=\"reasoning\" done=\"true\">\n<summary>Thought</summary>\n&gt; a &lt; b\n</details>\n<details type=\"tool_calls\" name=\"tide\" arguments=\"&quot;{\\&quot;port\\&quot;:\\&quot;Kelp\\&quot;}&quot;\" result=\"&quot;Low&quot;\">\n<summary>Ran</summary></details>\nNine";
    let output = json!([
        { "type": "reasoning", "content": [{ "text": "a < b" }] },
        { "type": "function_call", "call_id": "c", "name": "tide", "arguments": "{\"port\":\"Kelp\"}" },
        { "type": "function_call_output", "call_id": "c", "output": [{ "text": "Low" }] },
        { "type": "message", "content": [{ "text": "Nine" }] },
    ]);
    for (content, output) in [(tagged, json!(null)), ("Unused", output)] {
        let files = json!([{ "type": "image", "url": GIF }, { "type": "file", "name": "far.pdf", "url": "/api/v1/files/1" }]);
        let chat = json!({ "title": "Tides", "params": { "system": "Be brief" }, "messages": [], "history": { "currentId": "a", "messages": {
            "q": { "parentId": null, "role": "user", "content": "Q", "timestamp": 1_750_000_000, "files": files },
            "a": { "parentId": "q", "role": "assistant", "content": content, "output": output, "model": "m" },
            "b": { "parentId": "q", "role": "assistant", "content": "Eight", "timestamp": 1_750_000_009 },
        } } });
        for file in [json!([{ "id": "o", "chat": chat }]), chat] {
            let shelf = Shelf::new();
            let (messages, lost) = shelf.imported(file);
            assert_eq!(
                lines(&messages),
                [
                    "system: Be brief",
                    "user: Q\n\n[far.pdf]<image>",
                    "reasoning: a < b",
                    TIDE,
                    "tool: Low",
                    "assistant: Nine"
                ]
            );
            assert_eq!(messages[1]["createdAt"], 1_750_000_000_000u64);
            assert_eq!(messages[5]["model"], "m");
            assert_eq!(lost, json!(["the file far.pdf is not in the export"]));
            assert_eq!(column(&shelf.search("eight"), "title"), ["Tides"]);
        }
    }
}

#[test]
fn librechat_is_the_same_chat_flat_or_nested() {
    let content = json!([
        { "type": "think", "think": "Hm" },
        { "type": "tool_call", "tool_call": { "name": "tide", "args": "{\"port\":\"Kelp\"}", "output": "Low" } },
        { "type": "text", "text": "Nine" },
    ]);
    let reply = |id: &str, text: &str, time: &str| json!({ "messageId": id, "parentMessageId": "q", "isCreatedByUser": false, "text": text, "createdAt": time });
    let (old, mut new, mut failed) = (
        reply("a", "Eight", "@2"),
        reply("b", "", "@4"),
        reply("c", "Timed out", "@3"),
    );
    (new["content"], failed["error"]) = (content, true.into());
    let question = json!({ "messageId": "q", "parentMessageId": "00000000-0000-0000-0000-000000000000", "isCreatedByUser": true, "text": "Q", "createdAt": "@1" });
    let mut nested = question.clone();
    nested["children"] = json!([old, new, failed]);
    for (key, listed) in [
        ("messages", json!([question, new, old, failed])),
        ("messagesTree", json!([nested])),
    ] {
        let shelf = Shelf::new();
        let (messages, lost) = shelf
            .imported(json!({ "conversationId": "l", "options": { "model": "m" }, key: listed }));
        assert_eq!(
            lines(&messages),
            [
                "user: Q",
                "reasoning: Hm",
                TIDE,
                "tool: Low",
                "assistant: Nine"
            ]
        );
        assert_eq!(messages[4]["model"], "m");
        assert_eq!(lost, json!(["a reply that failed is left out: Timed out"]));
        assert_eq!(column(&shelf.search("eight"), "messageId"), ["a"]);
    }
}

#[test]
fn deepseek_keeps_its_versions_thinking_and_citations() {
    let node = |parent: &str, time: &str, fragments| json!({ "parent": parent, "message": { "model": "deepseek-chat", "inserted_at": time, "fragments": fragments } });
    let page = json!({ "cite_index": 3, "url": "https://a.example", "title": "Tides" });
    let shelf = Shelf::new();
    let (messages, _) = shelf.imported(json!([{ "id": "d", "mapping": {
        "root": { "parent": null, "message": null },
        "1": node("root", "@1", json!([{ "type": "REQUEST", "content": "Q" }])),
        "2": node("1", "@2", json!([{ "type": "RESPONSE", "content": "Eight" }])),
        "3": node("1", "@3", json!([{ "type": "SEARCH", "results": [page] }, { "type": "THINK", "content": "Hm" }, { "type": "RESPONSE", "content": "Nine[citation:3]." }])),
    } }]));
    assert_eq!(
        lines(&messages),
        [
            "user: Q",
            "reasoning: Hm",
            "assistant: Nine ([Tides](https://a.example))."
        ]
    );
    assert_eq!(
        messages[2]["sources"],
        json!([{ "url": "https://a.example", "title": "Tides" }])
    );
    assert_eq!(messages[2]["model"], "deepseek-chat");
    assert_eq!(column(&shelf.search("eight"), "messageId"), ["2"]);
}
