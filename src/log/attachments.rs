//! Attachments are stored once, by their content, and stay while any chat uses them.

use crate::{
    base::{
        Buffer,
        error::{Kind, Result},
        hex_digest,
    },
    store::{Bytes, Table, Tables},
};

/// Has an empty file `<chat's digest>-<attachment's id>` for each use of an attachment.
const USES: &str = ".chatkeep/chats/uses";

/// An attachment's id is the SHA-256 of its content, in hex.
pub fn is_attachment_id(id: &str) -> bool {
    id.len() == 64
        && id
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn use_path(chat: &str, id: &str) -> String {
    format!("{USES}/{}-{id}", hex_digest(chat.as_bytes()))
}

/// Notes that `chat` uses the attachment, and stores `content` unless it is there already.
pub async fn keep_attachment(
    tables: &Tables,
    chat: &str,
    id: &str,
    content: Option<&dyn Buffer>,
) -> Result<()> {
    if !is_attachment_id(id) {
        return Err(Kind::BadInput.error("that is not the id of an attachment"));
    }
    let _lock = tables.backend().lock("attachments").await?;
    // First, so that no content is ever there without a chat whose deletion removes it.
    tables.backend().write(&use_path(chat, id), 0, &[]).await?;
    if let Some(content) = content {
        tables
            .create(&Table::attachments(), id, Bytes::Outside(content))
            .await?;
    }
    Ok(())
}

/// The ids of the attachments that `chat` uses, and for each whether another chat does too.
pub async fn attachments_of(tables: &Tables, chat: &str) -> Result<Vec<(String, bool)>> {
    let owner = hex_digest(chat.as_bytes());
    let uses = tables.backend().list(USES).await?.unwrap_or_default();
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

/// Ends the chat's use of some of its attachments.
pub async fn release_attachments(
    tables: &Tables,
    chat: &str,
    is_released: &dyn Fn(&str) -> bool,
) -> Result<()> {
    let _lock = tables.backend().lock("attachments").await?;
    for (id, is_shared) in attachments_of(tables, chat).await? {
        if !is_released(&id) {
            continue;
        }
        if !is_shared {
            tables.delete(&Table::attachments(), &id).await?;
        }
        tables.backend().remove(&use_path(chat, &id), false).await?;
    }
    Ok(())
}
