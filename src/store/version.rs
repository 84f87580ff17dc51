//! How a reader tells what has become of a chat's file since it last looked.

use serde::{Deserialize, Serialize};

use crate::chat::Committed;

/// Changes whenever a chat's file does anything but grow. A file that another program made has the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// Random for each chat, so that it differs from another that takes its name.
    pub lineage: u64,
    /// Rises when the same chat is written in other bytes.
    pub revision: u32,
}

/// A chat's file at one moment. The default is a file that is missing or empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub stamp: Stamp,
    pub end: Committed,
    /// A checksum of the last bytes, which gives away most edits by a program that leaves the stamp alone.
    pub check: u32,
}

/// What has become of a file since some version of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Relation {
    Continues,
    /// The file holds the same chat in other bytes, since that was upgraded, joined or erased from.
    Rewritten,
    /// The chat was deleted, or another chat has its name.
    Replaced,
}

impl Stamp {
    pub(super) fn revised(self) -> Self {
        Self {
            revision: self.revision.wrapping_add(1),
            ..self
        }
    }
}

impl Version {
    pub fn length(&self) -> u64 {
        self.end.length
    }

    /// Whether a change that was worked out for this version holds for `other` too.
    pub(super) fn is_as(&self, other: &Self) -> bool {
        self == other || (self.length(), other.length()) == (0, 0)
    }
}
