//! One `UIMessage` of the AI SDK, version 4 or later.

use super::{
    reading::{either, id_of, text_in},
    turn::{ForeignTurn, numbered_call_id, output_text, plain_name},
    unread::Layout,
};
use crate::{
    base::value::{Record, Value},
    chat::Outcome,
    model::request::Endpoint,
};

const LAYOUT: Layout = Layout {
    text: &[
        "/content",
        "/reasoning",
        "/parts",
        "/parts/text",
        "/parts/reasoning",
        "/parts/toolInvocation",
        "/parts/source",
        "/toolInvocations",
        "/experimental_attachments",
    ],
    whole: &[
        "input",
        "rawInput",
        "output",
        "errorText",
        "approval",
        "args",
        "result",
        "data",
        "annotations",
        "metadata",
        "title",
        "filename",
        "details",
        "providerMetadata",
        "toolMetadata",
        "callProviderMetadata",
        "resultProviderMetadata",
    ],
};

fn is_data(part: &Value) -> bool {
    text_in(part, "type").starts_with("data-")
}

/// The app's own data on a message. In version 4, a message with such data may otherwise look like OpenAI's.
pub fn data_parts(message: &Value) -> Vec<Value> {
    let parts = message.field("parts").items().iter();
    let parts = parts.filter(|part| is_data(part));
    let notes = message.field("annotations").items().iter();
    let notes = notes.filter(|note| note.field("url_citation").is_undefined());
    let data = Some(message.field("data")).filter(|data| !data.is_blank());
    let older = data
        .map(|data| ("data", data))
        .into_iter()
        .chain(notes.map(|note| ("annotation", note)));
    let as_part = |(kind, data): (&str, &Value)| {
        Record::new()
            .with("type", kind)
            .with("data", data.clone())
            .into()
    };
    parts.cloned().chain(older.map(as_part)).collect()
}

pub fn is_own(message: &Value) -> bool {
    let keys = ["parts", "toolInvocations", "experimental_attachments"];
    keys.iter()
        .any(|key| matches!(message.field(key), Value::Array(_)))
}

pub fn read(turn: &mut ForeignTurn, message: &Value) -> Result<(), String> {
    turn.model = either(message.field("metadata"), &["model", "modelId"]).text();
    let parts = message.field("parts").items();
    let (mut sources, mut notes) = (Vec::new(), Record::new());
    for part in parts {
        let string = |keys| either(part, keys).as_str();
        match text_in(part, "type") {
            "" => return Err("one of its parts has no type, so it is not the AI SDK's".to_owned()),
            "text" => turn.text(text_in(part, "text")),
            "reasoning" => turn.reasoning(string(&["text", "reasoning"]).unwrap_or_default()),
            "tool-invocation" if !part.field("toolInvocation").is_nullish() => {
                read_invocation(turn, part.field("toolInvocation"))
            }
            "dynamic-tool" => read_call(turn, text_in(part, "toolName"), part, &mut notes),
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
            _ if is_data(part) => {}
            kind => match kind.strip_prefix("tool-") {
                Some(name) => read_call(turn, name, part, &mut notes),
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
    let has_result = turn.parts.iter().any(|part| part.message.call_id.is_some());
    if !has_result && !message.field("toolInvocations").is_blank() {
        turn.lose(
            "a reply's toolInvocations are left out, since its parts do not have them".to_owned(),
        );
    }
    let has_text =
        |part: &Value| text_in(part, "type") == "text" && part.field("text").text().is_some();
    if !parts.iter().any(has_text) {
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
    note_for_back_end(turn, message, notes);
    turn.account_for(message, &LAYOUT);
    Ok(())
}

/// Lets the message go back to its back end as that knows it: as one message however many steps it has here, with
/// its own id, metadata and data parts.
fn note_for_back_end(turn: &mut ForeignTurn, message: &Value, calls: Record) {
    let own_id = id_of(message.field("id")).filter(|id| *id == turn.id);
    let data = message
        .field("parts")
        .items()
        .iter()
        .filter(|part| is_data(part));
    let data: Vec<_> = data.cloned().collect();
    // A note on a call counts for all the steps before it, so the last step has all that is said once.
    let mut once = Record::new()
        .with_some("calls", Some(calls).filter(|calls| !calls.is_empty()))
        .with_some("metadata", message.field("metadata").as_record().cloned())
        .with_some("data", Some(data).filter(|data| !data.is_empty()));
    let role = turn.role;
    let messages = turn.parts.iter_mut().rev().map(|part| &mut part.message);
    let mut steps = messages.filter(|message| message.role == role).peekable();
    while let Some(step) = steps.next() {
        let note = std::mem::take(&mut once)
            .with_some("id", own_id.clone())
            .with_some("isFirst", steps.peek().is_none().then_some(true));
        step.echo = Some(Endpoint::note_for_any_agent(note));
    }
}

/// Adds a call under its own id. Gives that id.
fn add_call(
    turn: &mut ForeignTurn,
    name: &str,
    call: &Value,
    result: &Value,
    outcome: Option<Outcome>,
) -> String {
    let id = id_of(call.field("toolCallId"))
        .unwrap_or_else(|| numbered_call_id(&turn.id, turn.parts.len()));
    let input = either(call, &["input", "rawInput", "args"]);
    turn.call_with_id(id.clone(), name, input, &output_text(result), outcome);
    if let (Some(last), Value::Array(_) | Value::Record(_)) = (turn.parts.last_mut(), result) {
        last.message.details.set("data", result.clone());
    }
    id.to_string()
}

fn read_invocation(turn: &mut ForeignTurn, call: &Value) {
    let result = call.field("result");
    let outcome =
        (result.is_undefined() && text_in(call, "state") != "result").then_some(Outcome::Unknown);
    add_call(turn, text_in(call, "toolName"), call, result, outcome);
}

/// `notes` get what a back end must be told of the call again, by its id.
fn read_call(turn: &mut ForeignTurn, name: &str, part: &Value, notes: &mut Record) {
    let (result, outcome) = match text_in(part, "state") {
        "output-available" => (part.field("output"), None),
        "output-error" => (part.field("errorText"), Some(Outcome::Error)),
        "output-denied" => (
            part.field("approval").field("reason"),
            Some(Outcome::Denied),
        ),
        "input-streaming" | "approval-requested" => (&Value::Undefined, Some(Outcome::Cancelled)),
        _ if !part.field("errorText").is_blank() => (part.field("errorText"), Some(Outcome::Error)),
        _ => (
            part.field("output"),
            part.field("output")
                .is_undefined()
                .then_some(Outcome::Unknown),
        ),
    };
    let id = add_call(turn, name, part, result, outcome);
    let is_json = match result {
        Value::String(text) => text.starts_with(['{', '[']).then_some(false),
        Value::Number(_) | Value::Bool(_) => Some(true),
        _ => None,
    };
    let note = Record::new()
        .with_some(
            "dynamic",
            (text_in(part, "type") == "dynamic-tool").then_some(true),
        )
        .with_some(
            "providerExecuted",
            part.field("providerExecuted").is_true().then_some(true),
        )
        .with_some("isJson", is_json)
        .with_some("name", Some(name).filter(|name| plain_name(name) != *name));
    if !note.is_empty() {
        notes.push(id, note.into());
    }
}
