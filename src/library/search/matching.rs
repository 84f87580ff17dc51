//! Finds the messages that have a word or a phrase, from the blocks that were read for it.

use super::{
    layout::Layout,
    query::{Clause, Pattern},
    word::{Grade, Likeness, Word},
};
use crate::{
    base::sort,
    library::indexing::PART_MARK,
    store::segment::{Head, StoredTerm},
};

/// How much of one clause a message has.
#[derive(Clone, Copy, Default)]
pub struct Frequency {
    /// The sum of the grades of its matches.
    pub tenths: u32,
    pub is_exact: bool,
}

/// The messages that have one clause. It serves for one clause after another, so a query's memory does not grow with its length.
pub struct Found {
    by_slot: Vec<Frequency>,
    /// The slots that have the clause, in no order.
    slots: Vec<u32>,
}

impl Found {
    pub fn new(layout: &Layout) -> Self {
        Self {
            by_slot: vec![Frequency::default(); layout.slots.len()],
            slots: Vec::new(),
        }
    }

    /// Gives the slots that have `clause`. `blocks` gives, for each of its words in turn, what was read from each segment.
    pub fn of<'a>(
        &mut self,
        clause: &Clause,
        layout: &Layout,
        blocks: &mut impl Iterator<Item = &'a [Vec<u8>]>,
    ) -> Vec<(usize, Frequency)> {
        for pattern in &clause.0 {
            let blocks: Vec<_> = blocks.take(pattern.words.len()).collect();
            for (at, (segment, slots)) in layout.segments.iter().zip(&layout.slots_in).enumerate() {
                let blocks = blocks
                    .iter()
                    .filter_map(|blocks| blocks.get(at).map(Vec::as_slice));
                self.add_pattern(pattern, &segment.head, slots, blocks.collect());
            }
        }
        let take = |slot: u32| {
            Some((
                slot as usize,
                std::mem::take(self.by_slot.get_mut(slot as usize)?),
            ))
        };
        self.slots.drain(..).filter_map(take).collect()
    }

    fn add_pattern(&mut self, pattern: &Pattern, head: &Head, slots: &[u32], blocks: Vec<&[u8]>) {
        let grade_in = |likeness: Likeness, number: u32| {
            likeness.grade(|| {
                head.document(number as usize)
                    .map_or(0, |document| document.languages)
            })
        };
        if let ([word], [block]) = (&*pattern.words, &*blocks) {
            for (term, likeness) in terms_for(word, block) {
                term.each_document(|number, times| {
                    if let Some(grade) = grade_in(likeness, number) {
                        self.add(slots, number, times, grade.min(pattern.best));
                    }
                });
            }
            return;
        }
        // Each end of the words so far is a message's number and a position in that message.
        let mut ends: Option<Vec<u64>> = None;
        for (word, block) in pattern.words.iter().zip(blocks) {
            let mut next = Vec::new();
            for (term, likeness) in terms_for(word, block) {
                term.each_position(|number, position| {
                    let end = u64::from(number) << 32 | u64::from(position);
                    let goes_on = ends
                        .as_ref()
                        .is_none_or(|ends| pattern.predecessor(ends, end).is_some());
                    if goes_on && grade_in(likeness, number).is_some() {
                        next.push(end);
                    }
                });
            }
            if next.is_empty() {
                return;
            }
            if !next.is_sorted() {
                sort(&mut next);
            }
            ends = Some(next);
        }
        for end in ends.unwrap_or_default() {
            self.add(slots, (end >> 32) as u32, 1, pattern.best);
        }
    }

    #[inline(always)]
    fn add(&mut self, slots: &[u32], number: u32, times: u32, grade: Grade) {
        if let Some(slot) = slots.get(number as usize)
            && let Some(frequency) = self.by_slot.get_mut(*slot as usize)
        {
            if frequency.tenths == 0 {
                self.slots.push(*slot);
            }
            frequency.tenths = frequency
                .tenths
                .saturating_add(times.saturating_mul(grade as u32));
            frequency.is_exact |= grade == Grade::Exact;
        }
    }
}

/// The terms in these blocks that count for the word.
fn terms_for<'a>(word: &Word, mut blocks: &'a [u8]) -> Vec<(StoredTerm<'a>, Likeness)> {
    let (root, mut terms) = (word.root().as_bytes(), Vec::new());
    while let Some(term) = StoredTerm::take_from(&mut blocks) {
        if term.text.starts_with(root)
            && let Ok(text) = str::from_utf8(term.text)
        {
            let part = text.strip_suffix(PART_MARK);
            terms.extend(
                word.likeness(part.unwrap_or(text), part.is_some())
                    .map(|likeness| (term, likeness)),
            );
        }
    }
    terms
}
