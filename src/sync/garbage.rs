//! Deletes the objects that no listing has or will have: what was dropped, and what kills have left.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{
    Syncer,
    bucket::Bucket,
    index::{FeedEntry, Listing, Object},
};
use crate::base::error::Result;

/// This is how often a device compares all of the remote's objects with the index.
const AUDIT_EVERY_MS: f64 = 86_400_000.0;

/// How an object is to be deleted.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Garbage {
    has_pieces: bool,
    /// The object holds something that was replaced, so it goes in this very exchange.
    is_urgent: bool,
}

/// The hidden name of the chat, and the name of the object, that have this key or a piece with it.
fn owner_of(key: &str) -> Option<(&str, &str)> {
    let (folder, name) = key.rsplit_once('/')?;
    let (_, chat) = folder
        .split_once("/chats/")
        .or(folder.split_once("/deletes/"))?;
    let end = name
        .match_indices('-')
        .nth(1)
        .map_or(name.len(), |(at, _)| at);
    Some((chat, name.get(..end)?))
}

/// Whether no version of the listing from this one on has the object. One with a later number may be on its way.
fn is_stray(listing: &Listing, name: &str) -> bool {
    let number = name
        .split('-')
        .next()
        .and_then(|number| number.parse::<u64>().ok());
    listing.find(name).is_none() && number.is_some_and(|number| number <= listing.version)
}

impl Syncer {
    /// Whoever drops an object deletes it. In case that device never gets to it, the others delete replaced records too.
    pub(super) fn note_dropped(&self, bucket: &Bucket, entry: &FeedEntry) {
        let is_own = *entry.device == *self.device();
        for change in entry
            .changes
            .iter()
            .filter(|change| !change.dropped.is_empty())
        {
            let mut dropped = self.state.borrow().index.listing_of(&change.chat).objects;
            // The sweep after a scrub takes all but the deletions.
            dropped.retain(|object| {
                change.dropped.contains(&object.name)
                    && (is_own || object.is_records)
                    && (!change.scrubs || object.deletion.is_some())
            });
            self.discard(bucket, &change.chat, &dropped, is_own);
        }
    }

    /// Has these objects deleted as soon as no listing can have them.
    pub(super) fn discard(&self, bucket: &Bucket, chat: &str, objects: &[Object], is_own: bool) {
        for object in objects {
            let garbage = Garbage {
                has_pieces: object.may_have_pieces(),
                is_urgent: is_own && object.is_records,
            };
            self.state
                .borrow_mut()
                .garbage
                .insert(bucket.object_key(chat, object), garbage);
        }
    }

    /// Deletes what is due of the garbage or, unless `takes_all`, of that which is urgent.
    pub(super) async fn collect_garbage(&self, bucket: &Rc<Bucket>, takes_all: bool) -> Result<()> {
        let all = self.state.borrow().garbage.clone();
        for (key, garbage) in all
            .into_iter()
            .filter(|(_, garbage)| takes_all || garbage.is_urgent)
        {
            if let Some((chat, name)) = owner_of(&key) {
                let state = &mut *self.state.borrow_mut();
                match state.index.chats.get(chat) {
                    Some(listing) if is_stray(listing, name) => {}
                    Some(listing) if listing.find(name).is_some() => {
                        state.garbage.remove(&key);
                        continue;
                    }
                    _ => continue,
                }
            }
            self.confirm(bucket).await?;
            if garbage.has_pieces {
                for piece in bucket.pieces_of(&key).await? {
                    bucket.remote.delete(&piece).await?;
                }
            }
            bucket.remote.delete(&key).await?;
            self.state.borrow_mut().garbage.remove(&key);
            self.work.borrow_mut().unsaved += 1;
        }
        Ok(())
    }

    /// Deletes the strays of one chat.
    pub(super) async fn sweep(
        &self,
        bucket: &Rc<Bucket>,
        chat: &str,
        listing: &Listing,
    ) -> Result<()> {
        for key in bucket.list_all(&bucket.chat_folder(chat), None).await? {
            if owner_of(&key).is_some_and(|(_, name)| is_stray(listing, name)) {
                self.confirm(bucket).await?;
                bucket.remote.delete(&key).await?;
            }
        }
        Ok(())
    }

    /// Deletes the strays of all chats, if that is due. It finds those of a device that never came back, and those
    /// that a restore of the remote has brought back.
    pub(super) async fn audit(&self, bucket: &Rc<Bucket>) -> Result<()> {
        if self.is_recent(self.state.borrow().audited_at, AUDIT_EVERY_MS) {
            return Ok(());
        }
        let mut keys = bucket.list_all(&bucket.folder("chats"), None).await?;
        self.keep_unlisted(&mut keys);
        if !keys.is_empty() {
            // The index must be newer than the list, or it may lack an object that was added meanwhile.
            self.confirmed_at.set(None);
            self.confirm(bucket).await?;
            self.poll(bucket).await?;
            self.keep_unlisted(&mut keys);
        }
        for key in keys {
            let is_useless = owner_of(&key).is_some_and(|(chat, name)| {
                !self.state.borrow().index.listing_of(chat).may_get(name)
            });
            if is_useless {
                bucket.remote.delete(&key).await?;
            }
        }
        self.state.borrow_mut().audited_at = Some(self.runtime.now());
        self.work.borrow_mut().must_save = true;
        Ok(())
    }

    fn keep_unlisted(&self, keys: &mut Vec<String>) {
        let chats = &self.state.borrow().index.chats;
        keys.retain(|key| {
            owner_of(key)
                .is_some_and(|(chat, name)| chats.get(chat).and_then(|it| it.find(name)).is_none())
        });
    }
}
