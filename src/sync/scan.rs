//! Which chats have work, and the state that spares a device from looking at all of them at each start.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use serde::{Deserialize, Serialize};

use super::{
    Syncer,
    bucket::{Bucket, to_json},
    index::Index,
};
use crate::{
    base::{error::Result, hex_digest, number_digest},
    files::Table,
    store::{ChatList, ListedChat, Stamp},
};

const STATE: &str = "state";

/// An object to delete, once the index has reached the entry `from`.
#[derive(Serialize, Deserialize)]
pub struct Garbage {
    pub key: String,
    pub from: u64,
}

/// Only a cache, and saved now and then. The ledgers are what is relied on.
#[derive(Default, Serialize, Deserialize)]
pub struct ScanState {
    pub envelope: Vec<u8>,
    pub index: Index,
    /// By hidden name, the version of its listing that the chat has caught up with.
    pub applied: BTreeMap<String, u64>,
    /// The [`fingerprint`] of each chat that has nothing to send.
    pub marks: BTreeSet<u64>,
    pub garbage: Vec<Garbage>,
}

/// A chat that this store has, or had.
#[derive(Clone)]
pub struct Known {
    /// Of its name. Its ledger goes by this.
    pub digest: String,
    pub name: Option<Rc<str>>,
}

#[derive(Default)]
pub struct Work {
    is_loaded: bool,
    is_scanned: bool,
    list: ChatList,
    /// The chats that were found to have changed, each with whether it has work. Their hidden names need the key.
    found: Vec<(Known, bool)>,
    /// `found` has all the chats.
    is_whole: bool,
    /// The [`fingerprint`] of each chat that has nothing to send, by its name.
    pub settled: HashMap<Rc<str>, u64>,
    /// The rest go by hidden names.
    pub known: HashMap<String, Known>,
    pub due: BTreeSet<String>,
    /// The [`fingerprint`] of each chat as its last visit saw it.
    pub visited: HashMap<String, u64>,
    pub owes_checkpoint: bool,
    pub unsaved: usize,
}

impl Work {
    /// For a remote of which nothing can be assumed.
    pub fn start_afresh(&mut self) {
        self.is_scanned = false;
        self.known.clear();
        self.due.clear();
        self.unsaved += 1;
    }
}

fn state_table() -> Table {
    Table::internal("chats/sync")
}

/// Changes with each change to a chat, to its title or metadata, and to its note.
pub fn fingerprint(name: &str, stamp: Stamp, length: u64, edits: u32) -> u64 {
    number_digest(
        format!(
            "{name} {} {} {length} {edits}",
            stamp.lineage, stamp.revision
        )
        .as_bytes(),
    )
}

fn fingerprint_of(chat: &ListedChat) -> u64 {
    fingerprint(&chat.name, chat.stamp, chat.length, chat.edits)
}

impl Known {
    fn named(name: Rc<str>) -> Self {
        Self {
            digest: hex_digest(name.as_bytes()),
            name: Some(name),
        }
    }
}

impl Syncer {
    /// Finds the chats that have changed here. It needs no network.
    pub(super) async fn scan(&self) -> Result<()> {
        if !self.work.borrow().is_loaded {
            let saved = self.read_own(state_table(), STATE).await?;
            self.state
                .replace(serde_json::from_slice(&saved.unwrap_or_default()).unwrap_or_default());
            self.store.discover().await?;
            self.work.borrow_mut().is_loaded = true;
        }
        let cursor = self.work.borrow().list.cursor;
        let changes = self.store.changes_since(cursor).await?;
        let changed = self.work.borrow_mut().list.update(changes);
        if !self.work.borrow().is_scanned {
            return self.scan_all().await;
        }
        let work = &mut *self.work.borrow_mut();
        let is_settled = |name: &Rc<str>| {
            work.list
                .chats
                .get(name)
                .is_some_and(|chat| work.settled.get(name) == Some(&fingerprint_of(chat)))
        };
        let changed: Vec<_> = changed
            .into_iter()
            .filter(|name| !is_settled(name))
            .collect();
        for name in changed {
            work.settled.remove(&name);
            work.found.push((Known::named(name), true));
        }
        Ok(())
    }

    /// Compares all chats with the saved state, and finds the ledgers whose chats are gone.
    async fn scan_all(&self) -> Result<()> {
        let mut ledgers: BTreeSet<String> = self
            .store
            .keys(Table::ledgers())
            .await?
            .into_iter()
            .collect();
        let deletions: BTreeSet<String> = self
            .store
            .keys(Table::deletions())
            .await?
            .into_iter()
            .collect();
        let chats: BTreeMap<_, _> = self
            .work
            .borrow()
            .list
            .chats
            .values()
            .map(|chat| (chat.name.clone(), fingerprint_of(chat)))
            .collect();
        let (mut found, mut settled) = (Vec::new(), HashMap::new());
        for (name, mark) in chats {
            let chat = Known::named(name.clone());
            let has_ledger = ledgers.remove(&chat.digest);
            let is_due = !has_ledger
                || deletions.contains(&chat.digest)
                || !self.state.borrow().marks.contains(&mark);
            if !is_due {
                settled.insert(name, mark);
            } else if has_ledger {
                self.settle_join(&name, &chat.digest).await?;
            }
            found.push((chat, is_due));
        }
        found.extend(
            ledgers
                .into_iter()
                .map(|digest| (Known { digest, name: None }, true)),
        );
        let mut work = self.work.borrow_mut();
        work.unsaved += found.len() - settled.len();
        (work.found, work.settled, work.is_whole, work.is_scanned) = (found, settled, true, true);
        Ok(())
    }

    /// Adds what the last scan found, and what has changed in the index, to the chats that are due.
    pub(super) async fn gather(&self, bucket: &Bucket) -> Result<()> {
        if !self.work.borrow().is_scanned {
            self.scan().await?;
        }
        let (found, mut ids) = (self.work.borrow().found.clone(), Vec::new());
        for (chat, _) in &found {
            ids.push(bucket.hidden_name("chat", &chat.digest).await?);
        }
        let (state, work) = (self.state.borrow(), &mut *self.work.borrow_mut());
        let is_whole = std::mem::take(&mut work.is_whole);
        work.found.clear();
        if is_whole {
            work.known.clear();
        }
        for (id, (chat, is_due)) in ids.into_iter().zip(found) {
            work.due.extend(is_due.then(|| id.clone()));
            work.known.insert(id, chat);
        }
        for (id, listing) in &state.index.chats {
            // A chat that is gone without a delete, as at a sign-out, is fetched again.
            let is_gone = is_whole && !listing.objects.is_empty() && !work.known.contains_key(id);
            if is_gone || state.applied.get(id) != Some(&listing.version) {
                work.due.insert(id.clone());
            }
        }
        Ok(())
    }

    /// Notes that a chat is in step with its listing.
    pub(super) fn settle(&self, id: &str) {
        let (state, work) = (&mut *self.state.borrow_mut(), &mut *self.work.borrow_mut());
        if let Some(version) = state.index.chats.get(id).map(|listing| listing.version) {
            state.applied.insert(id.to_owned(), version);
        }
        let name = work.known.get(id).and_then(|chat| chat.name.clone());
        work.settled.extend(name.zip(work.visited.remove(id)));
        work.due.remove(id);
        work.unsaved += 1;
    }

    /// The state is saved less often the larger it is, so that a change costs the same in a store of any size.
    pub(super) async fn save_state(&self) -> Result<()> {
        let bytes = {
            let (mut state, mut work) = (self.state.borrow_mut(), self.work.borrow_mut());
            if work.unsaved <= state.index.chats.len() / 16 || !work.is_scanned {
                return Ok(());
            }
            state.marks = work.settled.values().copied().collect();
            work.unsaved = 0;
            to_json(&*state)?
        };
        self.store
            .write(state_table(), STATE.into(), bytes.into())
            .await
    }
}
