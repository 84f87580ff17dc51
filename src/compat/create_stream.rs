//! The built-in `createStream`.

use std::{cell::RefCell, rc::Rc};

use crate::{
    base::{
        error::Result,
        ports::Signal,
        value::{Record, Value},
    },
    model::{
        reply::{Event, Handlers, Labels, Observer, Receiver, Reply},
        request::tool_names,
        to_event,
    },
    service::{Context, reply::stored_fields, request::ask},
};

struct Emit(Box<dyn Fn(Record) -> Result<()>>);

impl Observer for Emit {
    fn added(&self, event: &Event) -> Result<()> {
        to_event(event).map_or(Ok(()), &self.0)
    }
}

/// Emits the events before the finish, and gives that one's `reason` and `details`.
pub async fn create_stream(
    context: &Context,
    signal: Value,
    emit: Box<dyn Fn(Record) -> Result<()>>,
) -> Result<Record> {
    let service = &context.service;
    // Not arguments, since an override may pass on only the signal.
    let (attempt, turn) = (service.attempt()?, service.turn());
    let reply = Reply::new(
        Labels::Whole,
        tool_names(&Record::new().with("tools", context.app.tool_definitions()?)),
    );
    let receiver = Receiver::new(
        Rc::new(RefCell::new(reply)),
        Handlers::default(),
        Some(Rc::new(Emit(emit))),
    );
    let asked = Box::pin(ask(context, &attempt, &turn, signal.clone(), &receiver));
    let (answer, omitted) = Signal::read(signal)?
        .guard(service.runtime.as_ref(), asked)
        .await?;
    let details = Record::new().with("stored", stored_fields(&answer, omitted));
    Ok(Record::new()
        .with("reason", answer.finish.reason)
        .with("details", details))
}
