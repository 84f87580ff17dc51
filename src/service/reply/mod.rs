//! One reply, from its request to the messages that are stored of it.

mod agent_steps;
mod files;
mod messages;
mod stream;

use std::rc::Rc;

use futures_lite::future::or;
use messages::{details_of, messages_of};
use stream::Stream;

use super::{events::Span, inbox, request, steps::Steps};
use crate::{
    activity::Status,
    base::{
        error::{Error, Kind, Result},
        task::Task,
        value::Record,
    },
    chat::{Message, Role},
    model::{
        Items, read_event,
        reply::{Answer, Event, Receiver},
    },
};

pub use messages::stored_fields;

const ABORTED: &str = "aborted";

/// How a reply that was stored ended.
pub struct Ending {
    /// Some are the service's to run.
    pub has_calls: bool,
    pub is_cut: bool,
}

fn is_abort(error: &Error) -> bool {
    error.kind() == Some(Kind::Aborted) || error.facts().name == "AbortError"
}

/// `None` if it was interrupted, or ended for a reason that llm-chat does not know.
pub async fn stream_reply(steps: &Steps<'_>, with_calls: bool) -> Result<Option<Ending>> {
    let (attempt, service) = (steps.attempt, &steps.context.service);
    let resets = service.resets.get();
    let (stream, receiver) = Stream::open(steps)?;
    let streamed = or(ask(steps, &receiver), stream.checkpoints());
    let outcome = attempt.until_aborted(Box::pin(streamed)).await;
    if stream.is_current() {
        stream.close_approved(outcome.as_ref().err());
    }
    stream.finish_steps().await?;
    match &outcome {
        Ok(Some((answer, _))) => stream.note_usage(answer),
        _ => stream.note_usage(&stream.so_far()),
    }
    // Not even its end may show in a service that was cleared.
    if service.resets.get() != resets {
        return stream.discard().await.map(|()| None);
    }

    let (mut answer, fields, is_aborted) = match outcome {
        Ok(Some((answer, fields))) if !attempt.is_aborted() => {
            let is_aborted = answer.finish.reason.as_deref() == Some(ABORTED);
            (answer, fields, is_aborted)
        }
        Err(error) if !attempt.is_aborted() && !is_abort(&error) => {
            // The provider's failure is the one to report.
            stream
                .keep_unfinished(stream.so_far(), true)
                .await
                .unwrap_or_else(|unsaved| service.runtime.log_error(unsaved));
            return Err(error);
        }
        _ => (stream.so_far(), None, true),
    };
    if is_aborted {
        answer.finish.reason = Some(ABORTED.into());
    }
    let reason = stream.finish_chunks(&answer);
    if is_aborted {
        return stream.keep_unfinished(answer, true).await.map(|()| None);
    }
    let is_known = fields.is_some()
        || matches!(
            &*reason,
            "stop" | "length" | "tool_calls" | "content_filter"
        );

    let has_calls = answer
        .calls
        .iter()
        .any(|call| answer.result_of(call).is_none());
    let ending = Ending {
        has_calls,
        is_cut: answer.is_cut(),
    };
    if !with_calls {
        answer.calls.retain(|call| {
            answer
                .results
                .iter()
                .any(|result| result.call_id == call.id)
        });
    }
    let mut details = details_of(&answer, fields.unwrap_or_default());
    if !has_calls {
        messages::add_sources(&mut details, &attempt.prepared.borrow().sources);
    }
    let mut messages = messages_of(&stream, &answer, details)?;
    if let Some(reasoning) = messages
        .extract_if(.., |message| message.role == Role::Reasoning)
        .next()
        .filter(|_| stream.is_current())
    {
        service.activity.clear_reasoning();
        store(&stream, vec![reasoning]).await?;
    }
    if !is_known {
        return stream.keep_unfinished(answer, false).await.map(|()| None);
    }
    if messages.is_empty() || !stream.is_current() {
        return stream.discard().await.map(|()| Some(ending));
    }
    // The message takes the draft's place in one step.
    service.activity.enter_quietly(Status::Waiting);
    stream.note_stored(messages.first());
    store(&stream, messages).await.map(|()| Some(ending))
}

fn store(stream: &Stream, messages: Stored) -> Task<'static, ()> {
    inbox::with_hooks(&stream.context, stream.write(&messages), messages)
}

/// With the fields to store of it, unless it came from a `createStream` that the app wrote.
async fn ask(steps: &Steps<'_>, receiver: &Rc<Receiver>) -> Result<(Answer, Option<Record>)> {
    let Steps {
        context,
        attempt,
        turn,
    } = steps;
    let Some(events) = context
        .app
        .own_stream(&attempt.signal(), attempt.is_wrapping_up.get())?
    else {
        let (answer, omitted) =
            request::ask(context, attempt, turn, attempt.signal(), receiver).await?;
        let fields = stored_fields(&answer, omitted);
        return Ok((answer, Some(fields)));
    };
    // A subclass that has a provider passes its requests on to that, and they are told of there.
    let span = context
        .app
        .source()
        .is_err()
        .then(|| Span::of_request(context, attempt, "reply", None));
    let outcome = async { read_own_stream(events.await?, receiver).await }.await;
    span.iter()
        .flatten()
        .for_each(|span| span.end_request(receiver, outcome.as_ref().err()));
    outcome?;
    let mut answer = receiver.answer(context.service.runtime.as_ref())?;
    let fields = answer.finish.stored.take();
    Ok((answer, fields))
}

/// The first finish ends the reading.
async fn read_own_stream(mut events: Box<dyn Items>, receiver: &Receiver) -> Result<()> {
    while let Some(event) = events.next().await? {
        let Some(event) = read_event(event)? else {
            continue;
        };
        let is_last = matches!(event, Event::Finish(_));
        receiver.push(event)?;
        receiver.caught_up();
        if is_last {
            return Ok(());
        }
    }
    receiver.push(Event::Finish(Box::default()))
}

type Stored = Vec<Rc<Message>>;
