//! The `ai` object or `chat` function that the app injected, as a model.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use super::{
    Message, Model, Request,
    openai::ChunkReader,
    reply::{CallDelta, Event, Finish, Handlers, Receiver, Reply},
    request::Endpoint,
    transport::ServerError,
};
use crate::base::{
    error::{Error, Kind, Result},
    ports::Runtime,
    task::Task,
    value::{Record, Value},
};

/// What a provider tells of while it streams.
pub enum Callback {
    Text(Rc<str>),
    Reasoning(Rc<str>),
    /// The `tool_calls` of a chunk's first choice.
    Fragments(Vec<Value>),
    /// The arguments of `onToolCall`, the call as a copy, and the choice that it is of.
    Call(Result<(Vec<Value>, u64)>),
}

pub trait Provider {
    fn can_stream(&self) -> Result<bool>;

    /// Gives the reply in either of the shapes that docs/models.md describes.
    fn fetch(&self, request: Record) -> Task<'_, Value>;

    /// `hear` is called before any handler is. Once the task ends or is dropped, neither is called again.
    fn stream<'a>(
        &'a self,
        request: Record,
        handlers: &'a Handlers,
        hear: Rc<dyn Fn(Callback)>,
    ) -> Task<'a, Value>;
}

pub struct Injected {
    pub provider: Rc<dyn Provider>,
    pub runtime: Rc<dyn Runtime>,
    /// Without this, the provider gets the messages as they are, and its reply is the caller's to check.
    /// It says whether the provider passes requests on to a transport of ours, which must get its echo back.
    pub relays: Option<Rc<Cell<bool>>>,
}

/// Failures are kept rather than thrown at the provider, which might swallow them.
#[derive(Default)]
struct Heard {
    calls: RefCell<Vec<(Vec<Value>, u64)>>,
    failure: RefCell<Option<Error>>,
}

impl Heard {
    fn hear(&self, callback: Callback, receiver: &Receiver) -> Result<()> {
        match callback {
            Callback::Text(text) => receiver.push(Event::Text(text))?,
            Callback::Reasoning(text) => receiver.push(Event::Reasoning(text))?,
            Callback::Fragments(calls) => {
                for call in calls.iter().filter_map(Value::as_record) {
                    receiver.push(Event::Call(CallDelta::read(call.clone())))?;
                }
            }
            Callback::Call(call) => {
                super::check_call_count(self.calls.borrow().len() + 1)?;
                self.calls.borrow_mut().push(call?);
            }
        }
        receiver.caught_up();
        Ok(())
    }
}

impl Model for Injected {
    fn name(&self, options: &Record) -> Rc<str> {
        options.get("model").text().unwrap_or_default()
    }

    fn ask<'a>(&'a self, mut request: Request, receiver: &'a Rc<Receiver>) -> Task<'a, ()> {
        Box::pin(async move {
            let mut endpoint = Endpoint::injected(
                self.relays.as_ref().is_some_and(|relays| relays.get()),
                &request.options,
            );
            if self.relays.is_some() {
                request.messages = endpoint.valid_messages(&mut request, true);
            }
            let Request {
                messages,
                options,
                signal,
                streams,
                ..
            } = request;
            let id = options.get("id").clone();
            let messages: Vec<_> = messages.into_iter().map(Message::into_record).collect();
            let given = options
                .with_some("signal", signal.value())
                .with("messages", messages);

            let heard = Rc::new(Heard::default());
            let streams = streams && self.provider.can_stream()?;
            let reply = if streams {
                let (heard, receiving) = (heard.clone(), receiver.clone());
                let hear = move |callback| {
                    if let Err(error) = heard.hear(callback, &receiving) {
                        heard.failure.borrow_mut().get_or_insert(error);
                    }
                };
                self.provider
                    .stream(given, &receiver.handlers, Rc::new(hear))
                    .await?
            } else {
                let reply = self.provider.fetch(given).await?;
                receiver.handlers.data_result(&reply, id).await?;
                reply
            };
            heard.failure.take().map_or(Ok(()), Err)?;

            let mut finish = self.read_whole(completion_of(&reply)?, &endpoint, receiver)?;
            (finish.response, finish.reported_calls) =
                (Some(reply), streams.then(|| heard.calls.take()));
            receiver.push(Event::Finish(Box::new(finish)))
        })
    }
}

impl Injected {
    /// The reply has the last word, since a wrapper may have edited what it streamed.
    fn read_whole(
        &self,
        completion: Record,
        endpoint: &Endpoint,
        receiver: &Receiver,
    ) -> Result<Finish> {
        let completion = Value::from(completion);
        if self.relays.is_some() {
            ServerError::find(&completion).map_or(Ok(()), |failure| Err(failure.into_error()))?;
            if !completion
                .field("choices")
                .items()
                .iter()
                .any(|choice| choice.field("message").as_record().is_some())
            {
                return Err(Kind::InvalidResponse
                    .error("the provider's reply needs either message or choices"));
            }
        }
        let (mut reader, mut whole) = (ChunkReader::default(), Reply::default());
        let events = reader.read(completion.into_record()?.unwrap_or_default(), &whole)?;
        events
            .into_iter()
            .try_for_each(|event| whole.add(event).map(drop))?;
        for part in std::mem::take(&mut whole.data) {
            receiver.push(Event::Data(part))?;
        }
        let mut finish = Finish::default();
        for event in reader.finish(endpoint, &whole, self.runtime.as_ref())? {
            match event {
                Event::Finish(end) => finish = *end,
                event => receiver.push(event)?,
            }
        }
        if let Some(relays) = &self.relays {
            relays.set(relays.get() || endpoint.is_foreign(&finish.extras));
            receiver.catch_up(&mut whole)?;
        }
        Ok(Finish {
            whole: Some(whole),
            ..finish
        })
    }
}

/// A reply of either shape as a chat completion of its first choice alone, in plain data.
fn completion_of(original: &Value) -> Result<Record> {
    let choice = original.member("choices")?.member("0")?;
    let (message, reason, usage) = match choice.is_nullish() {
        false => (
            choice.member("message")?,
            choice.member("finish_reason")?,
            original.member("usage")?,
        ),
        true => {
            let usage = Record::new()
                .with("prompt_tokens", original.member("promptEvalCount")?)
                .with("completion_tokens", original.member("evalCount")?);
            (
                original.member("message")?,
                original.member("doneReason")?,
                usage.into(),
            )
        }
    };
    let mut completion = Record::new()
        .with(
            "choices",
            vec![
                Record::new()
                    .with("message", message)
                    .with("finish_reason", reason),
            ],
        )
        .with("usage", usage);
    for key in ["error", "model", "citations", "search_results"] {
        completion.set(key, original.member(key)?);
    }
    let plain = Value::from(completion).snapshot()?.into_record()?;
    Ok(plain.unwrap_or_default())
}
