//! The parts by which a word can also be found: those of an identifier, or an Arabic noun without its article.

use std::ops::Range;

use super::folding::{HALF_SPACE, folded};

/// A word with more parts than this is a hash or a key, and not a name.
const MOST_PARTS: usize = 12;

/// The article, alone and after the letters for "and", "with", "like", "so" and "for".
const ARTICLES: [&str; 7] = ["ال", "وال", "بال", "كال", "فال", "لل", "وبال"];

/// Gives each part of a word, folded and with its bytes in `word`. `term` is the whole word, folded.
pub fn parts(word: &str, term: &str, emit: &mut dyn FnMut(&str, Range<usize>)) {
    let mut starts = match word.is_ascii() {
        true => starts_in_identifier(word.as_bytes()),
        false => word.match_indices(HALF_SPACE).map(|(at, _)| at).collect(),
    };
    if starts.is_empty() {
        let noun = ARTICLES
            .iter()
            .find_map(|article| term.strip_prefix(article));
        if let Some(noun) = noun.filter(|noun| noun.chars().count() > 1) {
            emit(noun, 0..word.len());
        }
    } else if starts.len() < MOST_PARTS {
        let mut start = 0;
        starts.push(word.len());
        for end in starts {
            emit(
                &folded(word.get(start..end).unwrap_or_default()),
                start..end,
            );
            start = end;
        }
    }
}

/// Where each part but the first starts, as in `parse|HTTP|Header` and `sha|256`.
fn starts_in_identifier(word: &[u8]) -> Vec<usize> {
    let is = |at: usize, kind: fn(&u8) -> bool| word.get(at).is_some_and(kind);
    let [upper, lower, letter, digit] = [
        u8::is_ascii_uppercase,
        u8::is_ascii_lowercase,
        u8::is_ascii_alphabetic,
        u8::is_ascii_digit,
    ];
    let numbers = (0..word.len())
        .filter(|at| is(*at, digit) && !is(at + 1, digit))
        .count();
    let is_start = |at: &usize| {
        let (at, before) = (*at, at - 1);
        // A single letter after an acronym is its plural, as in "URLs".
        let is_capital =
            is(at, upper) && (is(before, lower) || (is(at + 1, lower) && is(at + 2, lower)));
        let starts_number = is(at, digit) && is(before, letter) && is(at.wrapping_sub(2), letter);
        let ends_number = is(before, digit) && is(at, letter) && is(at + 1, letter);
        is_capital || (numbers == 1 && (starts_number || ends_number))
    };
    (1..word.len()).filter(is_start).collect()
}
