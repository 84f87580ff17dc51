//! A model's reply while it arrives, and when it has ended.

mod accumulator;
mod answer;
mod calls;
mod event;
mod handlers;
mod opaque;
mod partial;
mod receiver;
mod think;
mod usage;

pub use accumulator::{MAX_NOTES, MAX_REPLY_BYTES, Reply};
pub use answer::{Answer, is_cut};
pub use calls::{CallDelta, Calls, Labels, PartialCall};
pub use event::{Event, Finish, ServerResult, file_url};
pub use handlers::Handlers;
pub use opaque::{BLOCKS, NOTE, ORIGIN, Opaque};
pub use partial::{Builder, PartialJson};
pub use receiver::{Observer, Receiver, Retry};
pub use think::{Words, words_of};
pub use usage::Usage;
