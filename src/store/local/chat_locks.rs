//! The chats' I/O locks. One is kept for a moment after a write, since the next write of a turn is likely to
//! follow, and then needs neither the lock nor a look at the file.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use futures_lite::future::or;

use super::LocalStore;
use crate::{
    base::{
        error::Result,
        task::{Queue, Ticket},
    },
    files::{Guard, Location, lock_name},
    store::Version,
};

/// A lock is let go when it has not been used for this long, or when someone else asks for it.
const IDLE_MS: u32 = 100;

/// In case such a request goes unheard, no lock is kept for longer than this.
const LONGEST_MS: f64 = 2000.0;

/// What is known of a chat's file for as long as its lock is held.
#[derive(Clone)]
pub struct Known {
    pub version: Version,
    /// The file's size, which is more than its length if it ends in an unfinished turn.
    pub size: u64,
    /// The bytes that go into the version's check.
    pub last_bytes: Vec<u8>,
    pub is_marked: bool,
}

#[derive(Default)]
struct Slot {
    /// Orders the uses of the lock within this object.
    order: Queue,
    lock: RefCell<Option<Guard>>,
    known: RefCell<Option<Known>>,
    used_at: Cell<f64>,
}

#[derive(Default)]
pub struct ChatLocks(Rc<RefCell<HashMap<String, Rc<Slot>>>>);

/// One use of a chat's lock.
pub struct HeldChat {
    slot: Rc<Slot>,
    _place: Ticket,
}

impl HeldChat {
    /// What the last use left. Put it back with [`Self::remember`] if it still holds at the end of this one.
    pub fn take_known(&self) -> Option<Known> {
        self.slot.known.take()
    }

    pub fn remember(&self, known: Known) {
        self.slot.known.replace(Some(known));
    }
}

impl LocalStore {
    pub(super) async fn hold_chat(&self, at: &Location) -> Result<HeldChat> {
        let (name, slots) = (lock_name(&at.value), self.chat_locks.0.clone());
        let slot = slots.borrow_mut().entry(name.clone()).or_default().clone();
        let held = HeldChat {
            _place: slot.order.join().served().await,
            slot: slot.clone(),
        };
        slot.used_at.set(self.runtime.now());
        if slot.lock.borrow().is_some() {
            return Ok(held);
        }
        let (lock, wanted) = self.backend.locks().lock_until_wanted(&name).await?;
        slot.lock.replace(Some(lock));
        let (runtime, since) = (self.runtime.clone(), self.runtime.now());
        self.runtime.spawn(Box::pin(async move {
            let idle = async {
                let mut pause = f64::from(IDLE_MS);
                while (1.0..=IDLE_MS.into()).contains(&pause) && runtime.now() - since < LONGEST_MS
                {
                    runtime.sleep(pause as u32).await;
                    pause = slot.used_at.get() + f64::from(IDLE_MS) - runtime.now();
                }
            };
            or(wanted, idle).await;
            let place = slot.order.join().served().await;
            slot.known.take();
            slot.lock.take();
            drop(place);
            if slot.order.is_idle() {
                slots.borrow_mut().remove(&name);
            }
        }));
        Ok(held)
    }

    /// Whether it is this object that has the chat's lock. If so, it forgets what it knew of the file.
    pub(super) fn reclaims(&self, at: &Location) -> bool {
        let slot = self
            .chat_locks
            .0
            .borrow()
            .get(&lock_name(&at.value))
            .cloned();
        slot.inspect(|slot| drop(slot.known.take()))
            .is_some_and(|slot| slot.lock.borrow().is_some())
    }

    /// Takes a chat's lock for one use, if nobody has it, not even this object.
    pub(super) async fn try_chat_lock(&self, at: &Location) -> Result<Option<Guard>> {
        self.backend.locks().try_lock(&lock_name(&at.value)).await
    }

    /// Takes a chat's lock for a change after which nothing is known of its file.
    pub(super) async fn lock_chat(&self, at: &Location) -> Result<Guard> {
        let held = self.hold_chat(at).await?;
        held.take_known();
        Ok(Box::new(held))
    }
}
