//! What a store that syncs keeps of a delete, so that sync can spread it and nothing can undo it.
//!
//! The record is written first, under the lock of what is deleted. If a crash then spares a chat, sync finishes
//! the delete.

use futures_lite::future::try_zip;

use super::{
    LocalStore,
    catalogue::{Entry, Record},
    committing::Cause,
};
use crate::{
    base::{error::Result, hex_digest},
    chat::{About, Deletion, key_of},
    files::{Location, Table},
    store::{Outcome, layout::chat_of_note, note_key, value_slot},
};

impl LocalStore {
    pub(super) async fn is_synced(&self) -> Result<bool> {
        let (remote, old) = (Table::remote(), Table::old_remote());
        let (remote, old) = try_zip(
            self.backend.list(remote.directory()),
            self.backend.list(old.directory()),
        )
        .await?;
        Ok(remote.or(old).is_some())
    }

    /// Whether deletes from this table reach other devices. Those of chats do from the first start of sync, even if that
    /// has yet to reach its remote.
    pub(super) async fn syncs_table(&self, table: &Table) -> Result<bool> {
        if table.is_internal() {
            return Ok(false);
        }
        let is_of_chats = [Table::chats(), Table::memories()].contains(table);
        let marker = Location::of(
            &Table::synced_tables(),
            if is_of_chats { "chats" } else { table.name() },
        )?;
        Ok(self.values.open(&marker).await?.is_some() || (is_of_chats && self.is_synced().await?))
    }

    pub(super) async fn mark_restored(&self, name: &str) -> Result<Outcome> {
        if self.syncs_table(&Table::chats()).await? {
            let lock = self.lock_store().await?;
            let entry = self.catalogue.borrow().chats.get(name).cloned();
            let marked = entry.map(|entry| Entry {
                restored_at: self.runtime.now() as u64,
                edits: entry.edits.wrapping_add(1),
                ..entry
            });
            self.record(&lock, marked.into_iter().map(Record::Chat).collect())
                .await?;
        }
        Ok(Outcome::done())
    }

    /// What must be kept of a chat that goes for this cause, if anything. Emptying the store deletes nothing, but an
    /// erasure that is unsent must outlast it.
    pub(super) async fn deletion_of(
        &self,
        at: &Location,
        cause: Cause,
    ) -> Result<Option<Deletion>> {
        if cause != Cause::Clear {
            return self.whole_deletion_of(at).await;
        }
        let derived = self
            .catalogue
            .borrow()
            .chats
            .get(at.key.as_str())
            .and_then(|entry| entry.derived.clone());
        if derived.is_some_and(|derived| derived.outline.erasures == 0) {
            return Ok(None);
        }
        let erased = self.whole_deletion_of(at).await?.unwrap_or_default().erased;
        Ok((!erased.is_empty()).then(|| Deletion {
            erased,
            ..Deletion::default()
        }))
    }

    /// `None` if there is no such chat, or it is one that sync cannot read either.
    async fn whole_deletion_of(&self, at: &Location) -> Result<Option<Deletion>> {
        let Some(file) = self.read_locked(at).await? else {
            return Ok(None);
        };
        let about = self
            .catalogue
            .borrow()
            .chats
            .get(at.key.as_str())
            .map(|entry| About::parse(&entry.about));
        let note = self
            .read_locked(&Location::of(&Table::memories(), &note_key(&at.key))?)
            .await?;
        let note = note.as_deref().map(String::from_utf8_lossy);
        let lineage = Some(self.catalogue.borrow().stamp_of(&at.key).lineage);
        let deletion = Deletion::of_chat(file, about.unwrap_or_default(), note.as_deref()).ok();
        Ok(deletion.map(|deletion| Deletion {
            lineage,
            ..deletion
        }))
    }

    /// `digest` is that of the chat's name.
    pub(super) async fn record_deletion(&self, digest: &str, deletion: &Deletion) -> Result<()> {
        // At its start, sync looks at a chat that is gone only if that has a ledger.
        let ledger = Location::of(&Table::ledgers(), digest)?;
        let lock = self.lock_value(&ledger).await?;
        if self.values.open(&ledger).await?.is_none() {
            self.values.replace(&ledger, &b"{}".to_vec()).await?;
        }
        drop(lock);
        let at = Location::of(&Table::deletes(), digest)?;
        let _lock = self.lock_value(&at).await?;
        let earlier = self.read_locked(&at).await?.unwrap_or_default();
        let earlier = String::from_utf8_lossy(&earlier);
        let line = deletion.to_line(&earlier, self.runtime.now());
        self.values
            .replace(&at, &format!("{earlier}{line}\n").into_bytes())
            .await
    }

    /// What the delete of a value covers if that is a memory note. `None` if there is no such value.
    pub(super) async fn removal_of(&self, at: &Location) -> Result<Option<Deletion>> {
        Ok(self.read_locked(at).await?.map(|value| Deletion {
            keys: vec![key_of(&String::from_utf8_lossy(&value))],
            note: Some(self.runtime.now() as u64),
            ..Deletion::default()
        }))
    }

    pub(super) async fn record_removal(&self, at: &Location, removal: &Deletion) -> Result<()> {
        if let Some(chat) = chat_of_note(&at.table, &at.key) {
            return self
                .record_deletion(&hex_digest(chat.as_bytes()), removal)
                .await;
        }
        let record = Location::of(&Table::removals(), &value_slot(&at.table, &at.key))?;
        let _lock = self.lock_value(&record).await?;
        // The random number tells two deletes in one millisecond apart.
        let text = format!("{} {}", self.runtime.now() as u64, self.random());
        self.values.replace(&record, &text.into_bytes()).await
    }
}
