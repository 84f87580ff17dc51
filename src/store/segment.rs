//! A segment of the search index: the terms of some stretches of chats, and where in which messages each one is.
//!
//! A segment never changes, and holds no text but its terms. It starts with a head, which a searcher keeps
//! in memory, and goes on with blocks of sorted terms. So a word costs one ranged read.

use std::{ops::Range, rc::Rc};

use serde::{Deserialize, Serialize};

use super::postings::DROPPED;
pub use super::postings::{Postings, StoredTerm};
use crate::base::{crc32, wire};

/// Rises whenever the format, or the way that text is cut into terms, changes. A segment of another version
/// counts as lost, and is made again.
const VERSION: u32 = 2;

const BLOCK_BYTES: usize = 2 << 10;

/// A segment starts with the size of its head and a checksum of the rest of that.
const PREFIX: usize = 8;
const DOCUMENT_BYTES: usize = 22;

/// A stretch of one chat, whose messages are the next `documents` of the segment.
#[derive(Clone, Serialize, Deserialize)]
pub struct Covered {
    pub chat: Rc<str>,
    pub bytes: Range<u64>,
    pub documents: usize,
    /// How many words those have in all.
    pub words: u64,
}

/// What the index knows of a message besides its terms.
#[derive(Clone, Copy, Default)]
pub struct Document {
    /// Where its row starts, and how many bytes that has.
    pub start: u32,
    pub length: u32,
    /// Which of that row's messages it is.
    pub index: u16,
    /// How many words it has.
    pub words: u16,
    /// The message's time in epoch milliseconds, or NaN if it has none.
    pub time: f64,
    /// A bit for each language that it may be in.
    pub languages: u8,
    pub asks: bool,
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

/// Puts a segment together. Add the terms in sorted order.
#[derive(Default)]
pub struct SegmentWriter {
    pub covered: Vec<Covered>,
    documents: Vec<[u8; DOCUMENT_BYTES]>,
    blocks: Vec<Block>,
    body: Vec<u8>,
    block_start: usize,
}

impl Document {
    /// The bytes of the message's row.
    pub fn place(&self) -> Range<u64> {
        u64::from(self.start)..u64::from(self.start) + u64::from(self.length)
    }

    fn to_bytes(self) -> [u8; DOCUMENT_BYTES] {
        let ([a, b, c, d], [e, f, g, h]) = (self.start.to_le_bytes(), self.length.to_le_bytes());
        let ([i, j], [k, l]) = (self.index.to_le_bytes(), self.words.to_le_bytes());
        let [m, n, o, p, q, r, s, t] = self.time.to_le_bytes();
        [
            a,
            b,
            c,
            d,
            e,
            f,
            g,
            h,
            i,
            j,
            k,
            l,
            m,
            n,
            o,
            p,
            q,
            r,
            s,
            t,
            self.languages,
            self.asks.into(),
        ]
    }

    #[inline(always)]
    fn from_bytes(bytes: &[u8; DOCUMENT_BYTES]) -> Self {
        let [
            a,
            b,
            c,
            d,
            e,
            f,
            g,
            h,
            i,
            j,
            k,
            l,
            time @ ..,
            languages,
            asks,
        ] = *bytes;
        Self {
            start: u32::from_le_bytes([a, b, c, d]),
            length: u32::from_le_bytes([e, f, g, h]),
            index: u16::from_le_bytes([i, j]),
            words: u16::from_le_bytes([k, l]),
            time: f64::from_le_bytes(time),
            languages,
            asks: asks != 0,
        }
    }
}

impl SegmentWriter {
    pub fn document_count(&self) -> u32 {
        self.documents.len() as u32
    }

    /// Starts a stretch of a chat, which gets the documents that follow.
    pub fn add_stretch(&mut self, chat: Rc<str>, bytes: Range<u64>) {
        self.covered.push(Covered {
            chat,
            bytes,
            documents: 0,
            words: 0,
        });
    }

    pub fn add_document(&mut self, document: Document) {
        if let Some(stretch) = self.covered.last_mut() {
            stretch.documents += 1;
            stretch.words += u64::from(document.words);
        }
        self.documents.push(document.to_bytes());
    }

    pub fn add_term(&mut self, term: &[u8], postings: &Postings) {
        if postings.is_empty() {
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
        postings.write(term, &mut self.body);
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

    #[inline(always)]
    pub fn document(&self, number: usize) -> Option<Document> {
        self.documents.get(number).map(Document::from_bytes)
    }

    /// The numbers of the blocks that may have `term`, or a later term that starts with `prefix`.
    pub fn blocks_for(&self, term: &str, prefix: &str) -> Range<usize> {
        let after = self
            .blocks
            .partition_point(|block| *block.first_term <= *term);
        let longer = self
            .blocks
            .iter()
            .skip(after)
            .take_while(|block| block.first_term.starts_with(prefix));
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
    next: Option<StoredTerm<'a>>,
    rest: &'a [u8],
}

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
            next: StoredTerm::take_from(&mut rest),
            rest,
        });
    }
    let mut postings = Postings::default();
    while let Some(term) = inputs
        .iter()
        .filter_map(|input| Some(input.next?.text))
        .min()
    {
        postings.clear();
        for input in &mut inputs {
            if let Some(old) = input.next.filter(|own| own.text == term) {
                postings.push_renumbered(old, &input.numbers);
                input.next = StoredTerm::take_from(&mut input.rest);
            }
        }
        writer.add_term(term, &postings);
    }
    Some(writer)
}
