//! Bytes that stay outside wasm, whose memory never shrinks.

use std::{
    any::Any,
    borrow::Cow,
    fmt::Debug,
    ops::{Deref, Range},
    rc::Rc,
};

/// Small enough to work on without holding up the page.
pub const SLICE: usize = 1 << 20;

pub trait Buffer: Any + Debug {
    fn size(&self) -> usize;

    /// A copy of the part that lies within it.
    fn slice(&self, range: Range<usize>) -> Vec<u8>;
}

/// Bytes that are shared, and that cross to another thread or wasm instance beside a message and not in it.
#[derive(Clone, Debug)]
pub struct Bytes(pub Rc<dyn Buffer>);

impl Bytes {
    pub fn length(&self) -> u64 {
        self.0.size() as u64
    }

    /// Takes the bytes without a copy, if they are in wasm memory and nobody shares them.
    pub fn into_vec(self) -> Vec<u8> {
        if self.in_memory().is_none() {
            return self.contents().into_owned();
        }
        let own = (self.0 as Rc<dyn Any>).downcast::<Vec<u8>>();
        own.map(Rc::unwrap_or_clone).unwrap_or_default()
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Rc::new(bytes))
    }
}

impl Deref for Bytes {
    type Target = dyn Buffer;

    fn deref(&self) -> &Self::Target {
        self.0.as_ref()
    }
}

impl dyn Buffer {
    /// `None` if the bytes are outside wasm.
    pub fn in_memory(&self) -> Option<&[u8]> {
        (self as &dyn Any)
            .downcast_ref::<Vec<u8>>()
            .map(Vec::as_slice)
    }

    pub fn contents(&self) -> Cow<'_, [u8]> {
        self.in_memory()
            .map_or_else(|| self.slice(0..self.size()).into(), Cow::from)
    }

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
