//! One message of a service's chat, and its form as JSON.

use std::rc::Rc;

use super::Attachment;
use crate::{
    base::{
        named, new_id,
        ports::Runtime,
        value::{Record, Value},
    },
    model::{Call, Outcome, Role, call_records, check_call_count, plain},
};

named!(pub Origin {
    User = "user",
    Model = "model",
    Hook = "hook",
    Tool = "tool",
    System = "system",
});

#[derive(Clone, Debug)]
pub struct Message {
    pub id: Rc<str>,
    pub role: Role,
    pub content: Rc<str>,
    pub created_at: f64,
    pub origin: Origin,
    pub calls: Vec<Call>,
    pub call_id: Option<Rc<str>>,
    pub attachments: Vec<Attachment>,
    pub outcome: Option<Outcome>,
    /// Its calls are the service's to run. Those that an app writes are only history.
    pub runs_calls: bool,
    /// Set on a reply that was cut short: its reasoning so far. Only snapshots and the log show it.
    pub interrupted: Option<Rc<str>>,
    /// Reasoning and signatures that the endpoint which gave them may want back.
    pub echo: Option<Record>,
    /// The [`DETAILS`], what its turn was asked with, and any field from a later release.
    pub details: Record,
}

/// A change to a message that is written already.
#[derive(Clone, Debug)]
pub enum Amendment {
    /// Merged by key. Null removes one.
    Metadata(Record),
    /// Those that the call runs with, if they are not the model's.
    Arguments { call: Rc<str>, arguments: Rc<str> },
}

/// What is stored in place of a result whose text may only serve the turn that asked for it.
pub const TRANSIENT_RESULT: &str =
    "(This result was shown only in its own turn. Call the tool again if you need it.)";

/// The fields that a message may have for its readers.
pub const DETAILS: [&str; 9] = [
    "parts",
    "model",
    "finishReason",
    "usage",
    "sources",
    "omitted",
    "name",
    "data",
    "metadata",
];

/// Every other field of a row that we know.
const FIELDS: [&str; 21] = [
    "type",
    "id",
    "parent",
    "role",
    "content",
    "createdAt",
    "origin",
    "clock",
    "by",
    "before",
    "amended",
    "held",
    "seen",
    "tool_calls",
    "tool_call_id",
    "attachments",
    "outcome",
    "runs",
    "interrupted",
    "reasoning",
    "echo",
];

impl Origin {
    pub fn usual_for(role: Role) -> Self {
        match role {
            Role::System | Role::Developer => Self::System,
            Role::User => Self::User,
            Role::Assistant | Role::Reasoning => Self::Model,
            Role::Tool => Self::Tool,
        }
    }
}

impl Message {
    pub fn new(role: Role, content: impl Into<Rc<str>>, runtime: &dyn Runtime) -> Self {
        Self::with_id(new_id(runtime), role, content.into(), runtime.now())
    }

    pub fn with_id(id: Rc<str>, role: Role, content: Rc<str>, created_at: f64) -> Self {
        Self {
            id,
            role,
            content,
            created_at,
            origin: Origin::usual_for(role),
            calls: Vec::new(),
            call_id: None,
            attachments: Vec::new(),
            outcome: None,
            runs_calls: false,
            interrupted: None,
            echo: None,
            details: Record::new(),
        }
    }

    pub fn answering(self, call_id: Rc<str>, outcome: Option<Outcome>) -> Self {
        Self {
            call_id: Some(call_id),
            outcome,
            ..self
        }
    }

    /// With what a later row says of it. Its id is a new allocation, by which snapshots notice.
    pub fn amended(&self, amendment: &Amendment) -> Self {
        let mut message = Self {
            id: Rc::from(&*self.id),
            ..self.clone()
        };
        match amendment {
            Amendment::Metadata(changes) => {
                let old = message
                    .details
                    .take("metadata")
                    .as_record()
                    .cloned()
                    .unwrap_or_default();
                let mut metadata = old.overlay(changes.clone());
                metadata.remove(
                    &changes
                        .iter()
                        .filter(|(_, value)| value.is_nullish())
                        .map(|(key, _)| key)
                        .collect::<Vec<_>>(),
                );
                message.details = message
                    .details
                    .with_some("metadata", Some(metadata).filter(|all| !all.is_empty()));
            }
            Amendment::Arguments { call, arguments } => message
                .calls
                .iter_mut()
                .filter(|own| own.id == *call)
                .for_each(|own| own.arguments = arguments.clone()),
        }
        message
    }

    /// Whether both would be stored as the same row.
    pub fn is_same(&self, other: &Self) -> bool {
        let is_plain = |message: &Self| {
            message.attachments.is_empty()
                && message.calls.is_empty()
                && message.details == other.details
                && message.echo == other.echo
        };
        let fields = |message: &Self| {
            (
                message.role,
                message.origin,
                message.outcome,
                message.runs_calls,
                message.created_at,
            )
        };
        let texts = (&self.id, &self.content, &self.call_id, &self.interrupted)
            == (
                &other.id,
                &other.content,
                &other.call_id,
                &other.interrupted,
            );
        // Most messages can be compared without building their rows.
        texts
            && fields(self) == fields(other)
            && ((is_plain(self) && is_plain(other)) || self.to_row() == other.to_row())
    }

    /// Whether it stands for a result whose text was not stored.
    pub fn is_transient(&self) -> bool {
        self.role == Role::Tool && *self.content == *TRANSIENT_RESULT
    }

    /// Whether a person wrote it.
    pub fn is_question(&self) -> bool {
        self.role == Role::User && self.origin == Origin::User
    }

    /// Reads plain data that [`Self::to_row`] gave.
    pub fn read(record: &Record) -> Result<Self, &'static str> {
        let role = Role::named(record.get("role")).ok_or("its role is unknown")?;
        let Value::String(content) = record.get("content") else {
            return Err("its content is not a string");
        };
        let id = record.get("id").text().ok_or("it has no id")?;
        let created_at = record
            .get("createdAt")
            .number()
            .ok_or("its createdAt is not a date")?;
        let calls = record.get("tool_calls").items();
        let is_call = |call: &Value| {
            call.field("id").as_str().is_some() && call.field("function").as_record().is_some()
        };
        if check_call_count(calls.len()).is_err() || !calls.iter().all(is_call) {
            return Err("its tool_calls are not valid");
        }
        let attachments = record
            .get("attachments")
            .items()
            .iter()
            .map(Attachment::read)
            .collect::<Option<_>>();
        let reasoning = record.get("reasoning").as_str().unwrap_or_default();
        Ok(Self {
            origin: Origin::named(record.get("origin")).unwrap_or(Origin::usual_for(role)),
            calls: calls.iter().map(Call::read).collect(),
            runs_calls: record.get("runs").is_true(),
            details: record.without(&FIELDS),
            attachments: attachments.ok_or("one of its attachments is not valid")?,
            call_id: record.get("tool_call_id").as_str().map(Into::into),
            outcome: Outcome::named(record.get("outcome")),
            interrupted: record
                .get("interrupted")
                .is_true()
                .then(|| reasoning.into()),
            echo: record.get("echo").as_record().cloned(),
            ..Self::with_id(id, role, content.clone(), created_at)
        })
    }

    /// Without its echo. `created_at` is the time in the form that the reader wants.
    pub fn to_record(&self, created_at: Value) -> Record {
        plain(self.role.as_str(), self.content.clone())
            .with("createdAt", created_at)
            .with("origin", self.origin.as_str())
            .with_some("tool_calls", call_records(&self.calls))
            .with_some("tool_call_id", self.call_id.clone())
            .with("id", self.id.clone())
            .with_some(
                "attachments",
                (!self.attachments.is_empty()).then(|| {
                    self.attachments
                        .iter()
                        .map(Attachment::describe)
                        .collect::<Vec<_>>()
                }),
            )
            .with_some("outcome", self.outcome.map(Outcome::as_str))
            .with_some("interrupted", self.interrupted.as_ref().map(|_| true))
            .with_some(
                "reasoning",
                self.interrupted.clone().filter(|text| !text.is_empty()),
            )
            .overlay(self.details.only(&DETAILS))
    }

    /// As it is stored.
    pub fn to_row(&self) -> Record {
        self.to_record(self.created_at.into())
            .with_some("runs", self.runs_calls.then_some(true))
            .with_some("echo", self.echo.clone())
            .overlay(self.details.without(&DETAILS))
    }
}
