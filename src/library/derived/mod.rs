//! Something worked out from each chat's file, and kept in memory and on disk until that file changes.
//! The chats are the truth: whatever is missing, stale or corrupt here is worked out again.

mod saving;
mod shard;
mod versions;

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
};

pub use shard::{put_bytes, take_bytes, take_u32};
use versions::{Names, Version, by_shard, versions};

use super::Library;
use crate::{
    base::{
        error::Result,
        sort_by,
        task::{Queue, Task, all},
    },
    log::{Derived, shard_of},
    store::Table,
};

/// Our own changes are told as they happen and marked on disk, so a look at every file is only for what
/// other programs did. It is made each time up to this many chats, and otherwise in the background.
const FEW_CHATS: usize = 100;
const BACKGROUND_SCAN_EVERY_MS: f64 = 10_000.0;
/// Looking at one chat by its name takes as long as this many do in a scan.
const LOOKUP_COST: usize = 8;

pub trait Derivable: Sized + 'static {
    const KIND: Derived;

    /// `old` is from an earlier state of the file. `None` if the chat is gone.
    fn derive<'a>(
        library: &'a Library,
        chat: &'a str,
        old: Option<Rc<Self>>,
    ) -> Task<'a, Option<Self>>;
    fn encode(&self, out: &mut Vec<u8>);
    fn decode(bytes: &[u8]) -> Option<Self>;
}

type Items<T> = HashMap<Rc<str>, (Version, Rc<T>)>;

/// One bit for each.
type ShardSet = u32;

pub struct Cache<T> {
    items: RefCell<Items<T>>,
    changed: RefCell<Names>,
    /// Any chat may have changed.
    must_scan: Cell<bool>,
    /// The shards whose files are behind.
    unsaved: Cell<ShardSet>,
    next_scan: Cell<f64>,
    is_loaded: Cell<bool>,
    order: Queue,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self {
            items: RefCell::default(),
            changed: RefCell::default(),
            must_scan: Cell::new(false),
            unsaved: Cell::default(),
            next_scan: Cell::new(f64::MIN),
            is_loaded: Cell::new(false),
            order: Queue::default(),
        }
    }
}

/// Finds a cache within its library, from a task that outlives the borrow.
type Select<T> = fn(&Library) -> &Cache<T>;

impl<T: Derivable> Cache<T> {
    pub fn note_change(&self, chat: Option<&str>) {
        match chat {
            Some(chat) => drop(self.changed.borrow_mut().insert(chat.into())),
            None => self.must_scan.set(true),
        }
    }

    /// Every chat's item, up to date, in order of name.
    pub async fn current(
        library: &Rc<Library>,
        select: Select<T>,
    ) -> Result<Vec<(Rc<str>, Rc<T>)>> {
        let cache = select(library);
        let _turn = cache.order.join().served().await;
        let outcome = Self::refresh(library, select).await;
        if outcome.is_err() {
            cache.must_scan.set(true);
        }
        outcome?;
        let items = cache.items.borrow();
        let items = items
            .iter()
            .map(|(chat, (_, item))| (chat.clone(), item.clone()));
        let mut items: Vec<_> = items.collect();
        sort_by(&mut items, |(a, _), (b, _)| a.cmp(b));
        Ok(items)
    }

    async fn refresh(library: &Rc<Library>, select: Select<T>) -> Result<()> {
        let (cache, runtime) = (select(library), library.runtime.as_ref());
        if !cache.is_loaded.replace(true) {
            Self::load(library, select).await?;
        }
        let (changed, count) = (cache.changed.take(), cache.items.borrow().len());
        let scans = cache.must_scan.take()
            || count <= FEW_CHATS
            || count < changed.len() * LOOKUP_COST
            || cache.has_lost_files(library, &changed).await?;
        let only = Some(&changed).filter(|_| !scans);
        let mut versions = versions(&library.tables, T::KIND, only).await?;

        let is_kept =
            |chat: &Rc<str>| versions.contains_key(chat) || !(scans || changed.contains(chat));
        cache.items.borrow_mut().retain(|chat, _| {
            // A program that removed the chat by itself has left its words in the shard.
            if !is_kept(chat) {
                cache.note_unsaved(shard_of(chat));
            }
            is_kept(chat)
        });
        versions.retain(|chat, version| {
            changed.contains(chat) || cache.version_of(chat) != Some(*version)
        });
        // Removing a chat removes its shard's file.
        for chat in &changed {
            cache.note_unsaved(shard_of(chat));
        }
        let updates = by_shard(versions)
            .into_iter()
            .enumerate()
            .filter(|(_, chats)| !chats.is_empty())
            .map(|(shard, chats)| {
                let library = library.clone();
                Box::pin(async move { select(&library).update(&library, shard, chats).await })
                    as Task<()>
            });
        all(|task| runtime.spawn(task), updates.collect()).await?;

        if scans || runtime.now() >= cache.next_scan.get() {
            let next_scan = runtime.now() + BACKGROUND_SCAN_EVERY_MS;
            cache.next_scan.set(next_scan);
            // A failure, such as a full disk, only costs time later.
            let library = library.clone();
            let saved = async move { drop(select(&library).save(&library, scans).await) };
            if count == 0 {
                saved.await
            } else {
                runtime.spawn(Box::pin(saved))
            }
        }
        Ok(())
    }

    fn note_unsaved(&self, shard: usize) {
        self.unsaved.update(|shards| shards | 1 << shard);
    }

    fn version_of(&self, chat: &str) -> Option<Version> {
        self.items.borrow().get(chat).map(|(version, _)| *version)
    }

    /// Nothing tells a page that its site data was cleared, so one chat is looked for each time.
    async fn has_lost_files(&self, library: &Library, changed: &Names) -> Result<bool> {
        let sample = self
            .items
            .borrow()
            .keys()
            .find(|chat| !changed.contains(*chat))
            .cloned();
        Ok(match sample {
            Some(chat) => library
                .tables
                .file_info(&Table::chats(), &chat)
                .await?
                .is_none(),
            None => false,
        })
    }

    /// A version is from before its file is read, so that a change in between is not missed.
    async fn update(
        &self,
        library: &Library,
        shard: usize,
        chats: Vec<(Rc<str>, Version)>,
    ) -> Result<()> {
        self.note_unsaved(shard);
        for (chat, version) in chats {
            let old = self.items.borrow_mut().remove(&chat).map(|(_, item)| item);
            if let Some(item) = T::derive(library, &chat, old).await? {
                self.items
                    .borrow_mut()
                    .insert(chat, (version, Rc::new(item)));
            }
        }
        Ok(())
    }
}
