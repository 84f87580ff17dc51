//! Background work that runs one job at a time and remembers how the last one ended.

use std::{cell::RefCell, rc::Rc};

use futures_lite::future::BoxedLocal;

use super::Queue;
use crate::base::error::Result;

#[derive(Clone)]
pub struct Jobs<T> {
    queue: Queue,
    last: Rc<RefCell<Result<T>>>,
}

impl<T: Clone + 'static> Jobs<T> {
    /// `initial` is the outcome until a job has run.
    pub fn new(initial: T) -> Self {
        Self {
            queue: Queue::default(),
            last: Rc::new(RefCell::new(Ok(initial))),
        }
    }

    /// Puts `job` in line now. It runs when the returned future is polled and its turn has come.
    pub fn enqueue(&self, job: super::Task<'static, T>) -> super::Task<'static, T> {
        let (ticket, last) = (self.queue.join(), self.last.clone());
        Box::pin(async move {
            let _running = ticket.served().await;
            let outcome = job.await;
            *last.borrow_mut() = outcome.clone();
            outcome
        })
    }

    /// As [`Self::enqueue`], for a job whose outcome is only read through [`Self::settled`].
    pub fn background(&self, job: super::Task<'static, T>) -> BoxedLocal<()> {
        let job = self.enqueue(job);
        Box::pin(async move { drop(job.await) })
    }

    /// Waits for the jobs in line, and gives the outcome of the last.
    pub async fn settled(&self) -> Result<T> {
        let _turn = self.queue.join().served().await;
        self.last.borrow().clone()
    }
}
