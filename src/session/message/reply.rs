//! A provider's reply, in either envelope.

use std::rc::Rc;

use super::ToolCall;
use crate::{
    base::{
        error::{Error, Kind, Result},
        value::{Record, Value},
    },
    model::reply::{Answer, words_of},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    Whole,
    Streamed,
}

/// One checked assistant message.
#[derive(Clone, Debug)]
pub struct Assistant {
    /// `None` if it only has calls, reasoning or images.
    pub text: Option<Rc<str>>,
    pub calls: Vec<ToolCall>,
    /// A copy with every extra field, a role and string content.
    pub message: Record,
}

pub struct CheckedReply {
    pub first: Assistant,
    /// The choices after the first, which are checked and then only compared with a stream's calls.
    pub others: Vec<Assistant>,
    /// The state of the context window, which is stored with the reply.
    pub window: Option<Record>,
    provider: Option<Rc<str>>,
    model: Option<Rc<str>>,
    done: bool,
    done_reason: Option<Rc<str>>,
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    original: Value,
    omitted: Option<Record>,
}

fn invalid(problem: &str) -> Error {
    Kind::InvalidResponse.error(format!("the provider's reply is not usable: {problem}"))
}

fn record(value: Value, what: &str) -> Result<Record> {
    let record = value.into_record()?;
    record.ok_or_else(|| invalid(&format!("{what} must be a plain object")))
}

fn label(record: &Record, key: &str) -> Result<Option<Rc<str>>> {
    match record.get(key) {
        Value::Undefined | Value::Null | Value::String(_) => Ok(record.get(key).text()),
        _ => Err(invalid(&format!("{key} must be a string"))),
    }
}

fn tokens(usage: &Record, key: &str) -> Result<Option<u64>> {
    match usage.get(key) {
        count if count.is_nullish() || count.count().is_some() => Ok(count.count()),
        _ => Err(invalid(&format!(
            "usage.{key} must be a whole number, 0 or more"
        ))),
    }
}

impl Assistant {
    pub fn read(message: Value, delivery: Delivery) -> Result<Self> {
        let mut message = record(message.snapshot()?, "message")?;
        if !message.get("role").is_undefined() && *message.get("role") != "assistant".into() {
            return Err(invalid("the role must be \"assistant\""));
        }
        for key in ["tool_calls", "reasoning_content"] {
            if message.get(key).is_nullish() {
                message.take(key);
            }
        }
        let calls = match message.get("tool_calls") {
            Value::Undefined => Vec::new(),
            Value::Array(calls) => ToolCall::read_all(calls)?,
            _ if delivery == Delivery::Streamed => {
                return Err(Kind::InvalidToolCall.error("tool_calls must be an array"));
            }
            _ => return Err(invalid("tool_calls must be an array")),
        };
        label(&message, "reasoning_content")?;
        let text = label(&message, "content")?;
        let has_more = message.get("reasoning_content").is_truthy()
            || !message.get("images").items().is_empty();
        if text.is_none() && calls.is_empty() && !has_more {
            return Err(invalid("it has no text, tool calls or reasoning"));
        }
        message.set("role", "assistant");
        message.set("content", text.clone().unwrap_or_default());
        Ok(Self {
            text,
            calls,
            message,
        })
    }

    /// Reads a message that the app adds itself.
    pub fn added(message: Value) -> Result<Self> {
        let mut added = Self::read(message, Delivery::Whole)?;
        let words = words_of(added.text.as_deref().unwrap_or_default());
        if words.was_split {
            added.set_words(words.content, words.reasoning);
        }
        Ok(added)
    }

    /// Gives it the text and the reasoning that its content was found to hold.
    fn set_words(&mut self, content: Rc<str>, reasoning: Rc<str>) {
        self.text = Value::from(content).text();
        self.message
            .set("content", self.text.clone().unwrap_or_default());
        if !self.message.get("reasoning_content").is_truthy() {
            self.message.set("reasoning_content", reasoning);
        }
    }

    /// The calls with their extra fields.
    pub fn raw_calls(&self) -> &[Value] {
        self.message.get("tool_calls").items()
    }
}

impl CheckedReply {
    /// Checks `original`, which `answer` was read from or is written as.
    pub fn read(original: Value, answer: &Answer, delivery: Delivery) -> Result<Self> {
        let mut envelope = record(original.clone(), "it")?;
        let (message, choices) = (envelope.take("message"), envelope.take("choices"));
        let mut reply = match (message.is_nullish(), choices.is_nullish()) {
            (false, true) => Self::from_message(message, &envelope, delivery)?,
            (true, false) => Self::from_choices(choices, envelope.take("usage"), delivery)?,
            _ => return Err(invalid("it needs either message or choices")),
        };
        reply.provider = label(&envelope, "provider")?;
        reply.model = label(&envelope, "model")?;
        reply.original = original;
        reply.window.clone_from(&answer.window);
        if answer.was_split {
            reply
                .first
                .set_words(answer.content.clone(), answer.reasoning.clone());
        }
        Ok(reply)
    }

    fn of(first: Assistant) -> Self {
        Self {
            first,
            others: Vec::new(),
            window: None,
            provider: None,
            model: None,
            done: true,
            done_reason: None,
            prompt_tokens: None,
            completion_tokens: None,
            original: Value::Undefined,
            omitted: None,
        }
    }

    fn from_message(message: Value, envelope: &Record, delivery: Delivery) -> Result<Self> {
        let done = envelope.get("done");
        Ok(Self {
            done: done.is_undefined() || done.is_truthy(),
            done_reason: label(envelope, "doneReason")?,
            prompt_tokens: envelope.get("promptEvalCount").count(),
            completion_tokens: envelope.get("evalCount").count(),
            ..Self::of(Assistant::read(message, delivery)?)
        })
    }

    fn from_choices(choices: Value, usage: Value, delivery: Delivery) -> Result<Self> {
        let (mut messages, mut reasons) = (Vec::new(), Vec::new());
        for choice in choices.into_array()?.unwrap_or_default() {
            let mut choice = record(choice, "a choice")?;
            reasons.push(label(&choice, "finish_reason")?);
            messages.push(choice.take("message"));
        }
        // Copied as one, so that the limits hold for all the choices together.
        let messages = Value::snapshot_all(messages)?;
        let mut messages = messages.into_iter().map(|message| {
            if message.field("role").is_undefined() {
                return Err(invalid("a choice needs a message with role \"assistant\""));
            }
            Assistant::read(message, delivery)
        });
        let first = messages.next();
        let first = first.ok_or_else(|| invalid("choices must be a list that is not empty"))??;
        let usage = match usage.is_nullish() {
            true => Record::new(),
            false => record(usage, "usage")?,
        };
        Ok(Self {
            others: messages.collect::<Result<_>>()?,
            done_reason: reasons.into_iter().next().flatten(),
            prompt_tokens: tokens(&usage, "prompt_tokens")?,
            completion_tokens: tokens(&usage, "completion_tokens")?,
            ..Self::of(first)
        })
    }

    pub fn omitting(self, omitted: Option<Record>) -> Self {
        Self { omitted, ..self }
    }

    /// What `send` resolves, less `retained`. `timestamp` is that of the stored assistant row.
    pub fn result(&self, name: Option<Rc<str>>, timestamp: Option<f64>) -> Record {
        let mut message = self.first.message.clone();
        message.take("name");
        if let Some(timestamp) = timestamp {
            message.set("timestamp", timestamp);
        }
        Record::new()
            .with("provider", self.provider.clone())
            .with("model", self.model.clone())
            .with("message", message.with_some("name", name))
            .with("providerResponse", self.original.clone())
            .with("done", self.done)
            .with("doneReason", self.done_reason.clone())
            .with("promptEvalCount", self.prompt_tokens)
            .with("evalCount", self.completion_tokens)
            .with_some("omitted", self.omitted.clone())
    }
}
