//! The ways of asking. Each writes down what was asked, tells the scheduler, and waits for its turn.

use std::rc::Rc;

use super::{
    Context,
    branches::edited,
    dispatch::{Answered, view_of},
    inbox,
    options::{OptionChanges, TurnOptions},
    output::{Sent, result_of},
    redo::{self, RedoWay},
    request::check_added_tools,
    resume,
    schedule::{Ask, Event, Next, Phase, Way},
    send_loop::{Opening, launch},
    tools::decisions::{self, Decision},
    turn::Turn,
};
use crate::{
    base::{error::Result, ports::Signal, task::Task},
    chat::{Attachment, Message},
};

/// What every way of asking takes.
#[derive(Clone, Default)]
pub struct AskOptions {
    pub changes: OptionChanges,
    pub signal: Signal,
    /// The caller is a hook, a tool or another callback that the loop is waiting for.
    pub is_from_callback: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum WhenBusy {
    #[default]
    Queue,
    Steer,
}

/// A bare `send`.
pub fn send(context: &Context) -> Result<Task<'static, ()>> {
    // After its first `await`, nothing shows that the caller is the hook or tool that the loop waits for.
    let options = AskOptions {
        is_from_callback: context.service.awaits_callback(),
        ..AskOptions::default()
    };
    let sent = answer(context, options, true)?;
    Ok(Box::pin(async { sent.await.map(drop) }))
}

/// A `send` with options and no message.
pub fn send_without_text(context: &Context, options: AskOptions) -> Result<Task<'static, Sent>> {
    answer(context, options, false)
}

pub fn send_question(
    context: &Context,
    mut question: Message,
    when_busy: WhenBusy,
    options: AskOptions,
) -> Result<Task<'static, Sent>> {
    let service = &context.service;
    check(context, &options)?;
    let is_busy = service.phase() != Phase::Idle || service.chat.is_elsewhere();
    if is_busy && when_busy == WhenBusy::Steer {
        question.details.set("steers", true);
    }
    ask_question(context, question, TurnOptions::default(), options)
}

/// Has the queued question `id` join the turn under way.
pub fn steer(context: &Context, id: Rc<str>, options: AskOptions) -> Result<Task<'static, Sent>> {
    check(context, &options)?;
    let (id, written) = inbox::promote(&context.service, id, &options.changes)?;
    enter(
        context,
        Way::Question(id),
        false,
        options,
        Opening::Written(written),
    )
}

/// Without `attachments`, the new question has those of the old one.
pub fn edit(
    context: &Context,
    id: Rc<str>,
    text: Rc<str>,
    attachments: Option<Vec<Attachment>>,
    options: AskOptions,
) -> Result<Task<'static, Sent>> {
    check(context, &options)?;
    after_loading(context, Some(id.clone()), move |context| {
        let (question, of_turn) = edited(&context.service, &id, text, attachments)?;
        ask_question(context, question, of_turn, options)
    })
}

/// `regenerate`, `continue` or `retry`.
pub fn ask_again(
    context: &Context,
    way: RedoWay,
    options: AskOptions,
) -> Result<Task<'static, Sent>> {
    check(context, &options)?;
    after_loading(context, way.message(), move |context| {
        let written = redo::write_request(context, way.clone(), options.changes.clone())?;
        enter(
            context,
            Way::Redo,
            false,
            options,
            Opening::Redo(way, written),
        )
    })
}

/// `resume`. Until the back end has a reply to pick up, nothing shows and nothing is held up.
pub fn resume(context: &Context, options: AskOptions) -> Result<Task<'static, Sent>> {
    check(context, &options)?;
    let context = context.clone();
    Ok(Box::pin(async move {
        let (service, chat) = (&context.service, &context.service.chat);
        // The reply that a turn is reading, here or in another tab, needs no second reader.
        let is_free = || {
            service.phase() == Phase::Idle
                && !chat.is_elsewhere()
                && chat.waiting_calls().is_empty()
        };
        let reconnect = Box::pin(async {
            service.ready().await?;
            chat.settled().await;
            let request = service.options_at_head().changed(&options.changes).request;
            match is_free() {
                true => resume::reconnect(&context, request).await,
                false => Ok(None),
            }
        });
        let resumed = options
            .signal
            .guard(service.runtime.as_ref(), reconnect)
            .await?;
        let Some(resumed) = resumed.filter(|_| is_free()) else {
            return Ok(Sent::default());
        };
        // What a crash left is stored first, and stays as another version.
        let opening = Opening::Resume(resumed, chat.write(Vec::new()));
        enter(&context, Way::Redo, false, options, opening)?.await
    }))
}

/// `approve`, `deny` or `respond`.
pub fn decide(
    context: &Context,
    id: Rc<str>,
    decision: Decision,
    mut options: AskOptions,
) -> Result<Task<'static, Sent>> {
    let service = &context.service;
    check(context, &options)?;
    // A hook may well ask a person before it decides, and so it need not decide before its first `await`.
    options.is_from_callback |= service.awaits_hook();
    // The write takes its place now, so that decisions are stored in the order in which they were made.
    let recorded = decisions::record(context, id, decision, options.changes.clone());
    if service.phase() == Phase::Idle {
        return enter(
            context,
            Way::Decision,
            false,
            options,
            Opening::IfNew(recorded),
        );
    }
    let context = context.clone();
    Ok(Box::pin(async move {
        match recorded.await? {
            true => enter(&context, Way::Decision, false, options, Opening::Nothing)?.await,
            false => Ok(Sent::default()),
        }
    }))
}

/// Goes on with a turn whose call has become this copy's to run.
pub(super) fn go_on(context: &Context) -> Result<Task<'static, Sent>> {
    enter(
        context,
        Way::Decision,
        false,
        AskOptions::default(),
        Opening::Nothing,
    )
}

/// Refuses an ask before anything of it is stored.
fn check(context: &Context, options: &AskOptions) -> Result<()> {
    context.service.check_alive()?;
    options.signal.check()?;
    check_added_tools(context, &options.changes.request)
}

/// Runs `work` once the chat and the message `id` are loaded, which is usually at once. No send may be under way.
fn after_loading(
    context: &Context,
    id: Option<Rc<str>>,
    work: impl FnOnce(&Context) -> Result<Task<'static, Sent>> + 'static,
) -> Result<Task<'static, Sent>> {
    let service = &context.service;
    service.check_idle()?;
    if service.is_loaded() && id.as_ref().is_none_or(|id| service.chat.has_loaded(id)) {
        return work(context);
    }
    let context = context.clone();
    Ok(Box::pin(async move {
        let service = &context.service;
        service.ready().await?;
        service.chat.settled().await;
        if let Some(id) = id {
            service.chat.load_message(&id).await?;
        }
        service.check_idle()?;
        work(&context)?.await
    }))
}

/// Asks for a reply to the chat as it stands, or to the question that `chat().user()` has just queued.
fn answer(context: &Context, options: AskOptions, is_bare: bool) -> Result<Task<'static, Sent>> {
    let service = &context.service;
    check(context, &options)?;
    let unsent = service.schedule().unsent_question(&view_of(&service.chat));
    let (way, opening) = match unsent {
        Some(id) => {
            let sent = TurnOptions::default().changed(&options.changes);
            let row = service.request_entry(Some(id.clone()), None, &sent);
            (
                Way::Question(id),
                Opening::Written(service.chat.write_to_inbox(vec![row])),
            )
        }
        None if service.phase() == Phase::Idle && !options.changes.is_empty() => {
            let written = redo::write_request(context, RedoWay::Send, options.changes.clone())?;
            (Way::Send, Opening::Written(written))
        }
        None => (Way::Send, Opening::Nothing),
    };
    enter(context, way, is_bare, options, opening)
}

fn ask_question(
    context: &Context,
    question: Message,
    of_turn: TurnOptions,
    options: AskOptions,
) -> Result<Task<'static, Sent>> {
    let way = Way::Question(question.id.clone());
    let written = inbox::send(context, question, &of_turn.changed(&options.changes));
    enter(context, way, false, options, Opening::Written(written))
}

/// Tells the scheduler of an ask. `opening` has the write of what was asked.
fn enter(
    context: &Context,
    way: Way,
    is_bare: bool,
    options: AskOptions,
    opening: Opening,
) -> Result<Task<'static, Sent>> {
    let service = context.service.clone();
    service.check_alive()?;
    let AskOptions {
        changes,
        signal,
        is_from_callback,
    } = options;
    let (id, mut answered) = service.dispatcher.borrow_mut().add_caller(changes);
    let is_awaited = !is_from_callback || service.phase() == Phase::Idle;
    let ask = Ask {
        id,
        way: way.clone(),
        is_bare,
        is_awaited,
    };
    // A loop that this ask begins waits for its write, and reports any failure of that.
    let opening = match service.dispatch(Event::Asked(ask)) {
        Next::Launch => {
            launch(context, opening);
            Opening::Nothing
        }
        _ => opening,
    };
    let context = context.clone();
    Ok(Box::pin(async move {
        let waiting = async {
            opening.written().await?;
            Ok(match is_awaited {
                true => Some(answered.as_mut().await),
                false => None,
            })
        };
        let turn = match signal
            .guard(service.runtime.as_ref(), Box::pin(waiting))
            .await
        {
            Ok(Some(turn)) => turn?,
            Ok(None) => return Ok(Sent::default()),
            Err(error) => {
                // Its question stays, as after an interrupt.
                service.cancel(id);
                drop(answered.await);
                return Err(error);
            }
        };
        match turn_for(&context, &way, turn) {
            Some(turn) => result_of(&context, &turn).await,
            None => Ok(Sent::default()),
        }
    }))
}

/// The turn whose result an ask gets. Another tab may have taken the turn of its question.
fn turn_for(context: &Context, way: &Way, own: Answered) -> Answered {
    let service = &context.service;
    match way {
        Way::Question(id) if service.chat.tree().is_queued(id) => None,
        Way::Question(id) if own.is_none() => {
            let reply = service.chat.tree().reply_to(id)?.clone();
            Some(Rc::new(Turn {
                options: service.options_at(Some(&reply.id)).into(),
                reply: Some(reply).into(),
                ..Turn::default()
            }))
        }
        _ => own,
    }
}
