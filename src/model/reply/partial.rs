//! Parses JSON as it arrives, looking at each character once. It is for showing a call's arguments;
//! what is run is always parsed whole.

use crate::base::value::{Fragments, MAX_DEPTH, Value, json};

/// Hears the value take shape. A key comes with its value, and a number only once it has ended.
pub trait Builder {
    /// Adds a scalar, or an empty string, array or record that later calls fill.
    fn start(&mut self, key: Option<&str>, value: Value);
    /// Extends the string that was started last.
    fn text(&mut self, more: &str);
    /// Ends the innermost array or record.
    fn close(&mut self);
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum ParserState {
    #[default]
    Value,
    /// A value or `]`.
    FirstItem,
    Key,
    /// A key or `}`.
    FirstKey,
    Colon,
    /// A comma or the end of the container.
    Next,
    Scalar,
    String {
        is_key: bool,
        escape: Escape,
    },
    /// After the end, or a fault. What was built so far stays.
    Stopped,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Escape {
    None,
    Backslash,
    Unicode { digits: u8, unit: u16 },
}

#[derive(Default)]
pub struct PartialJson {
    state: ParserState,
    /// For each open container, whether it is a record.
    open: Vec<bool>,
    key: Option<String>,
    /// The string or scalar under way.
    token: Fragments,
}

impl PartialJson {
    pub fn feed(&mut self, text: &str, builder: &mut dyn Builder) {
        for next in text.chars() {
            self.state = self.step(next, builder).unwrap_or_else(|| {
                self.flush(builder);
                ParserState::Stopped
            });
        }
        self.flush(builder);
    }

    fn flush(&mut self, builder: &mut dyn Builder) {
        if matches!(self.state, ParserState::String { is_key: false, .. })
            && !self.token.as_str().is_empty()
        {
            builder.text(&self.token.drain());
        }
    }

    fn step(&mut self, next: char, builder: &mut dyn Builder) -> Option<ParserState> {
        let in_record = self.open.last().copied();
        Some(match (self.state, next) {
            (ParserState::String { is_key, escape }, _) => {
                return self.step_string(is_key, escape, next, builder);
            }
            (ParserState::Scalar, 'a'..='z' | 'E' | '0'..='9' | '+' | '-' | '.') => {
                self.token.push_char(next);
                ParserState::Scalar
            }
            (ParserState::Scalar, _) => {
                let scalar = json::parse(&self.token.drain()).ok()?;
                builder.start(self.key.take().as_deref(), scalar);
                self.state = ParserState::Next;
                return self.step(next, builder);
            }
            (ParserState::Stopped, _) | (_, ' ' | '\t' | '\n' | '\r') => self.state,
            (ParserState::Next | ParserState::FirstItem, ']') if in_record == Some(false) => {
                self.close(builder)
            }
            (ParserState::Next | ParserState::FirstKey, '}') if in_record == Some(true) => {
                self.close(builder)
            }
            (ParserState::Next, ',') if in_record? => ParserState::Key,
            (ParserState::Next, ',') | (ParserState::Colon, ':') => ParserState::Value,
            (ParserState::Key | ParserState::FirstKey, '"') => ParserState::String {
                is_key: true,
                escape: Escape::None,
            },
            (ParserState::Value | ParserState::FirstItem, _) => {
                return self.start_value(next, builder);
            }
            _ => return None,
        })
    }

    fn start_value(&mut self, first: char, builder: &mut dyn Builder) -> Option<ParserState> {
        let (empty, state) = match first {
            '"' => (
                "".into(),
                ParserState::String {
                    is_key: false,
                    escape: Escape::None,
                },
            ),
            '[' | '{' if self.open.len() == MAX_DEPTH => return None,
            '[' => (Value::Array(Vec::new()), ParserState::FirstItem),
            '{' => (Value::Record(Default::default()), ParserState::FirstKey),
            't' | 'f' | 'n' | '-' | '0'..='9' => {
                self.token.push_char(first);
                return Some(ParserState::Scalar);
            }
            _ => return None,
        };
        if first != '"' {
            self.open.push(first == '{');
        }
        builder.start(self.key.take().as_deref(), empty);
        Some(state)
    }

    fn close(&mut self, builder: &mut dyn Builder) -> ParserState {
        self.open.pop();
        builder.close();
        ParserState::Next
    }

    fn step_string(
        &mut self,
        is_key: bool,
        escape: Escape,
        next: char,
        builder: &mut dyn Builder,
    ) -> Option<ParserState> {
        let mut following = Escape::None;
        match (escape, next) {
            (Escape::None, '"') => {
                self.token.end();
                if is_key {
                    self.key = Some(self.token.drain());
                    return Some(ParserState::Colon);
                }
                self.flush(builder);
                return Some(ParserState::Next);
            }
            (Escape::None, '\\') => following = Escape::Backslash,
            (Escape::None, _) => self.token.push_char(next),
            (Escape::Backslash, 'u') => following = Escape::Unicode { digits: 0, unit: 0 },
            (Escape::Backslash, _) => self.token.push_char(match next {
                'b' => '\u{8}',
                'f' => '\u{c}',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                '"' | '\\' | '/' => next,
                _ => return None,
            }),
            (Escape::Unicode { digits, unit }, _) => {
                let unit = unit << 4 | next.to_digit(16)? as u16;
                match digits {
                    3 => self.token.push_unit(unit),
                    _ => {
                        following = Escape::Unicode {
                            digits: digits + 1,
                            unit,
                        }
                    }
                }
            }
        }
        Some(ParserState::String {
            is_key,
            escape: following,
        })
    }
}
