//! Asking without a new question: for another version of a reply, for the rest of one, or for whatever failed last.

use std::rc::Rc;

use super::{
    Context, Service,
    branches::unknown,
    open_chat::Chat,
    options::{OptionChanges, TurnOptions},
    output::read_output,
    remote::as_sent,
    schedule::Phase,
    tools::can_resume,
};
use crate::{
    base::{
        error::{Kind, Result},
        task::Task,
    },
    chat::{Entry, Message, Redo, RequestRow, Role, Tree},
    model::{Model, Purpose},
};

#[derive(Clone)]
pub enum RedoWay {
    /// Asks for a reply to the chat as it stands.
    Send,
    /// Asks for an alternative to this reply, by default the last.
    Regenerate(Option<Rc<str>>),
    Continue,
    Retry,
}

/// Where a turn that makes another version of a reply begins, and with which options.
pub(super) struct Alternative {
    /// The head that it leaves, and comes back to if nothing comes of it.
    pub left: Option<Rc<str>>,
    /// The message that the new version goes after.
    pub point: Option<Rc<str>>,
    pub extends: Option<Rc<Message>>,
    pub options: TurnOptions,
    /// The request that `retry` repeats if nothing comes of it. A reply that is picked up may have none.
    pub request: Option<RequestRow>,
    pub purpose: Purpose,
    pub replay: Option<Rc<dyn Model>>,
}

/// What a way of asking comes to once the chat is locked.
pub(super) enum Plan {
    Alternative(Alternative),
    /// The chat is answered as it stands. There are options if an earlier request for that had some.
    Send(Option<TurnOptions>),
    Nothing,
}

impl Alternative {
    /// Whether the head is where the new version goes, or after nothing but reasoning there.
    pub fn has_come_to_nothing(&self, tree: &Tree) -> bool {
        let is_thought = |message: &Message| {
            message.role == Role::Reasoning
                || (message.interrupted.is_some() && message.content.is_empty())
        };
        let is_point = |message: &Message| Some(&message.id) == self.point.as_ref();
        let last = tree
            .path()
            .rev()
            .find(|message| is_point(message) || !is_thought(message));
        let is_at_point = last.map(|last| &last.id) == self.point.as_ref();
        is_at_point && tree.head() != self.left && self.point != self.left
    }
}

impl RedoWay {
    /// The message that must be loaded first.
    pub(super) fn message(&self) -> Option<Rc<str>> {
        match self {
            Self::Regenerate(id) => id.clone(),
            _ => None,
        }
    }
}

/// A request for a reply: its message, its way if it needs a record of that, and its options.
type Request = (Option<Rc<str>>, Option<Redo>, TurnOptions);

/// Writes down what was asked, so that `retry` can repeat it even if it is stopped before it begins.
pub(super) fn write_request(
    context: &Context,
    way: RedoWay,
    changes: OptionChanges,
) -> Result<Task<'static, ()>> {
    if matches!(way, RedoWay::Continue) && context.app.has_own_stream() {
        return Err(
            Kind::Unavailable.error("a service with its own createStream cannot continue a reply")
        );
    }
    let service = context.service.clone();
    let has_prompt = has_prompt(context)?;
    let written = context.service.chat.write_with(move |tree| {
        let Some((message, redo, options)) = request_for(&service, tree, &way)? else {
            return Ok(Vec::new());
        };
        if redo == Some(Redo::Regenerate) {
            check_has_question(tree, message.as_deref(), has_prompt)?;
        }
        let options = options.changed(&changes);
        Ok(Vec::from_iter(match redo {
            Some(_) => Some(service.request_entry(message, redo, &options)),
            None => service.entry_for_head(&options),
        }))
    });
    Ok(Box::pin(async {
        match written.await {
            // It was stopped while another tab had a turn, which makes it moot.
            Err(error) if error.kind() == Some(Kind::Aborted) => Ok(()),
            written => written.map(drop),
        }
    }))
}

/// `None` if the ask is for a queued question, which has its own options, or if there is nothing to retry.
fn request_for(service: &Service, tree: &Tree, way: &RedoWay) -> Result<Option<Request>> {
    let (last, head) = (service.chat.last_written(), tree.head());
    let about = |message: Option<Rc<str>>, redo| {
        let options = service.options_at(
            message
                .as_deref()
                .filter(|id| tree.knows(id))
                .or(head.as_deref()),
        );
        Ok(Some((message, redo, options)))
    };
    let (id, has_answer) = (
        last.as_ref().map(|last| last.id.clone()),
        last.as_ref().is_none_or(|last| last.is_answer()),
    );
    match way {
        RedoWay::Send if !has_answer => about(id, None),
        RedoWay::Send if tree.inbox.is_empty() => about(id, Some(Redo::Send)),
        RedoWay::Send => Ok(None),
        RedoWay::Regenerate(given) => match given.clone().or(id.clone()) {
            Some(given)
                if tree.get(&given).is_some()
                    || Some(&given) == id.as_ref()
                    || tree.is_unwritten(&given) =>
            {
                about(Some(given), Some(Redo::Regenerate))
            }
            Some(given) => Err(unknown(&given)),
            None => Err(Kind::BadInput.error("there is nothing to regenerate")),
        },
        RedoWay::Continue => match last.filter(|last| is_extensible(last)) {
            Some(_) => about(id, Some(Redo::Continue)),
            None => Err(Kind::BadInput.error("there is no reply to continue")),
        },
        RedoWay::Retry => match (tree.unmet_request(), last) {
            (None, _)
                if tree
                    .inbox
                    .iter()
                    .any(|queued| queued.message.edited_id().is_some()) =>
            {
                Ok(None)
            }
            (None, Some(last)) if last.interrupted.is_some() => {
                let was_continued = last.details.get("extends").as_str().is_some();
                about(
                    id,
                    Some(if was_continued {
                        Redo::Continue
                    } else {
                        Redo::Regenerate
                    }),
                )
            }
            (Some(unmet), _) => Ok(Some((
                unmet.message.clone(),
                unmet.redo,
                service.options_of_request(unmet),
            ))),
            _ if !has_answer => about(id, None),
            _ => Ok(None),
        },
    }
}

fn has_prompt(context: &Context) -> Result<bool> {
    Ok(context.app.system_prompt()?.is_some() || context.service.chat.has_preamble())
}

fn is_extensible(message: &Message) -> bool {
    message.role == Role::Assistant && message.calls.is_empty()
}

/// Fails if the model would get no message to answer, as after the reply's question was erased.
fn check_has_question(tree: &Tree, reply: Option<&str>, has_prompt: bool) -> Result<()> {
    let Some(reply) = reply.and_then(|id| tree.get(id)) else {
        return Ok(());
    };
    let before = regeneration_point(tree, reply);
    let before = before.and_then(|id| tree.get(&id));
    // A greeting follows only the system prompt, and a resend follows an answer.
    let has_none = match before {
        None => tree.is_whole() && (tree.erasures() > 0 || !has_prompt),
        Some(before) => before.is_answer() && tree.erasures() > 0,
    };
    match has_none {
        true => Err(Kind::BadInput.error(
            "the reply cannot be regenerated, since it follows no question; send a new one",
        )),
        false => Ok(()),
    }
}

/// The message that a new version of `message` goes after.
fn regeneration_point(tree: &Tree, message: &Message) -> Option<Rc<str>> {
    match message.role {
        Role::Assistant | Role::Reasoning => tree.before_reply(&message.id),
        // The tools of that step are not run again, and keep their results.
        Role::Tool => tree.last_result_after(&message.id),
        _ => Some(message.id.clone()),
    }
}

fn waits_for_call(chat: &Chat) -> bool {
    !chat.open_calls().is_empty() && !can_resume(chat)
}

/// Whether the branch ends without a whole reply, or a question still waits for its turn.
fn lacks_answer(chat: &Chat) -> bool {
    chat.last_written().is_some_and(|last| !last.is_answer())
        || chat.inbox().iter().any(|queued| queued.is_held)
}

/// Whether the chat is at rest, and `retry` has something to repeat.
pub fn can_retry(service: &Service) -> bool {
    let chat = &service.chat;
    // Only the app can check a reply against its schema, and that takes an `await`. So the failure stands for the check.
    let is_misfit =
        || service.activity.state().has_failed && service.options_at_head().output.is_some();
    service.phase() == Phase::Idle
        && !chat.is_elsewhere()
        && (chat.tree().unmet_request().is_some()
            || (!waits_for_call(chat) && (lacks_answer(chat) || is_misfit())))
}

/// Reads what [`write_request`] has stored. Only call it with the turn lock in hand.
pub(super) async fn plan(context: &Context, way: RedoWay) -> Result<Plan> {
    let service = &context.service;
    let chat = &service.chat;
    if chat.tree().unmet_request().is_none() && matches!(way, RedoWay::Retry) {
        if waits_for_call(chat) {
            return Ok(Plan::Nothing);
        }
        let misfit = misfit_answer(context).await;
        match misfit {
            None if lacks_answer(chat) => return Ok(Plan::Send(None)),
            None => return Ok(Plan::Nothing),
            Some(entry) => chat.write(vec![entry]).await?,
        }
    }
    let Some(request) = chat.tree().unmet_request().cloned() else {
        return Ok(Plan::Nothing);
    };
    if request.message.is_none() || request.redo == Some(Redo::Send) {
        return Ok(Plan::Send(Some(service.options_of_request(&request))));
    }
    alternative_for(context, request)
        .await
        .map(Plan::Alternative)
}

/// Where the reply goes that a request for another version, or for the rest of one, asks for.
pub(super) async fn alternative_for(context: &Context, request: RequestRow) -> Result<Alternative> {
    let (chat, id) = (
        &context.service.chat,
        request.message.clone().unwrap_or_default(),
    );
    let options = context.service.options_of_request(&request);
    chat.load_message(&id).await?;
    let has_prompt = has_prompt(context)?;
    let tree = chat.tree();
    if request.redo == Some(Redo::Regenerate) {
        check_has_question(&tree, Some(&id), has_prompt)?;
    }
    let message = tree.get(&id).ok_or_else(|| unknown(&id))?;
    let (point, extends) = match request.redo {
        Some(Redo::Continue) => (tree.parent_of(&id), Some(message.clone())),
        _ => (regeneration_point(&tree, message), None),
    };
    let replaced = (message.role == Role::Assistant).then(|| Box::new(as_sent(message)));
    Ok(Alternative {
        left: tree.head(),
        point,
        purpose: match extends {
            Some(_) => Purpose::Reply,
            None => Purpose::Regenerate(replaced),
        },
        extends,
        options,
        request: Some(request),
        replay: None,
    })
}

/// The request for another version of the last answer, if that does not fit its turn's output schema.
async fn misfit_answer(context: &Context) -> Option<Entry> {
    let service = &context.service;
    let (answer, options) = (service.chat.last_answer()?, service.options_at_head());
    read_output(context, &answer, options.output.as_ref()?)
        .await
        .err()?;
    Some(service.request_entry(Some(answer.id.clone()), Some(Redo::Regenerate), &options))
}
