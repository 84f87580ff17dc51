//! The parts by which a word can also be found: those of an identifier, or an Arabic noun without its article.

use std::ops::Range;

use super::folding::{HALF_SPACE, folded};

/// A word with more parts than this is a hash or a key, and not a name.
const MOST_PARTS: usize = 12;

/// The article, alone and after the letters for "and", "with", "like", "so" and "for", and "and" by itself.
const ARTICLES: [&str; 8] = ["ال", "وال", "بال", "كال", "فال", "لل", "وبال", "و"];

/// Gives each part of a word, folded and with its bytes in `word`. `term` is the whole word, folded.
pub fn parts(word: &str, term: &str, emit: &mut dyn FnMut(&str, Range<usize>)) {
    let mut emit_part =
        |bytes: Range<usize>| emit(&folded(word.get(bytes.clone()).unwrap_or_default()), bytes);
    let is_compound = word
        .chars()
        .skip(1)
        .any(|c| c.is_uppercase() || c.is_ascii_digit() || c == HALF_SPACE)
        || word.starts_with(|c: char| c.is_ascii_digit());
    if is_compound {
        let pieces = pieces_of(word);
        for piece in pieces.iter().filter(|_| pieces.len() <= MOST_PARTS) {
            if pieces.len() > 1 {
                emit_part(piece.clone());
            }
            if let Some(at) = word.get(piece.clone()).and_then(number_boundary) {
                emit_part(piece.start..piece.start + at);
                emit_part(piece.start + at..piece.end);
            }
        }
    } else if let Some(noun) = ARTICLES
        .iter()
        .find_map(|article| term.strip_prefix(article))
        && noun.chars().count() > 1
        && term.chars().count() > 3
    {
        emit(noun, 0..word.len());
    }
}

/// The pieces between capitals and half spaces, as in `parse|HTTP|Header` and `upload|To|S3`.
fn pieces_of(word: &str) -> Vec<Range<usize>> {
    let letters: Vec<_> = word.char_indices().collect();
    let letter = |at: usize| letters.get(at).map_or(' ', |(_, letter)| *letter);
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, (offset, own)) in letters.iter().enumerate().skip(1) {
        // An "s" alone after an acronym is its plural, as in "URLs".
        let starts_word = letter(at + 1).is_lowercase()
            && (letter(at + 1) != 's' || letter(at + 2).is_lowercase());
        if *own == HALF_SPACE
            || (own.is_uppercase() && (starts_word || !letter(at - 1).is_uppercase()))
        {
            pieces.push(std::mem::replace(&mut start, *offset)..*offset);
        }
    }
    pieces.push(start..word.len());
    pieces
}

/// Where a piece that is one word and one number goes from one to the other, as in `sha|256` and `10|km`.
fn number_boundary(piece: &str) -> Option<usize> {
    let is_digit = |c: char| c.is_ascii_digit();
    let (at, letters) = match piece.starts_with(is_digit) {
        true => (
            piece.find(|c| !is_digit(c))?,
            piece.trim_start_matches(is_digit),
        ),
        false => (piece.find(is_digit)?, piece.trim_end_matches(is_digit)),
    };
    (letters.len() > 1 && !letters.contains(is_digit)).then_some(at)
}
