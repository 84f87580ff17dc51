//! Text that arrives in fragments, which a gateway may have cut between the two halves of an emoji.
//!
//! A Rust string cannot hold half a surrogate pair. So in a fragment a half is written as a
//! noncharacter and one private-use character, until [`Fragments`] joins it with the other.

const MARK: char = '\u{fdd0}';
const FIRST_SURROGATE: u32 = 0xd800;
const FIRST_STAND_IN: u32 = 0xe000;

/// What to do with a half that stands alone.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Halves {
    /// It becomes U+FFFD.
    #[default]
    Replace,
    Keep,
}

impl Halves {
    pub fn write(self, unit: u16, text: &mut String) {
        let stand_in = char::from_u32(u32::from(unit) + FIRST_STAND_IN - FIRST_SURROGATE);
        match stand_in.filter(|_| self == Self::Keep) {
            Some(stand_in) => text.extend([MARK, stand_in]),
            None => text.push(char::REPLACEMENT_CHARACTER),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Fragments {
    text: String,
    /// A first half that waits for its second.
    waiting: Option<u16>,
}

impl Fragments {
    /// Gives the whole characters that this fragment added.
    pub fn push(&mut self, fragment: &str) -> &str {
        let start = self.text.len();
        if self.waiting.is_none() && (fragment.is_ascii() || !fragment.contains(MARK)) {
            self.text += fragment;
            return self.since(start);
        }
        let mut chars = fragment.chars().peekable();
        while let Some(next) = chars.next() {
            let is_stand_in = |c: &char| next == MARK && ('\u{e000}'..='\u{e7ff}').contains(c);
            match chars.next_if(is_stand_in) {
                Some(c) => self.push_unit((u32::from(c) - FIRST_STAND_IN + FIRST_SURROGATE) as u16),
                None => self.push_char(next),
            }
        }
        self.since(start)
    }

    pub fn push_char(&mut self, next: char) {
        self.end();
        self.text.push(next);
    }

    /// Adds one UTF-16 code unit.
    pub fn push_unit(&mut self, unit: u16) {
        match (self.waiting, unit) {
            (Some(first), 0xdc00..=0xdfff) => {
                self.waiting = None;
                self.text
                    .extend(char::decode_utf16([first, unit]).flatten());
            }
            (_, 0xd800..=0xdbff) => {
                self.end();
                self.waiting = Some(unit);
            }
            _ => self.push_char(char::from_u32(unit.into()).unwrap_or(char::REPLACEMENT_CHARACTER)),
        }
    }

    /// No second half is coming.
    pub fn end(&mut self) {
        if self.waiting.take().is_some() {
            self.text.push(char::REPLACEMENT_CHARACTER);
        }
    }

    /// Removes the whole characters so far.
    pub fn drain(&mut self) -> String {
        std::mem::take(&mut self.text)
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn since(&self, start: usize) -> &str {
        self.text.get(start..).unwrap_or_default()
    }
}
