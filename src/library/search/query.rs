//! What is searched for: words and phrases, each with the ways in which a message may have it.

use std::ops::Range;

use super::{
    inflection::is_particle,
    irregular::irregular_forms,
    word::{Grade, Word},
};
use crate::library::indexing::{
    folding::is_accent,
    language::{ENGLISH, Votes, common_in},
    words::{TermKind, terms},
};

/// Phones and word processors put the other marks in place of the straight ones.
const QUOTES: [char; 10] = ['"', '“', '”', '„', '«', '»', '「', '」', '『', '』'];

/// How many of a query's words and phrases a message must have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    All,
    Any,
}

pub struct Query {
    pub mode: Mode,
    pub clauses: Vec<Clause>,
}

/// A word or a phrase of the query. A message has it if it has any of the patterns.
pub struct Clause(pub Vec<Pattern>);

/// Words in a row. Most patterns have only one.
pub struct Pattern {
    pub words: Vec<Word>,
    /// The best grade that a match can have.
    pub best: Grade,
    /// The words are the parts of an identifier, and so may share a position.
    are_parts: bool,
}

/// A term of the query.
struct Token {
    term: String,
    kind: TermKind,
    bytes: Range<usize>,
    parts: Vec<String>,
}

/// A word of the query that is not in quotes.
struct Typed<'a> {
    token: Token,
    text: &'a str,
    is_first: bool,
    is_prefix: bool,
}

/// The common words of a question would match nearly every message. They are kept only if there is nothing else.
fn drop_common_words(words: &mut Vec<Typed>, has_phrase: bool) {
    let mut votes = Votes::default();
    words
        .iter()
        .for_each(|word| votes.add(common_in(&word.token.term)));
    // One common word does not make a sentence. It may be a name, or English that looks foreign, as "war" and "son" do.
    let is_sentence = votes.most() > 1;
    let languages = if is_sentence {
        votes.winners()
    } else {
        ENGLISH
    };
    let tells = |word: &Typed| {
        let mut letters = word
            .text
            .chars()
            .skip(usize::from(word.is_first && is_sentence));
        let is_name = word.text.len() > 1 && letters.any(char::is_uppercase);
        is_name || common_in(&word.token.term) & languages == 0
    };
    if has_phrase || words.iter().any(tells) {
        words.retain(tells);
    }
}

fn tokens_of(text: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    terms(text, |term, kind, bytes| match tokens.last_mut() {
        Some(word) if kind == TermKind::Part => word.parts.push(term.to_owned()),
        _ => tokens.push(Token {
            term: term.to_owned(),
            kind,
            bytes,
            parts: Vec::new(),
        }),
    });
    tokens
}

impl Token {
    /// The pair before it covers this character, so the run need not end there.
    fn is_covered(&self) -> bool {
        self.kind == TermKind::RunEnd { is_alone: false }
    }

    /// A character of a script without spaces is found by the pairs that start with it.
    fn starts_pairs(&self) -> bool {
        self.kind == TermKind::RunEnd { is_alone: true }
    }
}

impl Pattern {
    fn new(words: Vec<Word>, best: Grade) -> Self {
        Self {
            words,
            best,
            are_parts: false,
        }
    }

    /// Which of the `earlier` word's positions, which are sorted, a word at `position` goes on from.
    pub fn predecessor(&self, earlier: &[u64], position: u64) -> Option<usize> {
        let shared = || {
            earlier
                .binary_search(&position)
                .ok()
                .filter(|_| self.are_parts)
        };
        earlier
            .binary_search(&position.wrapping_sub(1))
            .ok()
            .or_else(shared)
    }
}

impl Clause {
    fn of_word(Token { term, parts, .. }: &Token, is_prefix: bool) -> Self {
        let mut patterns = vec![Pattern::new(
            vec![Word::in_any_form(term, is_prefix)],
            Grade::Exact,
        )];
        if !parts.is_empty() {
            let is_open = |at| is_prefix && at + 1 == parts.len() && !term.ends_with('+');
            let words = parts
                .iter()
                .enumerate()
                .map(|(at, part)| Word::in_any_form(part, is_open(at)));
            patterns.push(Pattern {
                are_parts: true,
                ..Pattern::new(words.collect(), Grade::Related)
            });
        }
        for (form, takes_endings) in irregular_forms(term) {
            let mut words = patterns.iter().flat_map(|own| &own.words);
            if !words.any(|word| {
                word.likeness(&form, false)
                    .and_then(|likeness| likeness.grade(|| ENGLISH))
                    >= Some(Grade::Related)
            }) {
                let word = if takes_endings {
                    Word::in_any_form(&form, false)
                } else {
                    Word::or_part(&form)
                };
                patterns.push(Pattern::new(vec![word], Grade::Related));
            }
        }
        Self(patterns)
    }

    fn of_phrase(mut tokens: Vec<Token>) -> Option<Self> {
        tokens.pop_if(|last| last.is_covered());
        let last = tokens.len().checked_sub(1)?;
        let words = tokens
            .iter()
            .enumerate()
            .map(|(at, token)| Word::exact(&token.term, at == last && token.starts_pairs()));
        Some(Self(vec![Pattern::new(words.collect(), Grade::Exact)]))
    }
}

impl Query {
    pub fn new(text: &str, mode: Mode) -> Self {
        let (mut clauses, mut words) = (Vec::new(), Vec::new());
        let pieces: Vec<_> = text.split(QUOTES).collect();
        for (at, piece) in pieces.iter().enumerate() {
            let (mut tokens, is_last) = (tokens_of(piece), at + 1 == pieces.len());
            // A quote that is never closed may be an inch, or a phrase that is still being typed.
            if at % 2 == 1 && !is_last {
                clauses.extend(Clause::of_phrase(tokens));
                continue;
            }
            tokens.dedup_by(|next, word| {
                next.bytes.start == word.bytes.end && is_particle(&next.term)
            });
            for token in tokens.into_iter().filter(|token| !token.is_covered()) {
                let is_at_end =
                    is_last && token.bytes.end >= piece.trim_end_matches(is_accent).len();
                let is_prefix = token.starts_pairs()
                    || (is_at_end && mode == Mode::All && token.kind == TermKind::Word);
                let typed = piece.get(token.bytes.clone()).unwrap_or_default();
                words.push(Typed {
                    is_prefix,
                    is_first: at == 0 && token.bytes.start == 0,
                    text: typed,
                    token,
                });
            }
        }
        if mode == Mode::Any {
            drop_common_words(&mut words, !clauses.is_empty());
        }
        for (at, word) in words.iter().enumerate() {
            if words
                .iter()
                .take(at)
                .all(|earlier| earlier.token.term != word.token.term)
            {
                clauses.push(Clause::of_word(&word.token, word.is_prefix));
            }
        }
        Self { mode, clauses }
    }

    /// The words of all its patterns, in order.
    pub fn words(&self) -> impl Iterator<Item = &Word> {
        self.clauses
            .iter()
            .flat_map(|clause| &clause.0)
            .flat_map(|pattern| &pattern.words)
    }
}
