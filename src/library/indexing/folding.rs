//! Gives the same letters for all the ways in which people spell a word.

use std::ops::Range;

use unicode_normalization::char::{compose, decompose_compatible};

/// Persian's half space. It keeps the parts of a word apart, and is often typed as a space or left out.
pub const HALF_SPACE: char = '\u{200c}';

/// Marks that people leave out when they type. Others, as in Hindi or Japanese, make another letter.
pub fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{670}' | '\u{fe00}'..='\u{fe0f}')
        // The soft hyphen, Arabic's stretching stroke and the joiners only shape a word.
        || matches!(c, '\u{ad}' | '\u{640}' | HALF_SPACE | '\u{200d}')
}

/// Letters that have no decomposition, and that people type in another way.
fn plain_form(c: char) -> Option<&'static str> {
    let digit = |zero: char| "0123456789".get(c as usize - zero as usize..)?.get(..1);
    Some(match c {
        'ß' => "ss",
        'æ' => "ae",
        'œ' => "oe",
        'ø' => "o",
        'đ' | 'ð' => "d",
        'ł' => "l",
        'ı' => "i",
        'ς' => "σ",
        // Arabic and Persian keyboards have other forms of kaf, yeh, heh and alef, and their own digits.
        '\u{6a9}' => "\u{643}",
        '\u{649}' | '\u{6cc}' => "\u{64a}",
        '\u{629}' | '\u{6be}' | '\u{6c1}' | '\u{6d5}' => "\u{647}",
        '\u{671}' => "\u{627}",
        '\u{660}'..='\u{669}' => digit('\u{660}')?,
        '\u{6f0}'..='\u{6f9}' => digit('\u{6f0}')?,
        _ => return None,
    })
}

/// Gives each folded character with the bytes of `text` that it came from.
pub fn fold(text: &str, mut emit: impl FnMut(char, Range<usize>)) {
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

pub fn folded(text: &str) -> String {
    let mut letters = String::new();
    fold(text, |c, _| letters.push(c));
    letters
}
