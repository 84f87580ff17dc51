//! One reply as it streams: its chunks, its checkpoints, and what is kept if it is cut short.

use std::{cell::RefCell, future::pending, rc::Rc};

use futures_lite::future::or;

use super::{
    Operation,
    chunks::{ChunkType, Summary, call_details},
    model::Ending,
    run::Attempt,
};
use crate::{
    activity::Status,
    base::{
        error::{Error, Fault, Kind, Result},
        new_id,
        value::{Fragments, Record},
    },
    model::{
        Call,
        reply::{AssembledCall, Calls, Delta, MAX_REPLY_BYTES, Source},
    },
    service::chat::{Entry, Message, Role},
};

const CHECKPOINT_MS: u32 = 1000;
const ABORTED: &str = "aborted";

/// A reply that came to its end.
pub struct Reply {
    pub id: Rc<str>,
    pub content: Rc<str>,
    pub reasoning: Rc<str>,
    pub calls: Vec<Call>,
    pub echo: Option<Record>,
    /// What to keep instead, if it ended for a reason that the contract does not know.
    pub unfinished: Option<Message>,
    reason: Rc<str>,
}

impl Reply {
    pub fn is_cut(&self) -> bool {
        is_cut(&self.reason)
    }
}

fn is_cut(reason: &str) -> bool {
    matches!(reason, "length" | "content_filter")
}

#[derive(Default)]
struct Received {
    content: Fragments,
    reasoning: Fragments,
    /// The calls' fragments, so that a chunk never shows half an emoji.
    arguments: Fragments,
    calls: Calls,
    deltas: usize,
    bytes: usize,
}

impl Received {
    fn add(&mut self, delta: &Delta) -> Result<(ChunkType, Rc<str>, Record)> {
        let (kind, text, details) = match delta {
            Delta::Content(text) => (
                ChunkType::Content,
                self.content.push(text).into(),
                Record::new(),
            ),
            Delta::Reasoning(text) => (
                ChunkType::Reasoning,
                self.reasoning.push(text).into(),
                Record::new(),
            ),
            Delta::Call(call) => {
                self.calls.add(call)?;
                self.arguments.push(&call.arguments);
                (
                    ChunkType::Call,
                    Rc::<str>::from(self.arguments.drain()),
                    call_details(call),
                )
            }
        };
        self.deltas += 1;
        // Each chunk is kept, so even empty ones must not go on for ever.
        self.bytes += text.len() + size_of::<super::chunks::Chunk>();
        if self.bytes > MAX_REPLY_BYTES {
            return Err(Kind::LimitExceeded
                .error(format!("the reply is longer than {MAX_REPLY_BYTES} bytes")));
        }
        Ok((kind, text, details))
    }
}

fn is_abort(error: &Error) -> bool {
    match error.fault() {
        Fault::Thrown(thrown) => thrown
            .member("name")
            .is_ok_and(|name| name.as_str() == Some("AbortError")),
        _ => error.kind() == Some(Kind::Aborted),
    }
}

impl Operation {
    /// `None` if it was interrupted.
    pub(super) async fn stream_reply(&self, attempt: &Rc<Attempt>) -> Result<Option<Reply>> {
        let (id, epoch) = (new_id(self.runtime.as_ref()), self.chat.epoch());
        let resets = self.resets.get();
        let calls = Calls::new(Source::Events, self.tool_names()?);
        let received = Rc::new(RefCell::new(Received {
            calls,
            ..Received::default()
        }));
        self.hooks.begin_round();
        self.activity.enter(Status::Waiting);

        let hear = {
            let (service, attempt, received) = (self.clone(), attempt.clone(), received.clone());
            Rc::new(move |delta| service.hear_delta(&attempt, &received, delta))
        };
        let streamed = or(
            self.ask_model(attempt, hear),
            self.checkpoint(&id, &received),
        );
        let outcome = attempt.until_aborted(Box::pin(streamed)).await;
        // Not even its end may show in a service that was cleared.
        if self.resets.get() != resets {
            return self.discard_draft().await.map(|()| None);
        }
        let mut received = received.take();
        received.content.end();
        received.reasoning.end();
        let partial = Message {
            interrupted: Some(received.reasoning.as_str().into()),
            ..Message::with_id(
                id.clone(),
                Role::Assistant,
                received.content.as_str().into(),
                self.runtime.now(),
            )
        };
        let keep_partial = async || match attempt.is_filtered.get() {
            true => self.discard_draft().await,
            false => self.keep_interrupted(partial.clone(), epoch).await,
        };

        let ending = match outcome {
            _ if attempt.is_aborted() => Ending::for_reason(ABORTED),
            Ok(ending) => ending.unwrap_or_default(),
            Err(error) if is_abort(&error) => Ending::for_reason(ABORTED),
            Err(error) => {
                // The provider's failure is the one to report.
                if let Err(unsaved) = keep_partial().await {
                    self.runtime.log_error(unsaved);
                }
                return Err(error);
            }
        };
        let is_understood = ending.is_from_server
            || matches!(
                ending.reason.as_deref(),
                None | Some("stop" | "length" | "tool_calls" | "content_filter")
            );
        let mut reply = self.finish_reply(id, received, ending);
        if &*reply.reason == ABORTED {
            return keep_partial().await.map(|()| None);
        }
        // Its reasoning becomes a message all the same.
        reply.unfinished = (!is_understood).then(|| Message {
            interrupted: Some("".into()),
            ..partial
        });
        Ok(Some(reply))
    }

    fn hear_delta(
        &self,
        attempt: &Attempt,
        received: &RefCell<Received>,
        delta: Delta,
    ) -> Result<()> {
        // Events that were already on their way when a hook interrupted.
        if attempt.is_aborted() {
            return Err(Kind::Aborted.error("the reply was interrupted"));
        }
        let (kind, text, details) = received.borrow_mut().add(&delta)?;
        self.emit(kind, text.clone(), details);
        // After the hooks, so that text which one of them filters out is never shown.
        match &delta {
            _ if attempt.is_filtered.get() => {}
            Delta::Call(_) => self.activity.add(&delta),
            _ => self.activity.add_text(&text, kind == ChunkType::Reasoning),
        }
        Ok(())
    }

    fn emit(&self, kind: ChunkType, text: Rc<str>, details: Record) {
        let chunk = self
            .chunks
            .borrow_mut()
            .push(kind, text, details, self.runtime.now());
        self.fire_chunk(&chunk);
    }

    /// Emits the finish chunk and the summary.
    fn finish_reply(&self, id: Rc<str>, received: Received, ending: Ending) -> Reply {
        let is_cut = ending.reason.as_deref().is_some_and(is_cut);
        let calls = ending
            .calls
            .unwrap_or_else(|| received.calls.finish(is_cut, self.runtime.as_ref()));
        let reason = ending.reason.clone().unwrap_or_else(|| {
            if calls.is_empty() {
                "stop"
            } else {
                "tool_calls"
            }
            .into()
        });
        if ending.reason.is_some() || received.deltas > 0 {
            let details = Record::new()
                .with_some("isArtificial", ending.reason.is_none().then_some(true))
                .with_some("truncated", (&*reason == "content_filter").then_some(true));
            self.emit(ChunkType::Finish, reason.clone(), details);
        }
        let (content, reasoning): (Rc<str>, Rc<str>) = (
            ending
                .content
                .unwrap_or_else(|| received.content.as_str().into()),
            received.reasoning.as_str().into(),
        );
        self.chunks.borrow_mut().summaries.push(Summary {
            content: content.clone(),
            reasoning: reasoning.clone(),
            calls: calls.len(),
            reason: reason.clone(),
            time: self.runtime.now(),
        });
        let calls = calls
            .iter()
            .map(AssembledCall::without_extras)
            .map(|call| Call::read(&call.into()))
            .collect();
        Reply {
            id,
            content,
            reasoning,
            calls,
            echo: ending.echo,
            unfinished: None,
            reason,
        }
    }

    /// Writes what is new about once a second, until it is dropped.
    async fn checkpoint<T>(&self, id: &Rc<str>, received: &RefCell<Received>) -> T {
        let (mut saved, at) = ((0, 0), self.runtime.now());
        while self.chat.is_durable() {
            self.runtime.sleep(CHECKPOINT_MS).await;
            let (content, reasoning): (Rc<str>, Rc<str>) = {
                let received = received.borrow();
                (
                    received.content.since(saved.0).into(),
                    received.reasoning.since(saved.1).into(),
                )
            };
            let next = (saved.0 + content.len(), saved.1 + reasoning.len());
            // After a failure the same text is tried again. The reply's own write reports a lasting one.
            if next != saved
                && self
                    .chat
                    .write(vec![Entry::Draft {
                        id: id.clone(),
                        content,
                        reasoning,
                        at,
                    }])
                    .await
                    .is_ok()
            {
                saved = next;
            }
        }
        pending().await
    }

    pub(super) async fn keep_interrupted(&self, partial: Message, epoch: u32) -> Result<()> {
        let is_empty = partial.content.is_empty() && partial.interrupted.as_deref() == Some("");
        if is_empty || self.chat.epoch() != epoch {
            return self.discard_draft().await;
        }
        self.activity.enter_quietly(Status::Waiting);
        self.chat.write(vec![partial.into()]).await
    }

    /// Keeps any checkpoints of the reply from coming back as an interrupted one.
    pub(super) async fn discard_draft(&self) -> Result<()> {
        self.activity.enter(Status::Waiting);
        self.chat.settled().await;
        let draft = self.chat.tree().draft().map(|draft| draft.id.clone());
        match draft {
            Some(id) => self.chat.erase(vec![id]).await,
            None => Ok(()),
        }
    }
}
