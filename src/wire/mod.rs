//! Makes any conversation a request that a server will take. What is stored says what happened, and
//! one odd record in it must not get every later request refused.

mod echo;
mod order;
mod pairing;
mod window;

pub use echo::Endpoint;
pub use order::alternate;
pub use pairing::{Orphans, pair_calls};
pub use window::{ContextWindow, WindowState, Windowed};

use crate::{error::Result, value::Record};

/// `messages` hold no references. docs/transport.md lists what the result is sure to meet.
pub fn valid_messages(messages: Vec<Record>, endpoint: &Endpoint) -> Result<Vec<Record>> {
    let paired = pair_calls(messages, Orphans::Drop)?;
    Ok(alternate(endpoint.outgoing(paired)))
}
