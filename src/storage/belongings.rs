//! What a chat has besides its file, all of which goes when the chat does.

use super::{
    Guard, Table, Tables,
    layout::{Location, hex_digest, note_key},
};
use crate::error::{Kind, Result};

/// The catalogue and the search index are each cut into this many files.
pub const SHARDS: usize = 16;

/// Has an empty file `<chat's digest>-<attachment's id>` for each use of an attachment.
const USES: &str = ".chatkeep/chats/uses";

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

/// An attachment's id is the SHA-256 of its content, in hex.
pub fn is_attachment_id(id: &str) -> bool {
    id.len() == 64
        && id
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

impl Tables {
    /// Held to write derived files and to remove a chat, so that none is written from a chat that is
    /// gone. Take it before any chat's lock.
    pub async fn lock_derived(&self) -> Result<Guard> {
        self.files.backend.lock("derived").await
    }

    /// Notes that `chat` uses the attachment, and stores `content` unless it is there already.
    pub async fn keep_attachment(
        &self,
        chat: &str,
        id: &str,
        content: Option<&[u8]>,
    ) -> Result<()> {
        if !is_attachment_id(id) {
            return Err(Kind::BadInput.error("that is not the id of an attachment"));
        }
        let _lock = self.files.backend.lock("attachments").await?;
        // First, so that no content is ever there without a chat whose deletion removes it.
        self.files
            .backend
            .write(
                &format!("{USES}/{}-{id}", hex_digest(chat.as_bytes())),
                0,
                &[],
            )
            .await?;
        match content {
            Some(content) => self
                .create(&Table::attachments(), id, content)
                .await
                .map(drop),
            None => Ok(()),
        }
    }

    /// The ids of the attachments that `chat` uses, and for each whether another chat does too.
    pub async fn attachments_of(&self, chat: &str) -> Result<Vec<(String, bool)>> {
        let (owner, uses) = (
            hex_digest(chat.as_bytes()),
            self.files.backend.list(USES).await?.unwrap_or_default(),
        );
        let uses: Vec<_> = uses
            .iter()
            .filter_map(|entry| entry.name.split_once('-'))
            .collect();
        let own = uses.iter().filter(|(chat, _)| *chat == owner);
        let is_shared = |id| {
            uses.iter()
                .any(|(chat, other)| *other == id && *chat != owner)
        };
        Ok(own
            .map(|(_, id)| ((*id).to_owned(), is_shared(*id)))
            .collect())
    }

    /// Other chats' entries go with this one's, and are made again when they are next needed.
    pub(super) async fn forget_derived(&self, at: &Location) -> Result<Option<Guard>> {
        if !at.is_chat() {
            return Ok(None);
        }
        let lock = self.lock_derived().await?;
        for derived in [Derived::Catalogue, Derived::Index] {
            self.files
                .backend
                .remove(&derived.path(shard_of(&at.key)), false)
                .await?;
        }
        Ok(Some(lock))
    }

    /// Before the chat itself, so that a crash leaves a chat which can be deleted again.
    pub async fn remove_belongings(&self, chat: &str) -> Result<()> {
        self.delete(&Table::memories(), &note_key(chat)).await?;
        self.delete(&Table::about(), chat).await?;
        let _lock = self.files.backend.lock("attachments").await?;
        for (id, is_shared) in self.attachments_of(chat).await? {
            if !is_shared {
                self.delete(&Table::attachments(), &id).await?;
            }
            self.files
                .backend
                .remove(
                    &format!("{USES}/{}-{id}", hex_digest(chat.as_bytes())),
                    false,
                )
                .await?;
        }
        Ok(())
    }
}
