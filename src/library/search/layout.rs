//! Puts the messages of all segments in one row, chat by chat and each chat in the order of its file.
//!
//! A message's place in that row is its *slot*. Ranking works on slots, so it does not depend on how the index
//! happens to be cut into segments.

use std::{collections::HashMap, rc::Rc};

use foldhash::fast::RandomState;

use super::index::Segment;
use crate::{base::sort_by, store::segment::Document};

/// This many empty slots lie around each chat, so that no message has a neighbour in another chat.
pub const GAP: usize = 2;

/// The slot of a message that is not searched, since its chat or its title has gone.
const NO_SLOT: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
pub struct Slot {
    /// The chat's place in [`Layout::chats`].
    pub chat: u32,
    segment: u32,
    number: u32,
    /// How many words the message has, and whether it asks something.
    pub words: u16,
    pub asks: bool,
    /// The slot holds the chat's title, which comes before its messages.
    pub is_title: bool,
}

pub struct Chat {
    pub name: Rc<str>,
    /// How many words it has, and how many slots.
    pub words: u64,
    pub length: usize,
}

/// The messages of one segment that belong to one stretch of a chat.
struct Run {
    /// Where the stretch starts in the file. A title has no such place.
    start: Option<u64>,
    segment: usize,
    numbers: std::ops::Range<usize>,
}

#[derive(Default)]
pub struct Layout {
    pub segments: Vec<Rc<Segment>>,
    /// For each segment, the slot of each of its messages.
    pub slots_in: Vec<Vec<u32>>,
    pub slots: Vec<Slot>,
    pub chats: Vec<Chat>,
}

impl Layout {
    /// `has` is asked of each chat's name whether it is searched and, with true, whether its title is.
    pub fn new(
        mut segments: Vec<Rc<Segment>>,
        titles: Option<Rc<Segment>>,
        has: &dyn Fn(&str, bool) -> bool,
    ) -> Self {
        let stretches = segments.len();
        segments.extend(titles);
        let mut runs: HashMap<&Rc<str>, Vec<Run>, RandomState> = HashMap::default();
        for (at, segment) in segments.iter().enumerate() {
            let mut first = 0;
            for covered in &segment.head.covered {
                let (numbers, is_title) = (first..first + covered.documents, at == stretches);
                first = numbers.end;
                if !numbers.is_empty() && has(&covered.chat, is_title) {
                    let start = Some(covered.bytes.start).filter(|_| !is_title);
                    runs.entry(&covered.chat).or_default().push(Run {
                        start,
                        segment: at,
                        numbers,
                    });
                }
            }
        }
        let counts = segments.iter().map(|segment| segment.head.document_count());
        let mut layout = Self {
            slots: Vec::with_capacity(counts.clone().sum::<usize>() + GAP * (runs.len() + 1)),
            slots_in: counts.map(|count| vec![NO_SLOT; count]).collect(),
            segments: segments.clone(),
            chats: Vec::new(),
        };
        layout.slots.extend([Slot::default(); GAP]);
        for (name, mut runs) in runs {
            if !runs.is_sorted_by_key(|run| run.start) {
                sort_by(&mut runs, |a, b| a.start.cmp(&b.start));
            }
            layout.add_chat(name, runs);
        }
        layout
    }

    fn add_chat(&mut self, name: &Rc<str>, runs: Vec<Run>) {
        let (chat, first, mut all_words) = (self.chats.len() as u32, self.slots.len(), 0);
        for Run {
            start,
            segment,
            numbers,
        } in runs
        {
            let (Some(source), Some(slots)) =
                (self.segments.get(segment), self.slots_in.get_mut(segment))
            else {
                continue;
            };
            for number in numbers {
                if let (Some(Document { words, asks, .. }), Some(slot)) =
                    (source.head.document(number), slots.get_mut(number))
                {
                    *slot = self.slots.len() as u32;
                    all_words += u64::from(words);
                    let (segment, number) = (segment as u32, number as u32);
                    self.slots.push(Slot {
                        chat,
                        segment,
                        number,
                        words,
                        asks,
                        is_title: start.is_none(),
                    });
                }
            }
        }
        self.chats.push(Chat {
            name: name.clone(),
            words: all_words,
            length: self.slots.len() - first,
        });
        self.slots.extend([Slot::default(); GAP]);
    }

    pub fn chat_at(&self, slot: usize) -> Option<&Chat> {
        self.chats.get(self.slots.get(slot)?.chat as usize)
    }

    /// The message or the title in this slot, and the segment that has it.
    pub fn document_at(&self, slot: usize) -> Option<(&Rc<Segment>, Document)> {
        let Slot {
            segment, number, ..
        } = self.slots.get(slot)?;
        let segment = self.segments.get(*segment as usize)?;
        Some((segment, segment.head.document(*number as usize)?))
    }

    /// The message that a hit in this slot leads to. For a title that is the chat's first, if it has one.
    pub fn message_at(&self, slot: usize) -> Option<(&Rc<Segment>, Document)> {
        match self.slots.get(slot)?.is_title {
            true => self
                .document_at(slot + 1)
                .filter(|_| self.chat_at(slot).is_some_and(|chat| chat.length > 1)),
            false => self.document_at(slot),
        }
    }
}
