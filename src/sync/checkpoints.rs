//! Checkpoints of the index. They spare a new device the whole feed, and lead past an entry that is damaged.

use super::{
    DAMAGED, Syncer,
    bucket::{Bucket, Fetched, number_in},
    garbage::Garbage,
    index::{FeedEntry, Index},
};
use crate::base::error::{Error, Result};

/// A checkpoint's size follows the number of chats, and so must the number of entries between two.
pub fn checkpoint_interval(index: &Index) -> u64 {
    (index.chats.len() as u64 / 8).max(16)
}

pub fn broken_feed() -> Error {
    DAMAGED.error("the remote's list of changes is damaged; let another device sync, which mends it, or empty the remote and start sync with move: true on each device")
}

impl Syncer {
    /// Starts the index afresh unless the feed has its last entry. Tells whether it did.
    pub(super) async fn check_last_entry(&self, bucket: &Bucket) -> Result<bool> {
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
            Fetched::Damaged => {
                // An entry under a key that this device lacks looks like damage.
                self.check_key(bucket).await?;
                return self.write_checkpoint(bucket).await.map(|()| false);
            }
            _ => self.start_afresh(),
        }
        Ok(true)
    }

    /// Tells whether there was a good one past the index.
    pub(super) async fn load_checkpoint(&self, bucket: &Bucket) -> Result<bool> {
        let newest_known = bucket.checkpoint_key(self.position());
        let keys = bucket.remote.list(&bucket.folder("index"), None).await?;
        let heads = keys.iter().filter(|key| number_in(key).is_some());
        for key in heads.take_while(|key| **key < newest_known) {
            let Fetched::Found(index) = bucket.get::<Index>(key).await? else {
                continue;
            };
            match bucket
                .get::<FeedEntry>(&bucket.entry_key(index.position))
                .await?
            {
                Fetched::Found(entry) if entry.id == index.last => {}
                Fetched::Damaged => {}
                // The checkpoint is from a feed that is no more.
                _ => {
                    bucket.remote.delete(key).await?;
                    continue;
                }
            }
            self.work.borrow_mut().unsaved += index.chats.len();
            self.state.borrow_mut().index = index;
            return Ok(true);
        }
        Ok(false)
    }

    /// Only a device that writes entries writes checkpoints, so that not all of them do at once.
    pub(super) fn is_checkpoint_due(&self) -> bool {
        let index = &self.state.borrow().index;
        self.work.borrow().has_written
            && index.position >= index.checkpoint + checkpoint_interval(index)
    }

    /// The older ones become garbage.
    pub(super) async fn write_checkpoint(&self, bucket: &Bucket) -> Result<()> {
        let index = self.state.borrow().index.clone();
        let (key, checkpoint) = (bucket.checkpoint_key(index.position), index.position);
        bucket
            .put(
                &key,
                &Index {
                    checkpoint,
                    ..index
                },
            )
            .await?;
        let mut older = bucket
            .remote
            .list(&bucket.folder("index"), Some(&key))
            .await?;
        older.retain(|other| !other.starts_with(&key));
        let mut state = self.state.borrow_mut();
        state
            .garbage
            .extend(older.into_iter().map(|key| (key, Garbage::default())));
        state.index.checkpoint = checkpoint;
        self.work.borrow_mut().owes_checkpoint = false;
        Ok(())
    }

    /// Gets past a damaged entry by a checkpoint. If there is none, it asks the devices that are past the damage for one, and fails.
    pub(super) async fn get_past_damage(&self, bucket: &Bucket) -> Result<()> {
        // An entry under a key that this device lacks looks like damage.
        self.check_key(bucket).await?;
        let was_replaced = self.check_last_entry(bucket).await?;
        if self.load_checkpoint(bucket).await? {
            let index = self.state.borrow().index.clone();
            self.start_afresh();
            self.state.borrow_mut().index = index;
        } else if !was_replaced {
            let after = Some(bucket.entry_key(self.position()));
            let later = bucket.list_all(&bucket.folder("feed"), after).await?;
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
}
