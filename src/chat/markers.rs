//! How a turn of several rows is all or nothing, in a file that holds only rows.
//!
//! Every row of a turn but the last starts with [`MARKER`]. The last row's closing brace is the
//! commit point: marked rows with no commit after them are not part of the file.

use serde::{Deserialize, Serialize};

use super::lines::BOM;
use crate::{
    base::{error::Result, value::json},
    files::FileReader,
};

/// Whitespace to a JSON parser, and nothing that an editor would indent with.
pub const MARKER: &str = " \t \t";

const FIRST_WINDOW: u64 = 4096;

/// Where a file's whole turns end. No reader sees what lies past that, and the next append cuts it off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Committed {
    pub length: u64,
    /// The last line has no line break, so it would swallow the next row.
    pub mid_line: bool,
}

/// The bytes that append `rows` as one turn, after a last line that may be unended.
pub fn encode_turn(rows: &[String], mid_line: bool) -> Vec<u8> {
    let mut bytes = Vec::from_iter(mid_line.then_some(b'\n'));
    write_turn(&mut bytes, rows.iter().map(String::as_bytes));
    bytes
}

/// Adds `rows` to `file` as one turn.
pub fn write_turn<'a>(file: &mut Vec<u8>, rows: impl Iterator<Item = &'a [u8]>) {
    let mut rows = rows.peekable();
    while let Some(row) = rows.next() {
        if rows.peek().is_some() {
            file.extend_from_slice(MARKER.as_bytes());
        }
        file.extend_from_slice(row);
        file.push(b'\n');
    }
}

/// Reads back from the end, only as far as the last turn.
pub async fn find_committed(file: &dyn FileReader) -> Result<Committed> {
    let size = file.info().size;
    let mut window = FIRST_WINDOW;
    loop {
        let start = size.saturating_sub(window);
        let tail = file.read(start..size).await?;
        if let Some(length) = committed_length(&tail, start == 0) {
            let last = length.checked_sub(1).and_then(|at| tail.get(at));
            return Ok(Committed {
                length: start + length as u64,
                mid_line: last.is_some_and(|byte| *byte != b'\n'),
            });
        }
        window *= 4;
    }
}

/// How many of these bytes, which start a line, are whole turns.
pub fn committed_part(bytes: &[u8]) -> usize {
    committed_length(bytes, true).unwrap_or_default()
}

/// `None` if the answer lies before `tail`.
fn committed_length(tail: &[u8], is_whole_file: bool) -> Option<usize> {
    let mut cut = tail.len();
    let mut end = tail.len();
    // A last line with no line break. It commits the marked rows before it only if it is whole.
    let mut unended: Option<&[u8]> = None;
    for line in tail.rsplit(|byte| *byte == b'\n') {
        let start = end - line.len();
        let is_last = end == tail.len();
        end = start.saturating_sub(1);
        let line = match start {
            0 if is_whole_file => line.strip_prefix(BOM).unwrap_or(line),
            // The start of this line is out of sight. That an ended line is there is not enough.
            0 => return None,
            _ => line,
        };
        if line.starts_with(MARKER.as_bytes()) {
            if unended.take().is_some_and(is_json) {
                break;
            }
            cut = start;
        } else if !line.trim_ascii().is_empty() {
            if !is_last {
                break;
            }
            unended = Some(line);
        }
    }
    Some(cut)
}

fn is_json(line: &[u8]) -> bool {
    json::is_well_formed(&String::from_utf8_lossy(line))
}
