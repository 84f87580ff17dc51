//! Changes to a reply's source at the places that a parser has found.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use crate::base::sort_by;

/// Replaces some bytes.
pub type Edit = (Range<usize>, String);

pub fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    sort_by(&mut edits, |(a, _), (b, _)| {
        (a.start, a.end).cmp(&(b.start, b.end))
    });
    let (mut edited, mut done) = (String::new(), 0);
    for (range, new) in edits {
        edited.extend([text.get(done..range.start).unwrap_or_default(), &new]);
        done = range.end.max(done);
    }
    edited + text.get(done..).unwrap_or_default()
}

pub fn insert(at: usize, text: &str) -> Edit {
    (at..at, text.to_owned())
}

/// Without its `<` and `![`, the text has the structure that it will have once they are escaped.
pub fn masked(text: &str) -> String {
    text.replace('<', "%").replace("![", "%[")
}

/// The text before and after a place.
pub fn around(text: &str, at: usize) -> (&str, &str) {
    text.split_at_checked(at).unwrap_or_default()
}

/// Where a text has code or a web address, in which a backslash is no escape and a dollar no delimiter.
pub struct Verbatim(Vec<Range<usize>>);

impl Verbatim {
    pub fn of(text: &str) -> Self {
        // With tables, a bar in code would end that code.
        let masked = masked(text);
        let events = Parser::new(&masked).into_offset_iter();
        let is_code =
            |event: &Event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
        let mut ranges: Vec<_> = events
            .filter(|(event, _)| is_code(event))
            .map(|(_, range)| range)
            .collect();
        let mut start = 0;
        for word in text
            .split_inclusive(|c: char| " \n|".contains(c) || !(c.is_ascii() || c.is_alphanumeric()))
        {
            let address = word.find("://").or_else(|| word.find("www."));
            ranges.extend(address.map(|at| start + at..start + word.len() - 1));
            start += word.len();
        }
        sort_by(&mut ranges, |a, b| a.start.cmp(&b.start));
        ranges.dedup_by(|next, last| {
            let overlaps = next.start < last.end;
            last.end = if overlaps {
                last.end.max(next.end)
            } else {
                last.end
            };
            overlaps
        });
        Self(ranges)
    }

    pub fn has(&self, at: usize) -> bool {
        let next = self.0.partition_point(|range| range.end <= at);
        self.0.get(next).is_some_and(|range| range.start <= at)
    }
}
