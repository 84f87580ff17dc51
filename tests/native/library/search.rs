//! What a search finds, and in which order.

use std::collections::BTreeMap;

use chatkeep::{
    base::value::Record,
    service::tools::decisions::{Decision, waiting_calls},
};
use fastrand::Rng;
use serde_json::json;

use super::{samples::*, shelf::*};
use crate::support::CHAT;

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
        let word = |_| (0..rng.usize(1..4)).map(|_| rng.char('k'..='n')).collect();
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
        (
            "We decided on labels",
            "label decide ",
            vec!["decided", "labels"],
        ),
        ("Call getUserName in C++", "user c++", vec!["User", "C++"]),
        (
            "A high tide, a high wall",
            "\"high tide\"",
            vec!["high tide"],
        ),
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
        column(
            &shelf.search_with("tide", json!({ "limit": 3, "offset": offset })),
            "messageId",
        )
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

#[test]
fn a_snippet_is_where_the_most_words_are() {
    let text = format!("The tide. {}The tide is high.", "Nothing here. ".repeat(40));
    assert!(
        column(&shelf_with(&[&text]).search("high tide"), "snippet")[0]
            .ends_with("The tide is high.")
    );
}

#[test]
fn a_title_is_searched_by_the_same_rules_and_leads_to_the_first_message() {
    let shelf = shelf_with(&["Hello", "The printer is on"]);
    shelf.set_title(CHAT, "Printing labels");
    let hits = shelf.search("label print ");
    assert_eq!(
        hits,
        json!([{
            "name": CHAT, "title": "Printing labels", "messageId": "0", "createdAt": 1, "inTitle": true,
            "snippet": "Printing labels", "matches": [{ "start": 0, "end": 8 }, { "start": 9, "end": 15 }],
        }])
    );
    assert_eq!(shelf.search("\"labels printing\""), json!([]));

    shelf.set_title(CHAT, "Hello again");
    assert_eq!(shelf.search("label"), json!([]));
    assert_eq!(
        column(&shelf.search("hello"), "messageId"),
        ["0"],
        "one message is one hit"
    );
    shelf.delete(CHAT);
    shelf.write(CHAT, &session_row("user", "New", 1), false);
    assert_eq!(shelf.search("again"), json!([]));

    let titled = Record::new().with("title", "Nothing said yet");
    shelf
        .world
        .run(shelf.library.update("empty", titled.into()))
        .unwrap();
    assert_eq!(column(&shelf.search("nothing"), "messageId"), [""]);
}

#[test]
fn the_values_in_a_calls_arguments_are_searched() {
    let shelf = Shelf::new();
    let arguments = r#"{"note":{"lines":["Pack\noilskins for K\u00f8ge"],"berth":42}}"#;
    let call = json!({ "id": "c", "type": "function", "function": { "name": "save", "arguments": arguments } });
    shelf.import_one(json!([{ "role": "user", "content": "Go" }, { "role": "assistant", "content": "", "tool_calls": [call] }]));
    for query in ["oilskin koge", "42"] {
        let hit = &shelf.search(query)[0];
        assert_eq!(
            [&hit["tool"], &hit["snippet"]],
            ["save", "Pack oilskins for Køge 42"]
        );
    }
    assert_eq!(shelf.search("berth"), json!([]));
}

#[test]
fn a_call_is_found_by_the_arguments_that_it_ran_with() {
    let shelf = Shelf::new();
    let (world, tab) = (&shelf.world, shelf.world.tab());
    world.wait(tab.ask("q1 book")).unwrap();
    // The index is written while the call waits.
    assert_eq!(shelf.search("cabin"), json!([]));
    world.idle(20_000);
    let call = waiting_calls(&tab.service().chat, true)[0]
        .get("id")
        .string()
        .unwrap();
    let approval = Decision::Approve(Some(r#"{"room":"cabin"}"#.into()));
    world.wait(tab.decide(call, approval)).unwrap();
    for _ in ["in memory", "in a segment"] {
        assert_eq!(column(&shelf.search("cabin"), "tool"), ["book"]);
        world.idle(20_000);
    }
}

#[test]
fn an_answer_ranks_by_the_question_before_it_and_by_its_chat() {
    let shelf = Shelf::new();
    let chats = [
        ("a", ["Which database suits invoices?", "We chose Postgres"]),
        ("b", ["Which colour suits walls?", "We chose yellow"]),
        ("c", ["Lunch?", "We chose soup"]),
    ];
    for (name, texts) in chats {
        shelf.write(
            name,
            &texts.map(|text| session_row("user", text, 1)).concat(),
            false,
        );
    }
    let hits = shelf.search_with(
        "What did we choose as the database for the invoice?",
        json!({ "match": "any" }),
    );
    let mut found = column(&hits, "snippet");
    found[2..].sort();
    assert_eq!(
        found,
        [
            "We chose Postgres",
            "Which database suits invoices?",
            "We chose soup",
            "We chose yellow"
        ]
    );
    assert_eq!(
        column(
            &shelf.search_with("which", json!({ "match": "any" })),
            "name"
        )
        .len(),
        2,
        "a common word counts if it is alone"
    );
}
