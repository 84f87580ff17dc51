//! What goes into a backup of one chat, and how it comes back. The facade does the zipping.

use std::rc::Rc;

use super::{ChatCopy, Library};
use crate::{
    base::{
        error::{Kind, Result},
        hex_digest,
        value::{Record, Value},
    },
    log::read_lines,
    store::Table,
};

/// What two copies of one chat have in common, however each has gone on: a service's id and the id of its
/// first message, or a session's first row.
fn marks_of(file: &[u8]) -> Result<Vec<Vec<u8>>> {
    let mut marks = Vec::new();
    let start = memchr::memchr_iter(b'\n', file)
        .nth(8)
        .and_then(|end| file.get(..end));
    let is_array = file.trim_ascii_start().starts_with(b"[");
    let mut is_done = false;
    read_lines(start.filter(|_| !is_array).unwrap_or(file), &mut |line| {
        let Some(row) = line.value.ok().filter(|_| !is_done) else {
            return;
        };
        let mark = match (row.field("sessionId").text(), row.field("type").text()) {
            (Some(id), None) => return marks.push(id.as_bytes().to_vec()),
            (_, Some(_)) => row.field("id").text().map(|id| id.as_bytes().to_vec()),
            (None, None) => Some(line.text.to_vec()),
        };
        is_done = mark.is_some();
        marks.extend(mark);
    })?;
    Ok(marks)
}

impl Library {
    /// The chat's entry for the manifest, and its file. `None` if it is not there, or has more than `most` bytes.
    pub async fn back_up(&self, name: &str, most: u64) -> Result<Option<(Record, Vec<u8>)>> {
        // First, since a delete takes these before the file: a chat is whole in the backup or not in it.
        let (about, note) = (self.about(name).await?, self.note(name).await?);
        let Some(bytes) = self.tables.read_up_to(&Table::chats(), name, most).await? else {
            return Ok(None);
        };
        let mut attachments = Vec::new();
        if memchr::memmem::find(&bytes, b"\"attachments\"").is_some() {
            attachments.extend(
                ChatCopy::read(&bytes)
                    .iter()
                    .flat_map(ChatCopy::attachments),
            );
        }
        let entry = Record::new()
            .with("name", name)
            .with("sha256", hex_digest(&bytes).as_str())
            .with("about", about.to_record())
            .with_some("note", note)
            .with("attachments", attachments);
        Ok(Some((entry, bytes)))
    }

    /// Gives the chat's name, or `None` if that changed nothing. `read_attachment` gives `None` for one
    /// that was missing when the backup was made.
    pub async fn restore(
        &self,
        entry: &Value,
        bytes: &[u8],
        read_attachment: impl AsyncFn(&str) -> Result<Option<Vec<u8>>>,
    ) -> Result<Option<Rc<str>>> {
        let name = entry.field("name").as_str().unwrap_or_default();
        if entry.field("sha256").as_str() != Some(&hex_digest(bytes)) || name.is_empty() {
            return Err(Kind::WrongFormat.error("its file in the backup is damaged"));
        }
        let name = self.place_for(name, bytes).await?;
        let content_of = async |id: &str| match read_attachment(id).await? {
            Some(content) if hex_digest(&content) != id => {
                Err(Kind::WrongFormat.error("one of its attachments in the backup is damaged"))
            }
            content => Ok(content.map(|content| Rc::new(content) as _)),
        };
        let mut is_changed = self
            .join_with(
                &name,
                ChatCopy::read(bytes)?,
                entry.field("about"),
                content_of,
            )
            .await?;
        // Also if nothing changed, since a crash may have come between the chat and its note.
        is_changed |= self
            .join_records(&name, &Value::Null, entry.field("note").as_str())
            .await?;
        Ok(is_changed.then_some(name))
    }

    /// Under its own name or, if another chat has that, one that is the same for each of its backups.
    async fn place_for(&self, name: &str, bytes: &[u8]) -> Result<Rc<str>> {
        let marks = marks_of(bytes)?;
        let digest = hex_digest(marks.last().map_or(bytes, Vec::as_slice));
        let (stem, extension) = name
            .split_at_checked(name.rfind('.').unwrap_or(name.len()))
            .unwrap_or((name, ""));
        let other = format!(
            "{stem}-restored-{}{extension}",
            digest.get(..12).unwrap_or_default()
        );
        for name in [name, &other] {
            let present = self
                .tables
                .read_all(&Table::chats(), name)
                .await?
                .unwrap_or_default();
            let is_copy = marks_of(&present)?.iter().any(|mark| marks.contains(mark));
            if is_copy || present.is_empty() || bytes.is_empty() || present == bytes {
                return Ok(name.into());
            }
        }
        Err(Kind::WrongFormat.error("other chats have its name"))
    }
}
