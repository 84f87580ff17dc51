//! What other rows say of a message: its metadata, the arguments that a call ran with, and whether it ran.

use std::{collections::HashMap, rc::Rc};

use memchr::memmem;

use super::{
    chat_file::{ChatFile, ChatKind, Readable, parse_line},
    refusals::Refusals,
};
use crate::{
    base::error::Result,
    service::chat::{Amendment, Entry, Row},
};

/// Those of one file, from some offset to its end. Kept between pages, so that paging back reads each row once.
#[derive(Default)]
pub struct Amendments {
    /// The chat's name, stamp and length.
    of: (String, Vec<u8>, u64),
    start: Option<u64>,
    /// Newest first.
    by_message: HashMap<Rc<str>, Vec<Amendment>>,
    refusals: Refusals,
}

impl Amendments {
    /// Itself, if it is of this very file.
    pub fn for_file(self, name: &str, file: &ChatFile) -> Self {
        let of = (name.to_owned(), file.stamp().to_vec(), file.length());
        if self.of == of {
            self
        } else {
            Self {
                of,
                ..Self::default()
            }
        }
    }

    /// `start` is at or before the rows of `messages`.
    pub async fn apply(
        &mut self,
        file: &ChatFile<'_>,
        mut start: u64,
        messages: &mut [Readable],
    ) -> Result<()> {
        self.refusals.correct(file, start, messages).await?;
        let end = self.start.unwrap_or(file.length());
        let mut lines = file.lines(start..end).sparingly();
        let jump = memmem::Finder::new("\"before\":");
        while file.kind == ChatKind::Service
            && let Some((_, line)) = lines.previous().await?
        {
            // Both types of amendment start so, and few other rows need be parsed.
            if !line.trim_ascii_start().starts_with(b"{\"type\":\"a") && jump.find(&line).is_none()
            {
                continue;
            }
            match Row::read(parse_line(&line)) {
                Row::Entry(Entry::Amend(id, amendment), _) => {
                    self.by_message.entry(id).or_default().push(amendment)
                }
                Row::Entry(_, Some(link)) if link.before.is_some() && !link.is_amended => {
                    start = 0;
                    break;
                }
                _ => {}
            }
        }
        self.start = Some(start.min(end));
        for readable in messages {
            if let Readable::Message(message) = readable {
                for amendment in self.by_message.get(&message.id).into_iter().flatten().rev() {
                    *message = Rc::new(message.amended(amendment));
                }
            }
        }
        Ok(())
    }
}
