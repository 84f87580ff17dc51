//! From a conversation to a request that a server will take. What is stored says what happened, and one
//! odd record in it must not get every later request refused.

mod ask;
mod endpoint;
mod files;
mod history;
mod lessons;
mod options;
mod order;
mod output_format;
mod pairing;
mod reduction;
mod remedies;
mod window;

pub use ask::{Asking, ask_aside};
pub use endpoint::Endpoint;
pub use files::MAX_SENT_BYTES;
pub use history::{History, Mark, Omitted, Unread};
pub use lessons::Lessons;
pub use options::{RequestOptions, plain_options, tool_names, without_credentials};
pub use pairing::{Orphans, pair_calls};
pub use remedies::MAX_EXTRA_REQUESTS;
pub use window::{ContextWindow, Summary};
