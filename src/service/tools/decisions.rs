//! Calls that wait for a person or for the app. The question and the decision are rows of the chat, so
//! they outlive the page, and the first decision from any tab is the one that counts.

use std::rc::Rc;

use super::{Output, runner::result_message};
use crate::{
    base::{
        error::{Kind, Result},
        new_id,
        task::Task,
        value::{Record, Value},
    },
    chat::{CallEvent, Entry, OpenCall, Role, Tree},
    service::{Context, open_chat::Chat, options::OptionChanges},
};

#[derive(Clone)]
pub enum Decision {
    /// With other arguments as JSON, if they are given. They have passed [`check_arguments`].
    Approve(Option<Rc<str>>),
    Deny(Option<Rc<str>>),
    Respond(Output),
}

/// `{ id, name, args }` for the calls that wait for approval or, without `for_approval`, for an answer.
pub fn waiting_calls(chat: &Chat, for_approval: bool) -> Vec<Record> {
    let describe = |call: OpenCall| {
        let record = Record::new()
            .with("id", waiting_id(&call, for_approval)?)
            .with("name", call.call.name.clone());
        Some(record.with("args", call.call.parse_arguments().unwrap_or_default()))
    };
    chat.waiting_calls()
        .into_iter()
        .filter_map(describe)
        .collect()
}

fn waiting_id(call: &OpenCall, for_approval: bool) -> Option<Rc<str>> {
    match for_approval {
        true => call
            .facts
            .approval
            .clone()
            .filter(|_| call.awaits_approval()),
        false => call.facts.pending.clone().filter(|_| call.awaits_answer()),
    }
}

/// Whether decisions have left the loop something to do.
pub fn can_resume(chat: &Chat) -> bool {
    let tree = chat.tree();
    match tree.open_calls().as_slice() {
        [] => tree
            .path()
            .next_back()
            .is_some_and(|last| last.role == Role::Tool),
        open => !open.iter().all(OpenCall::is_waiting) || open.iter().all(OpenCall::awaits_request),
    }
}

/// Fails if they do not fit the tool of the approval `id`. Gives them as JSON.
pub async fn check_arguments(context: &Context, id: &str, arguments: Record) -> Result<Rc<str>> {
    context.service.ready().await?;
    let arguments = Value::from(arguments);
    let call = context
        .service
        .chat
        .open_calls()
        .into_iter()
        .find(|call| call.facts.approval.as_deref() == Some(id));
    if call.as_ref().is_some_and(|call| call.is_remote) {
        return Err(Kind::BadInput.error("the back end runs this call, so its args cannot be changed. Approve it as it is, or deny it"));
    }
    if let Some(tool) = call
        .map(|call| context.app.tool(&call.call.name))
        .transpose()?
        .flatten()
    {
        tool.check(&arguments)
            .await
            .map_err(|error| Kind::InvalidToolCall.caused_by(error.describe(), error))?;
    }
    Ok(arguments.into_text()?)
}

/// Stores the decision, and any change of its turn's options. False if the call was decided before.
pub(in crate::service) fn record(
    context: &Context,
    id: Rc<str>,
    decision: Decision,
    changes: OptionChanges,
) -> Task<'static, bool> {
    let service = context.service.clone();
    context.service.chat.write_with(move |tree: &Tree| {
        let for_approval = !matches!(decision, Decision::Respond(_));
        // An id that was not read belongs to a call that was settled long ago, or to none.
        if !tree.has_asked_for(&id, for_approval) && !tree.has_unread_asks() {
            let wanted = if for_approval {
                "approval"
            } else {
                "an answer"
            };
            return Err(
                Kind::BadInput.error(format!("no call has waited under the id {id} for {wanted}"))
            );
        }
        let Some(call) = tree
            .waiting_calls()
            .into_iter()
            .find(|call| waiting_id(call, for_approval).as_ref() == Some(&id))
        else {
            return Ok(Vec::new());
        };
        let runtime = service.runtime.as_ref();
        let options = service.entry_for_head(&service.options_at_head().changed(&changes));
        let decided: Vec<Entry> = match decision.clone() {
            Decision::Approve(arguments) => arguments
                .map(|arguments| call.with_arguments(arguments))
                .into_iter()
                .chain([call.entry(CallEvent::Approved)])
                .collect(),
            Decision::Deny(reason) => vec![
                call.denied(reason.as_deref(), new_id(runtime), runtime.now())
                    .into(),
            ],
            Decision::Respond(output) => {
                vec![result_message(&service, &call.call, output, None).into()]
            }
        };
        Ok(options.into_iter().chain(decided).collect())
    })
}
