//! A chat of an Open WebUI export, or its bare `chat` object.

use super::{
    conversation::{Foreign, Times, either, id_of, role_of, text_in},
    tags::{Span, Tag, split, unescaped},
    turn::{ForeignTurn, output_text},
};
use crate::{
    base::value::{Value, json},
    chat::{Outcome, Role, one_line},
};

fn chat_of(item: &Value) -> &Value {
    Some(item.field("chat"))
        .filter(|chat| !chat.is_nullish())
        .unwrap_or(item)
}

pub fn is_own(item: &Value) -> bool {
    chat_of(item)
        .field("history")
        .field("messages")
        .as_record()
        .is_some()
}

pub fn read(item: &Value, times: Times) -> Result<Foreign, String> {
    let (chat, mut turns) = (chat_of(item), Vec::new());
    let history = chat.field("history");
    for (id, message) in history.field("messages").fields() {
        let role = role_of(message.field("role"))
            .map_err(|problem| format!("a message cannot be read: {problem}"))?;
        let mut turn = times.turn(
            id.into(),
            id_of(message.field("parentId")),
            role,
            message.field("timestamp"),
        );
        turn.model = message.field("model").text();
        read_message(&mut turn, message);
        turns.push(turn);
    }
    let foreign = Foreign {
        source: "open-webui",
        id: id_of(item.field("id")),
        title: item.field("title").text().or(chat.field("title").text()),
        turns,
        head: id_of(history.field("currentId")),
        time: times
            .read(item.field("created_at"))
            .or(times.read(chat.field("timestamp"))),
    };
    Ok(foreign.with_prompt(chat.field("params").field("system")))
}

fn read_message(turn: &mut ForeignTurn, message: &Value) {
    read_output(turn, message.field("output").items());
    let content = text_in(message, "content");
    match turn.role {
        _ if !turn.is_empty() => {}
        Role::Assistant => {
            for piece in split(content, &["details"]) {
                match piece {
                    Span::Text(text) => turn.text(text.trim()),
                    Span::Tag(tag) => read_details(turn, &tag),
                }
            }
        }
        _ => turn.text(content),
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
    for file in message.field("files").items() {
        let name = either(file, &["name", "type"]).as_str().unwrap_or("file");
        match file.field("file").field("data").field("content").text() {
            Some(text) => turn.extracted_text(name, &text),
            None => turn.file_at(name, text_in(file, "url")),
        }
    }
    if let Some(error) = message.field("error").field("content").text() {
        turn.lose(format!(
            "a reply ended in an error: {}",
            one_line(&error, 100)
        ));
    }
}

fn read_output(turn: &mut ForeignTurn, output: &[Value]) {
    for item in output {
        let text = || match either(item, &["content", "summary"]) {
            Value::Array(parts) => parts.iter().map(|part| text_in(part, "text")).collect(),
            text => output_text(text),
        };
        match text_in(item, "type") {
            "reasoning" => turn.reasoning(&text()),
            "message" => turn.text(&text()),
            "function_call" => {
                let is_own = |other: &&Value| {
                    text_in(other, "type") == "function_call_output"
                        && other.field("call_id") == item.field("call_id")
                };
                let result = output
                    .iter()
                    .find(is_own)
                    .map(|result| output_text(result.field("output")));
                let outcome = result.is_none().then_some(Outcome::Unknown);
                turn.call(
                    text_in(item, "name"),
                    item.field("arguments"),
                    &result.unwrap_or_default(),
                    outcome,
                );
            }
            "function_call_output" => {}
            _ => turn.lose_part(item.field("type")),
        }
    }
}

fn read_details(turn: &mut ForeignTurn, tag: &Tag) {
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
