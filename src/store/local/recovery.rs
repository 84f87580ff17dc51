//! The store's lock, and finishing what its last holder left unfinished.

use std::{cell::Cell, collections::HashSet, rc::Rc};

use futures_lite::future::{or, zip};

use super::{
    LocalStore,
    appending::mark_of,
    catalogue::{Doomed, Entry, Fate},
    chat_file::{TELLING_BYTES, chat_at},
    purging::{Purge, is_no_room, telling_check},
    upgrade::is_old_entry,
};
use crate::{
    base::{error::Result, task::Latch},
    files::{DirEntry, Guard, Location, Table, check_unsealed, child},
    store::{
        Action,
        layout::{BATCH_MARK, CHAT_RECORDS, ChatKey, MARKS, STORE_LOCK},
    },
};

/// How long a start waits for recovery, which then goes on in the background.
const RECOVERY_WAIT_MS: u32 = 2000;

/// Shows that its bearer holds the store's lock, and has the catalogue as it is.
pub struct StoreLock<'a> {
    is_writing: &'a Cell<bool>,
    _lock: Guard,
}

impl Drop for StoreLock<'_> {
    fn drop(&mut self) {
        self.is_writing.set(false);
    }
}

impl LocalStore {
    /// Reads the catalogue, and finishes what a crash or an older version has left.
    pub async fn start(&self) -> Result<()> {
        let (unsealed, (listing, refreshed)) = zip(
            check_unsealed(&*self.backend),
            zip(self.list_records(), self.refresh()),
        )
        .await;
        let listing = unsealed.and(refreshed).and(listing)?;
        let is_due = self.catalogue.borrow().is_unfinished()
            || self.file.borrow().is_suspect
            || listing.iter().any(is_old_entry);
        if let Some(store) = self.this.upgrade().filter(|_| is_due) {
            let (latch, recovered) = Latch::new();
            // After a failure, the next change or list tries again, and reports it.
            self.runtime.spawn(Box::pin(async move {
                latch.settle(store.lock_store().await.map(drop))
            }));
            or(
                async { drop(recovered.await) },
                self.runtime.sleep(RECOVERY_WAIT_MS),
            )
            .await;
        }
        Ok(())
    }

    pub(super) async fn list_records(&self) -> Result<Vec<DirEntry>> {
        Ok(self.backend.list(CHAT_RECORDS).await?.unwrap_or_default())
    }

    /// Whether this listing of the store's records says that the catalogue may be wrong.
    pub(super) fn is_out_of_step(&self, listing: &[DirEntry]) -> bool {
        let has_spare = self
            .spare_name()
            .is_some_and(|spare| listing.iter().any(|entry| entry.name == spare));
        !has_spare || self.file.borrow().is_suspect || listing.iter().any(is_old_entry)
    }

    pub(super) async fn lock_store(&self) -> Result<StoreLock<'_>> {
        let (lock, listing) = self.take_store_lock().await?;
        self.repair(&lock, Some(&listing)).await.map(|()| lock)
    }

    /// Takes the lock without repairing anything. Gives the listing of the store's records too.
    pub(super) async fn take_store_lock(&self) -> Result<(StoreLock<'_>, Vec<DirEntry>)> {
        let _lock = self.backend.locks().lock(STORE_LOCK).await?;
        let (unsealed, (listing, read)) = zip(
            check_unsealed(&*self.backend),
            zip(self.list_records(), self.read_catalogue(true)),
        )
        .await;
        let listing = unsealed.and(read).and(listing)?;
        // A read that began meanwhile must end before memory changes.
        let _alone = self.catalogue_io.join().served().await;
        self.is_writing.set(true);
        Ok((
            StoreLock {
                is_writing: &self.is_writing,
                _lock,
            },
            listing,
        ))
    }

    /// Finishes whatever is unfinished. With a `listing` of the store's records, it also takes in what an
    /// older version has written, and compares the catalogue with the folder if there is cause to.
    pub(super) async fn repair(
        &self,
        lock: &StoreLock<'_>,
        listing: Option<&[DirEntry]>,
    ) -> Result<()> {
        let is_out_of_step = listing.is_some_and(|listing| self.is_out_of_step(listing));
        let (is_unfinished, is_damaged) = (
            self.catalogue.borrow().is_unfinished(),
            self.file.borrow().is_damaged,
        );
        if !is_out_of_step && !is_unfinished {
            return Ok(());
        }
        let mut purge = Purge {
            sweeps: is_unfinished || is_damaged,
            ..Purge::default()
        };
        let is_changed = self.take_stock(lock, &mut purge).await?;
        let old_files = self
            .take_in_old_files(lock, listing.unwrap_or_default(), &mut purge)
            .await?;
        let changing: Vec<_> = self
            .catalogue
            .borrow()
            .chats
            .values()
            .filter(|entry| entry.is_changing)
            .map(|entry| entry.name.clone())
            .collect();
        for name in changing {
            self.tidy_chat(&chat_at(&name)?).await?;
            purge.rewritten.push(name);
        }
        if is_damaged {
            self.catalogue
                .borrow_mut()
                .chats
                .values_mut()
                .for_each(|entry| entry.derived = None);
        }
        let has_spare = listing.is_none_or(|listing| {
            self.spare_name()
                .is_none_or(|spare| listing.iter().any(|entry| entry.name == spare))
        });
        let is_behind = {
            let mut file = self.file.borrow_mut();
            (file.is_suspect, file.is_damaged) = (false, false);
            file.is_behind || !has_spare
        };
        if is_changed
            || is_behind
            || purge.sweeps
            || !purge.deleted.is_empty()
            || !purge.rewritten.is_empty()
            || old_files.has_news()
        {
            match self.purge(lock, purge).await {
                // Memory is right, so the store can be used, and room be made.
                Err(error) if is_no_room(&error) && !self.file.borrow().is_unknown => return Ok(()),
                purged => purged?,
            }
        }
        self.remove_old_files(lock, old_files).await
    }

    /// Makes the catalogue in memory agree with the chats' folder. Tells whether it gained a chat.
    async fn take_stock(&self, _: &StoreLock<'_>, purge: &mut Purge) -> Result<bool> {
        let names = self.values.keys(&Table::chats()).await?.unwrap_or_default();
        let (mut present, mut has_gained) = (HashSet::<Rc<str>>::new(), false);
        for name in names {
            let name = Rc::<str>::from(name);
            if !self.catalogue.borrow().chats.contains_key(&name) {
                let at = chat_at(&name)?;
                if self.is_doomed(&at).await? {
                    self.remove_chat_files(&at).await?;
                    continue;
                }
                self.catalogue.borrow_mut().put(Entry::new(name.clone()));
                has_gained = true;
                if self.has_catalogue() {
                    self.announce(&Table::chats(), &name, Action::Append);
                }
            }
            present.insert(name);
        }
        let missing: Vec<_> = self
            .catalogue
            .borrow()
            .chats
            .keys()
            .filter(|name| !present.contains(*name))
            .cloned()
            .collect();
        for name in missing {
            // A listing can miss a file that is being renamed.
            if self.values.open(&chat_at(&name)?).await?.is_none() {
                purge.deleted.push(name);
            }
        }
        let keys: HashSet<ChatKey> = self
            .catalogue
            .borrow()
            .chats
            .values()
            .map(|entry| entry.key)
            .collect();
        for mark in self.backend.file_names(MARKS).await?.unwrap_or_default() {
            if ChatKey::of_digest(&mark).is_some_and(|key| !keys.contains(&key)) {
                self.backend.remove(&child(MARKS, &mark), false).await?;
            }
        }
        Ok(has_gained)
    }

    /// Whether a file that has no entry is to be removed. It is a chat if something else has written to it
    /// since it was named.
    async fn is_doomed(&self, at: &Location) -> Result<bool> {
        let key = ChatKey::of_digest(&at.digest);
        let doomed = self
            .catalogue
            .borrow()
            .unfinished
            .files
            .iter()
            .find(|file| Some(file.key) == key)
            .cloned();
        let Some(Doomed {
            fate, size, check, ..
        }) = doomed
        else {
            return Ok(false);
        };
        let Some(file) = self.values.open(at).await? else {
            return Ok(true);
        };
        let starts_alike = telling_check(&file).await? == check;
        Ok(match fate {
            // Firefox empties a file before it removes it.
            Fate::Deleted => (file.size() == size && starts_alike) || file.size() == 0,
            // Without the batch's mark, the record that committed it was lost to damage and not to a crash.
            Fate::Created => {
                let is_cut_early = file.size() < size.min(TELLING_BYTES as u64);
                (is_cut_early || (file.size() <= size && starts_alike))
                    && self.backend.open(BATCH_MARK).await?.is_some()
                    && self.backend.open(&mark_of(at)).await?.is_none()
            }
        })
    }

    /// Removes what a write that was cut short has left of itself.
    pub(super) async fn tidy_chat(&self, at: &Location) -> Result<()> {
        let lock = self.try_chat_lock(at).await?;
        let Some(chat) = self.open_chat(at, &|size| size).await? else {
            return self.values.remove(at).await.map(drop);
        };
        self.values.remove_strays(at, &chat.file).await?;
        // Whoever else has the lock is about to append, which cuts off an unfinished turn too.
        if (lock.is_some() || self.reclaims(at))
            && !chat.file.is_unswitched
            && chat.end.length < chat.file.size()
        {
            self.backend
                .append(&at.value, chat.file.size(), chat.end.length, &[])
                .await?;
        }
        Ok(())
    }

    /// Takes in the chats that other programs have made, and forgets those that they have deleted.
    pub(super) async fn compare_with_folder(&self) -> Result<()> {
        let names = self.values.keys(&Table::chats()).await?.unwrap_or_default();
        self.refresh().await?;
        let agrees = {
            let catalogue = self.catalogue.borrow();
            names.len() == catalogue.chats.len()
                && names
                    .iter()
                    .all(|name| catalogue.chats.contains_key(name.as_str()))
        };
        match agrees {
            true => Ok(()),
            false => self.lock_store_in_doubt().await.map(drop),
        }
    }

    /// Takes the store's lock and compares the catalogue with the folder, which the caller has seen differ.
    pub(super) async fn lock_store_in_doubt(&self) -> Result<StoreLock<'_>> {
        let (lock, listing) = self.take_store_lock().await?;
        self.file.borrow_mut().is_suspect = true;
        self.repair(&lock, Some(&listing)).await.map(|()| lock)
    }
}
