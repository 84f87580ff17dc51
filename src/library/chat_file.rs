//! A chat's file of either kind, read a line at a time in either direction.

use std::{ops::Range, rc::Rc};

use super::{Library, no_such_chat};
use crate::{
    base::{
        error::{Kind, Result},
        named,
        value::{Record, Value, json},
    },
    log::{BOM, Line, read_lines},
    service::chat::{self, Entry, Message, VERSION},
    session::rows::{self, StoredRow},
    store::LogFile,
};

const FIRST_WINDOW: u64 = 32 << 10;
const MAX_WINDOW: u64 = 1 << 20;

named!(pub ChatKind {
    Session = "session",
    Service = "service",
});

/// Holds the chat's I/O lock.
pub struct ChatFile<'a> {
    log: LogFile<'a>,
    /// The lines of a file that was saved as one JSON array.
    rewritten: Option<Vec<u8>>,
    pub kind: ChatKind,
    is_newer: bool,
}

/// A message of either kind of chat.
#[derive(Clone)]
pub enum Readable {
    /// With the start of its line, and its place among the rows which that line gives.
    Row(rows::SessionRow, u64, usize),
    Message(Rc<Message>),
}

/// Lines with the offset of their start.
pub struct Lines<'a> {
    file: &'a ChatFile<'a>,
    /// What has not been read from the file yet.
    unread: Range<u64>,
    /// Read, and not handed out: it starts at `unread.end` backwards, and ends at `unread.start` forwards.
    buffer: Vec<u8>,
    /// Forwards, how much of the buffer has been handed out.
    taken: usize,
    window: u64,
}

pub fn parse_line(line: &[u8]) -> Result<Value, String> {
    let text = str::from_utf8(line.strip_prefix(BOM).unwrap_or(line))
        .map_err(|error| error.to_string())?;
    json::parse(text).map_err(|error| error.to_string())
}

impl Readable {
    /// A session's rows have no ids, so each goes by its place in the file.
    pub fn id(&self) -> Rc<str> {
        match self {
            Self::Row(_, start, 0) => start.to_string().into(),
            Self::Row(_, start, place) => format!("{start}.{place}").into(),
            Self::Message(message) => message.id.clone(),
        }
    }

    pub fn role(&self) -> &'static str {
        match self {
            Self::Row(row, ..) => row.role.as_str(),
            Self::Message(message) => message.role.as_str(),
        }
    }

    pub fn content(&self) -> &str {
        match self {
            Self::Row(row, ..) => &row.content,
            Self::Message(message) => &message.content,
        }
    }

    pub fn time(&self) -> Value {
        match self {
            Self::Row(row, ..) => row.timestamp.clone(),
            Self::Message(message) => message.created_at.into(),
        }
    }

    pub fn to_record(&self) -> Record {
        match self {
            Self::Row(row, ..) => row.to_transcript().with("id", self.id()),
            Self::Message(message) => message.to_record(self.time()),
        }
    }
}

impl Library {
    /// `None` if it is not there.
    pub(super) async fn look_at(&self, name: &str) -> Result<Option<ChatFile<'_>>> {
        let log = self.tables.open_log(name).await?;
        if log.reader().is_none() {
            return Ok(None);
        }
        let mut file = ChatFile {
            log,
            rewritten: None,
            kind: ChatKind::Session,
            is_newer: false,
        };
        let mut lines = file.lines(0..file.length());
        let first_byte = |bytes: &[u8]| {
            bytes
                .strip_prefix(BOM)
                .unwrap_or(bytes)
                .trim_ascii()
                .first()
                .copied()
        };
        let start = lines.peek().await?;
        let mut is_array = first_byte(start).map(|first| first == b'[');
        // A long first line is no header. Any row then tells the kind, so that one need not be read.
        let is_long =
            is_array.is_some() && start.len() as u64 == FIRST_WINDOW && !start.contains(&b'\n');
        if is_long {
            lines = file.lines(0..file.length());
        }
        let (kind, is_newer) = loop {
            let line = match is_long {
                true => lines.previous().await?,
                false => lines.next().await?,
            };
            let Some((_, line)) = line else {
                break (ChatKind::Session, false);
            };
            is_array = is_array.or(first_byte(&line).map(|first| first == b'['));
            match chat::Row::read(parse_line(&line)) {
                _ if is_array == Some(true) => break (ChatKind::Session, false),
                chat::Row::Damaged(_) | chat::Row::Unknown => {}
                chat::Row::OfSession => break (ChatKind::Session, false),
                chat::Row::Header(header) => break (ChatKind::Service, header.version > VERSION),
                chat::Row::Entry(..) => break (ChatKind::Service, false),
            }
        };
        (file.kind, file.is_newer) = (kind, is_newer);
        if is_array == Some(true) {
            file.rewritten = Some(as_lines(&file.read(0..file.length()).await?)?);
        }
        Ok(Some(file))
    }

    /// For an operation that needs to understand it.
    pub(super) async fn open(&self, name: &str) -> Result<ChatFile<'_>> {
        match self.look_at(name).await? {
            Some(file) if file.is_newer => Err(Kind::WrongFormat
                .error(format!("{name} was written by a newer version of chatkeep"))),
            file => file.ok_or_else(|| no_such_chat(name)),
        }
    }
}

fn as_lines(array: &[u8]) -> Result<Vec<u8>> {
    let mut lines = String::new();
    let mut add = |line: Line| lines.extend(line.value.map(|row| json::stringify(&row) + "\n"));
    read_lines(array, &mut add)?;
    Ok(lines.into_bytes())
}

impl ChatFile<'_> {
    pub fn length(&self) -> u64 {
        self.rewritten
            .as_ref()
            .map_or(self.log.committed().length, |lines| lines.len() as u64)
    }

    pub fn stamp(&self) -> &[u8] {
        &self.log.stamp().0
    }

    pub async fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        match (&self.rewritten, self.log.reader()) {
            (None, Some(reader)) => reader.read(range).await,
            (lines, _) => Ok(lines
                .as_deref()
                .and_then(|lines| lines.get(range.start as usize..range.end as usize))
                .unwrap_or_default()
                .to_vec()),
        }
    }

    pub fn lines(&self, range: Range<u64>) -> Lines<'_> {
        let end = range.end.min(self.length());
        Lines {
            file: self,
            unread: range.start.min(end)..end,
            buffer: Vec::new(),
            taken: 0,
            window: FIRST_WINDOW,
        }
    }

    /// What people read of the line that starts at `start`.
    pub fn readable_in(&self, start: u64, line: &[u8]) -> Vec<Readable> {
        match self.kind {
            _ if self.is_newer => Vec::new(),
            ChatKind::Session => {
                let rows = StoredRow::read(parse_line(line))
                    .into_shown()
                    .into_iter()
                    .enumerate();
                rows.map(|(place, row)| Readable::Row(row, start, place))
                    .collect()
            }
            ChatKind::Service => match chat::Row::read(parse_line(line)) {
                chat::Row::Entry(Entry::Message(message), _) => vec![Readable::Message(message)],
                _ => Vec::new(),
            },
        }
    }
}

impl Lines<'_> {
    /// For a reader that is likely to stop after a few lines.
    pub fn sparingly(self) -> Self {
        Self {
            window: FIRST_WINDOW / 4,
            ..self
        }
    }

    /// The first window, which `next` then goes through.
    async fn peek(&mut self) -> Result<&[u8]> {
        self.read_on().await?;
        Ok(&self.buffer)
    }

    async fn read_on(&mut self) -> Result<()> {
        let end = self.unread.end.min(self.unread.start + self.widen());
        self.buffer
            .extend(self.file.read(self.unread.start..end).await?);
        self.unread.start = end;
        Ok(())
    }

    /// With its line break.
    pub async fn next(&mut self) -> Result<Option<(u64, Vec<u8>)>> {
        let mut searched = 0;
        loop {
            let rest = self.buffer.get(self.taken..).unwrap_or_default();
            let start = self.unread.start - rest.len() as u64;
            let found = rest
                .iter()
                .skip(searched)
                .position(|byte| *byte == b'\n')
                .map(|at| searched + at + 1);
            if let Some(line) = found
                .or(self.unread.is_empty().then_some(rest.len()))
                .and_then(|end| rest.get(..end))
            {
                self.taken += line.len();
                return Ok((!line.is_empty()).then(|| (start, line.to_vec())));
            }
            searched = rest.len();
            self.buffer.drain(..std::mem::take(&mut self.taken));
            self.read_on().await?;
        }
    }

    /// From the end. Do not mix it with `next`.
    pub async fn previous(&mut self) -> Result<Option<(u64, Vec<u8>)>> {
        loop {
            let body = self.buffer.split_last().map_or(&[][..], |(_, body)| body);
            let found = body
                .iter()
                .rposition(|byte| *byte == b'\n')
                .map(|at| at + 1);
            if let Some(start) = found.or(self.unread.is_empty().then_some(0)) {
                let line = self.buffer.split_off(start);
                return Ok((!line.is_empty()).then_some((self.unread.end + start as u64, line)));
            }
            // At least doubled, so that a very long line is not copied over and over.
            let window = self.widen().max(self.buffer.len() as u64);
            let start = self
                .unread
                .start
                .max(self.unread.end.saturating_sub(window));
            let mut earlier = self.file.read(start..self.unread.end).await?;
            earlier.append(&mut self.buffer);
            (self.buffer, self.unread.end) = (earlier, start);
        }
    }

    fn widen(&mut self) -> u64 {
        let window = self.window;
        self.window = MAX_WINDOW.min(window * 4);
        window
    }
}
