//! A message of a request.

use std::rc::Rc;

use super::{Call, call_records};
use crate::base::{
    error::{Kind, Result},
    named,
    value::{Record, Value, json},
};

named!(pub Role {
    System = "system",
    Developer = "developer",
    User = "user",
    Assistant = "assistant",
    Tool = "tool",
    Reasoning = "reasoning",
});

named!(
    /// Why a tool message is not a tool's successful result.
    pub Outcome {
        Error = "error",
        Denied = "denied",
        /// The call never started.
        Cancelled = "cancelled",
        /// The call started, and may or may not have taken effect.
        Unknown = "unknown",
    }
);

/// What the user has decided on a call that needed approval.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// The back end is to run the call now, so the message only stands in for its result.
    Approved,
    /// The call was refused, perhaps with a reason.
    Denied(Option<Rc<str>>),
}

#[derive(Clone, Debug)]
pub struct Message {
    /// The id that it is stored under, if it is a message of a service's chat.
    pub id: Option<Rc<str>>,
    pub role: Role,
    /// A string, or a list of OpenAI's parts.
    pub content: Value,
    /// They stand as descriptions until it is known which are sent, so that only those are read.
    pub files: Vec<File>,
    pub calls: Vec<Call>,
    pub call_id: Option<Rc<str>>,
    pub outcome: Option<Outcome>,
    pub decision: Option<Decision>,
    /// Reasoning, signatures and the app's own fields.
    pub extras: Record,
}

#[derive(Clone, Debug)]
pub struct File {
    pub id: Rc<str>,
    pub name: Rc<str>,
    pub media_type: Rc<str>,
    pub size: u64,
}

/// A message as JSON, with nothing but a role and its text.
pub fn plain(role: &str, content: impl Into<Rc<str>>) -> Record {
    Record::new()
        .with("role", role)
        .with("content", content.into())
}

/// Adds a paragraph to the system's messages, or begins them with it.
pub fn add_to_system(system: &mut Vec<Message>, text: &str) {
    match system.last_mut() {
        Some(last) => last.join(vec![text.into()], "\n\n"),
        None => system.push(Message::new(Role::System, text)),
    }
}

impl Message {
    pub fn new(role: Role, text: impl Into<Rc<str>>) -> Self {
        Self {
            id: None,
            role,
            content: Value::String(text.into()),
            files: Vec::new(),
            calls: Vec::new(),
            call_id: None,
            outcome: None,
            decision: None,
            extras: Record::new(),
        }
    }

    /// From OpenAI's form, as plain data.
    pub fn read(mut record: Record) -> Result<Self> {
        let role = record.take("role");
        let role = Role::named(&role)
            .filter(|role| *role != Role::Reasoning)
            .ok_or_else(|| {
                Kind::BadInput.error(format!(
                    "a message has the unknown role {}",
                    role.as_str().unwrap_or("(none)")
                ))
            })?;
        let content = match record.take("content") {
            Value::Undefined | Value::Null => "".into(),
            parts @ Value::Array(_) if is_blank(&parts) => "".into(),
            content @ (Value::String(_) | Value::Array(_)) => content,
            other => json::stringify(&other).as_str().into(),
        };
        let calls = record.take("tool_calls");
        Ok(Self {
            content,
            calls: calls
                .items()
                .iter()
                .filter(|_| role == Role::Assistant)
                .map(Call::read)
                .collect(),
            call_id: record.take("tool_call_id").text(),
            extras: record,
            ..Self::new(role, "")
        })
    }

    pub fn into_record(self) -> Record {
        Record::new()
            .with("role", self.role.as_str())
            .with("content", self.content)
            .with_some("tool_calls", call_records(&self.calls))
            .with_some("tool_call_id", self.call_id)
            .overlay(self.extras)
    }

    /// Empty if it is in parts.
    pub fn text(&self) -> &str {
        self.content.as_str().unwrap_or_default()
    }

    pub fn is_blank(&self) -> bool {
        is_blank(&self.content) && self.files.is_empty()
    }

    /// Adds the content of `more` to its own: as text if both are, and as parts if not.
    pub fn join(&mut self, more: Vec<Value>, separator: &str) {
        let mut contents: Vec<Value> = [std::mem::take(&mut self.content)]
            .into_iter()
            .chain(more)
            .collect();
        contents.retain(|content| !is_blank(content));
        if let Some(texts) = contents
            .iter()
            .map(Value::as_str)
            .collect::<Option<Vec<_>>>()
        {
            self.content = texts.join(separator).as_str().into();
            return;
        }
        let parts = contents.into_iter().flat_map(|content| match content {
            Value::Array(parts) => parts,
            text => vec![Record::new().with("type", "text").with("text", text).into()],
        });
        self.content = Value::Array(parts.collect());
    }

    pub fn add_line(&mut self, line: &str) {
        self.join(vec![line.into()], "\n");
    }
}

fn is_blank(content: &Value) -> bool {
    let is_blank_part = |part: &Value| {
        part.field("type").as_str() == Some("text") && part.field("text").text().is_none()
    };
    content.text().is_none() && content.items().iter().all(is_blank_part)
}
