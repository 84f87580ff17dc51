//! Sending what this device has of a chat and the remote lacks.

use std::{
    collections::{BTreeSet, HashSet},
    rc::Rc,
};

use super::{
    chat::{Outcome, Visit, unreadable},
    index::{ChatUpdate, Object},
    items::{Item, ItemMark, Sort, has_sort, rows_of, size_of},
    local::Local,
};
use crate::{base::error::Result, chat::RowType, store::is_readable};

/// A segment is merged into the next once what follows it is this many times as large. So a chat has a
/// logarithmic number of segments, and an item is sent a logarithmic number of times.
const MERGE_RATIO: usize = 3;
/// The most that a push sends again.
const MAX_MERGED: usize = 1 << 20;

/// How many of the last of `segments` go into a new one, whose own items have `size` bytes.
pub fn merged_count(
    segments: &[&Object],
    mut size: usize,
    may_merge: &dyn Fn(&Object) -> bool,
) -> usize {
    let mut count = 0;
    for (at, object) in segments.iter().rev().enumerate() {
        if size + object.size > MAX_MERGED || !may_merge(object) {
            break;
        }
        if object.size * MERGE_RATIO <= size {
            count = at + 1;
        }
        size += object.size;
    }
    count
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
        let mut rows = rows_of(
            &[&local.items[..], &absent].concat(),
            &local.rows.session_id(),
        );
        rows.tidy();
        rows.rows.len() == local.rows.rows.len() && !has_sort(&absent, Sort::Turn)
    }

    /// The attachments among `ids` that this device has and the remote lacks. A lost object that one takes
    /// the place of is dropped in `change`.
    pub async fn files_to_send(
        &mut self,
        ids: BTreeSet<Rc<str>>,
        change: &mut ChatUpdate,
    ) -> Result<Vec<Rc<str>>> {
        let mut files = Vec::new();
        for id in ids {
            let tag = self.tag_of(&id).await?;
            let there = self.listing.file(&tag);
            if there.is_none_or(|object| object.is_lost)
                && is_readable(self.syncer.store.as_ref(), &id).await?
            {
                change
                    .dropped
                    .extend(there.map(|object| object.name.clone()));
                files.push(id);
            }
        }
        Ok(files)
    }

    pub async fn push(&mut self, name: &Rc<str>, local: Local) -> Result<Outcome> {
        if !self.explains_absences(&local)
            || (!local.stored.exists && self.segments.values().any(Option::is_some))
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
        let device = self.syncer.device().await?;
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
                        || (local.stored.exists && *object.writer == *device)))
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
        let mut erasures = local
            .rows
            .rows
            .iter()
            .filter(|row| row.is(RowType::Erased))
            .map(Item::of_row);
        let scrubs = dropped.iter().any(|object| has_erased(object))
            || erasures.any(|item| !sent.contains(&item.mark.version()));
        let size = size_of(&beyond(&kept));
        if size > 0 {
            let count = merged_count(&kept, size, &|object| {
                self.ledger.segments.contains_key(&object.name)
            });
            dropped.extend(kept.split_off(kept.len() - count));
        }
        let items = beyond(&kept);
        let mut change = ChatUpdate {
            time: local.time(),
            scrubs,
            dropped: dropped.iter().map(|object| object.name.clone()).collect(),
            ..self.new_change()
        };

        let ids = local.rows.attachments();
        let files = self.files_to_send(ids.clone(), &mut change).await?;
        let named: HashSet<_> = ids.iter().filter_map(|id| self.tags.get(id)).collect();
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

        let is_readable = is_whole && self.files.values().all(Option::is_some);
        let parcel = self.parcel(change, name, &local.rows.session_id(), items, files);
        let tip = self.first_tip(&local, &parcel).filter(|_| is_readable);
        if !parcel.is_empty() {
            self.note_upload(&parcel).await?;
        } else if !local.stored.exists
            && listing.objects.is_empty()
            && self.ledger.outgoing.is_none()
        {
            self.drop_ledger().await?;
        } else if is_behind || tip.is_some() {
            self.save_ledger().await?;
        }
        if let Some(tip) = tip {
            self.start_pushes(tip).await?;
        }
        match parcel.is_empty() {
            false => self.upload(parcel).await,
            true if is_readable => Ok(Outcome::Done),
            true => Err(unreadable()),
        }
    }
}
