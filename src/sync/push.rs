//! Sending what this device has of a chat and the remote lacks.

use std::{
    collections::{BTreeSet, HashSet},
    rc::Rc,
};

use super::{
    attachments::tag_of,
    bucket::PIECE,
    chat::{Outcome, Visit, unreadable},
    index::{ChatUpdate, Object},
    items::{Item, ItemMark, Sort, has_sort, of_sort, rows_of, size_of, versions_of},
    local::Local,
};
use crate::{
    base::error::Result,
    chat::{RowType, SetRow, key_of},
    store::is_readable,
};

/// A segment is merged into the next once what follows it is this many times as large. So a chat has a
/// logarithmic number of segments, and an item is sent a logarithmic number of times.
const MERGE_RATIO: usize = 3;

/// How many of the last of `segments` go into a new one, whose own items have `size` bytes.
pub fn merged_count(
    segments: &[&Object],
    mut size: usize,
    may_merge: &dyn Fn(&Object) -> bool,
) -> usize {
    let mut count = 0;
    for (at, object) in segments.iter().rev().enumerate() {
        if size + object.size > PIECE || !may_merge(object) {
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

    /// Whether what the remote has and the chat lacks was erased or replaced, and not merely lost since the join.
    fn explains_absences(&self, local: &Local) -> bool {
        let (own, mut absent) = (versions_of(&local.items), self.fetched(local));
        absent.retain(|item| !own.contains(&item.mark.version()));
        if !has_sort(&absent, Sort::Row) {
            return !has_sort(&absent, Sort::Turn) && (local.stored.exists || absent.is_empty());
        }
        let mut rows = rows_of(
            &[&local.items[..], &absent].concat(),
            &local.rows.session_id(),
        );
        rows.tidy();
        rows.rows.len() == of_sort(&local.items, Sort::Row).count()
    }

    /// Lists as pending the attachments among `ids` that this device has and the remote lacks. Gives the hidden ids of all.
    pub async fn announce_files(
        &self,
        ids: BTreeSet<Rc<str>>,
        change: &mut ChatUpdate,
    ) -> Result<HashSet<String>> {
        let mut tags = HashSet::new();
        for id in ids {
            let tag = tag_of(self.bucket, self.id, &id).await?;
            let there = self.listing.file(&tag);
            if there.is_none_or(|object| object.is_lost)
                && is_readable(self.syncer.store.as_ref(), &id).await?
            {
                change
                    .dropped
                    .extend(there.map(|object| object.name.clone()));
                change.added.push(Object {
                    file: Some(tag.clone()),
                    is_in_pieces: true,
                    is_pending: true,
                    ..self.new_object()
                });
            }
            tags.insert(tag);
        }
        Ok(tags)
    }

    /// The segments that must go, and the items that must be sent if they do.
    fn compare(&self, local: &Local, change: &mut ChatUpdate) -> Vec<Item> {
        let (own, device) = (versions_of(&local.items), self.syncer.device());
        let lacks_some = |object: &Object| {
            self.marks_in(object)
                .iter()
                .any(|mark| !own.contains(&mark.version()))
        };
        // Protocol 1 put records among the rows, where they could not be replaced by themselves.
        let is_mixed = |object: &Object| {
            !object.is_records && self.marks_in(object).iter().any(|mark| !mark.is_of_log())
        };
        // A lost segment's writer had all of it, even if the ledger knows those items under other names by now. After a
        // delete it goes in any case, and a device that has something of it which survived sends that again.
        let is_replaced = |object: &Object| {
            self.ledger.segments.contains_key(&object.name)
                || (local.stored.exists && *object.writer == *device)
                || !self.deletions.applied.is_empty()
        };
        let must_go = |object: &&Object| {
            lacks_some(object) || is_mixed(object) || (object.is_lost && is_replaced(object))
        };
        let (mut dropped, kept): (Vec<_>, Vec<_>) = self.listing.segments().partition(must_go);
        let (mut records, mut log): (Vec<_>, Vec<_>) =
            kept.into_iter().partition(|object| object.is_records);
        let beyond = |kept: &[&Object], of_log: bool| -> Vec<Item> {
            let sent: HashSet<_> = kept
                .iter()
                .flat_map(|object| self.marks_in(object))
                .map(ItemMark::version)
                .collect();
            let is_unsent = |item: &&Item| {
                item.mark.is_of_log() == of_log && !sent.contains(&item.mark.version())
            };
            local.items.iter().filter(is_unsent).cloned().collect()
        };
        let (unsent, is_known) = (beyond(&log, true), |object: &Object| {
            self.ledger.segments.contains_key(&object.name)
        });
        let erasures: HashSet<u64> = local
            .rows
            .rows
            .iter()
            .filter(|row| row.is(RowType::Erased))
            .map(SetRow::key)
            .collect();
        change.scrubs = dropped
            .iter()
            .any(|object| !object.is_records && lacks_some(object))
            || unsent.iter().any(|item| erasures.contains(&item.mark.id()));
        if !unsent.is_empty() {
            let count = merged_count(&log, size_of(&unsent), &is_known);
            dropped.extend(log.split_off(log.len() - count));
        }
        if !beyond(&records, false).is_empty() {
            dropped.extend(records.extract_if(.., |object| is_known(object)));
        }
        change
            .dropped
            .extend(dropped.iter().map(|object| object.name.clone()));
        [beyond(&log, true), beyond(&records, false)].concat()
    }

    /// The stored deletions that the remote lacks. One that it has lost is dropped in `change`.
    fn deletions_to_send(&self, change: &mut ChatUpdate) -> Vec<String> {
        let mut lines = Vec::new();
        for line in self.deletions.lines() {
            let there = self
                .listing
                .objects
                .iter()
                .find(|object| object.deletion == Some(key_of(line)));
            if there.is_none_or(|object| object.is_lost) {
                change
                    .dropped
                    .extend(there.map(|object| object.name.clone()));
                change.scrubs = true;
                lines.push(line.to_owned());
            }
        }
        lines
    }

    pub async fn push(&mut self, local: Local) -> Result<Outcome> {
        if !self.explains_absences(&local) {
            return Ok(Outcome::Again);
        }
        let (note, is_behind) = (
            local.note().map(|note| note.mark.rank()),
            self.ledger.version != self.listing.version,
        );
        let is_behind = is_behind || !self.segments.is_empty();
        (self.ledger.version, self.ledger.note) =
            (self.listing.version, note.unwrap_or(self.ledger.note));
        let (listing, fetched) = (&self.listing, &self.segments);
        self.ledger.segments.retain(|name, _| {
            listing.find(name).is_some() && fetched.get(name).is_none_or(Option::is_some)
        });

        let mut change = ChatUpdate {
            time: local.time(),
            ..self.new_change()
        };
        let items = self.compare(&local, &mut change);
        let deletions = self.deletions_to_send(&mut change);
        let named = self
            .announce_files(local.rows.attachments(), &mut change)
            .await?;
        let is_unnamed = |object: &&Object| {
            self.is_whole() && object.file.as_ref().is_some_and(|tag| !named.contains(tag))
        };
        for unnamed in self.listing.files().filter(is_unnamed) {
            change.dropped.push(unnamed.name.clone());
            change.scrubs = true;
        }

        let mut parcel = self.parcel(change, &local.rows.session_id(), items, deletions);
        let is_behind = self.resume(&mut parcel).await? || is_behind;
        let tip = self.first_tip(&local, &parcel).filter(|_| self.is_whole());
        if !parcel.is_empty() {
            self.ledger.outgoing = Some(parcel.to_upload());
            self.save_ledger().await?;
        } else if !local.stored.exists {
            self.drop_ledger().await?;
        } else if is_behind || tip.is_some() {
            self.save_ledger().await?;
        }
        if let Some(tip) = tip {
            self.start_pushes(tip).await?;
        }
        match parcel.is_empty() {
            false => self.upload(parcel).await,
            true if self.is_whole() => Ok(Outcome::Done),
            true => Err(unreadable()),
        }
    }
}
