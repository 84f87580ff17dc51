//! Filters and pages of the list and of a search.

use std::{collections::BTreeMap, rc::Rc};

use chatkeep::{
    base::error::Kind,
    chat::{Message, Role},
    library::{Library, Search},
    service::{editing, inbox},
};
use fastrand::Rng;
use serde_json::{Map, Value as Json, json};

use super::shelf::*;
use crate::support::{plain_json, service::started, value};

/// No word is a form or the start of another.
const WORDS: [&str; 6] = ["kelp", "mast", "reef", "tide", "gull", "port"];

#[derive(Default)]
struct Chat {
    /// The id, the time and the text of each message, in the order written.
    messages: Vec<(String, f64, String)>,
    title: Option<String>,
    metadata: Map<String, Json>,
}

type Chats = BTreeMap<String, Chat>;

fn words(rng: &mut Rng, most: usize) -> String {
    Vec::from_iter((0..rng.usize(1..=most)).map(|_| rng.choice(WORDS).unwrap())).join(" ")
}

fn metadata(rng: &mut Rng) -> Map<String, Json> {
    let values = [
        json!(null),
        json!("boat"),
        json!(1),
        json!("1"),
        json!(false),
        json!({ "a": [1], "b": 2 }),
    ];
    let keys: Vec<_> = ["project", "pinned"]
        .into_iter()
        .filter(|_| rng.bool())
        .collect();
    keys.into_iter()
        .map(|key| (key.to_owned(), rng.choice(&values).unwrap().clone()))
        .collect()
}

impl Chat {
    fn meets(&self, options: &Json) -> bool {
        let mut wanted = options["where"].as_object().into_iter().flatten();
        wanted.all(|(key, value)| self.metadata.get(key).unwrap_or(&Json::Null) == value)
    }
}

/// The name and the id of each message that a search must find.
fn scan(chats: &Chats, query: &str, options: &Json) -> Vec<(String, String)> {
    let has = |text: &str| match (query.strip_prefix('"'), options["match"].as_str()) {
        (Some(phrase), _) => text.contains(phrase.trim_end_matches('"')),
        (_, Some("any")) => query.split(' ').any(|word| text.contains(word)),
        _ => query.split(' ').all(|word| text.contains(word)),
    };
    let is_in_time = |time: f64| {
        options["from"].as_f64().is_none_or(|from| time >= from)
            && options["to"].as_f64().is_none_or(|to| time <= to)
    };
    let mut found = Vec::new();
    for (name, chat) in chats {
        if !chat.meets(options)
            || options["names"]
                .as_array()
                .is_some_and(|names| !names.contains(&json!(name)))
        {
            continue;
        }
        let has_title = chat.title.as_deref().is_some_and(has);
        for (at, (id, time, text)) in chat.messages.iter().enumerate() {
            if (has(text) || (at == 0 && has_title)) && is_in_time(*time) {
                found.push((name.clone(), id.clone()));
            }
        }
        if chat.messages.is_empty() && has_title && is_in_time(f64::NAN) {
            found.push((name.clone(), String::new()));
        }
    }
    found.sort();
    found
}

/// Asks for one page after another, until one is not full.
fn in_pages(options: &Json, limit: usize, ask: impl Fn(Json) -> Json) -> Json {
    let (mut all, mut options) = (Vec::new(), options.clone());
    loop {
        (options["limit"], options["offset"]) = (json!(limit), json!(all.len()));
        let page = ask(options.clone()).as_array().unwrap().clone();
        assert!(page.len() <= limit);
        all.extend(page.clone());
        if page.len() < limit {
            return all.into();
        }
    }
}

fn change(shelf: &Shelf, chats: &mut Chats, rng: &mut Rng) {
    let (world, name) = (&shelf.world, format!("c{}", rng.u8(..5)));
    let chat = chats.entry(name.clone()).or_default();
    match rng.u8(..12) {
        0 => {
            chats.remove(&name);
            shelf.delete(&name);
        }
        1..4 => {
            let changes = metadata(rng);
            chat.title = rng.bool().then(|| words(rng, 2));
            chat.metadata.extend(changes.clone());
            world
                .run(
                    shelf
                        .library
                        .update(&name, value!({ "title": chat.title, "metadata": changes })),
                )
                .unwrap();
        }
        choice => {
            let tab = world.tab_on(&name, None);
            if choice < 6 && !chat.messages.is_empty() {
                let (id, ..) = chat.messages.remove(rng.usize(..chat.messages.len()));
                world
                    .wait(started(editing::erase(tab.service(), id.as_str().into())))
                    .unwrap();
            } else {
                let message = Message::new(Role::User, words(rng, 5), world.runtime.as_ref());
                chat.messages.push((
                    message.id.to_string(),
                    message.created_at,
                    message.content.to_string(),
                ));
                world
                    .wait(started(inbox::write(&tab.context, message)))
                    .unwrap();
            }
            world.idle(150);
            tab.kill();
        }
    }
}

fn check(shelf: &Shelf, chats: &Chats, rng: &mut Rng) -> usize {
    let mut options = json!({ "where": metadata(rng) });
    let listed = in_pages(&options, rng.usize(1..4), |options| {
        shelf.list_with(options)
    });
    let mut expected = column(&shelf.list(), "name");
    assert_eq!(expected.len(), chats.len());
    expected.retain(|name| chats[name].meets(&options));
    assert_eq!(column(&listed, "name"), expected, "{options}");

    let times: Vec<_> = chats
        .values()
        .flat_map(|chat| &chat.messages)
        .map(|(_, time, _)| *time)
        .collect();
    for key in ["from", "to"] {
        if let Some(time) = rng.choice(&times).filter(|_| rng.u8(..3) == 0) {
            options[key] = json!(time);
        }
    }
    if rng.u8(..3) == 0 {
        options["names"] = chats
            .keys()
            .filter(|_| rng.bool())
            .cloned()
            .chain(["gone".to_owned()])
            .collect();
    }
    options["match"] = json!(rng.choice(["all", "any"]));
    let query = if rng.u8(..4) == 0 {
        format!("\"{}\"", words(rng, 2))
    } else {
        words(rng, 2)
    };
    let pairs = |hits: Json| {
        Vec::from_iter(
            column(&hits, "name")
                .into_iter()
                .zip(column(&hits, "messageId")),
        )
    };
    let found = pairs(in_pages(&options, rng.usize(1..5), |options| {
        shelf.search_with(&query, options)
    }));
    let open = json!({ "match": options["match"], "limit": 1000 });
    let mut all = pairs(shelf.search_with(&query, open.clone()));
    let (expected, mut sorted) = (scan(chats, &query, &options), all.clone());
    sorted.sort();
    assert_eq!(sorted, scan(chats, &query, &open), "{query} with {open}");
    // A filter takes hits out, and leaves the rest in their order.
    all.retain(|hit| expected.contains(hit));
    assert_eq!(found, all, "{query} with {options}");
    found.len()
}

#[test]
fn filtered_pages_have_what_a_plain_scan_finds_while_two_tabs_change_the_chats() {
    let mut hits = 0;
    for seed in 0..16 {
        let (rng, mut shelf, mut chats) = (&mut Rng::with_seed(seed), Shelf::new(), Chats::new());
        let mut other: (Rc<Library>, Rc<Search>) = (shelf.library.clone(), shelf.index.clone());
        shelf.reload();
        for step in 0..60 {
            println!("seed {seed}, step {step}");
            for is_writing in [true, false] {
                if rng.bool() {
                    other = (
                        std::mem::replace(&mut shelf.library, other.0),
                        std::mem::replace(&mut shelf.index, other.1),
                    );
                }
                match is_writing {
                    true => change(&shelf, &mut chats, rng),
                    false => hits += check(&shelf, &chats, rng),
                }
            }
            match rng.u8(..12) {
                // A search is followed by writing and merging segments.
                0..3 => shelf.world.idle(11_000),
                3 => shelf.reload(),
                _ => {}
            }
        }
    }
    assert!(hits > 500, "the searches found only {hits} hits");
}

#[test]
fn an_option_that_is_unknown_or_of_the_wrong_type_is_refused() {
    let shelf = shelf_with(&["tide"]);
    let cases = [
        (json!({ "were": {} }), "has no field \"were\""),
        (json!({ "where": "boat" }), "where must be a plain object"),
        (json!({ "where": null }), "where must be a plain object"),
        (json!({ "limit": 0 }), "limit must be"),
        (json!({ "offset": -1 }), "offset must be"),
        (json!({ "names": "a" }), "names"),
        (json!({ "names": [1] }), "names"),
        (json!({ "from": "2026-01-01" }), "from"),
        (json!({ "match": "some" }), "match"),
    ];
    for (options, words) in cases {
        let searched = shelf
            .world
            .run(shelf.index.search("tide", value!(options)))
            .map(|hits| plain_json(&hits).to_string());
        for error in [
            searched,
            shelf.world.run(shelf.library.list(value!(options))),
        ]
        .map(Result::unwrap_err)
        {
            assert!(
                error.kind() == Some(Kind::BadInput) && error.describe().contains(words),
                "{options}: {error}"
            );
        }
    }
}
