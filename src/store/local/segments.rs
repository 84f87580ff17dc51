//! The files of the search index.

use std::{collections::HashSet, ops::Range, rc::Rc};

use super::{
    LocalStore, StoreLock,
    catalogue::{Record, Segment},
};
use crate::{
    base::{Bytes, error::Result, random_short_id},
    files::{FileReader, child, is_damage},
    store::{
        NewSegment, Outcome, SegmentInfo,
        layout::{ChatKey, INDEX},
        segment,
    },
};

/// An index of up to this size is read whole and kept, outside wasm, so that a word costs no read at all. That
/// waits for a moment after a segment's first use, which it would hold up.
const HELD_BYTES: u64 = 16 << 20;
const HOLD_AFTER_MS: u32 = 100;

impl LocalStore {
    /// `None` if the segment is gone, cut short or damaged.
    pub(super) async fn read_segment(
        &self,
        id: &Rc<str>,
        range: Range<u64>,
    ) -> Result<Option<Vec<u8>>> {
        let open = self.open_segments.borrow().get(id).cloned();
        let file: Option<Rc<dyn FileReader>> = match open {
            None => self.open_segment(id).await?,
            open => open,
        };
        let Some(file) = file.filter(|file| range.end <= file.info().size) else {
            return Ok(None);
        };
        self.open_segments
            .borrow_mut()
            .insert(id.clone(), file.clone());
        match file.read(range).await {
            Err(error) if is_damage(&error) => Ok(None),
            read => read
                .map(Some)
                .inspect_err(|_| drop(self.open_segments.borrow_mut().remove(id))),
        }
    }

    fn is_index_small(&self) -> bool {
        self.catalogue
            .borrow()
            .segments
            .iter()
            .map(|segment| segment.info.size)
            .sum::<u64>()
            <= HELD_BYTES
    }

    async fn open_segment(&self, id: &Rc<str>) -> Result<Option<Rc<dyn FileReader>>> {
        let file: Option<Rc<dyn FileReader>> =
            self.backend.open(&child(INDEX, id)).await?.map(Into::into);
        if let Some(file) = file.clone().filter(|_| self.is_index_small()) {
            let (store, runtime, id) = (self.this.clone(), self.runtime.clone(), id.clone());
            self.runtime.spawn(Box::pin(async move {
                runtime.idle(HOLD_AFTER_MS).await;
                if let (Ok(bytes), Some(store)) =
                    (file.read_buffer(runtime.as_ref()).await, store.upgrade())
                {
                    store
                        .open_segments
                        .borrow_mut()
                        .entry(id)
                        .and_modify(|open| *open = Rc::new(Bytes(bytes)));
                }
            }));
        }
        Ok(file)
    }

    /// Writes a segment's file. It is no part of the index until the catalogue names it.
    pub(super) async fn write_segment(
        &self,
        _: &StoreLock<'_>,
        bytes: &Bytes,
        chats: Vec<ChatKey>,
    ) -> Result<Segment> {
        let id: Rc<str> = random_short_id(self.runtime.as_ref()).into();
        let path = child(INDEX, &id);
        if let Err(error) = self.backend.write_buffer(&path, &**bytes).await {
            return self.backend.remove(&path, false).await.and(Err(error));
        }
        if !self.open_segments.borrow().is_empty() && self.is_index_small() {
            self.open_segments
                .borrow_mut()
                .insert(id.clone(), Rc::new(Bytes(self.runtime.buffer(&[&**bytes]))));
        }
        let head = segment::head_size(&bytes.slice(0..8));
        Ok(Segment {
            info: SegmentInfo {
                id,
                head,
                size: bytes.length(),
            },
            chats,
        })
    }

    pub(super) async fn add_segment(&self, new: NewSegment) -> Result<Outcome> {
        let lock = self.lock_store().await?;
        let keys = {
            let catalogue = self.catalogue.borrow();
            let key_of = |(name, stamp): &(Rc<str>, _)| {
                Some(
                    catalogue
                        .chats
                        .get(name)
                        .filter(|entry| Some(entry.stamp) == *stamp)?
                        .key,
                )
            };
            let is_index_as_known = catalogue
                .segments
                .iter()
                .map(|segment| &segment.info.id)
                .eq(&new.known);
            new.chats
                .iter()
                .map(key_of)
                .collect::<Option<Vec<_>>>()
                .filter(|_| is_index_as_known)
        };
        let Some(keys) = keys else {
            return Ok(Outcome::Outdated);
        };
        let segment = match keys.is_empty() {
            true => None,
            false => Some(self.write_segment(&lock, &new.bytes, keys).await?),
        };
        let recorded = match (segment, new.replaces.is_empty()) {
            (segment, true) => {
                self.record(&lock, Vec::from_iter(segment.map(Record::Segment)))
                    .await
            }
            (segment, false) => {
                let old = self.catalogue.borrow().segments.clone();
                let kept = old
                    .iter()
                    .filter(|old| !new.replaces.contains(&old.info.id))
                    .cloned();
                self.catalogue.borrow_mut().segments = kept.chain(segment).collect();
                self.checkpoint(&lock)
                    .await
                    .inspect_err(|_| self.catalogue.borrow_mut().segments = old)
            }
        };
        recorded.and(self.remove_unnamed_segments(&lock).await)?;
        Ok(Outcome::done())
    }

    /// The segments as they must be once nothing is left of these chats. One that has any of them is copied
    /// without those or, if that cannot be done, left out, to be made again by the next search.
    pub(super) async fn segments_without(
        &self,
        lock: &StoreLock<'_>,
        names: &HashSet<&str>,
    ) -> Vec<Segment> {
        let keys: HashSet<ChatKey> = names.iter().map(|name| ChatKey::of(name)).collect();
        let (old, mut segments) = (self.catalogue.borrow().segments.clone(), Vec::new());
        for segment in old {
            let kept: Vec<_> = segment
                .chats
                .iter()
                .filter(|key| !keys.contains(key))
                .copied()
                .collect();
            if kept.len() == segment.chats.len() {
                segments.push(segment);
            } else if !kept.is_empty()
                && let Ok(Some(bytes)) = self
                    .read_segment(&segment.info.id, 0..segment.info.size)
                    .await
                && let Some(copy) = segment::rewrite(&[&bytes], &|name| !names.contains(name))
            {
                segments.extend(self.write_segment(lock, &copy.finish().into(), kept).await);
            }
        }
        segments
    }

    pub(super) async fn remove_unnamed_segments(&self, _: &StoreLock<'_>) -> Result<()> {
        for id in self.backend.file_names(INDEX).await?.unwrap_or_default() {
            let is_named = self
                .catalogue
                .borrow()
                .segments
                .iter()
                .any(|segment| *segment.info.id == *id);
            if !is_named {
                self.open_segments.borrow_mut().remove(id.as_str());
                self.backend.remove(&child(INDEX, &id), false).await?;
            }
        }
        Ok(())
    }
}
