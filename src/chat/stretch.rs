//! Reads the rows in a stretch of a chat's file.

use std::{collections::VecDeque, future::ready, ops::Range};

use memchr::memchr;

use super::{Line, LineReader};
use crate::base::{SLICE, error::Result, task::Task};

/// How many slices are asked for before the first is parsed, so that reading and parsing overlap.
const READS_AHEAD: usize = 3;

/// The whole turns of one chat's file, as they were at one moment.
pub trait ChatBytes {
    fn length(&self) -> u64;

    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>>;
}

pub struct InMemory<'a>(pub &'a [u8]);

impl ChatBytes for InMemory<'_> {
    fn length(&self) -> u64 {
        self.0.len() as u64
    }

    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>> {
        let bytes = self.0.get(range.start as usize..range.end as usize);
        Box::pin(ready(Ok(bytes.unwrap_or_default().to_vec())))
    }
}

impl dyn ChatBytes + '_ {
    /// Hands the bytes in `range` to `sink`, a slice at a time.
    pub async fn read_slices(
        &self,
        range: Range<u64>,
        sink: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let read = |at: u64| self.read(at..range.end.min(at + SLICE as u64));
        let mut slices = range.clone().step_by(SLICE).map(read);
        let mut asked: VecDeque<_> = slices.by_ref().take(READS_AHEAD).collect();
        while let Some(slice) = asked.pop_front() {
            let bytes = slice.await?;
            asked.extend(slices.next());
            sink(&bytes)?;
        }
        Ok(())
    }

    pub async fn read_all(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.length() as usize);
        let mut collect = |slice: &[u8]| {
            bytes.extend_from_slice(slice);
            Ok(())
        };
        self.read_slices(0..self.length(), &mut collect)
            .await
            .map(|()| bytes)
    }
}

/// Gives `sink` the lines that lie wholly within `range`, which may start and end anywhere. Returns their
/// count of line breaks, and their weight. Only in a stretch that starts the file are they numbered rightly.
pub async fn read_stretch(
    file: &dyn ChatBytes,
    range: Range<u64>,
    sink: &mut dyn FnMut(Line),
) -> Result<(u32, u64)> {
    // The byte before the stretch tells whether it starts a line.
    let (first, end) = (range.start.saturating_sub(1), range.end.min(file.length()));
    let is_inside = range.start > 0;
    let (mut lines, mut skips) = (LineReader::new(is_inside.into(), first, sink), is_inside);
    let mut feed = |mut slice: &[u8]| {
        if skips {
            let line_end = memchr(b'\n', slice).map(|at| at + 1);
            let skipped = slice.split_off(..line_end.unwrap_or(slice.len()));
            lines.skip(skipped.unwrap_or_default().len());
            skips = line_end.is_none();
        }
        lines.feed(slice)
    };
    file.read_slices(first..end, &mut feed).await?;
    let line_breaks = if end == file.length() {
        lines.finish()?
    } else {
        lines.line_breaks
    };
    Ok((line_breaks - u32::from(is_inside), lines.weight))
}
