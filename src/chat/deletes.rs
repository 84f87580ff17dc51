//! What was deleted of a chat that syncs, and what was brought back by hand. It holds no text and is kept for
//! good, so that no copy of the chat can bring back what a delete saw.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{About, ChatCopy, session::read_turns};
use crate::base::{error::Result, number_digest};

/// The id by which a delete names a message's id, a title, a key of the metadata or a note.
pub fn key_of(text: &str) -> u64 {
    number_digest(text.as_bytes())
}

/// One delete, or one restore. For each key, the latest of them counts.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Deletion {
    /// The time is in epoch milliseconds, and past that of every deletion that its device had seen.
    #[serde(skip)]
    pub time: u64,
    /// This deletion brings its keys back.
    pub revives: bool,
    /// The keys of rows, messages, turns, titles, metadata and notes.
    pub keys: Vec<u64>,
    /// This deletion has no keys of messages, since it was worked out from what sync protocol 1 knew.
    pub lacks_messages: bool,
    /// The keys of the messages that were erased. Nothing brings those back.
    pub erased: Vec<u64>,
    /// When the title or metadata that it saw was last changed. It covers earlier ones too.
    pub about: Option<u64>,
    /// The store's lineage of the file that was deleted. If that very file is still there, a crash cut the delete short.
    pub lineage: Option<u64>,
    /// This deletion takes the memory note, and covers every note up to this time.
    pub note: Option<u64>,
}

impl Deletion {
    /// The delete of the chat that has this file, this title and metadata, and this note.
    pub fn of_chat(file: Vec<u8>, about: About, note: Option<&str>) -> Result<Self> {
        let mut deletion = Self {
            about: about.clock(),
            ..Self::default()
        };
        let keys = &mut deletion.keys;
        keys.extend(
            about
                .parts()
                .map(|part| key_of(&part))
                .chain(note.map(key_of)),
        );
        match ChatCopy::read(file)? {
            ChatCopy::Service(rows) => {
                keys.extend(rows.keys());
                deletion
                    .erased
                    .extend(rows.erased_ids().iter().map(|id| key_of(id)));
            }
            ChatCopy::Session(file) => {
                let (turns, mut taken) = (read_turns(&file)?, HashMap::new());
                let whole = turns.iter().filter(|turn| !turn.is_damaged);
                keys.extend(whole.map(|turn| turn.identify(&mut taken).1));
            }
        }
        Ok(deletion)
    }

    /// The line that records it after the lines of `earlier`. The time comes first, so that the store need not
    /// parse the rest.
    pub fn to_line(&self, earlier: &str, now: f64) -> String {
        let times = earlier
            .lines()
            .filter_map(|line| line.split_once(' ')?.0.parse::<u64>().ok());
        let time = times
            .map(|time| time.saturating_add(1))
            .fold(now as u64, u64::max);
        format!("{time} {}", serde_json::to_string(self).unwrap_or_default())
    }

    /// `None` if the line is damaged or was cut short.
    pub fn parse(line: &str) -> Option<Self> {
        let (time, rest) = line.split_once(' ')?;
        Some(Self {
            time: time.parse().ok()?,
            ..serde_json::from_str(rest).ok()?
        })
    }
}

/// What some deletions add up to, in any order.
#[derive(Clone, Default)]
pub struct Deletes {
    /// Each key maps to the time of the latest deletion that has it, and whether that deletes it.
    latest: HashMap<u64, (u64, bool)>,
    erased: HashSet<u64>,
    pub lineages: Vec<u64>,
    /// The three times are the greatest of any deletion.
    pub time: Option<u64>,
    pub about: Option<u64>,
    pub note: Option<u64>,
    pub lacks_messages: bool,
}

impl Deletes {
    pub fn parse(lines: &str) -> Self {
        let mut deletes = Self::default();
        lines
            .lines()
            .filter_map(Deletion::parse)
            .for_each(|deletion| deletes.add(&deletion));
        deletes
    }

    pub fn add(&mut self, deletion: &Deletion) {
        for key in &deletion.keys {
            let latest = self.latest.entry(*key).or_default();
            *latest = (deletion.time, !deletion.revives).max(*latest);
        }
        self.erased.extend(&deletion.erased);
        self.lineages.extend(deletion.lineage);
        self.time = self.time.max(Some(deletion.time));
        self.about = self.about.max(deletion.about);
        self.note = self.note.max(deletion.note);
        self.lacks_messages |= deletion.lacks_messages;
    }

    pub fn is_empty(&self) -> bool {
        self.time.is_none()
    }

    pub fn covers(&self, key: u64) -> bool {
        self.deleted_at(key).is_some()
    }

    /// `None` unless the key is deleted.
    pub fn deleted_at(&self, key: u64) -> Option<u64> {
        let (time, is_deleted) = self.latest.get(&key)?;
        is_deleted.then_some(*time)
    }

    pub fn has_revived(&self, key: u64) -> bool {
        self.latest
            .get(&key)
            .is_some_and(|(_, is_deleted)| !is_deleted)
    }

    pub fn has_erased(&self, message: &str) -> bool {
        !self.erased.is_empty() && self.erased.contains(&key_of(message))
    }
}
