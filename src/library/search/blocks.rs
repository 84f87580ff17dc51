//! Reads the blocks of the index that a query needs, all side by side and each only once.

use std::{ops::Range, rc::Rc};

use super::{
    index::{Place, Segment},
    query::Query,
    word::Word,
};
use crate::{
    base::{Bytes, error::Result, sort},
    store::{Source, Store},
};

/// The place of a segment in `segments`, and the numbers of its first block and of the one after its last.
type Key = (usize, usize, usize);

pub struct Blocks<'a> {
    segments: &'a [Rc<Segment>],
    /// What was read of the stored segments, sorted by key.
    keys: Vec<Key>,
    read: Vec<Vec<u8>>,
}

impl<'a> Blocks<'a> {
    /// `Err` names a segment that cannot be read.
    pub async fn read(
        store: &dyn Store,
        segments: &'a [Rc<Segment>],
        query: &Query,
    ) -> Result<Result<Self, Rc<str>>> {
        let mut keys = Vec::new();
        for (at, segment) in segments
            .iter()
            .enumerate()
            .filter(|(_, segment)| segment.id().is_some())
        {
            let blocks = query.words().map(|word| word.blocks_in(&segment.head));
            keys.extend(blocks.map(|Range { start, end }| (at, start, end)));
        }
        sort(&mut keys);
        keys.dedup();
        let wanted = keys.iter().filter_map(|(at, start, end)| {
            let segment = segments.get(*at)?;
            Some((segment.id()?, &segment.head, *start..*end))
        });
        let ranges = wanted
            .clone()
            .map(|(id, head, blocks)| (Source::Segment(id.clone()), head.bytes_of(&blocks)));
        let mut read = Vec::new();
        for ((id, head, blocks), bytes) in wanted.zip(store.read_ranges(ranges.collect()).await?) {
            match bytes.map(Bytes::into_vec) {
                Some(bytes) if head.verify(blocks, &bytes) => read.push(bytes),
                _ => return Ok(Err(id.clone())),
            }
        }
        Ok(Ok(Self {
            segments,
            keys,
            read,
        }))
    }

    /// The blocks of the segment at this place that may have terms for one of the query's words.
    pub fn with(&self, word: &Word, at: usize) -> Option<&[u8]> {
        let segment = self.segments.get(at)?;
        let blocks = word.blocks_in(&segment.head);
        match &segment.place {
            Place::Memory(bytes, _) => {
                let range = segment.head.bytes_of(&blocks);
                bytes.get(range.start as usize..range.end as usize)
            }
            Place::Stored(_) => {
                let place = self
                    .keys
                    .binary_search(&(at, blocks.start, blocks.end))
                    .ok()?;
                self.read.get(place).map(Vec::as_slice)
            }
        }
    }
}
