//! What is searched for, how the messages that have it are ranked, and the snippet that shows it.

use std::ops::Range;

use super::{
    segment::{Document, IndexSegment},
    words::{TermKind, is_accent, terms},
};
use crate::{
    base::value::{Record, shortened},
    library::one_line,
};

/// The usual constants of BM25.
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;
/// How much a longer word counts for a prefix, beside the word itself.
const PREFIX_WEIGHT: f32 = 0.5;

const SNIPPET_CHARS: usize = 160;
const CHARS_BEFORE_MATCH: usize = 40;

struct Wanted {
    term: String,
    is_prefix: bool,
}

/// A message must have every term.
pub struct Query(Vec<Wanted>);

pub struct Hit {
    pub segment: usize,
    pub document: Document,
    score: f32,
}

impl Query {
    /// The last word may be unfinished, unless something follows it.
    pub fn new(text: &str) -> Self {
        let mut wanted: Vec<Wanted> = Vec::new();
        terms(text, |term, form, bytes| {
            let is_prefix = match form {
                TermKind::Word => bytes.end >= text.trim_end_matches(is_accent).len(),
                TermKind::Pair => false,
                TermKind::RunEnd { is_alone: true } => true,
                // The pair before it covers it.
                TermKind::RunEnd { .. } => return,
            };
            if !wanted.iter().any(|earlier| earlier.term == term) {
                wanted.push(Wanted {
                    term: term.to_owned(),
                    is_prefix,
                });
            }
        });
        Self(wanted)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The best `limit` messages, best first. Among equals, the later ones of a chat come first.
    pub fn rank(&self, segments: &[IndexSegment], limit: usize) -> Vec<Hit> {
        let (mut messages, mut total_terms) = (0.0, 0.0);
        let mut messages_with = vec![0.0f32; self.0.len()];
        // Each hit, and after one another its frequency of each term.
        let (mut hits, mut frequencies) = (Vec::new(), Vec::new());
        for (at, segment) in segments.iter().enumerate() {
            let mut table = vec![0.0f32; segment.documents().len() * self.0.len()];
            for (column, (wanted, with)) in self.0.iter().zip(&mut messages_with).enumerate() {
                segment.find(
                    wanted.term.as_bytes(),
                    !wanted.is_prefix,
                    |document, times, is_whole| {
                        if let Some(frequency) = table.get_mut(document * self.0.len() + column) {
                            *with += f32::from(*frequency == 0.0);
                            *frequency += times as f32 * if is_whole { 1.0 } else { PREFIX_WEIGHT };
                        }
                    },
                );
            }
            for (document, row) in segment.documents().zip(table.chunks(self.0.len())) {
                messages += 1.0;
                total_terms += f64::from(document.terms);
                if row.iter().all(|frequency| *frequency > 0.0) {
                    hits.push(Hit {
                        segment: at,
                        document,
                        score: 0.0,
                    });
                    frequencies.extend_from_slice(row);
                }
            }
        }
        let rarities: Vec<f32> = messages_with
            .iter()
            .map(|with| (1.0 + (messages as f32 - with + 0.5) / (with + 0.5)).ln())
            .collect();
        for (hit, row) in hits.iter_mut().zip(frequencies.chunks(self.0.len())) {
            let length = f32::from(hit.document.terms) / (total_terms / messages) as f32;
            let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length);
            hit.score = row
                .iter()
                .zip(&rarities)
                .map(|(frequency, rarity)| rarity * frequency / (frequency + damping))
                .sum();
        }
        hits.sort_unstable_by(|a, b| {
            b.score
                .total_cmp(&a.score)
                .then((b.segment, b.document).cmp(&(a.segment, a.document)))
        });
        hits.truncate(limit);
        hits
    }

    /// The bytes of each match, with those that overlap as one.
    fn matches(&self, text: &str) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        terms(text, |term, form, mut bytes| {
            let is_wanted = |wanted: &&Wanted| {
                term == wanted.term || (wanted.is_prefix && term.starts_with(&wanted.term))
            };
            let Some(wanted) = self.0.iter().find(is_wanted) else {
                return;
            };
            // A pair that was found by its first character.
            if form == TermKind::Pair && term != wanted.term {
                let first = text.get(bytes.clone()).and_then(|pair| pair.chars().next());
                bytes.end = bytes.start + first.map_or(0, char::len_utf8);
            }
            match found.last_mut() {
                Some(last) if bytes.start <= last.end => last.end = last.end.max(bytes.end),
                _ => found.push(bytes),
            }
        });
        found
    }

    /// `{ snippet, matches }`: plain text from around the first match, and where the matches are in it, as
    /// JavaScript counts. `None` if `text` has none, as when it has just changed.
    pub fn snippet(&self, text: &str) -> Option<Record> {
        let before = shortened(text, self.matches(text).first()?.start);
        let snippet = match before.char_indices().nth_back(CHARS_BEFORE_MATCH) {
            None => one_line(text, SNIPPET_CHARS),
            Some((cut, _)) => {
                let word = cut + before.get(cut..)?.find(char::is_whitespace).unwrap_or(0);
                format!("…{}", one_line(text.get(word..)?, SNIPPET_CHARS))
            }
        };
        let index = |bytes| shortened(&snippet, bytes).encode_utf16().count() as u64;
        let matches = self.matches(&snippet).into_iter();
        let matches = matches.map(|bytes| {
            Record::new()
                .with("start", index(bytes.start))
                .with("end", index(bytes.end))
        });
        Some(
            Record::new()
                .with("snippet", snippet.as_str())
                .with("matches", matches.collect::<Vec<_>>()),
        )
    }
}
