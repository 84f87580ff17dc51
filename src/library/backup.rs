//! What goes into a backup of one chat, and how it comes back. The facade does the zipping.

use std::rc::Rc;

use super::{ChatCopy, Library, no_such_chat};
use crate::{
    base::{
        error::{Kind, Result},
        hex_digest,
        value::{Record, Value},
    },
    log::{attachments_of, is_attachment_id, keep_attachment, note_key, remove_dependents},
    store::{Bytes, Table},
};

/// Where a backed-up chat belongs.
enum Place {
    Free(Rc<str>),
    /// It is there, perhaps with more turns.
    Present(Rc<str>),
}

impl Library {
    /// The chat's entry for the manifest, and its file.
    pub async fn back_up(&self, name: &str) -> Result<(Record, Vec<u8>)> {
        let bytes = self
            .tables
            .read_all(&Table::chats(), name)
            .await?
            .ok_or_else(|| no_such_chat(name))?;
        let note = self
            .tables
            .read_all(&Table::memories(), &note_key(name))
            .await?;
        let attachments = attachments_of(&self.tables, name).await?;
        let entry = Record::new()
            .with("name", name)
            .with("sha256", hex_digest(&bytes).as_str())
            .with("about", self.about(name).await?.to_record())
            .with_some(
                "note",
                note.map(|note| Rc::<str>::from(String::from_utf8_lossy(&note))),
            )
            .with(
                "attachments",
                attachments
                    .iter()
                    .map(|(id, _)| id.as_str())
                    .collect::<Vec<_>>(),
            );
        Ok((entry, bytes))
    }

    /// Under its own name or, if another chat has that, one made from its content.
    async fn place_for(&self, entry: &Value, bytes: &[u8]) -> Result<Place> {
        let (name, digest) = (
            entry.field("name").as_str().unwrap_or_default(),
            hex_digest(bytes),
        );
        if entry.field("sha256").as_str() != Some(&digest) || name.is_empty() {
            return Err(Kind::WrongFormat.error("its file in the backup is damaged"));
        }
        let (stem, extension) = name
            .split_at_checked(name.rfind('.').unwrap_or(name.len()))
            .unwrap_or((name, ""));
        for name in [
            name,
            &format!(
                "{stem}-restored-{}{extension}",
                digest.get(..12).unwrap_or_default()
            ),
        ] {
            let Some(present) = self.tables.read_all(&Table::chats(), name).await? else {
                return Ok(Place::Free(name.into()));
            };
            let file = |copy: Result<ChatCopy>| Some(copy.ok()?.into_file("".into()).ok()?.0);
            let (present, backed_up) = (|| ChatCopy::read(&present), || ChatCopy::read(bytes));
            if file(present()).is_some_and(|alone| {
                Some(alone) == file(present().and_then(|ours| ours.join(backed_up()?)))
            }) {
                return Ok(Place::Present(name.into()));
            }
        }
        Err(Kind::WrongFormat.error("other chats have its name"))
    }

    /// Gives the chat's name, or `None` if it is there already. `read_attachment` gives `None` for one
    /// that was missing when the backup was made.
    pub async fn restore(
        &self,
        entry: &Value,
        bytes: &[u8],
        read_attachment: impl AsyncFn(&str) -> Result<Option<Vec<u8>>>,
    ) -> Result<Option<Rc<str>>> {
        let name = match self.place_for(entry, bytes).await? {
            Place::Free(name) => name,
            // A crash may have come between the chat and its records.
            Place::Present(name) => return self.restore_records(&name, entry).await.map(|()| None),
        };
        let created = async {
            for id in entry
                .field("attachments")
                .items()
                .iter()
                .filter_map(Value::as_str)
            {
                let content = read_attachment(id).await?;
                let is_changed = content
                    .as_ref()
                    .is_some_and(|content| hex_digest(content) != id);
                if is_changed || !is_attachment_id(id) {
                    return Err(
                        Kind::WrongFormat.error("one of its attachments in the backup is damaged")
                    );
                }
                keep_attachment(
                    &self.tables,
                    &name,
                    id,
                    content.as_ref().map(|content| content as _),
                )
                .await?;
            }
            self.join(&name, ChatCopy::read(bytes)?).await
        };
        match created.await {
            Ok(true) => self
                .restore_records(&name, entry)
                .await
                .map(|()| Some(name)),
            Ok(false) => Ok(None),
            Err(error) => self.abandon(&name).await.and(Err(error)),
        }
    }

    /// A note comes back only if there is none.
    async fn restore_records(&self, name: &str, entry: &Value) -> Result<()> {
        self.join_about(name, entry.field("about")).await?;
        if let Some(note) = entry.field("note").as_str() {
            self.tables
                .create(
                    &Table::memories(),
                    &note_key(name),
                    Bytes::Here(note.as_bytes()),
                )
                .await?;
        }
        Ok(())
    }

    /// Takes back the attachments of a chat that could not be made.
    pub(super) async fn abandon(&self, name: &str) -> Result<()> {
        let log = self.tables.open_log(name).await?;
        match log.reader() {
            None => remove_dependents(&self.tables, name).await,
            Some(_) => Ok(()),
        }
    }
}
