//! One message of Open WebUI. A reply has its text in `output`, in `content`, or in both.

use std::collections::BTreeMap;

use super::qwen;
use crate::{
    base::value::{Value, json},
    chat::{Outcome, Role, one_line},
    import::{
        openai,
        reading::{either, text_in},
        tags::{Span, Tag, split, unescaped, without_writing_fences},
        turn::{ForeignTurn, output_text},
        unread::Layout,
    },
};

pub const LAYOUT: Layout = Layout {
    text: &[
        "/content",
        "/content/text",
        "/reasoning_content",
        "/merged",
        "/merged/content",
        "/output",
        "/output/content",
        "/output/content/text",
        "/output/files",
        "/output/output",
        "/output/output/text",
        "/files",
        "/files/content",
        "/files/data",
        "/files/data/content",
        "/files/file",
        "/files/file/data",
        "/files/file/data/content",
        "/content_list",
        "/content_list/content",
        "/content_list/function_call",
        "/content_list/extra",
        "/content_list/extra/summary_title",
        "/content_list/extra/summary_title/content",
        "/content_list/extra/summary_thought",
        "/content_list/extra/summary_thought/content",
    ],
    whole: &[
        "originalContent",
        "arguments",
        "summary",
        "code",
        "lang",
        "sources",
        "citations",
        "error",
        "followUps",
        "statusHistory",
        "annotation",
        "annotations",
        "info",
        "meta",
        "lastSentence",
        "userContext",
        "attributes",
        "start_tag",
        "end_tag",
        "encrypted_content",
        "reasoning_details",
        "filename",
        "hash",
        "title",
        "path",
        "collection",
        "image_url",
        "web_search_info",
        "tool_result",
        "feature_config",
        "suggest",
        "description",
        "knowledge",
        "contextSummary",
        "time_range",
        "md",
        "html",
        "json",
    ],
};

/// The text of the items of one type in a reply's `output`, joined as Open WebUI joins them for `content`.
fn text_in_output(output: &[Value], kind: &str) -> String {
    let texts = output
        .iter()
        .filter(|item| text_in(item, "type") == kind)
        .map(text_of);
    texts
        .filter(|text| !text.trim().is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

fn text_of(item: &Value) -> String {
    match either(item, &["content", "summary"]) {
        Value::Array(parts) => parts
            .iter()
            .map(|part| part.as_str().unwrap_or(text_in(part, "text")))
            .collect(),
        text => output_text(text),
    }
}

/// The tags in `content` repeat the thinking and calls of `output`. So they are read only `with_steps`.
fn read_content(turn: &mut ForeignTurn, content: &Value, with_steps: bool) {
    match content {
        Value::String(text) if turn.role == Role::Assistant => {
            for piece in split(text, &["details"]) {
                match piece {
                    Span::Text(text) => turn.text(without_writing_fences(text).trim()),
                    Span::Tag(tag) => read_details(turn, &tag, with_steps),
                }
            }
        }
        Value::Array(parts) => parts
            .iter()
            .for_each(|part| read_content(turn, part, with_steps)),
        _ if content.field("text").as_str().is_some() => {
            read_content(turn, content.field("text"), with_steps)
        }
        Value::Undefined | Value::Null => {}
        part => {
            openai::read_part(turn, part).unwrap_or_else(|_| turn.lose_part(part.field("type")))
        }
    }
}

pub fn read(turn: &mut ForeignTurn, message: &Value) {
    let (output, phases) = (
        message.field("output").items(),
        message.field("content_list").items(),
    );
    let (content, answer) = (message.field("content"), text_in_output(output, "message"));
    // An edit changes `content`, and leaves the model's text in `output`.
    let is_edited = !message.field("originalContent").is_nullish()
        && content.text().is_some_and(|text| *text != answer);
    if phases.is_empty() && text_in_output(output, "reasoning").is_empty() {
        turn.reasoning(text_in(message, "reasoning_content"));
    }
    let before_steps = turn.parts.len();
    read_output(turn, output, !is_edited);
    qwen::read(turn, phases);
    let has_answer = !answer.is_empty() || (!phases.is_empty() && turn.has_own_text());
    if is_edited || !has_answer {
        read_content(turn, content, turn.parts.len() == before_steps);
    }
    if let Some(merged) = message.field("merged").field("content").text() {
        turn.document("Merged response", None, &merged);
    }
    for found in either(message, &["sources", "citations"]).items() {
        let source = found.field("source");
        let mut pages = found.field("metadata").items().iter().peekable();
        if pages.peek().is_none() {
            turn.source(source.field("url").as_str(), source.field("name").as_str());
        }
        for page in pages {
            turn.source(
                page.field("source").as_str(),
                either(page, &["title", "name"]).as_str(),
            );
        }
    }
    read_files(turn, message);
    let error = message.field("error").field("content");
    if !error.is_blank() {
        let error = one_line(&output_text(error), 100);
        turn.lose(format!("a reply ended in an error: {error}"));
    }
}

/// Reads the files of a message, or of a tool's result.
fn read_files(turn: &mut ForeignTurn, holder: &Value) {
    for file in holder.field("files").items() {
        let name = either(file, &["name", "type"]).as_str().unwrap_or("file");
        let (upload, note) = (
            file.field("file").field("data"),
            file.field("data").field("content"),
        );
        let texts = [
            upload.field("content"),
            note.field("md"),
            file.field("content"),
        ];
        match texts.into_iter().find_map(Value::text) {
            Some(text) => turn.extracted_text(name, &text),
            None => turn.file_at(name, text_in(file, "url")),
        }
    }
}

fn read_output(turn: &mut ForeignTurn, output: &[Value], with_text: bool) {
    let mut results = BTreeMap::<&str, Vec<&Value>>::new();
    for result in output
        .iter()
        .rev()
        .filter(|item| text_in(item, "type") == "function_call_output")
    {
        results
            .entry(text_in(result, "call_id"))
            .or_default()
            .push(result);
    }
    for item in output {
        match text_in(item, "type") {
            "reasoning" => turn.reasoning(&text_of(item)),
            "message" if with_text => turn.text(&without_writing_fences(&text_of(item))),
            "open_webui:code_interpreter" => turn.call(
                "code_interpreter",
                item.field("code"),
                &output_text(item.field("output")),
                None,
            ),
            "function_call" => {
                let result = results.get_mut(text_in(item, "call_id")).and_then(Vec::pop);
                let outcome = result.is_none().then_some(Outcome::Unknown);
                let result = result.unwrap_or(&Value::Undefined);
                let text = output_text(result.field("output"));
                turn.call(
                    text_in(item, "name"),
                    item.field("arguments"),
                    &text,
                    outcome,
                );
                read_files(turn, result);
            }
            "message" | "function_call_output" | "open_webui:context_compaction" => {}
            _ => turn.lose_part(item.field("type")),
        }
    }
    if results.values().any(|unused| !unused.is_empty()) {
        turn.lose_call();
    }
}

fn read_details(turn: &mut ForeignTurn, tag: &Tag, with_steps: bool) {
    let body = tag
        .body
        .split_once("</summary>")
        .map_or(tag.body, |(_, body)| body);
    // A value that is text may be encoded as JSON once more.
    let value = |name| {
        let text = tag.attribute(name);
        json::parse(&text)
            .ok()
            .filter(|inner| inner.as_str().is_some())
            .unwrap_or(text.as_str().into())
    };
    match &*tag.attribute("type") {
        "reasoning" | "tool_calls" | "code_interpreter" if !with_steps => {}
        "reasoning" => {
            let body = unescaped(body);
            let unquoted = |line| {
                str::strip_prefix(line, "> ")
                    .or(line.strip_prefix('>'))
                    .unwrap_or(line)
            };
            turn.reasoning(&body.lines().map(unquoted).collect::<Vec<_>>().join("\n"));
        }
        "tool_calls" => {
            let outcome = (tag.attribute("done") == "false").then_some(Outcome::Unknown);
            turn.call(
                &tag.attribute("name"),
                &value("arguments"),
                &output_text(&value("result")),
                outcome,
            );
        }
        "code_interpreter" => turn.call(
            "code_interpreter",
            &unescaped(body.trim()).as_str().into(),
            &output_text(&value("output")),
            None,
        ),
        // The model wrote it.
        _ => turn.text(tag.whole),
    }
}
