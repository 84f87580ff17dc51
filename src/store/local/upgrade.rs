//! Takes in the files that versions up to 0.2 kept beside each chat.
//!
//! This is not done once, but whenever such files are found, since a tab that is still on 0.2 goes on
//! writing them. Each is removed only after the catalogue has what it said, so a crash loses nothing.

use std::{collections::HashSet, rc::Rc};

use super::{
    AT_ONCE, LocalStore, StoreLock, attachments::attachment_path, catalogue::Entry,
    chat_file::chat_at, purging::Purge,
};
use crate::{
    base::{error::Result, task::side_by_side},
    chat::About,
    files::{DirEntry, Location, Table, child, is_damage, lock_name},
    store::{
        Stamp,
        layout::{CHAT_RECORDS, ChatKey},
    },
};

pub const OLD_ATTACHMENTS: &str = ".chatkeep/chats/attachments";
/// Has a file with a chat's name in it while the old version makes a change of several steps.
const PENDING: &str = ".chatkeep/chats/pending";
const STAMP: &str = ".stamp";

/// The folders `derived` and `uses` held what can be worked out again from the chats.
const DERIVED: &str = "derived";
const USES: &str = "uses";
const FOLDERS: [&str; 4] = ["about", "about-records", "attachments", "pending"];

/// The old files that have been taken in, and can go once the catalogue is written.
#[derive(Default)]
pub struct OldFiles {
    /// The chats that had a title or metadata, each with the bytes that were read.
    abouts: Vec<(String, Option<Vec<u8>>)>,
    paths: Vec<String>,
    folders: Vec<String>,
    has_lost_marks: bool,
}

pub fn is_old_entry(entry: &DirEntry) -> bool {
    entry.name.ends_with(STAMP)
        || [DERIVED, USES]
            .iter()
            .chain(&FOLDERS)
            .any(|name| *name == entry.name)
}

impl OldFiles {
    pub fn has_news(&self) -> bool {
        self.has_lost_marks || !self.abouts.is_empty()
    }
}

impl LocalStore {
    /// Changes the catalogue in memory, and adds to `purge` the chats that were rewritten.
    pub(super) async fn take_in_old_files(
        &self,
        lock: &StoreLock<'_>,
        listing: &[DirEntry],
        purge: &mut Purge,
    ) -> Result<OldFiles> {
        let mut old = OldFiles::default();
        if !listing.iter().any(is_old_entry) {
            return Ok(old);
        }
        // The attachments are listed first, so each belongs to a row that is written or to a change that is seen.
        let attachments = self
            .backend
            .file_names(OLD_ATTACHMENTS)
            .await?
            .unwrap_or_default();
        let pending = self.old_pending_changes().await?;
        for (_, name) in &pending {
            if let Ok(at) = chat_at(name)
                && self
                    .backend
                    .locks()
                    .is_locked(&lock_name(&at.value))
                    .await?
                && !self.reclaims(&at)
            {
                return Ok(old);
            }
        }
        // The old version's list took marks off the chats, so any of them may have grown. Its files go first, which
        // makes room for the catalogue. Their folder is the only sign of that list, and goes last.
        let derived = child(CHAT_RECORDS, DERIVED);
        if let Some(entries) = self.backend.list(&derived).await? {
            old.has_lost_marks = true;
            for entry in entries {
                self.backend
                    .remove(&child(&derived, &entry.name), true)
                    .await?;
            }
            old.folders.push(derived);
        }
        for (path, name) in pending {
            if let Ok(at) = chat_at(&name) {
                self.tidy_chat(&at).await?;
            }
            old.paths.push(path);
            purge.sweeps = true;
        }

        let stamps: Vec<_> = listing
            .iter()
            .filter_map(|entry| entry.name.strip_suffix(STAMP))
            .collect();
        let stamped: HashSet<_> = stamps
            .iter()
            .filter_map(|digest| ChatKey::of_digest(digest))
            .collect();

        let was_read = |entry: &&Entry| entry.derived.is_some() || entry.stamp != Stamp::default();
        let known: Vec<_> = self
            .catalogue
            .borrow()
            .chats
            .values()
            .filter(was_read)
            .map(|entry| (entry.name.clone(), entry.key))
            .collect();
        let (rewritten, others): (Vec<_>, Vec<_>) = known
            .into_iter()
            .partition(|(_, key)| stamped.contains(key));
        let mut rewritten: Vec<_> = rewritten.into_iter().map(|(name, _)| name).collect();
        let stamps = stamps
            .iter()
            .map(|digest| child(CHAT_RECORDS, &format!("{digest}{STAMP}")));
        match rewritten.is_empty() {
            true => self.remove_files(stamps.collect()).await?,
            // A stamp is the only sign that the old version has rewritten a chat, so it goes after the catalogue knows.
            false => old.paths.extend(stamps),
        }
        if old.has_lost_marks {
            let others = others.into_iter().map(|(name, _)| (name, true)).collect();
            rewritten.extend(self.examine_chats(others, Some(lock)).await?);
        }
        self.note_rewrites(rewritten, purge);

        for id in attachments {
            // Without room even for a new name, it is read from where it is.
            purge.sweeps |= self
                .backend
                .rename(&child(OLD_ATTACHMENTS, &id), &attachment_path(&id))
                .await
                .is_ok();
        }
        let names = self.values.keys(&Table::about()).await?.unwrap_or_default();
        old.abouts =
            side_by_side(AT_ONCE, names, async |name| self.take_in_about(name).await).await?;
        old.folders.extend(
            ["about-records/next"]
                .iter()
                .chain(&FOLDERS)
                .map(|name| child(CHAT_RECORDS, name)),
        );
        Ok(old)
    }

    /// The path of each marker, and the name in it.
    async fn old_pending_changes(&self) -> Result<Vec<(String, String)>> {
        let mut pending = Vec::new();
        for digest in self.backend.file_names(PENDING).await?.unwrap_or_default() {
            let path = child(PENDING, &digest);
            let name = self.backend.read_file(&path).await?.unwrap_or_default();
            pending.push((path, String::from_utf8_lossy(&name).into_owned()));
        }
        Ok(pending)
    }

    async fn read_old_about(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(file) = self
            .values
            .open(&Location::of(&Table::about(), name)?)
            .await?
        else {
            return Ok(None);
        };
        match file.reader.read(0..file.size()).await {
            Err(error) if is_damage(&error) => Ok(None),
            read => read.map(Some),
        }
    }

    async fn take_in_about(&self, name: String) -> Result<(String, Option<Vec<u8>>)> {
        let bytes = self.read_old_about(&name).await?;
        let mut catalogue = self.catalogue.borrow_mut();
        if let Some((entry, bytes)) = catalogue
            .chats
            .get(name.as_str())
            .cloned()
            .zip(bytes.as_ref())
        {
            let text = String::from_utf8_lossy(bytes);
            let mut about = About::parse(&entry.about);
            about.join(About::parse(&text));
            // A record that is just within the old limits stays as it was written.
            let about: Rc<str> = about.to_text().map_or_else(|_| text.into(), Into::into);
            if about != entry.about {
                catalogue.put(Entry {
                    about,
                    edits: entry.edits.wrapping_add(1),
                    ..entry
                });
            }
        }
        Ok((name, bytes))
    }

    pub(super) async fn remove_old_about(&self, name: &str) -> Result<()> {
        // Only while the upgrade cannot be written is a title still in its old file.
        if !self.file.borrow().is_behind {
            return Ok(());
        }
        self.values
            .remove(&Location::of(&Table::about(), name)?)
            .await
            .map(drop)
    }

    pub(super) async fn remove_old_files(&self, _: &StoreLock<'_>, old: OldFiles) -> Result<()> {
        if old.folders.is_empty() {
            return Ok(());
        }
        let remove_about = async |(name, bytes): (String, Option<Vec<u8>>)| {
            // An old tab may have renamed the chat since it was read.
            match self.read_old_about(&name).await? == bytes {
                true => {
                    self.values
                        .remove(&Location::of(&Table::about(), &name)?)
                        .await
                }
                false => Ok(false),
            }
        };
        side_by_side(AT_ONCE, old.abouts, remove_about).await?;
        self.remove_files(old.paths).await?;
        self.backend
            .remove(&child(CHAT_RECORDS, USES), true)
            .await?;
        for folder in old.folders {
            // What an old tab has put there just now stays, for the next time. Only half-written titles
            // are in the folder of their records by then, unless it has a key that is no file name.
            let has_keys = folder.ends_with("records")
                && !self
                    .values
                    .keys(&Table::about())
                    .await?
                    .unwrap_or_default()
                    .is_empty();
            drop(
                self.backend
                    .remove(&folder, folder.ends_with("records") && !has_keys)
                    .await,
            );
        }
        Ok(())
    }
}
