//! Fetching what the remote has of a chat and this device lacks, and joining it.

use std::{collections::HashSet, rc::Rc};

use super::{
    CONFLICT,
    chat::{ChatLocks, Outcome, Step, Visit, step, unreadable},
    index::{ChatUpdate, Object},
    items::{Item, ItemMark, Sort, attachments_in, of_sort, rows_of},
    local::Local,
};
use crate::{
    base::{
        Buffer,
        error::{Kind, Result},
        hex_digest,
    },
    library::ChatCopy,
    store::Table,
};

pub fn check_one_kind(name: &str, items: &[Item]) -> Result<()> {
    if of_sort(items, Sort::Row).next().is_some() && of_sort(items, Sort::Turn).next().is_some() {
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
                || (local.exists && !mark.is_of_log() && !joining.contains(&mark.id()))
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
            for id in attachments_in(&self.fetched())
                .1
                .union(&attachments_in(&local.items).1)
            {
                self.fetch_attachment(id).await?;
            }
        }
        let unread = self.files.iter().filter(|(_, content)| content.is_none());
        Ok(self
            .reporting_losses(unread.map(|(name, _)| name))
            .map(|()| has_more || self.files.len() > count))
    }

    async fn fetch_attachment(&mut self, id: &Rc<str>) -> Result<()> {
        if self
            .syncer
            .tables
            .file_info(&Table::attachments(), id)
            .await?
            .is_some()
        {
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
                content.map(|content| self.syncer.runtime.buffer(&[&content])),
            );
        }
        Ok(())
    }

    pub fn attachment(&self, id: &str) -> Option<Rc<dyn Buffer>> {
        self.files
            .get(&self.listing.file(self.tags.get(id)?)?.name)?
            .clone()
    }

    pub async fn join(&mut self, name: &str) -> Step<()> {
        let (syncer, was_deleted, fetched) = (self.syncer, self.was_deleted(), self.fetched());
        if was_deleted && self.segments.values().any(Option::is_none) {
            // Without all of it, there is no telling what survived.
            return Err(unreadable());
        }
        let held = step!(self.hold(name).await);
        let files = syncer.read_files(name, &held.log).await?;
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
        let local = files.parse(&self.ledger)?;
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
            true => self.apply_deletion(name, held, local, fetched).await?,
            false => self
                .add(name, held, local, &fetched)
                .await
                .map(|()| fetched)?,
        };
        for item in records.iter().filter(|item| !item.mark.is_of_log()) {
            let joined = match item.mark.sort() {
                Sort::Note => {
                    syncer
                        .library
                        .join_records(name, &Default::default(), Some(&item.text))
                        .await
                }
                _ => syncer.library.join_records(name, &item.value(), None).await,
            };
            match joined {
                // It was deleted just now, after its rows could be seen.
                Err(error) if error.kind() == Some(Kind::NotFound) => break,
                joined => drop(joined?),
            }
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

    async fn add(
        &self,
        name: &str,
        held: ChatLocks<'_>,
        local: Local,
        fetched: &[Item],
    ) -> Result<()> {
        let ChatLocks { log, _turn } = held;
        // Its own rows that name attachments are offered too, so that a missing one is stored.
        let mending = if self.files.is_empty() {
            Vec::new()
        } else {
            attachments_in(&local.items).0
        };
        let offered = [fetched, &mending].concat();
        if of_sort(&offered, Sort::Row).next().is_some() {
            let other = ChatCopy::Service(rows_of(&offered, &self.fetched_session_id()));
            let content_of = async |id: &str| Ok(self.attachment(id));
            return self
                .syncer
                .library
                .join_locked(name, log, &local.file, other, content_of)
                .await
                .map(drop);
        }
        match local.turns_to_append(fetched) {
            Some(bytes) if bytes.is_empty() && local.exists => Ok(()),
            Some(bytes) if !local.file.is_empty() && !log.committed().mid_line => {
                log.append(&bytes).await.map(drop)
            }
            _ => {
                log.rewrite(
                    &local.session_file(&[&local.items[..], fetched].concat()),
                    false,
                )
                .await
            }
        }
    }
}
