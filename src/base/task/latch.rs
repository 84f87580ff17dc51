//! An outcome that one task gives and another waits for.

use std::{cell::RefCell, rc::Rc};

use super::{Task, Trigger};
use crate::base::error::{Kind, Result};

pub struct Latch<T> {
    outcome: Rc<RefCell<Option<Result<T>>>>,
    settled: Trigger,
}

impl<T: 'static> Latch<T> {
    pub fn new() -> (Self, Task<'static, T>) {
        let latch = Self {
            outcome: Rc::default(),
            settled: Trigger::default(),
        };
        let (outcome, settled) = (latch.outcome.clone(), latch.settled.fired());
        let waiting = async move {
            settled.await;
            outcome
                .take()
                .unwrap_or_else(|| Err(Kind::Plain.error("the work was abandoned")))
        };
        (latch, Box::pin(waiting))
    }

    pub fn settle(self, outcome: Result<T>) {
        self.outcome.replace(Some(outcome));
        self.settled.fire();
    }
}
