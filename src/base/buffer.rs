//! Bytes that stay outside wasm, whose memory never shrinks.

use std::{any::Any, fmt::Debug, ops::Range};

/// Small enough to work on without holding up the page.
pub const SLICE: usize = 1 << 20;

pub trait Buffer: Any + Debug {
    fn size(&self) -> usize;

    /// A copy of the part that lies within it.
    fn slice(&self, range: Range<usize>) -> Vec<u8>;
}

impl dyn Buffer {
    /// At least one, so that an empty buffer is written too.
    pub fn slices(&self) -> impl Iterator<Item = Vec<u8>> {
        (0..self.size().max(1))
            .step_by(SLICE)
            .map(|at| self.slice(at..at + SLICE))
    }
}

impl Buffer for Vec<u8> {
    fn size(&self) -> usize {
        self.len()
    }

    fn slice(&self, range: Range<usize>) -> Vec<u8> {
        self.get(range.start..range.end.min(self.len()))
            .unwrap_or_default()
            .to_vec()
    }
}
