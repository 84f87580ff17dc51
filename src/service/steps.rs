//! The steps of one attempt. A step is one request to the model, and the tools that its reply calls.

use std::rc::Rc;

use super::{
    Context, inbox,
    reply::stream_reply,
    schedule::Event,
    tools::Runner,
    turn::{Attempt, Progress, Turn},
};
use crate::{
    base::{error::Result, task::Task, value::Record},
    chat::{Message, OpenCall, Origin, Role, Usage},
};

const WRAP_UP: &str = "The limit on tool rounds has been reached. Call no more tools: say what has \
    been done and what remains, and answer as well as you can.";
const CUT_OFF: &str = "the reply was cut off, so this call was not run";

pub struct Steps<'a> {
    pub context: &'a Context,
    pub attempt: &'a Rc<Attempt>,
    pub turn: &'a Rc<Turn>,
}

impl Steps<'_> {
    /// With `resumes`, the turn's last step had calls that waited, so `stopWhen` has yet to be asked about it.
    pub async fn run(&self, resumes: bool) -> Result<()> {
        let Self {
            context,
            attempt,
            turn,
        } = self;
        let (service, tools) = (&context.service, Runner { context, attempt });
        let mut progress = Progress::of_last_turn(&service.chat.tree());
        // A reply that is being extended is not on the branch meanwhile.
        if let Some(extended) = &*turn.extends.borrow() {
            progress.usage.add(Usage::of_step(extended));
        }
        let mut next_step = progress.step;
        // Calls that were approved, or may be repeated, belong to the step before.
        attempt.progress.replace(Progress {
            step: next_step.saturating_sub(1),
            ..progress
        });
        turn.is_stopped.set(false);
        // A reply that was picked up brings the results of the calls that are open.
        if turn.replay.borrow().is_none() {
            tools.run_open_calls(None).await?;
        }

        let (mut round, mut has_results) = (0.0, resumes);
        while self.can_ask().await? && (round == 0.0 || !attempt.is_aborted()) {
            let is_step_whole = has_results && !service.chat.tree().has_open_calls();
            if is_step_whole && self.must_stop().await? {
                turn.is_stopped.set(true);
                break;
            }
            attempt.progress.borrow_mut().step = next_step;
            self.begin_step(round == 0.0).await?;
            let (epoch, is_last) = (service.chat.epoch(), attempt.is_wrapping_up.get());
            let is_over_limit = is_last || round >= context.app.settings()?.max_rounds;
            let Some(ending) = stream_reply(self, !is_over_limit).await? else {
                break;
            };
            if !ending.has_calls || is_last || service.chat.epoch() != epoch {
                break;
            }
            if is_over_limit {
                let notice = Message {
                    origin: Origin::System,
                    ..Message::new(Role::User, WRAP_UP, service.runtime.as_ref())
                };
                inbox::add(context, vec![Rc::new(notice)]).await?;
                attempt.is_wrapping_up.set(true);
            } else {
                tools
                    .run_open_calls(ending.is_cut.then_some(CUT_OFF))
                    .await?;
                if ending.is_cut {
                    break;
                }
            }
            (round, next_step, has_results) = (round + 1.0, next_step + 1, !is_over_limit);
        }
        Ok(())
    }

    /// Whether no call is in the way of the next request. Those that a remote agent is to run go along with it.
    async fn can_ask(&self) -> Result<bool> {
        let Self {
            context,
            attempt,
            turn,
        } = self;
        let (chat, app) = (&context.service.chat, &context.app);
        if !chat.tree().has_open_calls() || turn.replay.borrow().is_some() {
            return Ok(true);
        }
        let calls = chat.tree().open_calls();
        if !calls.iter().all(OpenCall::awaits_request) {
            return Ok(false);
        }
        // The app has changed to a model that cannot run them.
        if app.has_own_stream() || !app.source()?.model.is_agent() {
            for call in calls {
                Runner { context, attempt }.cancel_waiting(call).await?;
            }
        }
        Ok(true)
    }

    /// Lets steering messages join, and asks the app how the step is to go.
    async fn begin_step(&self, is_first: bool) -> Result<()> {
        let Self {
            context,
            attempt,
            turn,
        } = self;
        let service = &context.service;
        // A reply that is being extended or picked up must come next, and so must the results of approved calls.
        let is_bound = turn.extends.borrow().is_some()
            || turn.replay.borrow().is_some()
            || service.chat.tree().has_open_calls();
        let may_steer = !attempt.is_aborted() && !is_bound;
        let steering = match may_steer {
            true => inbox::steer(context, turn).await?,
            false => Vec::new(),
        };
        service.dispatch(Event::StepBegan { steering });
        let entry = turn
            .take_changes()
            .then(|| service.entry_for_head(&turn.options.borrow()));
        if let Some(entry) = entry.flatten() {
            service.chat.write(vec![entry]).await?;
        }
        if is_first {
            Runner { context, attempt }.renew_transient().await?;
            let messages = || {
                let messages = service.chat.messages();
                messages
                    .iter()
                    .map(|message| service.message_record(message))
                    .collect()
            };
            let prepared = self.ask_app(|| context.app.prepare(&messages, &attempt.signal()));
            attempt.prepared.replace(prepared.await?);
        }
        let settings = self.ask_app(|| context.app.prepare_step(&|| self.describe()));
        attempt.step.replace(settings.await?);
        Ok(())
    }

    async fn must_stop(&self) -> Result<bool> {
        self.ask_app(|| self.context.app.stop_when(&|| self.describe()))
            .await
    }

    /// Waits for one of the app's callbacks. After an interrupt it is not asked, or its answer is not waited for.
    async fn ask_app<T: Default>(&self, call: impl FnOnce() -> Task<'static, T>) -> Result<T> {
        if self.attempt.is_aborted() {
            return Ok(T::default());
        }
        let _calling = self.context.calling_tool();
        Ok(self
            .attempt
            .until_aborted(call())
            .await?
            .unwrap_or_default())
    }

    /// What `prepareStep` and `stopWhen` are told, but for the messages.
    fn describe(&self) -> Record {
        let progress = self.attempt.progress.borrow();
        Record::new()
            .with("step", progress.step)
            .with("usage", progress.usage.to_record())
            .with("request", self.turn.options.borrow().request.clone())
            .with("signal", self.attempt.signal())
    }
}
