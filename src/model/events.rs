//! The events that a `createStream` yields, as plain objects. An adapter yields these and more.

use std::rc::Rc;

use super::reply::{CallDelta, Event, Finish};
use crate::base::{
    error::{Kind, Result},
    task::Task,
    value::{Record, Value},
};

/// An async iterable of the host's. Dropping it ends the iteration.
pub trait Items {
    /// Plain data, with the halves of emoji kept.
    fn next(&mut self) -> Task<'_, Option<Value>>;

    /// The reply is whole, so there is nothing to abort.
    fn complete(&mut self) {}
}

/// `None` for a type that we do not know.
pub fn read_event(event: Value) -> Result<Option<Event>> {
    let Value::Record(mut event) = event else {
        return Err(Kind::InvalidResponse.error("createStream must yield plain objects"));
    };
    let kind = event.take("type");
    let string = |key| event.get(key).string().unwrap_or_default();
    Ok(Some(match kind.as_str().unwrap_or_default() {
        "content" => Event::Text(string("text")),
        "reasoning" => Event::Reasoning(string("text")),
        "tool_call_delta" => Event::Call(CallDelta::read(event)),
        "finish" => {
            let details = event.get("details");
            let record = |key| details.field(key).as_record().cloned().unwrap_or_default();
            Event::Finish(Box::new(Finish {
                reason: event.get("reason").text(),
                stored: details.as_record().map(|_| record("stored")),
                ..Finish::default()
            }))
        }
        _ => return Ok(None),
    }))
}

/// For the three kinds that a `createStream` may yield before its finish.
pub fn to_event(event: &Event) -> Option<Record> {
    let of_type = |name| Record::new().with("type", name);
    let given = |text: &Rc<str>| Some(text.clone()).filter(|text| !text.is_empty());
    Some(match event {
        Event::Text(text) => of_type("content").with("text", text.clone()),
        Event::Reasoning(text) => of_type("reasoning").with("text", text.clone()),
        Event::Call(CallDelta { index, call, .. }) => of_type("tool_call_delta")
            .with("index", index.unwrap_or_default() as f64)
            .with_some("id", given(&call.id))
            .with_some("name", given(&call.name))
            .with_some("arguments", given(&call.arguments)),
        _ => return None,
    })
}
