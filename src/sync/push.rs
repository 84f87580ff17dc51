//! Sending what this device has of a chat and the remote lacks.

use std::{collections::HashSet, rc::Rc};

use super::{
    chat::{Outcome, Visit, unreadable},
    index::{ChatUpdate, Object},
    items::{Item, ItemMark, Segment, Sort, attachments_in, of_sort, rows_of},
    ledger::Upload,
    local::Local,
};
use crate::{base::error::Result, log::ChatStore, service::chat::join::tidy, store::Table};

/// A segment is merged into the next once what follows it is this many times as large. So a chat has a
/// logarithmic number of segments, and an item is sent a logarithmic number of times.
const MERGE_RATIO: usize = 3;
/// The most that a push sends again, and the most that goes into one object.
const MAX_MERGED: usize = 1 << 20;
const MAX_SEGMENT: usize = 4 << 20;

fn size_of<'a>(items: impl IntoIterator<Item = &'a Item>) -> usize {
    items.into_iter().map(|item| item.text.len()).sum()
}

fn is_erasure(item: &Item) -> bool {
    item.mark.sort() == Sort::Row && item.text.starts_with("{\"type\":\"erased\"")
}

impl Visit<'_> {
    fn marks_in(&self, object: &Object) -> &[ItemMark] {
        self.ledger
            .segments
            .get(&object.name)
            .map_or(&[], Vec::as_slice)
    }

    /// Whether the remote's rows that the chat lacks were erased, and not merely lost.
    fn explains_absences(&self, local: &Local) -> bool {
        let own = local.versions();
        let mut absent = self.fetched();
        absent.retain(|item| item.mark.is_of_log() && !own.contains(&item.mark.version()));
        if absent.is_empty() {
            return true;
        }
        let mut rows = rows_of(&[&local.items[..], &absent].concat(), &local.session_id);
        tidy(&mut rows);
        rows.rows.len() == local.rows.rows.len() && of_sort(&absent, Sort::Turn).next().is_none()
    }

    /// Takes the last of `kept` that go into the new segment, whose own items have `size` bytes.
    fn merged<'b>(&self, kept: &mut Vec<&'b Object>, mut size: usize) -> Vec<&'b Object> {
        let mut start = kept.len();
        for (at, object) in kept.iter().enumerate().rev() {
            if size + object.size > MAX_MERGED || !self.ledger.segments.contains_key(&object.name) {
                break;
            }
            if object.size * MERGE_RATIO <= size {
                start = at;
            }
            size += object.size;
        }
        kept.split_off(start)
    }

    pub async fn push(&mut self, name: &Rc<str>, local: Local) -> Result<Outcome> {
        if !self.explains_absences(&local)
            || (!local.exists && self.segments.values().any(Option::is_some))
        {
            return Ok(Outcome::Again);
        }
        let is_behind = self.ledger.version < self.listing.scrubbed;
        self.catch_up();
        for (name, _) in self
            .segments
            .iter()
            .filter(|(_, segment)| segment.is_none())
        {
            self.ledger.segments.remove(name);
        }
        let is_whole = self.segments.values().all(Option::is_some);
        // Its writer had all of a lost segment, even if the ledger knows those items under other names by now.
        let device = self.syncer.tables.id(true).await?;
        let (own, listing) = (local.versions(), self.listing.clone());
        let has_erased = |object: &Object| {
            self.marks_in(object)
                .iter()
                .any(|mark| mark.is_of_log() && !own.contains(&mark.version()))
        };
        let must_go = |object: &&Object| {
            has_erased(object)
                || (object.is_lost
                    && (self.ledger.segments.contains_key(&object.name)
                        || (local.exists && object.writer == device)))
        };
        let (mut dropped, mut kept): (Vec<_>, Vec<_>) = listing.segments().partition(must_go);
        let beyond = |kept: &[&Object]| -> Vec<Item> {
            let sent: HashSet<_> = kept
                .iter()
                .flat_map(|object| self.marks_in(object))
                .map(ItemMark::version)
                .collect();
            local
                .items
                .iter()
                .filter(|item| !sent.contains(&item.mark.version()))
                .cloned()
                .collect()
        };
        let sent: HashSet<_> = self.ledger.marks().map(ItemMark::version).collect();
        let scrubs = dropped.iter().any(|object| has_erased(object))
            || local
                .items
                .iter()
                .any(|item| is_erasure(item) && !sent.contains(&item.mark.version()));
        let size = size_of(&beyond(&kept));
        if size > 0 {
            dropped.extend(self.merged(&mut kept, size));
        }
        let items = beyond(&kept);
        let mut change = ChatUpdate {
            time: local.time,
            scrubs,
            dropped: dropped.iter().map(|object| object.name.clone()).collect(),
            ..self.new_change()
        };

        let (mut files, mut named) = (Vec::new(), HashSet::new());
        for id in attachments_in(&local.items).1 {
            let tag = self.tag_of(&id).await?;
            let there = listing.file(&tag);
            if there.is_none_or(|object| object.is_lost)
                && self.syncer.library.has_attachment(&id).await?
            {
                change
                    .dropped
                    .extend(there.map(|object| object.name.clone()));
                files.push(id);
            }
            named.insert(tag);
        }
        let is_unnamed = |object: &&Object| {
            object
                .file
                .as_ref()
                .is_some_and(|tag| is_whole && scrubs && !named.contains(tag))
        };
        change.dropped.extend(
            listing
                .objects
                .iter()
                .filter(is_unnamed)
                .map(|object| object.name.clone()),
        );

        if !items.is_empty() || !files.is_empty() || !change.dropped.is_empty() {
            return self
                .send(change, name, &local.session_id, items, files)
                .await;
        }
        if !local.exists && listing.objects.is_empty() && self.ledger.outgoing.is_none() {
            self.drop_ledger().await?;
        } else if is_behind {
            self.save_ledger().await?;
        }
        match is_whole && self.files.values().all(Option::is_some) {
            true => Ok(Outcome::Done),
            false => Err(unreadable()),
        }
    }

    /// Notes `change` in the ledger, and then uploads its objects.
    pub async fn send(
        &mut self,
        mut change: ChatUpdate,
        name: &Rc<str>,
        session_id: &Rc<str>,
        items: Vec<Item>,
        files: Vec<Rc<str>>,
    ) -> Result<Outcome> {
        let (bucket, number) = (self.bucket, self.syncer.state.borrow().index.position + 1);
        let new_name = || format!("{number}-{}", bucket.random_name());
        let (mut segments, mut size) = (Vec::<(String, Segment)>::new(), 0);
        for item in items {
            size += item.text.len();
            match segments.last_mut().filter(|_| size <= MAX_SEGMENT) {
                Some((_, segment)) => segment.items.push(item),
                None => {
                    size = item.text.len();
                    segments.push((
                        new_name(),
                        Segment {
                            name: name.clone(),
                            session_id: session_id.clone(),
                            items: vec![item],
                        },
                    ));
                }
            }
        }
        let marks = segments.iter().map(|(name, segment)| {
            (
                name.clone(),
                segment.items.iter().map(|item| item.mark).collect(),
            )
        });
        let token = bucket.random_name();
        change.token = Some(token.clone());
        self.ledger.outgoing = Some(Upload {
            token,
            segments: marks.collect(),
            deletes: change.deletes,
        });
        self.save_ledger().await?;

        let uploads = async {
            for id in &files {
                // It is gone if the chat has changed since, and then another push follows.
                if let Some(content) = self
                    .syncer
                    .tables
                    .read_all(&Table::attachments(), id)
                    .await?
                {
                    let name = new_name();
                    change.added.push(Object {
                        name: name.clone(),
                        size: content.len(),
                        file: self.tags.get(id).cloned(),
                        ..Object::default()
                    });
                    bucket
                        .put_bytes(&bucket.object_key(self.id, &name), &content)
                        .await?;
                }
            }
            for (name, segment) in segments {
                change.added.push(Object {
                    name: name.clone(),
                    size: size_of(&segment.items),
                    ..Object::default()
                });
                bucket
                    .put(&bucket.object_key(self.id, &name), &segment)
                    .await?;
            }
            Ok(())
        };
        match uploads.await {
            Ok(()) => Ok(Outcome::Change(Box::new(change))),
            Err(error) => {
                self.syncer.discard(bucket, &[change], 0);
                Err(error)
            }
        }
    }
}
