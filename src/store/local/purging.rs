//! Leaves no byte of what was deleted or erased.
//!
//! The segments that have the chats are copied without them. A checkpoint then takes the place of all that
//! the catalogue said of them, and names the files that are to go. Without room for it, those go first.

use std::{collections::HashSet, rc::Rc};

use futures_lite::future::zip;

use super::{
    AT_ONCE, LocalStore, StoreLock,
    appending::mark_of,
    catalogue::{Doomed, Entry, Fate, Record, Unfinished},
    chat_file::{TELLING_BYTES, chat_at},
};
use crate::{
    base::{
        crc32,
        error::{Error, Result},
        task::side_by_side,
    },
    files::{Location, OpenFile, Table},
    store::{
        Action,
        layout::{BATCH_MARK, ChatKey},
        note_key,
    },
};

#[derive(Default)]
pub struct Purge {
    pub deleted: Vec<Rc<str>>,
    /// The chats whose files have lost something. They must have their new stamps already.
    pub rewritten: Vec<Rc<str>>,
    /// Attachments may be left that no chat has ever had.
    pub sweeps: bool,
    /// Every chat is about to go, so no segment is worth copying.
    pub drops_index: bool,
    /// The deletes are old news, and are not announced.
    pub is_quiet: bool,
}

/// Whether a write failed for want of room, on any back end.
pub fn is_no_room(error: &Error) -> bool {
    let facts = error.facts();
    facts.name == "QuotaExceededError" || ["ENOSPC", "EDQUOT"].contains(&facts.code.as_str())
}

pub async fn telling_check(file: &OpenFile) -> Result<u32> {
    Ok(crc32(
        &file
            .reader
            .read(0..file.size().min(TELLING_BYTES as u64))
            .await?,
    ))
}

impl LocalStore {
    /// If this fails for want of room, the chats are gone all the same, and only the catalogue's file still
    /// has their titles. It loses them with the next write that succeeds.
    pub(super) async fn purge(&self, lock: &StoreLock<'_>, purge: Purge) -> Result<()> {
        let Purge {
            deleted,
            rewritten,
            sweeps,
            drops_index,
            is_quiet,
        } = purge;
        let doom = async |name: &Rc<str>| {
            let Some(file) = self.values.open(&chat_at(name)?).await? else {
                return Ok(None);
            };
            Ok(Some(Doomed {
                key: ChatKey::of(name),
                fate: Fate::Deleted,
                size: file.size(),
                check: telling_check(&file).await?,
            }))
        };
        let files = side_by_side(AT_ONCE, &deleted, doom)
            .await?
            .into_iter()
            .flatten()
            .collect();
        let names: HashSet<&str> = deleted
            .iter()
            .chain(&rewritten)
            .map(|name| &**name)
            .collect();
        let segments = if drops_index {
            Vec::new()
        } else {
            self.segments_without(lock, &names).await
        };

        let mut released = (!sweeps).then(Vec::new);
        {
            let mut catalogue = self.catalogue.borrow_mut();
            let mut old: Vec<_> = deleted
                .iter()
                .filter_map(|name| catalogue.remove(name))
                .collect();
            for entry in rewritten
                .iter()
                .filter_map(|name| catalogue.remove(name))
                .collect::<Vec<_>>()
            {
                catalogue.put(Entry {
                    derived: None,
                    is_changing: false,
                    ..entry.clone()
                });
                old.push(entry);
            }
            for entry in old {
                let outline = entry.outline().filter(|outline| !outline.is_opaque());
                match released.as_mut().zip(outline) {
                    Some((released, outline)) => {
                        released.extend(outline.attachments.iter().cloned())
                    }
                    None => released = None,
                }
            }
            catalogue.segments = segments;
            catalogue.unfinished = Unfinished {
                files,
                has_leftovers: true,
            };
        }
        self.file.borrow_mut().is_behind = true;
        let saved = self.checkpoint(lock).await;
        if self.file.borrow().is_unknown {
            return saved;
        }

        let cleaned = async {
            let remove = async |name: &Rc<str>| self.remove_chat_files(&chat_at(name)?).await;
            let (unindexed, removed) = zip(
                self.remove_unnamed_segments(lock),
                side_by_side(AT_ONCE, &deleted, remove),
            )
            .await;
            unindexed.and(removed)?;
            self.release_attachments(lock, released).await?;
            self.backend.remove(BATCH_MARK, false).await.map(drop)
        };
        let cleaned = cleaned.await;
        for name in deleted.iter().filter(|_| !is_quiet) {
            self.announce(&Table::chats(), name, Action::Delete);
        }
        if cleaned.is_err() {
            // Unless the checkpoint was written, the files still say what was true before.
            self.file.borrow_mut().is_unknown = saved.is_err();
            return cleaned;
        }
        self.catalogue.borrow_mut().unfinished = Unfinished::default();
        if saved.is_err() {
            return self.checkpoint(lock).await;
        }
        // Without this record, the next start only looks for leftovers once more.
        drop(
            self.record(lock, vec![Record::Unfinished(Unfinished::default())])
                .await,
        );
        Ok(())
    }

    /// The chat's own file goes last, since recovery finds the others by its name.
    pub(super) async fn remove_chat_files(&self, at: &Location) -> Result<()> {
        let (memories, note, mark) = (Table::memories(), note_key(&at.key), mark_of(at));
        let (note, mark) = zip(
            self.delete_value(&memories, &note, false),
            self.backend.remove(&mark, false),
        )
        .await;
        note.and(mark)?;
        self.remove_old_about(&at.key).await?;
        self.values.remove(at).await.map(drop)
    }
}
