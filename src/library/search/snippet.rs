//! The piece of a text that shows why it was found.

use std::ops::Range;

use super::{query::Query, word::Grade};
use crate::{
    base::{
        sort_by,
        value::{Record, shortened},
    },
    chat::one_line,
    library::indexing::{
        language::Languages,
        words::{TermKind, terms},
    },
};

/// Where a text has one of the query's clauses.
#[derive(Clone)]
struct Match {
    bytes: Range<usize>,
    clause: usize,
    grade: Grade,
}

/// The matches in a text of these languages, in order.
fn matches(query: &Query, text: &str, languages: Languages) -> Vec<Match> {
    // Each word of the query, with the position of each term that counts for it.
    let mut words: Vec<_> = query.words().map(|word| (word, Vec::new())).collect();
    let mut position = 0;
    terms(text, |term, kind, bytes| {
        position += u64::from(kind != TermKind::Part);
        for (word, found) in &mut words {
            let likeness = word.likeness(term, kind == TermKind::Part);
            if let Some(grade) = likeness.and_then(|likeness| likeness.grade(|| languages)) {
                let mut bytes = bytes.clone();
                // A pair that was found by its first character is marked only that far.
                if kind == TermKind::Pair && grade == Grade::Start {
                    let first = text.get(bytes.clone()).and_then(|pair| pair.chars().next());
                    bytes.end = bytes.start + first.map_or(0, char::len_utf8);
                }
                found.push((
                    position,
                    Match {
                        bytes,
                        clause: 0,
                        grade,
                    },
                ));
            }
        }
    });
    let (mut all, mut words) = (Vec::new(), words.into_iter().map(|(_, found)| found));
    for (clause, patterns) in query.clauses.iter().enumerate() {
        for pattern in &patterns.0 {
            let chained = words
                .by_ref()
                .take(pattern.words.len())
                .reduce(|earlier, mut found| {
                    let positions: Vec<_> = earlier.iter().map(|(position, _)| *position).collect();
                    found.retain_mut(|(position, Match { bytes, .. })| {
                        let before = pattern
                            .predecessor(&positions, *position)
                            .and_then(|at| earlier.get(at));
                        before
                            .inspect(|(_, before)| {
                                bytes.start = bytes.start.min(before.bytes.start)
                            })
                            .is_some()
                    });
                    found
                });
            all.extend(chained.into_iter().flatten().map(|(_, found)| Match {
                clause,
                grade: found.grade.min(pattern.best),
                ..found
            }));
        }
    }
    sort_by(&mut all, |a, b| a.bytes.start.cmp(&b.bytes.start));
    all
}

/// A stretch of a text that has matches.
pub struct Excerpt {
    /// One line of plain text, with an ellipsis where it was cut.
    pub text: String,
    /// The sum of the grades of the different clauses in it.
    pub worth: u32,
}

/// At most `chars` characters from where the text has the most of the query. `None` if it has nothing of it.
pub fn excerpt(query: &Query, text: &str, languages: Languages, chars: usize) -> Option<Excerpt> {
    let (found, lead) = (matches(query, text, languages), chars / 4);
    let (mut start, mut worth, mut grades) = (None, 0, vec![0; query.clauses.len()]);
    for (at, first) in found.iter().enumerate() {
        grades.fill(0);
        let end = first.bytes.start + (chars - lead) * 3 / 4;
        for near in found
            .iter()
            .skip(at)
            .take_while(|near| near.bytes.start <= end)
        {
            if let Some(best) = grades.get_mut(near.clause) {
                *best = (near.grade as u32).max(*best);
            }
        }
        if grades.iter().sum::<u32>() > worth {
            (start, worth) = (Some(first.bytes.start), grades.iter().sum());
        }
    }
    let before = shortened(text, start?);
    let is_short = text.chars().nth(chars).is_none();
    let text = match before.char_indices().nth_back(lead).filter(|_| !is_short) {
        None => one_line(text, chars),
        Some((cut, _)) => {
            let word = cut + before.get(cut..)?.find(char::is_whitespace).unwrap_or(0);
            format!("…{}", one_line(text.get(word..)?, chars))
        }
    };
    Some(Excerpt { text, worth })
}

/// `{ start, end }` for each match in a snippet, as JavaScript counts. Matches that touch are one.
pub fn marks(query: &Query, snippet: &str, languages: Languages) -> Vec<Record> {
    let mut marks: Vec<Range<usize>> = Vec::new();
    for Match { bytes, .. } in matches(query, snippet, languages) {
        match marks.last_mut() {
            Some(last) if bytes.start <= last.end => last.end = last.end.max(bytes.end),
            _ => marks.push(bytes),
        }
    }
    let index = |bytes| shortened(snippet, bytes).encode_utf16().count() as u64;
    let to_record = |bytes: Range<usize>| {
        Record::new()
            .with("start", index(bytes.start))
            .with("end", index(bytes.end))
    };
    marks.into_iter().map(to_record).collect()
}
