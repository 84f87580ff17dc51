//! Imports one JSON or JSONL file as it streams in. Each conversation becomes a service's chat, whole or
//! not at all, under a name made from its id or content: so importing it again adds nothing twice.

mod chatgpt;
mod claude;
mod conversation;
mod messages;
mod splitter;
mod storing;

use std::rc::Rc;

use conversation::Foreign;
use messages::MessageList;
pub use messages::{MAX_LIST_BYTES, MAX_LIST_MESSAGES};
pub use splitter::MAX_CONVERSATION_BYTES;
use splitter::{Piece, Splitter};

use super::{Library, one_line};
use crate::{
    base::{
        error::{Error, Kind, Result},
        value::{Record, Value, json},
    },
    log::SERVICE_FORMAT,
};

pub struct Import {
    library: Rc<Library>,
    splitter: Splitter,
    /// Items that are single messages, which together are one conversation.
    list: MessageList,
    /// An empty one is an account without chats, and not an error.
    has_had_array: bool,
    /// Whether any item was of a kind that we know.
    is_recognised: bool,
    /// `{ name }` for each that was imported, and `{ title, reason }` for each that was not.
    outcomes: Vec<Record>,
}

/// Also from an item that does not parse.
fn title_in(item: &[u8]) -> Option<String> {
    let start = String::from_utf8_lossy(item.get(..4096).unwrap_or(item));
    let (_, after) = start
        .split_once("\"title\"")
        .or_else(|| start.split_once("\"name\""))?;
    let after = after.trim_start().strip_prefix(':')?;
    serde_json::Deserializer::from_str(after)
        .into_iter::<String>()
        .next()?
        .ok()
}

impl Import {
    pub fn new(library: Rc<Library>) -> Self {
        Self {
            library,
            splitter: Splitter::default(),
            list: MessageList::default(),
            has_had_array: false,
            is_recognised: false,
            outcomes: Vec::new(),
        }
    }

    /// Gives the outcomes of the conversations that these bytes completed.
    pub async fn feed(&mut self, bytes: &[u8]) -> Result<Vec<Record>> {
        for piece in self.splitter.feed(bytes)? {
            self.has_had_array |= piece == Piece::End;
            self.take(piece).await?;
        }
        self.report()
    }

    pub async fn finish(&mut self) -> Result<Vec<Record>> {
        let (rest, is_open) = std::mem::take(&mut self.splitter).finish();
        if rest.is_some() || is_open {
            let title = match &rest {
                Some(Piece::Item(item) | Piece::TooLarge(item)) => title_in(item),
                _ => None,
            };
            self.refuse(title, "the file ends in the middle of it".to_owned());
        }
        self.take(Piece::End).await?;
        let is_empty_account = self.has_had_array && self.outcomes.is_empty();
        if !self.is_recognised && !is_empty_account {
            return Err(self.unrecognised());
        }
        Ok(std::mem::take(&mut self.outcomes))
    }

    /// Failures are held back until the file is known to be one that we can read at all.
    fn report(&mut self) -> Result<Vec<Record>> {
        const MAX_UNRECOGNISED: usize = 1000;
        match self.is_recognised {
            true => Ok(std::mem::take(&mut self.outcomes)),
            false if self.outcomes.len() > MAX_UNRECOGNISED => Err(self.unrecognised()),
            false => Ok(Vec::new()),
        }
    }

    fn unrecognised(&self) -> Error {
        let reason = self
            .outcomes
            .first()
            .and_then(|outcome| outcome.get("reason").text());
        let reason = reason
            .map(|reason| format!(". Of the first item: {reason}"))
            .unwrap_or_default();
        Kind::WrongFormat.error(format!(
            "the file holds no ChatGPT or Claude conversations, and no OpenAI messages{reason}"
        ))
    }

    async fn take(&mut self, piece: Piece) -> Result<()> {
        let item = match piece {
            Piece::Item(item) => item,
            Piece::TooLarge(start) => {
                self.is_recognised = true;
                self.refuse(
                    title_in(&start),
                    format!("it is larger than {MAX_CONVERSATION_BYTES} bytes"),
                );
                return Ok(());
            }
            Piece::End if self.list.is_empty() => return Ok(()),
            Piece::End => {
                let list = std::mem::take(&mut self.list)
                    .finish(&Value::Undefined, self.library.runtime.now());
                return self.store(list, None).await;
            }
        };
        let value = match str::from_utf8(&item).map(json::parse) {
            Ok(Ok(value)) => value,
            failed => {
                let reason = match failed {
                    Ok(Err(error)) if error.is_data() => {
                        self.is_recognised = true;
                        format!("it is past a limit ({error})")
                    }
                    Ok(Err(error)) => format!("it is not JSON ({error})"),
                    _ => "it is not saved as UTF-8".to_owned(),
                };
                self.refuse(title_in(&item), reason);
                return Ok(());
            }
        };
        let length = item.len();
        drop(item);
        if value.field("format").as_str() == Some(SERVICE_FORMAT) {
            return Err(Kind::WrongFormat.error(
                "this is the bare file of a service's chat; import a backup that export() made",
            ));
        }
        if !value.field("role").is_undefined()
            || (!self.list.is_empty() && value.field("messages").is_undefined())
        {
            self.is_recognised = true;
            self.list.weigh(length);
            self.list.add(Ok(&value), &self.library);
            return Ok(());
        }
        match value.field("conversations") {
            Value::Array(all) => {
                for one in all {
                    self.take_conversation(one).await?;
                }
                Ok(())
            }
            _ => self.take_conversation(&value).await,
        }
    }

    async fn take_conversation(&mut self, value: &Value) -> Result<()> {
        let (library, now) = (self.library.clone(), self.library.runtime.now());
        let title = value
            .field("title")
            .text()
            .or(value.field("name").text())
            .map(|title| title.to_string());
        let has = |key| !value.field(key).is_undefined();
        let foreign = match (value, value.field("messages")) {
            _ if has("mapping") => chatgpt::read(value, now),
            _ if has("chat_messages") => claude::read(value, &library),
            (Value::Array(listed), _) | (_, Value::Array(listed)) => {
                let mut list = MessageList::default();
                listed
                    .iter()
                    .for_each(|given| list.add(Ok(given), &library));
                list.finish(value.field("title"), now)
            }
            _ => {
                let start = one_line(&json::stringify(value), 60);
                self.refuse(title, format!("it is not a conversation: {start}"));
                return Ok(());
            }
        };
        self.store(foreign, title).await
    }

    /// A failure of storage ends the import, since it would fail the next conversation too.
    async fn store(
        &mut self,
        foreign: Result<Foreign, String>,
        title: Option<String>,
    ) -> Result<()> {
        self.is_recognised = true;
        let stored = match foreign {
            Ok(foreign) => self.library.store_foreign(foreign).await?,
            Err(reason) => Err(reason),
        };
        match stored {
            Ok(name) => self.outcomes.push(Record::new().with("name", name)),
            Err(reason) => self.skip(title, reason),
        }
        Ok(())
    }

    /// For an item that cannot be used. In a list of messages, that is the list's problem.
    fn refuse(&mut self, title: Option<String>, reason: String) {
        match self.list.is_empty() {
            true => self.skip(title, reason),
            false => self.list.add(Err(reason), &self.library),
        }
    }

    fn skip(&mut self, title: Option<String>, reason: String) {
        let title = title.map_or_else(|| "Untitled".to_owned(), |title| one_line(&title, 200));
        self.outcomes.push(
            Record::new()
                .with("title", title.as_str())
                .with("reason", reason.as_str()),
        );
    }
}
