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
    items::digest,
};
use crate::{
    base::{error::Result, hex_digest},
    log::{DELETIONS, note_key},
    store::{FileInfo, Table},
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
    /// For each chat that has nothing to send, a digest of its name and of its files' sizes and times.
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
    pub is_scanned: bool,
    /// The names of chats that have changed here.
    pub changed: BTreeSet<Rc<str>>,
    /// From a scan, with whether each has work. Their hidden names need the key.
    found: Option<Vec<(Known, bool)>>,
    /// From the last scan, by name.
    marks: HashMap<Rc<str>, u64>,
    /// The rest go by hidden names.
    pub known: HashMap<String, Known>,
    pub due: BTreeSet<String>,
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

impl Syncer {
    /// Needs no network.
    pub(super) async fn scan(&self) -> Result<()> {
        if !self.work.borrow().is_loaded {
            let saved = self
                .tables
                .unless_damaged(self.tables.read_all(&state_table(), STATE).await)?;
            self.state
                .replace(serde_json::from_slice(&saved.unwrap_or_default()).unwrap_or_default());
            self.work.borrow_mut().is_loaded = true;
        }
        if std::mem::replace(&mut self.work.borrow_mut().is_scanned, true) {
            return Ok(());
        }
        let outcome = self.look_at_files().await;
        self.work.borrow_mut().is_scanned &= outcome.is_ok();
        outcome
    }

    async fn look_at_files(&self) -> Result<()> {
        let infos = async |table: Table| {
            Result::<HashMap<String, FileInfo>>::Ok(
                self.tables.file_infos(&table).await?.into_iter().collect(),
            )
        };
        let (chats, abouts, notes) = (
            infos(Table::chats()).await?,
            infos(Table::about()).await?,
            infos(Table::memories()).await?,
        );
        let mut ledgers: BTreeSet<String> = self
            .tables
            .keys(&Table::ledgers())
            .await?
            .into_iter()
            .collect();
        let deletions = self
            .tables
            .backend()
            .list(DELETIONS)
            .await?
            .unwrap_or_default();
        let deletions: BTreeSet<String> = deletions.into_iter().map(|entry| entry.name).collect();
        let (mut found, mut marks) = (Vec::new(), HashMap::new());
        for (name, info) in chats.iter().collect::<BTreeMap<_, _>>() {
            let files = [Some(info), abouts.get(name), notes.get(&note_key(name))]
                .map(|info| info.map(|info| (info.size, info.last_modified)));
            let (mark, digest) = (
                digest(format!("{name} {files:?}").as_bytes()),
                hex_digest(name.as_bytes()),
            );
            let has_ledger = ledgers.remove(&digest);
            let is_due = !has_ledger
                || deletions.contains(&digest)
                || !self.state.borrow().marks.contains(&mark);
            if is_due && has_ledger {
                self.settle_join(name, &digest).await?;
            }
            let name = Rc::<str>::from(name.as_str());
            marks.insert(name.clone(), mark);
            found.push((
                Known {
                    digest,
                    name: Some(name),
                },
                is_due,
            ));
        }
        found.extend(
            ledgers
                .into_iter()
                .map(|digest| (Known { digest, name: None }, true)),
        );
        let mut work = self.work.borrow_mut();
        work.unsaved += found.iter().filter(|(_, is_due)| *is_due).count();
        (work.found, work.marks) = (Some(found), marks);
        Ok(())
    }

    /// Adds what has changed here or in the index to the chats that are due.
    pub(super) async fn gather(&self, bucket: &Bucket, with_changes: bool) -> Result<()> {
        self.scan().await?;
        let scanned = self.work.borrow_mut().found.take();
        let is_whole = scanned.is_some();
        let mut found = scanned.unwrap_or_default();
        if with_changes {
            let changed = std::mem::take(&mut self.work.borrow_mut().changed).into_iter();
            found.extend(changed.map(|name| {
                (
                    Known {
                        digest: hex_digest(name.as_bytes()),
                        name: Some(name),
                    },
                    true,
                )
            }));
        }
        if is_whole {
            self.work.borrow_mut().known.clear();
        }
        for (chat, is_due) in found {
            let id = bucket.hidden_name("chat", &chat.digest).await?;
            let mut work = self.work.borrow_mut();
            work.due.extend(is_due.then(|| id.clone()));
            work.known.insert(id, chat);
        }
        let (state, work) = (self.state.borrow(), &mut *self.work.borrow_mut());
        for (id, listing) in &state.index.chats {
            // A chat that is gone without a delete, as at a sign-out, is fetched again.
            let is_gone = is_whole && !listing.objects.is_empty() && !work.known.contains_key(id);
            if is_gone || state.applied.get(id) != Some(&listing.version) {
                work.due.insert(id.clone());
            }
        }
        Ok(())
    }

    /// Has the next start look at the chat, even if its files are as they once were.
    pub(super) async fn unmark(&self, name: &str) -> Result<()> {
        self.work.borrow_mut().marks.remove(name);
        self.state.borrow_mut().marks.clear();
        let bytes = to_json(&*self.state.borrow())?;
        self.tables
            .write(&state_table(), STATE, &bytes, false)
            .await
    }

    /// Less often the larger the state is, so that a change costs the same in a store of any size.
    pub(super) async fn save_state(&self) -> Result<()> {
        let bytes = {
            let (mut state, mut work) = (self.state.borrow_mut(), self.work.borrow_mut());
            if work.unsaved <= state.index.chats.len() / 16
                || work.found.is_some()
                || !work.is_scanned
            {
                return Ok(());
            }
            let settled = work.known.iter().filter(|(id, _)| !work.due.contains(*id));
            let names = settled
                .filter_map(|(_, chat)| chat.name.as_ref())
                .filter(|name| !work.changed.contains(*name));
            state.marks = names
                .filter_map(|name| work.marks.get(name).copied())
                .collect();
            work.unsaved = 0;
            to_json(&*state)?
        };
        self.tables
            .write(&state_table(), STATE, &bytes, false)
            .await
    }
}
