//! What goes into a backup. The facade does the zipping.

use std::rc::Rc;

use super::{Library, listing::title_of};
use crate::{
    base::{
        error::{Kind, Result},
        hex_digest,
        value::{Record, json},
    },
    files::MAX_FILE_BYTES,
    store::{Query, StoredChat, with_chat},
};

/// The path of the manifest in the zip.
pub const MANIFEST: &str = "chatkeep-backup.json";
pub(super) const BACKUP_VERSION: u64 = 1;

/// One chat's part of a backup.
pub struct BackedUp {
    /// The chat's entry in the manifest, as JSON.
    pub entry: String,
    /// The path and the bytes of its file in the zip.
    pub path: String,
    pub bytes: Vec<u8>,
    /// The id of each of its attachments, and the path for it.
    pub attachments: Vec<(Rc<str>, String)>,
}

pub(super) fn attachment_path(id: &str) -> String {
    format!("attachments/{id}")
}

/// The manifest of a backup whose chats have these entries.
pub fn manifest_of(entries: &[Rc<str>]) -> Result<Vec<u8>> {
    if entries
        .iter()
        .map(|entry| entry.len() as u64 + 1)
        .sum::<u64>()
        >= MAX_FILE_BYTES - 100
    {
        return Err(Kind::LimitExceeded.error("the titles, metadata and notes are too large for one backup; export fewer chats at a time"));
    }
    let chats = entries.join(",");
    Ok(
        format!(r#"{{"format":"chatkeep-backup","version":{BACKUP_VERSION},"chats":[{chats}]}}"#)
            .into_bytes(),
    )
}

impl Library {
    /// The names of the chats that an export may have, newest first. It lists the folder, so that none is left out.
    pub async fn all_names(&self) -> Result<Vec<Rc<str>>> {
        self.store.discover().await?;
        self.update_entries().await?;
        Ok(self
            .entries
            .borrow()
            .iter()
            .map(|entry| entry.name.clone())
            .collect())
    }

    /// `number` must differ for each chat of one backup. `None` if the chat is not there, or has more than
    /// `most` bytes.
    pub async fn back_up(&self, name: &str, number: u64, most: u64) -> Result<Option<BackedUp>> {
        // The note is read first, since a delete takes it before the file: a chat is whole in the backup or not in it.
        let note = self.store.note(self.runtime.as_ref(), name).await?;
        let read = async |chat: StoredChat| {
            if chat.version.length() > most {
                return Ok(None);
            }
            // A chat's name may be anything, so it is never a path.
            let (path, bytes, about) = (
                format!("chats/{number}.jsonl"),
                chat.bytes().read_all().await?,
                chat.about(),
            );
            let mut ids = chat.outline.attachments.clone();
            crate::base::sort(&mut ids);
            ids.dedup();
            let entry = Record::new()
                .with("name", name)
                .with("sha256", hex_digest(&bytes).as_str())
                .with("about", about.to_record())
                .with_some("note", note.clone())
                .with("attachments", ids.clone())
                .with("file", path.as_str())
                .with("title", title_of(&chat.name, &about, chat.outline.title()));
            let attachments = ids
                .into_iter()
                .map(|id| (id.clone(), attachment_path(&id)))
                .collect();
            Ok(Some(BackedUp {
                entry: json::stringify(&entry),
                path,
                bytes,
                attachments,
            }))
        };
        Ok(
            with_chat(self.store.as_ref(), Query::whole(name).with_outline(), read)
                .await?
                .flatten(),
        )
    }
}
