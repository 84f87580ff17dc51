//! Tells which words are other forms of a word, such as its plural or its past tense.
//!
//! Such forms start alike, and the index has its terms in order. So a search reads the terms that start with the
//! word's *root*, and asks of each whether it is a form of the word.

use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};

use crate::library::indexing::{
    folding::folded,
    language::{ENGLISH, FRENCH, GERMAN, ITALIAN, Languages, PORTUGUESE, SPANISH, UNKNOWN},
    words::is_korean,
};

pub const EVERY_LANGUAGE: Languages = Languages::MAX;

const LATIN: [(Algorithm, Languages); 6] = [
    (Algorithm::English, ENGLISH),
    (Algorithm::Spanish, SPANISH),
    (Algorithm::German, GERMAN),
    (Algorithm::French, FRENCH),
    (Algorithm::Portuguese, PORTUGUESE),
    (Algorithm::Italian, ITALIAN),
];

/// Two words of at least this many letters that share a stem are most likely related, whatever their language.
const TELLING_LETTERS: usize = 6;

/// Folding takes accents off, and the stemmers know these endings only with them.
const ACCENTED_ENDINGS: [(Algorithm, &str); 3] = [
    (
        Algorithm::Spanish,
        "ió ía ías ían íamos ará erá irá arán erán irán aré eré iré í",
    ),
    (Algorithm::French, "ée ées ité ités èrent"),
    (Algorithm::Russian, "ай ей ий ой уй ый яй"),
];

/// Korean's particles, of which a noun may have several.
const KOREAN_PARTICLES: &str = "이 가 은 는 을 를 에 에서 에게 한테 께 의 와 과 랑 이랑 도 만 로 으로 서 써 부터 까지 보다 처럼 마다 \
    밖에 나 이나 든 라고 이라고 라는 이라는 란 이란 들 님 요 다 이다 인 인가 인데 인지 야 이야";
/// Whatever starts with one of these makes a verb of the noun before it.
const KOREAN_VERBS: &str = "하 한 할 함 합 해 했 되 된 될 됨 됩 돼 됐 입니 이에 이었 예요 였";
/// Only these are taken off a word of which one syllable would be left, since the others end too many nouns.
/// The particles of the second list follow only a syllable that ends in a consonant.
const KOREAN_SURE: [&str; 2] = ["는 를 에 에서", "이 은 을 으로 과 의 도"];
/// The endings for plurals, the feminine and possession in Arabic and Persian.
const ARABIC_ENDINGS: &str = "ات ان ون ين ه ها هم هما كم نا ي";

enum Rule {
    /// The forms have this stem.
    Stem(Algorithm, String),
    /// The forms are the root and any of these endings. Anything may follow one of the second list.
    Endings(Vec<String>, Vec<String>),
}

struct Family {
    root: String,
    rule: Rule,
    /// The languages of the messages in which the rule holds.
    languages: Languages,
}

/// The forms of one word.
#[derive(Default)]
pub struct Forms(Vec<Family>);

pub fn stem(algorithm: Algorithm, word: &str) -> String {
    Stemmer::new(algorithm).stem(word).into_owned()
}

/// The stem of a folded word, and any that it has with accents on its ending.
fn stems(algorithm: Algorithm, word: &str) -> Vec<String> {
    static FOLDED: LazyLock<Vec<(Algorithm, String, &str)>> = LazyLock::new(|| {
        let all = ACCENTED_ENDINGS.iter().flat_map(|(algorithm, endings)| {
            endings
                .split(' ')
                .map(|ending| (*algorithm, folded(ending), ending))
        });
        all.collect()
    });
    let mut stems = vec![stem(algorithm, word)];
    for (_, plain, accented) in FOLDED.iter().filter(|(own, ..)| *own == algorithm) {
        if let Some(start) = word.strip_suffix(plain) {
            stems.push(stem(algorithm, &[start, accented].concat()));
        }
    }
    stems
}

fn is_final_consonant(letter: char) -> bool {
    matches!(letter, '\u{11a8}'..='\u{11ff}')
}

fn folded_list(words: &str) -> Vec<String> {
    words.split_whitespace().map(folded).collect()
}

/// Whether `rest` is at most `most` of the `endings`, which anything may follow after one of the `open` ones.
fn is_ending(rest: &str, endings: &[String], open: &[String], most: usize) -> bool {
    // What starts with the last letter of a Korean syllable belongs to the syllable before.
    let after = |ending: &String| {
        rest.strip_prefix(&**ending)
            .filter(|rest| !rest.starts_with(is_final_consonant))
    };
    rest.is_empty()
        || open.iter().any(|ending| after(ending).is_some())
        || (most > 0
            && endings
                .iter()
                .filter_map(after)
                .any(|rest| is_ending(rest, endings, open, most - 1)))
}

impl Family {
    fn by_stem(
        word: &str,
        stem: String,
        algorithm: Algorithm,
        languages: Languages,
    ) -> Option<Self> {
        let shared = word.chars().zip(stem.chars()).take_while(|(a, b)| a == b);
        let mut root: String = shared.map(|(c, _)| c).collect();
        // An ending may change a last letter, as in "study" and "studies", "hope" and "hoping", or "journal" and "journaux".
        let changes = |last: char| {
            matches!(
                (languages, last),
                (ENGLISH, 'e' | 'i' | 'y') | (FRENCH, 'l')
            )
        };
        if root == stem && root.ends_with(changes) {
            root.pop();
        }
        let (least, languages) = match languages {
            // English words are found in every language's technical talk.
            ENGLISH | EVERY_LANGUAGE => (2, EVERY_LANGUAGE),
            _ if word.len() >= TELLING_LETTERS => (3, languages | UNKNOWN),
            _ => (3, languages),
        };
        (root.chars().count() >= least).then_some(Self {
            root,
            rule: Rule::Stem(algorithm, stem),
            languages,
        })
    }

    /// The root is the shortest start of the word that only endings follow, and that `may_cut` accepts with those.
    fn by_endings(
        word: &str,
        endings: &str,
        open: &str,
        may_cut: &dyn Fn(&str, &str) -> bool,
    ) -> Self {
        let (endings, open) = (folded_list(endings), folded_list(open));
        let mut cuts = word
            .char_indices()
            .skip(1)
            .filter_map(|(at, _)| word.split_at_checked(at));
        let cut =
            cuts.find(|(root, rest)| may_cut(root, rest) && is_ending(rest, &endings, &open, 3));
        Self {
            root: cut.map_or(word, |(root, _)| root).to_owned(),
            rule: Rule::Endings(endings, open),
            languages: EVERY_LANGUAGE,
        }
    }

    fn has(&self, term: &str) -> bool {
        term.strip_prefix(&self.root)
            .is_some_and(|rest| match &self.rule {
                Rule::Stem(algorithm, own) => stems(*algorithm, term).contains(own),
                Rule::Endings(endings, open) => is_ending(rest, endings, open, 3),
            })
    }
}

impl Forms {
    /// The word must be folded. Its script says which rules apply.
    pub fn of(word: &str) -> Self {
        let is_all =
            |letters: std::ops::RangeInclusive<char>| word.chars().all(|c| letters.contains(&c));
        let is_korean_noun = |root: &str, rest: &str| {
            let syllables = root
                .chars()
                .filter(|c| matches!(c, '\u{1161}'..='\u{1175}'))
                .count();
            let mut sure = KOREAN_SURE
                .iter()
                .take(1 + usize::from(root.ends_with(is_final_consonant)));
            syllables > 1 || sure.any(|list| folded_list(list).iter().any(|sure| sure == rest))
        };
        let by_stems = |stemmers: &[(Algorithm, Languages)]| {
            let mut families = Vec::new();
            for (algorithm, languages) in stemmers {
                for stem in stems(*algorithm, word) {
                    families.extend(Family::by_stem(word, stem, *algorithm, *languages));
                }
            }
            families
        };
        Self(match () {
            () if word.starts_with(is_korean) => {
                vec![Family::by_endings(
                    word,
                    KOREAN_PARTICLES,
                    KOREAN_VERBS,
                    &is_korean_noun,
                )]
            }
            // So many words start with two given letters that nearly all would be read in vain.
            () if word.chars().count() < 3 => Vec::new(),
            () if is_all('a'..='z') => by_stems(&LATIN),
            () if is_all('а'..='я') => by_stems(&[(Algorithm::Russian, EVERY_LANGUAGE)]),
            () if is_all('\u{900}'..='\u{97f}') => by_stems(&[(Algorithm::Hindi, EVERY_LANGUAGE)]),
            () if is_all('\u{620}'..='\u{6ff}') => {
                vec![Family::by_endings(word, ARABIC_ENDINGS, "", &|root, _| {
                    root.chars().count() > 2
                })]
            }
            () => Vec::new(),
        })
    }

    /// What every form starts with. `None` if the word has no other forms.
    pub fn root(&self) -> Option<&str> {
        self.0.iter().map(|family| family.root.as_str()).min()
    }

    /// The languages in which `term` is a form of the word.
    pub fn languages_with(&self, term: &str) -> Languages {
        let mut found = 0;
        for family in &self.0 {
            let languages = match family.languages {
                own if own != EVERY_LANGUAGE && term.len() < TELLING_LETTERS => own & !UNKNOWN,
                own => own,
            };
            if found | languages != found && family.has(term) {
                found |= languages;
            }
        }
        found
    }
}

/// Whether a term is nothing but Korean particles, as it is after a foreign word.
pub fn is_particle(term: &str) -> bool {
    term.starts_with(is_korean) && is_ending(term, &folded_list(KOREAN_PARTICLES), &[], 3)
}
