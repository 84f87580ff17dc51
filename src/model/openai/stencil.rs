//! Nearly every chunk of a reply is the one before it with other text. Once a chunk has been read in
//! full, those like it are only compared with it, which is several times quicker than parsing them.

use std::{ops::Range, rc::Rc};

use memchr::memchr;

use super::TEXT_FIELDS;
use crate::{
    base::value::{Record, Value, json},
    model::reply::{CallDelta, Event},
};

/// OpenAI pads each chunk with random letters under this key.
const PADDING: &str = "obfuscation";

pub struct Stencil {
    /// The chunk, cut where a string that may differ begins and ends.
    before: String,
    /// If there is padding, what comes between the text and it.
    between: Option<String>,
    after: String,
    /// What the chunk gave, to be given again with other text.
    delta: Event,
}

impl Stencil {
    /// `chunk` is `text` parsed. `None` unless it carries just one piece of text.
    pub fn of(text: &str, chunk: &Record) -> Option<Self> {
        let [choice] = chunk.get("choices").items() else {
            return None;
        };
        let says_something = |(key, value): &(&str, &Value)| *key != "role" && !value.is_blank();
        let mut said = choice
            .field("delta")
            .as_record()?
            .iter()
            .filter(says_something);
        let (key, delta) = match (said.next()?, said.next()) {
            _ if !choice.field("message").is_nullish() => return None,
            (("content", Value::String(piece)), None) => ("content", Event::Text(piece.clone())),
            ((key, Value::String(piece)), None) if TEXT_FIELDS.contains(&key) => {
                (key, Event::Reasoning(piece.clone()))
            }
            (("tool_calls", Value::Array(calls)), None) if calls.len() == 1 => {
                let call = calls.first()?;
                call.field("function").field("arguments").as_str()?;
                (
                    "arguments",
                    Event::Call(CallDelta::read(call.as_record()?.clone())),
                )
            }
            _ => return None,
        };
        let piece = only_string(text, key)?;
        let padding = chunk
            .get(PADDING)
            .as_str()
            .and_then(|_| only_string(text, PADDING));
        let padding = padding.filter(|padding| padding.start > piece.end);
        // With no escapes around the strings, a key that was found is the one that the parser saw.
        let part = |range: Range<usize>| {
            let part = text
                .get(range)
                .filter(|part| memchr(b'\\', part.as_bytes()).is_none());
            part.map(str::to_owned)
        };
        Some(Self {
            before: part(0..piece.start)?,
            between: match &padding {
                Some(padding) => Some(part(piece.end..padding.start)?),
                None => None,
            },
            after: part(padding.unwrap_or(piece).end..text.len())?,
            delta,
        })
    }

    /// `None` if `text` is not such a chunk. One with no text gives no event.
    pub fn read(&self, text: &str) -> Option<Option<Event>> {
        let (piece, mut rest) = split_string(without(text, &self.before)?)?;
        if let Some(between) = &self.between {
            let (padding, after) = split_string(without(rest, between)?)?;
            rest = Some(after).filter(|_| !padding.contains('\\'))?;
        }
        without(rest, &self.after).filter(|rest| rest.is_empty())?;
        let piece: Rc<str> = match piece.bytes().any(|byte| byte == b'\\') {
            true => json::parse_fragments(piece).ok()?.as_str()?.into(),
            false => piece.get(1..piece.len() - 1)?.into(),
        };
        Some(match &self.delta {
            Event::Text(_) if !piece.is_empty() => Some(Event::Text(piece)),
            Event::Reasoning(_) if !piece.is_empty() => Some(Event::Reasoning(piece)),
            Event::Call(call) => {
                let mut call = call.clone();
                call.call.arguments = piece;
                Some(Event::Call(call))
            }
            _ => None,
        })
    }
}

/// As `strip_prefix`, which in wasm compares one byte at a time.
fn without<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    let (own, rest) = text.split_at_checked(start.len())?;
    memchr::arch::all::is_equal(own.as_bytes(), start.as_bytes()).then_some(rest)
}

/// Splits after the JSON string that `text` starts with. Its escapes are not checked.
fn split_string(text: &str) -> Option<(&str, &str)> {
    let mut bytes = text.strip_prefix('"')?.bytes();
    loop {
        match bytes.next()? {
            b'"' => return text.split_at_checked(text.len() - bytes.len()),
            b'\\' => drop(bytes.next()?),
            ..b' ' => return None,
            _ => {}
        }
    }
}

/// Where the string under `key` is, with its quotes, if that key comes just once.
fn only_string(text: &str, key: &str) -> Option<Range<usize>> {
    let quoted = format!("\"{key}\"");
    let (_, rest) = text
        .split_once(&quoted)
        .filter(|(_, rest)| !rest.contains(&quoted))?;
    let value = rest
        .trim_ascii_start()
        .strip_prefix(':')?
        .trim_ascii_start();
    let start = text.len() - value.len();
    Some(start..start + split_string(value)?.0.len())
}
