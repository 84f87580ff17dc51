//! A first-come, first-served lock. A place in line is taken synchronously, so work runs in the
//! order in which it was asked for, however its futures are polled.

use std::{
    cell::RefCell,
    collections::VecDeque,
    future::poll_fn,
    rc::Rc,
    task::{Poll, Waker},
};

#[derive(Default)]
struct Waiters {
    issued: u64,
    waiting: VecDeque<(u64, Option<Waker>)>,
}

#[derive(Clone, Default)]
pub struct Queue(Rc<RefCell<Waiters>>);

/// A place in line. Dropping it leaves the line, whether or not its turn came.
pub struct Ticket {
    queue: Queue,
    number: u64,
}

impl Queue {
    pub fn join(&self) -> Ticket {
        let mut line = self.0.borrow_mut();
        line.issued += 1;
        let number = line.issued;
        line.waiting.push_back((number, None));
        Ticket {
            queue: self.clone(),
            number,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.0.borrow().waiting.is_empty()
    }
}

impl Waiters {
    fn position(&self, number: u64) -> usize {
        self.waiting.partition_point(|(other, _)| *other < number)
    }
}

impl Ticket {
    /// Waits until every earlier ticket is gone.
    pub async fn served(self) -> Self {
        poll_fn(|context| {
            let mut line = self.queue.0.borrow_mut();
            let position = line.position(self.number);
            match line.waiting.get_mut(position) {
                Some((_, waker)) if position > 0 => {
                    *waker = Some(context.waker().clone());
                    Poll::Pending
                }
                _ => Poll::Ready(()),
            }
        })
        .await;
        self
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut line = self.queue.0.borrow_mut();
        let position = line.position(self.number);
        line.waiting.remove(position);
        let next = line.waiting.front_mut().and_then(|(_, waker)| waker.take());
        drop(line);
        if let Some(waker) = next {
            waker.wake();
        }
    }
}
