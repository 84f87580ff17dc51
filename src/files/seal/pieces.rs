//! A sealed file is a row of pieces, so that an append never touches what is there.
//!
//! A piece is a header, a nonce, and ciphertext with its tag. The header has a mark, where the piece starts
//! in the plain file, its plain length, and a checksum of those and of the header's own offset. So pieces
//! can be found from any offset, also after a damaged one.

use memchr::{memmem, memrchr};

use super::{CipherJob, DataKey, NONCE, TAG};
use crate::base::{crc32, error::Result};

const MARK: [u8; 4] = [0xc7, 0x9e, 0x51, 0x01];
pub const HEADER: usize = 16;
pub const OVERHEAD: u64 = (HEADER + NONCE + TAG) as u64;

/// The most that one damaged byte costs.
pub const MAX_PIECE: usize = 16 << 10;

/// Where a piece starts or ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Offset {
    pub plain: u64,
    pub sealed: u64,
}

#[derive(Clone, Copy)]
pub struct PieceHeader {
    pub start: Offset,
    pub length: u64,
}

impl PieceHeader {
    pub fn end(self) -> Offset {
        Offset {
            plain: self.start.plain + self.length,
            sealed: self.start.sealed + self.length + OVERHEAD,
        }
    }

    fn fields(self) -> [u8; 12] {
        let mut fields = [0; 12];
        for (field, number) in
            fields
                .chunks_mut(4)
                .zip([self.start.plain, self.length, self.start.sealed])
        {
            field.copy_from_slice(&(number as u32).to_le_bytes());
        }
        fields
    }

    fn checksum(self) -> [u8; 4] {
        crc32(&self.fields()).to_le_bytes()
    }

    fn context(self, place: &str) -> Vec<u8> {
        [b"file ", &self.fields()[..], place.as_bytes()].concat()
    }

    /// From `bytes`, which start at the offset `sealed`.
    fn read(bytes: &[u8], sealed: u64) -> Option<Self> {
        let [MARK, plain, length, checksum, ..] = *bytes.as_chunks::<4>().0 else {
            return None;
        };
        let [plain, length] = [plain, length].map(|field| u64::from(u32::from_le_bytes(field)));
        let header = Self {
            start: Offset { plain, sealed },
            length,
        };
        (header.checksum() == checksum && plain <= sealed && length <= MAX_PIECE as u64)
            .then_some(header)
    }
}

/// The headers in `bytes`, which start at the offset `sealed`. The last one's piece may go on past them.
pub fn headers(bytes: &[u8], sealed: u64) -> Vec<PieceHeader> {
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(rest) = bytes.get(at..).filter(|rest| rest.len() >= HEADER) {
        match PieceHeader::read(rest, sealed + at as u64) {
            Some(header) => {
                found.push(header);
                at += (header.length + OVERHEAD) as usize;
            }
            None => {
                at += 1 + rest
                    .get(1..)
                    .and_then(|rest| memmem::find(rest, &MARK))
                    .unwrap_or(rest.len())
            }
        }
    }
    found
}

/// Cuts `bytes` into pieces, at line breaks where it can, so that damage takes as few rows as it must.
pub fn cut(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = match bytes.get(..MAX_PIECE) {
            Some(most) => memrchr(b'\n', most).map_or(MAX_PIECE, |at| at + 1),
            None => bytes.len(),
        };
        bytes.split_off(..length).filter(|piece| !piece.is_empty())
    })
}

/// The bytes to write at `start`, and where they end.
pub async fn seal(
    key: &DataKey,
    place: &str,
    start: Offset,
    parts: &[&[u8]],
) -> Result<(Vec<u8>, Offset)> {
    let nonces = key.crypto.random(parts.len() * NONCE);
    let (mut end, mut headers, mut pieces) = (start, Vec::new(), Vec::new());
    for (bytes, nonce) in parts.iter().zip(nonces.chunks(NONCE)) {
        let header = PieceHeader {
            start: end,
            length: bytes.len() as u64,
        };
        end = header.end();
        headers.push(header);
        pieces.push(CipherJob {
            context: header.context(place),
            nonce,
            bytes,
        });
    }
    let mut file = Vec::with_capacity((end.sealed - start.sealed) as usize);
    for ((header, piece), sealed) in headers
        .iter()
        .zip(&pieces)
        .zip(key.cipher.encrypt(&pieces).await?)
    {
        file.extend(MARK);
        file.extend(header.fields().iter().take(8));
        file.extend(header.checksum());
        file.extend(piece.nonce);
        file.extend(sealed);
    }
    Ok((file, end))
}

/// The authentic pieces in `bytes`, which start at the offset `sealed`.
pub async fn open(
    key: &DataKey,
    place: &str,
    bytes: &[u8],
    sealed: u64,
) -> Result<Vec<(PieceHeader, Vec<u8>)>> {
    let piece = |header: PieceHeader| {
        let within = (header.start.sealed - sealed) as usize + HEADER
            ..(header.end().sealed - sealed) as usize;
        let (nonce, bytes) = bytes.get(within)?.split_at_checked(NONCE)?;
        Some((
            header,
            CipherJob {
                context: header.context(place),
                nonce,
                bytes,
            },
        ))
    };
    let (found, pieces): (Vec<_>, Vec<_>) =
        headers(bytes, sealed).into_iter().filter_map(piece).unzip();
    let opened = found.into_iter().zip(key.cipher.decrypt(&pieces).await?);
    Ok(opened
        .filter_map(|(header, text)| Some((header, text?)))
        .collect())
}
