//! The inverted index of one stretch of one chat. It is searched as the bytes that are stored, so
//! loading it is only a read.
//!
//! Its parts, each with its length first: the messages (start of the line, place in it, count of terms),
//! the offset of every 16th term, and the sorted terms, each with its postings.

use std::collections::HashMap;

use super::words::terms;
use crate::library::derived::{put_bytes, take_bytes};

const SKIP: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Document {
    pub start: u32,
    pub place: u16,
    pub terms: u16,
}

#[derive(Default)]
pub struct SegmentBuilder {
    documents: Vec<u8>,
    count: u32,
    /// For each term, its messages and how often it is in each.
    postings: HashMap<Box<str>, Vec<(u32, u32)>>,
}

pub struct IndexSegment<'a> {
    documents: &'a [[u8; 8]],
    skips: &'a [[u8; 4]],
    terms: &'a [u8],
}

fn put_number(out: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn take_number(bytes: &mut &[u8]) -> Option<u32> {
    let mut number = 0;
    for shift in (0..32).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    Some(number)
}

/// A term and its postings.
fn take_term<'a>(bytes: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let mut part = || {
        let length = take_number(bytes)?;
        bytes.split_off(..length as usize)
    };
    Some((part()?, part()?))
}

impl SegmentBuilder {
    /// One message, with all of its texts.
    pub fn add<'a>(&mut self, start: u64, place: usize, texts: impl Iterator<Item = &'a str>) {
        let mut length = 0u16;
        let mut add = |term: &str| {
            length = length.saturating_add(1);
            match self.postings.get_mut(term) {
                None => drop(self.postings.insert(term.into(), vec![(self.count, 1)])),
                Some(postings) => match postings.last_mut() {
                    Some((document, times)) if *document == self.count => *times += 1,
                    _ => postings.push((self.count, 1)),
                },
            }
        };
        texts.for_each(|text| terms(text, |term, _, _| add(term)));
        self.documents.extend((start as u32).to_le_bytes());
        self.documents
            .extend([place as u16, length].map(u16::to_le_bytes).as_flattened());
        self.count += 1;
    }

    pub fn finish(self) -> Vec<u8> {
        let mut sorted: Vec<_> = self.postings.into_iter().collect();
        sorted.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let (mut skips, mut terms, mut encoded) = (Vec::new(), Vec::new(), Vec::new());
        for (at, (term, postings)) in sorted.into_iter().enumerate() {
            if at % SKIP == 0 {
                skips.extend((terms.len() as u32).to_le_bytes());
            }
            let mut previous = 0;
            for (document, times) in postings {
                // Most terms are in a message once, which then takes no byte.
                put_number(
                    &mut encoded,
                    (document - previous) << 1 | u32::from(times > 1),
                );
                if times > 1 {
                    put_number(&mut encoded, times);
                }
                previous = document;
            }
            for part in [term.as_bytes(), &encoded] {
                put_number(&mut terms, part.len() as u32);
                terms.extend_from_slice(part);
            }
            encoded.clear();
        }
        let mut bytes = Vec::with_capacity(self.documents.len() + skips.len() + terms.len() + 12);
        for part in [self.documents, skips, terms] {
            put_bytes(&mut bytes, &part);
        }
        bytes
    }
}

impl<'a> IndexSegment<'a> {
    pub fn read(mut bytes: &'a [u8]) -> Option<Self> {
        Some(Self {
            documents: take_bytes(&mut bytes)?.as_chunks().0,
            skips: take_bytes(&mut bytes)?.as_chunks().0,
            terms: take_bytes(&mut bytes)?,
        })
    }

    pub fn documents(&self) -> impl ExactSizeIterator<Item = Document> {
        self.documents
            .iter()
            .map(|[a, b, c, d, e, f, g, h]| Document {
                start: u32::from_le_bytes([*a, *b, *c, *d]),
                place: u16::from_le_bytes([*e, *f]),
                terms: u16::from_le_bytes([*g, *h]),
            })
    }

    /// Gives the number of each message that has a term starting with `prefix`, how often it has it, and
    /// whether that term is no longer.
    pub fn find(&self, prefix: &[u8], whole_only: bool, mut found: impl FnMut(usize, u32, bool)) {
        let from = |skip: &[u8; 4]| {
            self.terms
                .get(u32::from_le_bytes(*skip) as usize..)
                .unwrap_or_default()
        };
        let blocks_before = self.skips.partition_point(|skip| {
            take_term(&mut from(skip)).is_some_and(|(term, _)| term <= prefix)
        });
        let mut rest = self
            .skips
            .get(blocks_before.saturating_sub(1))
            .map(from)
            .unwrap_or_default();
        let matches =
            std::iter::from_fn(|| take_term(&mut rest)).skip_while(|(term, _)| *term < prefix);
        for (term, mut postings) in matches
            .take_while(|(term, _)| *term == prefix || (!whole_only && term.starts_with(prefix)))
        {
            let mut document = 0;
            while let Some(step) = take_number(&mut postings) {
                document += step as usize >> 1;
                let times = if step & 1 == 1 {
                    take_number(&mut postings).unwrap_or(1)
                } else {
                    1
                };
                found(document, times, term == prefix);
            }
        }
    }
}
