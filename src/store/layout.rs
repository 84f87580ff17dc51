//! Where the store keeps what belongs to chats, and the names of its locks.

use crate::{
    base::{hex_digest, number_digest, short_digest},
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

/// A service that waits for a claim holds a lock whose name is this, its token, a slash and the chat's name.
pub const CLAIM_LOCKS: &str = "claim/";

pub fn claim_lock(token: &str, chat: &str) -> String {
    format!("{CLAIM_LOCKS}{token}/{chat}")
}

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

    /// Holds the key `id`, which tells this store from every other.
    pub fn identity() -> Self {
        Self::internal("chats/store")
    }

    /// Holds what sync knows of the store's remote. The store syncs if this folder is there.
    pub fn remote() -> Self {
        Self::of_sync("remote")
    }

    /// Version 0.2 kept the same here, and sync takes it over.
    pub fn old_remote() -> Self {
        Self::internal("chats/sync")
    }

    /// Holds the lines of each chat's [`crate::chat::Deletion`]s, by the digest of its name.
    pub fn deletes() -> Self {
        Self::of_sync("deletes")
    }

    /// Has the name of each of the app's tables that syncs as a key.
    pub fn synced_tables() -> Self {
        Self::of_sync("tables")
    }

    /// Holds the time at which a key of such a table was last deleted, by its [`value_slot`].
    pub fn removals() -> Self {
        Self::of_sync("removals")
    }

    /// Makes one of sync's tables, in a folder that deleting a table of the app's leaves alone.
    pub fn of_sync(name: &str) -> Self {
        Self::internal(&format!(".chatkeep.sync/{name}"))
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

/// Stands for a key of one of the app's tables wherever the key must not outlive its value. All slots of a
/// table start with the slot of the empty key.
pub fn value_slot(table: &Table, key: &str) -> String {
    let key = if key.is_empty() {
        String::new()
    } else {
        hex_digest(key.as_bytes())
    };
    format!("{}-{key}", short_digest(table.name()))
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
