//! Which tab may change a durable chat's messages, and what the others show meanwhile.

use std::{
    cell::{Cell, RefCell},
    rc::{Rc, Weak},
};

use futures_lite::future::or;

use super::{Chat, ChatChange, ChatLog, file::Stored};
use crate::{
    base::{
        error::{Error, Kind, Result},
        task::{Queue, Task, Trigger},
    },
    files::Guard,
    store::{Action, ChatLock, Purpose, replaced},
};

/// How long the lock is kept after a question is written, so that the `send` which follows answers it
/// before another tab's question can come between.
const LINGER_MS: u32 = 100;
/// After an interrupt, how long a write still waits. A lock that nobody needs is free by then.
const GRACE_MS: u32 = 250;

#[derive(Default)]
pub struct TurnLock {
    /// Orders this tab's writes, and its waits for the lock.
    pub(super) order: Queue,
    pub(super) last_failure: RefCell<Option<Error>>,
    /// Fires at the next interrupt.
    pub(super) interrupt: RefCell<Trigger>,
    lease: RefCell<Weak<Lease>>,
    lingering: RefCell<Option<Rc<Lease>>>,
    /// Counts the pauses, so that only the newest one ends the lingering.
    lingers: Cell<u32>,
    is_watching: Cell<bool>,
}

/// The lock in hand. Every write in this tab joins it while it lasts, so a turn's hooks and tools never
/// wait for their own turn.
pub struct Lease {
    _lock: Guard,
    /// The file that it was taken on is gone.
    is_void: Cell<bool>,
    is_for_turn: Cell<bool>,
}

/// Held for a whole turn.
pub struct TurnGuard {
    /// First, so that a tab which gets the lease's lock finds this one free.
    _answering: Guard,
    lease: Rc<Lease>,
}

impl Lease {
    pub(super) fn is_for_turn(&self) -> bool {
        self.is_for_turn.get()
    }
}

impl TurnGuard {
    pub fn is_void(&self) -> bool {
        self.lease.is_void.get()
    }
}

impl Drop for TurnGuard {
    fn drop(&mut self) {
        self.lease.is_for_turn.set(false);
    }
}

impl TurnLock {
    pub(super) fn is_held(&self) -> bool {
        self.lease.borrow().strong_count() > 0
    }

    pub(super) fn lease(&self) -> Option<Rc<Lease>> {
        self.lease.borrow().upgrade()
    }

    /// The file is gone. Tells whether that ends a turn.
    pub(super) fn void(&self) -> bool {
        self.lingering.take();
        self.lease().is_some_and(|lease| {
            lease.is_void.set(true);
            lease.is_for_turn.get()
        })
    }
}

impl ChatLog {
    pub(super) fn check(&self, lease: &Lease, generation: u32) -> Result<()> {
        match lease.is_void.get() {
            true => Err(replaced(self.follower.name())),
            false => self.follower.check(generation),
        }
    }
}

impl Chat {
    /// Takes word of a change to the chat `name`, or to all chats. True if [`Self::follow`] is due.
    pub fn notice(&self, name: Option<&str>, action: Action, is_remote: bool) -> bool {
        let concerns = |file: &&ChatLog| name.is_none_or(|name| *name == **file.follower.name());
        self.file.as_ref().filter(concerns).is_some_and(|file| {
            let generation = file.follower.generation();
            let is_due = file.follower.notice(&Stored(self, file), action, is_remote);
            if file.follower.generation() != generation {
                file.turn.lingering.take();
            }
            is_due
        })
    }

    /// Reads what other tabs wrote, and finds out whether one is in a turn. Never writes.
    pub async fn follow(self: &Rc<Self>) -> Result<()> {
        let Some(file) = &self.file else {
            return Ok(());
        };
        let mut length = Stored(self, file).open(Purpose::Follow).await?.length();
        while !file.turn.is_held() && !file.turn.is_watching.get() {
            let is_unfinished = !self.tree().leftovers().is_empty();
            let lock = if is_unfinished {
                ChatLock::Turn
            } else {
                ChatLock::Answering
            };
            if file
                .follower
                .store()
                .is_locked(file.follower.name(), lock)
                .await?
            {
                self.watch_turn(file);
                break;
            }
            // A turn that ended just now has written its end first, and was not cut short.
            let earlier = length;
            if is_unfinished {
                length = Stored(self, file).open(Purpose::Follow).await?.length();
            }
            if length == earlier {
                if !file.turn.is_held() {
                    self.state.borrow_mut().take_over();
                }
                break;
            }
        }
        self.state.borrow_mut().anchor_view();
        (self.tell)(ChatChange::Updated);
        self.ask_for_claims().await
    }

    /// Waits for this tab's earlier writes and for other tabs' turns. Fails if one of those writes
    /// does, since the model must not be asked without its question.
    pub fn begin_turn(self: &Rc<Self>) -> Task<'static, Option<TurnGuard>> {
        let place = self.file.as_ref().map(|file| {
            file.turn.last_failure.take();
            (
                file.turn.order.join(),
                file.inbox_order.join(),
                file.follower.generation(),
            )
        });
        let chat = self.clone();
        Box::pin(async move {
            let (Some(file), Some((place, in_inbox, generation))) = (&chat.file, place) else {
                return Ok(None);
            };
            drop(in_inbox.served().await);
            let place = place.served().await;
            file.turn.last_failure.take().map_or(Ok(()), Err)?;
            let lease = chat.lease(file, std::future::pending()).await?;
            let _answering = file.follower.lock(ChatLock::Answering).await?;
            file.check(&lease, generation)?;
            file.follower.announce_turn();
            lease.is_for_turn.set(true);
            let turn = TurnGuard { _answering, lease };
            file.turn.lingering.take();
            drop(place);
            if !chat.state.borrow().leftovers.is_empty() {
                chat.write(Vec::new()).await?;
            }
            Ok(Some(turn))
        })
    }

    /// Fails the writes that wait for another tab.
    pub fn stop_waiting(&self) {
        self.file
            .iter()
            .for_each(|file| drop(file.turn.interrupt.take()));
    }

    /// Runs the hooks of a question, however long they take, without another tab's turn coming between
    /// it and its `send`.
    pub async fn lingering_through(self: &Rc<Self>, hooks: impl Future<Output = ()>) {
        let file = self.file.as_ref();
        let lease = file.and_then(|file| file.turn.lingering.borrow().clone());
        hooks.await;
        if let Some((file, lease)) = file.zip(lease) {
            self.linger(file, lease);
        }
    }

    /// The caller holds a place in `order`.
    pub(super) async fn lease(
        &self,
        file: &ChatLog,
        interrupted: impl Future<Output = ()>,
    ) -> Result<Rc<Lease>> {
        if let Some(lease) = file.turn.lease() {
            return Ok(lease);
        }
        let given_up = async {
            interrupted.await;
            self.runtime.sleep(GRACE_MS).await;
            Err(Kind::Aborted
                .error("the write was interrupted while it waited for another tab's turn"))
        };
        let _lock = or(file.follower.lock(ChatLock::Turn), given_up).await?;
        drop(Stored(self, file).open(Purpose::Write).await?);
        self.state.borrow_mut().take_over();
        let lease = Rc::new(Lease {
            _lock,
            is_void: Cell::new(false),
            is_for_turn: Cell::new(false),
        });
        file.turn.lease.replace(Rc::downgrade(&lease));
        (self.tell)(ChatChange::Updated);
        Ok(lease)
    }

    pub(super) fn linger(self: &Rc<Self>, file: &ChatLog, lease: Rc<Lease>) {
        if lease.is_for_turn.get() || lease.is_void.get() {
            return;
        }
        let (chat, pause) = (self.clone(), self.runtime.sleep(LINGER_MS));
        let number = file.turn.lingers.get().wrapping_add(1);
        file.turn.lingers.set(number);
        file.turn.lingering.replace(Some(lease));
        self.runtime.spawn(Box::pin(async move {
            pause.await;
            if let Some(file) = chat
                .file
                .as_ref()
                .filter(|file| file.turn.lingers.get() == number)
            {
                file.turn.lingering.take();
            }
        }));
    }

    /// The other tab's lock is let go when its turn ends, and when it dies.
    fn watch_turn(self: &Rc<Self>, file: &ChatLog) {
        if file.turn.is_watching.replace(true) {
            return;
        }
        self.state.borrow_mut().is_elsewhere = !file.turn.is_held();
        let lock = file
            .follower
            .store()
            .lock(file.follower.name(), ChatLock::Turn);
        let chat = Rc::downgrade(self);
        self.runtime.spawn(Box::pin(async move {
            let (lock, Some(chat)) = (lock.await, chat.upgrade()) else {
                return;
            };
            let Some(file) = &chat.file else {
                return;
            };
            let read =
                async { Ok((lock?, Stored(&chat, file).open(Purpose::Follow).await?)) }.await;
            file.turn.is_watching.set(false);
            match read {
                Ok(_) => chat.state.borrow_mut().take_over(),
                Err(error) => chat.runtime.log_error(error),
            }
            (chat.tell)(ChatChange::Updated);
        }));
    }
}
