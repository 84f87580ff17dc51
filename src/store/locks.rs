//! Named, exclusive locks.

use std::{any::Any, cell::RefCell};

use crate::base::task::{Queue, Task};

/// The lock is held until this is dropped.
pub type Guard = Box<dyn Any>;

pub trait Locks {
    /// Grants in the order asked. Dropping the future gives up the wait.
    fn lock(&self, name: &str) -> Task<'static, Guard>;

    /// `None` if someone holds it or waits for it.
    fn try_lock(&self, name: &str) -> Task<'static, Option<Guard>>;
}

/// For a store that no other tab can reach.
#[derive(Default)]
pub struct LocalLocks(RefCell<Vec<(String, Queue)>>);

impl Locks for LocalLocks {
    fn try_lock(&self, name: &str) -> Task<'static, Option<Guard>> {
        let is_taken = self
            .0
            .borrow()
            .iter()
            .any(|(held, queue)| held == name && !queue.is_idle());
        let lock = (!is_taken).then(|| self.lock(name));
        Box::pin(async {
            match lock {
                Some(lock) => lock.await.map(Some),
                None => Ok(None),
            }
        })
    }

    fn lock(&self, name: &str) -> Task<'static, Guard> {
        let mut locks = self.0.borrow_mut();
        locks.retain(|(_, queue)| !queue.is_idle());
        let ticket = match locks.iter().find(|(held, _)| held == name) {
            Some((_, queue)) => queue.join(),
            None => {
                let queue = Queue::default();
                locks.push((name.to_owned(), queue.clone()));
                queue.join()
            }
        };
        Box::pin(async { Ok(Box::new(ticket.served().await) as Guard) })
    }
}
