//! Matches a pattern against text as it streams in, once for each match.

use std::rc::Rc;

use crate::{base::value::shortened, service::Pattern};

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
        let mut matches = Vec::new();
        for found in pattern.all(&self.text, self.from) {
            if !(self.is_reported && found.start == self.from) {
                matches.extend(self.text.get(found.clone()).map(Rc::from));
            }
            (self.from, self.is_reported) = (found.start, true);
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
