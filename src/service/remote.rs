//! What a remote agent needs besides the messages: approvals of the calls that it holds, and the way back to a
//! reply that it is still writing.

use std::rc::Rc;

use super::{Context, history::for_request, open_chat::Chat};
use crate::{
    base::{error::Result, value::Record},
    chat::{self, CallEvent, OpenCall, Role, Tree},
    model::{Decision, Message, Model, Purpose, Request},
};

/// A reply that a back end is still writing, and the message that it goes after.
#[derive(Clone)]
pub struct Resumed {
    pub replay: Rc<dyn Model>,
    pub point: Option<Rc<str>>,
}

/// The messages that tell the back end to run the approved calls. They stand where the results will.
pub(super) fn approvals(chat: &Chat) -> Vec<Message> {
    let calls = chat.tree().open_calls().into_iter();
    calls
        .filter(|call| call.is_remote)
        .map(|call| approval(call.call.id))
        .collect()
}

fn approval(call_id: Rc<str>) -> Message {
    Message {
        call_id: Some(call_id),
        decision: Some(Decision::Approved),
        ..Message::new(Role::Tool, "")
    }
}

/// Stores that the approved calls are about to start, so that a crash cannot have them sent again.
pub(super) async fn start_approved(chat: &Rc<Chat>) -> Result<()> {
    let calls = chat.tree().waiting_calls().into_iter();
    let start = |call: OpenCall| call.entry(CallEvent::Started { idempotent: false });
    let entries: Vec<_> = calls.filter(OpenCall::awaits_request).map(start).collect();
    match entries.is_empty() {
        true => Ok(()),
        false => chat.write(entries).await,
    }
}

/// A back end that keeps the chat must be told when the question is another version of one that it has.
pub(super) fn purpose_of_reply(tree: &Tree) -> Purpose {
    let earlier_version = || {
        let question = tree.path().next_back().filter(|last| last.is_question())?;
        let versions = tree.versions(&question.id)?.into_iter();
        versions.take_while(|id| *id != question.id).last()
    };
    earlier_version().map_or(Purpose::Reply, Purpose::Edit)
}

pub(super) fn as_sent(stored: &chat::Message) -> Message {
    for_request(
        stored,
        Message::new(stored.role, stored.content.clone()),
        true,
    )
}

/// Asks the back end whether it is still writing a reply. Nothing is stored.
pub(super) async fn reconnect(context: &Context, request: Record) -> Result<Option<Resumed>> {
    let (chat, app) = (&context.service.chat, &context.app);
    if app.has_own_stream() {
        return Ok(None);
    }
    let source = app.source()?;
    // The adapter tells a new reply from one that the chat has already by the last two turns.
    let is_question = |message: &&Rc<chat::Message>| message.starts_turn();
    chat.load_until(&|tree| tree.path().rev().filter(is_question).nth(1).is_some())
        .await?;
    let (point, mut messages, mut questions) =
        (chat.tree().before_unfinished_response(), Vec::new(), 0);
    for message in chat
        .tree()
        .path()
        .rev()
        .skip_while(|it| Some(&it.id) != point.as_ref())
    {
        if questions == 2 {
            break;
        }
        questions += u32::from(message.starts_turn());
        messages.extend((message.role != Role::Reasoning).then(|| as_sent(message)));
    }
    messages.reverse();
    // Only a call that was approved can lack its result at this point.
    let is_open = |id: &Rc<str>| {
        messages
            .iter()
            .rev()
            .take_while(|it| it.role == Role::Tool)
            .all(|it| it.call_id.as_ref() != Some(id))
    };
    let caller = messages.iter().rfind(|message| message.role != Role::Tool);
    let open = caller
        .iter()
        .flat_map(|caller| &caller.calls)
        .map(|call| call.id.clone())
        .filter(is_open);
    let approvals: Vec<_> = open.map(approval).collect();
    messages.extend(approvals);
    let options = Record::new().with("threadId", chat.session_id());
    let request = Request {
        messages,
        options: options.overlay(source.options).overlay(request),
        ..Request::default()
    };
    let replay = source.model.reconnect(request).await?;
    Ok(replay.map(|replay| Resumed { replay, point }))
}
