//! What a front end is doing, for its subscribers. It only counts changes: a snapshot is built when
//! someone asks for one, and then only in the parts that changed.

use std::{
    cell::{Ref, RefCell},
    rc::Rc,
};

use crate::{
    base::{
        error::{Error, Kind, Result},
        value::{Record, Value},
    },
    model::reply::{Event, Observer, Reply, Retry},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Loading,
    Idle,
    /// For its turn, or for the model's first words.
    Waiting,
    Streaming,
    Tools,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Loading => "loading",
            Self::Idle => "idle",
            Self::Waiting => "waiting",
            Self::Streaming => "streaming",
            Self::Tools => "tools",
        }
    }
}

/// The reply under way.
#[derive(Clone, Default)]
pub struct Draft {
    pub reply: Rc<RefCell<Reply>>,
    /// The text that it goes on from.
    pub start: Rc<str>,
    /// Its text is JSON, to be shown as it arrives.
    pub is_structured: bool,
    /// How much of its reasoning has become a message.
    pub reasoning_from: usize,
}

#[derive(Default)]
pub struct State {
    pub status: Status,
    pub draft: Option<Draft>,
    /// It becomes the draft with its first words.
    awaited: Option<Draft>,
    pub retry: Option<Retry>,
    /// Of the running tools, by the id of their call.
    pub progress: Record,
    /// Why the last turn failed, unless it was aborted or [`Activity::take_error`] has it.
    pub error: Option<Error>,
    pub has_failed: bool,
    /// Each rises with a change: to the rest, to the draft's length, to the messages, and to another draft.
    pub version: u32,
    pub draft_version: u32,
    pub messages_version: u32,
    pub draft_number: u32,
    question: Option<Rc<str>>,
    is_held: bool,

    /// The draft has grown, and subscribers have not been told.
    has_grown: bool,
}

impl State {
    fn enter(&mut self, status: Status) {
        (self.status, self.draft, self.awaited, self.retry) = (status, None, None, None);
    }
}

/// How far a snapshot has come in a chat's messages, so that the next need not look at all of them.
#[derive(Default)]
pub struct Bookmark {
    generation: u32,
    /// Of the rows that are there to stay: how many were passed, and how many messages they gave.
    passed: usize,
    shown: usize,
    /// An allocation that only the last of those rows has.
    last: Option<Rc<str>>,
}

impl Bookmark {
    /// The rows to pass over and their messages, or none if the chat did more than grow.
    pub fn resume<'a>(
        &mut self,
        generation: u32,
        text_at: impl Fn(usize) -> Option<&'a Rc<str>>,
    ) -> (usize, usize) {
        let is_same = std::mem::replace(&mut self.generation, generation) == generation;
        match self
            .passed
            .checked_sub(1)
            .and_then(text_at)
            .zip(self.last.as_ref())
        {
            Some((now, then)) if is_same && Rc::ptr_eq(now, then) => (self.passed, self.shown),
            _ => (0, 0),
        }
    }

    pub fn advance<'a>(
        &mut self,
        passed: usize,
        shown: usize,
        text_at: impl Fn(usize) -> Option<&'a Rc<str>>,
    ) {
        (self.passed, self.shown) = (passed, shown);
        self.last = passed.checked_sub(1).and_then(text_at).cloned();
    }
}

pub struct Activity {
    state: RefCell<State>,
    /// May call back into the front end.
    notify: Box<dyn Fn()>,
}

impl Activity {
    pub fn new(notify: Box<dyn Fn()>) -> Rc<Self> {
        Rc::new(Self {
            state: RefCell::default(),
            notify,
        })
    }

    pub fn state(&self) -> Ref<'_, State> {
        self.state.borrow()
    }

    /// The user's message of the turn under way.
    pub fn question(&self) -> Option<Rc<str>> {
        self.state().question.clone()
    }

    /// For a host that must keep the error itself.
    pub fn take_error(&self) -> Option<Error> {
        self.state.borrow_mut().error.take()
    }

    pub fn begin(&self, question: Option<Rc<str>>) {
        self.change(|state| {
            state.status = Status::Waiting;
            state.question = question;
            (state.error, state.has_failed) = (None, false);
        });
    }

    /// Ends the draft, if there is one.
    pub fn enter(&self, status: Status) {
        self.enter_quietly(status);
        self.tell();
    }

    /// As [`Self::enter`], when the change that follows at once will tell of it.
    pub fn enter_quietly(&self, status: Status) {
        self.quietly(|state| state.enter(status));
    }

    /// The reply that the observer's events are about.
    pub fn await_reply(&self, draft: Draft) {
        self.quietly(|state| {
            state.draft_number += 1;
            state.draft = Some(draft.clone()).filter(|draft| !draft.start.is_empty());
            state.awaited = Some(draft);
        });
    }

    /// Quietly, since the reasoning is about to become a message.
    pub fn clear_reasoning(&self) {
        self.quietly(|state| {
            state.draft_number += 1;
            if let Some(draft) = &mut state.draft {
                draft.reasoning_from = draft.reply.borrow().reasoning.as_str().len();
            }
        });
    }

    /// Quietly shows the content and reasoning that another tab has saved of its reply, or none.
    pub fn mirror(&self, saved: Option<(&str, &str)>) {
        if saved.is_none() && self.state().draft.is_none() {
            return;
        }
        self.quietly(|state| {
            state.draft_number += 1;
            state.draft = saved.map(|(content, reasoning)| {
                let draft = Draft {
                    start: content.into(),
                    ..Draft::default()
                };
                draft.reply.borrow_mut().reasoning.push(reasoning);
                draft
            });
        });
    }

    /// `undefined` when the tool has ended.
    pub fn set_progress(&self, call_id: &str, progress: Value) {
        if self.state().progress.get(call_id).is_undefined() && progress.is_undefined() {
            return;
        }
        self.change(|state| {
            state.progress.take(call_id);
            if !progress.is_undefined() {
                state.progress.push(call_id.to_owned(), progress);
            }
        });
    }

    pub fn messages_changed(&self) {
        self.change(|state| {
            state.messages_version += 1;
            // Another front end's listener may read a snapshot before the turn has ended.
            if state.is_held {
                (state.draft, state.question) = (None, None);
            }
        });
    }

    /// Tells of no change until [`Self::end`].
    pub fn hold(&self) {
        self.state.borrow_mut().is_held = true;
    }

    pub fn end(&self, error: Option<&Error>) {
        self.change(|state| {
            state.enter(Status::Idle);
            state.error = error
                .filter(|error| error.kind() != Some(Kind::Aborted))
                .cloned();
            state.has_failed = state.error.is_some();
            (state.question, state.is_held) = (None, false);
        });
    }

    /// A turn that was begun during the load goes on.
    pub fn loaded(&self, error: Option<&Error>) {
        if self.state().status == Status::Loading {
            self.end(error);
        }
    }

    fn quietly(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.borrow_mut();
        change(&mut state);
        state.version = state.version.wrapping_add(1);
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        self.quietly(change);
        self.tell();
    }

    fn tell(&self) {
        self.state.borrow_mut().has_grown = false;
        if !self.state().is_held {
            (self.notify)();
        }
    }
}

impl Observer for Activity {
    fn added(&self, _: &Event) -> Result<()> {
        let state = &mut *self.state.borrow_mut();
        if let Some(draft) = state.awaited.take() {
            (state.status, state.draft) = (Status::Streaming, Some(draft));
            state.version = state.version.wrapping_add(1);
        }
        (state.draft_version, state.has_grown) = (state.draft_version.wrapping_add(1), true);
        Ok(())
    }

    /// Nothing could be painted between the deltas of one network read, so they are one change.
    fn caught_up(&self) {
        if self.state().has_grown {
            self.tell();
        }
    }

    fn step_reset(&self) {
        self.change(|state| state.draft_number += 1);
    }

    fn retrying(&self, retry: Option<Retry>) {
        self.change(|state| state.retry = retry);
    }
}
