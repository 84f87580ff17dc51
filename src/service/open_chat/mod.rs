//! The chat that a service has open: a tree of messages and an inbox, kept in memory alone or also in a file.

mod claims;
mod file;
mod state;
mod tail;
mod turn_lock;
mod writes;

use std::{
    cell::{Cell, Ref, RefCell},
    rc::Rc,
};

pub use file::ChatLog;
use state::ChatState;
use tail::Tail;
pub use tail::not_loaded;
pub use turn_lock::TurnGuard;

use crate::{
    activity::Bookmark,
    base::{Buffer, error::Result, new_id, ports::Runtime, uuid},
    chat::{Damage, Entry, Message, OpenCall, Queued, Role, Tree},
};

/// What the chat's owner is told.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChatChange {
    Updated,
    /// The file was deleted or replaced during this tab's turn.
    Gone,
}

pub struct Chat {
    runtime: Rc<dyn Runtime>,
    file: Option<ChatLog>,
    /// Never borrowed across an await or a call into the app.
    state: RefCell<ChatState>,
    /// Rises when the chat starts afresh, which voids a reply that was begun before.
    epoch: Cell<u32>,
    /// Where this tab's last write left the head.
    own_head: RefCell<Option<Rc<str>>>,
    tell: Box<dyn Fn(ChatChange)>,
}

impl Chat {
    /// With `last`, it shows only that many of the last messages, and reads no more of its file than it must.
    pub fn new(
        runtime: Rc<dyn Runtime>,
        mut file: Option<ChatLog>,
        last: Option<usize>,
        tell: Box<dyn Fn(ChatChange)>,
    ) -> Rc<Self> {
        if let Some(file) = &mut file {
            file.tail = last.map(Tail::new);
        }
        let mut state = ChatState {
            session_id: uuid(runtime.as_ref()),
            last,
            ..ChatState::default()
        };
        state.contents.tree.standing.token = new_id(runtime.as_ref());
        Rc::new(Self {
            runtime,
            file,
            state: RefCell::new(state),
            epoch: Cell::new(0),
            own_head: RefCell::default(),
            tell,
        })
    }

    pub fn tree(&self) -> Ref<'_, Tree> {
        Ref::map(self.state.borrow(), |state| &state.contents.tree)
    }

    pub fn is_durable(&self) -> bool {
        self.file.is_some()
    }

    /// The name of its file, if it has one.
    pub fn name(&self) -> Option<Rc<str>> {
        self.file.as_ref().map(|file| file.follower.name().clone())
    }

    pub fn is_elsewhere(&self) -> bool {
        self.state.borrow().is_elsewhere
    }

    pub fn epoch(&self) -> u32 {
        self.epoch.get()
    }

    pub fn session_id(&self) -> Rc<str> {
        let state = self.state.borrow();
        let stored = state
            .contents
            .header
            .as_ref()
            .map(|header| &header.session_id);
        stored
            .filter(|id| !id.is_empty())
            .unwrap_or(&state.session_id)
            .clone()
    }

    pub fn damage(&self) -> Result<Vec<Damage>> {
        self.check_whole("damage()")?;
        Ok(self.state.borrow().contents.damage.clone())
    }

    /// Fails, in the name of `what`, unless the whole file has been read.
    pub fn check_whole(&self, what: &str) -> Result<()> {
        match self.tree().is_whole() {
            true => Ok(()),
            false => Err(not_loaded(what)),
        }
    }

    /// The active branch, with the replies that were cut short.
    pub fn shown(&self) -> Vec<Rc<Message>> {
        self.shown_since(&mut Bookmark::default()).1
    }

    /// How many of [`Self::shown`] are as they were at `mark`, and the rest. Moves the mark on.
    pub fn shown_since(&self, mark: &mut Bookmark) -> (usize, Vec<Rc<Message>>) {
        let state = self.state.borrow();
        state.shown_since(state.view_start(), mark)
    }

    pub fn messages(&self) -> Vec<Rc<Message>> {
        let mut messages = self.shown();
        messages.retain(|message| message.interrupted.is_none());
        messages
    }

    /// All messages of the active branch that have been read, and not only those that are shown.
    pub fn loaded_messages(&self) -> Vec<Rc<Message>> {
        let (_, mut messages) = self.state.borrow().shown_since(0, &mut Bookmark::default());
        messages.retain(|message| message.interrupted.is_none());
        messages
    }

    pub fn inbox(&self) -> Vec<Queued> {
        self.state.borrow().inbox()
    }

    /// The message that is shown right after the head, though it is not written yet.
    pub fn next_message(&self) -> Option<Rc<Message>> {
        let state = self.state.borrow();
        let accepted = match state.accepted().find(|entry| {
            !matches!(
                entry,
                Entry::Queued(_) | Entry::Request(_) | Entry::Usage(_)
            )
        }) {
            Some(Entry::Message(message)) => Some(message),
            _ => None,
        };
        state.leftovers.first().or(accepted).cloned()
    }

    /// The ids of a message and its alternatives, oldest first. `None` unless it is written or comes next,
    /// and the message before it was read.
    pub fn versions(&self, id: &str) -> Option<Vec<Rc<str>>> {
        let tree = self.tree();
        let of_next =
            || tree.versions_of_next(self.next_message().filter(|next| *next.id == *id)?.as_ref());
        tree.versions(id).or_else(of_next)
    }

    /// The last message of the active branch. It may be one that a crash left, which goes into the next write.
    pub fn last_written(&self) -> Option<Rc<Message>> {
        let state = self.state.borrow();
        let last = state.leftovers.last();
        last.or(state.contents.tree.path().next_back()).cloned()
    }

    /// `None` unless the chat ends with a whole answer.
    pub fn last_answer(&self) -> Option<Rc<Message>> {
        self.last_written().filter(|last| last.is_answer())
    }

    pub fn was_answered_elsewhere(&self) -> bool {
        self.last_answer()
            .is_some_and(|last| self.own_head.borrow().as_ref() != Some(&last.id))
    }

    /// The calls without a result, as readers see them.
    pub fn open_calls(&self) -> Vec<OpenCall> {
        self.unless_leaving(self.tree().open_calls())
    }

    /// The calls that wait for a person, the app or a claim, as readers see them.
    pub fn waiting_calls(&self) -> Vec<OpenCall> {
        self.unless_leaving(self.tree().waiting_calls())
    }

    fn unless_leaving(&self, calls: Vec<OpenCall>) -> Vec<OpenCall> {
        match calls.is_empty() || self.state.borrow().is_leaving_calls() {
            true => Vec::new(),
            false => calls,
        }
    }

    pub fn has_preamble(&self) -> bool {
        !self.state.borrow().preamble.is_empty()
    }

    /// The prompt files that come before the written messages.
    pub fn preamble(&self) -> Vec<Rc<Message>> {
        let state = self.state.borrow();
        state.preamble_for(
            &state
                .contents
                .tree
                .path()
                .take(state.preamble.len())
                .cloned()
                .collect::<Vec<_>>(),
        )
    }

    /// Gives the prompts that were not there before.
    pub fn set_preamble(&self, texts: Vec<Rc<str>>) -> Vec<Rc<Message>> {
        let old = std::mem::take(&mut self.state.borrow_mut().preamble);
        let mut added = Vec::new();
        let message_for = |text: Rc<str>| {
            old.iter()
                .find(|prompt| prompt.content == text)
                .cloned()
                .unwrap_or_else(|| {
                    let prompt = Rc::new(Message::new(Role::User, text, self.runtime.as_ref()));
                    added.push(prompt.clone());
                    prompt
                })
        };
        let preamble = texts.into_iter().map(message_for).collect();
        self.state.borrow_mut().set_preamble(preamble);
        (self.tell)(ChatChange::Updated);
        added
    }

    /// Moves the head down to where no message follows it. Only call it between turns.
    pub fn rest(&self) {
        self.state.borrow_mut().take_over();
        (self.tell)(ChatChange::Updated);
    }

    /// Moves the head without a write. The next message that is written makes it last.
    pub fn look_from(&self, id: Option<&str>) {
        self.state.borrow_mut().contents.tree.move_head(id);
        (self.tell)(ChatChange::Updated);
    }

    /// `None` if it is not there.
    pub async fn attachment(&self, id: &str) -> Result<Option<Rc<dyn Buffer>>> {
        if let Some(file) = &self.file
            && let Some(stored) = file.follower.store().attachment(id).await?
        {
            return Ok(Some(stored.0));
        }
        let in_memory = |message: Rc<Message>| {
            let mut files = message.attachments.iter().filter(|file| *file.id == *id);
            files.find_map(|file| file.content.borrow().clone())
        };
        let queued = self.inbox().into_iter().map(|queued| queued.message);
        Ok(self
            .loaded_messages()
            .into_iter()
            .chain(queued)
            .find_map(in_memory))
    }
}
