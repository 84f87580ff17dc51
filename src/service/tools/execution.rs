//! One run of a tool: its signal, its time limit and its events.

use std::{future::pending, rc::Rc};

use futures_lite::future::or;

use super::{
    Invocation, Returned, Runner, Tool,
    runner::{failure, no_such_tool, result_of},
    transient::without_text,
};
use crate::{
    base::{
        error::{Error, Kind, Result},
        new_id,
        value::{Record, Value, shortened},
    },
    chat::{Message, Outcome, Role},
    model::Call,
    service::{Context, events::Span, inbox, turn::Attempt},
};

/// After an interrupt, how long a tool has to return. It may have made that interrupt itself.
pub const GRACE_MS: u32 = 250;

/// Gives at least one result, or `None` if the tool was given up on and its outcome is unknown.
pub(super) async fn execute(
    Runner { context, attempt }: &Runner<'_>,
    tool: &dyn Tool,
    name: &Rc<str>,
    arguments: &Value,
    mut invocation: Invocation,
) -> Result<Option<Vec<Box<dyn Returned>>>> {
    let (service, _calling) = (&context.service, context.calling_tool());
    // A timeout ends this call alone, so such a tool needs a signal of its own.
    let own = tool
        .timeout()
        .map(|_| service.platform.abort_controller())
        .transpose()?;
    let abort = || own.iter().for_each(|own| own.abort());
    invocation.signal = own
        .as_ref()
        .map_or_else(|| attempt.signal(), |own| own.signal());
    let span = Span::of_tool(context, attempt, &invocation.call_id, name, arguments);

    let returned = async {
        let error = match tool.execute(arguments, invocation).await {
            Ok(results) if !results.is_empty() => return Ok(results),
            Ok(_) => Kind::Plain.error("the tool ran but returned no result"),
            Err(error) => error,
        };
        Ok(vec![failure(service, &error)])
    };
    let interrupted = async {
        attempt.interrupted.fired().await;
        abort();
        service.runtime.sleep(GRACE_MS).await;
        Err(Kind::Aborted.error("the tool was interrupted"))
    };
    let timed_out = async {
        let Some(timeout) = tool.timeout() else {
            return pending().await;
        };
        service.runtime.sleep(timeout).await;
        abort();
        Err(Kind::Plain.error(format!(
            "the tool gave no result within its timeout of {timeout} ms"
        )))
    };
    let returned: Result<Vec<Box<dyn Returned>>> = or(returned, or(interrupted, timed_out)).await;

    if let Some(span) = span {
        let (outcome, error) = match &returned {
            Ok(results) => (
                Outcome::Error,
                results
                    .iter()
                    .find_map(|one| one.subject().err())
                    .map(Error::thrown),
            ),
            Err(error) => (Outcome::Unknown, Some(error.clone())),
        };
        let outcome = error.as_ref().map(|_| outcome.as_str());
        span.end(Record::new().with_some("outcome", outcome), error.as_ref());
    }
    Ok(returned.ok())
}

/// Runs a tool without hooks, and queues the call and its results together.
pub async fn inject_call(context: &Context, name: &str, arguments: Value) -> Result<()> {
    let service = &context.service;
    let runtime = service.runtime.as_ref();
    let tool = context.app.tool(name)?.ok_or_else(|| no_such_tool(name))?;
    let arguments = if arguments.is_nullish() {
        service.platform.share(&Record::new().into())
    } else {
        arguments
    };
    let id = format!(
        "{name}-{}-{}",
        runtime.now() as u64,
        shortened(&new_id(runtime), 6)
    );
    let call = Call::new(&id, name, arguments.to_json()?.string().unwrap_or_default());
    let (resets, attempt) = (
        service.resets.get(),
        &Attempt::new(service.platform.as_ref())?,
    );
    let invocation = Invocation::new(service, call.id.clone());
    let returned = execute(
        &Runner { context, attempt },
        tool.as_ref(),
        &call.name,
        &arguments,
        invocation,
    )
    .await?;
    if service.resets.get() != resets {
        return Ok(());
    }
    let message = Message {
        calls: vec![call.clone()],
        ..Message::new(Role::Assistant, "", runtime)
    };
    let results = match returned {
        Some(returned) => returned
            .iter()
            .map(|one| without_text(result_of(service, &call, one.as_ref()), tool.is_transient()))
            .collect(),
        None => vec![Message::unknown_outcome(&call, runtime)],
    };
    inbox::enqueue(context, [message].into_iter().chain(results).collect())?.await
}
