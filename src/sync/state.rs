//! What sync has in memory, and the part of it that is saved to spare the next start some work.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use serde::{Deserialize, Serialize};

use super::{
    Syncer, attachments::Download, bucket::to_json, garbage::Garbage, index::Index, items::Segment,
};
use crate::{
    base::{
        error::{Error, Result},
        hex_digest,
    },
    files::{Table, unless_damaged},
    store::ChatList,
};

const STATE: &str = "state";

/// Only a cache, and saved now and then. The ledgers and the deletes are what is relied on.
#[derive(Default, Serialize, Deserialize)]
pub struct SavedState {
    /// The space of the remote that it describes.
    pub space: String,
    pub index: Index,
    /// Each chat's hidden name maps to the version of its listing that it has caught up with.
    pub applied: BTreeMap<String, u64>,
    /// The [`super::scan::fingerprint`] of each chat that has no text to send.
    pub marks: BTreeSet<u64>,
    /// The hidden names of the chats that may have attachments to send or to fetch.
    pub transfers: BTreeSet<String>,
    /// The digests of those that have some to send.
    pub uploads: BTreeSet<String>,
    /// The objects to delete, by their keys.
    pub garbage: BTreeMap<String, Garbage>,
    pub audited_at: Option<f64>,
}

/// A chat or a value that this store has, or had.
#[derive(Clone)]
pub struct Known {
    /// The digest of a chat's name, or a value's [`crate::store::value_slot`]. Sync's own files go by this.
    pub digest: String,
    /// The chat's name or the value's key, unless that is gone.
    pub name: Option<Rc<str>>,
    /// Only a value has a table.
    pub table: Option<Table>,
}

#[derive(Default)]
pub struct Work {
    pub is_loaded: bool,
    pub is_scanned: bool,
    /// How often the state has started afresh.
    pub starts: u32,
    pub list: ChatList,
    /// The chats and the values that have changed here, until a scan has looked at them. No key means all of a table.
    pub touched: BTreeSet<Rc<str>>,
    pub touched_values: Vec<(Table, Option<Rc<str>>)>,
    /// The locks of the services that were found to ask for a claim in this exchange.
    pub askers: Vec<Rc<str>>,
    /// What the scans have found, each with whether it has work. Their hidden names need the key.
    pub found: Vec<(Known, bool)>,
    /// `found` has all that the store has.
    pub is_whole: bool,
    /// The [`super::scan::fingerprint`] of each chat that has no text to send, by its name.
    pub settled: HashMap<Rc<str>, u64>,
    /// The digests of what has changed here since it was last in step.
    pub unsent: BTreeSet<String>,

    /// The fields from here on go by hidden names.
    pub known: HashMap<String, Known>,
    pub due: BTreeSet<String>,
    /// A chat that is due is urgent if it has changed here since sync started, and then goes before all others.
    pub urgent: BTreeSet<String>,
    /// The chats that are being visited, or whose changes wait for their entry.
    pub active: BTreeSet<String>,
    /// The [`super::scan::fingerprint`] of each chat as its last visit saw it.
    pub visited: HashMap<String, u64>,
    /// The chats that have been settled since their transfer last looked at them, and so may name more attachments.
    pub just_settled: BTreeSet<String>,
    /// A digest of each chat's version and attachments, as they were when none was left to transfer.
    pub transferred: HashMap<String, u64>,
    /// What was fetched before a failure, so that the next try goes on from there.
    pub fetched: HashMap<String, BTreeMap<String, Option<Segment>>>,
    pub downloads: HashMap<String, Download>,
    /// Why each chat is held up, and why its attachments are.
    pub problems: BTreeMap<String, Error>,
    pub file_problems: BTreeMap<String, Error>,

    /// The next three fields are of the exchange under way.
    pub has_pulled: bool,
    pub has_worked: bool,
    /// The failure that ends it.
    pub halted: Option<Error>,

    /// When an attachment was last found to be on its way from another device.
    pub expected_at: Option<f64>,
    pub has_written: bool,
    pub owes_checkpoint: bool,
    pub unsaved: usize,
    pub must_save: bool,
}

impl Known {
    pub fn chat(name: Rc<str>) -> Self {
        Self {
            digest: hex_digest(name.as_bytes()),
            name: Some(name),
            table: None,
        }
    }

    pub fn gone_chat(digest: String) -> Self {
        Self {
            digest,
            name: None,
            table: None,
        }
    }
}

impl Syncer {
    /// One of sync's own files. One that is damaged counts as missing.
    pub(super) async fn read_own(&self, table: Table, key: &str) -> Result<Option<Vec<u8>>> {
        let read = self.store.read(table, key.into(), None).await;
        Ok(unless_damaged(self.runtime.as_ref(), read)?.map(|(_, bytes)| bytes.into_vec()))
    }

    /// The size of one of sync's own files. One that is damaged counts as missing.
    pub(super) async fn own_size(&self, table: Table, key: &str) -> Result<Option<u64>> {
        let read = self.store.read(table, key.into(), Some(0..0)).await;
        Ok(unless_damaged(self.runtime.as_ref(), read)?.map(|(file, _)| file.size))
    }

    pub(super) async fn has_own(&self, table: Table, key: &str) -> Result<bool> {
        Ok(self.own_size(table, key).await?.is_some())
    }

    pub(super) async fn write_own(&self, table: Table, key: &str, bytes: Vec<u8>) -> Result<()> {
        self.store.write(table, key.into(), bytes.into()).await
    }

    /// Forgets all that was known of the remote, but for its space.
    pub(super) fn start_afresh(&self) {
        let (mut state, mut work) = (self.state.borrow_mut(), self.work.borrow_mut());
        *state = SavedState {
            space: std::mem::take(&mut state.space),
            ..SavedState::default()
        };
        (work.is_scanned, work.must_save, work.starts) = (false, true, work.starts + 1);
        work.transferred.clear();
        work.problems.clear();
        work.file_problems.clear();
    }

    pub(super) async fn load_state(&self) -> Result<()> {
        let saved = self
            .read_own(Table::remote(), STATE)
            .await?
            .unwrap_or_default();
        self.state
            .replace(serde_json::from_slice(&saved).unwrap_or_default());
        Ok(())
    }

    /// The state is saved less often the larger it is, so that a change costs the same in a store of any size.
    pub(super) async fn save_state(&self) -> Result<()> {
        let bytes = {
            let (mut state, mut work) = (self.state.borrow_mut(), self.work.borrow_mut());
            let objects: usize = state
                .index
                .chats
                .values()
                .map(|listing| listing.objects.len())
                .sum();
            let is_due = work.must_save || work.unsaved > objects / 16;
            if !is_due || !work.is_scanned || work.is_whole || self.bucket.borrow().is_none() {
                return Ok(());
            }
            state.marks = work.settled.values().copied().collect();
            (work.unsaved, work.must_save) = (0, false);
            to_json(&*state)?
        };
        // The folder's being there says that the store syncs, which a store that was cleared meanwhile does not.
        match self.own_keyring().await? {
            Some(_) => self.write_own(Table::remote(), STATE, bytes).await,
            None => Ok(()),
        }
    }
}
