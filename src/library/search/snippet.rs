//! The piece of a text that shows why it was found.

use std::{
    iter::{repeat, successors},
    mem::take,
    ops::Range,
};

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
    let (words, mut candidates, mut position) = (Vec::from_iter(query.words()), Vec::new(), 0);
    terms(text, |term, kind, bytes| {
        position += u64::from(kind != TermKind::Part);
        if words.iter().any(|word| term.starts_with(word.root())) {
            candidates.push((position, term.to_owned(), kind, bytes));
        }
    });
    let mut all = Vec::new();
    for (clause, pattern) in query
        .clauses
        .iter()
        .enumerate()
        .flat_map(|(at, clause)| repeat(at).zip(&clause.0))
    {
        // These are the matches of the pattern's words so far, and the positions at which they end.
        let (mut found, mut ends) = (Vec::<Match>::new(), Vec::new());
        for (at, word) in pattern.words.iter().enumerate() {
            let (earlier, earlier_ends) = (take(&mut found), take(&mut ends));
            for (position, term, kind, bytes) in &candidates {
                let likeness = word.likeness(term, *kind == TermKind::Part);
                let Some(grade) = likeness.and_then(|likeness| likeness.grade(|| languages)) else {
                    continue;
                };
                let mut bytes = bytes.clone();
                // A pair that was found by its first character is marked only that far.
                if *kind == TermKind::Pair && grade == Grade::Start {
                    let first = text.get(bytes.clone()).and_then(|pair| pair.chars().next());
                    bytes.end = bytes.start + first.map_or(0, char::len_utf8);
                }
                match pattern
                    .predecessor(&earlier_ends, *position)
                    .and_then(|at| earlier.get(at))
                {
                    Some(before) => bytes.start = bytes.start.min(before.bytes.start),
                    None if at > 0 => continue,
                    None => {}
                }
                found.push(Match {
                    bytes,
                    clause,
                    grade: grade.min(pattern.best),
                });
                ends.push(*position);
            }
        }
        all.append(&mut found);
    }
    sort_by(&mut all, |a, b| a.bytes.start.cmp(&b.bytes.start));
    all
}

/// Cuts a long text between words into pieces, so that looking can stop early. They overlap by more than a phrase takes.
fn pieces(text: &str) -> impl Iterator<Item = Range<usize>> {
    const PIECE_BYTES: usize = 32 << 10;
    const OVERLAP_BYTES: usize = 4 << 10;
    let cut_after = |at: usize| {
        let sign = text
            .bytes()
            .skip(at)
            .position(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
        sign.map_or(text.len(), |sign| at + sign + 1)
    };
    let piece_from = move |start: usize| start..cut_after(start + PIECE_BYTES + OVERLAP_BYTES);
    successors(Some(piece_from(0)), move |last| {
        (last.end < text.len()).then(|| piece_from(cut_after(last.start + PIECE_BYTES)))
    })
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
    let (lead, most) = (chars / 4, query.clauses.len() as u32 * Grade::Exact as u32);
    let (mut start, mut worth, mut grades) = (None, 0, vec![0; query.clauses.len()]);
    for piece in pieces(text) {
        let found = matches(query, text.get(piece.clone())?, languages);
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
                (start, worth) = (Some(piece.start + first.bytes.start), grades.iter().sum());
            }
        }
        if worth == most {
            break;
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
