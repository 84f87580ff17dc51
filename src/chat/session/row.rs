//! One thing that a person may read. It has no field for a raw call, a raw result or reasoning, so
//! none of those can reach a file.

use super::ToolCall;
use crate::{
    base::value::{Record, Value, json},
    model::{self, Message, plain},
};
use std::rc::Rc;

const REQUESTED: &str = "requested";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    User,
    Assistant,
    Tool,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
        }
    }

    /// To the model, a settled tool round is something that the assistant said.
    fn for_model(self) -> Self {
        match self {
            Self::Tool => Self::Assistant,
            role => role,
        }
    }
}

#[derive(Clone, Debug)]
pub struct SessionRow {
    pub role: Role,
    pub content: Rc<str>,
    pub name: Option<Rc<str>>,
    pub status: Option<Rc<str>>,
    /// As found in the file, where it may be anything or missing.
    pub timestamp: Value,
    pub memory_excluded: bool,
    /// False for text from an older file that only the model sees.
    pub shown: bool,
    /// The round that this row shows as text, or 0.
    pub round: u32,
    /// The state of the context window after the reply that this row ends. It has no text.
    pub window: Option<Record>,
}

impl SessionRow {
    pub fn new(role: Role, content: Rc<str>, timestamp: impl Into<Value>) -> Self {
        Self {
            role,
            content,
            name: None,
            status: None,
            timestamp: timestamp.into(),
            memory_excluded: false,
            shown: true,
            round: 0,
            window: None,
        }
    }

    pub fn requested(call: &ToolCall, timestamp: impl Into<Value>) -> Self {
        Self {
            name: Some(call.name.clone()),
            status: Some(REQUESTED.into()),
            ..Self::new(Role::Tool, call.message.clone(), timestamp)
        }
    }

    pub fn is_request(&self) -> bool {
        self.status.as_deref() == Some(REQUESTED)
    }

    /// Gives it a time if it has none.
    pub fn stamp(&mut self, timestamp: f64) {
        if self.timestamp.is_undefined() {
            self.timestamp = timestamp.into();
        }
    }

    pub fn to_line(&self) -> String {
        let flag = self.memory_excluded.then_some(true);
        let row = self.to_transcript().with_some("memory_excluded", flag);
        json::stringify(&row.with_some("window", self.window.clone()))
    }

    pub fn to_transcript(&self) -> Record {
        let timestamp = Some(self.timestamp.clone()).filter(|time| !time.is_undefined());
        plain(self.role.as_str(), self.content.clone())
            .with_some("name", self.name.clone())
            .with_some("status", self.status.clone())
            .with_some("timestamp", timestamp)
    }

    pub fn for_request(&self) -> Message {
        Message::new(
            if self.role == Role::User {
                model::Role::User
            } else {
                model::Role::Assistant
            },
            self.content.clone(),
        )
    }

    pub fn to_message(&self) -> Record {
        plain(self.role.for_model().as_str(), self.content.clone())
    }

    /// Whether the model would see no difference.
    pub fn reads_as(&self, other: &Self) -> bool {
        self.role.for_model() == other.role.for_model() && self.content == other.content
    }
}
