//! One word of a query, and the terms of the index that count for it.

use std::{cell::RefCell, collections::HashMap, ops::Range};

use foldhash::fast::RandomState;

use super::inflection::{EVERY_LANGUAGE, Forms};
use crate::{
    library::indexing::{PART_MARK, language::Languages},
    store::segment::Head,
};

/// How well a term matches a word. The number is what one occurrence counts, in tenths.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    /// The term only starts with a word that may be unfinished.
    Start = 4,
    /// The term is another form of the word, or a part of an identifier.
    Related = 7,
    Exact = 10,
}

/// How a term matches a word, which may depend on the language of the message that has it.
#[derive(Clone, Copy)]
pub struct Likeness {
    languages: Languages,
    in_those: Grade,
    in_others: Option<Grade>,
}

pub struct Word {
    pub text: String,
    /// The word may be unfinished.
    is_prefix: bool,
    /// `None` in quotes, where only the word itself counts.
    forms: Option<Forms>,
    /// What [`Forms::languages_with`] gave for each term. Most terms are in every segment, and stemming is slow.
    known: RefCell<HashMap<String, Languages, RandomState>>,
}

impl Likeness {
    /// The grade in a message that is in one of these languages.
    #[inline(always)]
    pub fn grade(self, languages: impl FnOnce() -> Languages) -> Option<Grade> {
        match self.languages == EVERY_LANGUAGE
            || (self.languages != 0 && self.languages & languages() != 0)
        {
            true => Some(self.in_those),
            false => self.in_others,
        }
    }
}

impl Word {
    pub fn exact(text: &str, is_prefix: bool) -> Self {
        Self {
            text: text.to_owned(),
            is_prefix,
            forms: None,
            known: RefCell::default(),
        }
    }

    pub fn in_any_form(text: &str, is_prefix: bool) -> Self {
        Self {
            forms: Some(Forms::of(text)),
            ..Self::exact(text, is_prefix)
        }
    }

    /// The word as it is, alone or as a part of an identifier.
    pub fn or_part(text: &str) -> Self {
        Self {
            forms: Some(Forms::default()),
            ..Self::exact(text, false)
        }
    }

    /// What every term that counts for it starts with.
    pub fn root(&self) -> &str {
        self.forms
            .as_ref()
            .and_then(Forms::root)
            .unwrap_or(&self.text)
    }

    /// The numbers of the blocks of a segment that may have such terms.
    pub fn blocks_in(&self, head: &Head) -> Range<usize> {
        match self.is_prefix || self.forms.as_ref().and_then(Forms::root).is_some() {
            true => head.blocks_for(self.root(), self.root()),
            false => head.blocks_for(&self.text, &format!("{}{PART_MARK}", self.text)),
        }
    }

    /// `None` if the term never counts for it.
    pub fn likeness(&self, term: &str, is_part: bool) -> Option<Likeness> {
        if !term.starts_with(self.root()) || (is_part && self.forms.is_none()) {
            return None;
        }
        // "C" is a whole name, and not the start of "C++".
        let is_start =
            self.is_prefix && term.starts_with(&self.text) && !term.ends_with(['+', '#']);
        let in_others = is_start.then_some(Grade::Start);
        let languages = match &self.forms {
            _ if term == self.text => EVERY_LANGUAGE,
            None => 0,
            Some(forms) => {
                let mut known = self.known.borrow_mut();
                let languages = known.get(term).copied();
                languages.unwrap_or_else(|| {
                    *known
                        .entry(term.to_owned())
                        .or_insert(forms.languages_with(term))
                })
            }
        };
        let in_those = if term == self.text && !is_part {
            Grade::Exact
        } else {
            Grade::Related
        };
        (languages != 0 || in_others.is_some()).then_some(Likeness {
            languages,
            in_those,
            in_others,
        })
    }
}
