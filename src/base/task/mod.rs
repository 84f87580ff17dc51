//! Ordering of asynchronous work on one thread.

mod all;
mod event;
mod jobs;
mod latch;
mod on_drop;
mod queue;

use std::pin::Pin;

pub use all::all;
pub use event::Event;
pub use jobs::Jobs;
pub use latch::Latch;
pub use on_drop::OnDrop;
pub use queue::{Queue, Ticket};

use crate::base::error::Result;

/// What a port's asynchronous method returns.
pub type Task<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + 'a>>;
