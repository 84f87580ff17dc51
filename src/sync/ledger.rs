//! What a device knows the remote to have of one chat. It holds no text, and losing it costs only a fetch.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Syncer,
    bucket::to_json,
    items::{ItemMark, Sort},
};
use crate::{base::error::Result, files::Table};

/// By a segment's name, its items.
pub type Segments = BTreeMap<String, Vec<ItemMark>>;

/// The segments of a change that may or may not have reached the feed.
#[derive(Default, Serialize, Deserialize)]
pub struct Upload {
    pub segments: Segments,
    /// Protocol 1 said so of the upload of a delete.
    #[serde(default, skip_serializing)]
    pub deletes: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub space: String,
    /// The scrubs of the chat's listing have been dealt with up to this version.
    pub version: u64,
    pub segments: Segments,
    pub outgoing: Option<Upload>,
    /// The place and the id of the last note that the chat had. Another note here was made after it.
    pub note: (u64, u64),
    /// The [`crate::store::Slice::restored_at`] that the chat had when it was last looked at.
    pub restored_at: u64,
    /// Protocol 1 listed the items here that may not have reached the chat yet.
    #[serde(skip_serializing)]
    pub joining: Vec<u64>,
}

impl Ledger {
    /// Adds the uploads among `lines`, each of which but the last is known to have got through. Tells whether there were any.
    fn take_in(&mut self, lines: &[u8]) -> bool {
        let mut has_any = false;
        for upload in lines
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<Upload>(line).ok())
        {
            let notes = upload
                .segments
                .values()
                .flatten()
                .filter(|mark| mark.sort() == Sort::Note);
            self.note = notes.map(ItemMark::rank).fold(self.note, Ord::max);
            self.segments
                .extend(self.outgoing.replace(upload).unwrap_or_default().segments);
            has_any = true;
        }
        has_any
    }

    pub fn marks(&self) -> impl Iterator<Item = &ItemMark> {
        let outgoing = self
            .outgoing
            .iter()
            .flat_map(|upload| upload.segments.values());
        self.segments.values().chain(outgoing).flatten()
    }
}

impl Syncer {
    /// The ledger takes in the uploads that were noted beside it, so that it can be changed freely.
    pub(super) async fn read_ledger(&self, digest: &str) -> Result<Option<Ledger>> {
        let ledger = self.read_own(Table::ledgers(), digest).await?;
        let mut ledger: Option<Ledger> =
            ledger.map(|bytes| serde_json::from_slice(&bytes).unwrap_or_default());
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
        self.write_own(Table::ledgers(), digest, to_json(ledger)?)
            .await
    }
}
