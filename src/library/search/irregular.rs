//! The forms of words that no stemmer finds, such as "bought" and "PDFs".

use frostem::Algorithm;

use super::inflection::stem;
use crate::library::indexing::language::common_in;

/// English words whose forms no stemmer can tell. The first of each group is the one that takes endings.
const IRREGULAR: &str = "\
    become became,begin began begun,break broke broken,bring brought,build built,bus buses,\
    buy bought,catch caught,child children,choose chose chosen,come came,die dying,\
    draw drew drawn,drink drank drunk,drive drove driven,eat ate eaten,fall fell fallen,\
    feel felt,find found,fly flew flown,foot feet,forget forgot forgotten,get got gotten,\
    give gave given,go goes going went gone,grow grew grown,half halves,hear heard,hold held,\
    keep kept,knife knives,know knew known,leaf leaves,leave left,lie lying,life lives,lose lost,\
    make made,man men,mean meant,meet met,mouse mice,pay paid,person people,ride rode ridden,\
    run ran,say said,see saw seen,sell sold,send sent,shelf shelves,sing sang sung,sleep slept,\
    speak spoke spoken,spend spent,swim swam,take took taken,teach taught,tell told,\
    think thought,throw threw thrown,tooth teeth,understand understood,wear wore worn,wife wives,\
    win won,woman women,write wrote written";

/// Singulars and their plurals in Portuguese and Spanish, which their stemmers leave apart.
const PLURALS: [(&str, &str); 7] = [
    ("ao", "oes"),
    ("ao", "aes"),
    ("em", "ens"),
    ("om", "ons"),
    ("al", "ais"),
    ("el", "eis"),
    ("z", "ces"),
];

/// The irregular forms of a word, each with whether it takes endings of its own.
pub fn irregular_forms(word: &str) -> Vec<(String, bool)> {
    let own = stem(Algorithm::English, word);
    let is_own = |group: &&str| {
        let mut forms = group.split(' ');
        forms.clone().any(|form| form == word)
            || forms.next().is_some_and(|first| {
                first.get(..2) == word.get(..2) && stem(Algorithm::English, first) == own
            })
    };
    let irregular = IRREGULAR
        .split(',')
        .find(is_own)
        .unwrap_or_default()
        .split_whitespace();
    let mut forms: Vec<_> = irregular
        .enumerate()
        .map(|(at, form)| (form.to_owned(), at == 0))
        .collect();

    // The English stemmer leaves the "s" on "PDFs" and "menus", and none is asked about a word as short as "ID".
    let is_bare = |singular: &str| {
        singular.len() > 1
            && singular.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && !singular.ends_with('s')
            && (singular.len() == 2
                || singular.ends_with('u')
                || !singular.contains(['a', 'e', 'i', 'o', 'u']))
    };
    let other = match word.strip_suffix('s') {
        Some(singular) => is_bare(singular).then(|| singular.to_owned()),
        None => is_bare(word).then(|| [word, "s"].concat()),
    };
    forms.extend(
        other
            .filter(|other| common_in(other) | common_in(word) == 0)
            .map(|other| (other, false)),
    );

    for (singular, plural) in PLURALS {
        for (own, other) in [(singular, plural), (plural, singular)] {
            let start = word.strip_suffix(own).filter(|start| start.len() > 1);
            forms.extend(start.map(|start| ([start, other].concat(), false)));
        }
    }
    forms
}
