//! Some servers leave a model's reasoning at the start of its text, between `<think>` tags.

use crate::base::value::is_text;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Place {
    #[default]
    Start,
    Inside,
    /// Between the tags and the first word.
    After,
    Text,
}

#[derive(Default)]
pub struct ThinkTags {
    place: Place,
    /// It may be the start of a tag.
    held: String,
    pub was_found: bool,
}

impl ThinkTags {
    /// Whether all that follows is text.
    pub fn is_past(&self) -> bool {
        self.place == Place::Text
    }

    pub fn has_any(&self) -> bool {
        self.was_found || !self.held.is_empty()
    }

    /// Gives the reasoning and the text that `more` settles. With `is_last`, nothing is held back.
    pub fn split(&mut self, more: &str, is_last: bool) -> (String, String) {
        let mut rest = std::mem::take(&mut self.held) + more;
        if self.place == Place::Start {
            match rest.trim_start().strip_prefix(OPEN) {
                Some(inside) => {
                    (rest, self.place, self.was_found) = (inside.to_owned(), Place::Inside, true)
                }
                None if !is_text(&rest) => {}
                None if OPEN.starts_with(rest.trim_start()) && !is_last => {
                    self.held = std::mem::take(&mut rest)
                }
                None => self.place = Place::Text,
            }
        }
        let mut reasoning = String::new();
        if self.place == Place::Inside {
            if let Some((inside, after)) = rest.split_once(CLOSE) {
                (reasoning, rest, self.place) = (inside.to_owned(), after.to_owned(), Place::After);
            } else {
                let may_close = |at: &usize| {
                    !is_last && rest.get(*at..).is_some_and(|end| CLOSE.starts_with(end))
                };
                self.held = rest.split_off(rest.rfind('<').filter(may_close).unwrap_or(rest.len()));
                reasoning = std::mem::take(&mut rest);
            }
        }
        if self.place == Place::After {
            rest = rest.trim_start().to_owned();
            self.place = if rest.is_empty() {
                Place::After
            } else {
                Place::Text
            };
        }
        (reasoning, rest)
    }
}

/// The reasoning and the text of a whole reply, or `None` if it has no such tags.
pub fn split_thinking(content: &str) -> Option<(String, String)> {
    let mut tags = ThinkTags::default();
    Some(tags.split(content, true)).filter(|_| tags.was_found)
}
