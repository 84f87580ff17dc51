//! A message of either kind of chat, as the library shows and searches it.

use std::{ops::Range, rc::Rc};

use super::{
    ChatBytes, ChatKind, Contents, Entry, Line, Message, Outline, Row, kind_of_file,
    lines::parse_row,
    outline::is_array,
    read_stretch,
    session::{SessionRow, StoredRow},
};
use crate::base::{
    error::Result,
    ports::Runtime,
    value::{Record, Value},
};

#[derive(Clone)]
pub enum Shown {
    /// A session's rows have no ids, so each goes by where it is in the file.
    Row {
        row: SessionRow,
        id: Rc<str>,
    },
    Message(Rc<Message>),
}

/// A message with the bytes of its row, from which [`message_at`] reads it again.
#[derive(Clone)]
pub struct Located {
    pub message: Shown,
    /// The bytes of the message's row. The range is empty for a reply that has not ended, which is spread over many rows.
    pub place: Range<u64>,
    /// One row of an older session may show as several messages. This counts them from 0.
    pub index: usize,
}

impl Shown {
    pub fn id(&self) -> &Rc<str> {
        match self {
            Self::Row { id, .. } => id,
            Self::Message(message) => &message.id,
        }
    }

    pub fn role(&self) -> &'static str {
        match self {
            Self::Row { row, .. } => row.role.as_str(),
            Self::Message(message) => message.role.as_str(),
        }
    }

    pub fn content(&self) -> &str {
        match self {
            Self::Row { row, .. } => &row.content,
            Self::Message(message) => &message.content,
        }
    }

    /// The message's time in epoch milliseconds. A session's row may have none, or a date as text.
    pub fn time(&self, runtime: &dyn Runtime) -> Option<f64> {
        match self {
            Self::Row { row, .. } => runtime.time_of(&row.timestamp),
            Self::Message(message) => Some(message.created_at),
        }
    }

    pub fn to_record(&self) -> Record {
        match self {
            Self::Row { row, id } => row.to_transcript().with("id", id.clone()),
            Self::Message(message) => message.to_record(message.created_at.into()),
        }
    }
}

fn in_session_row(
    value: Result<Value, String>,
    place: Range<u64>,
) -> impl Iterator<Item = Located> {
    let rows = StoredRow::read(value).into_shown().into_iter().enumerate();
    rows.map(move |(index, row)| {
        let id = match index {
            0 => place.start.to_string().into(),
            _ => format!("{}.{index}", place.start).into(),
        };
        Located {
            message: Shown::Row { row, id },
            place: place.clone(),
            index,
        }
    })
}

/// The messages that a line of a session's file shows.
pub(super) fn in_session_line(line: Line) -> impl Iterator<Item = Located> {
    in_session_row(line.value, line.place)
}

/// Every message that was read, and then the replies that have not ended.
fn in_tree(Contents { tree, .. }: &Contents) -> impl Iterator<Item = Located> {
    let drafts = tree
        .drafts()
        .iter()
        .map(|draft| (Rc::new(draft.to_message()), 0..0));
    let messages = tree
        .messages()
        .map(|(message, place)| (message.clone(), place))
        .chain(drafts);
    messages.map(|(message, place)| Located {
        message: Shown::Message(message),
        place,
        index: 0,
    })
}

/// The outline of a whole file, and all its messages. A service's file is parsed once for both.
pub async fn outline_and_messages(
    file: &dyn ChatBytes,
    runtime: &dyn Runtime,
) -> Result<(Outline, Vec<Located>)> {
    let whole = 0..file.length();
    if kind_of_file(file).await? == Some(ChatKind::Service) && !is_array(file).await? {
        let (contents, size) = Contents::of_stretch(file, whole).await?;
        let messages = in_tree(&contents).collect();
        let mut outline = Outline::of_contents(contents, size);
        outline.length = file.length();
        return Ok((outline, messages));
    }
    let outline = Outline::default().updated(file, runtime).await?;
    messages_in(file, &outline, whole)
        .await
        .map(|(messages, _)| (outline, messages))
}

/// The messages, on any branch, whose rows start in `range`, and where the last of those rows ends.
/// A range that reaches the end of the file also has the replies that have not ended.
pub async fn messages_in(
    file: &dyn ChatBytes,
    outline: &Outline,
    range: Range<u64>,
) -> Result<(Vec<Located>, u64)> {
    let mut size = range.end - range.start;
    let mut messages = Vec::new();
    loop {
        let stretch = outline.readable(range.start..file.length().min(range.start + size));
        let is_last = stretch.end == file.length();
        if outline.kind == Some(ChatKind::Service) {
            let (contents, _) = Contents::of_stretch(file, stretch).await?;
            messages.extend(in_tree(&contents).filter(|found| {
                if found.place.is_empty() {
                    is_last
                } else {
                    found.place.start >= range.start
                }
            }));
            messages.retain(|_| !outline.is_newer());
        } else {
            read_stretch(file, stretch, &mut |line| {
                messages.extend(in_session_line(line))
            })
            .await?;
            messages.retain(|found| found.place.start >= range.start);
        }
        let end = messages.last().map(|last| last.place.end);
        // A row may be longer than the whole range.
        if let Some(end) = if is_last { Some(file.length()) } else { end } {
            return Ok((messages, end));
        }
        size = size * 2 + 1;
    }
}

/// Reads one message again, as its own row has it. `row` is the bytes at its `place`.
pub fn message_at(row: &[u8], place: Range<u64>, index: usize) -> Option<Shown> {
    let value = parse_row(row);
    match value.as_ref().ok()?.as_record().map(Row::of)? {
        Row::Entry(Entry::Message(message), _) => Some(Shown::Message(message)),
        _ => Some(in_session_row(value, place).nth(index)?.message),
    }
}
