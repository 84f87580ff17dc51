//! Where the store keeps what belongs to chats, and the names of its locks.

use crate::{
    base::number_digest,
    files::{Path, Table},
};

/// The folder of all that the store keeps about chats.
pub(super) const CHAT_RECORDS: &str = ".chatkeep/chats";

/// One of these two holds the catalogue, and the other is empty.
pub(super) const CATALOGUE: [&str; 2] =
    [".chatkeep/chats/catalogue-0", ".chatkeep/chats/catalogue-1"];

/// The folder of the index's segments.
pub(super) const INDEX: &str = ".chatkeep/chats/index";

/// Has an empty file, named by the chat's digest, for each chat that has grown since the catalogue saw it.
pub(super) const MARKS: &str = ".chatkeep/chats/touched";

/// This mark is there while new chats are being written. Without it, no new chat is ever taken back.
pub(super) const BATCH_MARK: &str = ".chatkeep/chats/touched/batch";

/// The folder of the attachments. Sealing binds a file to its place, and gives a file here the same place
/// as one in the folder that version 0.2 used. So an upgrade moves them without a copy.
pub(super) const ATTACHMENTS: &str = ".chatkeep/chats/attachments-records";

/// Covers one change to the catalogue, the segments or the attachments. Take it after any chat's lock.
pub const STORE_LOCK: &str = "store";

/// The I/O lock of a chat whose name is its file's name starts with this.
pub const CHAT_LOCKS: &str = "io/chats/";

/// Whether the store's lock covers this file, in place of a lock of its own.
pub fn has_store_lock(path: &Path) -> bool {
    [CATALOGUE[0], CATALOGUE[1], INDEX, ATTACHMENTS]
        .iter()
        .any(|start| path.starts_with(start))
}

impl Table {
    pub fn chats() -> Self {
        Self::known("chats")
    }

    /// Holds what sync knows of each chat, by the digest of the chat's name.
    pub fn ledgers() -> Self {
        Self::internal("chats/ledgers")
    }

    /// Holds what sync has sent of a long chat since it last wrote the ledger, under the same key.
    pub fn pushes() -> Self {
        Self::internal("chats/pushes")
    }

    /// Has an entry for each chat with a ledger that was deleted here, until sync has spread that.
    pub fn deletions() -> Self {
        Self::internal("chats/deletions")
    }

    /// A change to this table is word that a chat's title or metadata has changed. Only versions up to
    /// 0.2 kept files in it.
    pub fn about() -> Self {
        Self::internal("chats/about")
    }

    /// Holds nothing. A change to it is word that a turn has begun in that chat.
    pub fn turns() -> Self {
        Self::internal("chats/turns")
    }
}

pub fn deletion_path(digest: &str) -> String {
    format!("{}/{digest}", Table::deletions().directory())
}

const NOTE_PREFIX: &str = "memory-";

/// The key of a chat's memory note in the table `memories`.
pub fn note_key(chat: &str) -> String {
    format!("{NOTE_PREFIX}{chat}")
}

/// The chat whose memory note has this key.
pub(super) fn chat_of_note<'a>(table: &Table, key: &'a str) -> Option<&'a str> {
    key.strip_prefix(NOTE_PREFIX)
        .filter(|_| *table == Table::memories())
}

/// Stands for a chat wherever its name must not outlive it: the start of the name's SHA-256.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
pub(super) struct ChatKey(u64);

impl ChatKey {
    pub fn of(name: &str) -> Self {
        Self(number_digest(name.as_bytes()))
    }

    pub fn of_digest(digest: &str) -> Option<Self> {
        u64::from_str_radix(digest.get(..16)?, 16).ok().map(Self)
    }
}
