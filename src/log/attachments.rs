//! Attachments are stored once, by their content, and stay while any chat uses them.

use std::collections::HashSet;

use crate::{
    base::{
        Buffer,
        error::{Kind, Result},
        hex_digest,
    },
    store::{Bytes, OpenFile, Table, Tables},
};

/// Has an empty file `<chat's digest>-<attachment's id>` for each use of an attachment.
const USES: &str = ".chatkeep/chats/uses";

/// Held to change the uses. Take it after a chat's lock.
const LOCK: &str = "attachments";

const ID_LENGTH: usize = 64;

/// A chat's digest, and an attachment's id.
type Use = (String, String);

/// An attachment's id is the SHA-256 of its content, in hex.
pub fn is_attachment_id(id: &str) -> bool {
    id.len() == ID_LENGTH
        && id
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Under the chat's lock, which must be held until the message is written. Notes that `chat` uses the
/// attachment, and stores `content` unless it is there already.
pub async fn keep_attachment(
    tables: &Tables,
    chat: &str,
    id: &str,
    content: Option<&dyn Buffer>,
) -> Result<()> {
    let kept = async {
        if !is_attachment_id(id) {
            return Err(Kind::BadInput.error("that is not the id of an attachment"));
        }
        tables.begin_change(chat).await?;
        let _lock = tables.backend().lock(LOCK).await?;
        // First, so that no content is ever there without a chat whose deletion removes it.
        let path = format!("{USES}/{}-{id}", hex_digest(chat.as_bytes()));
        tables.backend().write(&path, 0, &[]).await?;
        if let Some(content) = content {
            tables
                .create(&Table::attachments(), id, Bytes::Outside(content))
                .await?;
        }
        Ok(())
    };
    let outcome = kept.await;
    if outcome.is_err() {
        // The first failure is the one to report.
        let _ = tables.end_change(chat, true).await;
    }
    outcome
}

/// Ends the chat's use of the attachments that `file` does not name.
pub(super) async fn release_unused(
    tables: &Tables,
    chat: &str,
    file: Option<&OpenFile>,
) -> Result<()> {
    let _lock = tables.backend().lock(LOCK).await?;
    let (owner, uses) = (hex_digest(chat.as_bytes()), uses(tables).await?);
    let mut unused: Vec<&Use> = uses.iter().filter(|(chat, _)| *chat == owner).collect();
    if let Some(file) = file.filter(|_| !unused.is_empty()) {
        let mut digits = Vec::new();
        let mut look = |slice: &[u8]| {
            for byte in slice {
                if byte.is_ascii_hexdigit() && digits.len() <= ID_LENGTH {
                    digits.push(*byte);
                    continue;
                }
                if digits.len() == ID_LENGTH {
                    unused.retain(|(_, id)| id.as_bytes() != digits);
                }
                digits.clear();
            }
            Ok(())
        };
        file.read_from(0, &mut look).await?;
    }
    release(tables, &uses, &unused).await
}

/// Removes the attachments of chats that are gone, which only version 0.1 and other programs leave.
pub async fn release_orphans(tables: &Tables) -> Result<()> {
    let _lock = tables.backend().lock(LOCK).await?;
    let uses = uses(tables).await?;
    if uses.is_empty() {
        return Ok(());
    }
    // In this order, since a new chat has its marker until it has its file.
    let mut owners: HashSet<String> = tables.pending_changes().await?.into_iter().collect();
    let chats = tables.keys(&Table::chats()).await?;
    owners.extend(chats.iter().map(|chat| hex_digest(chat.as_bytes())));
    let orphans: Vec<&Use> = uses
        .iter()
        .filter(|(chat, _)| !owners.contains(chat))
        .collect();
    release(tables, &uses, &orphans).await
}

async fn uses(tables: &Tables) -> Result<Vec<Use>> {
    let entries = tables.backend().list(USES).await?.unwrap_or_default();
    let names = entries
        .iter()
        .filter_map(|entry| entry.name.split_once('-'));
    Ok(names
        .map(|(chat, id)| (chat.to_owned(), id.to_owned()))
        .collect())
}

async fn release(tables: &Tables, all: &[Use], ended: &[&Use]) -> Result<()> {
    for (chat, id) in ended {
        if all
            .iter()
            .all(|other| other.1 != *id || ended.contains(&other))
        {
            tables.delete(&Table::attachments(), id).await?;
        }
        tables
            .backend()
            .remove(&format!("{USES}/{chat}-{id}"), false)
            .await?;
    }
    Ok(())
}
