//! Named, exclusive locks.

use std::{any::Any, cell::RefCell, collections::HashMap, future::ready, rc::Rc};

use futures_lite::future::BoxedLocal;

use crate::base::task::{OnDrop, Queue, Task, Trigger};

/// The lock is held until this is dropped.
pub type Guard = Box<dyn Any>;

pub trait Locks {
    /// Grants in the order asked. Dropping the future gives up the wait.
    fn lock(&self, name: &str) -> Task<'static, Guard>;

    /// `None` if someone holds it or waits for it.
    fn try_lock(&self, name: &str) -> Task<'static, Option<Guard>>;

    /// Whether someone holds it. Two who ask at once do not take each other for its holder.
    fn is_locked(&self, name: &str) -> Task<'static, bool>;

    /// The rest of the name of each lock that starts with `prefix`, and that someone holds.
    fn held(&self, prefix: &str) -> Task<'static, Vec<Rc<str>>>;

    /// Waits until its holder, if it has one, lets it go. Whoever waits so never counts as a holder.
    fn released(&self, name: &str) -> Task<'static, ()>;

    /// Takes a lock for a holder who keeps it between uses. The future beside the guard
    /// resolves when someone else asks for it.
    fn lock_until_wanted(&self, name: &str) -> Task<'static, (Guard, BoxedLocal<()>)>;
}

/// The locks of a store that no other tab can reach.
#[derive(Default)]
pub struct LocalLocks(RefCell<HashMap<String, Waiters>>);

#[derive(Default)]
struct Waiters {
    queue: Queue,
    /// Fires when the next one joins the queue.
    joined: Trigger,
    /// Fires when the next one leaves it.
    left: Rc<RefCell<Trigger>>,
}

impl LocalLocks {
    fn is_taken(&self, name: &str) -> bool {
        self.0
            .borrow()
            .get(name)
            .is_some_and(|lock| !lock.queue.is_idle())
    }
}

impl Locks for LocalLocks {
    fn lock(&self, name: &str) -> Task<'static, Guard> {
        let lock = self.lock_until_wanted(name);
        Box::pin(async { Ok(lock.await?.0) })
    }

    fn try_lock(&self, name: &str) -> Task<'static, Option<Guard>> {
        let lock = (!self.is_taken(name)).then(|| self.lock(name));
        Box::pin(async {
            match lock {
                Some(lock) => lock.await.map(Some),
                None => Ok(None),
            }
        })
    }

    fn is_locked(&self, name: &str) -> Task<'static, bool> {
        Box::pin(ready(Ok(self.is_taken(name))))
    }

    fn held(&self, prefix: &str) -> Task<'static, Vec<Rc<str>>> {
        let locks = self.0.borrow();
        let taken = locks.iter().filter(|(_, lock)| !lock.queue.is_idle());
        let names = taken.filter_map(|(name, _)| name.strip_prefix(prefix).map(Rc::from));
        Box::pin(ready(Ok(names.collect())))
    }

    fn released(&self, name: &str) -> Task<'static, ()> {
        let locks = self.0.borrow();
        let taken = locks.get(name).filter(|lock| !lock.queue.is_idle());
        let left = taken.map(|lock| lock.left.borrow().fired());
        Box::pin(async {
            if let Some(left) = left {
                left.await;
            }
            Ok(())
        })
    }

    fn lock_until_wanted(&self, name: &str) -> Task<'static, (Guard, BoxedLocal<()>)> {
        let mut locks = self.0.borrow_mut();
        if locks.len() == locks.capacity() {
            locks.retain(|_, lock| !lock.queue.is_idle());
        }
        let lock = locks.entry(name.to_owned()).or_default();
        lock.joined = Trigger::default();
        let (ticket, wanted) = (lock.queue.join(), Box::pin(lock.joined.fired()));
        let left = lock.left.clone();
        let leaving = OnDrop(move || drop(left.take()));
        Box::pin(async {
            Ok((
                Box::new((ticket.served().await, leaving)) as Guard,
                wanted as _,
            ))
        })
    }
}
