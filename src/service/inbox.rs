//! The app's writes. Whatever cannot join the chat now waits in its inbox, which is as durable.

use std::rc::Rc;

use super::{
    Context, Service,
    dispatch::{state_of, view_of},
    hooks,
    options::{OptionChanges, TurnOptions},
    schedule::{Calls, DrainPoint, Event, Phase},
    turn::Turn,
};
use crate::{
    base::{
        error::{Kind, Result},
        new_id,
        task::Task,
    },
    chat::{Entry, Message, OpenCall, Queued, Tree},
};

/// `chat().user()` and the like. The task ends when the message is written and, unless it must wait for
/// the turn under way, its hooks have run.
pub fn write(context: &Context, message: Message) -> Result<Task<'static, ()>> {
    let service = &context.service;
    service.check_alive()?;
    let is_answering = match service.phase() {
        Phase::Idle | Phase::Locking => false,
        Phase::Starting | Phase::Hooks => service.chat.tree().has_open_calls(),
        Phase::Steps => true,
    };
    Ok(match message.is_question() {
        true => write_question(context, message, is_answering),
        false => add(context, vec![Rc::new(message)]),
    })
}

/// `queue().user()` and the like.
pub fn enqueue(context: &Context, messages: Vec<Message>) -> Result<Task<'static, ()>> {
    let service = &context.service;
    service.check_alive()?;
    let has_question = messages.iter().any(Message::is_question);
    if has_question {
        service.dispatch(Event::QuestionWritten { held: None });
    }
    let seen = calls_on_show(service).filter(|_| has_question);
    let queued = |message| Entry::Queued(Queued::new(Rc::new(message), false, seen.clone()));
    Ok(service
        .chat
        .write_to_inbox(messages.into_iter().map(queued).collect()))
}

/// Writes a question that is to be answered with these options.
pub(super) fn send(
    context: &Context,
    question: Message,
    options: &TurnOptions,
) -> Task<'static, ()> {
    let service = &context.service;
    let question = service.with_options(question, options);
    write_question(
        &context.holding_up_send(),
        question,
        service.phase() != Phase::Idle,
    )
}

/// Replaces a queued question with a copy that steers, and gives the id of that copy.
pub(super) fn promote(
    service: &Service,
    id: Rc<str>,
    changes: &OptionChanges,
) -> Result<(Rc<str>, Task<'static, ()>)> {
    let mut inbox = service.chat.inbox().into_iter();
    let queued = inbox.find(|queued| queued.message.id == id && queued.message.is_question());
    let queued = queued.ok_or_else(|| Kind::BadInput.error("only a queued question can steer"))?;
    // The replacement is an erasure, which would wait for the end of that turn.
    if service.chat.is_elsewhere() {
        return Err(Kind::Busy.error("another tab is in a turn, and only that tab can steer it"));
    }
    let copy = Message {
        id: new_id(service.runtime.as_ref()),
        details: queued
            .message
            .details
            .only(&["metadata"])
            .with("steers", true),
        ..Message::clone(&queued.message)
    };
    let options = service.options_of(&queued.message).changed(changes);
    let copy = Rc::new(service.with_options(copy, &options));
    service.dispatch(Event::QuestionWritten {
        held: Some(copy.id.clone()),
    });
    let copy_id = copy.id.clone();
    Ok((
        copy_id,
        service.chat.requeue(id, Queued::new(copy, true, None)),
    ))
}

/// The message whose calls the user can see waiting. During a turn, they have had no time to.
fn calls_on_show(service: &Service) -> Option<Rc<str>> {
    let is_at_rest = service.phase() == Phase::Idle && !service.chat.is_elsewhere();
    let waiting = service.chat.waiting_calls().pop();
    waiting.filter(|_| is_at_rest).map(|call| call.message)
}

/// The question joins the chat, unless it `must_wait` or something is ahead of it.
fn write_question(context: &Context, question: Message, must_wait: bool) -> Task<'static, ()> {
    let (service, chat) = (&context.service, context.service.chat.clone());
    let held = Queued::new(Rc::new(question), true, calls_on_show(service));
    let is_edit = held.message.edited_id().is_some();
    // What a hook writes between attempts is for the turn under way, and so passes the questions that wait for theirs.
    let is_in_line = !is_edit && matches!(service.phase(), Phase::Idle | Phase::Locking);
    let mut joining = chat.inbox();
    // The messages of `queue()` wait for a send.
    joining.retain(|queued| is_in_line && (queued.is_held || held.message.is_sent()));
    let waits = must_wait
        || chat.is_elsewhere()
        || joining.iter().any(|queued| queued.message.is_sent())
        || is_behind_calls(&held, &chat.open_calls());
    service.dispatch(Event::QuestionWritten {
        held: waits.then(|| held.message.id.clone()),
    });
    if waits {
        return chat.hold(chat.unwritten_questions(), held);
    }

    let joining = joining.into_iter().map(|queued| queued.message);
    let joining: Rc<[_]> = joining.chain([held.message.clone()]).collect();
    // An edit moves the head, so it can be shown only once it is written.
    let shown = joining
        .iter()
        .filter(|_| !is_edit)
        .cloned()
        .map(Entry::Message);
    // Another tab may leave a call waiting before this one has the lock.
    let written = chat.write_showing(shown.collect(), {
        let (held, joining) = (held.clone(), joining.clone());
        move |tree: &Tree| {
            Ok(match is_behind_calls(&held, &tree.open_calls()) {
                true if tree.is_queued(&held.message.id) => Vec::new(),
                true => vec![Entry::Queued(held.clone())],
                false => joining
                    .iter()
                    .flat_map(|message| tree.entries_to_join(message))
                    .collect(),
            })
        }
    });
    let context = context.clone();
    Box::pin(async move {
        match written.await {
            // A send that is stopped while it waits for the lock keeps its text.
            Err(error) if error.kind() == Some(Kind::Aborted) && held.message.is_sent() => {
                chat.hold(Vec::new(), held).await
            }
            Err(error) => Err(error),
            Ok(_) if chat.tree().is_queued(&held.message.id) => Ok(()),
            Ok(_) => {
                chat.load_view().await?;
                fire_hooks(&context, &joining).await;
                Ok(())
            }
        }
    })
}

/// Whether the question would deny or cancel a call that its writer has not seen. An edit leaves calls on their branch.
fn is_behind_calls(question: &Queued, open: &[OpenCall]) -> bool {
    question.message.edited_id().is_none()
        && state_of(open, std::slice::from_ref(question)) != Calls::None
}

fn messages_in(entries: &[Entry]) -> Vec<Rc<Message>> {
    entries.iter().filter_map(Entry::message).cloned().collect()
}

fn queued_with(service: &Service, ids: &[Rc<str>]) -> Vec<Rc<Message>> {
    let inbox = service
        .chat
        .inbox()
        .into_iter()
        .map(|queued| queued.message);
    inbox.filter(|message| ids.contains(&message.id)).collect()
}

/// Moves what is due from the inbox into the chat. If the write fails, they stay for the next send.
pub(super) async fn drain(context: &Context, point: DrainPoint<'_>) -> Result<()> {
    let (service, chat) = (&context.service, &context.service.chat);
    if chat.inbox().is_empty() {
        return Ok(());
    }
    let ids = service.schedule().due(&view_of(chat), point);
    let (mut entries, mut options) = (Vec::new(), service.options_last_asked());
    for mut message in queued_with(service, &ids) {
        if let Some(edited) = message.edited_id() {
            chat.load_message(&edited).await?;
        }
        // It came too late for the turn that it was to steer, so it starts one with the same options.
        if message.steers() {
            let options = options
                .clone()
                .changed(&service.options_of(&message).into_changes());
            let mut question = service.with_options(Rc::unwrap_or_clone(message), &options);
            question.details.take("steers");
            message = Rc::new(question);
        }
        if message.is_question() {
            options = service.options_of(&message);
        }
        entries.extend(chat.tree().entries_to_join(&message));
    }
    write_joined(context, entries).await
}

/// Lets the steering messages join the turn, and gives their ids. Their options are laid over the turn's.
pub(super) async fn steer(context: &Context, turn: &Turn) -> Result<Vec<Rc<str>>> {
    let service = &context.service;
    if !service
        .chat
        .inbox()
        .iter()
        .any(|queued| queued.message.steers())
    {
        return Ok(Vec::new());
    }
    let ids = service.schedule().steering(&view_of(&service.chat));
    let mut entries = Vec::new();
    for message in queued_with(service, &ids) {
        turn.changes
            .borrow_mut()
            .push(service.options_of(&message).into_changes());
        turn.take_changes();
        entries.push(
            service
                .with_options(Rc::unwrap_or_clone(message), &turn.options.borrow())
                .into(),
        );
    }
    write_joined(context, entries).await.map(|()| ids)
}

async fn write_joined(context: &Context, entries: Vec<Entry>) -> Result<()> {
    let (chat, messages) = (&context.service.chat, messages_in(&entries));
    match entries.iter().any(|entry| matches!(entry, Entry::Head(_))) {
        // What is shown before it is written can only go after the head.
        true => {
            chat.write_with(move |_| Ok(entries.clone())).await?;
            chat.load_view().await?;
            fire_hooks(context, &messages).await;
            Ok(())
        }
        false => add(context, messages).await,
    }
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
        fire_hooks(&context, &messages).await;
        Ok(())
    })
}

async fn fire_hooks(context: &Context, messages: &[Rc<Message>]) {
    let hooks = async {
        for message in messages {
            hooks::fire_message(context, message).await;
        }
    };
    context.service.chat.lingering_through(hooks).await;
}
