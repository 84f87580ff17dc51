//! Asks the `ai` object or `chat` function that the app injected.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use super::{Ending, Hear, client::assemble};
use crate::{
    error::{Error, Kind, Result},
    message::plain,
    ports::{Provider, Request, StreamHandlers, StreamObserver},
    service::Operation,
    stream::{Assembler, Delta, Draft},
    value::{Fragments, Record, Value},
    wire::{Endpoint, alternate},
};

/// Passes on what streams in, and keeps track of it, so that the rest can be taken from the reply.
struct Streamed {
    hear: Hear,
    content: RefCell<Fragments>,
    reasoning: RefCell<Fragments>,
    had_calls: Cell<bool>,
    response: RefCell<Value>,
    failure: RefCell<Option<Error>>,
}

impl Streamed {
    fn pass_on(&self, delta: Delta) {
        if let Err(error) = (self.hear)(delta) {
            self.failure.borrow_mut().get_or_insert(error);
        }
    }

    /// `delta` is from the final reply, and so has all of its text.
    fn catch_up(&self, delta: Delta) -> Result<()> {
        let rest = |whole: &str, streamed: &RefCell<Fragments>| {
            whole
                .strip_prefix(streamed.borrow().as_str())
                .filter(|rest| !rest.is_empty())
                .map(Rc::from)
        };
        let unseen = match delta {
            Delta::Content(whole) => rest(&whole, &self.content).map(Delta::Content),
            Delta::Reasoning(whole) => rest(&whole, &self.reasoning).map(Delta::Reasoning),
            call => Some(call).filter(|_| !self.had_calls.get()),
        };
        unseen.map_or(Ok(()), |delta| (self.hear)(delta))
    }
}

impl StreamObserver for Streamed {
    fn chunk(&self, arguments: Vec<Value>) {
        let Some(Value::String(text)) = arguments.first() else {
            return;
        };
        let is_reasoning = arguments.get(2).is_some_and(Value::is_truthy);
        if is_reasoning {
            &self.reasoning
        } else {
            &self.content
        }
        .borrow_mut()
        .push(text);
        self.pass_on(if is_reasoning {
            Delta::Reasoning
        } else {
            Delta::Content
        }(text.clone()));
    }

    fn data_chunk(&self, arguments: Vec<Value>) {
        for call in arguments
            .first()
            .and_then(|chunk| Draft::call_deltas(chunk).ok())
            .unwrap_or_default()
        {
            self.had_calls.set(true);
            self.pass_on(Delta::Call(call));
        }
    }

    /// Calls are run from the final reply alone, so that none can be run twice.
    fn tool_call(&self, _: Vec<Value>) {}

    fn response(&self, arguments: Vec<Value>) {
        self.response
            .replace(arguments.into_iter().next().unwrap_or_default());
    }
}

/// A reply in either envelope, or plain text, as a completion of its first choice alone.
fn as_completion(reply: Value) -> Result<Value> {
    let choice = reply.member("choices")?.member("0")?;
    let (message, reason) = match reply.as_str() {
        Some(text) => (plain("assistant", text).into(), Value::Undefined),
        None if choice.is_nullish() => (reply.member("message")?, reply.member("doneReason")?),
        None => (choice.member("message")?, choice.member("finish_reason")?),
    };
    let (message, error) = (message.snapshot()?, reply.member("error")?.snapshot()?);
    if message.as_record().is_none() && !error.is_truthy() {
        return Err(
            Kind::InvalidResponse.error("the provider's reply needs either message or choices")
        );
    }
    let choice = Record::new()
        .with("message", message)
        .with("finish_reason", reason);
    Ok(Record::new()
        .with("choices", vec![choice])
        .with("error", error)
        .into())
}

impl Operation {
    /// An `ai` object is often a wrapper around our own transport, which must get its echo back.
    pub(super) async fn ask_injected(
        &self,
        provider: &dyn Provider,
        is_ai: bool,
        mut request: Request,
        hear: Hear,
    ) -> Result<Ending> {
        let endpoint =
            Endpoint::injected(is_ai || self.provider_relays.get()).offering(&request.options);
        let mut assembler = Assembler::for_request(&request.options);
        request.messages = alternate(endpoint.outgoing(request.messages));
        let streamed = Rc::new(Streamed {
            hear,
            content: RefCell::default(),
            reasoning: RefCell::default(),
            had_calls: Cell::new(false),
            response: RefCell::default(),
            failure: RefCell::default(),
        });
        let returned = match provider.can_stream()? {
            true => {
                provider
                    .stream(request, &StreamHandlers::default(), streamed.clone())
                    .await?
            }
            false => provider.fetch(request).await?,
        };
        streamed.failure.take().map_or(Ok(()), Err)?;
        let reply = Some(streamed.response.take())
            .filter(|reply| !reply.is_nullish())
            .unwrap_or(returned);
        assemble(
            &mut assembler,
            as_completion(reply)?,
            &(Rc::new(move |delta| streamed.catch_up(delta)) as Hear),
        )?;

        let (_, choices) = assembler.finish(self.runtime.as_ref());
        let was_relayed = choices
            .first()
            .is_some_and(|choice| Endpoint::is_tagged(&choice.message));
        self.provider_relays
            .set(self.provider_relays.get() || was_relayed);
        Ok(Ending::of(choices, &endpoint))
    }
}
