//! The background jobs that keep a chat's memory note up to date.

use std::rc::Rc;

use super::{
    Binding, ChatEntity,
    note::{self, Progress},
};
use crate::{
    base::{
        error::{Kind, Result},
        task::Task,
        value::{Record, Value},
    },
    model::{Model, Request, request::ask_aside},
    store::{ChatLock, Purpose},
};
use futures_lite::future::or;

/// The next turn waits for a job, so a model that hangs must not hold it for long.
const TIME_LIMIT_MS: u32 = 30_000;

/// Who is asked for the note, and the options of the turn that it follows.
pub struct Extractor {
    pub model: Result<Rc<dyn Model>>,
    pub options: Record,
}

/// A new note, and how much of the chat it was made from.
struct Update {
    note: Record,
    rows: usize,
}

impl ChatEntity {
    /// The stored note. It does not wait for jobs, so a job's own request may ask for it.
    pub async fn memory(&self) -> Result<Option<Rc<str>>> {
        let file = self.bind()?.file;
        let note = file.store().note(file.name()).await?;
        Ok(note.and_then(|note| note.get("memory").text()))
    }

    /// Runs a job after the writes and jobs that are under way, and gives its outcome.
    pub fn remember_now(self: &Rc<Self>, extractor: Extractor) -> Task<'static, Value> {
        let entity = self.clone();
        let written = self.in_order(async |_, binding| Ok(binding.clone()));
        Box::pin(async move {
            let job = entity.job(written.await, extractor);
            entity.memory_jobs.enqueue(job).await
        })
    }

    pub fn remember_later(self: &Rc<Self>, extractor: Extractor) {
        let job = self.job(self.bind(), extractor);
        self.runtime.spawn(self.memory_jobs.background(job));
    }

    /// Waits for the jobs, those of unfinished writes too, and gives the outcome of the last.
    pub async fn settle_memory(&self) -> Result<Value> {
        drop(self.io.join().served().await);
        self.memory_jobs.settled().await
    }

    fn job(
        self: &Rc<Self>,
        binding: Result<Binding>,
        extractor: Extractor,
    ) -> Task<'static, Value> {
        let entity = self.clone();
        Box::pin(async move {
            let time_out = async {
                entity.runtime.sleep(TIME_LIMIT_MS).await;
                let problem = format!("the memory request took more than {TIME_LIMIT_MS} ms");
                Err(Kind::MemoryTimeout.error(problem))
            };
            // Only the asking is timed. A write that has begun must keep its lock until it ends.
            let binding = binding?;
            let asked = async {
                let lock = binding.file.lock(ChatLock::Memory);
                Ok((lock.await?, entity.ask_for_note(&binding, extractor).await?))
            };
            match or(asked, time_out).await? {
                (_lock, Some(update)) => entity.store_note(&binding, update).await,
                (_, None) => Ok(false.into()),
            }
        })
    }

    async fn ask_for_note(&self, binding: &Binding, ask: Extractor) -> Result<Option<Update>> {
        let previous = binding.file.store().note(binding.file.name()).await?;
        if self.check(binding).is_err() || !self.persist().is_truthy() {
            return Ok(None);
        }
        let timestamp = self.runtime.now();
        let (messages, rows) = {
            let state = self.state.borrow();
            let rows = state.conversation.rows();
            (
                note::request(rows, previous.as_ref(), state.noted),
                rows.len(),
            )
        };
        let Some(messages) = messages else {
            return Ok(None);
        };
        let turn = Request {
            options: ask.options,
            ..Request::default()
        };
        let (answer, _) =
            ask_aside(ask.model?.as_ref(), self.runtime.as_ref(), &turn, messages).await?;
        let memory = answer.as_deref().and_then(note::unquoted);
        Ok(memory.map(|memory| {
            let note = Record::new()
                .with("memory", memory)
                .with("source_chat", binding.file.name().clone())
                .with("timestamp", timestamp);
            Update { note, rows }
        }))
    }

    async fn store_note(&self, binding: &Binding, update: Update) -> Result<Value> {
        let Update { note, rows } = update;
        // With the chat open, so that a note cannot outlive a chat that is being deleted.
        let file = match self.open(binding, Purpose::Follow).await {
            Err(error) if error.kind() == Some(Kind::TransactionSettled) => return Ok(false.into()),
            open => open?,
        };
        let stored = file.set_note(note).await?;
        if stored != false.into() && self.check(binding).is_ok() {
            self.state.borrow_mut().noted = Progress::noted(rows);
        }
        Ok(stored)
    }
}
