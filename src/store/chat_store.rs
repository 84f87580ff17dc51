//! What a front end needs from storage: an append-only log, its locks, and what belongs to it.

use std::any::Any;

use super::{File, Relation, Version};
use crate::{
    base::{
        Bytes,
        error::{Error, Kind, Result},
        task::Task,
        value::{Record, Value},
    },
    chat::{Identity, Line, Outline},
    files::Guard,
};

/// How far a chat has been read. The default is the start.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    /// In an app's own store, its length counts rows.
    pub(crate) version: Version,
    pub(crate) line_breaks: u32,
    /// See [`crate::chat::LineReader::weight`].
    pub(crate) weight: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Only to read it, which holds up nobody.
    Follow,
    Write,
    /// To write, on the chance that nobody else has since the last look. If someone has, the write says so.
    Resume,
}

/// Where a read starts.
#[derive(Clone, Copy)]
pub enum Start {
    /// After what has been read, which the file must continue.
    After(Cursor),
    /// At the first line that starts at or after this byte. Any byte but 0 needs the log's outline.
    Within(u64),
    /// After all the rows, which must be a session's.
    End,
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
    pub fn name(self, chat: &str) -> String {
        let kind = match self {
            Self::Turn => "turn",
            Self::Answering => "answering",
            Self::Memory => "memory",
        };
        format!("{kind}/{chat}")
    }
}

/// A chat's file, as it was when it was opened.
pub trait OpenLog<'a> {
    /// What has become of the file since the cursor that it was opened with.
    fn relation(&self) -> Relation;

    /// `None` unless a tail was asked for, and the store keeps outlines.
    fn outline(&self) -> Option<&Outline> {
        None
    }

    /// Whether the file was only assumed to be as before. See [`Purpose::Resume`].
    fn is_assumed(&self) -> bool {
        false
    }

    /// Gives `sink` the lines of the whole turns from `start` on.
    fn read<'b>(&'b self, start: Start, sink: &'b mut dyn FnMut(Line)) -> Task<'b, Cursor>;

    /// Adds `rows` and their attachments, all or none. `end` is what reading gave. `None`, with nothing
    /// written, if the file has changed since.
    fn append(
        self: Box<Self>,
        end: Cursor,
        rows: Vec<String>,
        files: Vec<File>,
    ) -> Task<'a, Option<Cursor>>;

    /// Replaces the bytes, all or none. `None`, with nothing written, if the file has changed.
    fn rewrite(self: Box<Self>, bytes: Bytes, files: Vec<File>) -> Task<'a, Option<Version>>;

    /// Stores the chat's memory note, and gives what the store's `set` does. False if the chat is gone.
    fn set_note(self: Box<Self>, note: Record) -> Task<'a, Value>;
}

/// The methods with a default are for what an app's own store does not have.
pub trait ChatStore: Any {
    /// Whether both hold the same files.
    fn is(&self, other: &dyn ChatStore) -> bool;

    /// Fails with the reason why the store cannot be used.
    fn ready(&self) -> Task<'_, ()>;

    fn lock(&self, chat: &str, lock: ChatLock) -> Task<'static, Guard>;

    fn is_locked(&self, chat: &str, lock: ChatLock) -> Task<'static, bool>;

    /// Never writes. With `tail`, the caller means to read about that many bytes at the file's end.
    fn open<'a>(
        &'a self,
        chat: &'a str,
        known: Option<Cursor>,
        purpose: Purpose,
        tail: Option<u64>,
    ) -> Task<'a, Box<dyn OpenLog<'a> + 'a>>;

    fn note<'a>(&'a self, chat: &'a str) -> Task<'a, Option<Record>>;

    /// The store has no id until that is asked for with `creates`.
    fn identity(&self, _creates: bool) -> Task<'_, Identity> {
        Box::pin(async { Ok(Identity::default()) })
    }

    /// Has sync claim the chat's wanted calls for the service with this token, for as long as the guard is kept.
    fn ask_for_claim(&self, _chat: &str, _token: &str) -> Task<'static, Guard> {
        Box::pin(async { Ok(Box::new(()) as Guard) })
    }

    /// Whether the service with this token is open on this store, and still has that guard.
    fn is_asking_for_claim(&self, _chat: &str, _token: &str) -> Task<'static, bool> {
        Box::pin(async { Ok(false) })
    }

    /// Tells other tabs and sync that this tab holds [`ChatLock::Answering`], or asks for a claim.
    fn announce_turn(&self, _chat: &str) {}

    fn attachment<'a>(&'a self, _id: &'a str) -> Task<'a, Option<Bytes>> {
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
