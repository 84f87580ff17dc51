//! A segment of the search index: the terms of some stretches of chats, and the messages that have each.
//!
//! A segment never changes, and holds no text but its terms. It starts with a head, which a searcher keeps
//! in memory, and goes on with blocks of sorted terms. So a word costs one ranged read.

use std::{ops::Range, rc::Rc};

use serde::{Deserialize, Serialize};

use crate::base::{crc32, wire};

/// Rises whenever the format, or the way that text is cut into terms, changes. A segment of another version
/// counts as lost, and is made again.
const VERSION: u32 = 1;

const BLOCK_BYTES: usize = 2 << 10;

/// A segment starts with the size of its head and a checksum of the rest of that.
const PREFIX: usize = 8;
const DOCUMENT_BYTES: usize = 12;

/// A stretch of one chat, whose messages are the next `documents` of the segment.
#[derive(Clone, Serialize, Deserialize)]
pub struct Covered {
    pub chat: Rc<str>,
    pub bytes: Range<u64>,
    pub documents: usize,
}

/// A message: the bytes of its row, which of that row's messages it is, and how many terms it has.
#[derive(Clone, Copy)]
pub struct Document {
    pub start: u32,
    pub length: u32,
    pub index: u16,
    pub terms: u16,
}

#[derive(Serialize, Deserialize)]
struct Block {
    first_term: Box<str>,
    /// Where it ends, counted from the end of the head.
    end: u32,
    check: u32,
}

pub struct Head {
    pub covered: Vec<Covered>,
    blocks: Vec<Block>,
    documents: Vec<[u8; DOCUMENT_BYTES]>,
    size: u64,
}

/// The messages that have one term, as they are stored.
#[derive(Default)]
pub struct Postings {
    bytes: Vec<u8>,
    last: u32,
}

/// Puts a segment together. Add the terms in sorted order.
#[derive(Default)]
pub struct SegmentWriter {
    pub covered: Vec<Covered>,
    documents: Vec<[u8; DOCUMENT_BYTES]>,
    blocks: Vec<Block>,
    body: Vec<u8>,
    block_start: usize,
}

#[inline(always)]
fn put_number(out: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline(always)]
fn take_number(bytes: &mut &[u8]) -> Option<u32> {
    let (mut number, mut shift) = (0, 0);
    while let [byte, rest @ ..] = *bytes {
        *bytes = rest;
        number |= u32::from(byte & 0x7f).wrapping_shl(shift);
        if *byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
    None
}

/// The next term of a block, and its postings.
pub fn take_term<'a>(block: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let mut part = || {
        let length = take_number(block)?;
        block.split_off(..length as usize)
    };
    Some((part()?, part()?))
}

/// Gives `found` the number of each message in `postings`, and how often it has the term.
#[inline(always)]
pub fn each_posting(mut postings: &[u8], mut found: impl FnMut(u32, u32)) {
    let mut document = 0u32;
    while let Some(step) = take_number(&mut postings) {
        document = document.wrapping_add(step >> 1);
        let times = if step & 1 == 1 {
            take_number(&mut postings).unwrap_or(1)
        } else {
            1
        };
        found(document, times);
    }
}

impl Postings {
    /// Add the messages in the order of their numbers.
    #[inline(always)]
    pub fn push(&mut self, document: u32, times: u32) {
        // Most terms are in a message once, which then takes no byte.
        put_number(
            &mut self.bytes,
            document.wrapping_sub(self.last) << 1 | u32::from(times > 1),
        );
        if times > 1 {
            put_number(&mut self.bytes, times);
        }
        self.last = document;
    }
}

impl SegmentWriter {
    pub fn document_count(&self) -> u32 {
        self.documents.len() as u32
    }

    pub fn add_document(
        &mut self,
        Document {
            start,
            length,
            index,
            terms,
        }: Document,
    ) {
        let ([a, b, c, d], [e, f, g, h]) = (start.to_le_bytes(), length.to_le_bytes());
        let ([i, j], [k, l]) = (index.to_le_bytes(), terms.to_le_bytes());
        self.documents.push([a, b, c, d, e, f, g, h, i, j, k, l]);
    }

    pub fn add_term(&mut self, term: &[u8], postings: &Postings) {
        if postings.bytes.is_empty() {
            return;
        }
        if self.blocks.is_empty() || self.body.len() - self.block_start >= BLOCK_BYTES {
            self.end_block();
            self.blocks.push(Block {
                first_term: String::from_utf8_lossy(term).into(),
                end: 0,
                check: 0,
            });
        }
        for part in [term, &postings.bytes] {
            put_number(&mut self.body, part.len() as u32);
            self.body.extend_from_slice(part);
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.end_block();
        let mut head = wire::encode(&(VERSION, &self.covered, &self.blocks));
        head.extend_from_slice(self.documents.as_flattened());
        let prefix = [(PREFIX + head.len()) as u32, crc32(&head)].map(u32::to_le_bytes);
        [prefix.as_flattened(), &head, &self.body].concat()
    }

    fn end_block(&mut self) {
        if let Some(block) = self.blocks.last_mut() {
            block.check = crc32(self.body.get(self.block_start..).unwrap_or_default());
            block.end = self.body.len() as u32;
        }
        self.block_start = self.body.len();
    }
}

/// How many of a segment's first bytes are its head.
pub fn head_size(segment: &[u8]) -> u64 {
    segment
        .first_chunk()
        .map_or(0, |size| u32::from_le_bytes(*size).into())
}

impl Head {
    /// Reads the head from a segment's first bytes. `None` if it is damaged, or of another version.
    pub fn read(segment: &[u8]) -> Option<Self> {
        let size = head_size(segment);
        let (check, head) = segment.get(4..size as usize)?.split_first_chunk()?;
        if crc32(head) != u32::from_le_bytes(*check) {
            return None;
        }
        let (VERSION, head) = wire::decode(head)? else {
            return None;
        };
        let ((covered, blocks), documents) = wire::decode(head)?;
        Some(Self {
            covered,
            blocks,
            documents: documents.as_chunks().0.to_vec(),
            size,
        })
    }

    pub fn document_count(&self) -> usize {
        self.documents.len()
    }

    /// How many terms its messages have in all.
    pub fn term_count(&self) -> u64 {
        self.documents
            .iter()
            .map(|[.., low, high]| u64::from(u16::from_le_bytes([*low, *high])))
            .sum()
    }

    #[inline(always)]
    pub fn document(&self, number: usize) -> Option<Document> {
        let [a, b, c, d, e, f, g, h, i, j, k, l] = *self.documents.get(number)?;
        Some(Document {
            start: u32::from_le_bytes([a, b, c, d]),
            length: u32::from_le_bytes([e, f, g, h]),
            index: u16::from_le_bytes([i, j]),
            terms: u16::from_le_bytes([k, l]),
        })
    }

    /// The numbers of the blocks that may have `term` or, with `is_prefix`, a term that starts with it.
    pub fn blocks_for(&self, term: &str, is_prefix: bool) -> Range<usize> {
        let after = self
            .blocks
            .partition_point(|block| *block.first_term <= *term);
        let longer = self
            .blocks
            .iter()
            .skip(after)
            .take_while(|block| is_prefix && block.first_term.starts_with(term));
        after.saturating_sub(1)..after + longer.count()
    }

    /// The bytes of the segment that hold these blocks.
    pub fn bytes_of(&self, blocks: &Range<usize>) -> Range<u64> {
        let end_of = |count: usize| {
            let last = count.checked_sub(1).and_then(|last| self.blocks.get(last));
            self.size + last.map_or(0, |block| u64::from(block.end))
        };
        end_of(blocks.start)..end_of(blocks.end)
    }

    /// Whether `bytes` are these blocks as they were written.
    pub fn verify(&self, blocks: Range<usize>, mut bytes: &[u8]) -> bool {
        blocks.into_iter().all(|at| {
            let place = self.bytes_of(&(at..at + 1));
            let block = bytes.split_off(..(place.end - place.start) as usize);
            block.map(crc32) == self.blocks.get(at).map(|block| block.check)
        })
    }
}

/// One of the segments that [`rewrite`] reads.
struct Input<'a> {
    /// The new number of each of its messages, or [`DROPPED`].
    numbers: Vec<u32>,
    next: Option<(&'a [u8], &'a [u8])>,
    rest: &'a [u8],
}

const DROPPED: u32 = u32::MAX;

/// Makes one segment of several, with only the chats that `keeps` accepts. Nothing is left of the others,
/// not even a term that only they had. `None` if a segment is damaged.
pub fn rewrite(segments: &[&[u8]], keeps: &dyn Fn(&str) -> bool) -> Option<SegmentWriter> {
    let (mut writer, mut inputs) = (SegmentWriter::default(), Vec::new());
    for segment in segments {
        let head = Head::read(segment)?;
        let mut rest = segment
            .get(head.size as usize..)
            .filter(|body| head.verify(0..head.blocks.len(), body))?;
        let mut numbers = Vec::with_capacity(head.documents.len());
        for covered in head.covered {
            let documents = head
                .documents
                .get(numbers.len()..numbers.len() + covered.documents)?;
            if keeps(&covered.chat) {
                numbers.extend((writer.document_count()..).take(documents.len()));
                writer.documents.extend_from_slice(documents);
                writer.covered.push(covered);
            } else {
                numbers.resize(numbers.len() + documents.len(), DROPPED);
            }
        }
        inputs.push(Input {
            numbers,
            next: take_term(&mut rest),
            rest,
        });
    }
    let mut postings = Postings::default();
    while let Some(term) = inputs.iter().filter_map(|input| Some(input.next?.0)).min() {
        postings.bytes.clear();
        postings.last = 0;
        for input in &mut inputs {
            let Some((_, old)) = input.next.filter(|(own, _)| *own == term) else {
                continue;
            };
            each_posting(old, |document, times| {
                match input.numbers.get(document as usize) {
                    None | Some(&DROPPED) => {}
                    Some(number) => postings.push(*number, times),
                }
            });
            input.next = take_term(&mut input.rest);
        }
        writer.add_term(term, &postings);
    }
    Some(writer)
}
