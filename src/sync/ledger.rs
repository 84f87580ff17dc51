//! What a device knows the remote to have of one chat. It holds no text, and is written before the step
//! that it describes, so that a kill never makes an old item look new.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Syncer, bucket::to_json, items::ItemMark, local::Local};
use crate::{
    base::error::Result,
    files::{Table, unless_damaged},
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

/// An upload that is noted beside the ledger, where it costs the same however long the chat is.
#[derive(Serialize, Deserialize)]
pub struct Push {
    /// The token of the upload before it, which is known to have got through.
    pub after: Option<String>,
    pub upload: Upload,
}

impl Ledger {
    pub fn token(&self) -> Option<String> {
        self.outgoing.as_ref().map(|upload| upload.token.clone())
    }

    /// Adds those of `lines` that are pushes which follow on from it. Tells whether there were any.
    fn take_in(&mut self, lines: &[u8]) -> bool {
        let before = self.token();
        for line in lines.split(|byte| *byte == b'\n') {
            if let Some(push) = serde_json::from_slice::<Push>(line)
                .ok()
                .filter(|push| push.after == self.token())
            {
                let sent = self.outgoing.replace(push.upload);
                self.segments
                    .extend(sent.into_iter().flat_map(|upload| upload.segments));
            }
        }
        self.token() != before
    }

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
    /// One of sync's own files. One that is damaged counts as missing.
    pub(super) async fn read_own(&self, table: Table, key: &str) -> Result<Option<Vec<u8>>> {
        let read = unless_damaged(
            self.runtime.as_ref(),
            self.store.read(table, key.into(), None).await,
        )?;
        Ok(read.map(|(_, bytes)| bytes.into_vec()))
    }

    pub(super) async fn has_own(&self, table: Table, key: &str) -> Result<bool> {
        Ok(self
            .store
            .read(table, key.into(), Some(0..0))
            .await?
            .is_some())
    }

    /// The ledger takes in the pushes that were noted beside it, so that it can be changed freely.
    pub(super) async fn read_ledger(&self, digest: &str) -> Result<Option<Ledger>> {
        let ledger = self.read_own(Table::ledgers(), digest).await?;
        let mut ledger: Option<Ledger> =
            ledger.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if let Some(pushes) = self.read_own(Table::pushes(), digest).await? {
            if let Some(ledger) = &mut ledger
                && ledger.take_in(&pushes)
            {
                self.write_ledger(digest, ledger).await?;
            }
            self.store
                .delete(Table::pushes(), vec![digest.into()])
                .await?;
        }
        Ok(ledger)
    }

    pub(super) async fn write_ledger(&self, digest: &str, ledger: &Ledger) -> Result<()> {
        self.store
            .write(Table::ledgers(), digest.into(), to_json(ledger)?.into())
            .await
    }

    /// Whether the chat was deleted here, and that has yet to spread.
    pub(super) async fn is_deleted(&self, digest: &str) -> Result<bool> {
        self.has_own(Table::deletions(), digest).await
    }

    /// The ledger goes first, since a delete that is noted without one removes nothing.
    pub(super) async fn forget(&self, digest: &str, with_deletion: bool) -> Result<()> {
        self.store
            .delete(Table::ledgers(), vec![digest.into()])
            .await?;
        match with_deletion {
            true => {
                self.store
                    .delete(Table::deletions(), vec![digest.into()])
                    .await
            }
            false => Ok(()),
        }
    }

    /// After a kill in a join, finds out what of it the chat has, while that can still be told.
    pub(super) async fn settle_join(&self, name: &str, digest: &str) -> Result<()> {
        // A join is preceded by a look at the ledger, which leaves no pushes beside it.
        if self.has_own(Table::pushes(), digest).await? {
            return Ok(());
        }
        let Some(mut ledger) = self
            .read_ledger(digest)
            .await?
            .filter(|ledger| !ledger.joining.is_empty())
        else {
            return Ok(());
        };
        // A chat that cannot be read is reported when its turn comes.
        if let Ok(local) = async { Local::parse(self.read_chat(name).await?, &ledger) }.await {
            let present: HashSet<u64> = local.items.iter().map(|item| item.mark.id()).collect();
            ledger.joining.retain(|id| !present.contains(id));
            self.write_ledger(digest, &ledger).await?;
        }
        Ok(())
    }
}
