//! Fetching what the remote has of a chat and this device lacks, and joining it.

use std::{cell::RefCell, collections::HashSet, rc::Rc};

use super::{
    CONFLICT,
    chat::{Outcome, Step, Visit, step},
    index::{ChatUpdate, Object},
    items::{
        Item, ItemMark, Segment, Sort, about_in, has_sort, of_sort, rows_of, survivors, versions_of,
    },
    local::Local,
};
use crate::{
    base::{
        error::{Kind, Result},
        task::side_by_side,
    },
    chat::{ChatCopy, RowSet},
    store::{self, Change, Joined, NoteBasis, join_into, time_of_note},
};

/// How many of one chat's segments are fetched at once.
const AT_ONCE: usize = 4;

fn check_one_kind(name: &str, items: &[Item]) -> Result<()> {
    if has_sort(items, Sort::Row) && has_sort(items, Sort::Turn) {
        return Err(CONFLICT.error(format!(
            "{name} is a session's chat on one device and a service's on another; fork it and delete it on this one"
        )));
    }
    Ok(())
}

impl Visit<'_> {
    /// An object that cannot be read has usually been merged away. If the feed takes this change, it has not.
    pub fn reporting_losses<'b>(
        &self,
        names: impl Iterator<Item = &'b String>,
    ) -> Result<(), Outcome> {
        let is_new = |name: &&String| {
            self.listing
                .find(name)
                .is_some_and(|object| !object.is_lost)
        };
        let lost: Vec<_> = names.filter(is_new).cloned().collect();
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
        let is_new =
            |object: &&Object| is_wanted(object) && !self.segments.contains_key(&object.name);
        let (wanted, fetched) = (
            Vec::from_iter(self.listing.segments().filter(is_new)),
            RefCell::new(Vec::new()),
        );
        let has_more = !wanted.is_empty();
        let fetch = async |object: &Object| {
            let mut segment: Option<Segment> = self
                .bucket
                .get(&self.bucket.object_key(self.id, object))
                .await?
                .found();
            segment
                .iter_mut()
                .flat_map(|segment| &mut segment.items)
                .for_each(|item| self.place_old_note(item));
            fetched.borrow_mut().push((object.name.clone(), segment));
            Ok(())
        };
        let outcome = side_by_side(AT_ONCE, wanted, fetch).await;
        self.segments.extend(fetched.take());
        outcome?;
        let unread = self
            .segments
            .iter()
            .filter(|(_, segment)| segment.is_none());
        Ok(self
            .reporting_losses(unread.map(|(name, _)| name))
            .map(|()| has_more))
    }

    /// Protocol 1 gave a note no place, and went by its own time.
    fn place_old_note(&self, item: &mut Item) {
        if item.mark.sort() == Sort::Note && item.mark.order() == 0 {
            item.mark.3 = time_of_note(self.syncer.runtime.as_ref(), &item.text).unwrap_or(1);
        }
    }

    /// Fetches the segments that are new, or have something that the chat lacks and should have. Tells whether there were any.
    pub async fn fetch_for(&mut self, local: &Local) -> Step<bool> {
        let (own, deletes) = (versions_of(&local.items), &self.deletions.applied);
        let is_needless = |mark: &ItemMark| {
            own.contains(&mark.version())
                || (deletes.covers(mark.id())
                    && !(deletes.lacks_messages && mark.sort() == Sort::Row))
                || (mark.sort() == Sort::Note
                    && local
                        .note()
                        .is_some_and(|note| note.mark.rank() > mark.rank()))
        };
        let had = self
            .ledger
            .segments
            .iter()
            .filter(|(_, marks)| marks.iter().all(is_needless));
        let had: HashSet<String> = had.map(|(name, _)| name.clone()).collect();
        let has_more = step!(
            self.fetch_segments(&|object| !had.contains(&object.name))
                .await
        );
        for (name, segment) in &self.segments {
            let marks = |segment: &Segment| {
                (
                    name.clone(),
                    segment.items.iter().map(|item| item.mark).collect(),
                )
            };
            self.ledger.segments.extend(segment.as_ref().map(marks));
        }
        Ok(Ok(has_more))
    }

    /// What the deletes leave of the segments that were fetched.
    pub fn fetched(&self, local: &Local) -> Vec<Item> {
        let segments = self.segments.values().flatten();
        let items: Vec<_> = segments
            .flat_map(|segment| segment.items.iter().cloned())
            .collect();
        let deletes = &self.deletions.applied;
        if deletes.is_empty() {
            return items;
        }
        let mut known = self
            .listing
            .segments()
            .filter_map(|object| self.ledger.segments.get(&object.name))
            .flatten();
        let is_stale = known.any(|mark| mark.is_of_log() && deletes.covers(mark.id()));
        survivors(&items, deletes, is_stale, local.has_messages())
    }

    pub async fn join(&mut self) -> Step<()> {
        let (_turn, local) = step!(self.hold().await);
        let (name, fetched) = (self.name.clone().unwrap_or_default(), self.fetched(&local));
        check_one_kind(&name, &[&local.items[..], &fetched].concat())?;
        // The ledger goes first, since it has the places of the turns and the note that are about to be stored.
        self.save_ledger().await?;
        let own_note = local.note().cloned();
        step!(self.add(&name, local, &fetched).await);
        match self.join_records(&name, own_note, &fetched).await {
            // It was deleted just now, after its rows could be seen.
            Err(error) if error.kind() == Some(Kind::NotFound) => Ok(Err(Outcome::Again)),
            joined => joined,
        }
    }

    async fn join_records(
        &self,
        name: &Rc<str>,
        own_note: Option<Item>,
        items: &[Item],
    ) -> Step<()> {
        self.syncer.store.join_about(name, about_in(items)).await?;
        let is_later = |note: &&Item| {
            own_note
                .as_ref()
                .is_none_or(|own| own.mark.rank() < note.mark.rank() && own.text != note.text)
        };
        match of_sort(items, Sort::Note)
            .max_by_key(|note| note.mark.rank())
            .filter(is_later)
        {
            Some(note) => {
                let basis = NoteBasis::Note(own_note.map(|own| own.text));
                self.commit(Change::Note {
                    name: name.clone(),
                    basis,
                    new: note.text.clone(),
                })
                .await
            }
            None => Ok(Ok(())),
        }
    }

    /// Ends the visit if what the change was worked out from has changed since it was read.
    pub async fn commit(&self, change: Change) -> Step<()> {
        Ok(match self.syncer.store.commit_one(change).await? {
            store::Outcome::Done(_) => Ok(()),
            store::Outcome::Outdated => Err(Outcome::Again),
        })
    }

    /// The rows' attachments follow by themselves.
    pub async fn add_rows(&self, local: Local, rows: RowSet) -> Step<()> {
        let (store, runtime) = (self.syncer.store.as_ref(), self.syncer.runtime.as_ref());
        let at = (
            self.name.as_deref().unwrap_or_default(),
            local.stored.version,
        );
        let copies = (local.copy, ChatCopy::Service(rows));
        Ok(
            match join_into(store, runtime, at, copies, true, &async |_: &str| Ok(None)).await? {
                Joined::Outdated => Err(Outcome::Again),
                _ => Ok(()),
            },
        )
    }

    async fn add(&self, name: &Rc<str>, local: Local, fetched: &[Item]) -> Step<()> {
        let ids = self
            .segments
            .values()
            .flatten()
            .map(|segment| segment.session_id.clone());
        let rows = rows_of(
            fetched,
            &ids.filter(|id| !id.is_empty()).min().unwrap_or_default(),
        );
        if !rows.rows.is_empty() {
            return self.add_rows(local, rows).await;
        }
        let (name, after, files) = (name.clone(), local.stored.version, Vec::new());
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
