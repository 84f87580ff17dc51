//! What comes out of a model.

use std::rc::Rc;

use super::{CallDelta, Reply};
use crate::base::value::{Record, Value};

pub enum Event {
    Text(Rc<str>),
    Reasoning(Rc<str>),
    Call(CallDelta),
    Result(ServerResult),
    /// `{ url?, title?, … }`.
    Source(Value),
    /// Something for the UI from a remote agent. One with the `type` and `id` of an earlier one replaces it.
    Data(Value),
    Usage(Usage),
    Finish(Box<Finish>),
}

/// Of a call that the server ran itself.
#[derive(Clone)]
pub struct ServerResult {
    pub call_id: Rc<str>,
    pub output: Value,
    pub is_error: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cached: Option<u64>,
    pub reasoning: Option<u64>,
}

#[derive(Default)]
pub struct Finish {
    /// `None` if the stream just stopped.
    pub reason: Option<Rc<str>>,
    /// The completion's `id`, `model`, `usage` and the like.
    pub envelope: Record,
    /// The message's fields besides its text and calls, marked with their endpoint if they must go back.
    pub extras: Record,
    /// The choices after the first.
    pub other_choices: Vec<Record>,
    /// An injected provider's own object, all of it read again, and if it streamed, what it gave to `onToolCall`.
    pub response: Option<Value>,
    pub whole: Option<Reply>,
    pub reported_calls: Option<Vec<(Vec<Value>, u64)>>,
    /// Fields for the stored message, from our own `createStream` on its way through a subclass's.
    pub stored: Option<Record>,
}

impl Usage {
    /// From OpenAI's form, with DeepSeek's name for cached tokens.
    pub fn read(usage: &Value) -> Self {
        let cached = usage
            .field("prompt_tokens_details")
            .field("cached_tokens")
            .count();
        Self {
            input: usage.field("prompt_tokens").count(),
            output: usage.field("completion_tokens").count(),
            cached: cached.or(usage.field("prompt_cache_hit_tokens").count()),
            reasoning: usage
                .field("completion_tokens_details")
                .field("reasoning_tokens")
                .count(),
        }
    }

    /// `None` if it has no counts.
    pub fn to_record(self) -> Option<Record> {
        self.input.or(self.output)?;
        let counts = Record::new()
            .with("inputTokens", self.input.unwrap_or(0))
            .with("outputTokens", self.output.unwrap_or(0));
        Some(
            counts
                .with_some("cachedTokens", self.cached)
                .with_some("reasoningTokens", self.reasoning),
        )
    }
}
