//! Reading chats without a lock.
//!
//! A reader looks at the file and then at the catalogue. Any change but an append is written into the
//! catalogue before it touches the file, so a stamp that is still the same vouches for what was read.

use std::{cell::RefCell, collections::HashMap, ops::Range, rc::Rc};

use super::{
    LocalStore,
    chat_file::{ChatFile, chat_at},
    chat_locks::HeldChat,
};
use crate::{
    base::{Bytes, SLICE, error::Result, task::side_by_side},
    files::{Location, Table},
    store::{Query, Relation, Slice, Source, Stamp, Version, Wanted},
};

/// How often a read is tried without a lock, while writers keep changing the file under it.
const UNLOCKED_TRIES: usize = 3;

/// More reads than this at once gain nothing.
const RANGES_AT_ONCE: usize = 64;

impl Query {
    /// The first byte that it may ask for, in a file of this size.
    fn first_wanted(&self, size: u64) -> u64 {
        match &self.wanted {
            Wanted::Added => self.since.length(),
            Wanted::Last(count) => size.saturating_sub(*count),
            Wanted::Range(range) if range.end < size => size,
            Wanted::Range(range) => range.start,
        }
    }
}

impl LocalStore {
    pub(super) async fn answer(&self, query: &Query) -> Result<Option<Slice>> {
        let at = chat_at(&query.name)?;
        for _ in 0..if query.to_write { 0 } else { UNLOCKED_TRIES } {
            // An error counts as a miss, since Chromium fails a read of a file that was appended to after it was opened.
            if let Ok(Some(slice)) = self.answer_unlocked(&at, query).await {
                return Ok(slice);
            }
        }
        let held = self.hold_chat(&at).await?;
        if let Some(slice) = self.answer_from_memory(&held, query) {
            return Ok(Some(slice));
        }
        let Some((file, known)) = self
            .look_at(&held, &at, &|size| query.first_wanted(size))
            .await?
        else {
            return Ok(None);
        };
        let slice = self.slice_of(&file, known.version.stamp, query).await?;
        held.remember(known);
        Ok(Some(slice))
    }

    /// `None` if what it read cannot be trusted.
    async fn answer_unlocked(&self, at: &Location, query: &Query) -> Result<Option<Option<Slice>>> {
        let state = || {
            let catalogue = self.catalogue.borrow();
            (
                catalogue.stamp_of(&query.name),
                catalogue.is_changing(&query.name),
                catalogue.hides(&query.name),
            )
        };
        let before @ (stamp, is_changing, is_hidden) = state();
        let slice = match self.open_chat(at, &|size| query.first_wanted(size)).await? {
            // The last line may be that of an append which is under way.
            Some(file) if file.end.mid_line && !is_hidden => return Ok(None),
            Some(file) if !is_hidden && !is_changing => {
                Some(self.slice_of(&file, stamp, query).await?)
            }
            _ => None,
        };
        self.refresh().await?;
        if is_changing || state() != before {
            return Ok(None);
        }
        // The title may have changed meanwhile, and the file of a chat that has an entry may be in mid-rename.
        Ok(match (slice, self.about_of(&query.name)) {
            (Some(slice), Some((about, edits))) => Some(Some(Slice {
                about,
                edits,
                ..slice
            })),
            (None, Some(_)) => None,
            (slice, None) => Some(slice),
        })
    }

    /// While the lock has been kept, nobody can have added anything.
    fn answer_from_memory(&self, held: &HeldChat, query: &Query) -> Option<Slice> {
        let known = held.take_known()?;
        let version = known.version;
        held.remember(known);
        let is_current =
            version == query.since && matches!(query.wanted, Wanted::Added) && !query.with_outline;
        is_current.then(|| {
            self.slice(
                query,
                version,
                Relation::Continues,
                version.length(),
                Vec::new(),
            )
        })
    }

    async fn slice_of(&self, file: &ChatFile, stamp: Stamp, query: &Query) -> Result<Slice> {
        let (since, version) = (&query.since, file.version(stamp).await?);
        let length = version.length();
        let relation = match since.stamp == stamp {
            _ if since.length() == 0 => Relation::Continues,
            true if file.continues(since.length(), since.check).await? => Relation::Continues,
            false if since.stamp.lineage == stamp.lineage && length > 0 => Relation::Rewritten,
            _ => Relation::Replaced,
        };
        let range = match &query.wanted {
            Wanted::Added if relation == Relation::Continues => since.length()..length,
            Wanted::Added => 0..length,
            Wanted::Last(count) => length.saturating_sub(*count.min(&(SLICE as u64)))..length,
            Wanted::Range(range) => range.start.min(length)..range.end.min(length),
        };
        let bytes = file
            .bytes(range.start..range.end.min(range.start + SLICE as u64))
            .await?;
        let mut slice = self.slice(query, version, relation, range.start, bytes);
        if query.with_outline {
            slice.outline = Some(self.derive(&query.name, stamp, file).await?.outline.clone());
        }
        self.note_use(&Table::chats());
        Ok(slice)
    }

    /// The chat's title and metadata, and the count of its edits. `None` if the catalogue lacks the chat.
    fn about_of(&self, name: &str) -> Option<(Rc<str>, u32)> {
        let catalogue = self.catalogue.borrow();
        let entry = catalogue.chats.get(name)?;
        Some((entry.about.clone(), entry.edits))
    }

    fn slice(
        &self,
        query: &Query,
        version: Version,
        relation: Relation,
        start: u64,
        bytes: Vec<u8>,
    ) -> Slice {
        let (about, edits) = self.about_of(&query.name).unwrap_or_default();
        Slice {
            version,
            relation,
            start,
            bytes: bytes.into(),
            outline: None,
            about,
            edits,
            restored_at: self
                .catalogue
                .borrow()
                .chats
                .get(&query.name)
                .map_or(0, |entry| entry.restored_at),
        }
    }

    pub(super) async fn read_all_ranges(
        &self,
        ranges: Vec<(Source, Range<u64>)>,
    ) -> Result<Vec<Option<Bytes>>> {
        let mut places: HashMap<&Source, Vec<usize>> = HashMap::new();
        for (at, (source, _)) in ranges.iter().enumerate() {
            places.entry(source).or_default().push(at);
        }
        let found = RefCell::new(vec![None; ranges.len()]);
        let read = async |(source, places): (&Source, Vec<usize>)| {
            let wanted: Vec<_> = places
                .iter()
                .filter_map(|at| Some(ranges.get(*at)?.1.clone()))
                .collect();
            let mut outcome = self.read_from(source, &wanted).await;
            for _ in 1..UNLOCKED_TRIES {
                if outcome.is_err() {
                    outcome = self.read_from(source, &wanted).await;
                }
            }
            for (at, bytes) in places.into_iter().zip(outcome?) {
                found.borrow_mut().splice(at..=at, [bytes.map(Bytes::from)]);
            }
            Ok(())
        };
        side_by_side(RANGES_AT_ONCE, places, read).await?;
        Ok(found.take())
    }

    /// Opens the file once for all of its ranges.
    async fn read_from(
        &self,
        source: &Source,
        ranges: &[Range<u64>],
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let chat = match source {
            Source::Chat(name) => self.values.open(&chat_at(name)?).await?,
            Source::Segment(_) => None,
        };
        let read = async |range: &Range<u64>| match (source, &chat) {
            (Source::Segment(id), _) => self.read_segment(id, range.clone()).await,
            (_, Some(file)) if range.end <= file.size() => {
                file.reader.read(range.clone()).await.map(Some)
            }
            _ => Ok(None),
        };
        side_by_side(RANGES_AT_ONCE, ranges, read).await
    }
}
