//! What `onEvent` is told of each request and each tool. No event has a credential.

use std::{cell::Cell, rc::Rc};

use super::{Context, remote, turn::Attempt};
use crate::{
    base::{
        error::{Error, Kind},
        new_id,
        task::Task,
        value::{Record, Value},
    },
    model::{Message, Model, Purpose, Request, reply::Receiver, request::without_credentials},
};

/// A request or a tool's run, from its first event to its last. If it is dropped before it ends, it ends as aborted.
pub struct Span {
    context: Context,
    /// The fields that both events have.
    shared: Record,
    start_time: f64,
    /// The type of the last event, until that has been told.
    end_type: Cell<Option<&'static str>>,
}

impl Span {
    /// Tells of the start. `None` if the app does not listen, and then `fields` is not asked.
    fn start(
        context: &Context,
        attempt: &Attempt,
        [start_type, end_type]: [&'static str; 2],
        shared: Record,
        fields: &dyn Fn() -> Record,
    ) -> Option<Self> {
        if !context.app.has_listener() {
            return None;
        }
        let (runtime, progress) = (
            context.service.runtime.as_ref(),
            attempt.progress.borrow().clone(),
        );
        let span = Self {
            context: context.clone(),
            shared: shared
                .with("id", new_id(runtime))
                .with("turnId", progress.question)
                .with("step", progress.step),
            start_time: runtime.now(),
            end_type: Cell::new(Some(end_type)),
        };
        span.tell(start_type, span.start_time, fields());
        Some(span)
    }

    /// `purpose` is `reply` or `summary`. Without `request`, the app's own `createStream` makes the request.
    pub fn of_request(
        context: &Context,
        attempt: &Attempt,
        purpose: &'static str,
        request: Option<(Rc<str>, &Request)>,
    ) -> Option<Self> {
        let shared = Record::new().with("purpose", purpose);
        let fields = || {
            request
                .as_ref()
                .map(|(model, request)| describe_request(model, request))
                .unwrap_or_default()
        };
        Self::start(context, attempt, ["request", "response"], shared, &fields)
    }

    pub fn of_tool(
        context: &Context,
        attempt: &Attempt,
        call_id: &Rc<str>,
        name: &Rc<str>,
        arguments: &Value,
    ) -> Option<Self> {
        let shared = Record::new()
            .with("callId", call_id.clone())
            .with("name", name.clone());
        let fields =
            || Record::new().with("args", arguments.clone().snapshot().unwrap_or_default());
        Self::start(
            context,
            attempt,
            ["tool-start", "tool-end"],
            shared,
            &fields,
        )
    }

    pub fn end(&self, fields: Record, error: Option<&Error>) {
        if let Some(end_type) = self.end_type.take() {
            let now = self.context.service.runtime.now();
            let fields = fields
                .with("durationMs", now - self.start_time)
                .with_some("error", error.map(describe_error));
            self.tell(end_type, now, fields);
        }
    }

    /// Ends a request with what `receiver` has of its reply.
    pub fn end_request(&self, receiver: &Receiver, error: Option<&Error>) {
        let reply = receiver.reply.borrow();
        let finish = reply.finish.as_deref();
        let fields = Record::new()
            .with_some(
                "model",
                finish.and_then(|finish| finish.envelope.get("model").text()),
            )
            .with_some(
                "finishReason",
                finish.and_then(|finish| finish.reason.clone()),
            )
            .with_some("usage", reply.usage.to_record());
        drop(reply);
        self.end(fields, error);
    }

    fn tell(&self, kind: &'static str, time: f64, fields: Record) {
        let event = Record::new().with("type", kind).with("time", time);
        self.context
            .app
            .tell(event.overlay(self.shared.clone()).overlay(fields));
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        if self.end_type.get().is_some() {
            self.end(
                Record::new(),
                Some(&Kind::Aborted.error("it was interrupted")),
            );
        }
    }
}

/// A model whose requests are told of, those for a summary or with less of the history too.
pub struct ObservedModel<'a> {
    pub model: &'a dyn Model,
    pub context: &'a Context,
    pub attempt: &'a Attempt,
}

impl Model for ObservedModel<'_> {
    fn name(&self, options: &Record) -> Rc<str> {
        self.model.name(options)
    }

    fn model_id(&self, options: &Record) -> Option<Rc<str>> {
        self.model.model_id(options)
    }

    fn is_agent(&self) -> bool {
        self.model.is_agent()
    }

    fn ask<'a>(&'a self, request: Request, receiver: &'a Rc<Receiver>) -> Task<'a, ()> {
        Box::pin(async move {
            let purpose = if matches!(request.purpose, Purpose::Aside) {
                "summary"
            } else {
                // This is the last moment at which the approved calls are known not to have started.
                remote::start_approved(&self.context.service.chat).await?;
                "reply"
            };
            let model = self.model_id(&request.options).unwrap_or_default();
            let span =
                Span::of_request(self.context, self.attempt, purpose, Some((model, &request)));
            let outcome = self.model.ask(request, receiver).await;
            span.iter()
                .for_each(|span| span.end_request(receiver, outcome.as_ref().err()));
            outcome
        })
    }
}

fn describe_request(model: &Rc<str>, request: &Request) -> Record {
    let options = Value::from(request.options.clone())
        .snapshot()
        .unwrap_or_default();
    // A provider's own tool, such as a remote MCP server, may carry a token.
    let functions = options
        .field("tools")
        .items()
        .iter()
        .map(|tool| tool.field("function"));
    let names: Vec<_> = functions
        .filter_map(|function| function.field("name").text())
        .collect();
    let messages: Vec<_> = request
        .messages
        .iter()
        .cloned()
        .map(Message::into_record)
        .collect();
    Record::new()
        .with_some(
            "model",
            Some(model.clone()).filter(|model| !model.is_empty()),
        )
        .with(
            "request",
            options
                .as_record()
                .map(without_credentials)
                .unwrap_or_default(),
        )
        .with("tools", names)
        .with("messages", messages)
}

/// A client's error object may hold its request, headers and all, so an event has only these facts of it.
fn describe_error(error: &Error) -> Record {
    let (facts, ours) = (error.facts(), error.kind().map(Kind::class_and_code));
    let own_code = facts.code.split(' ').next().filter(|code| !code.is_empty());
    let name = match error.kind() {
        Some(Kind::Aborted) => "AbortError",
        _ if facts.name.is_empty() => "Error",
        _ => &facts.name,
    };
    Record::new()
        .with("name", name)
        .with("message", facts.message.as_str())
        .with_some("code", ours.and_then(|(_, code)| code).or(own_code))
        .with_some("status", facts.status.map(u64::from))
}
