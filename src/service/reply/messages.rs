//! A reply as the messages that are stored of it.

use std::rc::Rc;

use super::{Stored, stream::Stream};
use crate::{
    base::{
        error::Result,
        value::{Record, Value, json, trim},
    },
    chat::{Message, REMOTE_CALLS, Role},
    model::{
        Call,
        reply::{Answer, ServerResult},
        request::Omitted,
    },
    service::{
        Service,
        request::echo_of,
        tools::{Output, result_message},
    },
};

/// What the provider and the request say of a reply.
pub fn stored_fields(answer: &Answer, omitted: Omitted) -> Record {
    let given = |list: &Vec<Value>| Some(list.clone()).filter(|list| !list.is_empty());
    Record::new()
        .with_some("model", answer.finish.envelope.get("model").text())
        .with_some("usage", answer.usage.to_record())
        .with_some("sources", given(&answer.sources))
        .with_some("parts", given(&answer.data))
        .with_some("omitted", omitted.to_record())
        .with_some("window", answer.window.clone())
        .with_some(
            REMOTE_CALLS,
            Some(answer.held.clone()).filter(|ids| !ids.is_empty()),
        )
        .with_some("echo", echo_of(answer))
}

pub fn details_of(answer: &Answer, fields: Record) -> Record {
    fields.with_some("finishReason", answer.finish.reason.clone())
}

/// `earlier` go before those that it has.
pub fn add_sources(details: &mut Record, earlier: &[Value]) {
    let own = details.take("sources");
    let all: Vec<Value> = earlier
        .iter()
        .chain(
            own.items()
                .iter()
                .filter(|source| !earlier.contains(source)),
        )
        .cloned()
        .collect();
    if !all.is_empty() {
        details.set("sources", all);
    }
}

/// The version that `continue` makes has all that the old one had, and the tokens of both.
pub fn extend(old: &Message, mut details: Record) -> Record {
    add_sources(&mut details, old.details.get("sources").items());
    let mut usage = old
        .details
        .get("usage")
        .as_record()
        .cloned()
        .unwrap_or_default();
    for (key, count) in details.take("usage").fields() {
        let sum = usage.take(key).number().unwrap_or(0.0) + count.number().unwrap_or(0.0);
        usage.push(key.to_owned(), sum.into());
    }
    let details = details.with_some("usage", Some(usage).filter(|usage| !usage.is_empty()));
    old.details
        .only(&["model", "metadata", "parts"])
        .overlay(details)
        .with("extends", old.id.clone())
}

/// Its reasoning, itself, and the results that the server gave. Any may be missing.
pub fn messages_of(stream: &Stream, answer: &Answer, details: Record) -> Result<Stored> {
    let runtime = stream.context.service.runtime.as_ref();
    let trims = stream.context.app.settings()?.trims_messages;
    let stored = |text: &str| Rc::<str>::from(if trims { trim(text) } else { text });
    let reasoning = Some(stored(&answer.reasoning)).filter(|text| !text.is_empty());
    let mut messages =
        Vec::from_iter(reasoning.map(|text| Message::new(Role::Reasoning, text, runtime)));
    if !stored(&answer.content).is_empty() || !answer.calls.is_empty() || !answer.data.is_empty() {
        let reply = stream.message(&answer.content, details);
        messages.push(Message {
            content: stored(&reply.content),
            calls: answer
                .calls
                .iter()
                .map(|call| Call {
                    extras: Record::new(),
                    ..call.clone()
                })
                .collect(),
            runs_calls: !answer.calls.is_empty(),
            ..reply
        });
    }
    for call in &answer.calls {
        messages.extend(
            answer
                .result_of(call)
                .map(|result| server_result(&stream.context.service, call, result)),
        );
    }
    Ok(messages.into_iter().map(Rc::new).collect())
}

/// The message for a result that the server gave.
pub fn server_result(service: &Service, call: &Call, result: &ServerResult) -> Message {
    let text = result.output.string();
    let output = Output {
        data: text.is_none().then(|| result.output.clone()),
        text: text.unwrap_or_else(|| json::stringify(&result.output).into()),
        attachments: Vec::new(),
    };
    result_message(service, call, output, result.outcome)
}
