//! What a remote agent needs besides the messages: approvals of the calls that it holds, and word of an edit.

use std::rc::Rc;

use super::{history::for_request, open_chat::Chat};
use crate::{
    base::error::Result,
    chat::{self, CallEvent, OpenCall, Role, Tree},
    model::{Decision, Message, Purpose},
};

/// The messages that tell the back end to run the approved calls. They stand where the results will.
pub(super) fn approvals(chat: &Chat) -> Vec<Message> {
    let calls = chat.tree().open_calls().into_iter();
    calls
        .filter(|call| call.is_remote)
        .map(|call| approval(call.call.id))
        .collect()
}

pub(super) fn approval(call_id: Rc<str>) -> Message {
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
