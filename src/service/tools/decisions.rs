//! Calls that wait for a person or for the app. The question and the decision are rows of the chat, so
//! they outlive the page, and the first decision from any tab is the one that counts.

use std::rc::Rc;

use super::{Output, runner::result_message};
use crate::{
    base::{
        error::{Kind, Result},
        new_id,
        task::{Latch, Task},
        value::{Record, Value},
    },
    chat::{Amendment, CallEvent, Entry, OpenCall, Role, Tree},
    service::{Context, open_chat::Chat, run::Caller, send::resume},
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
    chat.open_calls().into_iter().filter_map(describe).collect()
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
        open => !open.iter().all(OpenCall::is_waiting),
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

/// The task ends when the loop next rests.
pub fn decide(context: &Context, id: Rc<str>, decision: Decision) -> Result<Task<'static, ()>> {
    let service = context.service.clone();
    service.check_alive()?;
    let (verdict, must_send) = Latch::new();
    let rested = match service.run() {
        None => Some(resume(context, Some(Box::new(|_, _| must_send)))?),
        Some(_) => None,
    };
    // Now, so that decisions are written in the order in which they were made.
    let (context, recorded) = (context.clone(), record(context, id, decision));
    let is_from_hook = service.hooks_awaited.get() > 0;
    Ok(Box::pin(async move {
        let recorded = recorded.await;
        if let Some(rested) = rested {
            // Its failure is this caller's alone: other decisions may have joined the loop.
            verdict.settle(Ok(recorded.as_ref().is_ok_and(|is_new| *is_new)));
            return recorded.and(rested.await);
        }
        let is_new = recorded?;
        let Some(run) = service.run() else {
            return if is_new && can_resume(&service.chat) {
                resume(&context, None)?.await
            } else {
                Ok(())
            };
        };
        run.decided.set(run.decided.get() || is_new);
        if is_from_hook {
            return Ok(());
        }
        let (caller, rested) = Caller::waiting(None);
        run.at_rest.borrow_mut().push(caller);
        drop(run);
        rested.await
    }))
}

/// False if it was decided before.
fn record(context: &Context, id: Rc<str>, decision: Decision) -> Task<'static, bool> {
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
            .open_calls()
            .into_iter()
            .find(|call| waiting_id(call, for_approval).as_ref() == Some(&id))
        else {
            return Ok(Vec::new());
        };
        let runtime = service.runtime.as_ref();
        Ok(match decision.clone() {
            Decision::Approve(arguments) => {
                let amend = |arguments| {
                    Entry::Amend(
                        call.message.clone(),
                        Amendment::Arguments {
                            call: call.call.id.clone(),
                            arguments,
                        },
                    )
                };
                arguments
                    .map(amend)
                    .into_iter()
                    .chain([call.entry(CallEvent::Approved)])
                    .collect()
            }
            Decision::Deny(reason) => vec![
                call.denied(reason.as_deref(), new_id(runtime), runtime.now())
                    .into(),
            ],
            Decision::Respond(output) => {
                vec![result_message(&service, &call.call, output, None).into()]
            }
        })
    })
}
