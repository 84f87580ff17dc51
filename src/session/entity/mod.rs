//! `ChatEntity`: a conversation bound to its file.

mod adders;
mod memory;
mod note;
mod saving;

use std::{
    cell::RefCell,
    collections::VecDeque,
    rc::{Rc, Weak},
};

pub use memory::Extractor;
pub use saving::Binding;

use crate::{
    activity::Activity,
    base::{
        error::{Kind, Result},
        ports::Runtime,
        sort_by,
        task::{Jobs, Queue},
        value::{Record, Value, is_text},
    },
    chat::Damage,
    session::rows::{Conversation, Origin, StoredRow, Turn, View},
    store::{ChatStore, Follower},
};

/// Gives the store of an entity that was given none. It is asked on first use.
pub type DefaultStore = Box<dyn Fn() -> Result<Rc<dyn ChatStore>>>;

pub struct ChatEntity {
    runtime: Rc<dyn Runtime>,
    default_store: DefaultStore,
    /// Never borrowed across an await or a call into the app, which may call back.
    state: RefCell<EntityState>,
    /// Orders this entity's reads and writes.
    io: Queue,
    memory_jobs: Jobs<Value>,
    /// Of the sessions that are bound to it.
    watchers: RefCell<Vec<Weak<Activity>>>,
}

#[derive(Default)]
struct EntityState {
    file_name: Rc<str>,
    store: Option<Rc<dyn ChatStore>>,
    /// Any value: Arcane goes by truthiness, but `open` wants exactly `true`.
    persist: Value,
    ai_name: Rc<str>,
    /// The app's prompt, which is never stored and comes before one found in the file.
    prompt: Option<Rc<str>>,
    conversation: Conversation,
    /// Turns that adders accepted and have yet to write. Readers already see them.
    accepted: VecDeque<Rc<Turn>>,
    /// `None` until it is first needed.
    file: Option<Rc<Follower>>,
    /// The read under way is the app's own `load`, which replaces every row.
    is_reloading: bool,
    /// Assigned messages changed or dropped rows that are in the file.
    diverged: bool,
    /// The saved rows are those of another file, and this one has yet to be read.
    has_moved: bool,
    /// What the app assigned to `saved`, until the next change.
    saved: Option<bool>,
    /// Rises when the rows or the file are swapped, which voids the work begun before.
    generation: u32,
    noted: note::Progress,
}

impl EntityState {
    fn renew(&mut self) {
        self.generation += 1;
        self.accepted.clear();
        self.saved = None;
        self.noted = note::Progress::default();
    }

    /// If the new file is empty, the rows are saved to it with the next write. If not, they give way to its own.
    fn move_file(&mut self) {
        self.has_moved = self.conversation.unsaved().len() < self.conversation.rows().len();
        if !self.has_moved {
            self.conversation.mark_all_unsaved();
        }
        self.file = None;
        self.diverged = false;
        self.renew();
    }

    fn pending(&self) -> &[Rc<str>] {
        match self.accepted.back() {
            Some(turn) => turn.pending(),
            None => self.conversation.pending(),
        }
    }
}

pub fn new_file_name(runtime: &dyn Runtime) -> Rc<str> {
    let [a, b, c, d] = [(); 4].map(|()| runtime.random());
    format!("chat-{}-{a}-{b}-{c}-{d}.jsonl", runtime.now() as u64).into()
}

impl ChatEntity {
    pub fn new(prompt: &str, runtime: Rc<dyn Runtime>, default_store: DefaultStore) -> Rc<Self> {
        let state = EntityState {
            file_name: new_file_name(runtime.as_ref()),
            persist: true.into(),
            prompt: is_text(prompt).then(|| prompt.into()),
            ..EntityState::default()
        };
        Rc::new(Self {
            runtime,
            default_store,
            state: RefCell::new(state),
            io: Queue::default(),

            memory_jobs: Jobs::new(false.into()),
            watchers: RefCell::default(),
        })
    }

    pub fn runtime(&self) -> &dyn Runtime {
        self.runtime.as_ref()
    }

    pub fn file_name(&self) -> Rc<str> {
        self.state.borrow().file_name.clone()
    }

    pub fn set_file_name(&self, name: &Value) -> Result<()> {
        let name = name.as_str().filter(|name| !name.is_empty());
        let name =
            name.ok_or_else(|| Kind::BadInput.error("fileName must be a nonempty string"))?;
        let mut state = self.state.borrow_mut();
        if *state.file_name != *name {
            state.file_name = name.into();
            state.move_file();
            drop(state);
            self.rows_changed();
        }
        Ok(())
    }

    pub fn set_store(&self, store: Rc<dyn ChatStore>) {
        let old = self.state.borrow_mut().store.replace(store.clone());
        if old.is_some_and(|old| !old.is(store.as_ref())) {
            self.state.borrow_mut().move_file();
        }
    }

    pub fn persist(&self) -> Value {
        self.state.borrow().persist.clone()
    }

    pub fn set_persist(&self, persist: Value) {
        self.state.borrow_mut().persist = persist;
    }

    pub fn ai_name(&self) -> Rc<str> {
        self.state.borrow().ai_name.clone()
    }

    pub fn set_ai_name(&self, name: &Value) -> Result<()> {
        let name = name.as_str();
        let name = name.ok_or_else(|| Kind::BadInput.error("aiName must be a string"))?;
        self.state.borrow_mut().ai_name = name.into();
        Ok(())
    }

    pub fn saved(&self) -> bool {
        let state = self.state.borrow();
        let all_written = state.accepted.is_empty() && state.conversation.unsaved().is_empty();
        state
            .saved
            .unwrap_or(all_written && !state.diverged && !state.has_moved)
    }

    pub fn set_saved(&self, saved: &Value) -> Result<()> {
        let Value::Bool(saved) = saved else {
            return Err(Kind::BadInput.error("saved must be true or false"));
        };
        self.state.borrow_mut().saved = Some(*saved);
        Ok(())
    }

    pub fn system_prompt(&self) -> Option<Rc<str>> {
        let state = self.state.borrow();
        state.prompt.clone().or(state.conversation.system.clone())
    }

    pub fn messages(&self, system: Option<Rc<str>>, view: View) -> Vec<Record> {
        self.look(|conversation| conversation.messages(system, view))
    }

    pub fn transcript(&self) -> Vec<Record> {
        self.look(Conversation::transcript)
    }

    /// Rises when the rows or the file are swapped.
    pub fn generation(&self) -> u32 {
        self.state.borrow().generation
    }

    pub fn is_empty(&self) -> bool {
        self.look(|conversation| conversation.rows().is_empty())
    }

    pub fn damage(&self) -> Vec<Damage> {
        let mut damage = self.state.borrow().conversation.damage().to_vec();
        sort_by(&mut damage, |a, b| a.line.cmp(&b.line));
        damage
    }

    pub fn pending(&self) -> Vec<Rc<str>> {
        self.state.borrow().pending().to_vec()
    }

    /// Replaces the rows in memory. The file is never rewritten.
    pub fn set_messages(&self, messages: Value) -> Result<()> {
        let messages = messages.snapshot()?.into_array()?;
        let messages = messages.ok_or_else(|| Kind::BadInput.error("messages must be an array"))?;
        let rows = messages.into_iter().map(|row| StoredRow::read(Ok(row)));
        let mut assigned = Conversation::default();
        assigned.extend((0..).zip(rows).collect(), Origin::App);
        if let Some(Damage { line, reason }) = assigned.damage().first() {
            let problem = format!("messages[{line}] does not fit the chat: {reason}");
            return Err(Kind::IncoherentPersistence.error(problem));
        }
        let mut state = self.state.borrow_mut();
        state.diverged |= !assigned.continue_from(&state.conversation);
        state.prompt = assigned.system.take();
        state.conversation = assigned;
        state.renew();
        drop(state);
        self.rows_changed();
        Ok(())
    }

    pub fn watch(&self, activity: &Rc<Activity>) {
        let mut watchers = self.watchers.borrow_mut();
        watchers.retain(|watcher| watcher.strong_count() > 0);
        watchers.push(Rc::downgrade(activity));
    }

    /// Subscribers run at once, so the state must not be borrowed.
    fn rows_changed(&self) {
        let watchers = self.watchers.borrow().clone();
        for watcher in watchers.iter().filter_map(Weak::upgrade) {
            watcher.messages_changed();
        }
    }

    /// Reads the conversation as it will be once the accepted turns are written.
    pub fn look<T>(&self, read: impl FnOnce(&Conversation) -> T) -> T {
        let state = self.state.borrow();
        if state.accepted.is_empty() {
            return read(&state.conversation);
        }
        let mut expected = state.conversation.clone();
        for turn in &state.accepted {
            expected.apply(Turn::clone(turn));
        }
        read(&expected)
    }
}
