//! What a turn was asked with, as its chat stores that.
//!
//! A question and each reply hold their turn's options themselves, so a fork has them too, and erasing one message
//! does not lose them. A way of asking that adds no message writes a [`RequestRow`].

use std::rc::Rc;

use super::{Message, Origin, Role};
use crate::base::{
    named,
    value::{Record, Value},
};

/// The options of a turn that may be stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoredOptions {
    /// The options for the provider.
    pub request: Record,
    /// The JSON Schema that the reply must fit.
    pub output: Option<Value>,
}

named!(
    /// A way of asking for a reply where the chat has one already. If it fails, no message shows that it was tried.
    pub Redo {
        Send = "send",
        Regenerate = "regenerate",
        Continue = "continue",
    }
);

#[derive(Clone, Debug)]
pub struct RequestRow {
    /// The message that is to be answered, replaced or extended. It is `None` in an empty chat.
    pub message: Option<Rc<str>>,
    pub redo: Option<Redo>,
    pub options: StoredOptions,
}

impl StoredOptions {
    /// Reads the options from a row or a message's details, if it has any.
    fn read(fields: &Record) -> Option<Self> {
        Some(Self {
            request: fields.get("request").as_record()?.clone(),
            output: fields.get("output").as_record().cloned().map(Value::from),
        })
    }

    /// Gives `fields` these options in place of any that it has.
    pub fn stamp(&self, fields: &Record) -> Record {
        fields
            .without(&["request", "output"])
            .with("request", self.request.clone())
            .with_some("output", self.output.clone())
    }
}

impl RequestRow {
    pub(super) fn read(row: &Record) -> Option<Self> {
        Some(Self {
            message: row.get("message").text(),
            redo: Redo::named(row.get("redo")),
            options: StoredOptions::read(row)?,
        })
    }

    pub(super) fn to_row(&self) -> Record {
        let row = Record::new()
            .with("message", self.message.clone())
            .with_some("redo", self.redo.map(Redo::as_str));
        self.options.stamp(&row)
    }

    /// Whether the options become those of the message. A reply that gets another version keeps its own.
    pub fn changes_message(&self) -> bool {
        matches!(self.redo, None | Some(Redo::Send))
    }
}

impl Message {
    pub fn options(&self) -> Option<StoredOptions> {
        StoredOptions::read(&self.details)
    }

    /// Whether it is a question that was sent, and so is owed a turn of its own. Only call it on a queued message.
    pub fn is_sent(&self) -> bool {
        self.details.get("request").as_record().is_some()
    }

    /// Whether it is a question that joins the turn under way.
    pub fn steers(&self) -> bool {
        self.details.get("steers").is_true()
    }

    pub fn starts_turn(&self) -> bool {
        self.is_question() && !self.steers()
    }

    /// The id of the question that this queued one is another version of.
    pub fn edited_id(&self) -> Option<Rc<str>> {
        self.details.get("edits").text()
    }

    /// Whether it is a reply that a request gave whole, and not one that the app wrote or that was cut short.
    pub fn ends_step(&self) -> bool {
        let has_ended = self.runs_calls || !self.details.get("finishReason").is_nullish();
        self.role == Role::Assistant && self.origin == Origin::Model && has_ended
    }

    /// Whether it is a whole reply that leaves no call to answer.
    pub fn is_answer(&self) -> bool {
        self.role == Role::Assistant && self.calls.is_empty() && self.interrupted.is_none()
    }
}
