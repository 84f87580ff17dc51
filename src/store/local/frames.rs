//! The catalogue's records as bytes. Each is framed so that damage costs only the records that it touches.

use memchr::memmem;

use super::catalogue::{Entry, Record};
use crate::{
    base::{crc32, wire},
    chat::Outline,
};

/// Starts each frame. UTF-8 never has these bytes, so no title can pass for a record after damage.
const MAGIC: [u8; 2] = [0xff, 0xfe];

/// A frame has the magic, a checksum of the rest, the record's length, and the record.
const CHECKED_FROM: usize = 6;
const FRAME_HEAD: usize = 10;

pub fn write_frame(file: &mut Vec<u8>, record: &Record) {
    let mut body = wire::encode(record);
    // What was derived comes last and under a version, so that a later release can throw it away.
    if let Record::Chat(Entry {
        derived: Some(derived),
        ..
    }) = record
    {
        body.extend(wire::encode(&(Outline::VERSION, derived)));
    }
    let checked = [&(body.len() as u32).to_le_bytes()[..], &body].concat();
    file.extend_from_slice(&MAGIC);
    file.extend_from_slice(&crc32(&checked).to_le_bytes());
    file.extend_from_slice(&checked);
}

/// The record at the start of `bytes`, and its frame's size.
pub fn read_frame(bytes: &[u8]) -> Option<(Record, usize)> {
    let [a, b, c, d, e, f, g, h] = *bytes.strip_prefix(&MAGIC)?.first_chunk()?;
    let size = FRAME_HEAD.checked_add(u32::from_le_bytes([e, f, g, h]) as usize)?;
    if crc32(bytes.get(CHECKED_FROM..size)?) != u32::from_le_bytes([a, b, c, d]) {
        return None;
    }
    let (mut record, rest) = wire::decode(bytes.get(FRAME_HEAD..size)?)?;
    if let (Record::Chat(entry), Some((Outline::VERSION, derived))) =
        (&mut record, wire::decode(rest))
    {
        entry.derived = wire::decode(derived).map(|(derived, _)| derived);
    }
    Some((record, size))
}

/// What some bytes of the catalogue hold. Every write ends with a [`Record::End`].
#[derive(Default)]
pub struct Frames {
    pub records: Vec<Record>,
    /// How many of the records, and how many of the bytes, belong to writes that were finished.
    pub finished: (usize, usize),
    /// The frame of the last `End`.
    pub end: Vec<u8>,
    /// Some of those bytes are no record.
    pub is_damaged: bool,
}

impl Frames {
    pub fn read(bytes: &[u8]) -> Self {
        let (mut frames, mut at, mut has_skipped) = (Self::default(), 0, false);
        while let Some(rest) = bytes.get(at..).filter(|rest| !rest.is_empty()) {
            match read_frame(rest) {
                Some((Record::End(_), size)) => {
                    at += size;
                    frames.finished = (frames.records.len(), at);
                    frames.end = rest.get(..size).unwrap_or_default().to_vec();
                    frames.is_damaged = has_skipped;
                }
                Some((record, size)) => {
                    at += size;
                    frames.records.push(record);
                }
                None => {
                    has_skipped = true;
                    at += 1 + rest
                        .get(1..)
                        .and_then(|rest| memmem::find(rest, &MAGIC))
                        .unwrap_or(rest.len());
                }
            }
        }
        frames
    }
}
