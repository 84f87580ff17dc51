//! Stores an imported conversation. A chat that is there already only ever gains messages.

use std::rc::Rc;

use super::conversation::{Flattened, Foreign};
use crate::{
    base::{
        error::{Kind, Result},
        hex_digest, uuid,
        value::{Record, Value, json},
    },
    library::{Library, new_chat::NewChat, one_line},
    log::read_lines,
    service::chat::{Contents, Message},
    store::Table,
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
        if self.about(&name).await?.get("source").is_nullish() {
            let title = title.map(|title| one_line(&title, 200));
            let given = Record::new()
                .with_some("title", title.as_deref())
                .with("source", source)
                .with_some("sourceId", id);
            self.join_about(&name, &given.into()).await?;
        }
        Ok(if is_added {
            Ok(name)
        } else {
            Err("it was imported before".to_owned())
        })
    }

    /// A newer export may have other times or another order, so only the messages that are new count.
    async fn add_messages(
        &self,
        name: &str,
        Flattened { messages, head }: Flattened,
    ) -> Result<bool> {
        let mut known = Contents::default();
        let present = self
            .tables
            .read_all(&Table::chats(), name)
            .await?
            .unwrap_or_default();
        read_lines(&present, &mut |line| known.add_line(line))?;
        known.check_format("a chat that has its name")?;
        // Where the user has gone on with the chat here, that stays the active branch.
        let is_imported = |id: &Rc<str>| messages.iter().any(|(_, message)| message.id == *id);
        let head = known.tree.head().filter(|id| !is_imported(id)).or(head);
        let mut chat = NewChat::after(known.latest);
        let mut new = messages
            .into_iter()
            .filter(|(_, message)| !known.tree.knows(&message.id))
            .peekable();
        if new.peek().is_none() {
            return Ok(false);
        }
        new.for_each(|(parent, message)| chat.add(parent, message));
        chat.move_head(head);
        let session_id = known
            .header
            .map_or_else(|| uuid(self.runtime.as_ref()), |header| header.session_id);
        chat.store(self, name, session_id).await
    }
}
