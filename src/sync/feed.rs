//! Reading the feed, and adding to it. An entry is written with put-if-absent, so the feed has one order.

use std::rc::Rc;

use super::{
    DAMAGED, Syncer,
    bucket::{Bucket, Fetched, number_in},
    index::{ChatUpdate, FeedEntry, Index},
    scan::Garbage,
};
use crate::base::{
    error::{Error, Result},
    task::{Task, all},
};

const MAX_READ_AHEAD: u64 = 8;

/// A checkpoint's size follows the number of chats, and so must the number of entries between two.
fn checkpoint_interval(index: &Index) -> u64 {
    (index.chats.len() as u64 / 8).max(16)
}

fn broken_feed() -> Error {
    DAMAGED.error("the remote's list of changes is damaged; let another device sync, which mends it, or empty the remote, and each device sends its chats again")
}

impl Syncer {
    fn position(&self) -> u64 {
        self.state.borrow().index.position
    }

    /// As [`Self::pull`], and also finds out whether entries were lost or the remote was put back in time.
    pub(super) async fn pull_and_verify(&self, bucket: &Rc<Bucket>) -> Result<()> {
        self.check_last_entry(bucket).await?;
        loop {
            self.pull(bucket).await?;
            let position = self.position();
            let later = self
                .remote
                .list(&bucket.folder("feed"), Some(&bucket.entry_key(position)))
                .await?;
            match later.first().and_then(|key| number_in(key)) {
                None => return Ok(()),
                Some(next)
                    if next == position + 1 && self.read_entries(bucket, 1).await?.is_some() => {}
                Some(_) => self.get_past_damage(bucket).await?,
            }
        }
    }

    /// Brings the index up to date. If it is so already, that takes one request.
    pub(super) async fn pull(&self, bucket: &Rc<Bucket>) -> Result<()> {
        let (mut read, mut has_looked_ahead, is_new) = (0, false, self.position() == 0);
        loop {
            let count = (read / 2).clamp(1, MAX_READ_AHEAD);
            match self.read_entries(bucket, count).await? {
                Some(found) if found < count => break,
                Some(found) => read += found,
                None => self.get_past_damage(bucket).await?,
            }
            if !has_looked_ahead
                && (is_new || read > checkpoint_interval(&self.state.borrow().index))
            {
                has_looked_ahead = true;
                self.load_checkpoint(bucket).await?;
            }
        }
        if self.work.borrow().owes_checkpoint {
            self.write_checkpoint(bucket).await?;
        }
        Ok(())
    }

    /// Gives how many of the next `count` there were, or `None` at one that cannot be followed.
    async fn read_entries(&self, bucket: &Rc<Bucket>, count: u64) -> Result<Option<u64>> {
        let start = self.position();
        let get = |number| {
            let bucket = bucket.clone();
            Box::pin(async move { bucket.get::<FeedEntry>(&bucket.entry_key(number)).await })
                as Task<Fetched<FeedEntry>>
        };
        let gets = (start + 1..=start + count).map(get).collect();
        let device = self.device().await?;
        for fetched in all(|task| self.runtime.spawn(task), gets).await? {
            let last = self.state.borrow().index.last.clone();
            match fetched {
                Fetched::Found(entry)
                    if entry
                        .previous
                        .as_ref()
                        .is_none_or(|previous| *previous == last) =>
                {
                    self.work.borrow_mut().owes_checkpoint |= entry.previous.is_none();
                    self.apply(bucket, &entry, *entry.device == *device);
                }
                Fetched::Missing => break,
                _ => return Ok(None),
            }
        }
        Ok(Some(self.position() - start))
    }

    /// Whoever drops an object deletes it.
    fn apply(&self, bucket: &Bucket, entry: &FeedEntry, is_own: bool) {
        let mut state = self.state.borrow_mut();
        state.index.apply(entry);
        self.work.borrow_mut().unsaved += 1;
        // The sweep after a scrub takes those.
        for change in entry
            .changes
            .iter()
            .filter(|change| is_own && !change.scrubs)
        {
            let dropped = change
                .dropped
                .iter()
                .map(|name| bucket.object_key(&change.chat, name));
            state
                .garbage
                .extend(dropped.map(|key| Garbage { key, from: 0 }));
        }
    }

    /// Starts the index afresh unless the feed has its last entry. Tells whether it did.
    async fn check_last_entry(&self, bucket: &Bucket) -> Result<bool> {
        if self.position() == 0 {
            return Ok(false);
        }
        match bucket
            .get::<FeedEntry>(&bucket.entry_key(self.position()))
            .await?
        {
            Fetched::Found(entry) if entry.id == self.state.borrow().index.last => {
                return Ok(false);
            }
            Fetched::Damaged => return self.write_checkpoint(bucket).await.map(|()| false),
            _ => self.replace_index(Index::default()),
        }
        Ok(true)
    }

    fn replace_index(&self, index: Index) {
        let mut state = self.state.borrow_mut();
        (state.index, state.applied, state.marks) = (index, Default::default(), Default::default());
        // Whether those are still of no use, the new index may not say yet.
        state.garbage.clear();
        self.work.borrow_mut().start_afresh();
    }

    /// Tells whether there was a good one past the index.
    async fn load_checkpoint(&self, bucket: &Bucket) -> Result<bool> {
        let newest_known = bucket.checkpoint_key(self.position());
        for key in self
            .remote
            .list(&bucket.folder("index"), None)
            .await?
            .iter()
            .take_while(|key| **key < newest_known)
        {
            let Fetched::Found(index) = bucket.get::<Index>(key).await? else {
                continue;
            };
            match bucket
                .get::<FeedEntry>(&bucket.entry_key(index.position))
                .await?
            {
                Fetched::Found(entry) if entry.id == index.last => {}
                Fetched::Damaged => {}
                // It is from a feed that is no more.
                _ => {
                    self.remote.delete(key).await?;
                    continue;
                }
            }
            self.work.borrow_mut().unsaved += index.chats.len();
            self.state.borrow_mut().index = index;
            return Ok(true);
        }
        Ok(false)
    }

    async fn write_checkpoint(&self, bucket: &Bucket) -> Result<()> {
        let index = self.state.borrow().index.clone();
        bucket
            .put(&bucket.checkpoint_key(index.position), &index)
            .await?;
        self.work.borrow_mut().owes_checkpoint = false;
        Ok(())
    }

    /// By a checkpoint. If there is none, it asks the devices that are past the damage for one, and fails.
    async fn get_past_damage(&self, bucket: &Bucket) -> Result<()> {
        let was_replaced = self.check_last_entry(bucket).await?;
        if self.load_checkpoint(bucket).await? {
            let index = self.state.borrow().index.clone();
            self.replace_index(index);
        } else if !was_replaced {
            let later = bucket
                .list_all(
                    &bucket.folder("feed"),
                    Some(bucket.entry_key(self.position())),
                )
                .await?;
            let end = later
                .iter()
                .rev()
                .find_map(|key| number_in(key))
                .ok_or_else(broken_feed)?;
            let last = bucket
                .get::<FeedEntry>(&bucket.entry_key(end))
                .await?
                .found();
            if last.is_none_or(|entry| entry.previous.is_some()) {
                let request = FeedEntry {
                    id: bucket.random_name(),
                    ..FeedEntry::default()
                };
                bucket.put(&bucket.entry_key(end + 1), &request).await?;
            }
            return Err(broken_feed());
        }
        Ok(())
    }

    /// Adds an entry with those of `changes` whose chats nobody has changed meanwhile, and gives it.
    pub(super) async fn commit(
        &self,
        bucket: &Rc<Bucket>,
        mut changes: Vec<ChatUpdate>,
    ) -> Result<Option<FeedEntry>> {
        let device = self.device().await?;
        loop {
            let (number, previous, has_checkpoint, old_checkpoint) = {
                let index = &self.state.borrow().index;
                let is_due = index.position + 1 >= index.checkpoint + checkpoint_interval(index);
                (
                    index.position + 1,
                    index.last.clone(),
                    is_due,
                    index.checkpoint,
                )
            };
            let is_outdated = |change: &mut ChatUpdate| {
                self.state.borrow().index.version_of(&change.chat) != change.base
            };
            let outdated: Vec<_> = changes.extract_if(.., is_outdated).collect();
            self.discard(bucket, &outdated, 0);
            if changes.is_empty() {
                return Ok(None);
            }
            let entry = FeedEntry {
                id: bucket.random_name(),
                previous: Some(previous),
                device: device.to_string(),
                changes,
                has_checkpoint,
            };
            let outcome = match bucket.put(&bucket.entry_key(number), &entry).await {
                Ok(true) => {
                    self.apply(bucket, &entry, true);
                    if has_checkpoint {
                        self.write_checkpoint(bucket).await?;
                        let old = Garbage {
                            key: bucket.checkpoint_key(old_checkpoint),
                            from: 0,
                        };
                        self.state
                            .borrow_mut()
                            .garbage
                            .extend((old_checkpoint > 0).then_some(old));
                    }
                    return Ok(Some(entry));
                }
                Ok(false) => self.pull(bucket).await.and_then(|()| {
                    (self.position() >= number)
                        .then_some(())
                        .ok_or_else(broken_feed)
                }),
                Err(error) => Err(error),
            };
            changes = entry.changes;
            if let Err(error) = outcome {
                // The entry may yet get through, until another has its number.
                self.discard(bucket, &changes, number);
                return Err(error);
            }
        }
    }

    pub(super) fn discard(&self, bucket: &Bucket, changes: &[ChatUpdate], from: u64) {
        for change in changes {
            let keys = change
                .added
                .iter()
                .map(|object| bucket.object_key(&change.chat, &object.name));
            self.state
                .borrow_mut()
                .garbage
                .extend(keys.map(|key| Garbage { key, from }));
        }
    }

    /// Deletes at most `most` objects that are of no more use, and gives their number.
    pub(super) async fn collect_garbage(&self, most: usize) -> Result<usize> {
        let mut deleted = 0;
        while deleted < most {
            let (at, key, is_live) = {
                let state = self.state.borrow();
                let due = state
                    .garbage
                    .iter()
                    .enumerate()
                    .find(|(_, garbage)| garbage.from <= state.index.position);
                let Some((at, Garbage { key, .. })) = due else {
                    break;
                };
                let mut names = key.rsplit('/');
                let object = names
                    .next()
                    .zip(names.next())
                    .and_then(|(name, chat)| state.index.chats.get(chat)?.find(name));
                (at, key.clone(), object.is_some())
            };
            if !is_live {
                self.remote.delete(&key).await?;
                deleted += 1;
            }
            self.state.borrow_mut().garbage.remove(at);
            self.work.borrow_mut().unsaved += 1;
        }
        Ok(deleted)
    }
}
