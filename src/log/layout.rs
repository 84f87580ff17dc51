//! Where a chat and its dependents are kept. They all go when the chat does.

use super::{attachments::release_unused, commit::find_committed};
use crate::{
    base::{hex_digest, task::Task},
    store::{Committed, FileReader, Guard, LogRules, OpenFile, Stamp, Table, Tables},
};

/// The catalogue and the search index are each cut into this many files.
pub const SHARDS: usize = 16;

impl Table {
    pub fn chats() -> Self {
        Self::known("chats")
    }

    /// By chat: its [`super::About`].
    pub fn about() -> Self {
        Self::internal("chats/about")
    }

    /// By the digest of their content.
    pub fn attachments() -> Self {
        Self::internal("chats/attachments")
    }

    /// By a chat's digest: what sync knows of it.
    pub fn ledgers() -> Self {
        Self::internal("chats/ledgers")
    }

    /// Holds nothing. A change to it is word that a turn has begun in that chat.
    pub fn turns() -> Self {
        Self::internal("chats/turns")
    }
}

/// The key of a chat's memory note.
pub fn note_key(chat: &str) -> String {
    format!("memory-{chat}")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Derived {
    Catalogue,
    Index,
}

impl Derived {
    pub fn path(self, shard: usize) -> String {
        let name = if self == Self::Index {
            "index"
        } else {
            "catalogue"
        };
        format!(".chatkeep/chats/derived/{name}-{shard}")
    }
}

pub fn shard_of(chat: &str) -> usize {
    let digit = hex_digest(chat.as_bytes())
        .chars()
        .next()
        .and_then(|digit| digit.to_digit(16));
    digit.unwrap_or_default() as usize % SHARDS
}

/// Held to write derived files and to remove a chat, so that none is written from a chat that is
/// gone. Its holder never waits for a chat's lock.
pub const DERIVED_LOCK: &str = "derived";

/// Has a [`deletion_note`], named by its digest, for each synced chat whose deletion has yet to spread.
pub const DELETIONS: &str = ".chatkeep/chats/deletions";

/// It is written before the chat is removed, and names the file so that a delete which was cut short can be told.
pub fn deletion_note(stamp: &Stamp) -> Vec<u8> {
    [stamp.lineage(), b"\n"].concat()
}

/// The rules of the table `chats`.
pub struct Chats;

impl LogRules for Chats {
    fn table(&self) -> Table {
        Table::chats()
    }

    fn committed<'a>(&self, file: &'a dyn FileReader) -> Task<'a, Committed> {
        Box::pin(find_committed(file))
    }

    /// Other chats' derived entries go with this one's, and are made again when they are next needed.
    fn before_change<'a>(&self, tables: &'a Tables, chat: &'a str) -> Task<'a, Guard> {
        Box::pin(async {
            let lock = tables.backend().lock(DERIVED_LOCK).await?;
            for derived in [Derived::Catalogue, Derived::Index] {
                tables
                    .backend()
                    .remove(&derived.path(shard_of(chat)), false)
                    .await?;
            }
            Ok(lock)
        })
    }

    /// Before the chat itself, so that a new chat with its name never inherits them.
    fn before_removal<'a>(&self, tables: &'a Tables, chat: &'a str) -> Task<'a, ()> {
        Box::pin(async {
            tables.delete(&Table::memories(), &note_key(chat)).await?;
            tables.delete(&Table::about(), chat).await
        })
    }

    /// An earlier delete that has yet to spread keeps its note.
    fn note_deletion<'a>(
        &self,
        tables: &'a Tables,
        chat: &'a str,
        stamp: &'a Stamp,
    ) -> Task<'a, ()> {
        Box::pin(async {
            let digest = hex_digest(chat.as_bytes());
            let path = format!("{DELETIONS}/{digest}");
            if tables
                .file_info(&Table::ledgers(), &digest)
                .await?
                .is_none()
                || tables.read_record(&path).await?.ends_with(b"\n")
            {
                return Ok(());
            }
            tables
                .backend()
                .write(&path, 0, &deletion_note(stamp))
                .await
        })
    }

    fn release_unused<'a>(
        &self,
        tables: &'a Tables,
        chat: &'a str,
        file: Option<&'a OpenFile>,
    ) -> Task<'a, ()> {
        Box::pin(async move {
            if file.is_none() {
                tables.delete(&Table::about(), chat).await?;
            }
            release_unused(tables, chat, file).await
        })
    }
}
