//! Something that happens once, and that any number of tasks may wait for.

use std::cell::RefCell;

use super::{Queue, Ticket};

pub struct Trigger {
    /// First in line, so that dropping it serves everyone behind.
    unfired: RefCell<Option<Ticket>>,
    waiting: Queue,
}

impl Default for Trigger {
    fn default() -> Self {
        let waiting = Queue::default();
        Self {
            unfired: RefCell::new(Some(waiting.join())),
            waiting,
        }
    }
}

impl Trigger {
    /// False if it had fired before. Dropping it fires it too.
    pub fn fire(&self) -> bool {
        self.unfired.take().is_some()
    }

    pub fn has_fired(&self) -> bool {
        self.unfired.borrow().is_none()
    }

    pub fn fired(&self) -> impl Future<Output = ()> + use<> {
        let waiting = self.waiting.clone();
        async move { drop(waiting.join().served().await) }
    }
}
