//! Reads the events that an adapter yields for one request.

use std::rc::Rc;

use super::Adapter;
use crate::{
    base::{
        error::{Error, Kind, Result},
        ports::Runtime,
        value::{Record, Value},
    },
    model::{
        Items, Outcome,
        openai::ChunkReader,
        read_event,
        reply::{Event, Finish, Receiver, ServerResult, Usage},
        request::Endpoint,
        transport::{Failure, Head, ServerError, Stall},
    },
};

pub struct Reading {
    events: Box<dyn Items>,
    endpoint: Endpoint,
    runtime: Rc<dyn Runtime>,
    stall_ms: u32,
    /// Where the request went and with which headers, as far as the adapter has told.
    url: Rc<str>,
    headers: Record,
    has_answered: bool,
}

impl Reading {
    pub fn new(adapter: &Adapter, events: Box<dyn Items>, endpoint: Endpoint) -> Self {
        Self {
            events,
            endpoint,
            runtime: adapter.runtime.clone(),
            stall_ms: adapter.settings.stall_ms,
            url: adapter.settings.base.clone(),
            headers: Record::new(),
            has_answered: false,
        }
    }

    /// Whether a request to resume has found a reply. The adapter says that before any of the reply.
    pub async fn is_resumed(&mut self) -> Result<bool> {
        let runtime = self.runtime.clone();
        let first = self
            .next(&Stall::new(runtime.as_ref(), self.stall_ms))
            .await?;
        Ok(first.is_some_and(|event| event.get("type").as_str() == Some("resumed")))
    }

    pub async fn play(mut self, receiver: &Receiver) -> Result<()> {
        receiver.reply.borrow_mut().opaque.origin = Some(self.endpoint.origin(&[]));
        let runtime = self.runtime.clone();
        let stall = Stall::new(runtime.as_ref(), self.stall_ms);
        while let Some(event) = self.next(&stall).await? {
            if event.get("type").as_str() == Some("finish") {
                self.events.complete();
                let delivered = receiver.deliver(last_events(event), None).await;
                receiver.caught_up();
                return delivered;
            }
            let Some(event) = read(event)? else {
                continue;
            };
            let wants_chunks = receiver.handlers.on_data_chunk.as_ref();
            let chunk = wants_chunks.and_then(|_| ChunkReader::chunk_for(&event));
            let given = || chunk.clone().unwrap_or_default();
            receiver
                .deliver(vec![event], chunk.as_ref().map(|_| &given as _))
                .await?;
            receiver.caught_up();
        }
        Err(self.error(Head::default().failed(Kind::StreamCut, "")))
    }

    /// The next event that is about the reply, and not about the connection.
    async fn next(&mut self, stall: &Stall<'_>) -> Result<Option<Record>> {
        loop {
            let kind = match self.has_answered {
                true => Kind::StreamCut,
                false => Kind::Network,
            };
            let next = stall.guard(self.events.next(), Head::default(), kind).await;
            let Some(Value::Record(event)) = next.map_err(|failure| self.error(failure))? else {
                return Ok(None);
            };
            match event.get("type").as_str() {
                Some("request") => {
                    self.url = event.get("url").text().unwrap_or(self.url.clone());
                    self.headers = event
                        .get("headers")
                        .as_record()
                        .cloned()
                        .unwrap_or_default();
                }
                Some("error") => return Err(self.error(self.refusal(&event))),
                _ => {
                    self.has_answered = true;
                    return Ok(Some(event));
                }
            }
        }
    }

    fn refusal(&self, event: &Record) -> Failure {
        let header = |name: &str| event.get("headers").field(name).as_str().map(str::to_owned);
        let status = event.get("status").count().unwrap_or(200) as u16;
        let body = event.get("body").as_str().unwrap_or_default();
        Head::of(status, &header, self.runtime.as_ref())
            .refused(ServerError::in_body(body.as_bytes()))
    }

    fn error(&self, failure: Failure) -> Error {
        failure.into_error(&self.url, &self.headers)
    }
}

/// `None` for an event that only shows that the server is alive.
fn read(mut event: Record) -> Result<Option<Event>> {
    let id = event.get("id").string().unwrap_or_default();
    let record = |key| event.get(key).as_record().cloned().unwrap_or_default();
    Ok(Some(match event.get("type").as_str().unwrap_or_default() {
        "tool_input" => Event::Arguments(id, event.get("arguments").string().unwrap_or_default()),
        "tool_result" => Event::Result(ServerResult {
            call_id: id,
            outcome: Outcome::named(event.get("outcome")),
            output: event.take("output"),
        }),
        "approval" => Event::Approval(id, event.get("isHeld").is_true()),
        "source" => Event::Source(event.take("source")),
        "data" => Event::Data(event.take("part")),
        "block" => Event::Block(record("block")),
        "block_update" => Event::BlockUpdate(record("block")),
        "note" => Event::Note(event.get("about").text(), record("fields")),
        "step" => Event::Step,
        "reset" => Event::Reset,
        _ => return read_event(event.into()),
    }))
}

fn last_events(finish: Record) -> Vec<Event> {
    let usage = Usage::of_record(finish.get("usage"));
    let envelope = finish.get("envelope").as_record().cloned();
    let finish = Finish {
        reason: finish.get("reason").text(),
        envelope: envelope
            .unwrap_or_default()
            .with_some("usage", usage.to_openai()),
        ..Finish::default()
    };
    vec![Event::Usage(usage), Event::Finish(Box::new(finish))]
}
