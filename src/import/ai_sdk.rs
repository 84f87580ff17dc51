//! One `UIMessage` of the AI SDK, version 4 or later.

use super::{
    conversation::{either, text_in},
    turn::{ForeignTurn, output_text},
};
use crate::{base::value::Value, chat::Outcome};

pub fn is_own(message: &Value) -> bool {
    let keys = ["parts", "toolInvocations", "experimental_attachments"];
    keys.iter()
        .any(|key| matches!(message.field(key), Value::Array(_)))
}

pub fn read(turn: &mut ForeignTurn, message: &Value) -> Result<(), String> {
    turn.model = either(message.field("metadata"), &["model", "modelId"]).text();
    let parts = message.field("parts").items();
    let mut sources = Vec::new();
    for part in parts {
        let string = |keys| either(part, keys).as_str();
        match text_in(part, "type") {
            "" => return Err("one of its parts has no type, so it is not the AI SDK's".to_owned()),
            "text" => turn.text(text_in(part, "text")),
            "reasoning" => turn.reasoning(string(&["text", "reasoning"]).unwrap_or_default()),
            "tool-invocation" if !part.field("toolInvocation").is_nullish() => {
                read_invocation(turn, part.field("toolInvocation"))
            }
            "dynamic-tool" => read_call(turn, text_in(part, "toolName"), part),
            "file" => {
                let inline = string(&["data"]).map(|data| format!("data:;base64,{data}"));
                turn.file_at(
                    string(&["filename"]).unwrap_or("file"),
                    inline.as_deref().unwrap_or(text_in(part, "url")),
                );
            }
            "source" => sources.push(part.field("source")),
            "source-url" | "source-document" => sources.push(part),
            "step-start" => {}
            kind => match kind.strip_prefix("tool-") {
                Some(name) => read_call(turn, name, part),
                None => turn.lose_part(part.field("type")),
            },
        }
    }
    // Version 4 has these beside its parts, or in their place.
    if parts.is_empty() {
        turn.reasoning(text_in(message, "reasoning"));
        message
            .field("toolInvocations")
            .items()
            .iter()
            .for_each(|call| read_invocation(turn, call));
    }
    if !parts.iter().any(|part| text_in(part, "type") == "text") {
        turn.text(text_in(message, "content"));
    }
    for file in message.field("experimental_attachments").items() {
        turn.file_at(
            file.field("name").as_str().unwrap_or("file"),
            text_in(file, "url"),
        );
    }
    for source in sources {
        turn.source(source.field("url").as_str(), source.field("title").as_str());
    }
    Ok(())
}

fn read_invocation(turn: &mut ForeignTurn, call: &Value) {
    let result = call.field("result");
    let outcome =
        (result.is_undefined() && text_in(call, "state") != "result").then_some(Outcome::Unknown);
    turn.call(
        text_in(call, "toolName"),
        call.field("args"),
        &output_text(result),
        outcome,
    );
}

fn read_call(turn: &mut ForeignTurn, name: &str, part: &Value) {
    let (result, outcome) = match text_in(part, "state") {
        "output-available" => (part.field("output"), None),
        "output-error" => (part.field("errorText"), Some(Outcome::Error)),
        "output-denied" => (
            part.field("approval").field("reason"),
            Some(Outcome::Denied),
        ),
        "input-streaming" | "approval-requested" => (&Value::Undefined, Some(Outcome::Cancelled)),
        _ => (
            part.field("output"),
            part.field("output")
                .is_undefined()
                .then_some(Outcome::Unknown),
        ),
    };
    turn.call(
        name,
        either(part, &["input", "rawInput"]),
        &output_text(result),
        outcome,
    );
}
