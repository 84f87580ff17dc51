//! One message as OpenAI's chat API takes it.

use std::rc::Rc;

use super::{
    reading::{either, paragraphs, text_in},
    turn::{ForeignTurn, NOT_IN_EXPORT},
    unread::Layout,
};
use crate::{
    base::value::{Value, json},
    chat::{Role, one_line},
    model::{Call, check_call_count},
};

const LAYOUT: Layout = Layout {
    text: &[
        "/content",
        "/content/text",
        "/content/refusal",
        "/content/file",
        "/refusal",
        "/reasoning_content",
        "/tool_calls",
        "/tool_calls/function",
        "/function_call",
    ],
    whole: &[
        "arguments",
        "annotations",
        "data",
        "metadata",
        "image_url",
        "file_data",
        "filename",
        "input_audio",
    ],
};

/// The field of a call from before calls had ids. It serves as the id too.
const OLDER_CALL: &str = "function_call";

pub fn read(turn: &mut ForeignTurn, given: &Value) -> Result<(), String> {
    let (content, calls) = (given.field("content"), read_calls(given)?);
    match content {
        Value::Undefined if calls.is_empty() && given.field("refusal").is_nullish() => {
            return Err("it has no content".to_owned());
        }
        Value::Undefined | Value::Null | Value::String(_) | Value::Array(_) => {}
        _ => return Err("its content is not text or a list of parts".to_owned()),
    }
    turn.model = given.field("model").text();
    turn.say(Role::Reasoning, text_in(given, "reasoning_content"));
    let text = paragraphs([content.as_str(), given.field("refusal").as_str()]);
    match turn.role {
        Role::Tool => {
            let call = given.field("tool_call_id").text();
            turn.raw_result(call.unwrap_or(OLDER_CALL.into()), &text, None);
        }
        _ => turn.text(&text),
    }
    content
        .items()
        .iter()
        .try_for_each(|part| read_part(turn, part))?;
    calls.into_iter().for_each(|call| turn.raw_call(call));
    for note in given.field("annotations").items() {
        let page = note.field("url_citation");
        turn.source(page.field("url").as_str(), page.field("title").as_str());
    }
    if either(given, &["finish_reason", "finishReason"]).as_str() == Some("length") {
        turn.cut_short();
    }
    turn.account_for(given, &LAYOUT);
    Ok(())
}

/// Fails with the cause if the part is of no known type.
pub fn read_part(turn: &mut ForeignTurn, part: &Value) -> Result<(), String> {
    let image = part.field("image_url");
    let words = [part, part.field("text"), part.field("refusal")]
        .into_iter()
        .find_map(Value::as_str);
    match (
        image.field("url").as_str().or(image.as_str()),
        words,
        text_in(part, "type"),
    ) {
        (Some(url), ..) => turn.file_at("image", url),
        (_, Some(words), _) => turn.text(words),
        (.., "file" | "input_file") => {
            let field = |key| {
                part.field("file")
                    .field(key)
                    .as_str()
                    .or(part.field(key).as_str())
            };
            match field("file_data") {
                Some(url) => turn.file_at(field("filename").unwrap_or("file"), url),
                None => turn.missing_file(field("filename").unwrap_or("file"), NOT_IN_EXPORT),
            }
        }
        (.., "input_audio") => turn.missing_file("audio", "is sound, which cannot be attached"),
        _ => {
            let kind = one_line(&json::stringify(part.field("type")), 40);
            return Err(format!("a part of its content has the unknown type {kind}"));
        }
    }
    Ok(())
}

fn read_calls(given: &Value) -> Result<Vec<Call>, String> {
    let listed = given.field("tool_calls").items();
    check_call_count(listed.len()).map_err(|error| error.to_string())?;
    let listed = listed
        .iter()
        .map(|call| (call.field("id").text(), call.field("function")));
    let older = Some(given.field(OLDER_CALL)).filter(|function| !function.is_nullish());
    let calls = listed.chain(older.map(|function| (Some(OLDER_CALL.into()), function)));
    let read = |((id, function), number): ((Option<Rc<str>>, &Value), u32)| {
        let lacking = |field| format!("its tool call {number} has no {field}");
        let name = function
            .field("name")
            .text()
            .ok_or_else(|| lacking("function.name"))?;
        let arguments = function
            .field("arguments")
            .clone()
            .into_text()
            .unwrap_or_default();
        Ok(Call::new(
            &id.ok_or_else(|| lacking("id"))?,
            &name,
            arguments,
        ))
    };
    calls.zip(1..).map(read).collect()
}
