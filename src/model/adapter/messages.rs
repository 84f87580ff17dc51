//! A request's messages as an adapter gets them.

use crate::{
    base::value::{Record, Value},
    model::{
        Call, Decision, Message, Outcome,
        reply::{BLOCKS, NOTE},
    },
};

/// The message must be valid for its endpoint already, so that it has no other provider's data.
pub fn typed(mut message: Message) -> Record {
    let parts = match message.content {
        Value::Array(parts) => parts.iter().map(typed_part).collect(),
        text if text.as_str() == Some("") => Vec::new(),
        text => vec![Record::new().with("type", "text").with("text", text)],
    };
    let calls: Vec<_> = message.calls.into_iter().map(typed_call).collect();
    let (decision, reason) = match message.decision {
        Some(Decision::Approved) => (Some("approved"), None),
        Some(Decision::Denied(reason)) => (Some("denied"), reason),
        None => (None, None),
    };
    let mut given = |key| Some(message.extras.take(key)).filter(|value| !value.is_nullish());
    Record::new()
        .with_some("id", message.id)
        .with("role", message.role.as_str())
        .with("parts", parts)
        .with("calls", calls)
        .with_some("callId", message.call_id)
        .with_some("outcome", message.outcome.map(Outcome::as_str))
        .with_some("decision", decision)
        .with_some("reason", reason)
        .with_some("blocks", given(BLOCKS))
        .with_some("opaque", given(NOTE))
}

fn typed_part(part: &Value) -> Record {
    let file = |url: &Value| Record::new().with("type", "file").with("url", url.clone());
    let document = part.field("file");
    match part.field("type").as_str() {
        Some("image_url") => file(part.field("image_url").field("url")),
        Some("file") => file(document.field("file_data"))
            .with_some("filename", document.field("filename").text()),
        _ => part.as_record().cloned().unwrap_or_default(),
    }
}

fn typed_call(call: Call) -> Record {
    Record::new()
        .with("id", call.id)
        .with("name", call.name)
        .with("arguments", call.arguments)
        .with_some("metadata", call.extras.get(NOTE).as_record().cloned())
}
