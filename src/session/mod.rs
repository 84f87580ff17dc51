//! `PersistentAIChatSession`: asks the app's model for one turn at a time, and keeps each whole.

pub mod entity;
mod input;
pub mod message;
mod options;
mod request;
pub mod rows;
mod streaming;
mod turn;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

pub use options::{Lent, Options};

use crate::{
    activity::Activity,
    base::{
        error::{Kind, Result},
        task::{Jobs, Task},
        uuid,
        value::{Record, Value},
    },
    model::request::Lessons,
    session::{entity::ChatEntity, rows::View},
};

pub struct Session {
    entity: Rc<ChatEntity>,
    /// Empty means the entity's.
    system_prompt: Rc<str>,
    memory: bool,
    startup: Jobs<()>,
    busy: Cell<bool>,
    activity: Rc<Activity>,
    lessons: RefCell<Lessons>,
    /// The id by which a remote agent knows this session.
    thread_id: Rc<str>,
}

/// Frees the session when its turn ends, however that happens.
struct Claim(Rc<Session>);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.busy.set(false);
    }
}

impl Session {
    /// Starts loading at once. `entity` already has the store that `options` names.
    pub fn new(
        entity: Rc<ChatEntity>,
        options: &Options,
        lent: &Lent,
        activity: Rc<Activity>,
    ) -> Result<Rc<Self>> {
        if let Some(name) = &options.ai_name {
            entity.set_ai_name(&name.clone().into())?;
        }
        if let Some(name) = &options.file_name {
            entity.set_file_name(&name.clone().into())?;
        }
        let started: Task<()> = match lent.check() {
            Ok(()) => entity.attach(options.load_existing),
            Err(error) => Box::pin(async { Err(error) }),
        };
        entity.watch(&activity);
        let loading = activity.clone();
        let started = Box::pin(async move {
            let outcome = started.await;
            loading.loaded(outcome.as_ref().err());
            outcome
        });
        let startup = Jobs::new(());
        entity.runtime().spawn(startup.background(started));
        Ok(Rc::new(Self {
            thread_id: uuid(entity.runtime()),
            entity,
            system_prompt: options.system_prompt.clone(),
            memory: options.memory,
            startup,
            busy: Cell::new(false),
            activity,
            lessons: RefCell::default(),
        }))
    }

    pub fn entity(&self) -> &Rc<ChatEntity> {
        &self.entity
    }

    pub fn activity(&self) -> &Activity {
        &self.activity
    }

    pub async fn ready(&self) -> Result<()> {
        self.startup.settled().await
    }

    pub fn history(&self) -> Vec<Record> {
        self.entity.messages(self.prompt(), View::Session)
    }

    fn prompt(&self) -> Option<Rc<str>> {
        match self.system_prompt.is_empty() {
            true => self.entity.system_prompt(),
            false => Value::from(self.system_prompt.clone()).text(),
        }
    }

    fn claim(self: &Rc<Self>) -> Result<Claim> {
        match self.busy.replace(true) {
            false => Ok(Claim(self.clone())),
            true => Err(Kind::Busy.error("this session is in a turn; wait for it or abort it")),
        }
    }
}
