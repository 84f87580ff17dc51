//! The turn under way, and its attempt.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use futures_lite::future::or;

use super::{
    Abort, Platform, Prepared, StepSettings,
    options::{OptionChanges, TurnOptions},
};
use crate::{
    base::{
        error::Result,
        task::{Queue, Task, Trigger},
        value::Value,
    },
    chat::{Message, Tree, Usage},
    model::{Model, Purpose},
};

/// What the loop does for one question or one way of asking, through any resends.
#[derive(Default)]
pub struct Turn {
    pub options: RefCell<TurnOptions>,
    /// What the asks that have joined the turn change of its options, until its next step takes that in.
    pub changes: RefCell<Vec<OptionChanges>>,
    /// The reply that the next one extends.
    pub extends: RefCell<Option<Rc<Message>>>,
    /// What the turn's first request is for.
    pub purpose: RefCell<Purpose>,
    /// The reply that was picked up from a remote agent. It takes the place of the turn's first request.
    pub replay: RefCell<Option<Rc<dyn Model>>>,
    /// The last reply that the turn stored.
    pub reply: RefCell<Option<Rc<Message>>>,
    /// The id of the reply that was last checked against the output schema, and what came of that.
    pub checked: RefCell<Option<(Rc<str>, Result<Value>)>>,
    /// The depth of the chat when an ask last forced a call. Results before that do not count as that call's.
    pub forced_from: Cell<usize>,
    /// `stopWhen` ended its last attempt.
    pub is_stopped: Cell<bool>,
}

/// One pass from `beforeSend` to `afterSend`, which can be interrupted.
pub struct Attempt {
    controller: Box<dyn Abort>,
    pub interrupted: Trigger,
    /// A JSON hook interrupted it, so the reply under way is not kept.
    pub is_filtered: Cell<bool>,
    /// The round limit was reached, so the one request that is left allows no tools.
    pub is_wrapping_up: Cell<bool>,
    pub prepared: RefCell<Prepared>,
    /// What `prepareStep` gave for the step under way.
    pub step: RefCell<StepSettings>,
    pub progress: RefCell<Progress>,
    /// Calls that run side by side write one at a time, since each snapshot goes through all writes that are pending.
    pub writes: Queue,
    /// The text of this turn's transient results, by the ids of their messages.
    pub transient: RefCell<HashMap<Rc<str>, Rc<str>>>,
}

/// How far a turn has come.
#[derive(Clone, Default)]
pub struct Progress {
    /// The id of the turn's question, if it has one.
    pub question: Option<Rc<str>>,
    /// The number of the step under way, from 0.
    pub step: u64,
    pub usage: Usage,
    /// The part of `usage` that no reply holds yet, such as that of a summary.
    pub aside: Usage,
}

impl Turn {
    /// Takes in the changes of the asks that have joined. False if there were none.
    pub fn take_changes(&self) -> bool {
        let changes = self.changes.take();
        let options = changes
            .iter()
            .fold(self.options.take(), TurnOptions::changed);
        self.options.replace(options);
        !changes.is_empty()
    }
}

impl Progress {
    /// Reads it from the chat, so that it is the same after an approval, a reload or in another tab. The step is the next one.
    pub fn of_last_turn(tree: &Tree) -> Self {
        let mut progress = Self::default();
        for message in tree.last_turn() {
            progress.step += u64::from(message.ends_step());
            if message.ends_step() || message.interrupted.is_some() {
                progress.usage.add(Usage::of_step(message));
            }
            if message.starts_turn() {
                progress.question = Some(message.id.clone());
            }
        }
        progress
    }
}

impl Attempt {
    pub fn new(platform: &dyn Platform) -> Result<Rc<Self>> {
        Ok(Rc::new(Self {
            controller: platform.abort_controller()?,
            interrupted: Trigger::default(),
            is_filtered: Cell::new(false),
            is_wrapping_up: Cell::new(false),
            prepared: RefCell::default(),
            step: RefCell::default(),
            progress: RefCell::default(),
            writes: Queue::default(),
            transient: RefCell::default(),
        }))
    }

    pub fn signal(&self) -> Value {
        self.controller.signal()
    }

    pub fn is_aborted(&self) -> bool {
        self.interrupted.has_fired()
    }

    pub fn abort(&self) {
        if self.interrupted.fire() {
            self.controller.abort();
        }
    }

    /// `None` if it is interrupted first, whether or not `work` heeds the signal.
    pub async fn until_aborted<T>(&self, work: Task<'_, T>) -> Result<Option<T>> {
        let aborted = async {
            self.interrupted.fired().await;
            Ok(None)
        };
        or(aborted, async { work.await.map(Some) }).await
    }

    /// Whether the step under way offers the tool.
    pub fn offers(&self, tool: &str) -> bool {
        let step = self.step.borrow();
        let active = step.active_tools.as_ref();
        active.is_none_or(|names| names.iter().any(|name| **name == *tool))
    }
}
