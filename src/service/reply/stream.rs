//! A reply while it streams: its chunks, its checkpoints, and what is kept if it is cut short.

use std::{
    cell::{Cell, RefCell},
    future::pending,
    rc::Rc,
};

use super::{
    agent_steps::AgentSteps,
    files::attach_files,
    messages::{extend, messages_of, stored_fields},
};
use crate::{
    activity::{Draft, Status},
    base::{
        error::{Kind, Result},
        new_id,
        task::Task,
        value::{Record, is_text},
    },
    chat::{Entry, Message, Role, Usage},
    model::{
        reply::{Answer, Event, Handlers, Labels, Observer, Receiver, Reply, Retry, ServerResult},
        request::{Omitted, tool_names},
    },
    service::{
        Context,
        chunks::{ChunkType, RoundSummary, call_details},
        history::usage_entry,
        hooks,
        steps::Steps,
        turn::{Attempt, Turn},
    },
};

const CHECKPOINT_MS: u32 = 1000;

pub struct Stream {
    pub context: Context,
    attempt: Rc<Attempt>,
    pub(super) turn: Rc<Turn>,
    epoch: u32,
    reply: Rc<RefCell<Reply>>,
    /// Of the message that it will be.
    id: RefCell<Rc<str>>,
    /// How much of its content and reasoning is in checkpoints.
    saved: Cell<(usize, usize)>,
    /// A checkpoint has been written, or is being written.
    has_checkpoint: Cell<bool>,
    /// Read once for the deltas that arrive together.
    time: Cell<Option<f64>>,
    has_chunks: Cell<bool>,
    /// The entry for its request, until a write takes that along.
    usage: Cell<Option<Entry>>,
    pub(super) steps: RefCell<AgentSteps>,
}

impl Stream {
    pub fn open(steps: &Steps) -> Result<(Rc<Self>, Rc<Receiver>)> {
        let (app, service) = (&steps.context.app, &steps.context.service);
        let labels = if app.has_own_stream() {
            Labels::InPieces
        } else {
            Labels::Whole
        };
        let names = tool_names(&Record::new().with("tools", app.tool_definitions()?));
        let stream = Rc::new(Self {
            context: steps.context.clone(),
            attempt: steps.attempt.clone(),
            turn: steps.turn.clone(),
            epoch: service.chat.epoch(),
            reply: Rc::new(RefCell::new(Reply::new(labels, names))),
            id: RefCell::new(new_id(service.runtime.as_ref())),
            saved: Cell::default(),
            has_checkpoint: Cell::default(),
            time: Cell::default(),
            has_chunks: Cell::default(),
            usage: Cell::default(),
            steps: RefCell::new(AgentSteps::new(
                service.chat.tree().open_calls(),
                steps.turn,
            )),
        });
        service.hooks.begin_round();
        service.activity.enter_quietly(Status::Waiting);
        stream.show();
        service.activity.messages_changed();
        let receiver = Receiver::new(
            stream.reply.clone(),
            Handlers::default(),
            Some(stream.clone()),
        );
        Ok((stream, receiver))
    }

    /// Whether the chat is still the one that it answers.
    pub fn is_current(&self) -> bool {
        self.context.service.chat.epoch() == self.epoch
    }

    pub fn so_far(&self) -> Answer {
        self.reply
            .borrow_mut()
            .conclude(self.context.service.runtime.as_ref())
    }

    /// Notes what the request cost. One that ended before anything came was most likely refused, and is free.
    pub fn note_usage(&self, answer: &Answer) {
        let is_paid = self.has_chunks.get()
            || answer.finish.reason.is_some()
            || answer.usage.to_record().is_some();
        self.usage
            .set(is_paid.then(|| usage_entry(&self.attempt, answer.usage)));
    }

    /// Writes the messages together with the request's usage, which so needs no flush of its own.
    pub fn write(&self, messages: &[Rc<Message>]) -> Task<'static, ()> {
        let messages = messages.iter().cloned().map(Entry::Message);
        self.context
            .service
            .chat
            .write(self.usage.take().into_iter().chain(messages).collect())
    }

    /// The assistant's message with this text, after any that it extends.
    pub fn message(&self, text: &str, details: Record) -> Message {
        let extended = self.turn.extends.borrow().clone();
        let (text, mut details, mut attachments) = match extended {
            Some(old) => (
                format!("{}{text}", old.content),
                extend(&old, details),
                old.attachments.clone(),
            ),
            None => (text.to_owned(), details, Vec::new()),
        };
        let (service, options) = (&self.context.service, self.turn.options.borrow());
        attach_files(&mut details, &mut attachments, service.platform.as_ref());
        let aside = std::mem::take(&mut self.attempt.progress.borrow_mut().aside);
        let message = Message {
            attachments,
            echo: details.take("echo").as_record().cloned(),
            details: details.with_some(
                "aside",
                (aside != Usage::default()).then(|| aside.to_record()),
            ),
            ..Message::with_id(
                self.id.borrow().clone(),
                Role::Assistant,
                text.into(),
                service.runtime.now(),
            )
        };
        match options.is_empty() {
            true => message,
            false => service.with_options(message, &options),
        }
    }

    pub fn note_stored(&self, reply: Option<&Rc<Message>>) {
        self.turn.extends.take();
        self.turn.reply.replace(reply.cloned());
    }

    /// Emits the finish chunk and the summary, and gives the reason.
    pub fn finish_chunks(&self, answer: &Answer) -> Rc<str> {
        let (service, given) = (&self.context.service, answer.finish.reason.clone());
        let reason = given.clone().unwrap_or_else(|| {
            if answer.calls.is_empty() {
                "stop"
            } else {
                "tool_calls"
            }
            .into()
        });
        self.time.take();
        if given.is_some() || self.has_chunks.get() {
            let details = Record::new()
                .with_some("isArtificial", given.is_none().then_some(true))
                .with_some("truncated", (&*reason == "content_filter").then_some(true));
            self.emit(ChunkType::Finish, reason.clone(), details);
        }
        service.chunks.borrow_mut().summaries.push(RoundSummary {
            content: answer.content.clone(),
            reasoning: answer.reasoning.clone(),
            calls: answer.calls.len(),
            reason: reason.clone(),
            time: service.runtime.now(),
        });
        reason
    }

    /// Writes what is new about once a second, until it is dropped.
    pub async fn checkpoints<T>(&self) -> T {
        let service = &self.context.service;
        let at = service.runtime.now();
        while service.chat.is_durable() {
            service.runtime.sleep(CHECKPOINT_MS).await;
            let (id, saved) = (self.id.borrow().clone(), self.saved.get());
            let (entry, length) = {
                let reply = self.reply.borrow();
                let start = if saved == (0, 0) {
                    self.start()
                } else {
                    "".into()
                };
                let (content, reasoning) = (
                    format!("{start}{}", reply.content.since(saved.0)).into(),
                    reply.reasoning.since(saved.1).into(),
                );
                (
                    Entry::Draft {
                        id: id.clone(),
                        content,
                        reasoning,
                        at,
                        extends: self
                            .turn
                            .extends
                            .borrow()
                            .as_ref()
                            .map(|old| old.id.clone()),
                    },
                    (reply.content.as_str().len(), reply.reasoning.as_str().len()),
                )
            };
            self.has_checkpoint.update(|has| has || length != saved);
            // After a failure the same text is tried again. The reply's own write reports a lasting one.
            if length != saved
                && service.chat.write(vec![entry]).await.is_ok()
                && id == *self.id.borrow()
            {
                self.saved.set(length);
            }
        }
        pending().await
    }

    /// Keeps what the user saw, marked as interrupted, and any calls that the server ran or may have run.
    pub async fn keep_unfinished(&self, mut answer: Answer, with_reasoning: bool) -> Result<()> {
        let reasoning = if with_reasoning {
            answer.reasoning.clone()
        } else {
            "".into()
        };
        let (app, runtime) = (&self.context.app, self.context.service.runtime.as_ref());
        let is_agent = app.source().is_ok_and(|source| source.model.is_agent());
        let mut unknown = Vec::new();
        for call in std::mem::take(&mut answer.calls) {
            if answer.result_of(&call).is_none() {
                let is_whole = is_text(&call.arguments) && call.parse_arguments().is_ok();
                // A call that is held for approval has not run.
                let may_have_run = is_agent && is_whole && !answer.held.contains(&call.id);
                if !may_have_run || app.tool(&call.name)?.is_some() {
                    continue;
                }
                unknown.push(Rc::new(Message::unknown_outcome(&call, runtime)));
            }
            answer.calls.push(call);
        }
        let is_empty = answer.content.is_empty()
            && reasoning.is_empty()
            && answer.calls.is_empty()
            && !answer.has_files();
        if is_empty || !self.is_current() || self.attempt.is_filtered.get() {
            return self.discard().await;
        }
        answer.held.clear();
        let mut details = stored_fields(&answer, Omitted::default());
        // A model refuses half a signed thought, while an agent needs its own ids back.
        if !is_agent {
            details.take("echo");
        }
        let mut messages = match answer.calls.is_empty() {
            true => vec![Rc::new(Message {
                interrupted: Some(reasoning),
                ..self.message(&answer.content, details)
            })],
            false => messages_of(self, &answer, details)?,
        };
        messages.append(&mut unknown);
        self.note_stored(
            messages
                .iter()
                .find(|message| message.role == Role::Assistant),
        );
        self.context.service.activity.enter_quietly(Status::Waiting);
        self.write(&messages).await
    }

    /// Leaves nothing of it but its usage, not even in a checkpoint.
    pub async fn discard(&self) -> Result<()> {
        let (service, id) = (&self.context.service, self.id.borrow().clone());
        service.activity.enter(Status::Waiting);
        service.chat.settled().await;
        if self.has_checkpoint.get() || service.chat.tree().is_unwritten(&id) {
            service.chat.erase(vec![id]).await?;
        }
        match self.usage.take() {
            Some(usage) => service.chat.write(vec![usage]).await,
            None => Ok(()),
        }
    }

    /// The id of the reply under way, if the file has any of its text.
    pub(super) fn checkpointed_id(&self) -> Option<Rc<str>> {
        self.has_checkpoint.get().then(|| self.id.borrow().clone())
    }

    /// Goes on with another message.
    pub(super) fn begin_draft(&self) {
        self.id
            .replace(new_id(self.context.service.runtime.as_ref()));
        self.saved.take();
        self.has_checkpoint.take();
        self.show();
    }

    fn start(&self) -> Rc<str> {
        self.turn
            .extends
            .borrow()
            .as_ref()
            .map(|old| old.content.clone())
            .unwrap_or_default()
    }

    fn show(&self) {
        let draft = Draft {
            reply: self.reply.clone(),
            start: self.start(),
            is_structured: self.turn.options.borrow().output.is_some(),
            reasoning_from: 0,
        };
        self.context.service.activity.await_reply(draft);
    }

    fn emit(&self, kind: ChunkType, text: Rc<str>, details: Record) {
        let service = &self.context.service;
        let time = self.time.get().unwrap_or_else(|| service.runtime.now());
        self.time.set(Some(time));
        self.has_chunks.set(true);
        let chunk = service.chunks.borrow_mut().push(kind, text, details, time);
        hooks::fire_chunk(&self.context, &chunk);
    }
}

impl Observer for Stream {
    fn added(&self, event: &Event) -> Result<()> {
        match event {
            Event::Text(text) => self.emit(ChunkType::Content, text.clone(), Record::new()),
            Event::Reasoning(text) => self.emit(ChunkType::Reasoning, text.clone(), Record::new()),
            Event::Call(delta) => self.emit(
                ChunkType::Call,
                delta.call.arguments.clone(),
                call_details(delta),
            ),
            _ => {}
        }
        // After the hooks, so that text which one of them filters out is never shown.
        match self.attempt.is_filtered.get() {
            true => Ok(()),
            false => self.context.service.activity.added(event),
        }
    }

    /// Events may have been on their way when a hook interrupted.
    fn goes_on(&self) -> Result<()> {
        match self.attempt.is_aborted() {
            true => Err(Kind::Aborted.error("the reply was interrupted")),
            false => Ok(()),
        }
    }

    fn caught_up(&self) {
        self.time.take();
        self.context.service.activity.caught_up();
    }

    fn step_ended(&self) -> bool {
        self.store_step()
    }

    fn step_began(&self) {
        self.steps.borrow_mut().begin_step(&self.turn);
    }

    fn step_reset(&self) {
        self.take_back_step();
        self.context.service.hooks.begin_round();
        self.context.service.activity.messages_changed();
    }

    fn earlier_result(&self, result: ServerResult) {
        self.take_result(result);
    }

    fn retrying(&self, retry: Option<Retry>) {
        self.context.service.activity.retrying(retry);
    }
}
