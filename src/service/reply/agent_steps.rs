//! What a remote agent finishes while its reply goes on: the calls that were approved for it, and steps with tools
//! of its own. Each is stored at once, since it has happened whatever becomes of the rest.

use std::rc::Rc;

use super::{
    Stored,
    messages::{messages_of, server_result, stored_fields},
    stream::Stream,
};
use crate::{
    base::{
        error::{Error, Result},
        new_id,
        task::Task,
    },
    chat::{Message, OpenCall, Role},
    model::{reply::ServerResult, request::Omitted, transport::Failure},
    service::{hooks, turn::Turn},
};

#[derive(Default)]
pub struct AgentSteps {
    /// The approved calls that have no stored result, each with any result that has come.
    approved: Vec<(OpenCall, Option<ServerResult>)>,
    /// The messages whose hooks have yet to run, and the writes of them.
    written: Vec<(Stored, Task<'static, ()>)>,
    /// The ids of the messages that a reset would take back.
    of_this_step: Vec<Rc<str>>,
    /// The turn's last reply, and the reply that it extended, when the agent's step began.
    before_step: [Option<Rc<Message>>; 2],
}

impl AgentSteps {
    pub fn new(open_calls: Vec<OpenCall>, turn: &Turn) -> Self {
        let mut steps = Self {
            approved: open_calls.into_iter().map(|call| (call, None)).collect(),
            ..Self::default()
        };
        steps.begin_step(turn);
        steps
    }

    pub fn begin_step(&mut self, turn: &Turn) {
        self.of_this_step.clear();
        self.before_step = [turn.reply.borrow().clone(), turn.extends.borrow().clone()];
    }
}

impl Stream {
    /// Stores the reply so far as a step of its own. False if that is not possible.
    pub(super) fn store_step(&self) -> bool {
        let answer = self.so_far();
        let Ok(messages) = messages_of(self, &answer, stored_fields(&answer, Omitted::default()))
        else {
            return false;
        };
        self.close_approved(None);
        self.note_stored(
            messages
                .iter()
                .find(|message| message.role == Role::Assistant),
        );
        self.begin_draft();
        let ids = messages.iter().map(|message| message.id.clone());
        self.steps.borrow_mut().of_this_step.extend(ids);
        self.write_step(messages);
        true
    }

    /// Erases all that was stored of the step under way.
    pub(super) fn take_back_step(&self) {
        let mut steps = self.steps.borrow_mut();
        let mut ids = std::mem::take(&mut steps.of_this_step);
        let is_kept = |messages: &Stored| messages.iter().all(|message| !ids.contains(&message.id));
        steps.written.retain(|(messages, _)| is_kept(messages));
        let [reply, extends] = steps.before_step.clone();
        drop(steps);
        self.turn.reply.replace(reply);
        self.turn.extends.replace(extends);
        ids.extend(self.checkpointed_id());
        self.begin_draft();
        if !ids.is_empty() {
            let erased = self.context.service.chat.erase(ids);
            self.steps.borrow_mut().written.push((Vec::new(), erased));
        }
    }

    pub(super) fn take_result(&self, result: ServerResult) {
        let mut steps = self.steps.borrow_mut();
        let Some(at) = steps
            .approved
            .iter()
            .position(|(call, _)| call.call.id == result.call_id)
        else {
            return;
        };
        let (call, _) = steps.approved.remove(at);
        // No message can go before a reply that has checkpoints, until that reply is stored.
        if self.checkpointed_id().is_some() {
            return steps.approved.push((call, Some(result)));
        }
        drop(steps);
        let message = server_result(&self.context.service, &call.call, &result);
        self.write_step(vec![Rc::new(message)]);
    }

    /// Gives a result to each approved call that was sent. `error` is what the request ended with.
    pub(super) fn close_approved(&self, error: Option<&Error>) {
        let (chat, runtime) = (
            &self.context.service.chat,
            self.context.service.runtime.as_ref(),
        );
        let status = error.and_then(|error| Failure::classify(error).1);
        let close = |(call, result): (OpenCall, Option<ServerResult>)| {
            let call = chat
                .tree()
                .still_open(&call)
                .filter(|call| call.facts.started.is_some())?;
            Some(Rc::new(match (result, status) {
                (Some(result), _) => server_result(&self.context.service, &call.call, &result),
                (None, Some(400..500)) => call.cancelled(new_id(runtime), runtime.now()),
                (None, _) => call.abandoned(new_id(runtime), runtime.now()),
            }))
        };
        let approved = std::mem::take(&mut self.steps.borrow_mut().approved);
        let results: Stored = approved.into_iter().filter_map(close).collect();
        if !results.is_empty() {
            self.write_step(results);
        }
    }

    /// Waits until the steps are written, and runs their hooks.
    pub(super) async fn finish_steps(&self) -> Result<()> {
        let written = std::mem::take(&mut self.steps.borrow_mut().written);
        for (messages, written) in written {
            written.await?;
            for message in &messages {
                hooks::fire_message(&self.context, message).await;
            }
        }
        Ok(())
    }

    fn write_step(&self, messages: Stored) {
        let written = self.write(&messages);
        self.steps.borrow_mut().written.push((messages, written));
    }
}
