//! Stores an imported conversation. A chat that is there already only ever gains messages.

use std::rc::Rc;

use super::conversation::{Flattened, Foreign};
use crate::{
    chat::{Message, Row},
    error::{Kind, Result},
    library::{Library, one_line, service_writer::ServiceWriter},
    storage::{ChatLock, ChatStore, Cursor, Line, MARKER, Table, hex_digest},
    value::{Record, Value, json},
};

/// Goes by what was said, and not by times that the import itself may have filled in.
fn digest_of(messages: &[(Option<Rc<str>>, Message)]) -> String {
    let add = |digest: String, (_, message): &(_, Message)| {
        hex_digest((digest + &json::stringify(&message.to_record(Value::Null))).as_bytes())
    };
    messages.iter().fold(String::new(), add)
}

impl Library {
    /// The chat's name, or why it was not imported.
    pub(super) async fn store_foreign(&self, foreign: Foreign) -> Result<Result<Rc<str>, String>> {
        let (source, id, title) = (foreign.source, foreign.id.clone(), foreign.title.clone());
        let flattened = foreign.flatten();
        if flattened.messages.is_empty() {
            return Ok(Err("it has no messages".to_owned()));
        }
        // An id from a file is never itself a name.
        let digest = id.as_ref().map_or_else(
            || digest_of(&flattened.messages),
            |id| hex_digest(id.as_bytes()),
        );
        let name: Rc<str> =
            format!("{source}-{}.jsonl", digest.get(..32).unwrap_or_default()).into();
        let is_added = match self.add_messages(&name, flattened).await {
            Err(error) if matches!(error.kind(), Some(Kind::LimitExceeded | Kind::WrongFormat)) => {
                return Ok(Err(error.describe()));
            }
            is_added => is_added?,
        };
        // Also if nothing was added, since a crash may have come between the chat and its record.
        let about = self.about(&name).await?;
        if about.get("source").is_undefined() {
            let title = title.map(|title| one_line(&title, 200));
            let given = Record::new()
                .with_some("title", title.as_deref())
                .with("source", source)
                .with_some("sourceId", id);
            self.set_about(&name, given.overlay(about)).await?;
        }
        Ok(if is_added {
            Ok(name)
        } else {
            Err("it was imported before".to_owned())
        })
    }

    async fn add_messages(
        &self,
        name: &str,
        Flattened { messages, mut head }: Flattened,
    ) -> Result<bool> {
        let _turn = self.tables.lock(name, ChatLock::Turn).await?;
        let (mut writer, mut is_service) = (ServiceWriter::default(), true);
        let mut know = |line: Line| match Row::read(line.value) {
            Row::Entry(entry, link) => {
                if let Some(link) = link {
                    writer.tree.move_head(link.id.as_deref());
                }
                writer.tree.apply(entry, line.end);
            }
            Row::Header { version, .. } => is_service &= version == Some(crate::chat::VERSION),
            Row::OfSession => is_service = false,
            Row::Damaged(_) => {}
        };
        let cursor = ChatStore::read(
            self.tables.as_ref(),
            name,
            Some(&Cursor::default()),
            &mut know,
        )
        .await?
        .cursor;
        if !is_service {
            return Err(
                Kind::WrongFormat.error("a chat that this version cannot add to has its name")
            );
        }
        let is_new = cursor.offset() == 0;
        if is_new {
            writer = ServiceWriter::new_file(self);
        }
        // Where the user has gone on with the chat here, that stays the active branch.
        let old_head = writer.tree.head();
        if !is_new
            && !messages
                .iter()
                .any(|(_, message)| Some(&message.id) == old_head.as_ref())
        {
            head = old_head;
        }
        let before = writer.lines.len();
        writer.offset +=
            cursor.offset() + (messages.len() * MARKER.len()) as u64 * u64::from(!is_new);
        for (parent, message) in messages {
            if writer.tree.get(&message.id).is_none() {
                writer.add(parent, Rc::new(message));
            }
        }
        if writer.lines.len() == before {
            return Ok(false);
        }
        writer.move_head(head);
        let bytes = if is_new {
            Some(writer.to_bytes()?)
        } else {
            None
        };
        let stored = async {
            writer.keep_attachments(self, name).await?;
            match bytes {
                Some(bytes) => self.tables.create(&Table::chats(), name, &bytes).await,
                None => self
                    .tables
                    .append(name, Some(&cursor), &writer.lines, &mut drop)
                    .await
                    .map(|_| true),
            }
        };
        let outcome = stored.await;
        if outcome.is_err() {
            self.abandon(name).await?;
        }
        outcome
    }
}
