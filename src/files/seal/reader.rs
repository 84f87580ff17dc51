//! Reads any part of a sealed file, at a cost that follows the part.

use std::{
    cell::RefCell,
    collections::{BTreeMap, VecDeque},
    ops::Range,
    rc::Rc,
};

use super::{
    DataKey,
    pieces::{self, HEADER, MAX_PIECE, OVERHEAD, Offset},
};
use crate::{
    base::{error::Result, task::Task},
    files::{DAMAGED, FileInfo, FileReader},
};

/// Holds at least two headers. So the one that finds a file's end mostly has its last turn too.
const PROBE: u64 = 3 * MAX_PIECE as u64;

/// A probe mostly has the very piece that it looks for, so a few are kept.
const KEPT_PROBES: usize = 16;

/// Never UTF-8, so a row that has it is reported as damaged.
const FILLER: u8 = 0xff;

pub struct SealedFile {
    file: Box<dyn FileReader>,
    key: Rc<DataKey>,
    place: String,
    /// Damage is read as a line that is not text, and not as a failure.
    fills_damage: bool,
    /// After the last whole piece. What lies beyond was cut short by a crash.
    pub end: Offset,
    /// The last probes, each with where it starts. The first had the file's end, and so all of a small file.
    probes: RefCell<VecDeque<(u64, Vec<u8>)>>,
    /// The starts of the pieces that have been seen, from plain to sealed.
    starts: RefCell<BTreeMap<u64, u64>>,
}

impl SealedFile {
    /// With a `known` end, it reads nothing.
    pub async fn open(
        file: Box<dyn FileReader>,
        key: Rc<DataKey>,
        place: String,
        fills_damage: bool,
        known: Option<Offset>,
    ) -> Result<Self> {
        let (size, mut window) = (file.info().size, PROBE);
        let (tail, headers) = loop {
            if known.is_some() {
                break Default::default();
            }
            let start = size.saturating_sub(window);
            let tail = if size == 0 {
                Vec::new()
            } else {
                file.read(start..size).await?
            };
            let headers = pieces::headers(&tail, start);
            if start == 0 || !headers.is_empty() {
                break (tail, headers);
            }
            window *= 5;
        };
        let end = match headers.last() {
            Some(last) if last.end().sealed > size => last.start,
            last => {
                let end = last.map(|last| last.end()).unwrap_or_default();
                match size - end.sealed {
                    rest if rest < HEADER as u64 => end,
                    // A crash leaves a true header, so this is a piece whose header was changed.
                    rest => Offset {
                        plain: end.plain + rest.saturating_sub(OVERHEAD).max(2),
                        sealed: size,
                    },
                }
            }
        };
        let end = known.unwrap_or(end);
        let starts = RefCell::new([(0, 0), (end.plain, end.sealed)].into());
        let opened = Self {
            file,
            key,
            place,
            fills_damage,
            end,
            probes: RefCell::new([(size - tail.len() as u64, tail)].into()),
            starts,
        };
        for header in headers {
            opened.note(header.start);
        }
        Ok(opened)
    }

    /// So that a read of a damaged part fails.
    pub fn without_filler(self) -> Self {
        Self {
            fills_damage: false,
            ..self
        }
    }

    pub fn sealed_size(&self) -> u64 {
        self.file.info().size
    }

    /// The nearest starts of pieces around `plain`. With `exact`, also if reading from further off is cheaper.
    pub async fn around(&self, plain: u64, exact: bool) -> Result<(Offset, Offset)> {
        loop {
            let (low, high) = self.known_around(plain);
            let span = high.sealed.saturating_sub(low.sealed);
            if span == 0 || (span <= PROBE && !exact) {
                return Ok((low, high));
            }
            let guess = low.sealed + (plain - low.plain) * span / (high.plain - low.plain).max(1);
            let start = guess.saturating_sub(PROBE / 2).max(low.sealed);
            let bytes = self
                .read_sealed(start..high.sealed.min(start + PROBE))
                .await?;
            for header in pieces::headers(&bytes, start) {
                self.note(header.start);
            }
            let mut probes = self.probes.borrow_mut();
            probes.push_front((start, bytes));
            probes.truncate(KEPT_PROBES);
            // Another read may have noted them meanwhile, which is progress too.
            if self.known_around(plain) == (low, high) {
                return Ok((low, high));
            }
        }
    }

    fn known_around(&self, plain: u64) -> (Offset, Offset) {
        let (starts, offset) = (self.starts.borrow(), |(&plain, &sealed)| Offset {
            plain,
            sealed,
        });
        let low = starts.range(..=plain).next_back().map(offset);
        (
            low.unwrap_or_default(),
            starts.range(plain..).next().map_or(self.end, offset),
        )
    }

    /// A header is not authentic until its piece is opened, so it must fit its neighbours.
    fn note(&self, start: Offset) {
        let (low, high) = self.known_around(start.plain);
        let fits =
            start.plain < high.plain && (low.sealed + 1..high.sealed).contains(&start.sealed);
        if fits {
            self.starts.borrow_mut().insert(start.plain, start.sealed);
        }
    }

    async fn read_sealed(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let part_of = |(start, bytes): &(u64, Vec<u8>)| {
            let from = range.start.checked_sub(*start)? as usize;
            bytes
                .get(from..(range.end - start) as usize)
                .map(<[u8]>::to_vec)
        };
        let known = self.probes.borrow().iter().find_map(part_of);
        match known {
            Some(bytes) => Ok(bytes),
            None => self.file.read(range).await,
        }
    }

    async fn read_plain(&self, range: Range<u64>) -> Result<Vec<u8>> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        let (low, _) = self.around(range.start, false).await?;
        let (_, high) = self.around(range.end, false).await?;
        let sealed = self
            .read_sealed(low.sealed..high.sealed.max(low.sealed))
            .await?;
        let mut text = Vec::with_capacity(sealed.len());
        let fill_up_to = |text: &mut Vec<u8>, plain: u64| {
            let missing = low.plain + text.len() as u64..plain;
            if !missing.is_empty() {
                if !self.fills_damage && missing.start < range.end && range.start < missing.end {
                    return Err(DAMAGED
                        .error("a part of an encrypted file was changed, and cannot be read"));
                }
                text.resize((plain - low.plain) as usize - 1, FILLER);
                text.push(b'\n');
            }
            Ok(())
        };
        for (header, piece) in pieces::open(&self.key, &self.place, &sealed, low.sealed).await? {
            if header.start.plain >= low.plain + text.len() as u64
                && header.end().plain <= high.plain
            {
                fill_up_to(&mut text, header.start.plain)?;
                text.extend(piece);
            }
        }
        fill_up_to(&mut text, high.plain)?;
        text.truncate((range.end - low.plain) as usize);
        text.drain(..text.len().min((range.start - low.plain) as usize));
        Ok(text)
    }
}

impl FileReader for SealedFile {
    fn info(&self) -> FileInfo {
        FileInfo {
            size: self.end.plain,
            media_type: String::new(),
            ..self.file.info()
        }
    }

    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>> {
        Box::pin(self.read_plain(range))
    }
}
