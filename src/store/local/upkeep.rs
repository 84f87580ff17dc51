//! What the store does when nobody is waiting: it saves what it has read, takes marks off, and looks for
//! what other programs have done. None of it is needed for the store to be right.

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
    rc::{Rc, Weak},
};

use futures_lite::future::or;

use super::{LocalStore, appending::mark_of, chat_file::chat_at};
use crate::{
    base::{error::Result, task::Trigger},
    files::Table,
    store::{Action, layout::ChatKey},
};

/// How long the store must have had no call.
const QUIET_MS: u32 = 1000;

/// A chat keeps its mark for this long after its last turn, so that the next need not make it again.
const MARK_MS: u32 = 60_000;

/// A start reads every marked chat, so with more marks than this they are taken off even in a busy store.
const MOST_MARKS: usize = 32;

/// Other programs' changes are looked for after a list, and no more often than this, or than this for each chat.
const SCAN_MS: f64 = 10_000.0;
const SCAN_MS_PER_CHAT: f64 = 30.0;

/// One such look opens this many chats, this many at a time. The next look goes on with others.
const SCANNED: usize = 256;
const SCANNED_AT_ONCE: usize = 4;

#[derive(Default)]
pub struct Upkeep {
    calls: Cell<u32>,
    new_marks: Cell<usize>,
    is_planned: Cell<bool>,
    woken: RefCell<Trigger>,
    /// Someone has listed the chats since the last look for other programs' changes.
    is_watched: Cell<bool>,
    scanned_at: Cell<Option<f64>>,
    scan_position: Cell<Option<usize>>,
    /// The catalogue's file has a title that was replaced since.
    has_old_title: Cell<bool>,
}

impl Upkeep {
    pub fn note_call(&self) {
        self.calls.update(|calls| calls.wrapping_add(1));
    }

    pub fn note_mark(&self) {
        self.new_marks.update(|marks| marks + 1);
    }

    pub fn note_listing(&self) {
        self.is_watched.set(true);
    }

    pub fn note_old_title(&self) {
        self.has_old_title.set(true);
    }
}

impl LocalStore {
    pub(super) fn plan_upkeep(&self) {
        match self.upkeep.is_planned.replace(true) {
            true => drop(self.upkeep.woken.take()),
            false => self.runtime.spawn(Box::pin(run_upkeep(self.this.clone()))),
        }
    }

    /// Tells whether marks are left.
    async fn keep_up(&self) -> Result<bool> {
        self.upkeep.new_marks.set(0);
        // A store that was cleared stays without files.
        self.refresh().await?;
        let marks = match self.has_catalogue() || self.upkeep.is_watched.get() {
            true => self.catch_up().await?,
            false => return Ok(false),
        };
        self.scan().await?;
        let settled = self.settled_chats(&marks);
        let is_ahead = self
            .catalogue
            .borrow()
            .chats
            .values()
            .any(|entry| entry.is_ahead && !marks.contains(&entry.key));
        let has_old_title = self.upkeep.has_old_title.take();
        if settled.is_empty() && !is_ahead && !has_old_title && !self.file.borrow().is_behind {
            return Ok(!marks.is_empty());
        }
        let lock = self.lock_store().await?;
        let (mut chat_locks, mut locked, mut paths) = (Vec::new(), Vec::new(), Vec::new());
        for name in settled {
            let at = chat_at(&name)?;
            if let Some(chat_lock) = self.try_chat_lock(&at).await? {
                chat_locks.push(chat_lock);
                locked.push((name, true));
                paths.push(mark_of(&at));
            }
        }
        // A chat that turns out to have been rewritten is dealt with by the next look, for which its mark stays.
        if !self.examine_chats(locked, Some(&lock)).await?.is_empty() {
            return Ok(true);
        }
        if has_old_title && self.has_catalogue() {
            self.checkpoint(&lock).await?;
        }
        let are_marks_left = paths.len() < marks.len();
        self.save_outlines(&lock, paths)
            .await
            .map(|()| are_marks_left)
    }

    /// The marked chats whose marks are to go.
    fn settled_chats(&self, marks: &HashSet<ChatKey>) -> Vec<Rc<str>> {
        let (catalogue, now) = (self.catalogue.borrow(), self.runtime.now());
        let is_settled =
            |modified: f64| marks.len() > MOST_MARKS || (now - modified).abs() >= MARK_MS.into();
        let marked = catalogue
            .chats
            .values()
            .filter(|entry| marks.contains(&entry.key));
        let settled = marked.filter(|entry| {
            entry
                .derived
                .as_ref()
                .is_some_and(|derived| is_settled(derived.modified))
        });
        settled.map(|entry| entry.name.clone()).collect()
    }

    /// Looks for chats that other programs have made, changed or deleted, and announces them.
    async fn scan(&self) -> Result<()> {
        let (upkeep, now) = (&self.upkeep, self.runtime.now());
        let pause = SCAN_MS.max(SCAN_MS_PER_CHAT * self.catalogue.borrow().chats.len() as f64);
        if upkeep
            .scanned_at
            .get()
            .is_some_and(|last| (now - last).abs() < pause)
            || !upkeep.is_watched.take()
        {
            return Ok(());
        }
        upkeep.scanned_at.set(Some(now));
        self.compare_with_folder().await?;
        let marks = self.marks().await?;
        let chats: Vec<_> = {
            let catalogue = self.catalogue.borrow();
            let (count, unmarked) = (
                catalogue.chats.len().max(1),
                catalogue
                    .chats
                    .values()
                    .filter(|entry| !marks.contains(&entry.key)),
            );
            // Each start begins somewhere else, so that short visits too come round to every chat.
            let start = upkeep
                .scan_position
                .get()
                .unwrap_or_else(|| self.runtime.random() as usize)
                % count;
            upkeep.scan_position.set(Some(start + SCANNED));
            let chosen = unmarked
                .enumerate()
                .filter(|(at, _)| (at + count - start) % count < SCANNED);
            chosen
                .map(|(_, entry)| (entry.name.clone(), entry.change))
                .collect()
        };
        let mut doubted = Vec::new();
        for few in chats.chunks(SCANNED_AT_ONCE) {
            doubted.extend(
                self.examine_chats(
                    few.iter().map(|(name, _)| (name.clone(), false)).collect(),
                    None,
                )
                .await?,
            );
        }
        for (name, change) in chats {
            let has_grown = self
                .catalogue
                .borrow()
                .chats
                .get(&name)
                .is_some_and(|entry| entry.change != change && entry.is_ahead);
            if has_grown {
                self.announce(&Table::chats(), &name, Action::Append);
            }
        }
        self.settle_doubts(doubted).await
    }
}

/// Ends when nothing is left to do, or the store is gone. It holds the store only while it works.
async fn run_upkeep(store: Weak<LocalStore>) {
    while let Some((calls, quiet)) = store
        .upgrade()
        .map(|store| (store.upkeep.calls.get(), store.runtime.idle(QUIET_MS)))
    {
        quiet.await;
        let Some(store) = store.upgrade() else {
            return;
        };
        if store.upkeep.calls.get() != calls && store.upkeep.new_marks.get() <= MOST_MARKS {
            continue;
        }
        let woken = store.upkeep.woken.borrow().fired();
        let calls = store.upkeep.calls.get();
        // Whatever failed is still due, and the next call plans it again.
        let are_marks_left = store.keep_up().await.unwrap_or(false);
        if !are_marks_left && store.upkeep.calls.get() == calls {
            return store.upkeep.is_planned.set(false);
        }
        let pause = store.runtime.idle(MARK_MS);
        drop(store);
        or(woken, pause).await;
    }
}
