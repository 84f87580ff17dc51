//! Runs the hooks for an event. A hook's failure is logged, and stops nothing.

use std::future::pending;

use futures_lite::future::or;

use super::{Hook, HookAction, Target};
use crate::{
    base::{
        error::Error,
        value::{Record, Value},
    },
    chat::{Message, Origin},
    model::Call,
    service::{Context, chunks::Chunk, schedule::Event, tools::GRACE_MS},
};

pub async fn fire(context: &Context, phase: Target) {
    for hook in context.service.hooks.matching(phase, "") {
        run(context, &hook, &Vec::new, &Record::new).await;
    }
}

pub async fn fire_message(context: &Context, message: &Message) {
    for hook in context
        .service
        .hooks
        .matching(Target::Message, message.role.as_str())
    {
        // Or a JSON hook that queues a message would answer itself for ever.
        if message.origin == Origin::Hook && matches!(hook.action, HookAction::Run(_)) {
            continue;
        }
        let (array, whole) = match hook
            .pattern
            .as_ref()
            .map(|pattern| pattern.first(&message.content))
        {
            Some(None) => continue,
            Some(Some(found)) => (
                found.array,
                message.content.get(found.bytes).unwrap_or_default(),
            ),
            None => (vec![message.content.clone()].into(), &*message.content),
        };
        let arguments = || {
            vec![
                context.service.message_record(message).into(),
                array.clone(),
            ]
        };
        let variables = || {
            Record::new()
                .with("role", message.role.as_str())
                .with("content", message.content.clone())
                .with("match", whole)
        };
        run(context, &hook, &arguments, &variables).await;
    }
}

/// Not awaited, so that a slow hook cannot hold up the stream.
pub fn fire_chunk(context: &Context, chunk: &Chunk) {
    for hook in context
        .service
        .hooks
        .matching(Target::Chunk, chunk.kind.as_str())
    {
        let matches = match (
            &hook.pattern,
            hook.scanners.borrow_mut().get_mut(chunk.kind as usize),
        ) {
            (Some(pattern), Some(scanner)) => scanner
                .push(&chunk.text, pattern.as_ref())
                .into_iter()
                .map(Some)
                .collect(),
            _ => vec![None],
        };
        for found in matches.into_iter().filter(|_| hook.take_firing()) {
            let _calling = context.calling_hook();
            match &hook.action {
                HookAction::Call(number) => context.app.notify_hook(
                    *number,
                    chunk.to_record(context.service.platform.as_ref()).into(),
                ),
                HookAction::Run(reaction) => {
                    let variables = Record::new()
                        .with("type", chunk.kind.as_str())
                        .with(chunk.text_key(), chunk.text.clone())
                        .with_some("toolCallId", chunk.details.get("toolCallId").text())
                        .with_some("match", found);
                    reaction.run(context, hook.target, variables);
                }
            }
        }
    }
}

/// `subject` is the arguments, the result or the error.
pub async fn fire_tool(context: &Context, target: Target, call: &Call, subject: &Value) {
    let (name, about) = (&call.name, || {
        Record::new().with("callId", call.id.clone()).into()
    });
    for hook in context.service.hooks.matching(target, name) {
        let arguments = || match target {
            Target::ToolAfter => vec![subject.clone(), about()],
            _ => vec![name.clone().into(), subject.clone(), about()],
        };
        let variables = || {
            let (key, text) = match target {
                Target::ToolBefore => ("args", subject.clone().into_text().ok()),
                Target::ToolAfter => (
                    "result",
                    subject
                        .clone()
                        .into_record()
                        .ok()
                        .flatten()
                        .and_then(|mut result| result.take("result").into_text().ok()),
                ),
                _ => (
                    "error",
                    Some(Error::thrown(subject.clone()).describe().into()),
                ),
            };
            Record::new()
                .with("event", target.as_str())
                .with("name", name.clone())
                .with(key, text.unwrap_or_default())
        };
        run(context, &hook, &arguments, &variables).await;
    }
}

async fn run(
    context: &Context,
    hook: &Hook,
    arguments: &dyn Fn() -> Vec<Value>,
    variables: &dyn Fn() -> Record,
) {
    let _calling = context.calling_hook();
    match &hook.action {
        _ if !hook.take_firing() => {}
        HookAction::Call(number) => or(
            context.app.call_hook(*number, arguments()),
            release_if_stuck(context),
        )
        .await
        .unwrap_or_else(|error| context.service.runtime.log_error(error)),
        HookAction::Run(reaction) => reaction.run(context, hook.target, variables()),
    }
}

/// Never ends. A hook that outlasts an interrupt may be waiting for a turn that it holds up, so that wait is ended.
async fn release_if_stuck<T>(context: &Context) -> T {
    let service = &context.service;
    if let Some(attempt) = service.attempt().ok().filter(|_| context.holds_up_send) {
        attempt.interrupted.fired().await;
        service.runtime.sleep(GRACE_MS).await;
        service.dispatch(Event::HookStuck);
    }
    pending().await
}
