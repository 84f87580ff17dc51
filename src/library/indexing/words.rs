//! Cuts text into the terms that are indexed and searched for.

use std::ops::Range;

use unicode_normalization::char::{compose, decompose_compatible, is_combining_mark};

/// The rest of a longer word is left out, in the index and in a query alike.
const MAX_TERM_BYTES: usize = 48;

/// Marks that people leave out when they type. Others, as in Hindi or Japanese, make another letter.
pub fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{ad}' | '\u{fe00}'..='\u{fe0f}')
}

/// Scripts without spaces between words: Thai, Lao, Myanmar, Khmer, kana and Han.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3005}'..='\u{3007}'
        | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}')
}

/// Letters that have no decomposition, and that people type without their stroke or as two.
fn plain_form(c: char) -> Option<&'static str> {
    Some(match c {
        'ß' => "ss",
        'æ' => "ae",
        'œ' => "oe",
        'ø' => "o",
        'đ' | 'ð' => "d",
        'ł' => "l",
        'ı' => "i",
        'ς' => "σ",
        _ => return None,
    })
}

/// Gives each folded character with the bytes of `text` that it came from.
fn fold(text: &str, mut emit: impl FnMut(char, Range<usize>)) {
    let mut held: Option<(char, Range<usize>)> = None;
    for (start, given) in text.char_indices() {
        let end = start + given.len_utf8();
        let mut push = |c: char| {
            // Voiced kana are put together again, so that each is one character.
            let voiced = held
                .as_ref()
                .filter(|_| matches!(c, '\u{3099}' | '\u{309a}'))
                .and_then(|(base, from)| Some((compose(*base, c)?, from.start..end)));
            if let (Some((c, bytes)), None) = (
                held.replace(voiced.clone().unwrap_or((c, start..end))),
                voiced,
            ) {
                emit(c, bytes);
            }
        };
        if given.is_ascii() {
            push(given.to_ascii_lowercase());
            continue;
        }
        decompose_compatible(given, |part| {
            for lower in part.to_lowercase().filter(|c| !is_accent(*c)) {
                match plain_form(lower) {
                    Some(plain) => plain.chars().for_each(&mut push),
                    None => push(lower),
                }
            }
        });
    }
    held.into_iter().for_each(|(c, bytes)| emit(c, bytes));
}

/// What a term stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TermKind {
    Word,
    /// Two neighbours in a script without spaces.
    Pair,
    /// The last character of such a run. With it, every character starts a term.
    RunEnd {
        is_alone: bool,
    },
}

/// Gives each term, its form, and the bytes of `text` that it covers.
pub fn terms(text: &str, mut emit: impl FnMut(&str, TermKind, Range<usize>)) {
    let (bytes, mut word, mut start) = (text.as_bytes(), String::new(), 0);
    while start < bytes.len() {
        // Most words are ASCII, and need none of Unicode's tables. No term goes past a space or a sign of ASCII.
        let (mut end, mut is_ascii, mut is_lower) = (start, true, true);
        while let Some(byte) = bytes.get(end) {
            match byte {
                b'a'..=b'z' | b'0'..=b'9' => {}
                b'A'..=b'Z' => is_lower = false,
                0x80.. => is_ascii = false,
                _ => break,
            }
            end += 1;
        }
        let piece = text
            .get(
                start..if is_ascii {
                    end.min(start + MAX_TERM_BYTES)
                } else {
                    end
                },
            )
            .unwrap_or_default();
        if !is_ascii {
            unicode_terms(piece, &mut |term, kind, within| {
                emit(term, kind, start + within.start..start + within.end)
            });
        } else if !is_lower {
            piece.clone_into(&mut word);
            word.make_ascii_lowercase();
            emit(&word, TermKind::Word, start..end);
        } else if end > start {
            emit(piece, TermKind::Word, start..end);
        }
        start = end + 1;
    }
}

fn unicode_terms(text: &str, emit: &mut dyn FnMut(&str, TermKind, Range<usize>)) {
    let (mut term, mut bytes) = (String::new(), 0..0);
    // In a run without spaces, how many characters it has had.
    let mut run = 0;
    let mut step = |c: char, from: Range<usize>| {
        let is_letter = c.is_alphanumeric() || (!c.is_ascii() && is_combining_mark(c));
        let is_in_run = is_letter && is_unspaced(c);
        if run > 0 && is_in_run {
            term.push(c);
            emit(&term, TermKind::Pair, bytes.start..from.end);
            term.clear();
        } else if !term.is_empty() && (!is_letter || is_in_run || run > 0) {
            emit(
                &term,
                if run > 0 {
                    TermKind::RunEnd { is_alone: run == 1 }
                } else {
                    TermKind::Word
                },
                bytes.clone(),
            );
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
    fold(text, &mut step);
    step(' ', 0..0);
}
