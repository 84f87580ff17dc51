//! Ordering of asynchronous work on one thread.

mod all;
mod jobs;
mod latch;
mod on_drop;
mod queue;
mod side_by_side;
mod trigger;

use std::pin::Pin;

pub use all::all;
pub use jobs::Jobs;
pub use latch::Latch;
pub use on_drop::OnDrop;
pub use queue::{Queue, Ticket};
pub use side_by_side::side_by_side;
pub use trigger::Trigger;

use crate::base::error::Result;

/// What a port's asynchronous method returns.
pub type Task<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + 'a>>;
