//! A store's locks, lent to another wasm instance or to the facade. src/host/lent_locks.rs is the other end.

use std::rc::Rc;

use js_sys::Promise;
use wasm_bindgen::prelude::*;

use super::{holdings::Holdings, promise};
use crate::files::Locks;

/// Freeing it lets go of every lock that it took, and of any that is granted later.
#[wasm_bindgen]
pub struct LocksHandle(Rc<dyn Locks>, Rc<Holdings>);

impl LocksHandle {
    pub(super) fn of(locks: Rc<dyn Locks>) -> Self {
        Self(locks, Rc::default())
    }
}

#[wasm_bindgen]
impl LocksHandle {
    /// Resolves the number by which to release it, or null if it is taken and `waits` says not to wait.
    pub fn lock(&self, name: String, waits: bool) -> Promise {
        let (locks, holdings) = (self.0.clone(), Rc::downgrade(&self.1));
        promise(async move {
            let lock = if waits {
                Some(locks.lock(&name).await?)
            } else {
                locks.try_lock(&name).await?
            };
            Ok(lock
                .zip(holdings.upgrade())
                .map(|(lock, holdings)| holdings.keep(lock)))
        })
    }

    #[wasm_bindgen(js_name = isLocked)]
    pub fn is_locked(&self, name: &str) -> Promise {
        promise(self.0.is_locked(name))
    }

    pub fn held(&self, prefix: &str) -> Promise {
        promise(self.0.held(prefix))
    }

    pub fn released(&self, name: &str) -> Promise {
        promise(self.0.released(name))
    }

    pub fn release(&self, number: u32) {
        self.1.release(number);
    }
}
