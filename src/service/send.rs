//! The ways to start the loop, or to join the one that is under way.

use std::{future::pending, rc::Rc};

use futures_lite::future::or;

use super::{
    Context, Service, inbox,
    run::{Attempt, Caller, Order, Phase, Run},
    send_loop::{Prelude, launch},
};
use crate::{
    base::{
        error::{Kind, Result},
        ports::Signal,
        task::Task,
        value::{Record, Value, json, trim},
    },
    chat::{Message, Role},
};

const HOOK_PATIENCE_MS: u32 = 10_000;

/// The argument of `send`.
#[derive(Default)]
pub struct SendOptions {
    pub question: Option<Message>,
    pub request: Record,
    pub output: Option<Rc<dyn OutputSchema>>,
    pub signal: Signal,
}

pub trait OutputSchema {
    /// As a JSON Schema.
    fn describe(&self) -> Value;

    /// Gives the value as the schema makes it, or its problems.
    fn check(&self, value: Value) -> Task<'_, Result<Value, String>>;
}

/// What `send` resolves.
#[derive(Default)]
pub struct Sent {
    pub message: Option<Rc<Message>>,
    pub output: Option<Value>,
}

/// A bare `send`.
pub fn send(context: &Context) -> Result<Task<'static, ()>> {
    let service = &context.service;
    // The caller may be that very hook or tool.
    enter(
        context,
        None,
        service.hooks_awaited.get() + service.tools_awaited.get() == 0,
    )
}

pub fn send_with(context: &Context, options: SendOptions) -> Result<Task<'static, Sent>> {
    let (
        service,
        SendOptions {
            question,
            mut request,
            output,
            signal,
        },
    ) = (context.service.clone(), options);
    signal.check()?;
    if let Some(schema) = &output {
        let format = Record::new()
            .with("name", "output")
            .with("schema", schema.describe());
        request.set(
            "response_format",
            Record::new()
                .with("type", "json_schema")
                .with("json_schema", format),
        );
    }
    let order = Rc::new(Order {
        question: question.as_ref().map(|question| question.id.clone()),
        request,
        is_structured: output.is_some(),
        ..Order::default()
    });
    let written = question
        .map(|question| inbox::ask(context, question, service.run().is_some(), false))
        .transpose()?;
    // A hook would wait for itself. A tool's wait ends with an interrupt, and tools take long enough that
    // the caller is most likely a person.
    let served = enter(
        context,
        Some(order.clone()),
        service.hooks_running.get() == 0 || output.is_some(),
    )?;
    let context = context.clone();
    Ok(Box::pin(async move {
        let mut served = served;
        let outcome = signal.guard(
            service.runtime.as_ref(),
            Box::pin(async {
                if let Some(written) = written {
                    written.await?;
                }
                Ok(or(served.as_mut(), held_up_by_hook(&service, &order)).await)
            }),
        );
        match outcome.await {
            Ok(outcome) => outcome?,
            Err(error) => {
                // Its question stays, as after an interrupt.
                if service.run().is_some_and(|run| !run.cancel(&order)) {
                    drop(served.await);
                }
                return Err(error);
            }
        }
        let message = order.reply.take();
        let is_answer =
            |message: &&Rc<Message>| message.calls.is_empty() && message.interrupted.is_none();
        let output = match (message.as_ref().filter(is_answer), output) {
            (Some(message), Some(schema)) => {
                Some(read_output(&context, message, schema.as_ref()).await?)
            }
            _ => None,
        };
        Ok(Sent { message, output })
    }))
}

/// Ends if a hook is being awaited long after the send, and `order` has yet to begin. Past the hook's
/// first `await`, nothing else shows that it may be the caller.
async fn held_up_by_hook(service: &Service, order: &Rc<Order>) -> Result<()> {
    let is_queued = |run: Rc<Run>| {
        let next = run.next.borrow();
        let mut orders = next.iter().filter_map(|caller| caller.order.as_ref());
        orders.any(|other| Rc::ptr_eq(other, order))
    };
    loop {
        service.runtime.sleep(HOOK_PATIENCE_MS).await;
        match service.run().is_some_and(is_queued) {
            true if service.hooks_awaited.get() > 0 => return Ok(()),
            true => {}
            false => pending().await,
        }
    }
}

/// Extends the last reply.
pub fn continue_reply(context: &Context) -> Result<Task<'static, Sent>> {
    context.service.check_idle()?;
    if context.app.has_own_stream() {
        return Err(
            Kind::Unavailable.error("a service with its own createStream cannot continue a reply")
        );
    }
    let order = Rc::new(Order {
        request: turn_request(context),
        ..Order::default()
    });
    let own = order.clone();
    let prelude: Prelude = Box::new(move |context, run| {
        Box::pin(async move {
            let last = context.service.chat.tree().path().next_back().cloned();
            let last = last.filter(|last| last.role == Role::Assistant && last.calls.is_empty());
            let last = last.ok_or_else(|| Kind::BadInput.error("there is no reply to continue"))?;
            let parent = context.service.chat.tree().parent_of(&last.id);
            run.left_head.replace(Some(Some(last.id.clone())));
            own.extends.replace(Some(last));
            context.service.chat.look_from(parent.as_deref());
            Ok(true)
        })
    });
    let (caller, served) = Caller::waiting(Some(order.clone()));
    launch(context, [caller].into(), Some(prelude), 0.0)?;
    Ok(Box::pin(async move {
        served.await.map(|()| Sent {
            message: order.reply.take(),
            output: None,
        })
    }))
}

/// The options of the send that the last reply belongs to. After a reload or in another tab, only the stored ones are known.
fn turn_request(context: &Context) -> Record {
    let (tree, (id, request)) = (
        context.service.chat.tree(),
        context.service.turn_request.borrow().clone(),
    );
    match tree
        .path()
        .rev()
        .find(|message| message.role == Role::Assistant || message.is_question())
    {
        Some(reply) if reply.id == id => request,
        last => last
            .and_then(|last| last.details.get("request").as_record().cloned())
            .unwrap_or_default(),
    }
}

/// Goes on with the turn that rested, after `prelude`. The task ends when the loop rests again.
pub(super) fn resume(context: &Context, prelude: Option<Prelude>) -> Result<Task<'static, ()>> {
    let request = turn_request(context);
    let (caller, rested) = Caller::waiting(Some(Rc::new(Order {
        request,
        ..Order::default()
    })));
    launch(context, [caller].into(), prelude, 0.0).map(|()| rested)
}

pub(super) fn start(context: &Context, prelude: Prelude) -> Result<Task<'static, ()>> {
    context.service.check_idle()?;
    let (caller, rested) = Caller::waiting(None);
    launch(context, [caller].into(), Some(prelude), 0.0).map(|()| rested)
}

fn enter(context: &Context, order: Option<Rc<Order>>, may_wait: bool) -> Result<Task<'static, ()>> {
    let service = &context.service;
    service.check_alive()?;
    let is_bare = order.is_none();
    let (caller, served) = Caller::waiting(order);
    let Some(run) = service.run() else {
        return launch(context, [caller].into(), None, 0.0).map(|()| served);
    };
    if is_bare && run.phase.get() == Phase::Starting && run.attempt().is_aborted() {
        run.attempt
            .replace(Attempt::new(service.platform.as_ref())?);
    }
    run.sent_again.update(|sent_again| sent_again || is_bare);
    if may_wait {
        run.next.borrow_mut().push_back(caller);
        return Ok(served);
    }
    run.next.borrow_mut().extend((!is_bare).then_some(Caller {
        latch: None,
        ..caller
    }));
    Ok(Box::pin(async { Ok(()) }))
}

async fn read_output(
    context: &Context,
    message: &Message,
    schema: &dyn OutputSchema,
) -> Result<Value> {
    // Models put JSON in a code block even when they are told not to.
    let text = trim(&message.content);
    let fenced = text
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
    let problem = match json::parse(fenced.map_or(text, |(_, inside)| inside)) {
        Ok(value) => match schema.check(value).await? {
            Ok(output) => return Ok(output),
            Err(problems) => problems,
        },
        Err(error) => format!("it is not JSON ({error})"),
    };
    let error = Kind::InvalidOutput.detailed(
        format!("the reply does not fit the output schema: {problem}"),
        Record::new().with("reply", context.service.message_record(message)),
    );
    if context.service.run().is_none() {
        context.service.activity.end(Some(&error));
    }
    Err(error)
}
