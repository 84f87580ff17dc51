//! Ordering of asynchronous work on one thread.

mod jobs;
mod queue;

use std::pin::Pin;

pub use jobs::Jobs;
pub use queue::{Queue, Ticket};

use crate::error::Result;

/// What a port's asynchronous method returns.
pub type Task<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + 'a>>;
