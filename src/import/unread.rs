//! Finds text in the file that an importer did not read, as after a change of the source's format.

use std::cell::Cell;

use super::turn::ForeignTurn;
use crate::{
    base::value::Value,
    chat::{Role, one_line},
};

/// The fields that an importer knows. Text in any other field is reported.
pub struct Layout {
    /// The paths of the fields whose text is read, and of the lists and objects that hold those. A list's items
    /// add nothing to a path.
    pub text: &'static [&'static str],
    /// The keys, at any depth, of the fields that are kept whole, or that docs/library.md says are dropped.
    pub whole: &'static [&'static str],
}

/// Each search for a string reads the whole turn. Past this many, a string counts as lost without one.
const MAX_SEARCHES: u32 = 100;

/// A key that is one of these words, or ends with one, labels a message and is no part of what it says.
const LABELS: [&str; 24] = [
    "id",
    "ids",
    "uuid",
    "role",
    "sender",
    "author",
    "type",
    "status",
    "state",
    "phase",
    "reason",
    "name",
    "label",
    "model",
    "models",
    "provider",
    "endpoint",
    "url",
    "at",
    "time",
    "timestamp",
    "date",
    "signature",
    "usage",
];

/// The last word of `created_at` is `at`, and that of `modelName` is `Name`.
fn is_label(key: &str) -> bool {
    let ends_with = |label: &&str| {
        let (start, end) = key
            .as_bytes()
            .split_at(key.len().saturating_sub(label.len()));
        let starts_word = || {
            matches!(start.last(), None | Some(b'_' | b'-'))
                || end.first().is_some_and(u8::is_ascii_uppercase)
        };
        end.eq_ignore_ascii_case(label.as_bytes()) && starts_word()
    };
    LABELS.iter().any(ends_with)
}

/// Ids and settings are single words in ASCII, and most of what people and models write is not.
fn is_prose(text: &str) -> bool {
    text.contains(char::is_alphabetic) && (text.contains(char::is_whitespace) || !text.is_ascii())
}

/// A string of the file.
#[derive(Clone, Copy, Default)]
struct Found<'a> {
    text: &'a str,
    /// The last known field on the way to the string.
    path: &'static str,
    /// The first unknown key on the way to the string, if there is one.
    unknown: Option<&'a str>,
    /// The string is in a part that has no known field, so nothing of that part was read.
    is_in_unread_part: bool,
}

impl Layout {
    /// The path of `key` within the field `path`, if it is one of those that are read.
    fn path_of(&self, path: &str, key: &str) -> Option<&'static str> {
        let is_own = |known: &&str| {
            known.len() == path.len() + 1 + key.len()
                && known
                    .strip_prefix(path)
                    .and_then(|rest| rest.strip_prefix('/'))
                    == Some(key)
        };
        self.text.iter().copied().find(is_own)
    }

    /// Gives the longest string below `value` that passes the test. `place` says how `value` was reached.
    fn longest<'a>(
        &self,
        value: &'a Value,
        place: Found<'a>,
        test: &dyn Fn(Found) -> bool,
    ) -> Option<Found<'a>> {
        let length = |found: &Found| found.text.len();
        let is_known =
            |key: &str| self.whole.contains(&key) || self.path_of(place.path, key).is_some();
        match value {
            Value::String(text) => Some(Found {
                text: text.trim(),
                ..place
            })
            .filter(|found| !found.text.is_empty() && test(*found)),
            Value::Array(items) => {
                let in_item = |item: &'a Value| {
                    let is_in_unread_part = place.is_in_unread_part
                        || (place.unknown.is_none()
                            && !item.fields().any(|(key, _)| is_known(key)));
                    self.longest(
                        item,
                        Found {
                            is_in_unread_part,
                            ..place
                        },
                        test,
                    )
                };
                items.iter().filter_map(in_item).max_by_key(length)
            }
            _ => {
                let in_field = |(key, value): (&'a str, &'a Value)| {
                    let place = match (place.unknown, self.path_of(place.path, key)) {
                        (None, Some(path)) => Found { path, ..place },
                        (None, None) if self.whole.contains(&key) => return None,
                        _ if is_label(key) => return None,
                        (outer, _) => Found {
                            unknown: outer.or(Some(key)),
                            ..place
                        },
                    };
                    self.longest(value, place, test)
                };
                // Many values are numbers, flags or empty, which are quicker to rule out than their keys.
                let may_have_text = |(_, value): &(&str, &Value)| {
                    matches!(value, Value::String(_) | Value::Array(_) | Value::Record(_))
                        && !value.is_blank()
                };
                value
                    .fields()
                    .filter(may_have_text)
                    .filter_map(in_field)
                    .max_by_key(length)
            }
        }
    }

    /// Describes the longest string that passes the test, as the loss of `owner`.
    fn loss(&self, value: &Value, owner: &str, test: &dyn Fn(Found) -> bool) -> Option<String> {
        let Found { text, unknown, .. } = self.longest(value, Found::default(), test)?;
        let field = unknown.map(|key| format!(" in the unknown field \"{}\"", one_line(key, 40)));
        let (field, text) = (field.unwrap_or_default(), one_line(text, 60));
        Some(format!(
            "{owner} has text{field} that cannot be read: {text}"
        ))
    }

    /// Names the text of a conversation that is in none of its messages, which [`Self::whole`] must list.
    pub fn loss_in(&self, conversation: &Value) -> Option<String> {
        self.loss(conversation, "the chat", &|found| {
            found.unknown.is_some() && is_prose(found.text)
        })
    }
}

impl ForeignTurn {
    /// Names what is missing of `given`, which the turn was read from. The less a turn has, the likelier it is that
    /// a string was its text: with nothing any string counts, and with an answer only prose in an unknown field.
    pub fn account_for(&mut self, given: &Value, layout: &Layout) {
        let lacks_answer = !self.has_answer();
        let lacks_all = self.lost.is_empty() && self.parts.iter().all(|part| part.says_nothing());
        let searches = Cell::new(0);
        let is_kept = |text: &str| {
            let mut messages = self.parts.iter().map(|part| &part.message);
            searches.replace(searches.get() + 1) < MAX_SEARCHES
                && messages.any(|message| message.content.contains(text))
        };
        let may_be_lost = |found: Found| match found.unknown {
            None => lacks_all,
            Some(_) => lacks_answer || found.is_in_unread_part || is_prose(found.text),
        };
        let is_lost = |found: Found| may_be_lost(found) && !is_kept(found.text);
        let owner = match self.role {
            Role::User => "a question",
            Role::Assistant => "a reply",
            _ => "a message",
        };
        let loss = layout.loss(given, owner, &is_lost);
        self.lost.extend(loss);
    }
}
