//! Deletes travel as objects of their own, and each device keeps them all, so that nothing brings back what they saw.
//!
//! A device stores another's deletion only once it has applied that to its chat. So whatever a stored deletion covers
//! in the chat was put there afterwards, by a restore or an import, and is brought back on the other devices too.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{
    chat::{Step, Visit, step},
    index::Object,
    items::{Item, Sort, about_in, has_sort, rows_of, survivors, versions_of},
    local::Local,
    state::Known,
    turns::Turns,
};
use crate::{
    base::{error::Result, number_digest, random_short_id},
    chat::{ChatCopy, Deletes, Deletion, View, key_of},
    files::Table,
    store::{Change, note_key},
};

/// The content of a deletion's object. It does not have the chat's name.
#[derive(Serialize, Deserialize)]
pub struct SentDeletion {
    pub digest: String,
    pub line: String,
}

/// A chat's deletions, as a visit has them.
#[derive(Default)]
pub struct DeletionLines {
    /// The lines that this device has stored, the digest of that file, and what they add up to.
    pub stored: String,
    pub digest: Option<u64>,
    pub applied: Deletes,
    /// The lines that it has yet to apply and store.
    pub new: Vec<String>,
    /// The names of the objects that could not be read.
    pub unread: Vec<String>,
}

impl DeletionLines {
    /// What the stored and the new add up to.
    pub fn all(&self) -> Deletes {
        let mut all = self.applied.clone();
        self.new
            .iter()
            .filter_map(|line| Deletion::parse(line))
            .for_each(|deletion| all.add(&deletion));
        all
    }

    /// Adds a deletion that comes after all that are known.
    pub fn add(&mut self, deletion: &Deletion, now: f64) {
        let line = deletion.to_line(&[self.stored.clone(), self.new.join("\n")].concat(), now);
        self.new.push(line);
    }

    /// The stored lines that are whole.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.stored
            .lines()
            .filter(|line| Deletion::parse(line).is_some())
    }
}

impl Visit<'_> {
    /// Tells whether the stored deletions have changed since they were last read.
    pub async fn read_deletions(&mut self) -> Result<bool> {
        let file = self.syncer.read_own(Table::deletes(), &self.digest).await?;
        let digest = file.as_deref().map(number_digest);
        let has_changed = digest != self.deletions.digest;
        if has_changed {
            self.take_stored(
                String::from_utf8_lossy(&file.unwrap_or_default()).into_owned(),
                digest,
            );
        }
        Ok(has_changed)
    }

    fn take_stored(&mut self, stored: String, digest: Option<u64>) {
        let deletions = &mut self.deletions;
        deletions
            .new
            .retain(|new| stored.lines().all(|line| line != new));
        (deletions.applied, deletions.stored, deletions.digest) =
            (Deletes::parse(&stored), stored, digest);
    }

    /// Stores these lines, which must have been applied. Ends the visit if the user has deleted anything meanwhile.
    pub async fn store_deletions(&mut self, lines: Vec<String>) -> Step<()> {
        let stored = lines
            .iter()
            .fold(self.deletions.stored.clone(), |stored, line| {
                stored + line + "\n"
            });
        let (key, old, new) = (
            self.digest.as_str().into(),
            self.deletions.digest,
            stored.clone().into_bytes(),
        );
        let digest = number_digest(&new);
        step!(
            self.commit(Change::Value {
                table: Table::deletes(),
                key,
                old,
                new: Some(new.into())
            })
            .await
        );
        self.take_stored(stored, Some(digest));
        Ok(Ok(()))
    }

    /// Fetches the deletions that this device lacks.
    pub async fn fetch_deletions(&mut self) -> Step<()> {
        let objects: Vec<Object> = self
            .listing
            .objects
            .iter()
            .filter(|it| it.deletion.is_some())
            .cloned()
            .collect();
        if !self.digest.is_empty() && !objects.is_empty() {
            self.read_deletions().await?;
        }
        let own: HashSet<u64> = self.deletions.lines().map(key_of).collect();
        for object in objects
            .iter()
            .filter(|object| object.deletion.is_some_and(|key| !own.contains(&key)))
        {
            match self
                .bucket
                .get(&self.bucket.object_key(self.id, object))
                .await?
                .found()
            {
                Some(SentDeletion { digest, line }) => {
                    if self.digest.is_empty() {
                        self.know_as(Known::gone_chat(digest));
                    }
                    self.deletions.new.push(line);
                }
                None => self.deletions.unread.push(object.name.clone()),
            }
        }
        Ok(self.reporting_losses(self.deletions.unread.iter()))
    }

    /// Records what was brought back by hand, applies the new deletions, and stores them. Tells whether there was
    /// anything to do, so that the chat must be looked at again.
    pub async fn tend_deletes(&mut self, local: &Local) -> Step<bool> {
        let (now, all) = (self.syncer.runtime.now(), self.deletions.all());
        let revival = self.revival(local, &all);
        self.ledger.restored_at = local.stored.restored_at;
        // A revival counts from when it was made, so that a later delete of which no device has heard yet still wins.
        let revival = revival.map(|revival| {
            (
                revival,
                Some(local.stored.restored_at as f64)
                    .filter(|time| *time > 0.0)
                    .unwrap_or(now),
            )
        });
        if let Some((deletion, time)) =
            revival.or_else(|| Some((self.earlier_notes(local, &all)?, now)))
        {
            self.deletions.add(&deletion, time);
            let line = Vec::from_iter(self.deletions.new.pop());
            return self
                .store_deletions(line)
                .await
                .map(|stored| stored.map(|()| true));
        }
        if all.is_empty() {
            return Ok(Ok(false));
        }
        let kept = survivors(&local.items, &all, false, false);
        let mut _turn = None;
        if versions_of(&kept) != versions_of(&local.items) {
            let held;
            (_turn, held) = step!(self.hold().await);
            if held.stored.fingerprint != local.stored.fingerprint
                || held.stored.note != local.stored.note
            {
                return Ok(Ok(true));
            }
            // What this device had erased must stay so, even if the device that deleted the chat had not heard of it.
            let erased = held
                .rows
                .erased_ids()
                .into_iter()
                .filter(|id| !all.has_erased(id));
            let erased: Vec<_> = erased.map(|id| key_of(&id)).collect();
            step!(self.keep_only(held, kept).await);
            if !erased.is_empty() {
                self.deletions.add(
                    &Deletion {
                        erased,
                        ..Deletion::default()
                    },
                    now,
                );
            }
        } else if self.deletions.new.is_empty() {
            return Ok(Ok(false));
        }
        if !self.deletions.new.is_empty() {
            step!(self.store_deletions(self.deletions.new.clone()).await);
        }
        Ok(Ok(true))
    }

    /// The revival of what is in the chat though a stored deletion covers it. A chat that was restored since the last
    /// look also outlasts the earlier deletes of which this device had not heard, but no later one. A file whose own delete was cut
    /// short does not count.
    fn revival(&self, local: &Local, all: &Deletes) -> Option<Deletion> {
        let (applied, stored) = (&self.deletions.applied, &local.stored);
        if applied.lineages.contains(&stored.version.stamp.lineage) {
            return None;
        }
        let restored_at = Some(stored.restored_at).filter(|time| *time != self.ledger.restored_at);
        let is_back = |key: &u64| match all.deleted_at(*key) {
            Some(time) if Some(time) != applied.deleted_at(*key) => Some(time) < restored_at,
            _ => applied.covers(*key),
        };
        let others = local
            .items
            .iter()
            .filter(|item| item.mark.sort() != Sort::Row);
        let mut keys = if all.is_empty() {
            Vec::new()
        } else {
            local.rows.keys()
        };
        keys.extend(others.map(|item| item.mark.id()));
        keys.retain(is_back);
        let records = local.items.iter().filter(|item| !item.mark.is_of_log());
        let is_old_title =
            |item: &Item| survivors(std::slice::from_ref(item), applied, false, false).is_empty();
        if keys.is_empty() && (local.has_messages() || !records.clone().any(is_old_title)) {
            return None;
        }
        keys.extend(records.map(|item| item.mark.id()));
        Some(Deletion {
            revives: true,
            keys,
            ..Deletion::default()
        })
    }

    /// A note that was deleted here, or the one that it had replaced, may have had a place far past the clock. The notes
    /// before that place must go too.
    fn earlier_notes(&self, local: &Local, all: &Deletes) -> Option<Deletion> {
        let (order, id) = self.ledger.note;
        let is_unsent = |line: &&str| {
            self.listing
                .objects
                .iter()
                .all(|object| object.deletion != Some(key_of(line)))
        };
        let mut unsent = self
            .deletions
            .lines()
            .filter(is_unsent)
            .filter_map(Deletion::parse);
        let is_due = local.stored.note.is_none()
            && all.note.is_some_and(|note| note < order)
            && (self.deletions.applied.covers(id)
                || unsent.any(|deletion| deletion.note.is_some()));
        is_due.then(|| Deletion {
            note: Some(order),
            ..Deletion::default()
        })
    }

    /// Leaves the chat with these of its items. The rows go last, since they are what shows that the rest is stale.
    async fn keep_only(&self, local: Local, kept: Vec<Item>) -> Step<()> {
        let (name, after) = (self.name.clone().unwrap_or_default(), local.stored.version);
        let (own, log): (Vec<_>, Vec<_>) = (
            local
                .items
                .iter()
                .filter(|it| it.mark.is_of_log())
                .cloned()
                .collect(),
            kept.iter()
                .filter(|it| it.mark.is_of_log())
                .cloned()
                .collect(),
        );
        if kept.is_empty() {
            return self.commit(Change::Delete { name, after }).await;
        }
        if let Some(note) = local.note().filter(|_| !has_sort(&kept, Sort::Note)) {
            let (table, key) = (Table::memories(), note_key(&name).into());
            step!(
                self.commit(Change::Value {
                    table,
                    key,
                    old: Some(note.mark.id()),
                    new: None
                })
                .await
            );
        }
        let about = about_in(&kept).to_text()?;
        if *about != *local.stored.about {
            let (name, old) = (name.clone(), local.stored.about.clone());
            step!(
                self.commit(Change::Describe {
                    name,
                    old,
                    new: about.into()
                })
                .await
            );
        }
        if versions_of(&own) == versions_of(&log) {
            return Ok(Ok(()));
        }
        let file = match has_sort(&log, Sort::Row) {
            true => {
                let mut rows = rows_of(&log, &local.rows.session_id());
                rows.tidy();
                View::of(&local.rows).keep_in(&mut rows);
                // The chat stays the same copy, whose calls are its own.
                let copy = local
                    .rows
                    .header()
                    .map(|header| header.copy)
                    .filter(|copy| !copy.is_empty());
                let copy =
                    copy.unwrap_or_else(|| random_short_id(self.syncer.runtime.as_ref()).into());
                ChatCopy::Service(rows).into_file(copy)?
            }
            false => Turns::default().file_with(&log),
        };
        self.commit(Change::Replace {
            name,
            after,
            bytes: file.into(),
            files: Vec::new(),
        })
        .await
    }
}
