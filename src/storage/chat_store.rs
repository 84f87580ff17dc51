//! What a conversation needs from storage: an append-only log, its locks and its memory note.

use std::any::Any;

use super::{Guard, Line};
use crate::{
    error::{Error, Kind, Result},
    task::Task,
    value::{Record, Value, is_text},
};

/// How far a chat has been read. The default is the start.
#[derive(Clone, Debug, Default)]
pub struct Cursor {
    /// Tells this file from one that later takes its name.
    pub(super) stamp: Vec<u8>,
    pub(super) offset: u64,
    pub(super) line_breaks: u32,
    /// What was read is known to end with a line break.
    pub(super) ends_line: bool,
}

impl Cursor {
    /// Every row that was read ends at or before this byte. It means nothing in an app's own store.
    pub fn offset(&self) -> u64 {
        self.offset
    }
}

pub struct ChatRead {
    pub cursor: Cursor,
    /// The chat was replaced or deleted, so the lines were read from its start.
    pub restarted: bool,
}

#[derive(Clone, Copy)]
pub enum ChatLock {
    /// Held for a whole turn.
    Turn,
    /// Held while the note is brought up to date.
    Memory,
}

impl ChatLock {
    pub(super) fn name(self, chat: &str) -> String {
        match self {
            Self::Turn => format!("turn/{chat}"),
            Self::Memory => format!("memory/{chat}"),
        }
    }
}

/// Without a cursor, `read` and `append` pass over the rows that are there, which must be a
/// session's.
pub trait ChatStore: Any {
    /// Whether both hold the same files.
    fn is(&self, other: &dyn ChatStore) -> bool;

    /// Fails with the reason why the store cannot be used.
    fn ready(&self) -> Task<'_, ()>;

    fn lock(&self, chat: &str, lock: ChatLock) -> Task<'static, Guard>;

    /// `None` if someone holds it.
    fn try_lock(&self, chat: &str, lock: ChatLock) -> Task<'static, Option<Guard>>;

    /// Gives `sink` the lines of the whole turns after `from`. Never writes.
    fn read<'a>(
        &'a self,
        chat: &'a str,
        from: Option<&'a Cursor>,
        sink: &'a mut dyn FnMut(Line),
    ) -> Task<'a, ChatRead>;

    /// Reads as `read` does and then adds `rows`, all or none. Refuses if the chat was replaced.
    fn append<'a>(
        &'a self,
        chat: &'a str,
        from: Option<&'a Cursor>,
        rows: &'a [String],
        sink: &'a mut dyn FnMut(Line),
    ) -> Task<'a, Cursor>;

    /// Notes that `chat` uses the attachment, and stores `content` unless it is there already.
    fn keep_attachment<'a>(
        &'a self,
        _chat: &'a str,
        _id: &'a str,
        _content: Option<&'a [u8]>,
    ) -> Task<'a, ()> {
        Box::pin(async {
            Err(Kind::BadInput
                .error("a durable chat's attachments need a plain DBOPFS as its storage"))
        })
    }

    fn attachment<'a>(&'a self, _id: &'a str) -> Task<'a, Option<Vec<u8>>> {
        Box::pin(async { Ok(None) })
    }

    fn note<'a>(&'a self, chat: &'a str) -> Task<'a, Option<Record>>;

    /// Gives what the store's `set` does, or false if the chat is no longer the one read up to `of`.
    fn set_note<'a>(&'a self, chat: &'a str, of: &'a Cursor, note: Record) -> Task<'a, Value>;
}

/// What the first row of a service's file has as its `format`.
pub const SERVICE_FORMAT: &str = "chatkeep-service";

pub async fn open_store(store: &dyn ChatStore) -> Result<()> {
    store.ready().await.map_err(|error| {
        let reason = error.describe();
        Kind::PersistenceUnavailable.caused_by(format!("storage cannot be opened: {reason}"), error)
    })
}

/// A session must neither read nor add to a service's file. `start` is the file's first bytes.
pub(super) fn refuse_service_file(start: &[u8]) -> Result<()> {
    let start = String::from_utf8_lossy(start);
    match start
        .lines()
        .find(|line| is_text(line))
        .is_some_and(|line| line.contains(&format!("{{\"format\":\"{SERVICE_FORMAT}\"")))
    {
        true => Err(service_file()),
        false => Ok(()),
    }
}

pub fn service_file() -> Error {
    Kind::WrongFormat.error("this is a service's chat; open it with ChatService")
}

pub fn replaced(chat: &str) -> Error {
    Kind::TransactionSettled.error(format!(
        "the chat {chat} was replaced or deleted before this turn could be saved"
    ))
}
