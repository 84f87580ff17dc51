//! What a front end needs from storage: an append-only log, its locks, and what belongs to it.

use std::{any::Any, rc::Rc};

use super::Line;
use crate::{
    base::{
        Buffer,
        error::{Error, Kind, Result},
        task::Task,
        value::{Record, Value},
    },
    store::{Guard, Stamp},
};

/// How far a chat has been read. The default is the start.
#[derive(Clone, Debug, Default)]
pub struct Cursor {
    pub(crate) stamp: Stamp,
    /// Every row that was read ends at or before this byte. In an app's own store, it counts rows.
    pub(crate) offset: u64,
    pub(crate) line_breaks: u32,
    /// See [`super::LineReader::weight`].
    pub(crate) weight: u64,
    /// What was read is known to end with a line break.
    pub(crate) ends_line: bool,
}

/// What has become of a file since a cursor was taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Continues,
    /// It is the same chat, in other bytes: it was upgraded, joined or erased from.
    Rewritten,
    /// It was deleted, or another chat has its name.
    Replaced,
}

#[derive(Clone, Copy)]
pub enum ChatLock {
    /// Held for a whole turn, and by any other write that changes the messages.
    Turn,
    /// Held beside it during a turn alone, for other tabs to see.
    Answering,
    /// Held while the note is brought up to date.
    Memory,
}

impl ChatLock {
    pub(crate) fn name(self, chat: &str) -> String {
        let kind = match self {
            Self::Turn => "turn",
            Self::Answering => "answering",
            Self::Memory => "memory",
        };
        format!("{kind}/{chat}")
    }
}

/// A chat's file, which nobody else reads or writes until this is dropped.
pub trait OpenLog<'a> {
    fn relation(&self, cursor: &Cursor) -> Relation;

    /// Gives `sink` the lines of the whole turns after `from`, which it must continue. Without a
    /// cursor it passes over the rows, which must be a session's.
    fn read<'b>(
        &'b self,
        from: Option<&'b Cursor>,
        sink: &'b mut dyn FnMut(Line),
    ) -> Task<'b, Cursor>;

    /// Adds `rows`, all or none. `end` is what reading gave.
    fn append(self: Box<Self>, end: Cursor, rows: Vec<String>) -> Task<'a, Cursor>;

    /// Replaces the bytes, all or none. `released` are the attachments that the chat no longer has.
    fn rewrite(self: Box<Self>, bytes: Vec<u8>, released: Vec<Rc<str>>) -> Task<'a, ()>;
}

/// The methods with a default are for what an app's own store does not have.
pub trait ChatStore: Any {
    /// Whether both hold the same files.
    fn is(&self, other: &dyn ChatStore) -> bool;

    /// Fails with the reason why the store cannot be used.
    fn ready(&self) -> Task<'_, ()>;

    fn lock(&self, chat: &str, lock: ChatLock) -> Task<'static, Guard>;

    /// `None` if someone holds it.
    fn try_lock(&self, chat: &str, lock: ChatLock) -> Task<'static, Option<Guard>>;

    /// Never writes. `known` may spare it a read.
    fn open<'a>(
        &'a self,
        chat: &'a str,
        known: Option<Cursor>,
        to_rewrite: bool,
    ) -> Task<'a, Box<dyn OpenLog<'a> + 'a>>;

    fn note<'a>(&'a self, chat: &'a str) -> Task<'a, Option<Record>>;

    /// Gives what the store's `set` does.
    fn set_note<'a>(&'a self, chat: &'a str, note: Record) -> Task<'a, Value>;

    /// Tells this store from every other. It is empty until it is asked for with `create`.
    fn id(&self, _create: bool) -> Task<'_, String> {
        Box::pin(async { Ok(String::new()) })
    }

    /// Tells other tabs that this one holds [`ChatLock::Answering`].
    fn announce_turn(&self, _chat: &str) {}

    /// Notes that `chat` uses the attachment, and stores `content` unless it is there already.
    fn keep_attachment<'a>(
        &'a self,
        _chat: &'a str,
        _id: &'a str,
        _content: Option<&'a dyn Buffer>,
    ) -> Task<'a, ()> {
        Box::pin(async {
            Err(Kind::BadInput
                .error("a durable chat's attachments need a plain DBOPFS as its storage"))
        })
    }

    fn attachment<'a>(&'a self, _id: &'a str) -> Task<'a, Option<Rc<dyn Buffer>>> {
        Box::pin(async { Ok(None) })
    }
}

pub async fn open_store(store: &dyn ChatStore) -> Result<()> {
    store.ready().await.map_err(|error| {
        let reason = error.describe();
        Kind::PersistenceUnavailable.caused_by(format!("storage cannot be opened: {reason}"), error)
    })
}

pub fn replaced(chat: &str) -> Error {
    Kind::TransactionSettled.error(format!(
        "the chat {chat} was replaced or deleted before this turn could be saved"
    ))
}
