//! Adding a turn to a chat, which takes only that chat's lock.

use std::rc::Rc;

use futures_lite::future::zip;

use super::{
    LocalStore,
    catalogue::{Derived, Entry, Record},
    chat_file::{ChatFile, chat_at, checked_end},
    chat_locks::{HeldChat, Known},
};
use crate::{
    base::{Bytes, crc32, error::Result},
    chat::{Committed, committed_part},
    files::{Location, Table, check_size, child, is_changed_meanwhile},
    store::{Action, File, Outcome, Version, layout::MARKS},
};

pub fn mark_of(at: &Location) -> String {
    child(MARKS, &at.digest)
}

impl LocalStore {
    /// Opens a chat under its lock, once any change that a crash cut short has been finished.
    pub(super) async fn look_at(
        &self,
        _: &HeldChat,
        at: &Location,
        first_wanted: &dyn Fn(u64) -> u64,
    ) -> Result<Option<(ChatFile, Known)>> {
        let mark = mark_of(at);
        let (refreshed, (mut file, mark)) = zip(
            self.refresh(),
            zip(self.open_chat(at, first_wanted), self.backend.open(&mark)),
        )
        .await;
        refreshed?;
        if self.catalogue.borrow().is_changing(&at.key) || self.catalogue.borrow().hides(&at.key) {
            drop(self.lock_store().await?);
            file = self.open_chat(at, first_wanted).await;
        }
        if self.catalogue.borrow().hides(&at.key) {
            return Ok(None);
        }
        let Some(mut file) = file? else {
            return Ok(None);
        };
        if file.file.is_unswitched {
            self.values.switch(at, &file.file).await?;
            file = self.open_chat(at, first_wanted).await?.unwrap_or(file);
        }
        let stamp = self.catalogue.borrow().stamp_of(&at.key);
        let known = Known {
            version: file.version(stamp).await?,
            size: file.file.size(),
            last_bytes: file.checked_at(file.end.length).await?,
            is_marked: mark?.is_some(),
        };
        Ok(Some((file, known)))
    }

    pub(super) async fn append_to_chat(
        &self,
        name: Rc<str>,
        after: Version,
        bytes: Bytes,
        files: Vec<File>,
    ) -> Result<Outcome> {
        check_size(after.length() + bytes.length())?;
        let at = chat_at(&name)?;
        let held = self.hold_chat(&at).await?;
        // Chats are made under the store's lock alone, so only there is an empty file sure not to be a new one.
        let lock = match after.length() == 0 || !files.is_empty() {
            true => Some(self.lock_store().await?),
            false => None,
        };
        if let Some(known) = held
            .take_known()
            .filter(|known| known.version == after && lock.is_none())
        {
            match self.write_turn(&held, &at, known, &bytes.contents()).await {
                // Another program heeds no lock, and has changed the file since the last look.
                Err(error) if is_changed_meanwhile(&error) => {}
                outcome => return outcome,
            }
        }
        let known = match (self.look_at(&held, &at, &|size| size).await?, &lock) {
            (Some((_, known)), _) if known.version.is_as(&after) => known,
            (Some((file, known)), _) => {
                let is_done = self.is_successor
                    && known.version.length() == after.length() + bytes.length()
                    && file.holds(after.length(), &bytes.contents()).await?;
                return Ok(if is_done {
                    Outcome::Done(known.version)
                } else {
                    Outcome::Outdated
                });
            }
            (None, Some(lock)) if after.length() == 0 => {
                return self
                    .create_chat(lock, name, bytes, files, Action::Append)
                    .await;
            }
            (None, _) => return Ok(Outcome::Outdated),
        };
        let Some(lock) = lock.filter(|_| !files.is_empty()) else {
            return self.write_turn(&held, &at, known, &bytes.contents()).await;
        };

        let entry = self
            .catalogue
            .borrow()
            .chats
            .get(&name)
            .cloned()
            .unwrap_or_else(|| Entry::new(name));
        self.record(
            &lock,
            vec![Record::Chat(Entry {
                is_changing: true,
                ..entry.clone()
            })],
        )
        .await?;
        let written = async {
            self.store_attachments(&lock, &files).await?;
            self.write_turn(&held, &at, known, &bytes.contents()).await
        };
        let outcome = written.await;
        let ended = match outcome {
            Ok(_) => self
                .record(&lock, vec![Record::Chat(with_attachments(entry, &files))])
                .await
                .is_ok(),
            Err(_) => false,
        };
        if !ended {
            held.take_known();
            // The append's own outcome is the one to report. The next holder of the lock tries this again.
            drop(self.repair(&lock, None).await);
        }
        outcome
    }

    async fn write_turn(
        &self,
        held: &HeldChat,
        at: &Location,
        known: Known,
        bytes: &[u8],
    ) -> Result<Outcome> {
        let Known {
            version,
            size,
            last_bytes,
            is_marked,
        } = known;
        if !is_marked {
            self.backend.write(&mark_of(at), 0, &[]).await?;
            self.upkeep.note_mark();
        }
        self.backend
            .append(&at.value, size, version.length(), bytes)
            .await?;
        self.announce(&Table::chats(), &at.key, Action::Append);
        self.plan_upkeep();
        let last_bytes = checked_end(&[&last_bytes, checked_end(bytes)].concat()).to_vec();
        let size = version.length() + bytes.len() as u64;
        let version = Version {
            end: Committed {
                length: size,
                mid_line: false,
            },
            check: crc32(&last_bytes),
            ..version
        };
        // An app may append anything at all through the table, and then only a look can tell where it ends.
        if bytes.ends_with(b"\n") && committed_part(bytes) == bytes.len() {
            held.remember(Known {
                version,
                size,
                last_bytes,
                is_marked: true,
            });
        }
        Ok(Outcome::Done(version))
    }
}

/// Notes the attachments now, so that deleting the chat releases them without reading it.
fn with_attachments(mut entry: Entry, files: &[File]) -> Entry {
    if let Some(derived) = &mut entry.derived {
        let Derived { outline, .. } = Rc::make_mut(derived);
        outline
            .attachments
            .extend(files.iter().map(|file| file.id.clone()));
    }
    entry
}
