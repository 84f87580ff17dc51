//! A service's chat: a tree of messages, kept in memory alone or also in an append-only file.

mod attachment;
mod entry;
mod file;
mod generations;
mod message;
mod news;
mod settling;
mod tree;

use std::{
    cell::{Cell, Ref, RefCell},
    collections::VecDeque,
    rc::Rc,
};

pub use attachment::{Attachment, MAX_ATTACHMENT_BYTES, from_base64, media_type_of, to_base64};
pub use entry::{CallEvent, Entry, Link, Row, VERSION, header};
pub use file::{File, Lease};
pub(crate) use message::named;
pub use message::{Message, Origin, Outcome, Role, new_id};
pub use settling::denial;
pub use tree::{OpenCall, Tree};

use crate::{
    activity::Bookmark,
    error::Result,
    ports::Runtime,
    storage::Damage,
    task::{Latch, Task},
};

/// What the chat's owner is told.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum News {
    Changed,
    /// The file was deleted or replaced during this tab's turn.
    Gone,
}

pub struct Chat {
    runtime: Rc<dyn Runtime>,
    file: Option<File>,
    /// Never borrowed across an await or a call into the app.
    state: RefCell<State>,
    /// Rises when the chat starts afresh, which voids a reply that was begun before.
    epoch: Cell<u32>,
    tell: Box<dyn Fn(News)>,
}

#[derive(Default)]
struct State {
    session_id: Rc<str>,
    /// The app's prompt files. They come first, and are not stored.
    preamble: Vec<Rc<Message>>,
    preamble_changes: u32,
    tree: Tree,
    /// From [`Tree::leftovers`], if no tab is running the turn. They go into the next write.
    leftovers: Vec<Rc<Message>>,
    /// Another tab is in the middle of a turn.
    is_elsewhere: bool,
    /// Accepted and not yet written. Readers already see them.
    unwritten: VecDeque<Rc<[Entry]>>,
    damage: Vec<Damage>,
}

impl State {
    fn set_preamble(&mut self, preamble: Vec<Rc<Message>>) {
        self.preamble = preamble;
        self.preamble_changes += 1;
    }

    /// A chat that was restored from JSON has its prompt files in it already.
    fn preamble_for(&self, messages: &[Rc<Message>]) -> Vec<Rc<Message>> {
        let is_missing = |prompt: &&Rc<Message>| {
            let mut start = messages.iter().take(self.preamble.len());
            !start.any(|message| message.role == Role::User && message.content == prompt.content)
        };
        self.preamble.iter().filter(is_missing).cloned().collect()
    }
}

/// Decides what to write, once the tree is up to date and no other write can come between.
type Decide = Box<dyn FnOnce(&Tree) -> Result<Vec<Entry>>>;

impl Chat {
    pub fn new(runtime: Rc<dyn Runtime>, file: Option<File>, tell: Box<dyn Fn(News)>) -> Rc<Self> {
        let state = State {
            session_id: uuid(runtime.as_ref()),
            ..State::default()
        };
        Rc::new(Self {
            runtime,
            file,
            state: RefCell::new(state),
            epoch: Cell::new(0),
            tell,
        })
    }

    pub fn tree(&self) -> Ref<'_, Tree> {
        Ref::map(self.state.borrow(), |state| &state.tree)
    }

    pub fn is_durable(&self) -> bool {
        self.file.is_some()
    }

    pub fn is_elsewhere(&self) -> bool {
        self.state.borrow().is_elsewhere
    }

    pub fn epoch(&self) -> u32 {
        self.epoch.get()
    }

    pub fn session_id(&self) -> Rc<str> {
        self.state.borrow().session_id.clone()
    }

    pub fn damage(&self) -> Vec<Damage> {
        self.state.borrow().damage.clone()
    }

    /// The active branch, with the replies that were cut short.
    pub fn shown(&self) -> Vec<Rc<Message>> {
        self.shown_since(&mut Bookmark::default()).1
    }

    /// How many of [`Self::shown`] are as they were at `mark`, and the rest. Moves the mark on.
    pub fn shown_since(&self, mark: &mut Bookmark) -> (usize, Vec<Rc<Message>>) {
        let state = self.state.borrow();
        let unwritten = || state.unwritten.iter().flat_map(|entries| entries.iter());
        let is_cleared = unwritten().any(|entry| matches!(entry, Entry::Head(None)));
        let id_at = |at| {
            let is_usable = !is_cleared && at >= state.preamble.len();
            Some(&state.tree.path_from(at).next().filter(|_| is_usable)?.id)
        };
        let (passed, unchanged) = mark.resume(state.preamble_changes, id_at);
        let written = state.tree.path_from(passed);
        let mut messages: Vec<_> = written.cloned().collect();
        let mut settled = messages.len();
        messages.extend(state.leftovers.iter().cloned());
        for entry in unwritten() {
            match entry {
                Entry::Message(message) => messages.push(message.clone()),
                Entry::Head(None) => messages.clear(),
                _ => {}
            }
        }
        let depth = passed + settled;
        if passed == 0 {
            let preamble = state.preamble_for(&messages);
            settled += preamble.len();
            messages.splice(..0, preamble);
        }
        mark.advance(depth, unchanged + settled, id_at);
        (unchanged, messages)
    }

    /// The message that is shown right after the head, though it is not written yet.
    pub fn next_message(&self) -> Option<Rc<Message>> {
        let state = self.state.borrow();
        let accepted = match state.unwritten.iter().find_map(|entries| entries.first()) {
            Some(Entry::Message(message)) => Some(message),
            _ => None,
        };
        state.leftovers.first().or(accepted).cloned()
    }

    pub fn messages(&self) -> Vec<Rc<Message>> {
        let mut messages = self.shown();
        messages.retain(|message| message.interrupted.is_none());
        messages
    }

    pub fn pending_approvals(&self) -> Vec<OpenCall> {
        let state = self.state.borrow();
        let mut accepted = state.unwritten.iter().flat_map(|entries| entries.iter());
        let is_superseded =
            accepted.any(|entry| is_question(entry) || matches!(entry, Entry::Head(None)));
        let calls = state.tree.open_calls().into_iter();
        calls
            .filter(|call| call.awaits_approval() && !is_superseded)
            .collect()
    }

    /// Gives the prompts that were not there before.
    pub fn set_preamble(&self, texts: Vec<Rc<str>>) -> Vec<Rc<Message>> {
        let old = std::mem::take(&mut self.state.borrow_mut().preamble);
        let mut added = Vec::new();
        let mut message_for = |text: Rc<str>| {
            old.iter()
                .find(|prompt| prompt.content == text)
                .cloned()
                .unwrap_or_else(|| {
                    let prompt = Rc::new(Message::new(Role::User, text, self.runtime.as_ref()));
                    added.push(prompt.clone());
                    prompt
                })
        };
        let preamble = texts.into_iter().map(&mut message_for).collect();
        self.state.borrow_mut().set_preamble(preamble);
        (self.tell)(News::Changed);
        added
    }

    /// Starts afresh with `messages`. A file keeps what it has, as another branch.
    pub fn restart(
        self: &Rc<Self>,
        messages: Vec<Message>,
        session_id: Option<Rc<str>>,
    ) -> Task<'static, ()> {
        self.epoch.set(self.epoch.get() + 1);
        let mut state = self.state.borrow_mut();
        state.set_preamble(Vec::new());
        if self.file.is_none() {
            state.tree = Tree::default();
            state.session_id = session_id.unwrap_or(state.session_id.clone());
        }
        let with_free_id = |mut message: Message| {
            if state.tree.get(&message.id).is_some() {
                message.id = new_id(self.runtime.as_ref());
            }
            message.into()
        };
        let entries = [Entry::Head(None)]
            .into_iter()
            .chain(messages.into_iter().map(with_free_id))
            .collect();
        drop(state);
        self.write(entries)
    }

    /// Shows `entries` at once, and writes them all or none after those that came before. The write
    /// goes on whether or not the task is awaited.
    pub fn write(self: &Rc<Self>, entries: Vec<Entry>) -> Task<'static, ()> {
        let shown = self
            .file
            .as_ref()
            .map(|_| Rc::<[Entry]>::from(entries.as_slice()));
        self.state.borrow_mut().unwritten.extend(shown.clone());
        let written = self.enqueue(Box::new(|_| Ok(entries)), shown.is_some());
        if shown.is_some() {
            (self.tell)(News::Changed);
        }
        Box::pin(async { written.await.map(drop) })
    }

    /// As [`Self::write`], for entries that depend on the tree. Gives whether there were any.
    pub fn write_with(
        self: &Rc<Self>,
        decide: impl FnOnce(&Tree) -> Result<Vec<Entry>> + 'static,
    ) -> Task<'static, bool> {
        self.enqueue(Box::new(decide), false)
    }

    /// Moves the head without a write. The next message that is written makes it last.
    pub fn look_from(&self, id: Option<&str>) {
        self.state.borrow_mut().tree.move_head(id);
        (self.tell)(News::Changed);
    }

    fn enqueue(self: &Rc<Self>, decide: Decide, is_shown: bool) -> Task<'static, bool> {
        let (latch, outcome) = Latch::new();
        match &self.file {
            None => {
                let entries = self.entries_for(decide);
                latch.settle(entries.map(|(entries, is_needed)| {
                    self.apply(entries, 0);
                    is_needed
                }));
                (self.tell)(News::Changed);
            }
            Some(file) => {
                let (chat, place) = (self.clone(), file.order.join());
                let generation = file.generations.current();
                self.runtime.spawn(Box::pin(async move {
                    let _place = place.served().await;
                    let outcome = chat.write_to_file(decide, generation).await;
                    if is_shown {
                        chat.state.borrow_mut().unwritten.pop_front();
                    }
                    (chat.tell)(News::Changed);
                    latch.settle(outcome);
                }));
            }
        }
        outcome
    }

    /// Puts before the decided entries what must go first, and tells whether any were decided.
    fn entries_for(&self, decide: Decide) -> Result<(Vec<Entry>, bool)> {
        let state = self.state.borrow();
        let decided = decide(&state.tree)?;
        let mut entries: Vec<Entry> = state
            .leftovers
            .iter()
            .cloned()
            .map(Entry::Message)
            .collect();
        // A new question denies what waits for approval, unless it starts another branch.
        let mut on_this_branch = decided
            .iter()
            .take_while(|entry| !matches!(entry, Entry::Head(_)));
        if on_this_branch.any(is_question) {
            for call in state
                .tree
                .open_calls()
                .into_iter()
                .filter(OpenCall::awaits_approval)
            {
                let text = denial(Some("the user sent a new message instead."));
                let result = Message::new(Role::Tool, text, self.runtime.as_ref());
                entries.push(result.answering(call.id, Some(Outcome::Denied)).into());
            }
        }
        let is_needed = !decided.is_empty();
        entries.extend(decided);
        Ok((entries, is_needed))
    }

    fn apply(&self, entries: Vec<Entry>, end: u64) {
        let mut state = self.state.borrow_mut();
        state.leftovers.clear();
        for entry in entries {
            state.tree.apply(entry, end);
        }
    }
}

fn is_question(entry: &Entry) -> bool {
    matches!(entry, Entry::Message(message) if message.is_question())
}

pub fn uuid(runtime: &dyn Runtime) -> Rc<str> {
    let [a, b, c, d] = [(); 4].map(|()| runtime.random());
    let (version, variant) = (b & 0xfff | 0x4000, c >> 16 & 0x3fff | 0x8000);
    format!(
        "{a:08x}-{:04x}-{version:04x}-{variant:04x}-{:04x}{d:08x}",
        b >> 16,
        c & 0xffff
    )
    .into()
}
