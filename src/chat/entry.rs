//! The rows of a service's file. docs/format.md describes each.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Amendment, Message, RequestRow, Usage};
use crate::base::{named, value::Record};

/// What the first row of a service's file has as its `format`.
pub const SERVICE_FORMAT: &str = "chatkeep-service";

pub const VERSION: u64 = 2;

named!(
    /// The types of row that matter to those who join, erase and send rows without reading them into a tree.
    pub RowType {
        Message = "message",
        Gap = "gap",
        Head = "head",
        Draft = "draft",
        Queued = "queued",
        Erased = "erased",
        Summary = "summary",
        Annotate = "annotate",
        Arguments = "arguments",
        Asked = "asked",
        Pending = "pending",
        Shared = "shared",
        Wanted = "wanted",
        Claimed = "claimed",
    }
);

/// One change to a chat.
#[derive(Clone, Debug)]
pub enum Entry {
    /// Goes after the head, and becomes the head.
    Message(Rc<Message>),
    /// What is left of an erased message: its place in the tree.
    Gap(Rc<str>),
    /// Moves the head to a message or, with `None`, to before all of them.
    Head(Option<Rc<str>>),
    /// More of the reply under way, which will be the message `id`.
    Draft {
        id: Rc<str>,
        content: Rc<str>,
        reasoning: Rc<str>,
        at: f64,
        /// The reply that this one continues. Erasing either takes the other along.
        extends: Option<Rc<str>>,
    },
    /// The reply under way will not become a message. Only version 1 wrote these.
    Discard,
    Call {
        message: Rc<str>,
        call: Rc<str>,
        event: CallEvent,
    },
    Amend(Rc<str>, Amendment),
    /// Of the messages up to this one. It holds only while no more than `erasures` messages are erased.
    Summary {
        message: Rc<str>,
        text: Rc<str>,
        erasures: u64,
    },
    Queued(Queued),
    Request(RequestRow),
    /// One request that the chat has paid for.
    Usage(Usage),
    /// Nothing of this message may be kept, in any copy.
    Erased(Rc<str>),
}

#[derive(Clone, Debug)]
pub enum CallEvent {
    Asked {
        approval: Rc<str>,
    },
    Approved,
    /// The app is to answer it, under this id.
    Pending {
        id: Rc<str>,
    },
    Started {
        idempotent: bool,
    },
    /// It has left its device, so no copy may start it without a claim.
    Shared,
    /// The copy that wrote this row is ready to start it, and waits for a claim.
    Wanted,
    /// The call belongs to the copy that wrote this row. If it was shared, only the service with this token may start it.
    Claimed {
        token: Option<Rc<str>>,
    },
}

/// A message in the inbox. It leaves when a message with its id is written.
#[derive(Clone, Debug)]
pub struct Queued {
    pub message: Rc<Message>,
    /// It was meant for the chat itself, and only waits for the turn under way.
    pub is_held: bool,
    /// The message whose waiting calls were on show when this one was written. A question may set aside only those.
    pub seen: Option<Rc<str>>,
    /// Where its row starts in the file, once it has been read from there.
    pub(super) start: u64,
}

impl Queued {
    pub fn new(message: Rc<Message>, is_held: bool, seen: Option<Rc<str>>) -> Self {
        Self {
            message,
            is_held,
            seen,
            start: 0,
        }
    }
}

/// The message that a row hangs on, and an offset in the file that the row of that message ends at
/// or before. The offset is left out when that is the nearest message row above.
#[derive(Clone, Debug, Default)]
pub struct Link {
    pub id: Option<Rc<str>>,
    pub before: Option<u64>,
    /// Some row above amends a message. Without one, a reader that jumps to `before` has missed nothing.
    pub is_amended: bool,
}

impl Link {
    /// Adds what lets the file be read from its end.
    pub fn hint(&self, row: Record) -> Record {
        let amended = self.before.and(self.is_amended.then_some(true));
        row.with_some("before", self.before)
            .with_some("amended", amended)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub version: u64,
    pub session_id: Rc<str>,
    /// Random for each file that is made, so that a restored chat is another copy even in one store.
    pub copy: Rc<str>,
}

pub enum Row {
    Header(Header),
    /// With the head that it follows or, for [`Entry::Head`], the new one.
    Entry(Entry, Option<Link>),
    /// Of a type from a later release.
    Unknown,
    /// A row with a role and no type, as sessions write them.
    OfSession,
    Damaged(String),
}

impl Header {
    pub fn new(session_id: Rc<str>, copy: Rc<str>) -> Self {
        Self {
            version: VERSION,
            session_id,
            copy,
        }
    }

    pub fn read(row: &Record) -> Self {
        Self {
            version: row.get("version").count().unwrap_or(u64::MAX),
            session_id: row.get("sessionId").text().unwrap_or_default(),
            copy: row.get("copy").text().unwrap_or_default(),
        }
    }

    pub fn to_record(&self) -> Record {
        Record::new()
            .with("format", SERVICE_FORMAT)
            .with("version", self.version)
            .with("sessionId", self.session_id.clone())
            .with("copy", self.copy.clone())
    }
}

impl From<Message> for Entry {
    fn from(message: Message) -> Self {
        Self::Message(Rc::new(message))
    }
}

impl Entry {
    /// The message that it adds to the chat or to the inbox.
    pub fn message(&self) -> Option<&Rc<Message>> {
        match self {
            Self::Message(message) | Self::Queued(Queued { message, .. }) => Some(message),
            _ => None,
        }
    }

    /// The id of the message that it holds, begins or stands in for.
    pub(super) fn id(&self) -> Option<&Rc<str>> {
        match self {
            Self::Gap(id) | Self::Draft { id, .. } => Some(id),
            entry => entry.message().map(|message| &message.id),
        }
    }

    pub fn is_question(&self) -> bool {
        matches!(self, Self::Message(message) if message.is_question())
    }

    /// Where the head is after it, if it moves it.
    pub fn new_head(&self) -> Option<Option<Rc<str>>> {
        match self {
            Self::Message(message) => Some(Some(message.id.clone())),
            Self::Gap(id) => Some(Some(id.clone())),
            Self::Head(id) => Some(id.clone()),
            _ => None,
        }
    }

    /// `link` is to the head that it follows or, for [`Entry::Head`], to the new one. The id comes
    /// before any text, so that even a torn row can be erased.
    pub fn to_row(&self, link: Link) -> Record {
        let of_type = |name| Record::new().with("type", name);
        let named = |name, id: &Rc<str>| of_type(name).with("id", id.clone());
        let linked = |row: Record, key| link.hint(row.with(key, link.id.clone()));
        let with_message = |row: Record, message: &Message| {
            let mut fields = message.to_row();
            fields.take("id");
            row.overlay(fields)
        };
        match self {
            Self::Message(message) => {
                with_message(linked(named("message", &message.id), "parent"), message)
            }
            Self::Gap(id) => linked(named("gap", id), "parent"),
            Self::Head(_) => linked(of_type("head"), "id"),
            Self::Draft {
                id,
                content,
                reasoning,
                at,
                extends,
            } => linked(named("draft", id), "parent")
                .with_some("extends", extends.clone())
                .with("createdAt", *at)
                .with("content", content.clone())
                .with("reasoning", reasoning.clone()),
            Self::Discard => of_type("discard"),
            Self::Call {
                message,
                call,
                event,
            } => {
                let about = |name| {
                    of_type(name)
                        .with("message", message.clone())
                        .with("call", call.clone())
                };
                match event {
                    CallEvent::Asked { approval } => {
                        about("asked").with("approval", approval.clone())
                    }
                    CallEvent::Approved => about("approved"),
                    CallEvent::Pending { id } => about("pending").with("id", id.clone()),
                    CallEvent::Started { idempotent } => {
                        about("started").with("idempotent", *idempotent)
                    }
                    CallEvent::Shared => about("shared"),
                    CallEvent::Wanted => about("wanted"),
                    CallEvent::Claimed { token } => {
                        about("claimed").with_some("token", token.clone())
                    }
                }
            }
            Self::Queued(queued) => with_message(
                named("queued", &queued.message.id)
                    .with_some("held", queued.is_held.then_some(true))
                    .with_some("seen", queued.seen.clone()),
                &queued.message,
            ),
            Self::Request(request) => of_type("request").overlay(request.to_row()),
            Self::Amend(message, Amendment::Metadata(metadata)) => of_type("annotate")
                .with("message", message.clone())
                .with("metadata", metadata.clone()),
            Self::Amend(message, Amendment::Arguments { call, arguments }) => of_type("arguments")
                .with("message", message.clone())
                .with("call", call.clone())
                .with("arguments", arguments.clone()),
            Self::Summary {
                message,
                text,
                erasures,
            } => of_type("summary")
                .with("message", message.clone())
                .with("erasures", *erasures)
                .with("text", text.clone()),
            Self::Usage(usage) => of_type("usage").overlay(usage.to_row()),
            Self::Erased(id) => named("erased", id),
        }
    }
}

impl Row {
    pub fn of(row: &Record) -> Self {
        if row.get("format").as_str() == Some(SERVICE_FORMAT) {
            return Self::Header(Header::read(row));
        }
        Self::read_entry(row).unwrap_or_else(|reason| Self::Damaged(reason.to_owned()))
    }

    fn read_entry(row: &Record) -> Result<Self, &'static str> {
        let string = |key| row.get(key).string().ok_or("a field is missing");
        let link = |key| {
            Some(Link {
                id: row.get(key).text(),
                before: row.get("before").count(),
                is_amended: row.get("amended").is_true(),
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
            Some("message") => (Message::read(row)?.into(), link("parent")),
            Some("gap") => (Entry::Gap(string("id")?), link("parent")),
            Some("head") => (Entry::Head(row.get("id").text()), link("id")),
            Some("draft") => {
                let (id, content, reasoning) =
                    (string("id")?, string("content")?, string("reasoning")?);
                let at = row.get("createdAt").number().unwrap_or_default();
                (
                    Entry::Draft {
                        id,
                        content,
                        reasoning,
                        at,
                        extends: row.get("extends").text(),
                    },
                    link("parent"),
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
            Some("shared") => call(CallEvent::Shared)?,
            Some("wanted") => call(CallEvent::Wanted)?,
            Some("claimed") => call(CallEvent::Claimed {
                token: row.get("token").text(),
            })?,
            Some("queued") => {
                let (is_held, seen) = (row.get("held").is_true(), row.get("seen").text());
                let queued = Queued::new(Rc::new(Message::read(row)?), is_held, seen);
                (Entry::Queued(queued), None)
            }
            Some("request") => (
                Entry::Request(RequestRow::read(row).ok_or("a field is missing")?),
                None,
            ),
            Some("pending") => call(CallEvent::Pending { id: string("id")? })?,
            Some("annotate") => {
                let metadata = row
                    .get("metadata")
                    .as_record()
                    .ok_or("a field is missing")?;
                (
                    Entry::Amend(string("message")?, Amendment::Metadata(metadata.clone())),
                    None,
                )
            }
            Some("arguments") => (
                Entry::Amend(
                    string("message")?,
                    Amendment::Arguments {
                        call: string("call")?,
                        arguments: string("arguments")?,
                    },
                ),
                None,
            ),
            Some("summary") => (
                Entry::Summary {
                    message: string("message")?,
                    text: string("text")?,
                    erasures: row.get("erasures").count().unwrap_or(0),
                },
                None,
            ),
            Some("usage") => (Entry::Usage(Usage::of_request(row)), None),
            Some("erased") => (Entry::Erased(string("id")?), None),
            Some(_) => return Ok(Self::Unknown),
            None if row.get("role").as_str().is_some() => return Ok(Self::OfSession),
            None => return Err("it has no type"),
        };
        Ok(Self::Entry(entry, link))
    }
}
