//! Ranks the messages that have every term of a query, by BM25.

use std::{cmp::Ordering, ops::Range, rc::Rc};

use super::{index::Segment, query::Query};
use crate::store::segment::{Document, each_posting, take_term};

/// The usual constants of BM25.
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;
/// How much a longer word counts for a prefix, beside the word itself.
const PREFIX_WEIGHT: f32 = 0.5;

pub struct Hit {
    pub segment: Rc<Segment>,
    /// The message's number in that segment.
    pub number: usize,
    pub document: Document,
    score: f32,
}

impl Hit {
    /// The bytes of the message's row.
    pub fn place(&self) -> Range<u64> {
        let start = u64::from(self.document.start);
        start..start + u64::from(self.document.length)
    }

    /// Among equals, the later messages of a chat come first, however the index is cut into segments.
    fn order(&self, other: &Self) -> Ordering {
        let place = |hit: &Self| {
            (
                hit.segment.chat_of(hit.number).cloned(),
                hit.document.start,
                hit.document.index,
            )
        };
        other
            .score
            .total_cmp(&self.score)
            .then_with(|| place(other).cmp(&place(self)))
    }
}

/// The best `limit` messages, best first. `blocks` has, for each segment in turn, those of each term.
pub fn rank(query: &Query, segments: &[Rc<Segment>], blocks: &[Vec<u8>], limit: usize) -> Vec<Hit> {
    let width = query.terms().len();
    let mut messages_with = vec![0u32; width];
    // Each hit, and after one another its frequency of each term.
    let (mut hits, mut frequencies) = (Vec::new(), Vec::new());
    for (segment, blocks) in segments.iter().zip(blocks.chunks(width)) {
        let (mut table, mut candidates) = (
            vec![0.0f32; segment.head.document_count() * width],
            Vec::new(),
        );
        for (column, ((wanted, block), with)) in query
            .terms()
            .iter()
            .zip(blocks)
            .zip(&mut messages_with)
            .enumerate()
        {
            let mut block = block.as_slice();
            while let Some((term, postings)) = take_term(&mut block) {
                let weight = match term.strip_prefix(wanted.term.as_bytes()) {
                    Some([]) => 1.0,
                    Some(_) if wanted.is_prefix => PREFIX_WEIGHT,
                    _ => continue,
                };
                each_posting(postings, |number, times| {
                    let Some(frequency) =
                        table.get_mut((number as usize).wrapping_mul(width) + column)
                    else {
                        return;
                    };
                    if *frequency == 0.0 {
                        *with += 1;
                        if column == 0 {
                            candidates.push(number as usize);
                        }
                    }
                    *frequency += times as f32 * weight;
                });
            }
        }
        for number in candidates {
            if let Some(row) = table
                .get(number * width..(number + 1) * width)
                .filter(|row| !row.contains(&0.0))
                && let Some(document) = segment.head.document(number)
            {
                hits.push(Hit {
                    segment: segment.clone(),
                    number,
                    document,
                    score: 0.0,
                });
                frequencies.extend_from_slice(row);
            }
        }
    }
    let messages = segments
        .iter()
        .map(|segment| segment.head.document_count())
        .sum::<usize>() as f32;
    let usual_length = segments.iter().map(|segment| segment.terms).sum::<u64>() as f32 / messages;
    let rarity = |with: &u32| (1.0 + (messages - *with as f32 + 0.5) / (*with as f32 + 0.5)).ln();
    let rarities: Vec<f32> = messages_with.iter().map(rarity).collect();
    for (hit, row) in hits.iter_mut().zip(frequencies.chunks(width)) {
        let damping = SATURATION
            * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * f32::from(hit.document.terms) / usual_length);
        hit.score = row
            .iter()
            .zip(&rarities)
            .map(|(frequency, rarity)| rarity * frequency / (frequency + damping))
            .sum();
    }
    if limit < hits.len() {
        hits.select_nth_unstable_by(limit, Hit::order);
        hits.truncate(limit);
    }
    crate::base::sort_by(&mut hits, Hit::order);
    hits
}
