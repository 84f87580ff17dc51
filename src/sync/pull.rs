//! Fetching what the remote has of a chat and this device lacks, and joining it.

use std::{collections::HashSet, rc::Rc};

use super::{
    CONFLICT,
    chat::{Outcome, Step, Visit, step, unreadable},
    index::{ChatUpdate, Object},
    items::{Item, ItemMark, Sort, about_in, attachments_in, has_sort, of_sort, rows_of},
    local::Local,
};
use crate::{
    base::{
        Bytes,
        error::{Kind, Result},
        hex_digest,
    },
    chat::{ChatCopy, RowSet},
    store::{self, Change, Joined, join_into},
};

pub fn check_one_kind(name: &str, items: &[Item]) -> Result<()> {
    if has_sort(items, Sort::Row) && has_sort(items, Sort::Turn) {
        return Err(CONFLICT.error(format!(
            "{name} is a session's chat on one device and a service's on another; fork it and delete it on this one"
        )));
    }
    Ok(())
}

impl Visit<'_> {
    /// Whether another device deleted the chat since this one last looked.
    pub fn was_deleted(&self) -> bool {
        self.listing.deleted > self.ledger.version && !self.ledger.segments.is_empty()
    }

    pub fn has_news(&self) -> bool {
        self.was_deleted()
            || self.segments.values().any(Option::is_some)
            || self.files.values().any(Option::is_some)
    }

    /// An object that cannot be read has usually been merged away. If the feed takes this change, it has not.
    fn reporting_losses<'b>(&self, names: impl Iterator<Item = &'b String>) -> Result<(), Outcome> {
        let lost: Vec<_> = names
            .filter(|name| {
                self.listing
                    .find(name)
                    .is_some_and(|object| !object.is_lost)
            })
            .cloned()
            .collect();
        match lost.is_empty() {
            true => Ok(()),
            false => Err(Outcome::Change(Box::new(ChatUpdate {
                lost,
                ..self.new_change()
            }))),
        }
    }

    /// Tells whether any had not been asked for before.
    pub async fn fetch_segments(&mut self, is_wanted: &dyn Fn(&Object) -> bool) -> Step<bool> {
        let count = self.segments.len();
        for object in self.listing.segments().filter(|object| is_wanted(object)) {
            if !self.segments.contains_key(&object.name) {
                let segment = self
                    .bucket
                    .get(&self.bucket.object_key(self.id, &object.name))
                    .await?;
                self.segments.insert(object.name.clone(), segment.found());
            }
        }
        let unread = self
            .segments
            .iter()
            .filter(|(_, segment)| segment.is_none());
        Ok(self
            .reporting_losses(unread.map(|(name, _)| name))
            .map(|()| self.segments.len() > count))
    }

    /// The segments that are new, or have something that the chat has lost, and the attachments that it lacks.
    /// Tells whether that was anything.
    pub async fn fetch_for(&mut self, local: &Local) -> Step<bool> {
        let (own, joining): (_, HashSet<_>) =
            (local.versions(), self.ledger.joining.iter().collect());
        let is_here = |mark: &ItemMark| {
            own.contains(&mark.version())
                || (local.stored.exists && !mark.is_of_log() && !joining.contains(&mark.id()))
        };
        let had = self
            .ledger
            .segments
            .iter()
            .filter(|(_, marks)| !self.was_deleted() && marks.iter().all(is_here));
        let had: HashSet<String> = had.map(|(name, _)| name.clone()).collect();
        let has_more = step!(
            self.fetch_segments(&|object| !had.contains(&object.name))
                .await
        );

        let count = self.files.len();
        let is_unchanged = self.segments.is_empty() && self.ledger.version == self.listing.version;
        if !is_unchanged || self.listing.objects.iter().any(|object| object.is_lost) {
            for id in attachments_in(&self.fetched()).union(&local.rows.attachments()) {
                self.fetch_attachment(id).await?;
            }
        }
        let unread = self.files.iter().filter(|(_, content)| content.is_none());
        Ok(self
            .reporting_losses(unread.map(|(name, _)| name))
            .map(|()| has_more || self.files.len() > count))
    }

    async fn fetch_attachment(&mut self, id: &Rc<str>) -> Result<()> {
        if self.syncer.store.has_attachment(id.clone()).await? {
            return Ok(());
        }
        let tag = self.tag_of(id).await?;
        if let Some(object) = self
            .listing
            .file(&tag)
            .filter(|object| !self.files.contains_key(&object.name))
        {
            let content = self
                .bucket
                .get_bytes(&self.bucket.object_key(self.id, &object.name))
                .await?
                .found();
            let content = content.filter(|content| hex_digest(content) == **id);
            self.files.insert(
                object.name.clone(),
                content.map(|content| Bytes(self.syncer.runtime.buffer(&[&content]))),
            );
        }
        Ok(())
    }

    pub fn attachment(&self, id: &str) -> Option<Bytes> {
        self.files
            .get(&self.listing.file(self.tags.get(id)?)?.name)?
            .clone()
    }

    pub async fn join(&mut self, name: &str) -> Step<()> {
        let (was_deleted, fetched) = (self.was_deleted(), self.fetched());
        if was_deleted && self.segments.values().any(Option::is_none) {
            // Without all of it, there is no telling what survived.
            return Err(unreadable());
        }
        let (turn, chat) = step!(self.hold(name).await);
        let seen = self.ledger.seen();
        for (name, segment) in &self.segments {
            let marks = segment
                .iter()
                .flat_map(|segment| &segment.items)
                .map(|item| item.mark);
            self.ledger
                .segments
                .extend(segment.as_ref().map(|_| (name.clone(), marks.collect())));
        }
        let local = Local::parse(chat, &self.ledger)?;
        if !was_deleted {
            check_one_kind(name, &[&local.items[..], &fetched].concat())?;
        }
        let present: HashSet<u64> = local.items.iter().map(|item| item.mark.id()).collect();
        let new = fetched
            .iter()
            .map(|item| item.mark.id())
            .filter(|id| !present.contains(id) && !seen.contains(id));
        self.ledger.joining.extend(new);
        self.ledger.joining.sort_unstable();
        self.ledger.joining.dedup();
        self.save_ledger().await?;

        let records = match was_deleted {
            true => step!(self.apply_deletion(name, local, fetched).await),
            false => step!(
                self.add(name, local, &fetched)
                    .await
                    .map(|added| added.map(|()| fetched))
            ),
        };
        drop(turn);
        match self.join_records(name, &records).await {
            // It was deleted just now, after its rows could be seen.
            Err(error) if error.kind() == Some(Kind::NotFound) => {}
            joined => joined?,
        }
        self.ledger.joining.clear();
        self.catch_up();
        self.save_ledger().await.map(Ok)
    }

    /// The ledger then describes the listing, and no earlier one.
    pub fn catch_up(&mut self) {
        let listing = &self.listing;
        self.ledger
            .segments
            .retain(|name, _| listing.find(name).is_some());
        self.ledger.version = listing.version;
    }

    async fn join_records(&self, name: &str, items: &[Item]) -> Result<()> {
        let store = &self.syncer.store;
        store.join_about(name, about_in(items)).await?;
        for note in of_sort(items, Sort::Note) {
            store
                .join_note(self.syncer.runtime.as_ref(), name, note.text.clone())
                .await?;
        }
        Ok(())
    }

    /// Ends the visit if the chat has changed since it was read.
    pub async fn commit(&self, change: Change) -> Step<()> {
        Ok(match self.syncer.store.commit_one(change).await? {
            store::Outcome::Done(_) => Ok(()),
            store::Outcome::Outdated => Err(Outcome::Again),
        })
    }

    pub async fn add_rows(&self, name: &str, local: Local, rows: RowSet) -> Step<()> {
        let (store, runtime) = (self.syncer.store.as_ref(), self.syncer.runtime.as_ref());
        let (at, copies) = (
            (name, local.stored.version),
            (local.copy, ChatCopy::Service(rows)),
        );
        Ok(
            match join_into(store, runtime, at, copies, &async |id: &str| {
                Ok(self.attachment(id))
            })
            .await?
            {
                Joined::Outdated => Err(Outcome::Again),
                _ => Ok(()),
            },
        )
    }

    async fn add(&self, name: &str, local: Local, fetched: &[Item]) -> Step<()> {
        let mut rows = rows_of(fetched, &self.fetched_session_id());
        if !self.files.is_empty() {
            // Its own rows that name attachments are offered too, so that a missing one is stored.
            rows.rows.extend(
                local
                    .rows
                    .rows
                    .iter()
                    .filter(|row| !row.attachments().is_empty())
                    .cloned(),
            );
        }
        if !rows.rows.is_empty() {
            return self.add_rows(name, local, rows).await;
        }
        let (name, after, files) = (name.into(), local.stored.version, Vec::new());
        let change = match local.turns.to_append(fetched) {
            Some(bytes) if bytes.is_empty() && local.stored.exists => return Ok(Ok(())),
            Some(bytes) if after.length() > 0 && !after.end.mid_line => Change::Append {
                name,
                after,
                bytes: bytes.into(),
                files,
            },
            _ => Change::Rewrite {
                name,
                after,
                bytes: local.turns.file_with(fetched).into(),
                files,
            },
        };
        self.commit(change).await
    }
}
