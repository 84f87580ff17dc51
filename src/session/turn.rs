//! A turn from input to commit. Any failure before the commit changes nothing.

use std::{cell::RefCell, rc::Rc};

use super::{
    Claim, Lent, Session,
    entity::{Binding, Extractor},
    input::{TurnInput, read_handlers},
    message::{CheckedReply, Input},
    request::TurnHistory,
    rows::{Author, Turn, check_answers, check_retention},
    streaming::Checked,
};
use crate::{
    activity::Draft,
    base::{
        error::{Error, Kind, Result},
        task::Task,
        value::{Record, Value},
    },
    files::Guard,
    model::{
        Message, Request, Role,
        reply::{self, Handlers, Labels, Receiver},
        request::{Asking, Lessons, tool_names},
    },
};

/// What a turn takes from the session before its first await, since the app may change it after.
struct Started {
    claim: Claim,
    lent: Lent,
    asked: TurnInput,
    ai_name: Option<Rc<str>>,
    entity_persist: Value,
}

impl Session {
    /// With `handlers`, it streams.
    pub fn send(
        self: &Rc<Self>,
        lent: Lent,
        input: Value,
        handlers: Option<Value>,
    ) -> Result<Task<'static, Record>> {
        let asked = TurnInput::for_send(input)?;
        let handlers = handlers.map(read_handlers).transpose()?;
        let turn = self.start(lent, asked)?;
        self.activity.begin(turn.asked.input.question.clone());
        Ok(Box::pin(async move {
            let outcome = turn.send(handlers).await;
            turn.end(outcome)
        }))
    }

    pub fn open(self: &Rc<Self>, lent: Lent, input: Value) -> Result<Task<'static, Record>> {
        let turn = self.start(lent, TurnInput::for_open(input)?)?;
        self.activity.begin(None);
        Ok(Box::pin(async move {
            let outcome = turn.open().await;
            turn.end(outcome)
        }))
    }

    fn start(self: &Rc<Self>, lent: Lent, asked: TurnInput) -> Result<Started> {
        Ok(Started {
            claim: self.claim()?,
            lent,
            asked,
            ai_name: Value::from(self.entity.ai_name()).text(),
            entity_persist: self.entity.persist(),
        })
    }
}

impl Started {
    async fn send(&self, handlers: Option<Handlers>) -> Result<Record> {
        let (session, entity) = (&self.claim.0, &self.claim.0.entity);
        self.abortable(Box::pin(session.ready())).await?;
        // Pending calls are reported before an abort.
        let chat = self.wait_for_chat().await;
        if matches!(
            chat.as_ref().map_err(Error::kind),
            Ok(_) | Err(Some(Kind::Aborted))
        ) {
            let answers = self.asked.input.answered_ids();
            check_answers(&entity.pending(), &answers)?;
            check_retention(&answers, self.asked.persist)?;
        }
        let (binding, _turn_lock) = chat?;
        self.asked.signal.check()?;

        let (answer, lessons) = entity
            .unless_swapped(&binding, Box::pin(self.ask(handlers.as_ref())))
            .await?;
        if let Some(on_tool_call) = handlers.and_then(|handlers| handlers.on_tool_call) {
            answer.deliver_calls(&on_tool_call).await?;
        }
        let reply = &answer.reply;
        let entity_is_on = self.entity_persist.is_truthy() && entity.persist().is_truthy();
        if !(self.asked.persist && entity_is_on) {
            return Ok(reply
                .result(self.ai_name.clone(), None)
                .with("retained", false));
        }

        let result = self.commit(&binding, &self.asked.input, reply).await?;
        session.lessons.replace(lessons);
        if session.memory && reply.first.calls.is_empty() {
            entity.remember_later(Extractor {
                model: (self.lent.model)(),
                options: self.options(),
            });
        }
        Ok(result.with("retained", true))
    }

    async fn open(&self) -> Result<Record> {
        const SWITCHED_OFF: &str =
            "an opening is always stored, so the entity's persist must be true";
        let (session, entity) = (&self.claim.0, &self.claim.0.entity);
        let check_persist = |persist: &Value| match persist.is_true() {
            true => Ok(()),
            false => Err(Kind::PersistenceUnavailable.error(SWITCHED_OFF)),
        };
        check_persist(&self.entity_persist)?;
        self.abortable(Box::pin(session.ready())).await?;
        check_persist(&entity.persist())?;
        let (binding, _turn_lock) = self.wait_for_chat().await?;
        self.asked.signal.check()?;
        if !entity.is_empty() {
            return Err(Kind::OpeningExists.error("the chat has begun, so it cannot be opened"));
        }

        let reply = entity
            .unless_swapped(&binding, Box::pin(self.ask(None)))
            .await?
            .0
            .reply;
        if reply.first.text.is_none() || !reply.first.calls.is_empty() {
            let problem = "an opening must be text, with no tool calls";
            return Err(Kind::InvalidOpeningResponse.error(problem));
        }
        if !entity.persist().is_true() {
            let result = Error::thrown(reply.result(self.ai_name.clone(), None).into());
            return Err(Kind::PersistenceUnavailable.caused_by(SWITCHED_OFF, result));
        }
        self.commit(&binding, &Input::default(), &reply).await
    }

    /// Frees the session first, so that a subscriber may start the next turn.
    fn end(self, outcome: Result<Record>) -> Result<Record> {
        let activity = self.claim.0.activity.clone();
        drop(self);
        activity.end(outcome.as_ref().err());
        outcome
    }

    async fn abortable<T>(&self, work: Task<'_, T>) -> Result<T> {
        let runtime = self.claim.0.entity.runtime();
        self.asked.signal.guard(runtime, work).await
    }

    async fn wait_for_chat(&self) -> Result<(Binding, Guard)> {
        let entity = &self.claim.0.entity;
        self.abortable(Box::pin(async {
            // A failed memory job is for `settleMemory` to report.
            let _ = entity.settle_memory().await;
            entity.begin_turn().await
        }))
        .await
    }

    async fn ask(&self, handlers: Option<&Handlers>) -> Result<(Checked, Lessons)> {
        let TurnInput {
            input,
            request,
            signal,
            ..
        } = &self.asked;
        request.check_tools()?;
        let context = self.abortable(Box::pin(self.context())).await?;
        signal.check()?;

        let (session, model, options) = (&self.claim.0, (self.lent.model)()?, self.options());
        let runtime = session.entity.runtime();

        let reply = Rc::new(RefCell::new(reply::Reply::new(
            Labels::Whole,
            tool_names(&options),
        )));
        session.activity.await_reply(Draft {
            reply: reply.clone(),
            ..Draft::default()
        });
        // The calls are delivered only once the reply is checked.
        let handlers = handlers.map(|given| {
            Handlers {
                on_tool_call: None,
                ..given.clone()
            }
            .for_request(options.get("id"), signal.clone(), runtime)
        });
        let receiver = Receiver::new(
            reply,
            handlers.clone().unwrap_or_default(),
            Some(session.activity.clone()),
        );
        let system = session
            .prompt()
            .map(|prompt| Message::new(Role::System, prompt));
        let thread = model.is_agent().then(|| session.thread_id.clone());
        let options = Record::new().with_some("threadId", thread).overlay(options);
        let asking = Asking {
            model: model.as_ref(),
            runtime,
            history: &TurnHistory::new(&session.entity, context, input)?,
            window: self.lent.context_window.as_ref(),
            request: Request {
                messages: Vec::from_iter(system),
                options,
                signal: signal.clone(),
                streams: handlers.is_some(),
                ..Request::default()
            },
            output: None,
            orphans: None,
            tells_rounds_as_text: false,
        };
        let mut lessons = session.lessons.borrow().clone();
        let checked = self
            .abortable(Box::pin(async {
                let (answer, omitted) = asking.ask(&mut lessons, &receiver).await?;
                Checked::read(answer, handlers.as_ref(), omitted.to_record()).await
            }))
            .await?;
        signal.check().map(|()| (checked, lessons))
    }

    fn options(&self) -> Record {
        self.lent
            .request
            .0
            .clone()
            .overlay(self.asked.request.0.clone())
    }

    async fn context(&self) -> Result<Option<Rc<str>>> {
        let (Some(builder), Some(question)) =
            (&self.lent.context_builder, &self.asked.input.question)
        else {
            return Ok(None);
        };
        let argument = Record::new()
            .with("input", question.clone())
            .with("history", self.claim.0.history())
            .with("signal", self.asked.signal.value());
        match builder.call(&Value::Undefined, &[argument.into()]).await? {
            context @ (Value::Undefined | Value::Null | Value::String(_)) => Ok(context.text()),
            _ => Err(Kind::BadInput.error("contextBuilder must return a string or nothing")),
        }
    }

    async fn commit(
        &self,
        binding: &Binding,
        input: &Input,
        reply: &CheckedReply,
    ) -> Result<Record> {
        let entity = &self.claim.0.entity;
        let timestamp = entity.runtime().now();
        let author = Author {
            name: self.ai_name.clone(),
            memory_excluded: false,
        };
        let turn = Turn::new(input, timestamp)
            .with_reply(&reply.first, author)
            .with_window(reply.window.clone());
        // The rows take the draft's place in one step.
        self.claim.0.activity.hold();
        entity.commit(binding, turn).await?;
        let stored_at = reply.first.text.as_ref().map(|_| timestamp);
        Ok(reply.result(self.ai_name.clone(), stored_at))
    }
}
