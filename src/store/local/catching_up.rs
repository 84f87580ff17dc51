//! Brings the catalogue up to date with what the chats' files have gained.

use std::{collections::HashSet, rc::Rc};

use futures_lite::future::zip;

use super::{
    AT_ONCE, LocalStore, StoreLock,
    catalogue::{Derived, Entry, Record},
    chat_file::{ChatFile, chat_at},
    purging::{Purge, is_no_room},
};
use crate::{
    base::{
        error::{Kind, Result},
        task::side_by_side,
    },
    chat::Outline,
    files::{Location, Table},
    store::{
        Action, Changes, ChangesCursor, Stamp,
        layout::{ChatKey, MARKS, STORE_LOCK},
    },
};

/// After an upgrade or damage every chat is read, and what was learnt is saved after this many.
const SAVE_EVERY: usize = 512;

/// How often a file is read without its lock, while a writer keeps changing it.
const UNLOCKED_TRIES: usize = 3;

impl LocalStore {
    pub(super) async fn list_changes(&self, cursor: ChangesCursor) -> Result<Changes> {
        self.catch_up().await?;
        // A rewrite meanwhile has cleared its chat's outline. Under the lock, that cannot happen again.
        let is_unread = |entry: &Entry| entry.derived.is_none();
        if self.catalogue.borrow().chats.values().any(is_unread) {
            let lock = self.lock_store().await?;
            self.read_due_chats(&HashSet::new(), Some(&lock)).await?;
        }
        self.upkeep.note_listing();
        self.plan_upkeep();
        let catalogue = self.catalogue.borrow();
        let is_whole = cursor.store != self.instance;
        let since = if is_whole { 0 } else { cursor.change };
        let changed = catalogue
            .chats
            .values()
            .filter(|entry| entry.change > since);
        let removed = catalogue
            .removed
            .iter()
            .rev()
            .take_while(|(change, _)| !is_whole && *change > since);
        let segments: Vec<_> = catalogue
            .segments
            .iter()
            .map(|segment| segment.info.clone())
            .collect();
        self.open_segments
            .borrow_mut()
            .retain(|id, _| segments.iter().any(|segment| segment.id == *id));
        Ok(Changes {
            cursor: ChangesCursor {
                store: self.instance,
                change: catalogue.changes,
            },
            is_whole,
            chats: changed.filter_map(Entry::to_listed).collect(),
            removed: removed
                .map(|(_, name)| name.clone())
                .filter(|name| !catalogue.chats.contains_key(name))
                .collect(),
            segments,
        })
    }

    pub(super) async fn marks(&self) -> Result<HashSet<ChatKey>> {
        let marks = self.backend.file_names(MARKS).await?.unwrap_or_default();
        Ok(marks
            .iter()
            .filter_map(|digest| ChatKey::of_digest(digest))
            .collect())
    }

    /// Reads the catalogue's new records, and what the marked chats have added. Gives the marks.
    pub(super) async fn catch_up(&self) -> Result<HashSet<ChatKey>> {
        // The marks come first, since one is taken off only after the catalogue has caught up with its chat.
        let (marks, listing) = zip(self.marks(), self.list_records()).await;
        let (marks, listing) = (marks?, listing?);
        self.refresh().await?;
        let (has_stray_mark, is_unfinished) = {
            let catalogue = self.catalogue.borrow();
            let marked = catalogue
                .chats
                .values()
                .filter(|entry| !marks.is_empty() && marks.contains(&entry.key));
            (marked.count() < marks.len(), catalogue.is_unfinished())
        };
        if has_stray_mark {
            drop(self.lock_store_in_doubt().await?);
        } else if self.is_out_of_step(&listing)
            || (is_unfinished && !self.backend.locks().is_locked(STORE_LOCK).await?)
        {
            drop(self.lock_store().await?);
        }
        let doubted = self.read_due_chats(&marks, None).await?;
        self.settle_doubts(doubted).await?;
        Ok(marks)
    }

    /// Reads the chats that are marked, or were never read. Gives those that have not simply grown.
    pub(super) async fn read_due_chats(
        &self,
        marks: &HashSet<ChatKey>,
        lock: Option<&StoreLock<'_>>,
    ) -> Result<Vec<Rc<str>>> {
        let due: Vec<_> = {
            let catalogue = self.catalogue.borrow();
            let is_due = |entry: &&Entry| {
                entry.derived.is_none() || (!marks.is_empty() && marks.contains(&entry.key))
            };
            catalogue
                .chats
                .values()
                .filter(is_due)
                .map(|entry| (entry.name.clone(), true))
                .collect()
        };
        let mut doubted = Vec::new();
        for chats in due.chunks(SAVE_EVERY) {
            doubted.extend(self.examine_chats(chats.to_vec(), lock).await?);
            if due.len() > SAVE_EVERY {
                let saved = async {
                    let own;
                    let lock = match lock {
                        Some(lock) => lock,
                        None => {
                            own = Box::pin(self.lock_store()).await?;
                            &own
                        }
                    };
                    self.save_outlines(lock, Vec::new()).await
                };
                // What could not be saved is only read again at the next start.
                drop(saved.await);
            }
        }
        Ok(doubted)
    }

    /// Updates the outlines of these chats in memory. Each comes with whether its file is expected to have
    /// been written to. Gives those whose files are gone, or were changed by another program.
    pub(super) async fn examine_chats(
        &self,
        chats: Vec<(Rc<str>, bool)>,
        lock: Option<&StoreLock<'_>>,
    ) -> Result<Vec<Rc<str>>> {
        let examine = async |(name, is_written): (Rc<str>, bool)| {
            let at = chat_at(&name)?;
            let mut found = Ok(None);
            for _ in 0..UNLOCKED_TRIES {
                found = self.examine(&at, is_written, false).await;
                if matches!(found, Ok(Some(_))) {
                    break;
                }
            }
            if !matches!(found, Ok(Some(_))) {
                // The holder of the store's lock must not wait for a chat's.
                let _lock = match lock {
                    None => Some(self.lock_chat(&at).await?),
                    Some(_) => None,
                };
                found = self.examine(&at, is_written, true).await;
            }
            Ok(found?.filter(|continues| !continues).map(|_| name))
        };
        Ok(side_by_side(AT_ONCE, chats, examine)
            .await?
            .into_iter()
            .flatten()
            .collect())
    }

    /// Tells whether the file continues what the catalogue knows. `None` if an append may be under way.
    async fn examine(
        &self,
        at: &Location,
        is_written: bool,
        is_final: bool,
    ) -> Result<Option<bool>> {
        let Some(entry) = self.catalogue.borrow().chats.get(at.key.as_str()).cloned() else {
            return Ok(Some(true));
        };
        if entry.is_changing && entry.derived.is_some() {
            return Ok(Some(true));
        }
        let known = entry.outline().map_or(0, |outline| outline.length);
        if let Some(derived) = &entry.derived {
            let info = self.values.open(at).await?.map(|file| file.reader.info());
            if info.is_some_and(|info| info.size == known && info.last_modified <= derived.modified)
            {
                return Ok(Some(true));
            }
        }
        let file = match self.open_chat(at, &|_| known).await {
            Ok(Some(file)) => file,
            Ok(None) => return Ok(Some(false)),
            // It is still listed, so that it can be deleted.
            Err(error) if error.kind() == Some(Kind::LimitExceeded) => {
                self.note_derived(
                    &entry.name,
                    entry.stamp,
                    unreadable(0, 0, self.runtime.now()),
                );
                return Ok(Some(true));
            }
            Err(error) => return Err(error),
        };
        if file.end.mid_line && file.end.length != known && !is_final {
            return Ok(None);
        }
        let continues = match &entry.derived {
            Some(derived)
                if !is_written
                    && file.end.length == known
                    && file.file.reader.info().last_modified > derived.modified =>
            {
                false
            }
            Some(derived) => file.continues(known, derived.check).await?,
            None => true,
        };
        if continues {
            self.derive(&entry.name, entry.stamp, &file).await?;
        }
        Ok(Some(continues))
    }

    /// The outline of `file`, which is the chat with this stamp. It reads what the catalogue does not know.
    pub(super) async fn derive(
        &self,
        name: &str,
        stamp: Stamp,
        file: &ChatFile,
    ) -> Result<Rc<Derived>> {
        let entry = self
            .catalogue
            .borrow()
            .chats
            .get(name)
            .filter(|entry| entry.stamp == stamp)
            .cloned();
        let (known, modified) = (
            entry.and_then(|entry| entry.derived),
            file.file.reader.info().last_modified,
        );
        let is_new = known.is_none();
        let known = match known {
            Some(known) if file.continues(known.outline.length, known.check).await? => Some(known),
            _ => None,
        };
        if let Some(known) = known
            .as_ref()
            .filter(|known| known.outline.length == file.end.length && known.modified >= modified)
        {
            return Ok(known.clone());
        }
        let (empty, check) = (Outline::default(), file.version(stamp).await?.check);
        let derived = match known
            .as_ref()
            .map_or(&empty, |known| &known.outline)
            .updated(file, self.runtime.as_ref())
            .await
        {
            Ok(outline) => Rc::new(Derived {
                outline,
                check,
                modified,
            }),
            Err(error) if error.kind() == Some(Kind::LimitExceeded) => {
                unreadable(file.end.length, check, modified)
            }
            Err(error) => return Err(error),
        };
        // What another program has rewritten must be found out, and so is not noted here.
        if is_new || known.is_some() {
            self.note_derived(name, stamp, derived.clone());
        }
        Ok(derived)
    }

    fn note_derived(&self, name: &str, stamp: Stamp, derived: Rc<Derived>) {
        let mut catalogue = self.catalogue.borrow_mut();
        if let Some(entry) = catalogue
            .chats
            .get(name)
            .filter(|entry| entry.stamp == stamp)
            .cloned()
        {
            catalogue.put(Entry {
                derived: Some(derived),
                is_ahead: true,
                ..entry
            });
        }
    }

    /// Looks at these chats again under the store's lock, where no change of ours can be under way, and
    /// forgets what was known of those that another program has rewritten or deleted.
    pub(super) async fn settle_doubts(&self, names: Vec<Rc<str>>) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let (lock, mut purge) = (self.lock_store_in_doubt().await?, Purge::default());
        let chats = names.into_iter().map(|name| (name, false)).collect();
        self.note_rewrites(self.examine_chats(chats, Some(&lock)).await?, &mut purge);
        if !purge.rewritten.is_empty() {
            self.purge(&lock, purge).await.or_else(|error| {
                if is_no_room(&error) {
                    Ok(())
                } else {
                    Err(error)
                }
            })?;
        }
        self.read_due_chats(&HashSet::new(), Some(&lock))
            .await
            .map(drop)
    }

    /// Gives new stamps, in memory, to chats that something else has rewritten.
    pub(super) fn note_rewrites(&self, names: Vec<Rc<str>>, purge: &mut Purge) {
        for name in names
            .into_iter()
            .filter(|name| !purge.deleted.contains(name))
        {
            let entry = self.catalogue.borrow().chats.get(&name).cloned();
            if let Some(entry) = entry {
                self.catalogue.borrow_mut().put(Entry {
                    stamp: entry.stamp.revised(),
                    ..entry
                });
                self.announce(&Table::chats(), &name, Action::Write);
                purge.rewritten.push(name);
            }
        }
    }

    /// Writes the outlines that memory is ahead with, and then takes off these marks. The caller holds the
    /// locks of their chats.
    pub(super) async fn save_outlines(
        &self,
        lock: &StoreLock<'_>,
        marks: Vec<String>,
    ) -> Result<()> {
        let records: Vec<_> = {
            let catalogue = self.catalogue.borrow();
            let ahead = catalogue.chats.values().filter(|entry| entry.is_ahead);
            ahead
                .map(|entry| {
                    Record::Chat(Entry {
                        is_ahead: false,
                        ..entry.clone()
                    })
                })
                .collect()
        };
        if !records.is_empty() || self.file.borrow().is_behind {
            self.record(lock, records).await?;
        }
        self.remove_files(marks).await
    }
}

fn unreadable(length: u64, check: u32, modified: f64) -> Rc<Derived> {
    Rc::new(Derived {
        outline: Outline::unreadable(length),
        check,
        modified,
    })
}
