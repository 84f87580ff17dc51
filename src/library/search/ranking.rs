//! Ranks the messages that match a query, by BM25.
//!
//! The answer to a whole question seldom repeats all its words. They are in the message that asked, or elsewhere
//! in the chat. So with [`Mode::Any`], a message also gains from its neighbours and from its chat.

use std::{cmp::Ordering, ops::Range};

use super::{
    layout::{GAP, Layout},
    matching::{Found, Frequency},
    query::{Mode, Query},
};
use crate::base::sort_by;

/// The usual constants of BM25.
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;
/// In a conversation, the short messages say the least. So a question favours them less.
const LENGTH_WEIGHT_OF_QUESTION: f32 = 0.4;

/// The share of a word's score that goes to the two messages before the one that has it, to that one, and to the two after it.
const SPREAD: [f32; 2 * GAP + 1] = [0.3, 0.4, 1.0, 0.6, 0.4];
/// After a message that asks something, the next is most likely the answer.
const SPREAD_FROM_QUESTION: [f32; 2 * GAP + 1] = [0.3, 0.4, 1.0, 0.9, 0.4];
/// How much the score of the whole chat counts for each of its messages.
const CHAT_WEIGHT: f32 = 0.5;

#[derive(Clone, Copy, Default)]
struct Score {
    /// How many clauses the message has, and how many of those just as they were typed.
    clauses: u16,
    exact: u16,
    value: f32,
}

struct Scores<'a> {
    layout: &'a Layout,
    by_slot: Vec<Score>,
    by_chat: Vec<f32>,
    /// The slots that have any clause.
    matched: Vec<usize>,
    /// How many slots are in use, and how many words they have in all.
    messages: f32,
    words: f32,
}

fn rarity(with: usize, all: f32) -> f32 {
    (1.0 + (all - with as f32 + 0.5) / (with as f32 + 0.5)).ln()
}

/// What a frequency counts in a text that is `length` times as long as usual.
#[inline(always)]
fn saturated(tenths: u32, length: f32, length_weight: f32) -> f32 {
    let frequency = tenths as f32 / 10.0;
    frequency / (frequency + SATURATION * (1.0 - length_weight + length_weight * length))
}

impl Scores<'_> {
    /// Counts a clause for the messages that have it, and gives its score in each.
    fn count(&mut self, found: &[(usize, Frequency)], length_weight: f32) -> Vec<f32> {
        let (rarity, usual) = (
            rarity(found.len(), self.messages),
            self.words / self.messages,
        );
        let mut values = Vec::with_capacity(found.len());
        for (at, frequency) in found {
            if let (Some(score), Some(slot)) =
                (self.by_slot.get_mut(*at), self.layout.slots.get(*at))
            {
                if score.clauses == 0 {
                    self.matched.push(*at);
                }
                score.clauses += 1;
                score.exact += u16::from(frequency.is_exact);
                values.push(
                    rarity
                        * saturated(
                            frequency.tenths,
                            f32::from(slot.words) / usual,
                            length_weight,
                        ),
                );
            }
        }
        values
    }

    fn add_alone(&mut self, found: &[(usize, Frequency)]) {
        for ((at, _), value) in found.iter().zip(self.count(found, LENGTH_WEIGHT)) {
            if let Some(score) = self.by_slot.get_mut(*at) {
                score.value += value;
            }
        }
    }

    /// A message gets the best of what the clause counts in itself and in its neighbours. `best` must be all zero, and is left so.
    fn add_with_neighbours(&mut self, found: &[(usize, Frequency)], best: &mut [f32]) {
        let around = |at: usize| at - GAP..at + GAP + 1;
        for ((at, _), value) in found
            .iter()
            .zip(self.count(found, LENGTH_WEIGHT_OF_QUESTION))
        {
            let asks = self.layout.slots.get(*at).is_some_and(|slot| slot.asks);
            let shares = if asks { &SPREAD_FROM_QUESTION } else { &SPREAD };
            if let Some([a, b, c, d, e]) = best.get_mut(around(*at)) {
                let [of_a, of_b, of_c, of_d, of_e] = *shares;
                for (best, share) in [(a, of_a), (b, of_b), (c, of_c), (d, of_d), (e, of_e)] {
                    if share * value > *best {
                        *best = share * value;
                    }
                }
            }
        }
        for (at, _) in found {
            for at in around(*at) {
                if let (Some(score), Some(best)) = (self.by_slot.get_mut(at), best.get_mut(at)) {
                    score.value += *best;
                    *best = 0.0;
                }
            }
        }
    }

    /// Scores each chat as one long text.
    fn add_to_chats(&mut self, found: &[(usize, Frequency)]) {
        let Layout { chats, slots, .. } = self.layout;
        let mut tenths = vec![0u32; chats.len()];
        for (at, frequency) in found {
            if let Some(sum) = slots
                .get(*at)
                .and_then(|slot| tenths.get_mut(slot.chat as usize))
            {
                *sum = sum.saturating_add(frequency.tenths);
            }
        }
        let count = chats.len() as f32;
        let rarity = rarity(tenths.iter().filter(|sum| **sum > 0).count(), count);
        for ((score, chat), tenths) in self.by_chat.iter_mut().zip(chats).zip(tenths) {
            *score += rarity
                * saturated(
                    tenths,
                    chat.words as f32 * count / self.words,
                    LENGTH_WEIGHT,
                );
        }
    }
}

/// The slots of the hits at these ranks, among those that `accepts` lets through. `blocks` has, for each word of the
/// query in turn, what was read from each segment. The scores do not depend on `accepts`.
pub fn rank(
    query: &Query,
    layout: &Layout,
    blocks: &[Vec<u8>],
    accepts: &mut dyn FnMut(usize) -> bool,
    ranks: Range<usize>,
) -> Vec<usize> {
    let mut scores = Scores {
        layout,
        by_slot: vec![Score::default(); layout.slots.len()],
        by_chat: vec![0.0; layout.chats.len()],
        matched: Vec::new(),
        messages: layout.chats.iter().map(|chat| chat.length).sum::<usize>() as f32,
        words: layout.chats.iter().map(|chat| chat.words).sum::<u64>() as f32,
    };
    let is_question = query.mode == Mode::Any;
    let (mut finder, mut blocks) = (
        Found::new(layout),
        blocks.chunks(layout.segments.len().max(1)),
    );
    let mut best = vec![0.0; if is_question { layout.slots.len() } else { 0 }];
    for clause in &query.clauses {
        let found = finder.of(clause, layout, &mut blocks);
        if is_question {
            scores.add_with_neighbours(&found, &mut best);
            scores.add_to_chats(&found);
        } else {
            scores.add_alone(&found);
        }
    }

    let least = if is_question { 1 } else { query.clauses.len() };
    let hit_at = |at: usize| {
        let score = scores
            .by_slot
            .get(at)
            .filter(|score| usize::from(score.clauses) >= least)?;
        let of_chat = scores.by_chat.get(layout.slots.get(at)?.chat as usize)?;
        Some(Hit {
            slot: at,
            exact: if is_question { 0 } else { score.exact },
            value: score.value + CHAT_WEIGHT * of_chat,
        })
    };
    let order = |a: &Hit, b: &Hit| a.order(b, layout);
    // A title leads to the chat's first message, so only the better of the two is a hit.
    let is_title = |at: usize| layout.slots.get(at).is_some_and(|slot| slot.is_title);
    let has_better_twin = |hit: &Hit| {
        let twin = [(hit.slot, hit.slot + 1), (hit.slot - 1, hit.slot - 1)]
            .into_iter()
            .find(|(title, _)| is_title(*title));
        twin.and_then(|(_, twin)| hit_at(twin))
            .is_some_and(|twin| order(&twin, hit).is_lt())
    };
    let hits = scores.matched.iter().filter_map(|at| hit_at(*at));
    let mut hits: Vec<_> = hits
        .filter(|hit| accepts(hit.slot) && !has_better_twin(hit))
        .collect();
    if ranks.end < hits.len() {
        hits.select_nth_unstable_by(ranks.end, order);
        hits.truncate(ranks.end);
    }
    sort_by(&mut hits, order);
    hits.into_iter()
        .skip(ranks.start)
        .map(|hit| hit.slot)
        .collect()
}

struct Hit {
    slot: usize,
    /// Hits with more exact words come first, whatever their value.
    exact: u16,
    value: f32,
}

impl Hit {
    /// Among equals, the later messages come first.
    #[inline(always)]
    fn order(&self, other: &Self, layout: &Layout) -> Ordering {
        let time = |hit: &Self| {
            layout
                .message_at(hit.slot)
                .map_or(f64::MIN, |(_, message)| message.time.max(f64::MIN))
        };
        let place = |hit: &Self| (layout.chat_at(hit.slot).map(|chat| &chat.name), hit.slot);
        (other
            .exact
            .cmp(&self.exact)
            .then(other.value.total_cmp(&self.value)))
        .then_with(|| time(other).total_cmp(&time(self)))
        .then_with(|| place(other).cmp(&place(self)))
    }
}
