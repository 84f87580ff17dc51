//! A copy of the list of chats, which follows the store's changes.

use std::{collections::HashMap, rc::Rc};

use super::{Changes, ChangesCursor, ListedChat, SegmentInfo};

#[derive(Default)]
pub struct ChatList {
    pub cursor: ChangesCursor,
    pub chats: HashMap<Rc<str>, ListedChat>,
    pub segments: Vec<SegmentInfo>,
}

impl ChatList {
    pub fn is_unchanged_by(&self, changes: &Changes) -> bool {
        !changes.is_whole
            && changes.chats.is_empty()
            && changes.removed.is_empty()
            && changes.segments == self.segments
    }

    /// Takes in what the store gave for [`Self::cursor`]. Returns the names of the chats that changed or went.
    pub fn update(&mut self, changes: Changes) -> Vec<Rc<str>> {
        let mut names = changes.removed;
        if changes.is_whole {
            names.extend(self.chats.drain().map(|(name, _)| name));
        }
        for name in &names {
            self.chats.remove(name);
        }
        self.chats.reserve(changes.chats.len());
        for chat in changes.chats {
            names.push(chat.name.clone());
            self.chats.insert(chat.name.clone(), chat);
        }
        (self.cursor, self.segments) = (changes.cursor, changes.segments);
        names
    }
}
