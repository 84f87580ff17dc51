//! Puts the messages of all segments in one row, chat by chat and each chat in the order of its file.
//!
//! A message's place in that row is its *slot*. Ranking works on slots, so it does not depend on how the index
//! happens to be cut into segments.

use std::{collections::HashMap, ops::Range, rc::Rc};

use foldhash::fast::RandomState;

use super::index::Segment;
use crate::{base::sort_by, store::segment::Document};

/// This many empty slots lie around each chat, so that no message has a neighbour in another chat.
pub const GAP: usize = 2;

pub struct Chat {
    pub name: Rc<str>,
    pub words: u64,
    /// The places of the chat's runs in [`Layout::runs`], in order. A title comes first.
    runs: Vec<u32>,
}

/// The messages of one stretch of a chat, or its title. They are next to each other in a segment and in the row.
pub struct Run {
    /// The chat's place in [`Layout::chats`].
    pub chat: usize,
    segment: usize,
    /// The messages' numbers in that segment, and the slot of the first.
    pub numbers: Range<u32>,
    first_slot: u32,
    /// Where the stretch starts in the file. It is `None` for a title.
    start: Option<u64>,
}

/// A message or a title: its slot, and the place of its run in [`Layout::runs`].
#[derive(Clone, Copy, Default)]
pub struct Spot {
    pub slot: u32,
    pub run: u32,
}

#[derive(Default)]
pub struct Layout {
    pub segments: Vec<Rc<Segment>>,
    pub chats: Vec<Chat>,
    /// The runs in the order of the segments. Those of chats and titles that have gone are left out.
    pub runs: Vec<Run>,
    /// How many slots there are, how many of them are in use, and how many words those have.
    pub slots: usize,
    pub messages: usize,
    pub words: u64,
}

impl Run {
    pub fn is_title(&self) -> bool {
        self.start.is_none()
    }

    #[inline(always)]
    pub fn slot_of(&self, number: u32) -> u32 {
        self.first_slot + (number - self.numbers.start)
    }
}

impl Layout {
    /// `has` is asked of each chat's name whether it is searched and, with true, whether its title is.
    pub fn new(
        mut segments: Vec<Rc<Segment>>,
        titles: Option<Rc<Segment>>,
        has: &dyn Fn(&str, bool) -> bool,
    ) -> Self {
        let (of_titles, mut layout) = (segments.len(), Self::default());
        segments.extend(titles);
        let mut places: HashMap<&str, usize, RandomState> = HashMap::default();
        for (at, segment) in segments.iter().enumerate() {
            let mut first = 0;
            for covered in &segment.head.covered {
                let (numbers, is_title) =
                    (first..first + covered.documents as u32, at == of_titles);
                first = numbers.end;
                if numbers.is_empty() || !has(&covered.chat, is_title) {
                    continue;
                }
                let chat = *places.entry(&covered.chat).or_insert(layout.chats.len());
                if chat == layout.chats.len() {
                    layout.chats.push(Chat {
                        name: covered.chat.clone(),
                        words: 0,
                        runs: Vec::new(),
                    });
                }
                if let Some(Chat { words, runs, .. }) = layout.chats.get_mut(chat) {
                    *words += covered.words;
                    runs.push(layout.runs.len() as u32);
                }
                let start = Some(covered.bytes.start).filter(|_| !is_title);
                layout.runs.push(Run {
                    chat,
                    segment: at,
                    numbers,
                    first_slot: 0,
                    start,
                });
            }
        }
        layout.give_slots();
        Self { segments, ..layout }
    }

    fn give_slots(&mut self) {
        self.slots = GAP;
        for chat in &mut self.chats {
            let start = |run: &u32| self.runs.get(*run as usize).map(|run| run.start);
            // A title is added last, and belongs first.
            if chat.runs.last().and_then(start) == Some(None) {
                chat.runs.rotate_right(1);
            }
            if !chat.runs.is_sorted_by_key(start) {
                sort_by(&mut chat.runs, |a, b| start(a).cmp(&start(b)));
            }
            for run in &chat.runs {
                if let Some(run) = self.runs.get_mut(*run as usize) {
                    run.first_slot = self.slots as u32;
                    self.slots += run.numbers.len();
                    self.messages += run.numbers.len();
                }
            }
            self.slots += GAP;
            self.words += chat.words;
        }
    }

    /// The place of the first run of a segment that ends after the message with this number.
    pub fn run_from(&self, segment: usize, number: u32) -> usize {
        self.runs
            .partition_point(|run| (run.segment, run.numbers.end) <= (segment, number))
    }

    /// The run at this place, if it is of that segment.
    #[inline(always)]
    pub fn run_in(&self, segment: usize, place: usize) -> Option<&Run> {
        self.runs.get(place).filter(|run| run.segment == segment)
    }

    #[inline(always)]
    pub fn run_at(&self, spot: Spot) -> Option<&Run> {
        self.runs.get(spot.run as usize)
    }

    pub fn chat_at(&self, spot: Spot) -> Option<&Chat> {
        self.chats.get(self.run_at(spot)?.chat)
    }

    /// The message or the title, and the segment that has it.
    pub fn document_at(&self, spot: Spot) -> Option<(&Rc<Segment>, Document)> {
        let run = self.run_at(spot)?;
        let segment = self.segments.get(run.segment)?;
        Some((
            segment,
            segment
                .head
                .document((run.numbers.start + spot.slot - run.first_slot) as usize)?,
        ))
    }

    /// A title and its chat's first message are twins, since a hit in either leads to that message.
    pub fn twin_of(&self, spot: Spot) -> Option<Spot> {
        if self.run_at(spot)?.first_slot != spot.slot {
            return None;
        }
        let [title, first] = *self.chat_at(spot)?.runs.first_chunk()?;
        let slot = self
            .runs
            .get(title as usize)
            .filter(|run| run.is_title())?
            .first_slot;
        match spot.slot - slot {
            0 => Some(Spot {
                slot: slot + 1,
                run: first,
            }),
            1 => Some(Spot { slot, run: title }),
            _ => None,
        }
    }

    /// The message that a hit leads to. `None` for the title of a chat that has no message.
    pub fn message_at(&self, spot: Spot) -> Option<(&Rc<Segment>, Document)> {
        self.document_at(if self.run_at(spot)?.is_title() {
            self.twin_of(spot)?
        } else {
            spot
        })
    }
}
