//! The feed's entries, and the index that they add up to. Neither holds any text of a chat.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::bucket::PIECE;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A segment of a chat's items, one of its attachments or deletions, or the content of a value.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Object {
    /// A number, a hyphen, and random digits. The number is one more than the version of the listing that it was made for.
    pub name: String,
    pub size: usize,
    /// An attachment's hidden id.
    #[serde(skip_serializing_if = "is_default")]
    pub file: Option<String>,
    /// The attachment is in pieces. Protocol 1 sent it whole.
    #[serde(skip_serializing_if = "is_default")]
    pub is_in_pieces: bool,
    /// The attachment is not all there yet.
    #[serde(skip_serializing_if = "is_default")]
    pub is_pending: bool,
    /// The object holds the title, the metadata and the note, or a value. Those are replaced, and must then not linger.
    #[serde(skip_serializing_if = "is_default")]
    pub is_records: bool,
    /// The digest of the line of a [`crate::chat::Deletion`].
    #[serde(skip_serializing_if = "is_default")]
    pub deletion: Option<u64>,
    /// Some device could not read it. One that has its content sends that again.
    #[serde(skip_serializing_if = "is_default")]
    pub is_lost: bool,
    /// The device that sent it, which the index takes from the entry.
    #[serde(skip_serializing_if = "is_default")]
    pub writer: String,
}

/// One change of a value. Of two, the greater wins.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ValueVersion {
    pub time: u64,
    pub token: String,
}

/// What the remote has of one chat or value. The numbers are those of entries.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub version: u64,
    /// Of its last message.
    pub time: u64,
    pub objects: Vec<Object>,
    /// The last delete or erasure, after which no stray object may stay.
    #[serde(skip_serializing_if = "is_default")]
    pub scrubbed: u64,
    /// A value's [`crate::store::value_slot`], and its last change. Without an object, that was a delete.
    #[serde(skip_serializing_if = "is_default")]
    pub value: Option<(String, ValueVersion)>,
    /// The last delete under protocol 1, and the segments that its device could not read.
    #[serde(skip_serializing_if = "is_default")]
    pub deleted: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub spared: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ChatUpdate {
    pub chat: String,
    #[serde(skip_serializing_if = "is_default")]
    pub time: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub added: Vec<Object>,
    #[serde(skip_serializing_if = "is_default")]
    pub dropped: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub lost: Vec<String>,
    /// The attachments that are now all there, each with its size.
    #[serde(skip_serializing_if = "is_default")]
    pub finished: Vec<(String, usize)>,
    #[serde(skip_serializing_if = "is_default")]
    pub scrubs: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub value: Option<(String, ValueVersion)>,
    /// Only protocol 1 wrote these two.
    #[serde(skip_serializing)]
    pub deletes: bool,
    #[serde(skip_serializing)]
    pub spared: Vec<String>,
    /// The listing's version that it was worked out from. `None` if it holds for any.
    #[serde(skip)]
    pub base: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FeedEntry {
    pub id: String,
    /// The id of the entry before it. `None` asks for a checkpoint: its writer could not follow the feed.
    pub previous: Option<String>,
    pub device: String,
    /// The run is random for each start of sync on that device.
    #[serde(skip_serializing_if = "is_default")]
    pub run: String,
    pub changes: Vec<ChatUpdate>,
    /// The number of the newest checkpoint that its writer knew of.
    pub checkpoint: u64,
    /// A new revision of the remote's key. Later entries are sealed under that.
    #[serde(skip_serializing_if = "is_default")]
    pub key: Vec<u8>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Index {
    /// The number and the id of the last entry.
    pub position: u64,
    pub last: String,
    pub checkpoint: u64,
    /// The last key that an entry had.
    pub key: Vec<u8>,
    /// Each device maps to the run that wrote its last entry.
    pub runs: BTreeMap<String, String>,
    /// The listings go by each chat's or value's hidden name.
    pub chats: BTreeMap<String, Listing>,
}

impl ChatUpdate {
    /// A change that holds only for this version of the chat's listing.
    pub fn to(chat: &str, listing: &Listing) -> Self {
        Self {
            chat: chat.to_owned(),
            base: Some(listing.version),
            ..Self::default()
        }
    }
}

impl Object {
    pub fn may_have_pieces(&self) -> bool {
        self.is_in_pieces || self.size > PIECE
    }
}

impl Listing {
    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &Object> {
        self.objects
            .iter()
            .filter(|object| object.file.is_none() && object.deletion.is_none())
    }

    pub fn files(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|object| object.file.is_some())
    }

    pub fn find(&self, name: &str) -> Option<&Object> {
        self.objects.iter().find(|object| object.name == name)
    }

    pub fn file(&self, tag: &str) -> Option<&Object> {
        self.files()
            .find(|object| object.file.as_deref() == Some(tag))
    }

    /// The name for an object that is to be added to this version of the listing.
    pub fn name_for(&self, random: &str) -> String {
        format!("{}-{random}", self.version + 1)
    }

    /// Whether an object of this name may yet be added to this version of the listing.
    pub fn may_get(&self, name: &str) -> bool {
        name.starts_with(&self.name_for(""))
    }

    fn apply(&mut self, change: &ChatUpdate, position: u64, writer: &str) {
        self.version = position;
        self.objects
            .retain(|object| !change.dropped.contains(&object.name));
        for object in &mut self.objects {
            object.is_lost |= change.lost.contains(&object.name);
            if let Some((_, size)) = change
                .finished
                .iter()
                .find(|(name, _)| *name == object.name)
            {
                (object.is_pending, object.size) = (false, *size);
            }
        }
        let signed = |object: &Object| Object {
            writer: writer.to_owned(),
            ..object.clone()
        };
        self.objects.extend(change.added.iter().map(signed));
        self.spared.extend(change.spared.iter().cloned());
        self.value = change.value.clone().or(self.value.take());
        if change.time > 0 {
            self.time = change.time;
        }
        if change.deletes {
            self.deleted = position;
        }
        if change.scrubs {
            self.scrubbed = position;
        }
    }
}

impl Index {
    pub fn version_of(&self, chat: &str) -> u64 {
        self.chats.get(chat).map_or(0, |listing| listing.version)
    }

    pub fn listing_of(&self, chat: &str) -> Listing {
        self.chats.get(chat).cloned().unwrap_or_default()
    }

    pub fn apply(&mut self, entry: &FeedEntry) {
        self.position += 1;
        self.last.clone_from(&entry.id);
        self.checkpoint = self.checkpoint.max(entry.checkpoint);
        if !entry.key.is_empty() {
            self.key.clone_from(&entry.key);
        }
        if !entry.run.is_empty() {
            self.runs.insert(entry.device.clone(), entry.run.clone());
        }
        for change in &entry.changes {
            let listing = self.chats.entry(change.chat.clone()).or_default();
            listing.apply(change, self.position, &entry.device);
        }
    }
}
