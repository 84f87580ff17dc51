//! Splits a chat file into JSON values, however it was saved and however it is sliced.

use std::ops::Range;

use memchr::{memchr, memchr2_iter, memrchr};
use serde::{Serialize, de::IgnoredAny};

use crate::base::{
    error::{Kind, Result},
    value::{MAX_DEPTH, MAX_VALUES, Record, Value, json},
};

pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// The most rows, and the most lines, in one chat.
pub const MAX_LINES: u32 = 2_000_000;

/// About what one JSON value takes in memory, apart from its text.
const VALUE_BYTES: u64 = 24;
/// How much more memory than disk a chat's rows may take. Only rows of very many tiny values do.
const MAX_WEIGHT: u64 = 512 << 20;

pub struct Line<'a> {
    /// Counted from 1.
    pub number: u32,
    /// The bytes of the file that hold the row.
    pub place: Range<u64>,
    /// Without the space around it.
    pub text: &'a [u8],
    /// The row, or why the line is not JSON.
    pub value: Result<Value, String>,
}

/// A line of either front end's file that could not be used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Damage {
    pub line: u32,
    pub reason: String,
}

pub fn check_lines(count: u32) -> Result<()> {
    if count > MAX_LINES {
        return Err(Kind::LimitExceeded.error(format!("a chat holds at most {MAX_LINES} rows")));
    }
    Ok(())
}

/// By how much a row is larger in memory than its `length` in the file.
pub fn weight_of(row: &Value, length: usize) -> u64 {
    fn count(value: &Value) -> u64 {
        1 + match value {
            Value::Array(items) => items.iter().map(count).sum(),
            Value::Record(record) => record.iter().map(|(_, value)| count(value)).sum(),
            _ => 0,
        }
    }
    (count(row) * VALUE_BYTES).saturating_sub(2 * length as u64)
}

pub fn check_weight(weight: u64) -> Result<()> {
    if weight > MAX_WEIGHT {
        return Err(
            Kind::LimitExceeded.error("the chat holds too many nested values to fit in memory")
        );
    }
    Ok(())
}

/// Writes a row as JSON, and refuses one that would read back as damage.
pub fn encode_row(row: &Record) -> Result<String> {
    let text = json::stringify(row);
    check_row(&text).map(|()| text)
}

pub(super) fn check_row(text: &str) -> Result<()> {
    let nestings = memchr2_iter(b'[', b'{', text.as_bytes());
    if text.len() > MAX_VALUES || nestings.count() > MAX_DEPTH {
        // The extra field leaves room for those that a later rewrite of the file may add.
        let padded = format!(
            "{},\"\":[0,0,0,0]}}",
            text.strip_suffix('}').unwrap_or(text)
        );
        json::parse(&padded).map_err(|_| {
            Kind::LimitExceeded.error(format!(
                "a stored message has at most {MAX_VALUES} JSON values, nested at most {MAX_DEPTH} deep, \
                 counting its own fields and its metadata"
            ))
        })?;
    }
    Ok(())
}

/// Reads every line of a whole file.
pub fn read_lines(file: &[u8], sink: &mut dyn FnMut(Line)) -> Result<()> {
    let mut lines = LineReader::new(0, 0, sink);
    lines.feed(file)?;
    lines.finish().map(drop)
}

pub struct LineReader<'a> {
    sink: &'a mut dyn FnMut(Line),
    pub(super) line_breaks: u32,
    rows: u32,
    /// The sum of [`weight_of`] for the chat's rows so far.
    pub weight: u64,
    /// Where the last line that was read ends in the file.
    offset: u64,
    /// Bytes whose line has not ended yet.
    unread: Vec<u8>,
    /// No row has been seen, so the file may still turn out to be one JSON array.
    at_start: bool,
}

impl<'a> LineReader<'a> {
    /// `line_breaks` and `offset` bytes come before those that will be fed.
    pub fn new(line_breaks: u32, offset: u64, sink: &'a mut dyn FnMut(Line)) -> Self {
        Self {
            sink,
            line_breaks,
            rows: 0,
            weight: 0,
            offset,
            unread: Vec::new(),
            at_start: line_breaks == 0,
        }
    }

    /// Passes over bytes that will not be fed.
    pub(super) fn skip(&mut self, bytes: usize) {
        self.offset += bytes as u64;
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Result<()> {
        let (Some(first), Some(last)) = (memchr(b'\n', bytes), memrchr(b'\n', bytes)) else {
            self.unread.extend_from_slice(bytes);
            return Ok(());
        };
        if self.at_start {
            self.unread.extend_from_slice(bytes);
            if matches!(
                without_bom(&self.unread).trim_ascii_start().first(),
                None | Some(b'[')
            ) {
                return Ok(());
            }
            self.at_start = false;
            let held = std::mem::take(&mut self.unread);
            return self.feed(&held);
        }
        // Only the lines that straddle two slices are copied.
        let (ended, rest) = bytes.split_at(last + 1);
        let (end_of_unread, whole) = ended.split_at(first + 1);
        let mut line = std::mem::replace(&mut self.unread, rest.to_vec());
        line.extend_from_slice(end_of_unread);
        self.read_lines(&line)?;
        self.read_lines(whole)
    }

    /// Reads what is left, and gives the count of line breaks.
    pub fn finish(&mut self) -> Result<u32> {
        let unread = std::mem::take(&mut self.unread);
        self.offset += unread.len() as u64;
        let rest = match self.at_start {
            true => self.read_array(without_bom(&unread))?,
            false => &unread,
        };
        self.offset -= rest.len() as u64;
        self.read_lines(rest)?;
        Ok(self.line_breaks)
    }

    fn read_lines(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let (line, rest) =
                bytes.split_at(memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1));
            bytes = rest;
            self.offset += line.len() as u64;
            // Files joined end to end have a BOM on any line.
            let row = without_bom(line).trim_ascii();
            if !row.is_empty() {
                self.read_row(row, self.offset - line.len() as u64..self.offset)?;
            }
            self.line_breaks += u32::from(line.ends_with(b"\n"));
            check_lines(self.line_breaks)?;
        }
        Ok(())
    }

    /// Reads the rows of a leading JSON array as far as they are whole, and gives what follows:
    /// later turns are lines after the array.
    fn read_array<'b>(&mut self, bytes: &'b [u8]) -> Result<&'b [u8]> {
        let opened = bytes.trim_ascii_start().strip_prefix(b"[");
        let first = opened.map(<[u8]>::trim_ascii_start);
        let Some(mut rest) = first.filter(|rest| matches!(rest.first(), Some(b'{' | b']'))) else {
            return Ok(bytes);
        };
        let mut counted = bytes;
        let mut separated = true;
        loop {
            let (passed, _) = counted.split_at(counted.len() - rest.len());
            self.line_breaks += passed.iter().filter(|byte| **byte == b'\n').count() as u32;
            counted = rest;
            if let Some(after) = rest.strip_prefix(b"]") {
                return Ok(after);
            }
            let Some((row, after)) = split_value(rest).filter(|_| separated) else {
                return Ok(rest);
            };
            let end = self.offset - after.len() as u64;
            self.read_row(row, end - row.len() as u64..end)?;
            let comma = after.trim_ascii_start().strip_prefix(b",");
            separated = comma.is_some();
            rest = comma.unwrap_or(after).trim_ascii_start();
        }
    }

    fn read_row(&mut self, row: &[u8], place: Range<u64>) -> Result<()> {
        self.rows += 1;
        check_lines(self.rows)?;
        let value = parse_row(row);
        self.weight += value
            .as_ref()
            .map_or(0, |value| weight_of(value, row.len()));
        check_weight(self.weight)?;
        (self.sink)(Line {
            number: self.line_breaks + 1,
            place,
            text: row,
            value,
        });
        Ok(())
    }
}

/// The row in these bytes, or why they are not JSON.
pub(super) fn parse_row(row: &[u8]) -> Result<Value, String> {
    let text = str::from_utf8(without_bom(row)).map_err(|_| "it is not UTF-8 text".to_owned())?;
    json::parse(text).map_err(|error| format!("it is not JSON ({error})"))
}

pub(super) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes)
}

/// Splits after the first JSON value.
fn split_value(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    bytes.split_at_checked(values.byte_offset())
}
