//! Reading the feed, and adding to it. An entry is written with put-if-absent, so the feed has one order.

use std::rc::Rc;

use super::{
    Syncer,
    bucket::{Bucket, Fetched, number_in},
    checkpoints::{broken_feed, checkpoint_interval},
    index::{ChatUpdate, FeedEntry},
    keyring::Keyring,
    stale,
};
use crate::base::{
    error::Result,
    task::{Task, all},
};

const MAX_READ_AHEAD: u64 = 8;

/// Nothing is written or deleted unless the end of the feed was looked at within this time.
pub(super) const CONFIRM_EVERY_MS: f64 = 2000.0;

/// A remote that was put back in time may have grown to the same length again, which only the last entry's id shows.
const SEE_LAST_EVERY_MS: f64 = 300_000.0;

impl Syncer {
    pub(super) fn position(&self) -> u64 {
        self.state.borrow().index.position
    }

    /// As [`Self::pull`], and also finds out whether entries were lost or the remote was put back in time.
    pub(super) async fn pull_and_verify(&self, bucket: &Rc<Bucket>) -> Result<()> {
        self.check_last_entry(bucket).await?;
        loop {
            self.pull(bucket).await?;
            let position = self.position();
            match self.entries_after(bucket, position).await?.first() {
                None => break,
                Some(next)
                    if *next == position + 1 && self.read_entries(bucket, 1).await?.is_some() => {}
                Some(_) => self.get_past_damage(bucket).await?,
            }
        }
        self.last_seen_at.set(Some(self.runtime.now()));
        self.confirmed_at.set(Some(self.runtime.now()));
        self.detect_copy().await
    }

    /// Brings the index up to date. If it is so already, that takes one request.
    pub(super) async fn poll(&self, bucket: &Rc<Bucket>) -> Result<()> {
        let _place = self.feed_order.join().served().await;
        self.follow(bucket).await
    }

    /// Makes sure, before a write or a delete, that the remote has not been emptied, put back or given a new key, and reads
    /// any new entries. If nothing has changed, that takes one request.
    pub(super) async fn confirm(&self, bucket: &Rc<Bucket>) -> Result<()> {
        let _place = self.feed_order.join().served().await;
        self.check_going()?;
        if self.is_recent(self.confirmed_at.get(), CONFIRM_EVERY_MS) {
            return Ok(());
        }
        let confirmed = async {
            let position = self.position();
            if position == 0 {
                return self.check_key(bucket).await;
            }
            if !self.is_recent(self.last_seen_at.get(), SEE_LAST_EVERY_MS) {
                if self.check_last_entry(bucket).await? {
                    return Err(stale());
                }
                self.last_seen_at.set(Some(self.runtime.now()));
                return self.follow(bucket).await;
            }
            match self.entries_after(bucket, position - 1).await?.as_slice() {
                [last] if *last == position => {
                    self.work.borrow_mut().has_pulled = true;
                    Ok(())
                }
                [last, ..] if *last == position => self.follow(bucket).await,
                _ => Err(stale()),
            }
        };
        let outcome = confirmed.await;
        self.confirmed_at
            .set(outcome.is_ok().then(|| self.runtime.now()));
        outcome.inspect_err(|error| self.halt(error))
    }

    /// The numbers of the next page of entries.
    pub(super) async fn entries_after(&self, bucket: &Bucket, position: u64) -> Result<Vec<u64>> {
        let (folder, after) = (bucket.folder("feed"), bucket.entry_key(position));
        let keys = bucket.remote.list(&folder, Some(&after)).await?;
        Ok(keys.iter().filter_map(|key| number_in(key)).collect())
    }

    /// Pulls in the middle of an exchange, whose visits cannot go on with an index that has started afresh.
    async fn follow(&self, bucket: &Rc<Bucket>) -> Result<()> {
        let starts = self.work.borrow().starts;
        self.pull(bucket).await?;
        self.detect_copy().await?;
        (self.work.borrow().starts == starts)
            .then_some(())
            .ok_or_else(stale)
    }

    async fn pull(&self, bucket: &Rc<Bucket>) -> Result<()> {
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
        self.work.borrow_mut().has_pulled = true;
        self.check_revision(bucket)
    }

    /// Fails if the feed has a newer key than the one in use.
    fn check_revision(&self, bucket: &Bucket) -> Result<()> {
        let in_feed = Keyring::read(&self.state.borrow().index.key)?;
        match in_feed.is_some_and(|keyring| keyring.revision > bucket.keyring.revision) {
            true => Err(stale()),
            false => Ok(()),
        }
    }

    /// Gives how many of the next `count` there were, or `None` at one that cannot be followed.
    async fn read_entries(&self, bucket: &Rc<Bucket>, count: u64) -> Result<Option<u64>> {
        self.check_revision(bucket)?;
        let start = self.position();
        let get = |number| {
            let bucket = bucket.clone();
            Box::pin(async move { bucket.get::<FeedEntry>(&bucket.entry_key(number)).await })
                as Task<Fetched<FeedEntry>>
        };
        let gets = (start + 1..=start + count).map(get).collect();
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
                    self.apply(bucket, &entry);
                    self.check_revision(bucket)?;
                }
                Fetched::Missing => break,
                _ => return Ok(None),
            }
        }
        Ok(Some(self.position() - start))
    }

    fn apply(&self, bucket: &Bucket, entry: &FeedEntry) {
        self.note_dropped(bucket, entry);
        self.state.borrow_mut().index.apply(entry);
        self.work.borrow_mut().unsaved += 1;
    }

    /// Adds an entry with `key`, and with those of `changes` whose chats nobody has changed meanwhile. Gives those.
    pub(super) async fn commit(
        &self,
        bucket: &Rc<Bucket>,
        mut changes: Vec<ChatUpdate>,
        key: Vec<u8>,
    ) -> Result<Vec<ChatUpdate>> {
        let _place = self.feed_order.join().served().await;
        loop {
            self.check_going()?;
            let is_outdated = |change: &mut ChatUpdate| {
                let version = self.state.borrow().index.version_of(&change.chat);
                change.base.is_some_and(|base| base != version)
            };
            for outdated in changes.extract_if(.., is_outdated).collect::<Vec<_>>() {
                self.discard(bucket, &outdated.chat, &outdated.added, true);
            }
            if changes.is_empty() && key.is_empty() {
                return Ok(changes);
            }
            let signature = self.sign(bucket).await?;
            let (number, entry) = {
                let index = &self.state.borrow().index;
                let entry = FeedEntry {
                    id: bucket.random_name(),
                    previous: Some(index.last.clone()),
                    device: signature.device.to_string(),
                    run: signature.run,
                    changes,
                    checkpoint: index.checkpoint,
                    key: key.clone(),
                };
                (index.position + 1, entry)
            };
            if bucket.put(&bucket.entry_key(number), &entry).await? {
                self.apply(bucket, &entry);
                let mut work = self.work.borrow_mut();
                (work.has_pulled, work.has_written) = (true, true);
                return Ok(entry.changes);
            }
            self.follow(bucket).await?;
            if self.position() < number {
                return Err(broken_feed());
            }
            changes = entry.changes;
        }
    }
}
