//! The state of the send that is under way: who waits for it, and what has been asked of it.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use futures_lite::future::or;

use super::{Platform, Service};
use crate::base::{
    error::Result,
    task::{Event, Latch, Task},
    value::Value,
};

/// One pass from `beforeSend` to `afterSend`, which can be interrupted.
pub struct Attempt {
    controller: Value,
    pub signal: Value,
    pub interrupted: Event,
    /// A JSON hook interrupted it, so the reply under way is not kept.
    pub is_filtered: Cell<bool>,
    /// The round limit was reached, so the one request that is left allows no tools.
    pub is_wrapping_up: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Before the first attempt.
    Starting,
    Hooks,
    Rounds,
}

pub struct Run {
    pub attempt: RefCell<Rc<Attempt>>,
    pub phase: Cell<Phase>,
    /// The flag that `setNeedsResend` and `interrupt` set.
    pub resend: Cell<bool>,
    /// `send` was called since this attempt began.
    pub sent_again: Cell<bool>,
    /// An approval was decided since this attempt began.
    pub decided: Cell<bool>,
    /// Callers who wait for the next attempt, for this one, and for the loop to rest.
    pub next: RefCell<Vec<Latch<()>>>,
    pub served: RefCell<Vec<Latch<()>>>,
    pub at_rest: RefCell<Vec<Latch<()>>>,
}

impl Attempt {
    pub fn new(platform: &dyn Platform) -> Result<Rc<Self>> {
        let controller = platform.abort_controller()?;
        Ok(Rc::new(Self {
            signal: controller.member("signal")?,
            controller,
            interrupted: Event::default(),
            is_filtered: Cell::new(false),
            is_wrapping_up: Cell::new(false),
        }))
    }

    pub fn is_aborted(&self) -> bool {
        self.interrupted.has_fired()
    }

    pub fn abort(&self) {
        if self.interrupted.fire() {
            // The signal reports its listeners' errors itself.
            drop(self.controller.invoke("abort", &[]));
        }
    }

    /// `None` if it is interrupted first, whether or not `work` heeds the signal.
    pub async fn until_aborted<T>(&self, work: Task<'_, T>) -> Result<Option<T>> {
        let aborted = async {
            self.interrupted.fired().await;
            Ok(None)
        };
        or(aborted, async { work.await.map(Some) }).await
    }
}

impl Run {
    pub fn new(platform: &dyn Platform, waiting: Vec<Latch<()>>) -> Result<Rc<Self>> {
        Ok(Rc::new(Self {
            attempt: RefCell::new(Attempt::new(platform)?),
            phase: Cell::new(Phase::Starting),
            resend: Cell::new(false),
            sent_again: Cell::new(false),
            decided: Cell::new(false),
            next: RefCell::default(),
            served: RefCell::default(),
            at_rest: RefCell::new(waiting),
        }))
    }

    pub fn attempt(&self) -> Rc<Attempt> {
        self.attempt.borrow().clone()
    }

    /// The first attempt keeps its signal, so that an interrupt that came before it counts.
    pub fn begin_attempt(&self, platform: &dyn Platform) -> Result<Rc<Attempt>> {
        if self.phase.replace(Phase::Hooks) != Phase::Starting {
            self.attempt.replace(Attempt::new(platform)?);
        }
        for request in [&self.resend, &self.sent_again, &self.decided] {
            request.set(false);
        }
        let served = self.served.replace(self.next.take());
        served.into_iter().for_each(|caller| caller.settle(Ok(())));
        Ok(self.attempt())
    }

    /// Ends the attempt, and drops the requests for another that nobody waits for.
    pub fn stop(&self) {
        self.resend.set(false);
        self.decided.set(false);
        self.sent_again.set(!self.next.borrow().is_empty());
        self.attempt().abort();
    }

    /// Its chat is gone, so those who wait for the next attempt fail with this one.
    pub fn give_up(&self) {
        self.served.borrow_mut().append(&mut self.next.take());
        self.stop();
    }
}

impl Service {
    pub(super) fn current_run(&self) -> Option<Rc<Run>> {
        self.run.borrow().clone()
    }

    /// Outside a send the flag would be reset before it was read.
    pub fn set_needs_resend(&self) {
        if let Some(run) = self.current_run() {
            run.resend.set(true);
        }
    }

    pub fn interrupt(&self, resend: bool) {
        // Before the first attempt, that attempt is the resend.
        if let Some(run) = self
            .current_run()
            .filter(|run| !resend || run.phase.get() != Phase::Starting)
        {
            run.resend.set(resend);
            run.attempt().abort();
        }
    }

    /// A JSON hook's interrupt.
    pub(super) fn filter_out(&self, resend: bool) {
        if let Some(run) = self.current_run() {
            run.attempt().is_filtered.set(true);
        }
        self.interrupt(resend);
    }
}
