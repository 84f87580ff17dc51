//! What is searched for, and the snippet that shows it.

use std::ops::Range;

use crate::{
    base::value::{Record, shortened},
    chat::one_line,
    library::indexing::words::{TermKind, is_accent, terms},
};

const SNIPPET_CHARS: usize = 160;
const CHARS_BEFORE_MATCH: usize = 40;

pub struct Wanted {
    pub term: String,
    pub is_prefix: bool,
}

/// A message must have every term.
pub struct Query(Vec<Wanted>);

impl Query {
    /// The last word may be unfinished, unless something follows it.
    pub fn new(text: &str) -> Self {
        let mut wanted: Vec<Wanted> = Vec::new();
        terms(text, |term, form, bytes| {
            let is_prefix = match form {
                TermKind::Word => bytes.end >= text.trim_end_matches(is_accent).len(),
                TermKind::Pair => false,
                TermKind::RunEnd { is_alone: true } => true,
                // The pair before it covers it.
                TermKind::RunEnd { .. } => return,
            };
            if !wanted.iter().any(|earlier| earlier.term == term) {
                wanted.push(Wanted {
                    term: term.to_owned(),
                    is_prefix,
                });
            }
        });
        Self(wanted)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn terms(&self) -> &[Wanted] {
        &self.0
    }

    /// The bytes of each match, with those that overlap as one.
    fn matches(&self, text: &str) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        terms(text, |term, form, mut bytes| {
            let is_wanted = |wanted: &&Wanted| {
                term == wanted.term || (wanted.is_prefix && term.starts_with(&wanted.term))
            };
            let Some(wanted) = self.0.iter().find(is_wanted) else {
                return;
            };
            // A pair that was found by its first character.
            if form == TermKind::Pair && term != wanted.term {
                let first = text.get(bytes.clone()).and_then(|pair| pair.chars().next());
                bytes.end = bytes.start + first.map_or(0, char::len_utf8);
            }
            match found.last_mut() {
                Some(last) if bytes.start <= last.end => last.end = last.end.max(bytes.end),
                _ => found.push(bytes),
            }
        });
        found
    }

    /// `{ snippet, matches }`: plain text from around the first match, and where the matches are in it, as
    /// JavaScript counts. `None` if `text` has none, as when it has just changed.
    pub fn snippet(&self, text: &str) -> Option<Record> {
        let before = shortened(text, self.matches(text).first()?.start);
        let snippet = match before.char_indices().nth_back(CHARS_BEFORE_MATCH) {
            None => one_line(text, SNIPPET_CHARS),
            Some((cut, _)) => {
                let word = cut + before.get(cut..)?.find(char::is_whitespace).unwrap_or(0);
                format!("…{}", one_line(text.get(word..)?, SNIPPET_CHARS))
            }
        };
        let index = |bytes| shortened(&snippet, bytes).encode_utf16().count() as u64;
        let matches = self.matches(&snippet).into_iter();
        let matches = matches.map(|bytes| {
            Record::new()
                .with("start", index(bytes.start))
                .with("end", index(bytes.end))
        });
        Some(
            Record::new()
                .with("snippet", snippet.as_str())
                .with("matches", matches.collect::<Vec<_>>()),
        )
    }
}
