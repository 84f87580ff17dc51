//! A model's reply while it arrives, and when it has ended.

mod accumulator;
mod answer;
mod calls;
mod event;
mod handlers;
mod partial;
mod receiver;
mod think;

pub use accumulator::{MAX_REPLY_BYTES, Reply};
pub use answer::{Answer, is_cut};
pub use calls::{CallDelta, Calls, Labels, PartialCall};
pub use event::{Event, Finish, ServerResult, Usage};
pub use handlers::Handlers;
pub use partial::{Builder, PartialJson};
pub use receiver::{Observer, Receiver, Retry};
pub use think::split_thinking;
