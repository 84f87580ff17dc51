//! Asks the `ai` object or `chat` function that the app injected.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use super::{Ending, Hear, client::assemble};
use crate::{
    base::{
        error::{Kind, Result},
        value::{Fragments, Record, Value},
    },
    model::{
        Provider, Request, StreamHandlers,
        reply::{Assembler, Delta, Observed},
        request::{Endpoint, alternate},
    },
    service::Operation,
};

/// Passes on what streams in, and keeps track of it, so that the rest can be taken from the reply.
struct Streamed {
    hear: Hear,
    content: RefCell<Fragments>,
    reasoning: RefCell<Fragments>,
    had_calls: Cell<bool>,
}

impl Streamed {
    fn pass_on(&self, delta: Delta) -> Result<()> {
        match &delta {
            Delta::Content(text) => _ = self.content.borrow_mut().push(text),
            Delta::Reasoning(text) => _ = self.reasoning.borrow_mut().push(text),
            Delta::Call(_) => self.had_calls.set(true),
        }
        (self.hear)(delta)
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

/// A reply in either envelope, as a completion of its first choice alone.
fn as_completion(reply: Value) -> Result<Value> {
    let choice = reply.member("choices")?.member("0")?;
    let (message, reason) = match choice.is_nullish() {
        true => (reply.member("message")?, reply.member("doneReason")?),
        false => (choice.member("message")?, choice.member("finish_reason")?),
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
        });
        let passing = streamed.clone();
        // Calls are run from the final reply alone, so that none can be run twice.
        let observed = Rc::new(Observed::new(
            Box::new(move |delta| passing.pass_on(delta)),
            Box::new(|_| Ok(())),
        ));
        let returned = match provider.can_stream()? {
            true => {
                provider
                    .stream(request, &StreamHandlers::default(), observed.clone())
                    .await?
            }
            false => provider.fetch(request).await?,
        };
        let reply = observed.reply(returned)?;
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
