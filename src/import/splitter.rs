//! Cuts a JSON file of any size into its items as the bytes arrive: the elements of a top-level array,
//! or one value after another as in JSONL. It finds only where they end, and holds one at a time.

use crate::{
    base::{
        Nesting,
        error::{Kind, Result},
    },
    chat::BOM,
};

pub const MAX_CONVERSATION_BYTES: usize = 32 << 20;
pub const WHAT_TO_IMPORT: &str = "Import a backup, the zip or JSON file that ChatGPT, Claude, DeepSeek, LibreChat, \
    Open WebUI or Qwen Chat exports, or a JSON list of messages of OpenAI or the AI SDK";

#[derive(Debug, PartialEq, Eq)]
pub enum Piece {
    /// With the line of the file on which it starts.
    Item(Vec<u8>, u64),
    /// With its first bytes.
    TooLarge(Vec<u8>, u64),
    /// Of a top-level array.
    End,
}

#[derive(Default)]
pub struct Splitter {
    item: Vec<u8>,
    is_too_large: bool,
    has_started: bool,
    in_array: bool,
    nesting: Nesting,
    /// The last byte that was not whitespace, and whether a line has just begun.
    previous: u8,
    at_line_start: bool,
    /// The line breaks so far, and those before the item.
    breaks: u64,
    breaks_before_item: u64,
}

impl Splitter {
    pub fn feed(&mut self, mut bytes: &[u8]) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        while let Some((byte, rest)) = bytes.split_first() {
            // Most of an export is the inside of strings.
            let plain = match self.nesting.in_string && !self.nesting.escaped {
                true => bytes
                    .iter()
                    .position(|byte| matches!(byte, b'"' | b'\\' | b'\n'))
                    .unwrap_or(bytes.len()),
                false => 0,
            };
            if let Some(text) = bytes.split_off(..plain).filter(|text| !text.is_empty()) {
                self.keep(text);
                continue;
            }
            self.step(*byte, &mut pieces)?;
            self.at_line_start = *byte == b'\n';
            self.breaks += u64::from(self.at_line_start);
            bytes = rest;
        }
        Ok(pieces)
    }

    /// Gives what there is of an item that the file's end cut off, and whether it cut off the array.
    pub fn finish(mut self) -> (Option<Piece>, bool) {
        ((!self.item.is_empty()).then(|| self.take()), self.in_array)
    }

    fn step(&mut self, byte: u8, pieces: &mut Vec<Piece>) -> Result<()> {
        if self.item.is_empty() {
            return self.between_items(byte, pieces);
        }
        // A line that was cut short must not swallow those after it.
        let starts_next_line = byte == b'{'
            && self.at_line_start
            && !self.in_array
            && !matches!(self.previous, b',' | b'[' | b':');
        let ends_scalar = self.nesting.is_at_top() && matches!(byte, b',' | b']' | b'\n');
        if starts_next_line
            || ends_scalar
            || (self.nesting.in_string && byte == b'\n' && !self.in_array)
        {
            pieces.push(self.take());
            return self.between_items(byte, pieces);
        }
        self.scan(byte);
        if self.nesting.is_at_top() && matches!(byte, b'}' | b']') {
            pieces.push(self.take());
        }
        Ok(())
    }

    fn between_items(&mut self, byte: u8, pieces: &mut Vec<Piece>) -> Result<()> {
        self.breaks_before_item = self.breaks;
        match byte {
            _ if byte.is_ascii_whitespace() || BOM.contains(&byte) => return Ok(()),
            b'[' if !self.in_array => self.in_array = true,
            b'{' | b'[' => self.scan(byte),
            _ if !self.has_started => {
                let kind = match byte {
                    b'<' => "a web page".to_owned(),
                    _ if byte.is_ascii_graphic() => {
                        format!("not JSON, since it starts with {}", char::from(byte))
                    }
                    _ => "neither a zip nor JSON".to_owned(),
                };
                return Err(
                    Kind::WrongFormat.error(format!("the file is {kind}. {WHAT_TO_IMPORT}"))
                );
            }
            b',' => {}
            b']' if self.in_array => {
                self.in_array = false;
                pieces.push(Piece::End);
            }
            _ => self.scan(byte),
        }
        self.has_started = true;
        Ok(())
    }

    fn scan(&mut self, byte: u8) {
        self.nesting.scan(byte);
        if !byte.is_ascii_whitespace() {
            self.previous = byte;
        }
        self.keep(&[byte]);
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.is_too_large |= self.item.len() + bytes.len() > MAX_CONVERSATION_BYTES;
        if !self.is_too_large {
            self.item.extend_from_slice(bytes);
        }
    }

    fn take(&mut self) -> Piece {
        self.nesting = Nesting::default();
        let item = std::mem::take(&mut self.item);
        if std::mem::take(&mut self.is_too_large) {
            Piece::TooLarge(item, self.breaks_before_item + 1)
        } else {
            Piece::Item(item, self.breaks_before_item + 1)
        }
    }
}
