//! Carries out a commit: each change by its own protocol, and those that can share one together.

use std::rc::Rc;

use super::{
    LocalStore, StoreLock,
    catalogue::{Entry, Record},
    chat_file::{chat_at, version_of_bytes},
    purging::{Purge, is_no_room},
};
use crate::{
    base::{Bytes, error::Result, sort},
    files::{Location, Table, check_size, unless_damaged},
    store::{Action, Change, File, NoteBasis, Outcome, Stamp, Version, no_such_chat, note_key},
};

/// Many chats are deleted in at most this many batches of at least this size. Each batch costs a checkpoint,
/// and holds the locks of its chats.
const DELETE_BATCHES: usize = 4;
const LEAST_DELETED: usize = 64;

/// Why chats are deleted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The user wants the chats gone, and so from every device.
    Delete,
    /// This store is emptied.
    Clear,
    /// Another device has deleted the one chat, which must have this version.
    Sync(Version),
}

impl LocalStore {
    pub(super) async fn commit_all(&self, changes: Vec<Change>) -> Result<Vec<Outcome>> {
        let (mut outcomes, mut changes) = (Vec::new(), changes.into_iter().peekable());
        while let Some(change) = changes.next() {
            let outcome = match change {
                Change::Create(first) => {
                    let (mut chats, mut segment) = (vec![*first], None);
                    let is_of_batch = |change: &Change| match change {
                        Change::Segment(segment) => {
                            segment.chats.iter().all(|(_, stamp)| stamp.is_none())
                        }
                        change => matches!(change, Change::Create(_)),
                    };
                    while let Some(change) =
                        changes.next_if(|change| segment.is_none() && is_of_batch(change))
                    {
                        match change {
                            Change::Create(chat) => chats.push(*chat),
                            Change::Segment(new) => segment = Some(*new),
                            _ => {}
                        }
                    }
                    let has_segment = segment.is_some();
                    outcomes.extend(
                        self.create_chats(&self.lock_store().await?, chats, segment, Action::Write)
                            .await?,
                    );
                    outcomes.extend(has_segment.then_some(Outcome::done()));
                    continue;
                }
                Change::Value {
                    table,
                    key,
                    old,
                    new,
                } => self.change_value(&table, &key, old, new).await?,
                Change::Delete { name, after } => {
                    let is_deleted = self.delete_chats(vec![name], Cause::Sync(after)).await?;
                    if is_deleted {
                        Outcome::done()
                    } else {
                        Outcome::Outdated
                    }
                }
                Change::Append {
                    name,
                    after,
                    bytes,
                    files,
                } => self.append_to_chat(name, after, bytes, files).await?,
                Change::Rewrite {
                    name,
                    after,
                    bytes,
                    files,
                } => {
                    self.rewrite_chat(name, Some(after), true, bytes, files)
                        .await?
                }
                Change::Replace {
                    name,
                    after,
                    bytes,
                    files,
                } => {
                    self.rewrite_chat(name, Some(after), false, bytes, files)
                        .await?
                }
                Change::Describe { name, old, new } => self.describe(name, old, new).await?,
                Change::Restored { name } => self.mark_restored(&name).await?,
                Change::Note { name, basis, new } => self.replace_note(name, basis, new).await?,
                Change::Segment(segment) => self.add_segment(*segment).await?,
            };
            outcomes.push(outcome);
        }
        Ok(outcomes)
    }

    /// The chat's entry, which it is given if another program made its file. `None` if it has no file.
    async fn entry_of(&self, _: &StoreLock<'_>, at: &Location) -> Result<Option<Entry>> {
        let entry = self.catalogue.borrow().chats.get(at.key.as_str()).cloned();
        Ok(self
            .values
            .open(at)
            .await?
            .map(|_| entry.unwrap_or_else(|| Entry::new(at.key.as_str().into()))))
    }

    /// The version of a chat whose lock the caller holds.
    async fn version_of(&self, _: &StoreLock<'_>, at: &Location) -> Result<Version> {
        let stamp = self.catalogue.borrow().stamp_of(&at.key);
        match self.open_chat(at, &|size| size).await? {
            Some(file) => file.version(stamp).await,
            None => Ok(Version::default()),
        }
    }

    pub(super) async fn rewrite_chat(
        &self,
        name: Rc<str>,
        after: Option<Version>,
        is_same_chat: bool,
        bytes: Bytes,
        files: Vec<File>,
    ) -> Result<Outcome> {
        check_size(bytes.length())?;
        let at = chat_at(&name)?;
        let _chat_lock = self.lock_chat(&at).await?;
        let lock = self.lock_store().await?;
        if let Some(after) = after
            && !self.version_of(&lock, &at).await?.is_as(&after)
        {
            return Ok(Outcome::Outdated);
        }
        let Some(entry) = self.entry_of(&lock, &at).await? else {
            let action = if after.is_some() {
                Action::Append
            } else {
                Action::Write
            };
            return self.create_chat(&lock, name, bytes, files, action).await;
        };
        let stamp = match is_same_chat {
            true => entry.stamp.revised(),
            false => Stamp {
                lineage: self.random(),
                revision: 0,
            },
        };
        self.record(
            &lock,
            vec![Record::Chat(Entry {
                stamp,
                is_changing: true,
                ..entry
            })],
        )
        .await?;
        let written = async {
            self.store_attachments(&lock, &files).await?;
            self.values.replace(&at, &*bytes).await
        };
        if let Err(error) = written.await {
            // The first failure is the one to report. The next holder of the lock tries this again.
            drop(self.repair(&lock, None).await);
            return Err(error);
        }
        let purged = self
            .purge(
                &lock,
                Purge {
                    rewritten: vec![name],
                    ..Purge::default()
                },
            )
            .await;
        self.announce(&Table::chats(), &at.key, Action::Write);
        self.plan_upkeep();
        drop(lock);
        match purged {
            // The new bytes are in place, so the change has failed only if its clean-up fails again.
            Err(error) if !is_no_room(&error) => drop(self.lock_store().await?),
            // What was to be erased must not pass for gone.
            purged => purged?,
        }
        version_of_bytes(&bytes, stamp).await.map(Outcome::Done)
    }

    /// False if the chat is not at the version that it must have.
    pub(super) async fn delete_chats(&self, mut chats: Vec<Rc<str>>, cause: Cause) -> Result<bool> {
        // Two tabs that take the same locks in the same order cannot wait for each other.
        sort(&mut chats);
        chats.dedup();
        let is_recorded =
            !matches!(cause, Cause::Sync(_)) && self.syncs_table(&Table::chats()).await?;
        for chats in chats.chunks(chats.len().div_ceil(DELETE_BATCHES).max(LEAST_DELETED)) {
            let mut locks = Vec::new();
            for name in chats {
                locks.push(self.lock_chat(&chat_at(name)?).await?);
            }
            let (lock, mut purge) = (
                self.lock_store().await?,
                Purge {
                    drops_index: cause == Cause::Clear,
                    ..Purge::default()
                },
            );
            let mut unrecorded = Vec::new();
            for name in chats {
                let at = chat_at(name)?;
                if let Cause::Sync(after) = cause
                    && !self.version_of(&lock, &at).await?.is_as(&after)
                {
                    return Ok(false);
                }
                if is_recorded && let Some(deletion) = self.deletion_of(&at, cause).await? {
                    match self.record_deletion(&at.digest, &deletion).await {
                        // A full disk takes no record, and deleting is how room is made.
                        Err(error) if is_no_room(&error) => {
                            unrecorded.push((at.digest.clone(), deletion))
                        }
                        recorded => recorded?,
                    }
                }
                let has_entry = self.catalogue.borrow().chats.contains_key(name);
                if has_entry || self.values.open(&at).await?.is_some() {
                    purge.sweeps |= !has_entry;
                    purge.deleted.push(name.clone());
                } else {
                    self.remove_chat_files(&at).await?;
                    // A writer may be about to make its first append, and must not now.
                    self.announce(&Table::chats(), name, Action::Delete);
                }
            }
            if !purge.deleted.is_empty() {
                match self.purge(&lock, purge).await {
                    Err(error) if is_no_room(&error) && self.has_finished_purge() => {
                        self.plan_upkeep()
                    }
                    purged => purged?,
                }
            }
            for (digest, deletion) in unrecorded {
                self.record_deletion(&digest, &deletion).await?;
            }
        }
        Ok(true)
    }

    /// Whether all that a purge has left undone is to write the catalogue.
    fn has_finished_purge(&self) -> bool {
        self.catalogue.borrow().unfinished.is_empty() && !self.file.borrow().is_unknown
    }

    async fn describe(&self, name: Rc<str>, old: Rc<str>, about: Rc<str>) -> Result<Outcome> {
        let (at, lock) = (chat_at(&name)?, self.lock_store().await?);
        let entry = self
            .entry_of(&lock, &at)
            .await?
            .ok_or_else(|| no_such_chat(&name))?;
        if entry.about != old {
            return Ok(Outcome::Outdated);
        }
        self.record(
            &lock,
            vec![Record::Chat(Entry {
                about,
                edits: entry.edits.wrapping_add(1),
                ..entry
            })],
        )
        .await?;
        self.announce(&Table::about(), &name, Action::Write);
        if !old.is_empty() {
            self.upkeep.note_old_title();
            self.plan_upkeep();
        }
        Ok(Outcome::done())
    }

    /// The store's lock keeps the note from outliving a chat that is being deleted.
    async fn replace_note(&self, name: Rc<str>, basis: NoteBasis, new: Rc<str>) -> Result<Outcome> {
        let lock = self.lock_store().await?;
        let (entry, table, key) = (
            self.entry_of(&lock, &chat_at(&name)?).await?,
            Table::memories(),
            note_key(&name),
        );
        let holds = match basis {
            NoteBasis::Chat(version) => {
                version.length() == 0
                    || entry.is_some_and(|entry| entry.stamp.lineage == version.stamp.lineage)
            }
            NoteBasis::Note(old) => {
                entry.ok_or_else(|| no_such_chat(&name))?;
                let own = unless_damaged(
                    self.runtime.as_ref(),
                    self.read_plain_value(&table, &key, None).await,
                )?;
                own.map(|(_, bytes)| String::from_utf8_lossy(&bytes.contents()).into()) == old
            }
        };
        if !holds {
            return Ok(Outcome::Outdated);
        }
        // The first count outlasts a kill in between, and the second is for a sync that has looked meanwhile.
        self.count_edit(&lock, &name).await?;
        self.replace_value(&table, &key, &new.as_bytes().to_vec().into())
            .await?;
        self.count_edit(&lock, &name)
            .await
            .map(|()| Outcome::done())
    }

    /// Has [`crate::store::Store::changes_since`] give a chat whose memory note has changed.
    pub(super) async fn count_edit(&self, lock: &StoreLock<'_>, name: &str) -> Result<()> {
        let Some(entry) = self.catalogue.borrow().chats.get(name).cloned() else {
            return Ok(());
        };
        self.record(
            lock,
            vec![Record::Chat(Entry {
                edits: entry.edits.wrapping_add(1),
                ..entry
            })],
        )
        .await
    }
}
