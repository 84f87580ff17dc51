//! The bytes of a derived file: its layout's number, a checksum, and each chat's name, version and item.

use std::rc::Rc;

use super::{Derivable, versions::Version};
use crate::base::crc32;

/// Changes with the layout of a shard, or with what an item holds.
const LAYOUT: u32 = 4;

/// A length and then the bytes.
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend((bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
}

pub fn take_u32(bytes: &mut &[u8]) -> Option<u32> {
    let (number, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u32::from_le_bytes(*number))
}

pub fn take_bytes<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = take_u32(bytes)?;
    bytes.split_off(..length as usize)
}

/// `None` if there are no items.
pub fn encode<'a, T: Derivable>(
    items: impl Iterator<Item = (&'a str, &'a Version, &'a T)>,
) -> Option<Vec<u8>> {
    let mut body = Vec::new();
    for (chat, version, item) in items {
        let mut encoded = Vec::new();
        item.encode(&mut encoded);
        put_bytes(&mut body, chat.as_bytes());
        put_bytes(&mut body, version.map(u64::to_le_bytes).as_flattened());
        put_bytes(&mut body, &encoded);
    }
    let start = [LAYOUT, crc32(&body)].map(u32::to_le_bytes);
    (!body.is_empty()).then(|| [start.as_flattened(), &body].concat())
}

/// Gives nothing of a file that is corrupt or has another layout.
pub fn decode<T: Derivable>(mut rest: &[u8]) -> impl Iterator<Item = (Rc<str>, (Version, Rc<T>))> {
    if take_u32(&mut rest) != Some(LAYOUT) || take_u32(&mut rest) != Some(crc32(rest)) {
        rest = &[];
    }
    std::iter::from_fn(move || {
        let chat = str::from_utf8(take_bytes(&mut rest)?).ok()?;
        let (version, _) = take_bytes(&mut rest)?.as_chunks();
        let version = <[[u8; 8]; 4]>::try_from(version).ok()?;
        let item = T::decode(take_bytes(&mut rest)?)?;
        Some((
            chat.into(),
            (version.map(u64::from_le_bytes), Rc::new(item)),
        ))
    })
}
