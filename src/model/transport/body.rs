//! Cuts a response body into events. It goes by the bytes and not by the content type, since servers
//! answer a request for a stream with one JSON document, and the other way round.

use std::num::NonZeroUsize;

use crate::{
    base::{
        error::{Error, Kind, Result},
        value::{json, trim},
    },
    model::reply::MAX_REPLY_BYTES,
};
use memchr::{memchr, memchr2};
use sse_core::{SseDecoder, SseEvent};

/// One event may hold a whole generated image.
pub const MAX_EVENT_BYTES: usize = 16 << 20;
const MAX_STRAY_BYTES: usize = 64 << 10;

const BOM: &[u8] = b"\xef\xbb\xbf";
const CHUNK_KEYS: [&str; 3] = ["\"choices\"", "\"usage\"", "\"error\""];

#[derive(Debug, PartialEq, Eq)]
pub enum Frame {
    /// One chunk of a stream, as JSON.
    Chunk(String),
    /// The whole body, which is not a stream.
    Document(String),
    Error(String),
    Done,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BodyForm {
    Unknown,
    /// Still unknown, and inside a comment.
    Comment,
    Document,
    Stream,
    /// After `[DONE]`.
    Ended,
}

pub struct Body {
    form: BodyForm,
    received: usize,
    /// The line that has not ended, or all of a document.
    unread: Vec<u8>,
    decoder: SseDecoder,
    stray: Vec<u8>,
}

fn too_large(what: &str, limit: usize) -> Error {
    Kind::LimitExceeded.error(format!("the server sent {what} of more than {limit} bytes"))
}

impl Default for Body {
    fn default() -> Self {
        Self {
            form: BodyForm::Unknown,
            received: 0,
            unread: Vec::new(),
            decoder: SseDecoder::with_limit(NonZeroUsize::MIN.saturating_add(MAX_EVENT_BYTES)),
            stray: Vec::new(),
        }
    }
}

impl Body {
    pub fn feed(&mut self, bytes: &[u8]) -> Result<Vec<Frame>> {
        self.received += bytes.len();
        if self.received > MAX_REPLY_BYTES {
            return Err(too_large("a reply", MAX_REPLY_BYTES));
        }
        let mut bytes = self.find_form(bytes);
        let mut events = Vec::new();
        if self.form == BodyForm::Document {
            self.unread.extend_from_slice(bytes);
            return Ok(events);
        }
        while !bytes.is_empty() {
            let end = memchr2(b'\n', b'\r', bytes);
            let (piece, rest) = bytes.split_at(end.map_or(bytes.len(), |end| end + 1));
            bytes = rest;
            if self.unread.len() + piece.len() > MAX_EVENT_BYTES {
                return Err(too_large("an event", MAX_EVENT_BYTES));
            }
            if end.is_some() && self.unread.is_empty() {
                self.read_line(piece, &mut events)?;
                continue;
            }
            self.unread.extend_from_slice(piece);
            if end.is_some() {
                let line = std::mem::take(&mut self.unread);
                self.read_line(&line, &mut events)?;
            }
        }
        Ok(events)
    }

    /// The body has ended. A last event that lacks its blank line counts only if it is whole.
    pub fn finish(&mut self) -> Result<Vec<Frame>> {
        let rest = std::mem::take(&mut self.unread);
        if self.form == BodyForm::Document {
            // A gateway that had begun as a stream also ends as one.
            let text = rest.trim_ascii_end();
            let text = text.strip_suffix(b"data: [DONE]").unwrap_or(text);
            return Ok(vec![Frame::Document(
                String::from_utf8_lossy(text).into_owned(),
            )]);
        }
        let mut events = Vec::new();
        self.read_line(&rest, &mut events)?;
        self.decode(b"\n\n", &mut events)?;
        events.retain(|event| !matches!(event, Frame::Chunk(text) if !json::is_well_formed(text)));
        Ok(events)
    }

    /// The lines that were no part of any event: a proxy's page, say, or a bare error.
    pub fn stray(&self) -> String {
        String::from_utf8_lossy(&self.stray).into_owned()
    }

    /// Skips the blank lines and comments that keep a slow connection alive before the reply starts.
    fn find_form<'a>(&mut self, mut bytes: &'a [u8]) -> &'a [u8] {
        while let Some((byte, rest)) = bytes.split_first() {
            self.form = match (self.form, byte) {
                (BodyForm::Comment, b'\n' | b'\r') => BodyForm::Unknown,
                (BodyForm::Comment, _) | (BodyForm::Unknown, b':') => BodyForm::Comment,
                (BodyForm::Unknown, b'{' | b'[') => BodyForm::Document,
                (BodyForm::Unknown, _) if !byte.is_ascii_whitespace() && !BOM.contains(byte) => {
                    BodyForm::Stream
                }
                (form, _) => form,
            };
            if !matches!(self.form, BodyForm::Unknown | BodyForm::Comment) {
                break;
            }
            bytes = rest;
        }
        bytes
    }

    fn read_line(&mut self, line: &[u8], events: &mut Vec<Frame>) -> Result<()> {
        if self.form == BodyForm::Ended {
            return Ok(());
        }
        // Older builds of llama.cpp use this field, which a parser that follows the standard drops.
        if let Some(error) = line.strip_prefix(b"error:") {
            events.push(Frame::Error(String::from_utf8_lossy(error).into_owned()));
        }
        let field = || line.split(|byte| *byte == b':').next().unwrap_or_default();
        let is_standard = matches!(line, [b'\n'] | [b'd', b'a', b't', b'a', b':', ..])
            || matches!(
                field().trim_ascii(),
                b"" | b"data" | b"event" | b"id" | b"retry"
            );
        if !is_standard {
            let room = MAX_STRAY_BYTES.saturating_sub(self.stray.len());
            self.stray.extend(line.iter().take(room));
        }
        self.decode(line, events)
    }

    fn decode(&mut self, mut bytes: &[u8], events: &mut Vec<Frame>) -> Result<()> {
        while let Some(event) = self.decoder.next(&mut bytes) {
            let event = event.map_err(|_| too_large("an event", MAX_EVENT_BYTES))?;
            if let SseEvent::Message(message) = event {
                sort(&message.event, message.data, events);
                if events.last() == Some(&Frame::Done) {
                    self.form = BodyForm::Ended;
                }
            }
        }
        Ok(())
    }
}

fn sort(name: &str, data: String, events: &mut Vec<Frame>) {
    match (name, trim(&data)) {
        ("error", _) => events.push(Frame::Error(data)),
        (_, "[DONE]") => events.push(Frame::Done),
        (_, "" | "null" | "ping" | "keep-alive") | ("ping", _) => {}
        // A comment that a proxy wrapped as data.
        (_, text) if text.starts_with(':') => {}
        // Some servers leave out the blank line between events.
        (_, text)
            if memchr(b'\n', text.as_bytes()).is_some()
                && text.lines().next().is_some_and(json::is_well_formed) =>
        {
            text.lines()
                .for_each(|line| sort(name, line.to_owned(), events));
        }
        ("message", _) => events.push(Frame::Chunk(data)),
        // Under a name of the server's own it may be anything, such as a report of progress.
        (_, text) if CHUNK_KEYS.iter().any(|key| text.contains(key)) => {
            events.push(Frame::Chunk(data))
        }
        _ => {}
    }
}
