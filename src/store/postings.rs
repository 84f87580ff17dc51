//! Where one term of the search index occurs, as lists of variable-length numbers.

/// The new number of a message that a rewrite leaves out.
pub(super) const DROPPED: u32 = u32::MAX;

/// The messages that have one term, and its positions in them, while they are put together.
#[derive(Default)]
pub struct Postings {
    documents: Vec<u8>,
    positions: Vec<u8>,
    last: u32,
}

/// One term of a block. Its positions are apart from its messages, since only a phrase needs them.
#[derive(Clone, Copy)]
pub struct StoredTerm<'a> {
    pub text: &'a [u8],
    documents: &'a [u8],
    positions: &'a [u8],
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

/// Takes the bytes of this many numbers.
fn take_numbers<'a>(bytes: &mut &'a [u8], mut count: u32) -> &'a [u8] {
    let mut length = 0;
    while count > 0
        && let Some(byte) = bytes.get(length)
    {
        count -= u32::from(*byte < 0x80);
        length += 1;
    }
    bytes.split_off(..length).unwrap_or_default()
}

impl<'a> StoredTerm<'a> {
    /// Takes the next term of a block.
    pub fn take_from(block: &mut &'a [u8]) -> Option<Self> {
        let mut part = || {
            let length = take_number(block)?;
            block.split_off(..length as usize)
        };
        Some(Self {
            text: part()?,
            documents: part()?,
            positions: part()?,
        })
    }

    /// Gives `found` the number of each message that has the term, and how often it does.
    #[inline(always)]
    pub fn each_document(mut self, mut found: impl FnMut(u32, u32)) {
        let mut document = 0u32;
        while let Some(step) = take_number(&mut self.documents) {
            document = document.wrapping_add(step >> 1);
            let times = if step & 1 == 1 {
                take_number(&mut self.documents).unwrap_or(1)
            } else {
                1
            };
            found(document, times);
        }
    }

    /// Gives `found` the message and the position of each occurrence.
    pub fn each_position(self, mut found: impl FnMut(u32, u32)) {
        let mut positions = self.positions;
        self.each_document(|document, times| {
            let mut position = 0u32;
            for step in (0..times).map_while(|_| take_number(&mut positions)) {
                position = position.wrapping_add(step);
                found(document, position);
            }
        });
    }
}

impl Postings {
    pub(super) fn is_empty(&self) -> bool {
        self.documents.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.documents.clear();
        self.positions.clear();
        self.last = 0;
    }

    /// Adds the term to a block, in the form that [`StoredTerm::take_from`] reads.
    pub(super) fn write(&self, term: &[u8], block: &mut Vec<u8>) {
        for part in [term, &self.documents, &self.positions] {
            put_number(block, part.len() as u32);
            block.extend_from_slice(part);
        }
    }

    /// Add the messages in the order of their numbers.
    #[inline(always)]
    pub fn push_document(&mut self, document: u32, times: u32) {
        // Most terms are in a message once, which then takes no byte.
        put_number(
            &mut self.documents,
            document.wrapping_sub(self.last) << 1 | u32::from(times > 1),
        );
        if times > 1 {
            put_number(&mut self.documents, times);
        }
        self.last = document;
    }

    /// `step` counts from the term's last position in the same message, or else from 0.
    #[inline(always)]
    pub fn push_position(&mut self, step: u32) {
        put_number(&mut self.positions, step);
    }

    /// Adds the messages of `term` under their new `numbers`, but for those that are [`DROPPED`].
    pub(super) fn push_renumbered(&mut self, term: StoredTerm, numbers: &[u32]) {
        // The positions between two dropped messages are copied in one piece.
        let (mut positions, mut kept) = (term.positions, 0u32);
        term.each_document(|document, times| match numbers.get(document as usize) {
            None | Some(&DROPPED) => {
                self.positions
                    .extend_from_slice(take_numbers(&mut positions, std::mem::take(&mut kept)));
                take_numbers(&mut positions, times);
            }
            Some(number) => {
                self.push_document(*number, times);
                kept = kept.wrapping_add(times);
            }
        });
        self.positions.extend_from_slice(positions);
    }
}
