//! Matches a pattern against text as it streams in, once for each match.

use std::rc::Rc;

use crate::{service::Pattern, value::shortened};

/// How far back from the newest text a match may start. Searching all of it each time would be quadratic.
const LOOKBACK_BYTES: usize = 4096;

#[derive(Default)]
pub struct Scanner {
    /// The end of the text so far.
    text: String,
    /// Where to search from. The text before is kept only for `^` and look-behinds.
    from: usize,
    /// The match at `from` was reported. More text may lengthen it, and that is not another match.
    is_reported: bool,
}

impl Scanner {
    /// Gives the new matches.
    pub fn push(&mut self, more: &str, pattern: &dyn Pattern) -> Vec<Rc<str>> {
        self.forget_old_text();
        self.text += more;
        let (mut matches, mut next) = (Vec::new(), self.from);
        while let Some(found) = pattern.find(&self.text, next) {
            let text = self.text.get(found.bytes.clone()).unwrap_or_default();
            if text.is_empty() {
                let Some(skipped) = self
                    .text
                    .get(found.bytes.end..)
                    .and_then(|rest| rest.chars().next())
                else {
                    break;
                };
                next = found.bytes.end + skipped.len_utf8();
                continue;
            }
            if !(self.is_reported && found.bytes.start == self.from) {
                matches.push(text.into());
            }
            (self.from, self.is_reported, next) = (found.bytes.start, true, found.bytes.end);
        }
        matches
    }

    fn forget_old_text(&mut self) {
        if self.text.len() < 2 * LOOKBACK_BYTES {
            return;
        }
        let dropped = shortened(&self.text, self.text.len() - LOOKBACK_BYTES).len();
        self.text.drain(..dropped);
        let first = self.text.chars().next().map_or(0, char::len_utf8);
        self.is_reported &= self.from >= dropped + first;
        self.from = self.from.saturating_sub(dropped).max(first);
    }
}
