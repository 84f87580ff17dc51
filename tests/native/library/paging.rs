//! Pages, put together, are the transcript or the active branch.

use std::rc::Rc;

use super::{samples::*, shelf::*};
use chatkeep::{
    base::value::json::stringify,
    chat::{Entry, MARKER, Message, Role, Tree},
};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::{
    stored_chats::{as_saved, fixture},
    support::{CHAT, plain_json},
};

fn assert_pages_are_transcript(text: &str, last: usize) {
    let shelf = Shelf::new();
    shelf.write(CHAT, text, false);
    let mut paged = shelf.paged(CHAT, last);
    for row in paged.as_array_mut().unwrap() {
        row.as_object_mut().unwrap().remove("id").unwrap();
    }
    assert_eq!(
        paged,
        plain_json(&shelf.world.session().entity().transcript()),
        "{text}"
    );
}

#[test]
fn of_every_fixture_however_it_was_saved() {
    let expected: Json = serde_json::from_str(&fixture("expected.json")).unwrap();
    for name in expected["files"].as_object().unwrap().keys() {
        for (_, text) in as_saved(&fixture(name)) {
            [1, 2, 50]
                .into_iter()
                .for_each(|last| assert_pages_are_transcript(&text, last));
        }
    }
}

#[test]
fn of_random_sessions() {
    for seed in 0..40 {
        let (mut rng, mut text) = (Rng::with_seed(seed), String::new());
        for at in 0..rng.u64(0..25) {
            let length = if rng.u8(0..20) == 0 { 20_000 } else { 3 };
            let role = rng
                .choice(["user", "assistant", "system", "unknown"])
                .unwrap();
            text += rng.choice(["", MARKER]).unwrap();
            text += &session_row(role, &format!("{at} {}", "é".repeat(length)), at);
        }
        assert_pages_are_transcript(&text, rng.usize(1..6));
    }
}

/// A file as a service writes it, and the ids of its active branch.
fn random_service(rng: &mut Rng, steps: usize, branches_one_in: u32) -> (String, Vec<String>) {
    let (mut text, mut tree, mut ids) = (HEADER.to_owned(), Tree::default(), vec![None]);
    for at in 0..steps {
        let id: Rc<str> = format!("m{at}").into();
        let (entry, link) = match rng.u32(0..branches_one_in) {
            0 => {
                let head = ids[rng.usize(..ids.len())].clone();
                (Entry::Head(head.clone()), tree.link(head, true))
            }
            1 => {
                let draft = Entry::Draft {
                    id,
                    content: "So".into(),
                    reasoning: "".into(),
                    at: 1.0,
                    extends: None,
                };
                (draft, tree.link(tree.head(), false))
            }
            _ => {
                ids.push(Some(id.clone()));
                let message =
                    Message::with_id(id, Role::User, "é".repeat(rng.usize(..40)).into(), 1.0);
                (message.into(), tree.link(tree.head(), false))
            }
        };
        let start = text.len() as u64;
        text += &(stringify(&entry.to_row(link)) + "\n");
        tree.apply(entry, &"".into(), start..text.len() as u64);
    }
    tree.rest();
    (
        text,
        tree.path()
            .chain(&tree.leftovers())
            .map(|message| message.id.to_string())
            .collect(),
    )
}

#[test]
fn of_random_services_however_they_were_saved() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let (text, branch) = random_service(&mut rng, seed as usize, 6);
        let forms = as_saved(&text).into_iter();
        for (form, text) in forms.filter(|(form, _)| !form.contains("array")) {
            let shelf = Shelf::new();
            shelf.write(CHAT, &text, false);
            assert_eq!(
                column(&shelf.paged(CHAT, rng.usize(1..5)), "id"),
                branch,
                "seed {seed}, {form}"
            );
        }
    }
}

#[test]
fn a_message_whose_parent_is_lost_goes_on_from_the_one_above() {
    let shelf = Shelf::new();
    let rows = [
        HEADER,
        &service_row("a", None, "A"),
        "{broken\n",
        &service_row("c", Some("b"), "C"),
    ];
    shelf.write(CHAT, &rows.concat(), false);
    assert_eq!(shelf.contents(CHAT), ["A", "C"]);
}

#[test]
fn a_refusal_is_corrected_only_if_another_copy_started_that_very_call() {
    let call = |id| json!({ "id": id, "type": "function", "function": { "name": "book", "arguments": "{}" } });
    let message = |id: &str, parent: &str, role: &str| json!({ "type": "message", "id": id, "parent": parent, "role": role, "content": id, "createdAt": 1, "by": "phone" });
    let caller = |id, parent| {
        let mut row = message(id, parent, "assistant");
        (row["tool_calls"], row["runs"]) = (json!([call("x"), call("y")]), json!(true));
        row
    };
    let refusal = |id, parent, call: &str, outcome: &str| {
        let mut row = message(id, parent, "tool");
        (row["tool_call_id"], row["outcome"]) = (json!(call), json!(outcome));
        row
    };
    let started = json!({ "type": "started", "message": "first", "call": "y", "by": "laptop" });
    let rows = [
        caller("first", "q"),
        refusal("first-x", "first", "x", "denied"),
        refusal("first-y", "first-x", "y", "cancelled"),
        caller("second", "first-y"),
        refusal("second-x", "second", "x", "cancelled"),
        refusal("second-y", "second-x", "y", "denied"),
    ];
    for (place, last) in (1..=rows.len()).flat_map(|place| [1, 2, 50].map(|last| (place, last))) {
        let (shelf, mut rows) = (Shelf::new(), rows.to_vec());
        rows.insert(place, started.clone());
        let rows: String = rows.iter().map(|row| format!("{row}\n")).collect();
        shelf.write(
            CHAT,
            &[HEADER, &service_row("q", None, "Q"), &rows].concat(),
            false,
        );
        let messages = shelf.paged(CHAT, last);
        let results = messages.as_array().unwrap().iter();
        let outcomes: Vec<_> = results.filter_map(|row| row["outcome"].as_str()).collect();
        assert_eq!(
            outcomes,
            ["denied", "unknown", "cancelled", "denied"],
            "started at {place}, {last} a page"
        );
    }
}

#[test]
fn a_long_run_of_heads_that_name_nothing_is_passed_over() {
    let shelf = Shelf::new();
    let heads = "{\"type\":\"head\",\"id\":\"gone\"}\n".repeat(20_000);
    shelf.write(
        CHAT,
        &[HEADER, &service_row("a", None, "A"), &heads].concat(),
        false,
    );
    assert_eq!(shelf.contents(CHAT), ["A"]);
}

#[test]
fn a_page_of_100_000_messages_reads_only_its_own_part() {
    let (mut session, mut service) = (String::new(), HEADER.to_owned());
    let mut early_end = 0;
    for at in 0..100_000u64 {
        // The chat forks at m9999, which is the end of the older branch.
        let parent = at
            .checked_sub(1 + u64::from(at == 10_000))
            .map_or("null".into(), |at| format!("\"m{at}\""));
        session += &format!("{{\"role\":\"user\",\"content\":\"{at}\",\"timestamp\":1}}\n");
        service += &format!(
            "{{\"type\":\"message\",\"id\":\"m{at}\",\"parent\":{parent},\"role\":\"user\",\"content\":\"{at}\",\"createdAt\":1}}\n"
        );
        if at == 9999 {
            early_end = service.len();
        }
    }
    let switched = format!(
        "{service}{}\n",
        json!({ "type": "head", "id": "m9999", "before": early_end })
    );
    for (text, end) in [(session, 100_000), (service, 100_000), (switched, 10_000)] {
        let (shelf, mut before) = (Shelf::new(), Json::Null);
        shelf.write(CHAT, &text, false);
        // A file that was written whole is read once, for the catalogue.
        shelf.list();
        shelf.world.disk.chat_bytes_read.take();
        for end in (0..30).map(|page| end - 50 * page) {
            let page = shelf.page(CHAT, json!({ "before": before }));
            let expected: Vec<_> = (end - 50..end).map(|at| at.to_string()).collect();
            assert_eq!(column(&page["messages"], "content"), expected);
            // A later page may lie within what the first has read.
            let least = u64::from(before.is_null());
            let read = shelf.world.disk.chat_bytes_read.take();
            assert!(
                (least..128 << 10).contains(&read),
                "{read} bytes for the page that ends at {end}"
            );
            before = page["before"].clone();
        }
    }
}
