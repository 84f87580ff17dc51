//! Making chats, a batch at a time.
//!
//! A record names the batch's files, which are then written under their final names, side by side. A
//! second record gives each its entry. Until then the files are hidden, and recovery removes them.

use std::{collections::HashSet, rc::Rc};

use super::{
    AT_ONCE, LocalStore, StoreLock,
    catalogue::{Derived, Doomed, Entry, Fate, Record, Unfinished},
    chat_file::{TELLING_BYTES, chat_at, checked_end},
    purging::Purge,
};
use crate::{
    base::{Bytes, crc32, error::Result, task::side_by_side},
    chat::Committed,
    files::{Location, Table, check_size},
    store::{
        Action, File, NewChat, NewSegment, Outcome, Stamp, Version,
        layout::{BATCH_MARK, ChatKey},
    },
};

/// A file's time may be this much later than the clock said after its write.
const CLOCK_SLACK_MS: f64 = 100.0;

impl LocalStore {
    /// Makes one chat without a title, for a write that finds no chat of that name.
    pub(super) async fn create_chat(
        &self,
        lock: &StoreLock<'_>,
        name: Rc<str>,
        bytes: Bytes,
        files: Vec<File>,
        action: Action,
    ) -> Result<Outcome> {
        let chat = NewChat {
            name,
            bytes,
            about: "".into(),
            files,
            outline: None,
        };
        let outcomes = self.create_chats(lock, vec![chat], None, action).await?;
        Ok(outcomes.first().copied().unwrap_or(Outcome::Outdated))
    }

    /// `segment` must cover only chats of the batch, and is dropped if the name of any is taken.
    pub(super) async fn create_chats(
        &self,
        lock: &StoreLock<'_>,
        chats: Vec<NewChat>,
        segment: Option<NewSegment>,
        action: Action,
    ) -> Result<Vec<Outcome>> {
        let mut outcomes = vec![Outcome::Outdated; chats.len()];
        let batch = self.with_free_names(lock, chats).await?;
        if batch.is_empty() {
            return Ok(outcomes);
        }
        // A chat's first turn makes it by an append.
        let restored_at = if action == Action::Write {
            self.runtime.now() as u64
        } else {
            0
        };
        let segment = segment.filter(|_| batch.len() == outcomes.len());
        let written = self.write_batch(lock, &batch, segment, restored_at).await;
        // If taking the batch back fails too, the next holder of the lock does it, and needs the mark for that.
        if written.is_ok() || self.repair(lock, None).await.is_ok() {
            // A mark that stays behind does no harm, and goes with the next delete.
            drop(self.backend.remove(BATCH_MARK, false).await);
        }
        let entries = written?;
        for ((number, at, chat), stamp) in batch.iter().zip(entries) {
            let end = Committed {
                length: chat.bytes.length(),
                mid_line: false,
            };
            let version = Version {
                stamp,
                end,
                check: check_of(chat),
            };
            outcomes
                .get_mut(*number)
                .into_iter()
                .for_each(|outcome| *outcome = Outcome::Done(version));
            self.announce(&Table::chats(), &at.key, action);
        }
        self.plan_upkeep();
        Ok(outcomes)
    }

    /// The chats whose names are free, each with its place among `chats`.
    async fn with_free_names(
        &self,
        lock: &StoreLock<'_>,
        chats: Vec<NewChat>,
    ) -> Result<Vec<(usize, Location, NewChat)>> {
        let look = async |(number, chat): (usize, NewChat)| {
            check_size(chat.bytes.length())?;
            let at = chat_at(&chat.name)?;
            // A chat that a crash left in its `next` file has an entry, so one look will do for the others.
            let has_entry = self.catalogue.borrow().chats.contains_key(&chat.name);
            let is_taken = match has_entry {
                true => self.values.open(&at).await?.is_some(),
                false => self.backend.open(&at.value).await?.is_some(),
            };
            Ok((!is_taken).then_some((number, at, chat)))
        };
        let found = side_by_side(AT_ONCE, chats.into_iter().enumerate(), look).await?;
        let mut names = HashSet::new();
        let batch: Vec<_> = found
            .into_iter()
            .flatten()
            .filter(|(.., chat)| names.insert(chat.name.clone()))
            .collect();
        // Another program has deleted these, and a new chat must not inherit anything from them.
        names.retain(|name| self.catalogue.borrow().chats.contains_key(name));
        if !names.is_empty() {
            let deleted = names.into_iter().collect();
            self.purge(
                lock,
                Purge {
                    deleted,
                    is_quiet: true,
                    ..Purge::default()
                },
            )
            .await?;
        }
        Ok(batch)
    }

    async fn write_batch(
        &self,
        lock: &StoreLock<'_>,
        batch: &[(usize, Location, NewChat)],
        segment: Option<NewSegment>,
        restored_at: u64,
    ) -> Result<Vec<Stamp>> {
        let key_of = |at: &Location| ChatKey::of_digest(&at.digest).unwrap_or_default();
        let doomed = |(_, at, chat): &(_, Location, NewChat)| Doomed {
            key: key_of(at),
            fate: Fate::Created,
            size: chat.bytes.length(),
            check: crc32(&chat.bytes.slice(0..TELLING_BYTES)),
        };
        let unfinished = Unfinished {
            files: batch.iter().map(doomed).collect(),
            has_leftovers: true,
        };
        self.backend.write(BATCH_MARK, 0, &[]).await?;
        self.record(lock, vec![Record::Unfinished(unfinished)])
            .await?;

        for (.., chat) in batch {
            self.store_attachments(lock, &chat.files).await?;
        }
        let write = async |(_, at, chat): &(_, Location, NewChat)| {
            self.values.write_key(at).await?;
            self.backend.write_buffer(&at.value, &*chat.bytes).await?;
            let modified = self.runtime.now() + CLOCK_SLACK_MS;
            Ok(Entry {
                name: chat.name.clone(),
                key: key_of(at),
                stamp: Stamp {
                    lineage: self.random(),
                    revision: 0,
                },
                about: chat.about.clone(),
                restored_at,
                derived: chat.outline.clone().map(|outline| {
                    Rc::new(Derived {
                        outline,
                        check: check_of(chat),
                        modified,
                    })
                }),
                ..Entry::default()
            })
        };
        let entries = side_by_side(AT_ONCE, batch, write).await?;
        let (stamps, keys) = entries.iter().map(|entry| (entry.stamp, entry.key)).unzip();
        let mut records: Vec<_> = entries.into_iter().map(Record::Chat).collect();
        if let Some(segment) = segment {
            // Without it the next search indexes the chats, so it is no reason to lose them.
            records.extend(
                self.write_segment(lock, &segment.bytes, keys)
                    .await
                    .map(Record::Segment),
            );
        }
        records.push(Record::Unfinished(Unfinished::default()));
        self.record(lock, records).await.map(|()| stamps)
    }
}

fn check_of(chat: &NewChat) -> u32 {
    let size = chat.bytes.size();
    crc32(checked_end(
        &chat.bytes.slice(size.saturating_sub(TELLING_BYTES)..size),
    ))
}
