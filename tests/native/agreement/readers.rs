//! Reads one chat in every way that there is, and compares.

use std::{collections::BTreeSet, rc::Rc};

use chatkeep::{
    chat::{Message, Shown},
    service::{branches, tools::decisions::waiting_calls},
};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::{
    library::shelf::{Shelf, column},
    support::{
        CHAT, World, json_of,
        service::{Tab, started},
    },
};

/// How many of the checks met each of the harder cases.
#[derive(Default)]
pub struct Seen {
    pub cut_short: usize,
    pub waiting: usize,
    /// The chat had messages on other branches.
    pub hidden: usize,
    pub partly_loaded: usize,
}

/// The made-up words in a text, such as `w12x`.
pub fn words_of(text: &str) -> impl Iterator<Item = String> {
    let is_word = |word: &&str| word.starts_with('w') && word.ends_with('x');
    text.split_whitespace().filter(is_word).map(str::to_owned)
}

fn view_of(tab: &Tab) -> Vec<Json> {
    let chat = &tab.service().chat;
    let record = |message: Rc<Message>| {
        let versions = chat
            .versions(&message.id)
            .filter(|versions| versions.len() > 1);
        json_of(
            &Shown::Message(message)
                .to_record()
                .with_some("versions", versions),
        )
    };
    chat.shown().into_iter().map(record).collect()
}

fn usage_of(tab: &Tab) -> Json {
    json_of(&tab.service().chat.tree().tally.total().to_record())
}

/// The list has what it has gathered turn by turn, and `tabs` have read the file in other ways.
fn check_listed(shelf: &Shelf, view: &[Json], tabs: [&Tab; 3]) {
    let (listed, chat) = (shelf.list()[0].clone(), &tabs[0].service().chat);
    let last = view.last().cloned().unwrap_or_default();
    let is_cut = last["interrupted"] == true
        || last["outcome"] == "cancelled"
        || last["outcome"] == "unknown";
    let status = match () {
        () if !waiting_calls(chat, true).is_empty() => "approval",
        () if !waiting_calls(chat, false).is_empty() => "pending",
        () if is_cut || !chat.open_calls().is_empty() => "interrupted",
        () => "idle",
    };
    assert_eq!([&listed["name"], &listed["status"]], [CHAT, status]);
    for tab in tabs {
        assert_eq!(usage_of(tab), listed["usage"]);
    }
}

fn reopen(world: &World, name: &str, last: Option<usize>) -> Tab {
    let tab = Tab::open_last(world.runtime.clone(), Some((world.chats(), name)), last);
    world.wait(tab.service().ready()).unwrap();
    tab
}

/// Shortens the long questions, so that a failure can be read.
#[track_caller]
fn assert_same(found: &[Json], expected: &[Json], what: &str) {
    let text = |messages: &[Json]| {
        messages
            .iter()
            .map(|message| message.to_string().replace('~', "") + "\n")
            .collect::<String>()
    };
    assert!(
        found == expected,
        "{what} has\n{}and not\n{}",
        text(found),
        text(expected)
    );
}

#[track_caller]
fn assert_shows_end(tab: &Tab, view: &[Json], what: &str) {
    let own = view_of(tab);
    assert_same(&own, &view[view.len().saturating_sub(own.len())..], what);
    assert_eq!(
        tab.service().chat.has_earlier(),
        own.len() < view.len(),
        "{what}"
    );
}

pub fn check(shelf: &Shelf, live: &Tab, erased: &[String], rng: &mut Rng, seen: &mut Seen) {
    let world = &shelf.world;
    let whole = reopen(world, CHAT, None);
    let (view, approvals) = (view_of(&whole), waiting_calls(&whole.service().chat, true));
    let damage = whole.service().chat.damage().unwrap();
    assert!(
        damage.is_empty(),
        "{damage:?} in\n{}",
        shelf.file(CHAT).replace('~', "")
    );
    assert_shows_end(live, &view, "the service");

    let last = rng.usize(1..4);
    let tail = reopen(world, CHAT, Some(last));
    seen.partly_loaded += usize::from(!tail.service().chat.tree().is_whole());
    assert!(view_of(&tail).len() >= last.min(view.len()));
    assert_eq!(waiting_calls(&tail.service().chat, true), approvals);
    check_listed(shelf, &view, [&whole, &tail, live]);
    while tail.service().chat.has_earlier() {
        assert_shows_end(&tail, &view, "a service with `last`");
        world.wait(tail.service().load_earlier(2)).unwrap();
    }
    assert_same(&view_of(&tail), &view, "a service that has loaded all");
    assert_same(
        shelf.paged(CHAT, rng.usize(1..5)).as_array().unwrap(),
        &view,
        "the library",
    );

    let words: Vec<_> = view
        .iter()
        .flat_map(|message| words_of(message["content"].as_str().unwrap()))
        .collect();
    let markdown = world.run(shelf.library.markdown(CHAT)).unwrap();
    assert_eq!(
        Vec::from_iter(words_of(markdown.split_once('\n').unwrap().1)),
        words,
        "the Markdown"
    );
    check_search(shelf, &view, erased);
    check_fork(shelf, &view);
    seen.hidden += usize::from(check_reach(world) > view.len());
    seen.cut_short += usize::from(view.iter().any(|message| !message["interrupted"].is_null()));
    seen.waiting += approvals.len();
}

fn check_search(shelf: &Shelf, view: &[Json], erased: &[String]) {
    for message in view {
        if let Some(word) = words_of(message["content"].as_str().unwrap()).last() {
            let hits = column(&shelf.search(&word), "messageId");
            assert!(
                hits.iter().any(|id| *id == message["id"]),
                "{word} is found in {hits:?}, and not in {message}"
            );
        }
    }
    for word in erased {
        assert_eq!(
            (shelf.search(word), shelf.world.disk.holders_of(word)),
            (json!([]), vec![]),
            "{word} was erased"
        );
    }
}

fn check_fork(shelf: &Shelf, view: &[Json]) {
    let fork = shelf.fork(CHAT, json!({})).unwrap();
    let (tab, view) = (reopen(&shelf.world, &fork, None), &mut view.to_vec());
    // A fork has only one branch, and has paid for nothing.
    view.iter_mut()
        .for_each(|message| drop(message.as_object_mut().unwrap().remove("versions")));
    assert_eq!(usage_of(&tab)["requests"], 0);
    assert_same(&view_of(&tab), view, "the fork");
    assert_same(
        shelf.paged(&fork, 2).as_array().unwrap(),
        view,
        "the library's fork",
    );
    assert_eq!(
        waiting_calls(&tab.service().chat, true),
        [],
        "a fork runs none of the calls that it was copied with"
    );
    shelf.delete(&fork);
}

/// Goes from version to version in a copy of the store, and gives the number of stored messages.
fn check_reach(world: &World) -> usize {
    let shelf = Shelf::on(world.copy());
    let (world, tab) = (&shelf.world, reopen(&shelf.world, CHAT, None));
    let (mut reached, mut offered) = (BTreeSet::new(), Vec::new());
    loop {
        for message in tab.service().chat.shown() {
            reached.insert(message.id.to_string());
            offered.extend(branches::siblings(tab.service(), message.id.clone()).unwrap());
        }
        offered.retain(|id| !reached.contains(&**id));
        let Some(next) = offered.pop() else { break };
        let through = shelf.page(CHAT, json!({ "through": *next, "last": 1000 }));
        world
            .wait(started(branches::switch(tab.service(), next.clone())))
            .unwrap();
        let ids = tab
            .service()
            .chat
            .shown()
            .into_iter()
            .map(|message| message.id.to_string());
        assert_eq!(
            column(&through["messages"], "id"),
            Vec::from_iter(ids),
            "the branch through {next}"
        );
        assert!(
            tab.service()
                .chat
                .shown()
                .iter()
                .any(|message| message.id == next),
            "{next} cannot be shown"
        );
    }
    let file = String::from_utf8(world.raw_chat().unwrap()).unwrap();
    let rows = file
        .lines()
        .map(|line| serde_json::from_str::<Json>(line).unwrap());
    let stored: BTreeSet<_> = rows
        .filter(|row| row["type"] == "message")
        .map(|row| row["id"].as_str().unwrap().to_owned())
        .collect();
    assert_eq!(
        Vec::from_iter(stored.difference(&reached)),
        [""; 0],
        "unreachable in\n{}",
        file.replace('~', "")
    );
    stored.len()
}
