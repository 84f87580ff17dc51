//! The index as a searcher has it: the heads of the stored segments, and in memory whatever they lack.

use std::{cell::OnceCell, collections::HashMap, ops::Range, rc::Rc};

use super::{AT_ONCE, described::Described, layout::Layout};
use crate::{
    base::{
        error::{Kind, Result},
        ports::Runtime,
        sort_by,
        task::side_by_side,
    },
    chat::{Located, Shown, messages_in},
    library::indexing::Indexer,
    store::{
        Changes, ChatList, Query, Source, Stamp, Store, StoredChat, Wanted,
        segment::{Covered, Head},
        with_chat,
    },
};

/// A stretch of a long chat is parsed this much at a time.
const STRETCH_BYTES: u64 = 1 << 20;

/// With more than this to index, it is written as a segment at once, and not kept in memory.
const MOST_IN_MEMORY: u64 = 256 << 10;

pub struct Segment {
    pub head: Head,
    pub place: Place,
}

pub enum Place {
    Stored(Rc<str>),
    /// A segment's bytes, and the replies without an end that are in it, which have no row to be read from.
    Memory(Vec<u8>, Vec<Shown>),
}

/// What is indexed in memory of one chat, and the state of the chat that it was made from.
struct Recent {
    segment: Rc<Segment>,
    basis: Basis,
}

#[derive(Clone, PartialEq)]
pub struct Basis {
    pub name: Rc<str>,
    stamp: Stamp,
    /// The stretches that no stored segment covers.
    gaps: Vec<Range<u64>>,
}

#[derive(Default)]
pub struct Index {
    pub list: ChatList,
    pub described: Described,
    pub stored: Vec<Rc<Segment>>,
    /// The ids of segments that cannot be read. Their chats are indexed again.
    pub lost: Vec<Rc<str>>,
    covered: HashMap<Rc<str>, Vec<Range<u64>>>,
    recent: HashMap<Rc<str>, Recent>,
    /// The chats that may have something which is in no segment.
    unchecked: Vec<Rc<str>>,
    /// Made when a search needs it, and dropped with any change.
    layout: OnceCell<Layout>,
}

/// A stretch of a chat, and its messages.
pub struct Stretch {
    pub bytes: Range<u64>,
    pub messages: Vec<Located>,
    /// The chat's rows up to this byte are as they will stay.
    pub finished: u64,
}

impl Segment {
    pub fn id(&self) -> Option<&Rc<str>> {
        match &self.place {
            Place::Stored(id) => Some(id),
            Place::Memory(..) => None,
        }
    }

    /// How many bytes of chats it covers.
    pub fn weight(&self) -> u64 {
        self.head
            .covered
            .iter()
            .map(|covered| covered.bytes.end - covered.bytes.start)
            .sum()
    }
}

impl Basis {
    pub fn bytes(&self) -> u64 {
        self.gaps.iter().map(|gap| gap.end - gap.start).sum()
    }

    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// Reads the first of its gaps, or the start of that. `None` if the chat has changed or cannot be read.
    pub async fn read_stretch(&self, store: &dyn Store) -> Result<Option<Stretch>> {
        let Some(gap) = self.gaps.first() else {
            return Ok(None);
        };
        let read = async |chat: StoredChat| {
            if chat.version.stamp != self.stamp || chat.version.length() < gap.end {
                return Ok(None);
            }
            let (mut messages, end) = messages_in(
                &chat,
                &chat.outline,
                gap.start..gap.end.min(gap.start + STRETCH_BYTES),
            )
            .await?;
            let bytes = gap.start..end.min(gap.end);
            let is_last = bytes.end == chat.version.length();
            messages.retain(|found| {
                if found.place.is_empty() {
                    is_last
                } else {
                    found.place.start < bytes.end
                }
            });
            Ok(Some(Stretch {
                finished: chat.outline.settled_until(),
                bytes,
                messages,
            }))
        };
        let query = Query {
            wanted: Wanted::Range(gap.start.saturating_sub(1)..gap.end),
            ..Query::last(&self.name, 0)
        };
        match with_chat(store, query.with_outline(), read).await {
            Err(error) if error.kind() == Some(Kind::LimitExceeded) => Ok(None),
            read => Ok(read?.flatten()),
        }
    }

    /// Takes a stretch that was read off its gaps.
    pub fn advance(&mut self, stretch: &Stretch) {
        self.gaps
            .iter_mut()
            .take(1)
            .for_each(|gap| gap.start = stretch.bytes.end);
        self.gaps.retain(|gap| !gap.is_empty());
    }

    pub fn is_done(&self) -> bool {
        self.gaps.is_empty()
    }
}

impl Index {
    /// All that is to be searched.
    pub fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| {
            let segments = self
                .stored
                .iter()
                .chain(self.recent.values().map(|recent| &recent.segment));
            let has = |name: &str, title: bool| {
                if title {
                    self.described.has_title(name)
                } else {
                    self.described.has(name)
                }
            };
            Layout::new(segments.cloned().collect(), self.described.titles(), &has)
        })
    }

    /// What is in memory alone.
    pub fn unsaved(&self) -> Vec<Basis> {
        self.recent
            .values()
            .map(|recent| recent.basis.clone())
            .collect()
    }

    /// Whether it has all that the chats had when it was last brought up to date.
    pub fn is_complete(&self) -> bool {
        self.unchecked.is_empty() && self.lost.is_empty() && !self.list.chats.is_empty()
    }

    /// Brings it up to date with `changes`, which the store gave for the list's cursor.
    pub async fn update(
        &mut self,
        store: &dyn Store,
        runtime: &dyn Runtime,
        changes: Changes,
    ) -> Result<()> {
        let mut due = self.take_in(store, changes).await?;
        if due.iter().map(Basis::bytes).sum::<u64>() > MOST_IN_MEMORY || !self.lost.is_empty() {
            // Without room for segments, all of it is indexed in memory.
            drop(self.save(store, runtime, due).await);
            due = self.follow(store).await?;
        }
        for recent in side_by_side(AT_ONCE, due, async |basis| {
            index_in_memory(store, runtime, basis).await
        })
        .await?
        {
            self.recent
                .extend(recent.map(|recent| (recent.basis.name.clone(), recent)));
        }
        self.unchecked.clear();
        Ok(())
    }

    pub async fn follow(&mut self, store: &dyn Store) -> Result<Vec<Basis>> {
        self.take_in(store, store.changes_since(self.list.cursor).await?)
            .await
    }

    /// Takes in the store's changes and the heads of its new segments. Gives what is not indexed.
    async fn take_in(&mut self, store: &dyn Store, changes: Changes) -> Result<Vec<Basis>> {
        let changed = self.list.update(changes);
        self.layout.take();
        for name in &changed {
            self.described.update(name, self.list.chats.get(name));
        }
        self.unchecked.extend(changed);
        let listed = &self.list.segments;
        self.lost
            .retain(|id| listed.iter().any(|segment| segment.id == *id));
        let readable: Vec<_> = listed
            .iter()
            .filter(|segment| !self.lost.contains(&segment.id))
            .cloned()
            .collect();
        if !readable
            .iter()
            .map(|segment| &segment.id)
            .eq(self.stored.iter().filter_map(|segment| segment.id()))
        {
            let has = |id: &Rc<str>| {
                self.stored
                    .iter()
                    .find(|segment| segment.id() == Some(id))
                    .cloned()
            };
            let missing = readable.iter().filter(|segment| has(&segment.id).is_none());
            let ranges =
                missing.map(|segment| (Source::Segment(segment.id.clone()), 0..segment.head));
            let (mut heads, mut stored) = (
                store.read_ranges(ranges.collect()).await?.into_iter(),
                Vec::new(),
            );
            for segment in readable {
                let read = || {
                    Some(Rc::new(Segment {
                        head: Head::read(&heads.next()??.contents())?,
                        place: Place::Stored(segment.id.clone()),
                    }))
                };
                match has(&segment.id).or_else(read) {
                    Some(segment) => stored.push(segment),
                    None => self.lost.push(segment.id),
                }
            }
            self.stored = stored;
            self.find_coverage();
        }
        let mut due = Vec::new();
        for name in std::mem::take(&mut self.unchecked) {
            let basis = self.basis_of(&name);
            if self.recent.get(&name).map(|recent| &recent.basis) != basis.as_ref() {
                self.recent.remove(&name);
                due.extend(basis);
            }
        }
        sort_by(&mut due, |a, b| a.name.cmp(&b.name));
        due.dedup();
        self.unchecked
            .extend(due.iter().map(|basis| basis.name.clone()));
        Ok(due)
    }

    fn find_coverage(&mut self) {
        self.covered.clear();
        for Covered { chat, bytes, .. } in
            self.stored.iter().flat_map(|segment| &segment.head.covered)
        {
            self.covered
                .entry(chat.clone())
                .or_default()
                .push(bytes.clone());
        }
        self.unchecked = self
            .list
            .chats
            .keys()
            .chain(self.recent.keys())
            .cloned()
            .collect();
    }

    /// `None` if the stored segments cover all of the chat, or it is gone.
    fn basis_of(&mut self, name: &Rc<str>) -> Option<Basis> {
        let chat = self.list.chats.get(name)?;
        let covered = self
            .covered
            .get_mut(name)
            .map_or(&mut [][..], Vec::as_mut_slice);
        if covered.len() > 1 {
            sort_by(covered, |a, b| a.start.cmp(&b.start));
        }
        let (mut gaps, mut at) = (Vec::new(), 0);
        for stretch in covered.iter().chain([&(chat.length..chat.length)]) {
            gaps.extend(Some(at..stretch.start.min(chat.length)).filter(|gap| !gap.is_empty()));
            at = at.max(stretch.end);
        }
        (!gaps.is_empty()).then(|| Basis {
            name: name.clone(),
            stamp: chat.stamp,
            gaps,
        })
    }
}

async fn index_in_memory(
    store: &dyn Store,
    runtime: &dyn Runtime,
    basis: Basis,
) -> Result<Option<Recent>> {
    let (mut indexer, mut left, mut drafts) = (Indexer::default(), basis.clone(), Vec::new());
    while let Some(mut stretch) = left.read_stretch(store).await? {
        for draft in stretch
            .messages
            .iter_mut()
            .filter(|found| found.place.is_empty())
        {
            draft.index = drafts.len();
            drafts.push(draft.message.clone());
        }
        let content_of = async |id: &str| store.attachment(id.into()).await;
        indexer
            .add(
                runtime,
                (basis.name.clone(), stretch.bytes.clone()),
                stretch.messages.iter(),
                &content_of,
            )
            .await?;
        left.advance(&stretch);
    }
    let bytes = indexer.finish();
    Ok(Head::read(&bytes).map(|head| Recent {
        segment: Rc::new(Segment {
            head,
            place: Place::Memory(bytes, drafts),
        }),
        basis,
    }))
}
