//! A chat's file, opened and read as far as its last whole turn.

use std::{future::ready, ops::Range};

use super::LocalStore;
use crate::{
    base::{Bytes, SLICE, crc32, error::Result, task::Task},
    chat::{ChatBytes, Committed, find_committed},
    files::{FileInfo, FileReader, Location, OpenFile, Table, check_size},
    store::{Stamp, Version},
};

/// How many of a file's last bytes go into its [`Version::check`].
pub const CHECKED_BYTES: u64 = 64;

/// How many of a file's first bytes tell it from another of the same name.
pub const TELLING_BYTES: usize = 128;

/// The least that is read from the end. A file of up to [`SMALL_FILE`] bytes is read whole, since a read's
/// cost hardly depends on its size.
const LEAST_TAIL: u64 = 4 << 10;
const SMALL_FILE: u64 = 32 << 10;

pub struct ChatFile {
    pub file: OpenFile,
    pub end: Committed,
    tail_start: u64,
    tail: Vec<u8>,
}

pub fn chat_at(name: &str) -> Result<Location> {
    Location::of(&Table::chats(), name)
}

/// The last bytes of a file that ends with `bytes`, as far as they go into its check.
pub fn checked_end(bytes: &[u8]) -> &[u8] {
    bytes
        .get(bytes.len().saturating_sub(CHECKED_BYTES as usize)..)
        .unwrap_or_default()
}

/// The version of a file that has just been written with these bytes.
pub async fn version_of_bytes(bytes: &Bytes, stamp: Stamp) -> Result<Version> {
    let end = find_committed(bytes).await?;
    let check = crc32(
        &bytes
            .read(end.length.saturating_sub(CHECKED_BYTES)..end.length)
            .await?,
    );
    Ok(Version { stamp, end, check })
}

impl FileReader for Bytes {
    fn info(&self) -> FileInfo {
        FileInfo {
            size: self.length(),
            ..FileInfo::default()
        }
    }

    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>> {
        Box::pin(ready(Ok(
            self.slice(range.start as usize..range.end as usize)
        )))
    }
}

impl LocalStore {
    /// `first_wanted` gets the file's size, and gives the first byte that will be asked for. If that is near
    /// the end, one read serves for everything.
    pub(super) async fn open_chat(
        &self,
        at: &Location,
        first_wanted: &dyn Fn(u64) -> u64,
    ) -> Result<Option<ChatFile>> {
        let Some(file) = self.values.open(at).await? else {
            return Ok(None);
        };
        let size = file.size();
        check_size(size)?;
        let wanted =
            Some(first_wanted(size)).filter(|first| size.saturating_sub(*first) <= SLICE as u64);
        let tail_start = match wanted.unwrap_or(size).saturating_sub(CHECKED_BYTES) {
            _ if size <= SMALL_FILE => 0,
            start => start.min(size - LEAST_TAIL),
        };
        let tail = if size > 0 {
            file.reader.read(tail_start..size).await?
        } else {
            Vec::new()
        };
        let mut chat = ChatFile {
            file,
            end: Committed::default(),
            tail_start,
            tail,
        };
        chat.end = find_committed(&chat).await?;
        Ok(Some(chat))
    }
}

impl ChatFile {
    pub fn bytes(&self, range: Range<u64>) -> Task<'_, Vec<u8>> {
        let within = range
            .start
            .checked_sub(self.tail_start)
            .map(|start| start as usize..(range.end - self.tail_start) as usize);
        match within.and_then(|within| self.tail.get(within)) {
            Some(bytes) => Box::pin(ready(Ok(bytes.to_vec()))),
            None if range.is_empty() => Box::pin(ready(Ok(Vec::new()))),
            None => self.file.reader.read(range),
        }
    }

    /// The bytes that went into the check when the file had this length.
    pub fn checked_at(&self, length: u64) -> Task<'_, Vec<u8>> {
        self.bytes(length.saturating_sub(CHECKED_BYTES)..length)
    }

    /// Whether the file still starts as it did when it had this length and this check.
    pub async fn continues(&self, length: u64, check: u32) -> Result<bool> {
        Ok(length <= self.end.length && crc32(&self.checked_at(length).await?) == check)
    }

    pub async fn version(&self, stamp: Stamp) -> Result<Version> {
        let check = crc32(&self.checked_at(self.end.length).await?);
        Ok(Version {
            stamp,
            end: self.end,
            check,
        })
    }

    /// Whether the file has exactly these bytes at `start`.
    pub async fn holds(&self, start: u64, bytes: &[u8]) -> Result<bool> {
        let end = start + bytes.len() as u64;
        Ok(end <= self.file.size() && self.bytes(start..end).await? == bytes)
    }
}

impl FileReader for ChatFile {
    fn info(&self) -> FileInfo {
        self.file.reader.info()
    }

    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>> {
        self.bytes(range)
    }
}

impl ChatBytes for ChatFile {
    fn length(&self) -> u64 {
        self.end.length
    }

    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>> {
        self.bytes(range)
    }
}
