//! A chat as its readers see it: what is written, what a crash left, and what is about to be written.

use std::{collections::VecDeque, rc::Rc};

use crate::{
    activity::Bookmark,
    chat::{Contents, Entry, Identity, Message, Queued, Role, owner_id},
};

#[derive(Default)]
pub(super) struct ChatState {
    /// Until the file has one.
    pub session_id: Rc<str>,
    pub contents: Contents,
    /// The app's prompt files. They come first, and are not stored.
    pub preamble: Vec<Rc<Message>>,
    pub preamble_changes: u32,
    /// From [`super::Tree::leftovers`], if no tab is running the turn. They go into the next write.
    pub leftovers: Vec<Rc<Message>>,
    /// Another tab is in the middle of a turn.
    pub is_elsewhere: bool,
    /// Accepted and not yet written.
    pub unwritten: VecDeque<Rc<[Entry]>>,
    /// How many of the last messages are shown at least. `None` shows them all.
    pub last: Option<usize>,
    /// The depth from which they are shown, so that none leaves the view as new ones come.
    pub first_shown: Option<usize>,
}

impl ChatState {
    /// Gives the contents that were there before. The standing is the service's own, so it stays.
    pub fn swap_contents(&mut self, mut contents: Contents) -> Contents {
        contents.tree.standing = self.contents.tree.standing.clone();
        std::mem::replace(&mut self.contents, contents)
    }

    pub fn set_contents(&mut self, contents: Contents) {
        self.swap_contents(contents);
        self.leftovers.clear();
        self.first_shown = None;
    }

    pub fn set_preamble(&mut self, preamble: Vec<Rc<Message>>) {
        self.preamble = preamble;
        self.preamble_changes += 1;
    }

    /// After a read.
    pub fn refresh(&mut self, store: &Identity, is_abandoned: bool) {
        let owner = self.contents.copy().map(|copy| owner_id(&store.id, &copy));
        self.contents.tree.owner = owner.unwrap_or_default();
        self.contents.tree.standing.is_synced = store.is_synced;
        self.find_leftovers(is_abandoned);
    }

    pub fn add_sibling(&mut self, token: Rc<str>) {
        self.contents.tree.standing.sibling_tokens.push(token);
        self.find_leftovers(!self.leftovers.is_empty());
    }

    fn find_leftovers(&mut self, is_abandoned: bool) {
        self.leftovers = if is_abandoned {
            self.contents.tree.leftovers()
        } else {
            Vec::new()
        };
    }

    /// No tab is in a turn, so whatever is unfinished has nobody to finish it.
    pub fn take_over(&mut self) {
        if self.leftovers.is_empty() {
            self.contents.tree.rest();
            self.leftovers = self.contents.tree.leftovers();
        }
        self.is_elsewhere = false;
    }

    pub fn accepted(&self) -> impl Iterator<Item = &Entry> {
        self.unwritten.iter().flat_map(|entries| entries.iter())
    }

    /// The depth from which messages ought to be shown.
    fn wanted_start(&self) -> usize {
        let depth = self.contents.tree.depth();
        let start = (depth + self.leftovers.len()).saturating_sub(self.last.unwrap_or(usize::MAX));
        start.min(depth).min(self.first_shown.unwrap_or(usize::MAX))
    }

    /// The depth from which they are shown, which is greater while some have yet to be loaded.
    pub fn view_start(&self) -> usize {
        let tree = &self.contents.tree;
        self.wanted_start()
            .max(tree.first_complete_depth().unwrap_or(tree.unread_depth()))
    }

    pub fn has_read_view(&self) -> bool {
        self.contents
            .tree
            .first_complete_depth()
            .is_some_and(|depth| depth <= self.wanted_start())
    }

    /// Keeps in view what is shown now.
    pub fn anchor_view(&mut self) {
        self.first_shown = Some(self.wanted_start()).filter(|_| self.contents.tree.depth() > 0);
    }

    pub fn show_earlier(&mut self, count: usize) {
        self.first_shown = Some(self.wanted_start().saturating_sub(count));
    }

    /// Takes the active branch from the depth `start` on. Gives how many of those messages are as they were at
    /// `mark`, and the rest. Moves the mark on.
    pub fn shown_since(&self, start: usize, mark: &mut Bookmark) -> (usize, Vec<Rc<Message>>) {
        let tree = &self.contents.tree;
        let is_cleared = self
            .accepted()
            .any(|entry| matches!(entry, Entry::Head(None)));
        let id_at = |at| {
            let is_usable = !is_cleared && at >= self.preamble.len();
            Some(&tree.path_from(at).next().filter(|_| is_usable)?.id)
        };
        // Anything that changes what lies before the mark must change this number.
        let generation =
            self.preamble_changes.wrapping_add(tree.revision) ^ (start as u32).rotate_left(12);
        let (passed, unchanged) = mark.resume(generation, id_at);
        let passed = passed.max(start);
        let mut messages: Vec<_> = tree.path_from(passed).cloned().collect();
        let mut settled = messages.len();
        messages.extend(self.leftovers.iter().cloned());
        for entry in self.accepted() {
            match entry {
                Entry::Message(message) => messages.push(message.clone()),
                Entry::Head(None) => messages.clear(),
                _ => {}
            }
        }
        let depth = passed + settled;
        if passed == 0 {
            let preamble = self.preamble_for(&messages);
            settled += preamble.len();
            messages.splice(..0, preamble);
        }
        mark.advance(depth, unchanged + settled, id_at);
        (unchanged, messages)
    }

    pub fn inbox(&self) -> Vec<Queued> {
        let mut inbox = self.contents.tree.inbox.clone();
        for entry in self.accepted() {
            match entry {
                Entry::Queued(queued) => inbox.push(queued.clone()),
                Entry::Message(message) => inbox.retain(|queued| queued.message.id != message.id),
                Entry::Erased(id) => inbox.retain(|queued| queued.message.id != *id),
                _ => {}
            }
        }
        inbox
    }

    /// Whether a question that will set aside the open calls, or a fresh start, is about to be written.
    pub fn is_leaving_calls(&self) -> bool {
        self.accepted()
            .any(|entry| entry.is_question() || matches!(entry, Entry::Head(None)))
    }

    /// A chat that was restored from JSON has its prompt files in it already.
    pub fn preamble_for(&self, messages: &[Rc<Message>]) -> Vec<Rc<Message>> {
        let is_missing = |prompt: &&Rc<Message>| {
            let mut start = messages.iter().take(self.preamble.len());
            !start.any(|message| message.role == Role::User && message.content == prompt.content)
        };
        self.preamble.iter().filter(is_missing).cloned().collect()
    }
}
