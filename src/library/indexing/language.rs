//! Tells the languages of the Latin script apart by their most common words.
//!
//! An ending counts only in its own language. Otherwise German's "-er" would make "printer" a form of "print".

use std::{collections::HashMap, sync::LazyLock};

use foldhash::fast::RandomState;

/// A set of languages, with a bit for each.
pub type Languages = u8;

pub const ENGLISH: Languages = 1;
pub const SPANISH: Languages = 1 << 1;
pub const GERMAN: Languages = 1 << 2;
pub const FRENCH: Languages = 1 << 3;
pub const PORTUGUESE: Languages = 1 << 4;
pub const ITALIAN: Languages = 1 << 5;
/// The common words of the text do not tell its language.
pub const UNKNOWN: Languages = 1 << 7;

/// The words are folded, and so have no accents.
const COMMON_WORDS: [(Languages, &str); 6] = [
    (
        ENGLISH,
        "a about an and any are as at be been but by can could did do does for from had has have he her him \
        his how i if in into is it its me my no of on or our s she should so some t that the their them there these \
        they this those to us was we were what when where which who whom why will with would you your",
    ),
    (
        SPANISH,
        "a al como con cual cuando de del donde el en es esta este fue la las le lo los me mi no para pero por \
        que quien se sobre son su sus un una y",
    ),
    (
        GERMAN,
        "am an auf das dem den der des die ein eine einen es fur haben hat ich im in ist mit nicht sie sind und \
        von wann war warum was welche wer wie wir wo zu",
    ),
    (
        FRENCH,
        "a au avec ce comment d dans de des du en est et il j je l la le les ne nous on ont ou par pas pour qu \
        quand que quel quelle qui sont sur un une vous",
    ),
    (
        PORTUGUESE,
        "a as com como da das de do dos e em eu foi na nao no o onde os para por qual quando que quem sao \
        se sobre um uma",
    ),
    (
        ITALIAN,
        "a abbiamo che chi come con cosa da del della di dove e gli ha ho i il in l la le non per quale quando \
        sono un una",
    ),
];

static LANGUAGES_BY_WORD: LazyLock<HashMap<&str, Languages, RandomState>> = LazyLock::new(|| {
    let mut all = HashMap::default();
    for (language, words) in COMMON_WORDS {
        for word in words.split(' ') {
            *all.entry(word).or_default() |= language;
        }
    }
    all
});

/// The languages in which this is one of the most common words.
pub fn common_in(term: &str) -> Languages {
    LANGUAGES_BY_WORD.get(term).copied().unwrap_or(0)
}

/// Counts the common words of a text, language by language.
#[derive(Default)]
pub struct Votes([u32; COMMON_WORDS.len()]);

impl Votes {
    /// Takes what [`common_in`] gave for one word.
    #[inline(always)]
    pub fn add(&mut self, languages: Languages) {
        if languages != 0 {
            for (bit, count) in self.0.iter_mut().enumerate() {
                *count += u32::from(languages >> bit & 1);
            }
        }
    }

    /// How many votes the winners have.
    pub fn most(&self) -> u32 {
        self.0.iter().copied().max().unwrap_or(0)
    }

    /// The languages with the most votes. Words that English shares with others, such as "in", tell nothing.
    pub fn winners(&self) -> Languages {
        let most = self.most();
        match self
            .0
            .iter()
            .rev()
            .fold(0, |all, count| all << 1 | u8::from(*count == most))
        {
            all if all != ENGLISH && all & ENGLISH != 0 => ENGLISH | UNKNOWN,
            all => all,
        }
    }
}
