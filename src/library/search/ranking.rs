//! Ranks the messages that match a query, by BM25.
//!
//! The answer to a whole question seldom repeats all its words. They are in the message that asked, or elsewhere
//! in the chat. So with [`Mode::Any`], a message also gains from its neighbours and from its chat.

use std::{cmp::Ordering, ops::Range};

use super::{
    blocks::Blocks,
    layout::{GAP, Layout, Spot},
    matching::{Finder, Occurrence},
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
    /// The messages that have any clause.
    matched: Vec<Spot>,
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
    /// Adds a clause to the scores of the messages that have it. With `best`, which is all zero before and after,
    /// a message gets the best of what the clause counts in itself and in its neighbours.
    fn add(&mut self, found: &[Occurrence], mut best: Option<&mut [f32]>) {
        let messages = self.layout.messages as f32;
        let (rarity, usual) = (
            rarity(found.len(), messages),
            self.layout.words as f32 / messages,
        );
        let length_weight = if best.is_some() {
            LENGTH_WEIGHT_OF_QUESTION
        } else {
            LENGTH_WEIGHT
        };
        let around = |spot: Spot| spot.slot as usize - GAP..spot.slot as usize + GAP + 1;
        for Occurrence {
            spot,
            tenths,
            is_exact,
            words,
            asks,
        } in found
        {
            let Some(score) = self.by_slot.get_mut(spot.slot as usize) else {
                continue;
            };
            if score.clauses == 0 {
                self.matched.push(*spot);
            }
            score.clauses += 1;
            score.exact += u16::from(*is_exact);
            let value = rarity * saturated(*tenths, f32::from(*words) / usual, length_weight);
            let Some(best) = best.as_mut().and_then(|best| best.get_mut(around(*spot))) else {
                score.value += value;
                continue;
            };
            for (best, share) in best.iter_mut().zip(if *asks {
                &SPREAD_FROM_QUESTION
            } else {
                &SPREAD
            }) {
                if share * value > *best {
                    *best = share * value;
                }
            }
        }
        let Some(best) = best else {
            return;
        };
        for occurrence in found {
            for slot in around(occurrence.spot) {
                if let (Some(score), Some(best)) = (self.by_slot.get_mut(slot), best.get_mut(slot))
                {
                    score.value += *best;
                    *best = 0.0;
                }
            }
        }
    }

    /// Scores each chat as one long text.
    fn add_to_chats(&mut self, found: &[Occurrence]) {
        let Layout { chats, words, .. } = self.layout;
        let mut sums = vec![0u32; chats.len()];
        for Occurrence { spot, tenths, .. } in found {
            if let Some(sum) = self
                .layout
                .run_at(*spot)
                .and_then(|run| sums.get_mut(run.chat))
            {
                *sum = sum.saturating_add(*tenths);
            }
        }
        let count = chats.len() as f32;
        let rarity = rarity(sums.iter().filter(|sum| **sum > 0).count(), count);
        for ((score, chat), tenths) in self.by_chat.iter_mut().zip(chats).zip(sums) {
            *score += rarity
                * saturated(
                    tenths,
                    chat.words as f32 * count / *words as f32,
                    LENGTH_WEIGHT,
                );
        }
    }
}

/// The hits at these ranks, among those that `accepts` lets through. The scores do not depend on `accepts`.
pub fn rank(
    query: &Query,
    layout: &Layout,
    blocks: &Blocks,
    accepts: &mut dyn FnMut(Spot) -> bool,
    ranks: Range<usize>,
) -> Vec<Spot> {
    let mut scores = Scores {
        layout,
        by_slot: vec![Score::default(); layout.slots],
        by_chat: vec![0.0; layout.chats.len()],
        matched: Vec::new(),
    };
    let is_question = query.mode == Mode::Any;
    let mut finder = Finder::new(layout);
    let mut best = is_question.then(|| vec![0.0; layout.slots]);
    for clause in &query.clauses {
        let found = finder.find(clause, blocks);
        scores.add(found, best.as_deref_mut());
        if is_question {
            scores.add_to_chats(found);
        }
    }

    let least = if is_question { 1 } else { query.clauses.len() };
    // A question is answered in other forms than it was asked in, so there an exact word only counts for more.
    let ranks_exact_first = least == query.clauses.len();
    let hit_at = |spot: Spot| {
        let score = scores
            .by_slot
            .get(spot.slot as usize)
            .filter(|score| usize::from(score.clauses) >= least)?;
        let of_chat = scores.by_chat.get(layout.run_at(spot)?.chat)?;
        Some(Hit {
            spot,
            exact: if ranks_exact_first { score.exact } else { 0 },
            value: score.value + CHAT_WEIGHT * of_chat,
        })
    };
    let order = |a: &Hit, b: &Hit| a.order(b, layout);
    // A title leads to the chat's first message, so only the better of the two is a hit.
    let has_better_twin = |hit: &Hit| {
        layout
            .twin_of(hit.spot)
            .and_then(hit_at)
            .is_some_and(|twin| order(&twin, hit).is_lt())
    };
    let hits = scores.matched.iter().filter_map(|spot| hit_at(*spot));
    let mut hits: Vec<_> = hits
        .filter(|hit| accepts(hit.spot) && !has_better_twin(hit))
        .collect();
    if ranks.end < hits.len() {
        hits.select_nth_unstable_by(ranks.end, order);
        hits.truncate(ranks.end);
    }
    sort_by(&mut hits, order);
    hits.into_iter()
        .skip(ranks.start)
        .map(|hit| hit.spot)
        .collect()
}

struct Hit {
    spot: Spot,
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
                .message_at(hit.spot)
                .map_or(f64::MIN, |(_, message)| message.time.max(f64::MIN))
        };
        let place = |hit: &Self| {
            (
                layout.chat_at(hit.spot).map(|chat| &chat.name),
                hit.spot.slot,
            )
        };
        (other
            .exact
            .cmp(&self.exact)
            .then(other.value.total_cmp(&self.value)))
        .then_with(|| time(other).total_cmp(&time(self)))
        .then_with(|| place(other).cmp(&place(self)))
    }
}
