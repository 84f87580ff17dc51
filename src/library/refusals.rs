//! Corrects a result that says that its call did not run, if another copy of the chat had started it.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use memchr::memmem;

use super::chat_file::{ChatFile, Readable, parse_line};
use crate::{
    base::error::Result,
    log::Clock,
    service::chat::{CallFacts, Entry, Message, Row},
};

/// A call's start or refusal, with the copy that wrote it.
type Signed = (Entry, Rc<str>);

/// Those of one file, from some offset to its end. Only a page that has one costs any reading.
#[derive(Default)]
pub struct Refusals {
    start: Option<u64>,
    /// The rows whose call is further up, by the next message on the way to it.
    waiting: HashMap<Rc<str>, Vec<Signed>>,
    overruled: HashSet<Rc<str>>,
}

impl Refusals {
    /// `start` is at or before the rows of `messages`.
    pub async fn correct(
        &mut self,
        file: &ChatFile<'_>,
        start: u64,
        messages: &mut [Readable],
    ) -> Result<()> {
        for readable in messages {
            if let Readable::Message(message) = readable
                && message.is_refusal()
            {
                self.read_back_to(file, start).await?;
                if self.overruled.contains(&message.id) {
                    *message = Rc::new(message.overruled());
                }
            }
        }
        Ok(())
    }

    async fn read_back_to(&mut self, file: &ChatFile<'_>, start: u64) -> Result<()> {
        let mut at = self.start.unwrap_or(file.length());
        let mut lines = file.lines(0..at);
        let signs = ["\"started\"", "\"outcome\""].map(memmem::Finder::new);
        while (at > start || !self.waiting.is_empty())
            && let Some((offset, line)) = lines.previous().await?
        {
            at = offset;
            if !self.waiting.is_empty() || signs.iter().any(|sign| sign.find(&line).is_some()) {
                self.note(&line);
            }
        }
        self.start = Some(at);
        Ok(())
    }

    fn note(&mut self, line: &[u8]) {
        let row = parse_line(line);
        let record = row.as_ref().ok().and_then(|row| row.as_record());
        let by = record.map(|record| Clock::of(record, &Clock::default()).by);
        let Row::Entry(entry, link) = Row::read(row) else {
            return;
        };
        let (above, mut rows, is_news) = match &entry {
            Entry::Call { message, .. } => (Some(message.clone()), Vec::new(), true),
            Entry::Message(message) => {
                let rows = self.waiting.remove(&message.id).unwrap_or_default();
                if !message.calls.is_empty() {
                    return self.judge(message, &rows);
                }
                (link.and_then(|link| link.id), rows, message.is_refusal())
            }
            _ => return,
        };
        rows.extend(is_news.then(|| (entry, by.unwrap_or_default())));
        if let Some(above) = above.filter(|_| !rows.is_empty()) {
            self.waiting.entry(above).or_default().extend(rows);
        }
    }

    fn judge(&mut self, caller: &Message, rows: &[Signed]) {
        for own in &caller.calls {
            let mut facts = CallFacts::default();
            for (entry, by) in rows.iter().rev() {
                match entry {
                    Entry::Call { call, event, .. } if *call == own.id => {
                        facts.note(event.clone(), by)
                    }
                    Entry::Message(result) if result.call_id.as_ref() == Some(&own.id) => {
                        facts.note_result(result, by)
                    }
                    _ => {}
                }
                // After each row, as the service does: a later start does not undo what an earlier one showed.
                self.overruled.extend(facts.overruled());
            }
        }
    }
}
