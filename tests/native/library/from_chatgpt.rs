//! A ChatGPT chat reads as its owner saw it.

use serde_json::{Value as Json, json};

use super::{samples::HEADER, samples::service_row, shelf::*};

const GIF: &[u8] = b"GIF89a";

fn said(role: &str, text: &str) -> Json {
    json!({ "author": { "role": role }, "recipient": "all", "content": { "content_type": "text", "parts": [text] } })
}

fn with(mut message: Json, key: &str, value: Json) -> Json {
    message[key] = value;
    message
}

fn call(tool: &str, input: &str) -> Json {
    with(said("assistant", input), "recipient", tool.into())
}

fn result(tool: &str, text: &str) -> Json {
    with(
        said("tool", text),
        "author",
        json!({ "role": "tool", "name": tool }),
    )
}

fn picture(message: Json, pointer: &str) -> Json {
    let part = json!({ "content_type": "image_asset_pointer", "asset_pointer": pointer });
    with(
        message,
        "content",
        json!({ "content_type": "multimodal_text", "parts": [part] }),
    )
}

fn chat(messages: &[Json]) -> Json {
    let mut mapping = json!({ "n0": { "parent": null, "message": null } });
    for (at, message) in (1..).zip(messages) {
        let message = with(message.clone(), "create_time", (at * 100).into());
        mapping[format!("n{at}")] = json!({ "parent": format!("n{}", at - 1), "message": message });
    }
    json!({ "id": "c", "mapping": mapping, "current_node": format!("n{}", messages.len()) })
}

fn read(messages: &[Json]) -> Vec<String> {
    lines(&Shelf::new().imported(chat(messages)).0)
}

#[test]
fn a_message_to_a_tool_is_a_call_with_one_result() {
    let hidden = json!({ "is_visually_hidden_from_conversation": true });
    let typed = |message, kind: &str| {
        with(
            message,
            "content",
            json!({ "content_type": kind, "text": "Raw" }),
        )
    };
    let messages = [
        said("user", "Q"),
        call("bio", "Owns a ketch"),
        call("web.run", r#"{"q":"tide"}"#),
        with(result("web.run", "Hidden"), "metadata", hidden),
        typed(result("web.run", ""), "tether_quote"),
        call("python", "print(9)"),
        typed(result("python", ""), "execution_output"),
        result("python", "More"),
        call("plugin.get", ""),
        typed(result("plugin.get", ""), "system_error"),
        said("assistant", ""),
        result("myfiles_browser", "The text of an upload"),
        with(
            said("assistant", "A"),
            "metadata",
            json!({ "model_slug": "gpt-4o" }),
        ),
    ];
    let (messages, lost) = Shelf::new().imported(chat(&messages));
    let expected = [
        "user: Q",
        r#"assistant: <bio {"input":"Owns a ketch"}>"#,
        "tool: ",
        r#"assistant: <web_run {"q":"tide"}>"#,
        "tool: ",
        r#"assistant: <python {"input":"print(9)"}>"#,
        "tool: Raw\n\nMore",
        "assistant: <plugin_get {}>",
        "tool: <error>",
        "assistant: A",
    ];
    assert_eq!(lines(&messages), expected);
    assert_eq!(
        messages[5]["tool_calls"][0]["id"],
        messages[6]["tool_call_id"]
    );
    assert_eq!(
        [&messages[9]["model"], &lost],
        [&json!("gpt-4o"), &json!([])]
    );
}

#[test]
fn the_thinking_of_o1_is_reasoning() {
    let messages = [
        said("user", "Q"),
        result("a8km123", "Hm"),
        said("assistant", "A"),
    ];
    assert_eq!(
        read(&messages),
        ["user: Q", "reasoning: Hm", "assistant: A"]
    );
}

fn answer(text: &str, metadata: Json) -> (Json, Json) {
    let (messages, lost) =
        Shelf::new().imported(chat(&[with(said("assistant", text), "metadata", metadata)]));
    (messages[0].clone(), lost)
}

#[test]
fn markers_become_links_words_and_sources() {
    let cite = "\u{e200}cite\u{e202}turn0search1\u{e201}";
    let text = format!(
        "\u{e203}Low at \u{e200}entity\u{e202}[\"place\",\"Kelp Bay\",0]\u{e201}.\u{e204} {cite} Again.{cite}"
    );
    let page = json!({ "url": "https://a.example/t", "title": "Tides" });
    let references = json!([
        { "matched_text": cite, "alt": "([Desk](https://a.example/t))", "items": [page] },
        { "matched_text": " ", "type": "sources_footnote", "alt": "" },
    ]);
    let (message, lost) = answer(&text, json!({ "content_references": references }));
    assert_eq!(
        message["content"],
        "Low at Kelp Bay. ([Desk](https://a.example/t)) Again. ([Desk](https://a.example/t))"
    );
    assert_eq!([&message["sources"], &lost], [&json!([page]), &json!([])]);
}

#[test]
fn older_citations_go_by_code_points_and_the_newest_by_order() {
    let page = json!({ "url": "https://a.example/(1)", "title": "[Heat]" });
    let (message, _) = answer(
        "🌊 【Warm】【4†source】.",
        json!({ "citations": [{ "start_ix": 8, "metadata": page }] }),
    );
    assert_eq!(
        message["content"],
        "🌊 【Warm】 ([\\[Heat\\]](https://a.example/%281%29))."
    );
    assert_eq!(message["sources"], json!([page]));

    let marker = "\u{e200}filecite\u{e202}turn0file0\u{e201}";
    let files = json!([{ "type": "file", "name": "a.pdf" }, { "type": "file", "name": "b.pdf" }]);
    let (message, _) = answer(
        &format!("One {marker} two {marker}"),
        json!({ "content_references": files }),
    );
    assert_eq!(message["content"], "One (a.pdf) two (b.pdf)");
    assert_eq!(
        message["sources"],
        json!([{ "title": "a.pdf" }, { "title": "b.pdf" }])
    );
}

#[test]
fn a_marker_that_leads_nowhere_is_named_as_lost() {
    let (message, lost) = answer(
        "Sunny \u{e200}forecast\u{e202}turn0\u{e201}. Dry \u{e200}cite\u{e202}tur",
        json!({}),
    );
    assert_eq!(message["content"], "Sunny. Dry");
    assert_eq!(
        lost,
        json!([
            "a widget of the type \"forecast\" cannot be shown",
            "the source of a citation is not in the export"
        ])
    );
}

#[test]
fn files_in_the_zip_are_attached_and_the_others_named() {
    let upload = |message, id: &str, name: &str| {
        with(
            message,
            "metadata",
            json!({ "attachments": [{ "id": id, "name": name }] }),
        )
    };
    let mut shelf = Shelf::new();
    shelf.zip.0 = vec![
        ("file-AAAAAAAAAAAAAAAAAAAAAA-buoy.gif", GIF.into()),
        ("file_000000000000000000bb.dat", GIF.into()),
        ("file-CCCCCCCCCCCCCCCCCCCCCC-sheet.xlsx", b"PK\0\xff".into()),
        ("file_000000000000000000ee.dat", GIF.into()),
        ("conversation_asset_file_names.json", br#"{"file_000000000000000000bb.dat":"dalle-generations/made.gif"}"#.into()),
        ("library_files.json", br#"[{"file_id":"file_000000000000000000ee","file_name":"late.gif","origination_thread_id":"c","image_gen_generation_id":"g","created_at":750}]"#.into()),
    ];
    let (messages, lost) = shelf.imported(chat(&[
        upload(
            picture(
                said("user", ""),
                "file-service://file-AAAAAAAAAAAAAAAAAAAAAA",
            ),
            "file-AAAAAAAAAAAAAAAAAAAAAA",
            "buoy.gif",
        ),
        call("dalle.text2im", r#"{"prompt":"A buoy"}"#),
        picture(
            result("dalle.text2im", ""),
            "sediment://file_000000000000000000bb",
        ),
        result("dalle.text2im", "DALL·E displayed 1 images."),
        upload(
            said("user", ""),
            "file-CCCCCCCCCCCCCCCCCCCCCC",
            "sheet.xlsx",
        ),
        upload(said("user", ""), "file-DDDDDDDDDDDDDDDDDDDDDD", "fees.pdf"),
        said("user", "Draw"),
        said("user", "Thanks"),
    ]));
    let expected = [
        "user: <buoy.gif>",
        r#"assistant: <dalle_text2im {"prompt":"A buoy"}>"#,
        "tool: <made.gif>",
        "user: [sheet.xlsx]",
        "user: [fees.pdf]",
        "user: Draw",
        "assistant: <image_gen {}>",
        "tool: <late.gif>",
        "user: Thanks",
    ];
    assert_eq!(lines(&messages), expected);
    assert!(
        lost[0]
            .as_str()
            .unwrap()
            .starts_with("the attachment sheet.xlsx is not a PNG")
    );
    assert_eq!(lost[1], "the file fees.pdf is not in the export");
}

#[test]
fn a_canvas_and_a_research_report_are_readable() {
    let canvas = json!({ "canvas": { "title": "tide", "textdoc_type": "code/python" } });
    let updates = json!({ "updates": [{ "pattern": ".*", "replacement": "b = 2" }, { "pattern": "b =", "replacement": "c =" }] });
    let state = json!({ "report_message": said("assistant", "Report") }).to_string();
    let messages = [
        call(
            "canmore.create_textdoc",
            r#"{"name":"List","type":"document","content":"One\nTwo"}"#,
        ),
        result("canmore.create_textdoc", "Made it"),
        call("canmore.update_textdoc", &updates.to_string()),
        with(result("canmore.update_textdoc", "Done"), "metadata", canvas),
        call("api_tool.call_tool", "{}"),
        with(
            result("api_tool.call_tool", ""),
            "metadata",
            json!({ "chatgpt_sdk": { "widget_state": state } }),
        ),
    ];
    let expected = [
        "assistant: **List**\n\nOne\nTwo",
        "assistant: **tide**\n\n```python\nb = 2\n```\n\n**Edit of tide**\n\n```diff\n- b =\n+ c =\n```",
        "assistant: <api_tool_call_tool {}>",
        "tool: ",
        "assistant: Report",
    ];
    assert_eq!(read(&messages), expected);
}

#[test]
fn a_chat_that_was_cut_into_other_messages_before_gains_only_new_turns() {
    let mut messages = vec![
        said("user", "Q"),
        call("bio", "Note"),
        said("assistant", "A"),
    ];
    let shelf = Shelf::new();
    let name = shelf.import_one(chat(&messages));
    let rows = [
        HEADER,
        &service_row("n1", None, "Q"),
        &service_row("n2", Some("n1"), "Note"),
        &service_row("n3", Some("n2"), "A"),
    ];
    shelf.write(&name, &rows.concat(), false);
    assert_eq!(shelf.import(&chat(&messages))[0]["kind"], "duplicate");
    messages.push(said("user", "More"));
    shelf.import_one(chat(&messages));
    assert_eq!(shelf.contents(&name), ["Q", "Note", "A", "More"]);
    assert!(!shelf.file(&name).contains("bio"));
}
