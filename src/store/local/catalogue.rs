//! What the catalogue says: each chat's title, metadata, stamp and outline, the segments of the index, and
//! the change that is under way.

use std::{collections::HashMap, rc::Rc};

use serde::{Deserialize, Serialize};

use crate::{
    chat::Outline,
    store::{ListedChat, SegmentInfo, Stamp, layout::ChatKey},
};

/// Variants and fields are stored by their position, so add new ones only at the end.
#[derive(Clone, Serialize, Deserialize)]
pub enum Record {
    /// Starts a file. Of two files that have one, that with the lower generation counts.
    Start {
        format: u32,
        generation: u64,
    },
    /// Ends a write. Its random number lets a reader check that the file is still the one that it read.
    End(u64),
    Chat(Entry),
    Segment(Segment),
    Unfinished(Unfinished),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Entry {
    pub name: Rc<str>,
    pub key: ChatKey,
    pub stamp: Stamp,
    /// Rises with each change to `about` or to the memory note.
    pub edits: u32,
    pub about: Rc<str>,
    /// The chat's file or its attachments are being written, or a crash cut that short.
    pub is_changing: bool,
    /// The chat was imported, restored or forked at this time. It is 0 for any other chat.
    pub restored_at: u64,
    /// `None` until the file has been read.
    #[serde(skip)]
    pub derived: Option<Rc<Derived>>,
    /// `derived` is further on in memory than in the catalogue's file.
    #[serde(skip)]
    pub is_ahead: bool,
    /// The number of the last change to it that this object saw.
    #[serde(skip)]
    pub change: u64,
}

/// What was worked out from a chat's file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Derived {
    pub outline: Outline,
    /// The [`crate::store::Version::check`] of the bytes that the outline describes.
    pub check: u32,
    /// The file was last written at or before this time.
    pub modified: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Segment {
    pub info: SegmentInfo,
    pub chats: Vec<ChatKey>,
}

/// What the holder of the store's lock has begun. Whoever else finds it under that lock must finish it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Unfinished {
    /// Files that are hidden, and will be removed, unless their chats get an entry.
    pub files: Vec<Doomed>,
    /// Segments and attachments may be left that nothing uses.
    pub has_leftovers: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Doomed {
    pub key: ChatKey,
    pub fate: Fate,
    /// The file's size, and a checksum of its first bytes. They tell it from one that was written since.
    pub size: u64,
    pub check: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fate {
    Created,
    Deleted,
}

#[derive(Default)]
pub struct Catalogue {
    pub chats: HashMap<Rc<str>, Entry>,
    pub segments: Vec<Segment>,
    pub unfinished: Unfinished,
    /// How many changes to chats this object has seen.
    pub changes: u64,
    /// The chats that have gone, each with the number of that change.
    pub removed: Vec<(u64, Rc<str>)>,
}

impl Entry {
    pub fn new(name: Rc<str>) -> Self {
        Self {
            key: ChatKey::of(&name),
            name,
            ..Self::default()
        }
    }

    pub fn outline(&self) -> Option<&Outline> {
        Some(&self.derived.as_ref()?.outline)
    }

    fn length(&self) -> Option<u64> {
        Some(self.outline()?.length)
    }

    pub fn to_listed(&self) -> Option<ListedChat> {
        let Derived {
            outline, modified, ..
        } = &**self.derived.as_ref()?;
        Some(ListedChat {
            name: self.name.clone(),
            stamp: self.stamp,
            length: outline.length,
            edits: self.edits,
            about: self.about.clone(),
            kind: outline.kind,
            default_title: outline.title().cloned(),
            time: outline.time.unwrap_or(*modified),
            ending: outline.ending.clone(),
            usage: outline.tally.total(),
            is_amended: outline.is_amended,
        })
    }
}

impl Unfinished {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && !self.has_leftovers
    }
}

impl Catalogue {
    pub fn apply(&mut self, record: Record) {
        match record {
            Record::Start { .. } | Record::End(_) => {}
            Record::Chat(entry) => self.put(entry),
            Record::Segment(segment) => self.segments.push(segment),
            Record::Unfinished(unfinished) => self.unfinished = unfinished,
        }
    }

    /// Takes the records of a whole file in place of all that it has.
    pub fn replace(&mut self, records: Vec<Record>) {
        let mut read = Self::default();
        read.chats.reserve(records.len());
        records.into_iter().for_each(|record| read.apply(record));
        if self.changes == 0 {
            return *self = read;
        }
        let gone: Vec<_> = self
            .chats
            .keys()
            .filter(|name| !read.chats.contains_key(*name))
            .cloned()
            .collect();
        gone.iter().for_each(|name| drop(self.remove(name)));
        read.chats.into_values().for_each(|entry| self.put(entry));
        (self.segments, self.unfinished) = (read.segments, read.unfinished);
    }

    /// Keeps what has been read of the chat if the new entry knows less of the same file.
    pub fn put(&mut self, mut entry: Entry) {
        let old = self
            .chats
            .get(&entry.name)
            .filter(|old| old.stamp == entry.stamp);
        if let Some(old) = old.filter(|old| !old.is_changing && old.length() > entry.length()) {
            (entry.derived, entry.is_ahead) = (old.derived.clone(), true);
        }
        entry.change =
            match old.filter(|old| (old.edits, old.length()) == (entry.edits, entry.length())) {
                Some(same) => same.change,
                None => {
                    self.changes += 1;
                    self.changes
                }
            };
        self.chats.insert(entry.name.clone(), entry);
    }

    pub fn remove(&mut self, name: &str) -> Option<Entry> {
        let entry = self.chats.remove(name)?;
        self.changes += 1;
        self.removed.push((self.changes, entry.name.clone()));
        Some(entry)
    }

    /// Whether a file of this name is no chat, since it is being made or deleted.
    pub fn hides(&self, name: &str) -> bool {
        if self.unfinished.files.is_empty() || self.chats.contains_key(name) {
            return false;
        }
        let key = ChatKey::of(name);
        self.unfinished.files.iter().any(|file| file.key == key)
    }

    pub fn is_changing(&self, name: &str) -> bool {
        self.chats.get(name).is_some_and(|entry| entry.is_changing)
    }

    pub fn stamp_of(&self, name: &str) -> Stamp {
        self.chats
            .get(name)
            .map(|entry| entry.stamp)
            .unwrap_or_default()
    }

    /// Whether some change has begun and not ended.
    pub fn is_unfinished(&self) -> bool {
        !self.unfinished.is_empty() || self.chats.values().any(|entry| entry.is_changing)
    }

    /// The records of a checkpoint.
    pub fn records(&self) -> impl Iterator<Item = Record> {
        let chats = self.chats.values().cloned().map(Record::Chat);
        let segments = self.segments.iter().cloned().map(Record::Segment);
        chats
            .chain(segments)
            .chain([Record::Unfinished(self.unfinished.clone())])
    }
}
