//! A conversation as the source of a request. It is read from its end, so that a request under a window
//! costs the same however long the chat is.

use std::rc::Rc;

use crate::{
    base::{Buffer, task::Task, value::Record},
    model::{Message, Role, reply::Usage},
};

pub trait History {
    /// The position after the last message.
    fn end(&self) -> usize;

    /// The position of the question that the turn under way began with.
    fn current(&self) -> usize;

    /// `None` for one that is never sent.
    fn message(&self, at: usize) -> Option<Message>;

    /// The role of the message at this position if it is a call or a result, and otherwise `None`.
    fn role_in_step(&self, at: usize) -> Option<Role> {
        let message = self.message(at)?;
        Some(message.role).filter(|role| *role == Role::Tool || !message.calls.is_empty())
    }

    /// Tells the message at this position from one that later takes its place.
    fn key(&self, at: usize) -> Option<Rc<str>>;

    /// The start of the conversation that is not in memory, and of which [`Self::message`] gives nothing.
    fn unread(&self) -> Unread {
        Unread::default()
    }

    /// Brings the messages from this position on into memory.
    fn load(&self, _from: usize) -> Task<'_, ()> {
        Box::pin(async { Ok(()) })
    }

    /// The state of the context window that was stored with the last reply.
    fn stored_window(&self) -> Option<Record> {
        None
    }

    /// Hears of each request that was paid for and gave no reply to the conversation, such as one for a summary.
    fn note_usage(&self, _usage: Usage) {}

    /// The content of a message's file, or `None` if it is not there.
    fn file<'a>(&'a self, _id: &'a str) -> Task<'a, Option<Rc<dyn Buffer>>> {
        Box::pin(async { Ok(None) })
    }
}

#[derive(Clone, Copy, Default)]
pub struct Unread {
    /// The position of the first message that is in memory.
    pub end: usize,
    /// How many of the messages before it are the user's.
    pub turns: usize,
}

/// A position, which counts as the start once the chat before it has changed.
#[derive(Clone, Default)]
pub struct Mark {
    pub at: usize,
    /// Of the message before it.
    pub key: Option<Rc<str>>,
}

impl Mark {
    pub fn new(history: &dyn History, at: usize) -> Self {
        Self {
            at,
            key: at.checked_sub(1).and_then(|last| history.key(last)),
        }
    }

    pub fn position(&self, history: &dyn History) -> usize {
        if self.at <= history.end() && Self::new(history, self.at).key == self.key {
            self.at
        } else {
            0
        }
    }
}

/// How much a request left out or shortened.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Omitted {
    pub turns: u64,
    pub attachments: u64,
    pub results: u64,
}

impl Omitted {
    /// `None` if the model saw everything.
    pub fn to_record(self) -> Option<Record> {
        let record = Record::new()
            .with("turns", self.turns)
            .with("attachments", self.attachments)
            .with("results", self.results);
        (self != Self::default()).then_some(record)
    }
}

/// A message that is going to be sent, with its position.
pub(super) type Item = (usize, Message);

/// Leaves only the names of its files.
pub(super) fn leave_out_files(message: &mut Message, omitted: &mut Omitted) {
    for file in std::mem::take(&mut message.files) {
        message.add_line(&format!(
            "[The file {} was attached here, and is left out.]",
            file.name
        ));
        omitted.attachments += 1;
    }
}
