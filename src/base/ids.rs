//! Ids, random or made from content, and checksums.

use std::{hint::black_box, rc::Rc, sync::LazyLock};

use crc::{CRC_32_ISO_HDLC, Crc, Table};
use sha2::{Digest, Sha256};

use super::ports::Runtime;

/// Nine letters and digits, which is the one form that Mistral takes.
pub fn short_id(mut entropy: u64) -> String {
    let digit = |_| {
        let digit = char::from_digit((entropy % 36) as u32, 36);
        entropy /= 36;
        digit
    };
    (0..9).filter_map(digit).collect()
}

pub fn random_short_id(runtime: &dyn Runtime) -> String {
    short_id(u64::from(runtime.random()) << 32 | u64::from(runtime.random()))
}

/// A [`short_id`] that is always the same for this text.
pub fn short_digest(text: &str) -> String {
    short_id(number_digest(text.as_bytes()))
}

/// The first eight bytes of the SHA-256.
pub fn number_digest(bytes: &[u8]) -> u64 {
    Sha256::digest(bytes)
        .into_iter()
        .take(8)
        .fold(0, |digest, byte| digest << 8 | u64::from(byte))
}

pub fn new_id(runtime: &dyn Runtime) -> Rc<str> {
    (random_short_id(runtime) + &random_short_id(runtime)).into()
}

pub fn uuid(runtime: &dyn Runtime) -> Rc<str> {
    let [a, b, c, d] = [(); 4].map(|()| runtime.random());
    let (version, variant) = (b & 0xfff | 0x4000, c >> 16 & 0x3fff | 0x8000);
    format!(
        "{a:08x}-{:04x}-{version:04x}-{variant:04x}-{:04x}{d:08x}",
        b >> 16,
        c & 0xffff
    )
    .into()
}

pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// SHA-256.
pub fn hex_digest(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

/// The CRC-32 that zip uses.
pub fn crc32(bytes: &[u8]) -> u32 {
    // The tables are worked out on first use. As constants they would be 16 kB to download.
    static CRC: LazyLock<Crc<u32, Table<16>>> =
        LazyLock::new(|| Crc::<u32, Table<16>>::new(black_box(&CRC_32_ISO_HDLC)));
    CRC.checksum(bytes)
}
