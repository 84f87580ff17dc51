//! Reads a chat from its end, at a cost that follows the page and not the chat.

use std::{collections::HashMap, rc::Rc};

use super::{
    Library,
    amendments::Amendments,
    chat_file::{ChatFile, ChatKind, Lines, Readable, parse_line},
};
use crate::{
    base::{
        Fields,
        error::{Error, Kind, Result},
        value::{Record, Value},
    },
    service::chat::{Entry, Link, Message, Row},
};

const DEFAULT_PAGE: u64 = 50;

/// The messages of one branch, newest first.
pub struct Walk<'a> {
    file: &'a ChatFile<'a>,
    lines: Lines<'a>,
    /// Of a session: the rows of the latest line that are still to come.
    rows: Vec<Readable>,
    /// Of a service: the message to look for, or `None` for the head.
    wanted: Option<Link>,
    /// The line of the latest message.
    at: std::ops::Range<u64>,
    /// Where each message's line ends. It takes a scan, so it is only made once a link has failed.
    ends: Option<HashMap<Rc<str>, u64>>,
}

/// A row that sets the head.
enum Step {
    Message(Rc<Message>),
    Moved,
}

pub fn unknown_message(id: &str) -> Error {
    Kind::BadInput.error(format!("the chat has no message {id}"))
}

impl<'a> Walk<'a> {
    pub fn from_end(file: &'a ChatFile<'a>) -> Self {
        Self {
            file,
            lines: file.lines(0..file.length()),
            rows: Vec::new(),
            wanted: None,
            at: file.length()..file.length(),
            ends: None,
        }
    }

    /// Starts after giving the message that `place` names: an id, or what [`Self::place`] gave.
    pub async fn from(file: &'a ChatFile<'a>, place: &str) -> Result<(Self, Readable)> {
        let mut walk = Self::from_end(file);
        let (id, end) = place
            .rsplit_once('@')
            .and_then(|(id, end)| Some((id, Some(end.parse().ok()?))))
            .unwrap_or((place, None));
        match file.kind {
            ChatKind::Service => {
                walk.wanted = Some(Link {
                    id: Some(id.into()),
                    before: end,
                    ..Link::default()
                })
            }
            ChatKind::Session => {
                let start = id
                    .split('.')
                    .next()
                    .and_then(|start| start.parse().ok())
                    .ok_or_else(|| unknown_message(id))?;
                let (_, line) = file
                    .lines(start..file.length())
                    .next()
                    .await?
                    .unwrap_or_default();
                walk.rows = file.readable_in(start, &line);
                walk.rows.truncate(
                    walk.rows
                        .iter()
                        .position(|row| *row.id() == *id)
                        .map_or(0, |at| at + 1),
                );
                (walk.lines, walk.at) = (file.lines(0..start), start..start + line.len() as u64);
            }
        }
        let first = walk.next().await?.filter(|first| *first.id() == *id);
        Ok((walk, first.ok_or_else(|| unknown_message(id))?))
    }

    /// Of the message that was given last.
    pub fn place(&self, item: &Readable) -> String {
        format!("{}@{}", item.id(), self.at.end)
    }

    pub fn end_of_line(&self) -> u64 {
        self.at.end
    }

    pub async fn next(&mut self) -> Result<Option<Readable>> {
        if self.file.kind == ChatKind::Service {
            return self.next_message().await;
        }
        while self.rows.is_empty() {
            let Some((start, line)) = self.lines.previous().await? else {
                return Ok(None);
            };
            (self.rows, self.at) = (
                self.file.readable_in(start, &line),
                start..start + line.len() as u64,
            );
        }
        Ok(self.rows.pop())
    }

    async fn next_message(&mut self) -> Result<Option<Readable>> {
        loop {
            let step = match self.wanted.clone() {
                None => self.look_for(None).await?,
                Some(Link { id: None, .. }) => None,
                Some(Link {
                    id: Some(id),
                    before,
                    ..
                }) => self.follow(&id, before).await?,
            };
            match step {
                Some(Step::Moved) => {}
                Some(Step::Message(message)) => return Ok(Some(Readable::Message(message))),
                None => return Ok(None),
            }
        }
    }

    /// The offset is wrong if an editor moved the rows. If the row is lost, the one above will do.
    async fn follow(&mut self, id: &Rc<str>, before: Option<u64>) -> Result<Option<Step>> {
        if self.ends.is_none() {
            if let Some(before) = before {
                self.lines = self.file.lines(0..before.min(self.at.start));
            }
            if let Some(found) = self.look_for(Some(id)).await? {
                return Ok(Some(found));
            }
            self.ends = Some(self.ends_above().await?);
            self.lines = self.file.lines(0..self.at.start);
        }
        let end = self.ends.as_ref().and_then(|ends| ends.get(id).copied());
        let end = end.filter(|end| *end <= self.at.start);
        if let (Some(end), Some(_)) = (end, before) {
            self.lines = self.file.lines(0..end);
        }
        self.look_for(end.and(Some(id))).await
    }

    async fn ends_above(&self) -> Result<HashMap<Rc<str>, u64>> {
        let (mut ends, mut lines) = (HashMap::new(), self.file.lines(0..self.at.start));
        while let Some((start, line)) = lines.next().await? {
            if let Row::Entry(entry @ (Entry::Message(_) | Entry::Gap(_)), _) =
                Row::read(parse_line(&line))
                && let Some(Some(id)) = entry.new_head()
            {
                ends.entry(id).or_insert(start + line.len() as u64);
            }
        }
        Ok(ends)
    }

    /// The message `id`, or without one the nearest row above that sets the head.
    async fn look_for(&mut self, id: Option<&Rc<str>>) -> Result<Option<Step>> {
        while let Some((start, line)) = self.lines.previous().await? {
            let Row::Entry(entry, link) = Row::read(parse_line(&line)) else {
                continue;
            };
            let message = match entry {
                Entry::Message(message) if id.is_none_or(|id| *id == message.id) => Some(message),
                Entry::Gap(own) if id.is_none_or(|id| *id == own) => None,
                Entry::Head(_) | Entry::Draft { .. } if id.is_none() => None,
                _ => continue,
            };
            (self.wanted, self.at) = (link, start..start + line.len() as u64);
            return Ok(Some(message.map_or(Step::Moved, Step::Message)));
        }
        Ok(None)
    }

    /// The rest, oldest first, and then `last`.
    pub async fn collect(mut self, last: Option<Readable>) -> Result<Vec<Readable>> {
        let mut messages = Vec::from_iter(last);
        while let Some(item) = self.next().await? {
            messages.push(item);
        }
        messages.reverse();
        Amendments::default()
            .apply(self.file, self.at.start, &mut messages)
            .await?;
        Ok(messages)
    }
}

impl Library {
    /// `{ messages, before }`: one page of the active branch, oldest first.
    pub async fn read(&self, name: &str, options: Value) -> Result<Record> {
        let mut options = Fields::optional("options", options)?;
        let last = options.positive("last")?.unwrap_or(DEFAULT_PAGE);
        let before = match options.take("before") {
            Value::Undefined | Value::Null => None,
            before => Some(before.text().ok_or_else(|| {
                options.must_be("before", "what the last page gave, or a message's id")
            })?),
        };
        options.finish()?;

        let file = self.open(name).await?;
        let mut walk = match before {
            Some(place) => Walk::from(&file, &place).await?.0,
            None => Walk::from_end(&file),
        };
        let (mut messages, mut oldest, mut has_more) = (Vec::new(), None, false);
        while let Some(item) = walk.next().await? {
            has_more = messages.len() as u64 == last;
            if has_more {
                break;
            }
            oldest = Some(walk.place(&item));
            messages.push(item);
        }
        messages.reverse();
        let mut amendments = self.amendments.take().for_file(name, &file);
        amendments
            .apply(&file, walk.at.start, &mut messages)
            .await?;
        self.amendments.set(amendments);
        Ok(Record::new()
            .with(
                "messages",
                messages.iter().map(Readable::to_record).collect::<Vec<_>>(),
            )
            .with("before", oldest.as_deref().filter(|_| has_more)))
    }
}
