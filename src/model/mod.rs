//! The way to a model: a typed request goes in, and typed events come out. Each kind of provider is an
//! adapter to [`Model`].

pub mod adapter;
mod call;
mod events;
mod injected;
mod message;
pub mod openai;
pub mod reply;
pub mod request;
pub mod schema;
pub mod transport;

use std::rc::Rc;

pub use call::{Call, MAX_CALLS, call_records, check_call_count};
pub use events::{Items, read_event, to_event};
pub use injected::{Callback, Injected, Provider};
pub use message::{Decision, File, Message, Outcome, Role, add_to_system, plain};
use reply::Receiver;

use crate::base::{ports::Signal, task::Task, value::Record};

#[derive(Clone, Default)]
pub struct Request {
    /// Their files have been read into their content.
    pub messages: Vec<Message>,
    /// For the provider, tools included. The values are the app's own objects.
    pub options: Record,
    /// For the provider. The caller watches it too.
    pub signal: Signal,
    pub streams: bool,
    /// It tries out whether less will do, so a server's failure is its answer and is not retried.
    pub is_probe: bool,
    /// Each call in the messages has exactly one result right after it, so they need not be paired again.
    pub is_paired: bool,
    pub purpose: Purpose,
}

/// What a request is for. A back end that keeps the chat itself must know that.
#[derive(Clone, Default)]
pub enum Purpose {
    #[default]
    Reply,
    /// Another version of the reply to the last question, in place of the given one if there was any.
    Regenerate(Option<Box<Message>>),
    /// A reply to a question that takes the place of the one with this id.
    Edit(Rc<str>),
    /// A request that is no part of the conversation, such as one for a summary.
    Aside,
}

pub trait Model {
    /// Tells apart the servers and models that a request with these options may reach.
    fn name(&self, options: &Record) -> Rc<str>;

    /// The model that a request with these options asks for, if that is known.
    fn model_id(&self, options: &Record) -> Option<Rc<str>> {
        options.get("model").text()
    }

    /// Whether it is a back end with a model and tools of its own.
    fn is_agent(&self) -> bool {
        false
    }

    /// Sends the events of one reply to `receiver`. Dropping the task cancels the request.
    fn ask<'a>(&'a self, request: Request, receiver: &'a Rc<Receiver>) -> Task<'a, ()>;

    /// Picks up a reply that the server is still writing to the request's last turn, if there is one. The model
    /// that it gives plays that reply from its start, once, whatever it is asked.
    fn reconnect(&self, _request: Request) -> Task<'_, Option<Rc<dyn Model>>> {
        Box::pin(async { Ok(None) })
    }
}
