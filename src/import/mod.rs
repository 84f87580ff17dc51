//! Imports JSON or JSONL files as they stream in. Each conversation becomes a service's chat, whole or
//! not at all, under a name made from its id or content: so importing it again adds nothing twice.

mod ai_sdk;
mod chatgpt;
mod claude;
mod conversation;
mod deepseek;
mod growth;
mod librechat;
mod messages;
mod naming;
mod open_webui;
mod openai;
mod part;
mod reading;
mod splitter;
mod storing;
mod tags;
mod tree;
mod turn;
mod unread;

use std::rc::Rc;

use chatgpt::FileIndex;
use conversation::Foreign;
use messages::MessageList;
pub use messages::{MAX_LIST_BYTES, MAX_LIST_MESSAGES};
use naming::NamedChat;
use reading::{Times, either, text_in};
pub use splitter::MAX_CONVERSATION_BYTES;
use splitter::{Piece, Splitter, WHAT_TO_IMPORT};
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
    file: OpenFile,
    /// All files of a zip share these, so that a batch can hold the chats of many.
    outcomes: Outcomes,
}

/// The file that is being read.
#[derive(Default)]
struct OpenFile {
    splitter: Splitter,
    /// Items that are single messages, which together are one conversation.
    list: MessageList,
    /// Where the latest item is in the file, as the end of a reason.
    place: String,
    /// An empty one is an account without chats, and not an error.
    has_had_array: bool,
    /// Whether any item was of a kind that we know.
    is_recognised: bool,
    /// The titles and reasons of the items that failed before that. They are no chats if the file has none.
    held_back: Vec<(Option<String>, String)>,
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
            file: OpenFile::default(),
            outcomes: Outcomes::new(library),
        }
    }

    /// Takes the next bytes of a file. Gives the outcomes that have become certain, which that of a conversation
    /// is once its batch is stored.
    pub async fn feed(&mut self, bytes: &[u8]) -> Result<Vec<Record>> {
        const MAX_UNRECOGNISED: usize = 1000;
        let pieces = self.file.splitter.feed(bytes)?;
        self.file.has_had_array |= pieces.contains(&Piece::End);
        self.take_all(pieces).await?;
        match self.file.held_back.len() > MAX_UNRECOGNISED {
            true => Err(self.unrecognised()),
            false => Ok(self.outcomes.take_settled()),
        }
    }

    /// The bytes that are fed after this are those of another file.
    pub async fn end_file(&mut self) -> Result<()> {
        let (rest, is_open) = std::mem::take(&mut self.file.splitter).finish();
        const CUT: &str = "the file ends in the middle of it";
        match rest {
            Some(Piece::Item(item, line) | Piece::TooLarge(item, line)) => {
                self.refuse(title_in(&item).as_deref(), format!("{CUT} (line {line})"))
            }
            _ if is_open => self.refuse(None, CUT.to_owned()),
            _ => {}
        }
        self.take_all(vec![Piece::End]).await?;
        match self.file.is_recognised {
            false if self.file.has_had_array && self.file.held_back.is_empty() => self
                .outcomes
                .fail(Some("The file"), "it is an empty list, with no chats"),
            false => return Err(self.unrecognised()),
            true => {}
        }
        self.leave_file();
        Ok(())
    }

    /// Gives up a file that has failed. The conversations before the trouble are kept.
    pub fn leave_file(&mut self) {
        self.file = OpenFile::default();
    }

    /// Stores what is left, and gives the rest of the outcomes.
    pub async fn finish(&mut self) -> Result<Vec<Record>> {
        self.outcomes.finish().await
    }

    /// Waits until nothing is being written. The chats that were not reported yet are not stored.
    pub async fn stop(&mut self) -> Result<()> {
        self.outcomes.wait_for_writing().await
    }

    /// The file is one that we can read, so its failures are those of chats.
    fn recognise(&mut self) {
        self.file.is_recognised = true;
        for (title, reason) in self.file.held_back.drain(..) {
            self.outcomes.fail(title.as_deref(), &reason);
        }
    }

    fn unrecognised(&self) -> Error {
        let first = self.file.held_back.first();
        let cause = first.map(|(_, reason)| format!(". Of its first item: {reason}"));
        let cause = cause.unwrap_or_default();
        Kind::WrongFormat.error(format!(
            "the file has no chats that can be read{cause}. {WHAT_TO_IMPORT}"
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
                self.recognise();
                self.refuse(
                    title_in(&start).as_deref(),
                    format!("it is larger than {MAX_CONVERSATION_BYTES} bytes"),
                );
                return Ok(());
            }
            Piece::End if self.file.list.is_empty() => return Ok(()),
            Piece::End => {
                // The list's problem has its own place.
                self.file.place.clear();
                let list = std::mem::take(&mut self.file.list).finish(&Value::Undefined, times);
                return self.store(list, None).await;
            }
        };
        // Most exports are one line.
        self.file.place = match line {
            1 => String::new(),
            _ => format!(" (line {line})"),
        };
        let parse = |text| json::parse(librechat::unnested(text).as_deref().unwrap_or(text));
        let value = match str::from_utf8(&item).map(parse) {
            Ok(Ok(value)) => value,
            failed => {
                let reason = match failed {
                    Ok(Err(error)) => {
                        if error.is_data() {
                            self.recognise();
                        }
                        parse_problem(&error, line)
                    }
                    _ => format!(
                        "its text is not UTF-8, so save the file again as UTF-8{}",
                        self.file.place
                    ),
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
            || (!self.file.list.is_empty() && value.field("messages").is_undefined())
        {
            self.recognise();
            self.file.list.weigh(length);
            self.file.list.add(Ok(&value), &self.file.place, times);
            return Ok(());
        }
        // Qwen Chat has its chats under `data`.
        let has_chats = |list: &&Value| list.items().iter().any(open_webui::is_own);
        match Some(value.field("data"))
            .filter(has_chats)
            .unwrap_or(value.field("conversations"))
        {
            Value::Array(all) => {
                self.file.has_had_array = true;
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
            _ if open_webui::is_own(value) => Ok(open_webui::read(value, times)),
            _ if librechat::is_own(value) => Ok(librechat::read(value, times)),
            (Value::Array(listed), _) | (_, Value::Array(listed)) => {
                MessageList::of(value, listed, times)
            }
            _ => {
                let start = one_line(&json::stringify(value), 60);
                self.refuse(
                    title,
                    format!("it is not a conversation: {start}{}", self.file.place),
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
        self.recognise();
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
                Err(error) if error.is_about_data() => self
                    .outcomes
                    .fail(title, &(error.describe() + &self.file.place)),
                stored => stored?,
            },
            Err(reason) => self.outcomes.fail(title, &(reason + &self.file.place)),
        }
        Ok(())
    }

    /// For an item that cannot be used. In a list of messages, that is the list's problem.
    fn refuse(&mut self, title: Option<&str>, reason: String) {
        match self.file.list.is_empty() {
            true if self.file.is_recognised => self.outcomes.fail(title, &reason),
            true => self.file.held_back.push((title.map(str::to_owned), reason)),
            false => self
                .file
                .list
                .add(Err(reason), "", Times(self.library.runtime.as_ref())),
        }
    }
}
