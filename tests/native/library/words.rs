//! Which ways of writing count as the same word.

use fastrand::Rng;
use serde_json::json;

use super::shelf::*;

/// Each case is a text, queries that must find it, and queries that must not. A space ends each query's last word.
fn check(cases: &[(&str, &[&str], &[&str])]) {
    let mut wrong = Vec::new();
    for (text, finding, missing) in cases {
        let shelf = shelf_with(&[text]);
        for query in finding.iter().chain(*missing) {
            let hits = shelf.search(&format!("{query} "));
            let is_found = hits[0]["matches"]
                .as_array()
                .is_some_and(|marks| !marks.is_empty());
            if is_found != finding.contains(query) {
                wrong.push(format!("{query} in {text}: {hits}"));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn words_are_folded_and_the_last_may_be_unfinished() {
    let cases = [
        ("Crème brûlée", "CREME brulee", true),
        ("creme", "cre\u{300}me", true),
        ("cafeteria", "cafe\u{301}", true),
        ("Straße in Łódź", "strasse lodz", true),
        ("İstanbul", "istanbul", true),
        ("ΟΔΟΣ", "οδός", true),
        ("ＡＢＣ ﬁsh", "abc fish", true),
        ("harbour light", "light harb", true),
        ("harbour light", "harb light", false),
        ("harbour", "harb ", false),
        ("harbour", "arbour", false),
        ("harbour", "?!", false),
        ("I like C++", "like C", false),
        ("我想去北京旅游", "北京", true),
        ("我想去北京旅游", "游", true),
        ("我想去北京旅游", "京北", false),
        ("用Rust写代码", "rust 代码", true),
        ("東京でラーメンを食べた", "ﾗｰﾒﾝ", true),
        ("ガイド", "カ\u{3099}イ", true),
        ("ガイド", "カイ", false),
        ("서울에서 만나요", "서울", true),
    ];
    for (text, query, is_found) in cases {
        let found = column(&shelf_with(&[text]).search(query), "snippet");
        assert_eq!(found, Vec::from_iter(is_found.then_some(text)), "{query}");
    }
}

#[test]
fn english_endings_count_in_any_place_and_both_ways() {
    check(&[
        (
            "The labels came out of the printer blank",
            &[
                "printer label",
                "label printer",
                "printers labelled",
                "come",
            ],
            &["print", "lab", "blanket"],
        ),
        (
            "We decided to use Postgres for billing",
            &["decide billing", "bill deciding", "using", "uses"],
            &["decimal", "user"],
        ),
        (
            "She studies and tries, hoping to run",
            &["study", "tried try", "hope", "running", "ran"],
            &["student", "hop", "rung"],
        ),
        (
            "The children bought a study",
            &["child", "buy", "buying", "studies"],
            &["bough"],
        ),
        (
            "The child is going to buy it",
            &["children", "went", "go", "bought"],
            &["gold"],
        ),
        ("The news is on the plane", &["planes"], &["new", "plan"]),
        (
            "print(a) in a new color",
            &["printing"],
            &["printer", "news"],
        ),
        (
            "I merged the PDFs, IDs and menus on a GPU",
            &["PDF merged", "id", "menu", "GPUs"],
            &["is"],
        ),
        ("Hi, it has one PR", &["PRs"], &["his", "ha"]),
        ("plane", &["planes"], &["plan"]),
    ]);
}

#[test]
fn other_languages_have_their_own_endings() {
    check(&[
        (
            "Die Rechnungen für die Häuser sind bezahlt",
            &["rechnung haus"],
            &["rechner"],
        ),
        (
            "As opções e informações da viagem",
            &["opção informação", "viagens"],
            &[],
        ),
        (
            "Ella decidió que comió con la luz",
            &["decidir comer", "luces"],
            &[],
        ),
        ("La table est réservée", &["réserver", "réservé"], &[]),
        ("Для людей", &["люди"], &[]),
        ("Rechnungen", &["rechnung"], &[]),
        (
            "Las canciones que decidimos",
            &["canción", "decidir"],
            &["cancha"],
        ),
        (
            "Nous avons décidé des journaux",
            &["décider", "journal"],
            &["jour"],
        ),
        (
            "As flores que compramos não",
            &["flor comprar"],
            &["floresta"],
        ),
        (
            "Abbiamo pagato le fatture",
            &["fattura pagare"],
            &["pagina"],
        ),
        (
            "Мы купили новые книги",
            &["книга", "новый", "купить", "книгой"],
            &["новость"],
        ),
        ("Новый дом", &["новая", "дома"], &[]),
        ("लड़कियों की किताबें", &["किताब", "लड़की"], &[]),
    ]);
}

#[test]
fn korean_nouns_are_found_with_and_without_their_particles() {
    check(&[
        (
            "서울에서 맛집을 추천해 주세요",
            &["서울 맛집", "맛집 추천", "서울의 맛집은", "추천합니다"],
            &["서", "맛", "서우"],
        ),
        (
            "Docker를 설치하는 방법입니다",
            &["docker 설치", "방법", "Docker는"],
            &["설", "방"],
        ),
        (
            "집에서는 데이터베이스로부터 집중",
            &["집", "집을", "데이터베이스"],
            &["지", "데이터"],
        ),
        (
            "사는 곳은 아는 돈을",
            &["돈이", "곳으로"],
            &["사과", "아이"],
        ),
    ]);
}

#[test]
fn arabic_and_persian_have_their_everyday_spellings() {
    check(&[
        ("یک کتاب خوب", &["\u{643}تاب", "الكتاب", "کتابها"], &["كتب"]),
        ("چا\u{6cc} داغ ۱۴۰۳", &["چا\u{64a}", "1403", "١٤٠٣"], &[]),
        (
            "ذهبت إلى المكتبة",
            &["المكتبه", "الي", "مكتبة", "مكتبات", "بالمكتبة"],
            &[],
        ),
        ("أقرب مستشفى", &["اقرب مستشفي"], &[]),
        ("قلم وكتاب ولد", &["كتاب"], &["لد"]),
        ("مـــرحبا", &["مَرْحَبًا"], &[]),
        (
            "می\u{200c}خواهم کتاب\u{200c}ها",
            &["میخواهم", "می خواهم", "کتاب"],
            &[],
        ),
        ("میخواهم", &["می\u{200c}خواهم"], &[]),
        ("می خواهم", &["می\u{200c}خواهم"], &[]),
        ("قرأت والكتاب", &["كتاب", "الكتاب"], &[]),
    ]);
}

#[test]
fn identifiers_are_found_by_their_parts() {
    check(&[
        (
            "call getUserName()",
            &[
                "user",
                "names get",
                "getusername",
                "userName",
                "get_user_name",
            ],
            &["serna", "userId"],
        ),
        ("get_user_name", &["getUserName", "user"], &[]),
        ("The name of a user", &[], &["userName"]),
        (
            "parseHTTPHeader has URLs and sha256",
            &["http header", "url", "SHA-256"],
            &["ur", "httph"],
        ),
        ("调用getUserName函数", &["user"], &[]),
        (
            "uploadToS3Bucket(apiV2Client, useI18nStore)",
            &["S3", "v2", "i18n"],
            &["3"],
        ),
        (
            "getURLById maxGröße base64ToUtf8 getUserIDs",
            &["by", "größe", "base64", "utf 8", "id"],
            &[],
        ),
        ("3f2ab9cd41", &["3f2ab9cd41"], &["ab"]),
    ]);
}

#[test]
fn signs_that_belong_to_a_name_count() {
    check(&[
        (
            "I write C++17, and count++",
            &["c++", "C++17", "count", "\"write C++\""],
            &["C#", "c"],
        ),
        ("I write C#.", &["c#", "C♯"], &["C++", "c", "F#"]),
        (
            "I write C, see a#top or page#",
            &["c", "a top", "page"],
            &["C++", "C#"],
        ),
        ("用Ｃ＋＋写", &["c++"], &["c#"]),
    ]);
}

#[test]
fn quotes_make_a_phrase() {
    check(&[
        (
            "High tide is when the tide is high",
            &[
                "\"high tide\"",
                "“tide is high”",
                "\"TIDE, is\" when",
                "\"high when",
                "\"\" tide",
            ],
            &[
                "\"tide high\"",
                "\"high tides\"",
                "\"high tid\"",
                "«when tide»",
                "\"high high\"",
            ],
        ),
        (
            "We use JavaScript for getUserName now",
            &["\"use javascript for\""],
            &["\"get now\"", "\"user\""],
        ),
        (
            "我想去北京旅游 now",
            &["\"北京旅\"", "「去北京」", "\"旅游 now\"", "\"京\""],
            &["\"北京 now\""],
        ),
    ]);
}

#[test]
fn an_exact_form_ranks_above_an_inflected_one() {
    let long = format!("One label {}", "and more ".repeat(10));
    let shelf = shelf_with(&["labels labels", &long, "labelmaker"]);
    assert_eq!(
        column(&shelf.search("label"), "snippet"),
        [long.trim(), "labels labels", "labelmaker"]
    );
    for texts in [["Two labels", "One label"], ["One label", "Two labels"]] {
        let hits = shelf_with(&texts).search_with("label", json!({ "match": "any" }));
        assert_eq!(column(&hits, "snippet"), ["One label", "Two labels"]);
    }
}

#[test]
fn a_keyword_is_not_taken_for_a_common_word() {
    let shelf = shelf_with(&[
        "The war ended",
        "My son",
        "MIT",
        "The US",
        "Will came",
        "The rest",
    ]);
    let found = |query| {
        column(
            &shelf.search_with(query, json!({ "match": "any" })),
            "snippet",
        )
        .join("|")
    };
    let queries = [
        "war history",
        "son school",
        "MIT admission",
        "US trip",
        "Will birthday",
        "the rest",
        "What did the US say?",
    ];
    assert_eq!(
        queries.map(found),
        [
            "The war ended",
            "My son",
            "MIT",
            "The US",
            "Will came",
            "The rest",
            "The US"
        ]
    );
    assert_eq!(found("Wann war die Reise?"), "");
}

#[test]
fn a_phrase_is_found_anywhere_in_a_long_text() {
    for filler in [32_760, 32_768, 36_860, 200_000] {
        let text = format!(
            "{} high tide {}",
            "tide high. x".repeat(filler / 12),
            "0,".repeat(100_000)
        );
        let shelf = shelf_with(&[&text]);
        assert!(column(&shelf.search("\"high tide\""), "snippet")[0].contains("x high tide 0,"));
        assert_eq!(
            column(
                &shelf.search(&format!("\"{}\"", "0,".repeat(5))),
                "messageId"
            ),
            ["0"]
        );
    }
}

#[test]
fn any_text_is_found_by_itself() {
    let letters: Vec<char> =
        "aeiysdngAEZ09+#_ '   éßийыаяकिें्الكتهي\u{200c}\u{640}서울에을하北京ｶﾞ\u{301}½ﷺ"
            .chars()
            .collect();
    let rng = &mut Rng::with_seed(1);
    for _ in 0..400 {
        let text: String = (0..rng.usize(1..30))
            .map(|_| rng.choice(&letters).unwrap())
            .collect();
        let text = format!("w {text}");
        let shelf = shelf_with(&[&text]);
        for (query, mode) in [
            (text.clone(), "all"),
            (text.clone(), "any"),
            (format!("\"{text}\""), "all"),
        ] {
            assert_eq!(
                column(
                    &shelf.search_with(&query, json!({ "match": mode })),
                    "messageId"
                ),
                ["0"],
                "{query:?}"
            );
        }
    }
}
