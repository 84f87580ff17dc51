//! Writes segments: of what no segment covers, and of small ones together.

use std::{collections::VecDeque, rc::Rc};

use super::{
    AT_ONCE,
    index::{Basis, Index},
};
use crate::{
    base::{error::Result, ports::Runtime, sort_by, task::side_by_side},
    library::indexing::Indexer,
    store::{Change, NewSegment, Outcome, Source, Stamp, Store, segment},
};

/// A segment covers about this many bytes of chats, or this share of them all if that is more. A word costs
/// a read in each segment, and a delete copies one.
const SEGMENT_BYTES: u64 = 4 << 20;
const SEGMENTS: u64 = 16;

/// Small segments are merged once there are this many.
const LEAST_MERGED: usize = 4;

impl Index {
    fn segment_bytes(&self) -> u64 {
        SEGMENT_BYTES.max(
            self.list
                .chats
                .values()
                .map(|chat| chat.length)
                .sum::<u64>()
                / SEGMENTS,
        )
    }

    /// Writes these stretches as segments, as far as they are finished, in place of any that were lost. It
    /// stops early if another tab changes the index or rewrites one of the chats meanwhile.
    pub async fn save(
        &mut self,
        store: &dyn Store,
        runtime: &dyn Runtime,
        due: Vec<Basis>,
    ) -> Result<()> {
        let (mut due, most) = (VecDeque::from(due), self.segment_bytes());
        while !due.is_empty() || !self.lost.is_empty() {
            let (mut indexer, mut chats, mut bytes) = (Indexer::default(), Vec::new(), 0);
            while bytes < most && !due.is_empty() {
                let next: Vec<_> = due.drain(..AT_ONCE.min(due.len())).collect();
                let stretches = side_by_side(AT_ONCE, &next, async |basis| {
                    basis.read_stretch(store).await
                })
                .await?;
                for (mut basis, stretch) in next.into_iter().zip(stretches) {
                    let Some(stretch) =
                        stretch.filter(|stretch| stretch.bytes.start < stretch.finished)
                    else {
                        continue;
                    };
                    let saved = stretch.bytes.start..stretch.bytes.end.min(stretch.finished);
                    let messages = stretch
                        .messages
                        .iter()
                        .filter(|found| !found.place.is_empty() && found.place.start < saved.end);
                    let content_of = async |id: &str| store.attachment(id.into()).await;
                    indexer
                        .add(
                            runtime,
                            (basis.name.clone(), saved.clone()),
                            messages,
                            &content_of,
                        )
                        .await?;
                    bytes += saved.end - saved.start;
                    chats.push((basis.name.clone(), Some(basis.stamp())));
                    basis.advance(&stretch);
                    if !basis.is_done() {
                        due.push_front(basis);
                    }
                }
            }
            if !self
                .commit(store, indexer.finish(), chats, self.lost.clone())
                .await?
            {
                break;
            }
        }
        Ok(())
    }

    /// Merges the smallest segments, if enough of them fit into one. Tells whether it did.
    pub async fn merge(&mut self, store: &dyn Store) -> Result<bool> {
        let (mut small, mut room) = (self.stored.clone(), self.segment_bytes());
        sort_by(&mut small, |a, b| a.weight().cmp(&b.weight()));
        small.retain(|segment| {
            room.checked_sub(segment.weight())
                .map(|left| room = left)
                .is_some()
        });
        let least = if self.stored.len() as u64 > 2 * SEGMENTS {
            2
        } else {
            LEAST_MERGED
        };
        if small.len() < least {
            return Ok(false);
        }
        let ids: Vec<_> = small
            .iter()
            .filter_map(|segment| segment.id().cloned())
            .collect();
        let infos = self
            .list
            .segments
            .iter()
            .filter(|info| ids.contains(&info.id));
        let read = store
            .read_ranges(
                infos
                    .map(|info| (Source::Segment(info.id.clone()), 0..info.size))
                    .collect(),
            )
            .await?;
        let read: Vec<_> = read
            .into_iter()
            .map(|bytes| bytes.map(|bytes| bytes.into_vec()).unwrap_or_default())
            .collect();
        let Some(merged) = segment::rewrite(
            &read.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            &|name| self.list.chats.contains_key(name),
        ) else {
            self.lost.extend(ids);
            return Ok(false);
        };
        let stamp_of = |name: &Rc<str>| self.list.chats.get(name).map(|chat| chat.stamp);
        let chats = merged
            .covered
            .iter()
            .map(|covered| (covered.chat.clone(), stamp_of(&covered.chat)))
            .collect();
        self.commit(store, merged.finish(), chats, ids).await
    }

    /// False if it was refused, or had nothing to change.
    async fn commit(
        &mut self,
        store: &dyn Store,
        bytes: Vec<u8>,
        mut chats: Vec<(Rc<str>, Option<Stamp>)>,
        replaces: Vec<Rc<str>>,
    ) -> Result<bool> {
        if chats.is_empty() && replaces.is_empty() {
            return Ok(false);
        }
        sort_by(&mut chats, |a, b| a.0.cmp(&b.0));
        chats.dedup();
        let known: Vec<_> = self
            .list
            .segments
            .iter()
            .map(|segment| segment.id.clone())
            .collect();
        let count = known.len() - replaces.len() + usize::from(!chats.is_empty());
        let segment = NewSegment {
            bytes: bytes.into(),
            chats,
            known,
            replaces,
        };
        let is_done =
            store.commit_one(Change::Segment(Box::new(segment))).await? != Outcome::Outdated;
        self.follow(store).await?;
        // A segment that another tab has added since may cover what is still due here.
        Ok(is_done && self.list.segments.len() == count)
    }
}
