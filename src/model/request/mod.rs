//! Makes any conversation a request that a server will take. What is stored says what happened, and
//! one odd record in it must not get every later request refused.

mod echo;
mod options;
mod order;
mod pairing;
mod window;

use crate::base::{
    error::Result,
    value::{Record, Value},
};
pub use echo::Endpoint;
pub use options::{RESERVED_OPTIONS, RequestOptions};
pub use order::alternate;
pub use pairing::{Orphans, pair_calls};
use std::rc::Rc;
pub use window::{ContextWindow, WindowState, Windowed};

/// `messages` hold no references. docs/transport.md lists what the result is sure to meet.
pub fn valid_messages(messages: Vec<Record>, endpoint: &Endpoint) -> Result<Vec<Record>> {
    let paired = pair_calls(messages, Orphans::Drop)?;
    Ok(alternate(endpoint.outgoing(paired)))
}

/// A message with nothing but a role and its text.
pub fn plain(role: &str, content: impl Into<Rc<str>>) -> Record {
    Record::new()
        .with("role", role)
        .with("content", content.into())
}

/// The content of a reply to one of our own requests, unchecked.
pub fn reply_text(reply: &Value) -> Result<Value> {
    let choice = reply.member("choices")?.member("0")?;
    let content = choice.member("message")?.member("content")?;
    match content.is_nullish() {
        true => Ok(reply.member("message")?.member("content")?),
        false => Ok(content),
    }
}
