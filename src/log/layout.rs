//! Where a chat and its dependents are kept. They all go when the chat does.

use super::{attachments::release_attachments, commit::find_committed};
use crate::{
    base::{error::Result, hex_digest, task::Task},
    store::{Committed, FileReader, Guard, LogRules, Table, Tables},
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
/// gone. Take it before any chat's lock.
pub async fn lock_derived(tables: &Tables) -> Result<Guard> {
    tables.backend().lock("derived").await
}

/// Before the chat itself, so that a crash leaves a chat which can be deleted again.
pub async fn remove_dependents(tables: &Tables, chat: &str) -> Result<()> {
    tables.delete(&Table::memories(), &note_key(chat)).await?;
    tables.delete(&Table::about(), chat).await?;
    release_attachments(tables, chat, &|_| true).await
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
            let lock = lock_derived(tables).await?;
            for derived in [Derived::Catalogue, Derived::Index] {
                tables
                    .backend()
                    .remove(&derived.path(shard_of(chat)), false)
                    .await?;
            }
            Ok(lock)
        })
    }

    fn before_removal<'a>(&self, tables: &'a Tables, chat: &'a str) -> Task<'a, ()> {
        Box::pin(remove_dependents(tables, chat))
    }
}
