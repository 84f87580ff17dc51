//! What a device knows the remote to have of one chat. It holds no text, and is written before the step
//! that it describes, so that a kill never makes an old item look new.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Syncer, bucket::to_json, items::ItemMark};
use crate::{
    base::error::Result,
    log::{DELETIONS, deletion_note},
    store::Table,
};

/// By a segment's name, its items.
pub type Segments = BTreeMap<String, Vec<ItemMark>>;

/// A change that may or may not have reached the feed.
#[derive(Serialize, Deserialize)]
pub struct Upload {
    pub token: String,
    pub segments: Segments,
    pub deletes: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    pub space: String,
    /// Of the listing whose deletes and scrubs have been dealt with.
    pub version: u64,
    pub segments: Segments,
    /// The ids in those that may not have reached the chat yet.
    pub joining: Vec<u64>,
    pub outgoing: Option<Upload>,
}

impl Ledger {
    pub fn marks(&self) -> impl Iterator<Item = &ItemMark> {
        self.segments.values().flatten()
    }

    /// What a delete on this device removes.
    pub fn seen(&self) -> HashSet<u64> {
        // What a delete sends is what it had not seen.
        let sent = self
            .outgoing
            .iter()
            .filter(|outgoing| !outgoing.deletes)
            .flat_map(|outgoing| outgoing.segments.values().flatten());
        let mut seen: HashSet<u64> = self.marks().chain(sent).map(ItemMark::id).collect();
        for id in &self.joining {
            seen.remove(id);
        }
        seen
    }
}

impl Syncer {
    pub(super) async fn read_ledger(&self, digest: &str) -> Result<Option<Ledger>> {
        let bytes = self
            .tables
            .unless_damaged(self.tables.read_all(&Table::ledgers(), digest).await)?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    pub(super) async fn write_ledger(&self, digest: &str, ledger: &Ledger) -> Result<()> {
        self.tables
            .write(&Table::ledgers(), digest, &to_json(ledger)?, false)
            .await
    }

    /// Whether the chat was deleted here, and that has yet to spread.
    pub(super) async fn is_deleted(&self, digest: &str) -> Result<bool> {
        Ok(self
            .tables
            .backend()
            .open(&format!("{DELETIONS}/{digest}"))
            .await?
            .is_some())
    }

    /// Takes back the note of a delete that a kill cut short, which has left the chat here. Spreading that delete
    /// and then sending the chat as a new one would bring back what other devices have deleted.
    pub(super) async fn settle_deletion(&self, name: &str, digest: &str) -> Result<()> {
        if !self.is_deleted(digest).await? {
            return Ok(());
        }
        let (log, path) = (
            self.tables.lock_log(name, None).await?,
            format!("{DELETIONS}/{digest}"),
        );
        let note = self.tables.read_record(&path).await?;
        if log.reader().is_none() || !deletion_note(log.stamp()).starts_with(&note) {
            return Ok(());
        }
        // The title and the memory note go before the chat, so they are fetched again.
        if let Some(mut ledger) = self.read_ledger(digest).await? {
            let sent = ledger
                .outgoing
                .iter()
                .flat_map(|upload| upload.segments.values().flatten());
            let records: Vec<_> = ledger
                .marks()
                .chain(sent)
                .filter(|mark| !mark.is_of_log())
                .map(ItemMark::id)
                .collect();
            ledger.joining.extend(records);
            self.write_ledger(digest, &ledger).await?;
        }
        self.unmark(name).await?;
        self.tables.backend().remove(&path, false).await.map(drop)
    }

    /// The ledger first, since a delete that is noted without one removes nothing.
    pub(super) async fn forget(&self, digest: &str, with_deletion: bool) -> Result<()> {
        self.tables.delete(&Table::ledgers(), digest).await?;
        if with_deletion {
            self.tables
                .backend()
                .remove(&format!("{DELETIONS}/{digest}"), false)
                .await?;
        }
        Ok(())
    }

    /// After a kill in a join, finds out what of it the chat has, while that can still be told.
    pub(super) async fn settle_join(&self, name: &str, digest: &str) -> Result<()> {
        let Some(mut ledger) = self
            .read_ledger(digest)
            .await?
            .filter(|ledger| !ledger.joining.is_empty())
        else {
            return Ok(());
        };
        let log = self.tables.open_log(name).await?;
        // A chat that cannot be read is reported when its turn comes.
        if let Ok(local) = async { self.read_files(name, &log).await?.parse(&ledger) }.await {
            let present: HashSet<u64> = local.items.iter().map(|item| item.mark.id()).collect();
            ledger.joining.retain(|id| !present.contains(id));
            self.write_ledger(digest, &ledger).await?;
        }
        Ok(())
    }
}
