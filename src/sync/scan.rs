//! Finds the chats and values that have work, on this device and in the index.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use super::{
    Syncer,
    bucket::Bucket,
    state::{Known, Work},
};
use crate::{
    base::{error::Result, number_digest},
    files::Table,
    store::{CLAIM_LOCKS, ListedChat, Stamp},
};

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

impl Syncer {
    /// How many chats and values have changes that the remote may lack. It needs no network.
    pub async fn count_unsent(&self) -> Result<usize> {
        self.scan().await.map(|()| self.unsent())
    }

    /// Gives what [`Self::count_unsent`] would, as of the last scan.
    pub fn unsent(&self) -> usize {
        let (state, work) = (self.state.borrow(), self.work.borrow());
        let touched = work.touched.iter().filter(|name| !is_settled(&work, name));
        let others: BTreeSet<_> = touched
            .map(|name| Known::chat(name.clone()).digest)
            .chain(state.uploads.iter().cloned())
            .collect();
        work.unsent.len() + others.difference(&work.unsent).count()
    }

    /// Finds what has changed here. It needs no network.
    pub(super) async fn scan(&self) -> Result<()> {
        let _place = self.scan_order.join().served().await;
        if !self.work.borrow().is_loaded {
            // What was sent to one remote says nothing of the next.
            if !self.setup.moves {
                self.load_state().await?;
            }
            self.store.discover().await?;
            self.work.borrow_mut().is_loaded = true;
        }
        let cursor = self.work.borrow().list.cursor;
        let changes = self.store.changes_since(cursor).await?;
        let changed = self.work.borrow_mut().list.update(changes);
        self.work.borrow_mut().touched.extend(changed);
        if !self.work.borrow().is_scanned {
            self.scan_all().await?;
        }
        let askers = self.store.locks().held(CLAIM_LOCKS).await?;
        self.scan_values().await?;

        // A visit's own writes are changes too, so a chat is looked at only once its visit is over.
        let work = &mut *self.work.borrow_mut();
        let active = work
            .active
            .iter()
            .filter_map(|id| work.known.get(id)?.name.clone());
        let active: BTreeSet<Rc<str>> = active.collect();
        for name in std::mem::take(&mut work.touched) {
            if active.contains(&name) {
                work.touched.insert(name);
            } else if !is_settled(work, &name) {
                work.settled.remove(&name);
                let chat = Known::chat(name);
                work.unsent.insert(chat.digest.clone());
                work.found.push((chat, true));
            }
        }
        for lock in askers {
            let name = lock.split_once('/').map(|(_, name)| Rc::from(name));
            if let Some(name) =
                name.filter(|name| !active.contains(name) && !work.askers.contains(&lock))
            {
                work.found.push((Known::chat(name), true));
                work.askers.push(lock);
            }
        }
        Ok(())
    }

    /// Compares all chats with the saved state, and finds the ledgers and deletes whose chats are gone.
    async fn scan_all(&self) -> Result<()> {
        let starts = self.work.borrow().starts;
        let (ledgers, deletes) = (
            self.store.keys(Table::ledgers()).await?,
            self.store.keys(Table::deletes()).await?,
        );
        // A chat that is gone keeps its ledger only until its delete has been sent.
        let deletes = deletes.into_iter().map(|digest| (digest, false));
        let mut gone: BTreeMap<_, _> = deletes
            .chain(ledgers.into_iter().map(|digest| (digest, true)))
            .collect();
        let (state, work) = (self.state.borrow(), &mut *self.work.borrow_mut());
        let (mut found, mut settled) = (Vec::new(), HashMap::new());
        for listed in work.list.chats.values() {
            let (chat, mark) = (Known::chat(listed.name.clone()), fingerprint_of(listed));
            gone.remove(&chat.digest);
            let is_due = !state.marks.contains(&mark);
            settled.extend((!is_due).then(|| (listed.name.clone(), mark)));
            found.push((chat, is_due));
        }
        found.extend(
            gone.into_iter()
                .map(|(digest, is_due)| (Known::gone_chat(digest), is_due)),
        );
        let due = found.iter().filter(|(_, is_due)| *is_due);
        work.unsent = due.map(|(chat, _)| chat.digest.clone()).collect();
        work.unsaved += work.unsent.len();
        work.touched.clear();
        work.touched_values = self
            .setup
            .tables
            .iter()
            .map(|table| (table.clone(), None))
            .collect();
        (work.found, work.settled, work.is_whole) = (found, settled, true);
        work.is_scanned = work.starts == starts;
        Ok(())
    }

    /// Adds what the scans have found, and what has changed in the index, to the chats that are due.
    pub(super) async fn gather(&self, bucket: &Bucket) -> Result<()> {
        let _place = self.scan_order.join().served().await;
        let (found, mut ids) = (self.work.borrow().found.clone(), Vec::new());
        for (chat, _) in &found {
            ids.push(bucket.hidden_name("chat", &chat.digest).await?);
        }
        let (state, work) = (self.state.borrow(), &mut *self.work.borrow_mut());
        let is_whole = std::mem::take(&mut work.is_whole);
        work.found.clear();
        if is_whole {
            work.known.clear();
            work.due.clear();
        }
        for (id, (chat, is_due)) in ids.into_iter().zip(found) {
            if is_due
                || !state.applied.contains_key(&id) && (chat.name.is_none() || chat.table.is_some())
            {
                work.due.insert(id.clone());
                work.urgent.extend((!is_whole).then(|| id.clone()));
            }
            work.known.insert(id, chat);
        }
        for (id, listing) in &state.index.chats {
            // What is gone without a delete, as at a sign-out, is fetched again.
            let is_gone = is_whole
                && listing.segments().next().is_some()
                && work.known.get(id).is_none_or(|known| known.name.is_none());
            let is_wanted = || {
                listing
                    .value
                    .as_ref()
                    .is_none_or(|(slot, _)| self.table_of(slot).is_some())
            };
            if (is_gone || state.applied.get(id) != Some(&listing.version)) && is_wanted() {
                work.due.insert(id.clone());
            }
        }
        Ok(())
    }

    /// Notes that a chat is in step with this version of its listing, but for its attachments.
    pub(super) fn settle(&self, id: &str, version: u64) {
        let (state, work) = (&mut *self.state.borrow_mut(), &mut *self.work.borrow_mut());
        let (chat, listing) = (work.known.get(id), state.index.chats.get(id));
        if listing.is_some() {
            state.applied.insert(id.to_owned(), version);
        }
        if let Some(Known { digest, name, .. }) = chat {
            work.settled
                .extend(name.clone().zip(work.visited.remove(id)));
            work.unsent.remove(digest);
            let (files, device) = (
                Vec::from_iter(listing.iter().flat_map(|it| it.files())),
                self.device(),
            );
            if files
                .iter()
                .any(|file| file.is_pending && *file.writer == *device)
            {
                state.uploads.insert(digest.clone());
            }
            if !files.is_empty() {
                state.transfers.insert(id.to_owned());
                work.just_settled.insert(id.to_owned());
            }
        }
        work.due.remove(id);
        work.urgent.remove(id);
        work.problems.remove(id);
        (work.unsaved, work.has_worked) = (work.unsaved + 1, true);
    }
}

fn is_settled(work: &Work, name: &Rc<str>) -> bool {
    let chat = work.list.chats.get(name);
    chat.is_some_and(|chat| work.settled.get(name) == Some(&fingerprint_of(chat)))
}
