//! The rows of a service's file. docs/format.md describes each.

use std::rc::Rc;

use super::{Attachment, Message};
use crate::{
    storage::SERVICE_FORMAT,
    value::{Record, Value},
};

pub const VERSION: u64 = 1;

/// One change to a chat.
#[derive(Clone, Debug)]
pub enum Entry {
    /// Goes after the head, and becomes the head.
    Message(Rc<Message>),
    /// Moves the head to a message or, with `None`, to before all of them.
    Head(Option<Rc<str>>),
    /// More of the reply under way, which will be the message `id`.
    Draft {
        id: Rc<str>,
        content: Rc<str>,
        reasoning: Rc<str>,
        at: f64,
    },
    /// The reply under way will not become a message.
    Discard,
    Call {
        message: Rc<str>,
        call: Rc<str>,
        event: CallEvent,
    },
}

#[derive(Clone, Debug)]
pub enum CallEvent {
    Asked { approval: Rc<str> },
    Approved,
    Started { idempotent: bool },
}

/// The message that a row hangs on, and an offset in the file that the row of that message ends at
/// or before. The offset is left out when that is the nearest message row above.
#[derive(Clone, Default)]
pub struct Link {
    pub id: Option<Rc<str>>,
    pub before: Option<u64>,
}

pub enum Row {
    Header {
        version: Option<u64>,
        session_id: Option<Rc<str>>,
    },
    /// With the head that it follows, if it says.
    Entry(Entry, Option<Link>),
    /// A row with a role and no type, as sessions write them.
    OfSession,
    Damaged(String),
}

pub fn header(session_id: Rc<str>) -> Record {
    Record::new()
        .with("format", SERVICE_FORMAT)
        .with("version", VERSION)
        .with("sessionId", session_id)
}

impl From<Message> for Entry {
    fn from(message: Message) -> Self {
        Self::Message(Rc::new(message))
    }
}

impl Entry {
    pub fn attachments(&self) -> &[Attachment] {
        match self {
            Self::Message(message) => &message.attachments,
            _ => &[],
        }
    }

    /// `link` is to the head that it follows or, for [`Entry::Head`], to the new one.
    pub fn to_row(&self, link: Link) -> Record {
        let of_type = |name| Record::new().with("type", name);
        let linked = |name, key| {
            of_type(name)
                .with(key, link.id.clone())
                .with_some("before", link.before)
        };
        match self {
            Self::Message(message) => linked("message", "parent")
                .overlay(message.to_record(message.created_at.into()))
                .with_some("runs", message.runs_calls.then_some(true))
                .with_some("echo", message.echo.clone()),
            Self::Head(_) => linked("head", "id"),
            Self::Draft {
                id,
                content,
                reasoning,
                at,
            } => linked("draft", "parent")
                .with("id", id.clone())
                .with("createdAt", *at)
                .with("content", content.clone())
                .with("reasoning", reasoning.clone()),
            Self::Discard => of_type("discard"),
            Self::Call {
                message,
                call,
                event,
            } => match event {
                CallEvent::Asked { approval } => {
                    of_type("asked").with("approval", approval.clone())
                }
                CallEvent::Approved => of_type("approved"),
                CallEvent::Started { idempotent } => {
                    of_type("started").with("idempotent", *idempotent)
                }
            }
            .with("message", message.clone())
            .with("call", call.clone()),
        }
    }
}

impl Row {
    pub fn read(value: Result<Value, String>) -> Self {
        match value {
            Ok(Value::Record(row)) => {
                Self::of(&row).unwrap_or_else(|reason| Self::Damaged(reason.to_owned()))
            }
            Ok(_) => Self::Damaged("it is not a JSON object".to_owned()),
            Err(reason) => Self::Damaged(reason),
        }
    }

    fn of(row: &Record) -> Result<Self, &'static str> {
        if row.get("format").as_str() == Some(SERVICE_FORMAT) {
            return Ok(Self::Header {
                version: row.get("version").count(),
                session_id: row.get("sessionId").text(),
            });
        }
        let string = |key| {
            row.get(key)
                .as_str()
                .map(Rc::from)
                .ok_or("a field is missing")
        };
        let parent = || {
            Some(Link {
                id: row.get("parent").text(),
                before: row.get("before").count(),
            })
        };
        let call = |event| {
            Ok::<_, &str>((
                Entry::Call {
                    message: string("message")?,
                    call: string("call")?,
                    event,
                },
                None,
            ))
        };
        let (entry, link) = match row.get("type").as_str() {
            Some("message") => (
                Message {
                    runs_calls: row.get("runs").is_true(),
                    ..Message::read(row)?
                }
                .into(),
                parent(),
            ),
            Some("head") => (Entry::Head(row.get("id").text()), None),
            Some("draft") => {
                let at = row.get("createdAt").number().unwrap_or_default();
                (
                    Entry::Draft {
                        id: string("id")?,
                        content: string("content")?,
                        reasoning: string("reasoning")?,
                        at,
                    },
                    parent(),
                )
            }
            Some("discard") => (Entry::Discard, None),
            Some("asked") => call(CallEvent::Asked {
                approval: string("approval")?,
            })?,
            Some("approved") => call(CallEvent::Approved)?,
            Some("started") => call(CallEvent::Started {
                idempotent: row.get("idempotent").is_true(),
            })?,
            None if row.get("role").as_str().is_some() => return Ok(Self::OfSession),
            _ => return Err("its type is unknown"),
        };
        Ok(Self::Entry(entry, link))
    }
}
