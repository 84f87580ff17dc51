//! Takes a model's events: adds each to the reply, and tells those who watch.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use super::{Answer, CallDelta, Event, Handlers, Reply, ServerResult, accumulator::Added};
use crate::base::{
    error::{Error, Result},
    ports::Runtime,
    value::Value,
};

/// A request that failed, and when it is made again.
#[derive(Clone)]
pub struct Retry {
    pub cause: Error,
    pub at: f64,
    /// From 1.
    pub number: u32,
}

pub trait Observer {
    /// The reply has gained this text, reasoning or fragment. An error ends the request.
    fn added(&self, event: &Event) -> Result<()>;

    /// An error ends the request before the next event is added.
    fn goes_on(&self) -> Result<()> {
        Ok(())
    }

    /// It has been told of all that has arrived so far.
    fn caught_up(&self) {}

    /// A remote agent goes on after calls that it ran itself. True if the observer has taken what
    /// there is so far, and the reply is to start afresh.
    fn step_ended(&self) -> bool {
        false
    }

    /// A remote agent begins a step, and can no longer take back what came before.
    fn step_began(&self) {}

    /// The reply is again what it was when the step began, and any steps that have ended since do not count.
    fn step_reset(&self) {}

    /// A remote agent gives the result of a call that an earlier reply made.
    fn earlier_result(&self, _result: ServerResult) {}

    /// `None` when the wait is over.
    fn retrying(&self, _retry: Option<Retry>) {}
}

#[derive(Default)]
pub struct Receiver {
    /// Never borrowed during a call to the observer or a handler.
    pub reply: Rc<RefCell<Reply>>,
    pub handlers: Handlers,
    observer: Option<Rc<dyn Observer>>,
    has_shown: Cell<bool>,
    /// The reply as it was when a remote agent's step began.
    before_step: RefCell<Option<Reply>>,
    has_earlier_steps: Cell<bool>,
}

impl Receiver {
    pub fn new(
        reply: Rc<RefCell<Reply>>,
        handlers: Handlers,
        observer: Option<Rc<dyn Observer>>,
    ) -> Rc<Self> {
        Rc::new(Self {
            reply,
            handlers,
            observer,
            ..Self::default()
        })
    }

    /// Whether another try would show the user the start of a second answer.
    pub fn has_shown(&self) -> bool {
        self.has_shown.get()
    }

    /// Whether a remote agent has taken several steps, each with a request of its own to its model.
    pub fn has_earlier_steps(&self) -> bool {
        self.has_earlier_steps.get()
    }

    /// Gives the reply once its request has ended. Fails if the model was stopped before it had said anything.
    pub fn answer(&self, runtime: &dyn Runtime) -> Result<Answer> {
        let answer = self.reply.borrow_mut().conclude(runtime);
        answer.check_not_empty().map(|()| answer)
    }

    /// Starts afresh, for another try.
    pub fn restart(&self) {
        self.before_step.take();
        self.reply.replace_with(|reply| reply.fresh());
    }

    /// For a provider that calls the handlers itself.
    pub fn push(&self, event: Event) -> Result<()> {
        self.add(event).map(drop)
    }

    /// The events of one chunk, which `chunk` gives as `onDataChunk` gets it. A handler finds in the
    /// reply what it is told of: a call by its chunk, and text by itself.
    pub async fn deliver(
        &self,
        mut events: Vec<Event>,
        chunk: Option<&dyn Fn() -> Value>,
    ) -> Result<()> {
        let handlers = &self.handlers;
        if let Some(chunk) = chunk.filter(|_| handlers.on_data_chunk.is_some()) {
            events
                .extract_if(.., |event| matches!(event, Event::Call(_)))
                .try_for_each(|call| self.push(call))?;
            self.has_shown
                .update(|has_shown| has_shown || !events.is_empty());
            self.caught_up();
            handlers
                .call(&handlers.on_data_chunk, &[chunk(), handlers.id.clone()])
                .await?;
        }
        for event in events {
            for added in self
                .add(event)?
                .into_iter()
                .flatten()
                .filter(|_| handlers.on_chunk.is_some())
            {
                let (text, is_thinking) = match added {
                    Event::Text(text) => (text, false),
                    Event::Reasoning(text) => (text, true),
                    _ => continue,
                };
                // The handler may take any time, and subscribers must not wait for it.
                self.caught_up();
                handlers
                    .call(
                        &handlers.on_chunk,
                        &[text.into(), handlers.display_id.clone(), is_thinking.into()],
                    )
                    .await?;
            }
        }
        Ok(())
    }

    /// Adds what `whole` has beyond what was streamed.
    pub fn catch_up(&self, whole: &mut Reply) -> Result<()> {
        whole.end();
        let held = self.reply.borrow_mut().end();
        self.tell(held)?;
        let reply = self.reply.borrow();
        let rest = |all: &str, streamed: &str| {
            all.strip_prefix(streamed)
                .filter(|rest| !rest.is_empty())
                .map(Rc::from)
        };
        let text = rest(whole.content.as_str(), reply.content.as_str()).map(Event::Text);
        let reasoning =
            rest(whole.reasoning.as_str(), reply.reasoning.as_str()).map(Event::Reasoning);
        let calls = if reply.calls.so_far().is_empty() {
            whole.calls.so_far()
        } else {
            &[]
        };
        drop(reply);
        let calls = calls
            .iter()
            .map(|call| Event::Call(CallDelta::whole(call.to_call())));
        text.into_iter()
            .chain(reasoning)
            .chain(calls)
            .try_for_each(|event| self.push(event))
    }

    pub fn caught_up(&self) {
        self.observer
            .iter()
            .for_each(|observer| observer.caught_up());
    }

    pub fn retrying(&self, retry: Option<Retry>) {
        self.observer
            .iter()
            .for_each(|observer| observer.retrying(retry.clone()));
    }

    fn add(&self, event: Event) -> Result<Added> {
        self.observer
            .iter()
            .try_for_each(|observer| observer.goes_on())?;
        let goes_on = matches!(
            event,
            Event::Text(_) | Event::Reasoning(_) | Event::Call(_) | Event::Block(_) | Event::Step
        );
        let observer = self.observer.as_ref();
        if goes_on && self.reply.borrow().is_whole_step() {
            self.has_earlier_steps.set(true);
            if observer.is_some_and(|observer| observer.step_ended()) {
                self.reply.replace_with(|reply| reply.fresh());
            }
        }
        match &event {
            Event::Step => {
                self.before_step.replace(Some(self.reply.borrow().clone()));
                observer.iter().for_each(|observer| observer.step_began());
            }
            Event::Reset => {
                let before = self.before_step.borrow().clone();
                self.reply
                    .replace_with(|reply| before.unwrap_or_else(|| reply.fresh()));
                observer.iter().for_each(|observer| observer.step_reset());
            }
            Event::Result(result) if !self.reply.borrow().has_call(&result.call_id) => {
                // The call has run, so the request must not be made again.
                self.has_shown.set(observer.is_some());
                observer
                    .iter()
                    .for_each(|observer| observer.earlier_result(result.clone()));
            }
            _ => {}
        }
        let is_last = matches!(event, Event::Finish(_));
        let mut reply = self.reply.borrow_mut();
        let added = reply.add(event)?;
        let added = if is_last { reply.end() } else { added };
        drop(reply);
        self.tell(added)
    }

    fn tell(&self, added: Added) -> Result<Added> {
        for event in added.iter().flatten() {
            self.has_shown.set(self.observer.is_some());
            self.observer
                .iter()
                .try_for_each(|observer| observer.added(event))?;
        }
        Ok(added)
    }
}
