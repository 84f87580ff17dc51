//! Finds the messages that have a word or a phrase, from the blocks that were read for it.

use super::{
    blocks::Blocks,
    layout::{Layout, Spot},
    query::{Clause, Pattern},
    word::{Grade, Likeness, Word},
};
use crate::{
    base::sort,
    library::indexing::PART_MARK,
    store::segment::{Document, Head, StoredTerm},
};

/// A message that has a clause.
#[derive(Clone, Copy)]
pub struct Occurrence {
    pub spot: Spot,
    /// The sum of the grades of its matches.
    pub tenths: u32,
    pub is_exact: bool,
    /// How many words the message has, and whether it asks something.
    pub words: u16,
    pub asks: bool,
}

/// Finds the messages for one clause after another, so that a query's memory does not grow with its length.
pub struct Finder<'a> {
    layout: &'a Layout,
    found: Vec<Occurrence>,
    /// Each slot's place in `found`. A slot that is not there has a stale number.
    places: Vec<u32>,
    /// The run that had the last match, and so most likely has the next.
    run: usize,
}

impl<'a> Finder<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self {
            layout,
            found: Vec::new(),
            places: vec![0; layout.slots],
            run: 0,
        }
    }

    /// The messages that have `clause`, in no order.
    pub fn find(&mut self, clause: &Clause, blocks: &Blocks) -> &[Occurrence] {
        self.found.clear();
        for pattern in &clause.0 {
            for (at, segment) in self.layout.segments.iter().enumerate() {
                self.add_pattern(pattern, (at, &segment.head), blocks);
            }
        }
        &self.found
    }

    fn add_pattern(&mut self, pattern: &Pattern, segment: (usize, &Head), blocks: &Blocks) {
        let (at, head) = segment;
        let terms = |word| terms_for(word, blocks.with(word, at).unwrap_or_default());
        let grade_in = |likeness: Likeness, number: u32| {
            likeness.grade(|| {
                head.document(number as usize)
                    .map_or(0, |document| document.languages)
            })
        };
        if let [word] = &*pattern.words {
            for (term, likeness) in terms(word) {
                term.each_document(|number, times| {
                    if let Some(grade) = grade_in(likeness, number) {
                        self.add(segment, number, times, grade.min(pattern.best));
                    }
                });
            }
            return;
        }
        // Each end of the words so far is a message's number and a position in that message.
        let mut ends: Option<Vec<u64>> = None;
        for word in &pattern.words {
            let (mut next, mut last) = (Vec::new(), 0);
            for (term, likeness) in terms(word) {
                term.each_position(|number, position| {
                    let end = u64::from(number) << 32 | u64::from(position);
                    // Both lists rise, so the end that it goes on from is often the one after the last.
                    let goes_on = ends.as_ref().is_none_or(|ends| {
                        let guess =
                            Some(last + 1).filter(|at| ends.get(*at) == Some(&end.wrapping_sub(1)));
                        guess
                            .or_else(|| pattern.predecessor(ends, end))
                            .map(|at| last = at)
                            .is_some()
                    });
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
            self.add(segment, (end >> 32) as u32, 1, pattern.best);
        }
    }

    fn add(&mut self, (segment, head): (usize, &Head), number: u32, times: u32, grade: Grade) {
        let layout = self.layout;
        let run_at = |place| {
            layout
                .run_in(segment, place)
                .filter(|run| run.numbers.start <= number && number < run.numbers.end)
        };
        let run = run_at(self.run).or_else(|| {
            self.run = if run_at(self.run + 1).is_some() {
                self.run + 1
            } else {
                layout.run_from(segment, number)
            };
            run_at(self.run)
        });
        let Some(slot) = run.map(|run| run.slot_of(number)) else {
            return;
        };
        let (tenths, is_exact) = (times.saturating_mul(grade as u32), grade == Grade::Exact);
        let Some(place) = self.places.get_mut(slot as usize) else {
            return;
        };
        if let Some(known) = self.found.get_mut(*place as usize)
            && known.spot.slot == slot
        {
            known.tenths = known.tenths.saturating_add(tenths);
            known.is_exact |= is_exact;
        } else if let Some(Document { words, asks, .. }) = head.document(number as usize) {
            *place = self.found.len() as u32;
            let spot = Spot {
                slot,
                run: self.run as u32,
            };
            self.found.push(Occurrence {
                spot,
                tenths,
                is_exact,
                words,
                asks,
            });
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
