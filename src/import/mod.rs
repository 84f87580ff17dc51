//! Imports one JSON or JSONL file as it streams in. Each conversation becomes a service's chat, whole or
//! not at all, under a name made from its id or content: so importing it again adds nothing twice.

mod ai_sdk;
mod chatgpt;
mod claude;
mod conversation;
mod deepseek;
mod growth;
mod librechat;
mod messages;
mod open_webui;
mod openai;
mod splitter;
mod storing;
mod tags;
mod turn;

use std::rc::Rc;

use chatgpt::FileIndex;
use conversation::{Foreign, Times, either, text_in};
use messages::MessageList;
pub use messages::{MAX_LIST_BYTES, MAX_LIST_MESSAGES};
pub use splitter::MAX_CONVERSATION_BYTES;
use splitter::{Piece, Splitter};
use storing::NamedChat;
pub use storing::{ExportFile, ExportFiles};

use crate::{
    base::{
        error::{Error, Kind, Result},
        value::{Record, Value, json},
    },
    chat::{SERVICE_FORMAT, one_line},
    library::{Library, Outcomes},
};

pub struct Import {
    library: Rc<Library>,
    files: Rc<dyn ExportFiles>,
    /// Read when the first conversation from ChatGPT comes.
    file_index: Option<FileIndex>,
    splitter: Splitter,
    /// Items that are single messages, which together are one conversation.
    list: MessageList,
    /// Where the latest item is in the file, as the end of a reason.
    place: String,
    /// An empty one is an account without chats, and not an error.
    has_had_array: bool,
    /// Whether any item was of a kind that we know.
    is_recognised: bool,
    outcomes: Outcomes,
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

/// The parser counts lines within the item, which starts on the file's line `first`.
fn parse_problem(error: &serde_json::Error, first: u64) -> String {
    let text = error.to_string();
    let cause = text.split(" at line ").next().unwrap_or_default();
    let line = first + error.line().saturating_sub(1) as u64;
    match error.is_data() {
        true => format!("it is past a limit ({cause}) (line {line})"),
        false => format!("it is not JSON ({cause}) (line {line})"),
    }
}

/// For a file that is not an export, and is easily taken for one.
fn refusal_of(item: &Value) -> Option<Error> {
    let advice = match item.field("data_files") {
        _ if text_in(item, "format") == SERVICE_FORMAT => {
            "this is the bare file of a service's chat; import a backup that export() made"
                .to_owned()
        }
        Value::Array(files) => {
            let values = files
                .iter()
                .flat_map(Value::fields)
                .filter_map(|(_, value)| value.as_str());
            let names: Vec<_> = values
                .filter(|name| name.starts_with("conversations") && name.ends_with(".zip"))
                .collect();
            let names = Some(one_line(&names.join(", "), 200)).filter(|names| !names.is_empty());
            format!(
                "this is Claude's list of download links, and has no chats. Download {} from its link in this file, and import that",
                names.as_deref().unwrap_or("conversations-000.zip")
            )
        }
        _ => return None,
    };
    Some(Kind::WrongFormat.error(advice))
}

impl Import {
    pub fn new(library: Rc<Library>, files: Rc<dyn ExportFiles>) -> Self {
        Self {
            library: library.clone(),
            files,
            file_index: None,
            splitter: Splitter::default(),
            list: MessageList::default(),
            place: String::new(),
            has_had_array: false,
            is_recognised: false,
            outcomes: Outcomes::new(library),
        }
    }

    /// Gives the outcomes that have become certain. That of a conversation comes once its batch is stored.
    pub async fn feed(&mut self, bytes: &[u8]) -> Result<Vec<Record>> {
        let taken = async {
            let pieces = self.splitter.feed(bytes)?;
            self.has_had_array |= pieces.contains(&Piece::End);
            self.take_all(pieces).await
        };
        if let Err(error) = taken.await {
            // The conversations before the trouble are kept.
            return self.outcomes.store_all().await.and(Err(error));
        }
        self.report()
    }

    pub async fn finish(&mut self) -> Result<Vec<Record>> {
        let (rest, is_open) = std::mem::take(&mut self.splitter).finish();
        const CUT: &str = "the file ends in the middle of it";
        match rest {
            Some(Piece::Item(item, line) | Piece::TooLarge(item, line)) => {
                self.refuse(title_in(&item).as_deref(), format!("{CUT} (line {line})"))
            }
            _ if is_open => self.refuse(None, CUT.to_owned()),
            _ => {}
        }
        self.take_all(vec![Piece::End]).await?;
        match self.is_recognised {
            false if self.has_had_array && self.outcomes.pending().is_empty() => self
                .outcomes
                .fail(Some("The file"), "it is an empty list, with no chats"),
            false => return Err(self.unrecognised()),
            true => {}
        }
        self.outcomes.finish().await
    }

    /// Waits until nothing is being written. The chats that were not reported yet are not stored.
    pub async fn stop(&mut self) -> Result<()> {
        self.outcomes.wait_for_writing().await
    }

    /// Failures are held back until the file is known to be one that we can read at all.
    fn report(&mut self) -> Result<Vec<Record>> {
        const MAX_UNRECOGNISED: usize = 1000;
        match self.is_recognised {
            true => Ok(self.outcomes.take_settled()),
            false if self.outcomes.pending().len() > MAX_UNRECOGNISED => Err(self.unrecognised()),
            false => Ok(Vec::new()),
        }
    }

    fn unrecognised(&self) -> Error {
        let reason = self
            .outcomes
            .pending()
            .first()
            .and_then(|outcome| outcome.get("reason").text());
        let reason = reason
            .map(|reason| format!(". Of the first item: {reason}"))
            .unwrap_or_default();
        Kind::WrongFormat.error(format!(
            "the file holds no chats from ChatGPT, Claude, DeepSeek, LibreChat or Open WebUI, and no messages of OpenAI or the AI SDK{reason}"
        ))
    }

    async fn take_all(&mut self, pieces: Vec<Piece>) -> Result<()> {
        for piece in pieces {
            self.take(piece).await?;
        }
        Ok(())
    }

    async fn take(&mut self, piece: Piece) -> Result<()> {
        let runtime = self.library.runtime.clone();
        let times = Times(runtime.as_ref());
        let (item, line) = match piece {
            Piece::Item(item, line) => (item, line),
            Piece::TooLarge(start, _) => {
                self.is_recognised = true;
                self.refuse(
                    title_in(&start).as_deref(),
                    format!("it is larger than {MAX_CONVERSATION_BYTES} bytes"),
                );
                return Ok(());
            }
            Piece::End if self.list.is_empty() => return Ok(()),
            Piece::End => {
                // The list's problem has its own place.
                self.place.clear();
                let list = std::mem::take(&mut self.list).finish(&Value::Undefined, times);
                return self.store(list, None).await;
            }
        };
        // Most exports are one line.
        self.place = match line {
            1 => String::new(),
            _ => format!(" (line {line})"),
        };
        let value = match str::from_utf8(&item).map(json::parse) {
            Ok(Ok(value)) => value,
            failed => {
                let reason = match failed {
                    Ok(Err(error)) => {
                        self.is_recognised |= error.is_data();
                        parse_problem(&error, line)
                    }
                    _ => format!("it is not saved as UTF-8{}", self.place),
                };
                self.refuse(title_in(&item).as_deref(), reason);
                return Ok(());
            }
        };
        let length = item.len();
        drop(item);
        if let Some(refusal) = refusal_of(&value) {
            return Err(refusal);
        }
        if !value.field("role").is_undefined()
            || (!self.list.is_empty() && value.field("messages").is_undefined())
        {
            self.is_recognised = true;
            self.list.weigh(length);
            self.list.add(Ok(&value), &self.place, times);
            return Ok(());
        }
        match value.field("conversations") {
            Value::Array(all) => {
                self.has_had_array = true;
                for one in all {
                    self.take_conversation(one, times).await?;
                }
                Ok(())
            }
            _ => self.take_conversation(&value, times).await,
        }
    }

    async fn take_conversation(&mut self, value: &Value, times: Times<'_>) -> Result<()> {
        let title = either(value, &["title", "name"]).as_str();
        let has = |key| !value.field(key).is_undefined();
        let foreign = match (value, value.field("messages")) {
            _ if deepseek::is_own(value) => Ok(deepseek::read(value, times)),
            _ if has("mapping") => chatgpt::read(value, times, self.file_index().await?),
            _ if has("chat_messages") => claude::read(value, times),
            _ if open_webui::is_own(value) => open_webui::read(value, times),
            _ if librechat::is_own(value) => librechat::read(value, times),
            (Value::Array(listed), _) | (_, Value::Array(listed)) => {
                MessageList::of(value, listed, times)
            }
            _ => {
                let start = one_line(&json::stringify(value), 60);
                self.refuse(
                    title,
                    format!("it is not a conversation: {start}{}", self.place),
                );
                return Ok(());
            }
        };
        self.store(foreign, title).await
    }

    async fn file_index(&mut self) -> Result<&FileIndex> {
        let index = match self.file_index.take() {
            Some(index) => index,
            None => FileIndex {
                names: self.files.json(FileIndex::NAMES).await?,
                library: self.files.json(FileIndex::LIBRARY).await?,
            },
        };
        Ok(self.file_index.insert(index))
    }

    /// A failure of storage ends the import, since it would fail the next conversation too.
    async fn store(&mut self, foreign: Result<Foreign, String>, title: Option<&str>) -> Result<()> {
        self.is_recognised = true;
        match foreign.and_then(|foreign| NamedChat::of(foreign, self.library.runtime.now())) {
            Ok(chat) => match chat
                .store(
                    &self.library,
                    &mut self.outcomes,
                    self.files.as_ref(),
                    title,
                )
                .await
            {
                Err(error) if error.is_about_data() => {
                    self.outcomes.fail(title, &(error.describe() + &self.place))
                }
                stored => stored?,
            },
            Err(reason) => self.outcomes.fail(title, &(reason + &self.place)),
        }
        Ok(())
    }

    /// For an item that cannot be used. In a list of messages, that is the list's problem.
    fn refuse(&mut self, title: Option<&str>, reason: String) {
        match self.list.is_empty() {
            true => self.outcomes.fail(title, &reason),
            false => self
                .list
                .add(Err(reason), "", Times(self.library.runtime.as_ref())),
        }
    }
}
