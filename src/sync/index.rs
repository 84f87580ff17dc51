//! The feed's entries, and the index that they add up to. Neither holds any text of a chat.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A segment of a chat's items, or one of its attachments.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Object {
    /// The number of the entry that it was first meant for, a hyphen, and random digits.
    pub name: String,
    pub size: usize,
    /// An attachment's hidden id.
    #[serde(skip_serializing_if = "is_default")]
    pub file: Option<String>,
    /// Some device could not read it. One that has its content sends that again.
    #[serde(skip_serializing_if = "is_default")]
    pub is_lost: bool,
    /// The device that sent it, which the index takes from the entry.
    #[serde(skip_serializing_if = "is_default")]
    pub writer: String,
}

/// What the remote has of one chat. The numbers are those of entries.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub version: u64,
    /// Of its last message.
    pub time: u64,
    pub objects: Vec<Object>,
    /// The last delete. Without one, an item that is not in the objects has merely to be sent again.
    #[serde(skip_serializing_if = "is_default")]
    pub deleted: u64,
    /// The last delete or erasure, after which no stray object may stay.
    #[serde(skip_serializing_if = "is_default")]
    pub scrubbed: u64,
    /// Segments that a deleting device could not read, and so had not seen.
    #[serde(skip_serializing_if = "is_default")]
    pub spared: Vec<String>,
    /// By device, the token of its last change, from which it learns whether that got through.
    pub tokens: BTreeMap<String, String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ChatUpdate {
    pub chat: String,
    #[serde(skip_serializing_if = "is_default")]
    pub token: Option<String>,
    pub time: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub added: Vec<Object>,
    #[serde(skip_serializing_if = "is_default")]
    pub dropped: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub lost: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub spared: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub deletes: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub scrubs: bool,
    /// The listing's version that it was worked out from.
    #[serde(skip)]
    pub base: u64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FeedEntry {
    pub id: String,
    /// The id of the entry before it. `None` asks for a checkpoint: its writer could not follow the feed.
    pub previous: Option<String>,
    pub device: String,
    pub changes: Vec<ChatUpdate>,
    /// Its writer goes on to write one.
    #[serde(skip_serializing_if = "is_default")]
    pub has_checkpoint: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Index {
    /// The number and the id of the last entry.
    pub position: u64,
    pub last: String,
    pub checkpoint: u64,
    /// By each chat's hidden name.
    pub chats: BTreeMap<String, Listing>,
}

impl Listing {
    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &Object> {
        self.objects.iter().filter(|object| object.file.is_none())
    }

    pub fn find(&self, name: &str) -> Option<&Object> {
        self.objects.iter().find(|object| object.name == name)
    }

    pub fn file(&self, tag: &str) -> Option<&Object> {
        self.objects
            .iter()
            .find(|object| object.file.as_deref() == Some(tag))
    }
}

impl Index {
    pub fn version_of(&self, chat: &str) -> u64 {
        self.chats.get(chat).map_or(0, |listing| listing.version)
    }

    pub fn apply(&mut self, entry: &FeedEntry) {
        self.position += 1;
        self.last.clone_from(&entry.id);
        if entry.has_checkpoint {
            self.checkpoint = self.position;
        }
        for change in &entry.changes {
            let listing = self.chats.entry(change.chat.clone()).or_default();
            listing.version = self.position;
            listing
                .objects
                .retain(|object| !change.dropped.contains(&object.name));
            for object in &mut listing.objects {
                object.is_lost |= change.lost.contains(&object.name);
            }
            listing
                .objects
                .extend(change.added.iter().map(|object| Object {
                    writer: entry.device.clone(),
                    ..object.clone()
                }));
            listing.spared.extend(change.spared.iter().cloned());
            if let Some(token) = &change.token {
                listing.time = change.time;
                listing.tokens.insert(entry.device.clone(), token.clone());
            }
            if change.deletes {
                listing.deleted = self.position;
            }
            if change.scrubs {
                listing.scrubbed = self.position;
            }
        }
    }
}
