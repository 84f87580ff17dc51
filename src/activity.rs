//! What a front end is doing, for its subscribers. It only counts changes: a snapshot is built when
//! someone asks for one, and then only in the parts that changed.

use std::{
    cell::{Ref, RefCell},
    rc::Rc,
};

use crate::{
    base::{
        error::{Error, Kind},
        value::Fragments,
    },
    model::reply::{Delta, Draft},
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

#[derive(Default)]
pub struct State {
    pub status: Status,
    pub draft: Option<Draft>,
    /// Why the last turn failed, unless it was aborted or [`Activity::take_error`] has it.
    pub error: Option<Error>,
    pub has_failed: bool,
    /// Each rises with a change: to anything, to the messages, and to another draft.
    pub version: u32,
    pub messages_version: u32,
    pub draft_number: u32,
    question: Option<Rc<str>>,
    is_held: bool,
    is_gathering: bool,
    /// The draft has grown, and subscribers have not been told.
    has_gathered: bool,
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

    pub fn has_draft(&self) -> bool {
        self.state().draft.is_some()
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
        self.change(|state| (state.status, state.draft) = (status, None));
    }

    /// As [`Self::enter`], when the change that follows at once will tell of it.
    pub fn enter_quietly(&self, status: Status) {
        self.quietly(|state| (state.status, state.draft) = (status, None));
    }

    /// Quietly, since the reasoning is about to become a message.
    pub fn clear_reasoning(&self) {
        self.quietly(|state| {
            state.draft_number += 1;
            state
                .draft
                .iter_mut()
                .for_each(|draft| draft.reasoning = Fragments::default());
        });
    }

    /// Quietly shows the content and reasoning that another tab has saved of its reply, or none.
    pub fn mirror(&self, saved: Option<(&str, &str)>) {
        if saved.is_none() && !self.has_draft() {
            return;
        }
        self.quietly(|state| {
            state.draft_number += 1;
            state.draft = saved.map(|(content, reasoning)| {
                let mut draft = Draft::default();
                draft.content.push(content);
                draft.reasoning.push(reasoning);
                draft
            });
        });
    }

    pub fn add_text(&self, text: &str, is_reasoning: bool) {
        if !text.is_empty() {
            self.extend_draft(|draft| {
                if is_reasoning {
                    &mut draft.reasoning
                } else {
                    &mut draft.content
                }
                .push(text);
            });
        }
    }

    pub fn add(&self, delta: &Delta) {
        match delta {
            Delta::Content(text) => self.add_text(text, false),
            Delta::Reasoning(text) => self.add_text(text, true),
            // Past the limit of calls, the draft stops growing and the reply is refused at its end.
            Delta::Call(call) => self.extend_draft(|draft| drop(draft.calls.add(call))),
        }
    }

    /// What `work` adds to the draft is told of by [`Self::tell_gathered`]. Nothing could be painted
    /// between the deltas of one network read, so they are one change.
    pub fn gathering<T>(&self, work: impl FnOnce() -> T) -> T {
        self.state.borrow_mut().is_gathering = true;
        let outcome = work();
        self.state.borrow_mut().is_gathering = false;
        outcome
    }

    pub fn tell_gathered(&self) {
        if self.state().has_gathered {
            self.tell();
        }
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
            state.status = Status::Idle;
            state.error = error
                .filter(|error| error.kind() != Some(Kind::Aborted))
                .cloned();
            state.has_failed = state.error.is_some();
            (state.draft, state.question, state.is_held) = (None, None, false);
        });
    }

    /// A turn that was begun during the load goes on.
    pub fn loaded(&self, error: Option<&Error>) {
        if self.state().status == Status::Loading {
            self.end(error);
        }
    }

    fn extend_draft(&self, extend: impl FnOnce(&mut Draft)) {
        self.quietly(|state| {
            state.has_gathered = true;
            state.status = Status::Streaming;
            state.draft_number += u32::from(state.draft.is_none());
            extend(state.draft.get_or_insert_default());
        });
        if !self.state().is_gathering {
            self.tell();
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
        self.state.borrow_mut().has_gathered = false;
        if !self.state().is_held {
            (self.notify)();
        }
    }
}
