//! The way back to a reply that a remote agent is still writing. The back end replays its last response to the
//! chat, and does not say what that answers. So this is worked out from what the chat asked last.

use std::{iter::successors, rc::Rc};

use super::{
    Context,
    redo::{Alternative, Plan, alternative_for},
    remote::{approval, as_sent},
};
use crate::{
    base::{error::Result, value::Record},
    chat::{self, Role, Tree},
    model::{Message, Model, Purpose, Request},
};

/// A reply that was picked up, and the message that it goes after.
pub(super) struct Resumed {
    replay: Rc<dyn Model>,
    point: Option<Rc<str>>,
}

/// Asks the back end whether it is still writing a reply. Nothing is stored.
pub(super) async fn reconnect(context: &Context, request: Record) -> Result<Option<Resumed>> {
    let (chat, app) = (&context.service.chat, &context.app);
    if app.has_own_stream() {
        return Ok(None);
    }
    let source = app.source()?;
    let is_question = |message: &&Rc<chat::Message>| message.starts_turn();
    chat.load_until(&|tree| tree.path().rev().filter(is_question).nth(1).is_some())
        .await?;
    let Some(place) = place_of_reply(context).await? else {
        return Ok(None);
    };
    let options = Record::new().with("threadId", chat.session_id());
    let request = Request {
        messages: known_messages(&chat.tree(), &place),
        options: options.overlay(source.options).overlay(request),
        ..Request::default()
    };
    let replay = source.model.reconnect(request).await?;
    let point = place.point;
    Ok(replay.map(|replay| Resumed { replay, point }))
}

/// Only call it with the turn lock in hand. Another tab may have read the reply meanwhile, or gone on.
pub(super) async fn plan(context: &Context, resumed: Resumed) -> Result<Plan> {
    Ok(match place_of_reply(context).await? {
        Some(place) if place.point == resumed.point => Plan::Alternative(Alternative {
            replay: Some(resumed.replay),
            ..place
        }),
        _ => Plan::Nothing,
    })
}

/// Where the reply to the chat's last request goes. `None` if that request is not on the active branch, or is gone.
async fn place_of_reply(context: &Context) -> Result<Option<Alternative>> {
    let (service, chat) = (&context.service, &context.service.chat);
    let unmet = chat.tree().unmet_request().cloned();
    if let Some(request) =
        unmet.filter(|request| !request.changes_message() && request.message.is_some())
    {
        return alternative_for(context, request).await.map(Some);
    }
    let last = chat.last_written();
    let cut = last.as_ref().filter(|last| last.interrupted.is_some());
    let extended = cut.and_then(|cut| cut.details.get("extends").text());
    if let Some(id) = &extended {
        chat.load_message(id).await?;
    }
    let tree = chat.tree();
    let point = tree.before_unfinished_response();
    let newest = tree
        .messages()
        .next_back()
        .map(|(newest, _)| newest.id.clone());
    let is_in_view = newest == tree.head() || ancestors(&tree, newest).any(|id| Some(id) == point);
    let may_be_gone = tree.erasures() > 0 || service.restarts.get() > 0;
    let before = point.as_ref().and_then(|id| tree.get(id));
    if !is_in_view || (may_be_gone && before.is_none_or(|before| before.is_answer())) {
        return Ok(None);
    }
    Ok(Some(Alternative {
        left: tree.head(),
        options: service.options_at(tree.head().as_deref()),
        point,
        extends: extended.and_then(|id| tree.get(&id).cloned()),
        request: None,
        purpose: Purpose::Reply,
        replay: None,
    }))
}

fn ancestors(tree: &Tree, id: Option<Rc<str>>) -> impl Iterator<Item = Rc<str>> {
    successors(id, |id| tree.parent_of(id))
}

/// The last two turns before the reply, and any version that it replaces. By these the adapter tells a new response
/// from one that the chat has already.
fn known_messages(tree: &Tree, place: &Alternative) -> Vec<Message> {
    let end = match (&place.request, &place.extends) {
        (Some(_), _) => place.left.clone(),
        (None, Some(extended)) => Some(extended.id.clone()),
        (None, None) => place.point.clone(),
    };
    let (mut messages, mut questions) = (Vec::new(), 0);
    for message in ancestors(tree, end).map_while(|id| tree.get(&id)) {
        messages.extend((message.role != Role::Reasoning).then(|| as_sent(message)));
        questions += u32::from(message.starts_turn());
        if questions == 2 {
            break;
        }
    }
    messages.reverse();
    // Only a call that was approved can lack its result here.
    let results = messages.iter().rev().take_while(|it| it.role == Role::Tool);
    let is_open = |id: &Rc<str>| results.clone().all(|it| it.call_id.as_ref() != Some(id));
    let caller = messages.iter().rfind(|message| message.role != Role::Tool);
    let calls = caller.iter().flat_map(|caller| &caller.calls);
    let approvals: Vec<_> = calls
        .map(|call| call.id.clone())
        .filter(is_open)
        .map(approval)
        .collect();
    messages.extend(approvals);
    messages
}

/// Whether a replay was cut before it had all that the chat had. The results that it lacks must stay in view, or a
/// retry would have their tools run again.
pub(super) fn has_fallen_behind(place: &Alternative, tree: &Tree) -> bool {
    let progress = |end: Option<Rc<str>>| {
        let since = ancestors(tree, end).take_while(|id| Some(id) != place.point.as_ref());
        since
            .filter_map(|id| tree.get(&id))
            .fold((0, 0, 0), |(known, all, text), message| {
                let is_result = message.role == Role::Tool;
                let is_known = is_result && message.outcome != Some(chat::Outcome::Unknown);
                (
                    known + usize::from(is_known),
                    all + usize::from(is_result),
                    text + message.content.len(),
                )
            })
    };
    let is_unfinished = place.request.is_none() && tree.before_unfinished_response() == place.point;
    is_unfinished && progress(tree.head()) < progress(place.left.clone())
}
