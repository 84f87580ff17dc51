//! Notices a server that has gone silent. One timer serves many reads, since setting one for each
//! would cost more than the read.

use std::{cell::RefCell, future::poll_fn, task::Poll};

use futures_lite::future::{BoxedLocal, or};

use super::{Failure, Head};
use crate::base::{
    error::{Error, Kind},
    ports::Runtime,
    task::Task,
};

pub struct Stall<'a> {
    runtime: &'a dyn Runtime,
    limit_ms: u32,
    timer: RefCell<Option<BoxedLocal<()>>>,
}

impl<'a> Stall<'a> {
    pub fn new(runtime: &'a dyn Runtime, limit_ms: u32) -> Self {
        Self {
            runtime,
            limit_ms,
            timer: RefCell::default(),
        }
    }

    /// Waits for `network`, whose own failure is of this `kind`. Each call starts the wait afresh.
    pub async fn guard<T>(
        &self,
        network: Task<'_, T>,
        head: Head,
        kind: Kind,
    ) -> Result<T, Failure> {
        let stalled = async {
            self.elapsed().await;
            Err(head.failed(Kind::Stalled, ""))
        };
        let failed = |error: Error| head.failed(kind, &error.describe());
        or(async { network.await.map_err(failed) }, stalled).await
    }

    /// Ends once the limit has passed from now.
    async fn elapsed(&self) {
        let (start, mut is_own_timer) = (self.runtime.now(), false);
        poll_fn(|context| {
            let mut timer = self.timer.borrow_mut();
            loop {
                let running = timer.get_or_insert_with(|| {
                    is_own_timer = true;
                    let waited = (self.runtime.now() - start) as u32;
                    self.runtime.sleep(self.limit_ms.saturating_sub(waited))
                });
                if running.as_mut().poll(context).is_pending() {
                    return Poll::Pending;
                }
                *timer = None;
                if is_own_timer {
                    return Poll::Ready(());
                }
            }
        })
        .await
    }
}
