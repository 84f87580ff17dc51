//! What can be committed to the store's chats.
//!
//! Nobody holds a lock between reading a chat and changing it. A change says what it was worked out from,
//! and the store refuses it with [`Outcome::Outdated`] if that no longer holds.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Stamp, Version};
use crate::{base::Bytes, chat::Outline, files::Table};

/// An attachment that the changed chat has. Its content is stored first, unless that is there already.
#[derive(Clone, Serialize, Deserialize)]
pub struct File {
    pub id: Rc<str>,
    pub content: Option<Bytes>,
    /// The content is stored even if the attachment seems to be there, since that copy is damaged.
    pub mends: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct NewChat {
    pub name: Rc<str>,
    pub bytes: Bytes,
    /// The chat's title and metadata, as [`crate::chat::About::to_text`] gives them.
    pub about: Rc<str>,
    pub files: Vec<File>,
    /// An outline spares the store from reading the chat, if the caller has parsed it anyway.
    pub outline: Option<Outline>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct NewSegment {
    pub bytes: Bytes,
    /// The chats that it covers, each with the stamp that it was read under, or with none if the same
    /// commit creates it.
    pub chats: Vec<(Rc<str>, Option<Stamp>)>,
    /// The ids of the segments that the writer knew of. Any other may cover the same messages.
    pub known: Vec<Rc<str>>,
    /// The ids of those that it takes the place of.
    pub replaces: Vec<Rc<str>>,
}

/// What must still hold for a new memory note to be stored, so that none outlives its chat.
#[derive(Clone, Serialize, Deserialize)]
pub enum NoteBasis {
    /// The chat is there, and has this note.
    Note(Option<Rc<str>>),
    /// The chat that had this version is still there.
    Chat(Version),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Change {
    /// Makes a chat whose name is free. Those of one commit are written side by side.
    Create(Box<NewChat>),
    /// Adds whole turns to a chat, or makes it if `after` is empty.
    Append {
        name: Rc<str>,
        after: Version,
        bytes: Bytes,
        files: Vec<File>,
    },
    /// Replaces a chat's bytes, and leaves nothing of what is no longer in them.
    Rewrite {
        name: Rc<str>,
        after: Version,
        bytes: Bytes,
        files: Vec<File>,
    },
    /// Replaces a chat's bytes so that whoever has it open takes the result for another chat. The title stays.
    Replace {
        name: Rc<str>,
        after: Version,
        bytes: Bytes,
        files: Vec<File>,
    },
    /// Replaces the title and metadata of a chat that has `old`.
    Describe {
        name: Rc<str>,
        old: Rc<str>,
        new: Rc<str>,
    },
    /// Says that the user has restored or imported a chat that is here, so that it outlasts the earlier deletes of other devices.
    Restored {
        name: Rc<str>,
    },
    /// Replaces a chat's memory note.
    Note {
        name: Rc<str>,
        basis: NoteBasis,
        new: Rc<str>,
    },
    /// Replaces or removes a value whose bytes have the digest `old`. A removal is not recorded for sync.
    Value {
        table: Table,
        key: Rc<str>,
        old: Option<u64>,
        new: Option<Bytes>,
    },
    /// Leaves nothing of a chat. The delete is not recorded for sync.
    Delete {
        name: Rc<str>,
        after: Version,
    },
    Segment(Box<NewSegment>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// The change is durable. If it wrote a chat's file, this is the file's version now.
    Done(Version),
    Outdated,
}

impl Outcome {
    /// The outcome of a change that wrote no chat's file.
    pub(super) fn done() -> Self {
        Self::Done(Version::default())
    }

    pub fn version(self) -> Option<Version> {
        match self {
            Self::Done(version) => Some(version),
            Self::Outdated => None,
        }
    }
}
