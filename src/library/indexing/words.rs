//! Cuts text into the terms that are indexed and searched for.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use super::{folding::fold, parts::parts};

/// The rest of a longer word is left out, in the index and in a query alike. A Korean syllable takes up to nine.
const MAX_TERM_BYTES: usize = 80;

/// What a term stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TermKind {
    Word,
    /// A part of the word before it, whose position it shares.
    Part,
    /// Two neighbours in a script without spaces.
    Pair,
    /// The last character of such a run. With it, every character starts a term.
    RunEnd {
        is_alone: bool,
    },
}

/// Takes a term, its kind, and the bytes of the text that it covers.
type Emit<'a> = dyn FnMut(&str, TermKind, Range<usize>) + 'a;

/// Scripts without spaces between words: Thai, Lao, Myanmar, Khmer, kana and Han.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3005}'..='\u{3007}'
        | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}')
}

/// Folding takes a Korean syllable apart into these letters.
pub fn is_korean(c: char) -> bool {
    matches!(c, '\u{1100}'..='\u{11ff}')
}

/// Gives each term, its kind, and the bytes of `text` that it covers.
pub fn terms(text: &str, mut emit: impl FnMut(&str, TermKind, Range<usize>)) {
    let (bytes, mut word, mut start) = (text.as_bytes(), String::new(), 0);
    while start < bytes.len() {
        // Most words are ASCII, and need none of Unicode's tables. No word goes past a space or a sign of ASCII.
        let (mut end, mut is_ascii, mut is_lower, mut is_simple) = (start, true, true, true);
        while let Some(byte) = bytes.get(end) {
            match byte {
                b'a'..=b'z' => {}
                b'A'..=b'Z' => (is_lower, is_simple) = (false, is_simple && end == start),
                b'0'..=b'9' => is_simple = false,
                0x80.. => is_ascii = false,
                _ => {
                    is_simple &= !matches!(byte, b'+' | b'#');
                    break;
                }
            }
            end += 1;
        }
        if !is_ascii {
            unicode_terms(text, start..end, &mut emit);
        } else if end > start {
            let mut term = text
                .get(start..end.min(start + MAX_TERM_BYTES))
                .unwrap_or_default();
            if !is_lower {
                term.clone_into(&mut word);
                word.make_ascii_lowercase();
                term = &word;
            }
            match is_simple {
                true => emit(term, TermKind::Word, start..end),
                false => word_and_parts(text, term, start..end, &mut emit),
            }
        }
        start = end + 1;
    }
}

/// Emits the word that is at these bytes of `text`, and that folds to `term`.
fn word_and_parts(text: &str, term: &str, Range { start, end }: Range<usize>, emit: &mut Emit) {
    if let Some((sign, length)) = sign_after(term, text.get(end..).unwrap_or_default()) {
        emit(&[term, sign].concat(), TermKind::Word, start..end + length);
        // "C++" is no kind of "C", but "count++" has a "count".
        if term.len() == 1 {
            return;
        }
        emit(term, TermKind::Part, start..end);
    } else {
        emit(term, TermKind::Word, start..end);
    }
    if let Some(word) = text.get(start..end).filter(|_| term.len() < MAX_TERM_BYTES) {
        parts(word, term, &mut |part, within| {
            emit(
                part,
                TermKind::Part,
                start + within.start..start + within.end,
            )
        });
    }
}

/// The sign that belongs to a name such as "C++" or "F#", and how many bytes of the text `after` the word it takes.
fn sign_after(term: &str, after: &str) -> Option<(&'static str, usize)> {
    const SIGNS: [(&str, &str); 5] = [
        ("++", "++"),
        ("＋＋", "++"),
        ("#", "#"),
        ("＃", "#"),
        ("♯", "#"),
    ];
    let (typed, sign) = SIGNS
        .into_iter()
        .find(|(typed, _)| after.starts_with(typed))?;
    let goes_on = after
        .as_bytes()
        .get(typed.len())
        .is_some_and(u8::is_ascii_alphabetic);
    let is_name =
        term.ends_with(|c: char| c.is_ascii_alphabetic()) && (sign == "++" || term.len() == 1);
    (is_name && !goes_on).then_some((sign, typed.len()))
}

/// Emits the terms in these bytes of `text`.
fn unicode_terms(text: &str, piece: Range<usize>, emit: &mut Emit) {
    let (mut term, mut bytes) = (String::new(), 0..0);
    // In a run without spaces, how many characters it has had.
    let mut run = 0;
    let mut step = |c: char, from: Range<usize>| {
        let from = piece.start + from.start..piece.start + from.end;
        let is_letter = c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(c));
        let is_in_run = is_letter && is_unspaced(c);
        // Korean adds its particles to foreign words too, with no space between.
        let changes_script = is_korean(c) != term.starts_with(is_korean);
        if run > 0 && is_in_run {
            term.push(c);
            emit(&term, TermKind::Pair, bytes.start..from.end);
            term.clear();
        } else if run > 0 {
            emit(
                &term,
                TermKind::RunEnd { is_alone: run == 1 },
                bytes.clone(),
            );
            term.clear();
        } else if !term.is_empty() && (!is_letter || is_in_run || changes_script) {
            word_and_parts(text, &term, bytes.clone(), emit);
            term.clear();
        }
        run = if is_in_run { run + 1 } else { 0 };
        if is_letter {
            bytes = if term.is_empty() {
                from
            } else {
                bytes.start..from.end
            };
            if term.len() < MAX_TERM_BYTES {
                term.push(c);
            }
        }
    };
    fold(text.get(piece.clone()).unwrap_or_default(), &mut step);
    step(' ', 0..0);
}
