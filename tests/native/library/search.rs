//! What a search finds, and in which order.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::json;

use super::{samples::*, shelf::*};
use crate::support::{CHAT, plain_json, value};

fn shelf_with(texts: &[&str]) -> Shelf {
    let shelf = Shelf::new();
    let rows: String = texts
        .iter()
        .map(|text| session_row("user", text, 1))
        .collect();
    shelf.write(CHAT, &rows, false);
    shelf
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
fn frequent_short_and_whole_matches_come_first() {
    let best_first = [
        "tide tide now",
        "tide is now",
        "tide is now far out at sea",
        "tides are now far out at sea",
    ];
    let shelf = shelf_with(&[best_first[1], best_first[3], best_first[0], best_first[2]]);
    assert_eq!(column(&shelf.search("tide"), "snippet"), best_first);
}

#[test]
fn a_snippet_is_one_short_line_around_the_match() {
    let text = format!(
        "{}\nhigh tide\n{}",
        "été ".repeat(200),
        "après ".repeat(200)
    );
    let snippet = column(&shelf_with(&[&text]).search("tide"), "snippet").remove(0);
    assert!(
        snippet.starts_with("…été")
            && snippet.contains("été high tide après")
            && snippet.ends_with('…')
    );
    assert!(snippet.chars().count() <= 162);
}

#[test]
fn a_chat_of_several_segments_is_indexed_again_only_at_its_end() {
    let filler = " ".repeat(400_000);
    let texts: Vec<_> = (0..10).map(|at| format!("word{at}{filler}")).collect();
    let shelf = shelf_with(&texts.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(column(&shelf.search("word0"), "snippet"), ["word0"]);
    shelf.write(CHAT, &session_row("user", "later", 2), true);
    shelf.world.disk.chat_bytes_read.take();
    assert_eq!(column(&shelf.search("later"), "snippet"), ["later"]);
    assert!(shelf.world.disk.chat_bytes_read.take() < 2 << 20);
    assert_eq!(column(&shelf.search("word4"), "snippet"), ["word4"]);

    shelf.write(CHAT, &shelf.file(CHAT).replace("word0", "other"), false);
    assert_eq!(column(&shelf.search("other"), "snippet"), ["other"]);
}

#[test]
fn it_finds_what_a_plain_scan_does_while_chats_change() {
    fn words(rng: &mut Rng, most: usize) -> Vec<String> {
        let word = |_| (0..rng.usize(1..4)).map(|_| rng.char('a'..='d')).collect();
        (0..most).map(word).collect()
    }
    for seed in 0..8 {
        let (mut rng, mut shelf) = (Rng::with_seed(seed), Shelf::new());
        let mut chats: BTreeMap<String, Vec<Vec<String>>> = BTreeMap::new();
        for step in 0..50 {
            let number = rng.u8(0..5);
            let name = format!("{number}.jsonl");
            match rng.u8(0..10) {
                0 => shelf.reload(),
                1 => {
                    chats.remove(&name);
                    shelf.delete(&name);
                }
                action => {
                    let (said, chat) = (words(&mut rng, 8), chats.entry(name.clone()).or_default());
                    if action == 2 {
                        chat.clear();
                    }
                    let row = match number % 2 {
                        0 => session_row("assistant", &said.join(" "), 1),
                        _ => service_row(&step.to_string(), None, &said.join(" ")),
                    };
                    shelf.write(&name, &row, !chat.is_empty());
                    chat.push(said);
                }
            }
            let query = words(&mut rng, 1 + step % 2);
            let (last, whole) = query.split_last().unwrap();
            let matches = |said: &&Vec<String>| {
                whole.iter().all(|word| said.contains(word))
                    && said.iter().any(|word| word.starts_with(last))
            };
            let mut expected = Vec::new();
            for (name, chat) in &chats {
                expected.extend(
                    chat.iter()
                        .filter(matches)
                        .map(|said| (name.clone(), said.join(" "))),
                );
            }
            let hits = shelf.search(&query.join(" "));
            let mut found: Vec<_> = column(&hits, "name")
                .into_iter()
                .zip(column(&hits, "snippet"))
                .collect();
            found.sort();
            expected.sort();
            assert_eq!(found, expected, "seed {seed}, step {step}");
        }
    }
}

#[test]
fn a_hit_has_its_title_its_time_and_where_to_mark() {
    for (text, query, marked) in [
        ("🌊 High   TIDES, low tide", "tide", vec!["TIDES", "tide"]),
        ("Crème brûlée", "brulee creme", vec!["Crème", "brûlée"]),
        ("我想去北京旅游", "北京旅", vec!["北京旅"]),
        ("我想去北京旅游", "京", vec!["京"]),
    ] {
        let shelf = shelf_with(&[text]);
        shelf.set_title(CHAT, "Mine");
        let hit = &shelf.search(query)[0];
        assert_eq!(
            [&hit["title"], &hit["createdAt"]],
            [&json!("Mine"), &json!(1)]
        );
        let units: Vec<u16> = hit["snippet"].as_str().unwrap().encode_utf16().collect();
        let words = hit["matches"].as_array().unwrap().iter().map(|found| {
            let [start, end] = ["start", "end"].map(|key| found[key].as_u64().unwrap() as usize);
            String::from_utf16(&units[start..end]).unwrap()
        });
        assert_eq!(words.collect::<Vec<_>>(), marked);
    }
}

#[test]
fn pages_of_hits_make_up_the_whole_list() {
    let shelf = shelf_with(&["tide"; 7]);
    let page = |offset: u32| {
        let hits = shelf
            .index
            .search("tide", value!({ "limit": 3, "offset": offset }));
        column(&plain_json(&shelf.world.run(hits).unwrap()), "messageId")
    };
    assert_eq!([0, 3, 6, 9].map(|offset| page(offset).len()), [3, 3, 1, 0]);
    assert_eq!(
        [0, 3, 6].map(page).concat(),
        column(&shelf.search("tide"), "messageId")
    );
}

#[test]
fn the_names_and_the_text_of_attachments_are_searched() {
    let shelf = Shelf::new();
    shelf.import_one(with_attachment("a", "Pack the oilskins"));
    for query in ["oilskins", "notes.txt"] {
        let hits = shelf.search(query);
        assert_eq!(column(&hits, "snippet"), ["notes.txt Pack the oilskins"]);
        assert_eq!(column(&hits, "attachment"), ["notes.txt"]);
    }
    assert!(shelf.search("read")[0]["attachment"].is_null());
}
