//! A service's chat that is put together without a service: a fork, or an import.

use std::{collections::HashMap, rc::Rc};

use super::{ChatCopy, Library};
use crate::{
    base::{
        error::Result,
        value::{Record, Value},
    },
    log::{Clock, RowSet},
    service::chat::{Attachment, Entry, Header, Link, Message},
};

/// Its rows are signed by no copy, so the same messages give the same rows on every device, and none of
/// its calls is ever run.
#[derive(Default)]
pub struct NewChat {
    rows: RowSet,
    latest: Clock,
    head: Option<Rc<str>>,
    attachments: Vec<Attachment>,
}

impl NewChat {
    /// For more of a chat whose last row has this clock.
    pub fn after(latest: Clock) -> Self {
        Self {
            latest,
            ..Self::default()
        }
    }

    pub fn add(&mut self, parent: Option<Rc<str>>, message: Message) {
        self.attachments.extend(message.attachments.iter().cloned());
        self.head = Some(message.id.clone());
        let (time, entry) = (
            message.created_at,
            Entry::from(Message {
                runs_calls: false,
                ..message
            }),
        );
        self.push(
            entry.to_row(Link {
                id: parent,
                ..Link::default()
            }),
            time,
        );
    }

    pub fn move_head(&mut self, id: Option<Rc<str>>) {
        if self.head != id {
            self.head.clone_from(&id);
            self.push(
                Entry::Head(None).to_row(Link {
                    id,
                    ..Link::default()
                }),
                0.0,
            );
        }
    }

    /// Makes the chat `name`, or joins it with the one that is there. Tells whether that changed anything.
    pub async fn store(
        mut self,
        library: &Library,
        name: &str,
        session_id: Rc<str>,
        about: &Value,
    ) -> Result<bool> {
        self.rows
            .headers
            .push(Header::new(session_id, "".into()).to_record());
        let contents: HashMap<_, _> = self
            .attachments
            .iter()
            .filter_map(|file| Some((file.id.clone(), file.content.take()?)))
            .collect();
        let content_of = async |id: &str| Ok(contents.get(id).cloned());
        library
            .join_with(name, ChatCopy::Service(self.rows), about, content_of)
            .await
    }

    fn push(&mut self, row: Record, time: f64) {
        self.latest = self.latest.next(time, "".into());
        self.rows.add(self.latest.stamp(row));
    }
}
