//! A service's chat that is put together without a service: a fork, or an import.

use std::rc::Rc;

use super::{Attachment, Clock, Entry, Header, Link, Message, RowSet};
use crate::base::{error::Result, value::Record};

/// The chat's rows are signed by no copy, so the same messages give the same rows on every device, and none of
/// the chat's calls is ever run.
#[derive(Default)]
pub struct NewChat {
    rows: RowSet,
    latest: Clock,
    head: Option<Rc<str>>,
    pub attachments: Vec<Attachment>,
}

impl NewChat {
    /// More messages for a chat whose last row has this clock.
    pub fn after(latest: Clock) -> Self {
        Self {
            latest,
            ..Self::default()
        }
    }

    pub fn add(&mut self, parent: Option<Rc<str>>, message: Message) -> Result<()> {
        self.attachments.extend(message.attachments.iter().cloned());
        self.head = Some(message.id.clone());
        let time = message.created_at;
        let entry = Entry::from(Message {
            runs_calls: false,
            ..message
        });
        self.push(
            entry.to_row(Link {
                id: parent,
                ..Link::default()
            }),
            time,
        )
    }

    pub fn move_head(&mut self, id: Option<Rc<str>>) -> Result<()> {
        if self.head == id {
            return Ok(());
        }
        self.head.clone_from(&id);
        self.push(
            Entry::Head(None).to_row(Link {
                id,
                ..Link::default()
            }),
            0.0,
        )
    }

    pub fn into_rows(mut self, session_id: Rc<str>) -> RowSet {
        self.rows
            .headers
            .push(Header::new(session_id, "".into()).to_record());
        self.rows
    }

    fn push(&mut self, row: Record, time: f64) -> Result<()> {
        self.latest = self.latest.next(time, "".into());
        self.rows.add_new(self.latest.stamp(row))
    }
}
