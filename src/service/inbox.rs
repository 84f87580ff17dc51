//! The app's writes. Whatever cannot join the chat now waits in its inbox, which is as durable.

use std::rc::Rc;

use super::{Context, hooks, run::Phase};
use crate::{
    base::{error::Result, task::Task},
    chat::{Entry, Message, Queued},
};

/// `chat().user()` and the like. The task ends when the message is written and, unless it must wait for
/// the turn under way, its hooks have run.
pub fn write(context: &Context, message: Message) -> Result<Task<'static, ()>> {
    if !message.is_question() {
        return context
            .service
            .check_alive()
            .map(|()| add(context, vec![Rc::new(message)]));
    }
    let is_answering = context
        .service
        .run()
        .is_some_and(|run| run.phase.get() == Phase::Rounds);
    ask(context, message, is_answering, true)
}

/// `queue().user()` and the like.
pub fn enqueue(context: &Context, messages: Vec<Message>) -> Result<Task<'static, ()>> {
    let service = &context.service;
    service.check_alive()?;
    service
        .has_new_question
        .update(|has| has || messages.iter().any(Message::is_question));
    Ok(service.chat.enqueue(messages, false))
}

/// Unless it must wait, it goes after the messages of the inbox or, with `only_held`, after those that were
/// held for a turn which never ended.
pub(super) fn ask(
    context: &Context,
    question: Message,
    must_wait: bool,
    only_held: bool,
) -> Result<Task<'static, ()>> {
    let service = &context.service;
    service.check_alive()?;
    service.has_new_question.set(true);
    let has_calls_to_run = service
        .chat
        .open_calls()
        .iter()
        .any(|call| call.outlives_its_turn() && !call.is_waiting());
    if must_wait || has_calls_to_run || service.chat.is_elsewhere() {
        let inbox = service.chat.inbox();
        let mut held = service.held_here.borrow_mut();
        held.retain(|id| inbox.iter().any(|queued| queued.message.id == *id));
        held.push(question.id.clone());
        drop(held);
        return Ok(service.chat.enqueue(vec![question], true));
    }
    // The write waits for the lock, and by then each tab that is alive has had its question answered.
    let earlier = unreserved(context, only_held)
        .into_iter()
        .map(|queued| queued.message);
    Ok(add(context, earlier.chain([Rc::new(question)]).collect()))
}

/// Moves what is due from the inbox into the chat. If the write fails, they stay for the next send.
pub(super) fn drain(context: &Context, only_held: bool) -> Task<'static, ()> {
    add(context, due(context, only_held))
}

/// A question that another tab holds is that tab's to answer, with a reply of its own. Tabs get the lock in
/// the order of their questions, so one that is still ahead of ours as our turn starts has been abandoned.
pub(super) fn due(context: &Context, only_held: bool) -> Vec<Rc<Message>> {
    let (service, inbox) = (&context.service, unreserved(context, only_held));
    let held_here = service.held_here.borrow();
    let is_ours = |queued: &Queued| !queued.is_held || held_here.contains(&queued.message.id);
    let abandoned = match service.run().map(|run| run.phase.get()) {
        Some(Phase::Starting) if !service.has_new_question.get() => inbox.len(),
        Some(Phase::Starting) => inbox.iter().rposition(is_ours).unwrap_or(0),
        _ => 0,
    };
    let due = inbox
        .into_iter()
        .enumerate()
        .filter(|(at, queued)| *at < abandoned || is_ours(queued));
    due.map(|(_, queued)| queued.message).collect()
}

fn unreserved(context: &Context, only_held: bool) -> Vec<Queued> {
    let (run, mut inbox) = (context.service.run(), context.service.chat.inbox());
    inbox.retain(|queued| {
        (queued.is_held || !only_held)
            && !run
                .as_ref()
                .is_some_and(|run| run.is_reserved(&queued.message.id))
    });
    inbox
}

/// The messages are in the chat at once. The task ends when they are written and their hooks have run.
pub(super) fn add(context: &Context, messages: Vec<Rc<Message>>) -> Task<'static, ()> {
    if messages.is_empty() {
        return Box::pin(async { Ok(()) });
    }
    let written = context
        .service
        .chat
        .write(messages.iter().cloned().map(Entry::Message).collect());
    with_hooks(context, written, messages)
}

/// Runs the hooks of these messages once they are `written`.
pub(super) fn with_hooks(
    context: &Context,
    written: Task<'static, ()>,
    messages: Vec<Rc<Message>>,
) -> Task<'static, ()> {
    let context = context.clone();
    Box::pin(async move {
        written.await?;
        let hooks = async {
            for message in &messages {
                hooks::fire_message(&context, message).await;
            }
        };
        context.service.chat.lingering_through(hooks).await;
        Ok(())
    })
}
