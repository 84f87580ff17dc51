//! Turns the deletes of protocol 1 into deletions. Those said only that a chat was deleted, and left it to each
//! device's ledger to say what that covered.

use std::collections::HashSet;

use super::{
    chat::{Step, Visit, step, unreadable},
    items::ItemMark,
};
use crate::{chat::Deletion, files::Table};

/// Has an entry for each chat that version 0.2 deleted here and had yet to delete on the remote.
fn old_markers() -> Table {
    Table::internal("chats/deletions")
}

impl Visit<'_> {
    pub async fn take_over_own_delete(&mut self) -> Step<()> {
        if !self.syncer.has_own(old_markers(), &self.digest).await? {
            return Ok(Ok(()));
        }
        // What the upload of a delete held is what that delete had not seen.
        self.ledger.outgoing.take_if(|upload| upload.deletes);
        self.read_deletions().await?;
        let seen = self
            .ledger
            .marks()
            .map(ItemMark::id)
            .filter(|id| !self.ledger.joining.contains(id));
        if self.add_old_delete(seen.collect()) {
            let line = Vec::from_iter(self.deletions.new.pop());
            step!(self.store_deletions(line).await);
        }
        let key = self.digest.as_str().into();
        self.syncer
            .store
            .delete(old_markers(), vec![key])
            .await
            .map(Ok)
    }

    /// Another device's delete covers what the ledger has and the remote has no more.
    pub async fn take_over_other_delete(&mut self) -> Step<()> {
        if self.listing.deleted <= self.ledger.version || self.ledger.segments.is_empty() {
            return Ok(Ok(()));
        }
        step!(self.fetch_segments(&|_| true).await);
        if !self.is_whole() {
            // Without all of it, there is no telling what survived.
            return Err(unreadable());
        }
        self.read_deletions().await?;
        let left = self
            .segments
            .values()
            .flatten()
            .flat_map(|segment| &segment.items);
        let left: HashSet<u64> = left.map(|item| item.mark.id()).collect();
        let doomed = self
            .ledger
            .segments
            .iter()
            .filter(|(name, _)| !self.listing.spared.contains(name));
        let doomed = doomed.flat_map(|(_, marks)| marks).map(ItemMark::id);
        self.add_old_delete(doomed.filter(|id| !left.contains(id)).collect());
        Ok(Ok(()))
    }

    /// Tells whether it covers anything new.
    fn add_old_delete(&mut self, mut keys: Vec<u64>) -> bool {
        let all = self.deletions.all();
        keys.retain(|key| !all.covers(*key) && !all.has_revived(*key));
        let is_new = !keys.is_empty();
        if is_new {
            let deletion = Deletion {
                keys,
                lacks_messages: true,
                ..Deletion::default()
            };
            self.deletions.add(&deletion, self.syncer.runtime.now());
        }
        is_new
    }
}
