//! The fixtures of every stored format, also as editors and other programs save them.

use std::fs;

use chatkeep::{base::error::Kind, chat::MAX_LINES};
use serde_json::{Value as Json, json};

use crate::support::{World, asks, plain_json, says, value};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stored");

pub fn fixture(name: &str) -> String {
    fs::read_to_string(format!("{FOLDER}/{name}")).unwrap()
}

pub fn as_saved(text: &str) -> Vec<(&'static str, String)> {
    let mut forms = vec![
        ("clean", text.to_owned()),
        ("BOM", format!("\u{feff}{text}")),
        ("CRLF", text.replace('\n', "\r\n")),
        (
            "blank lines",
            format!("\n \n{}", text.replace('\n', "\n\t\n")),
        ),
        ("no last line break", text.trim_end().to_owned()),
        (
            "all of them",
            format!("\u{feff}\n{}", text.trim_end()).replace('\n', "\r\n\r\n"),
        ),
    ];
    if let Ok(rows) = text
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<Vec<Json>, _>>()
    {
        forms.push(("array", serde_json::to_string(&rows).unwrap()));
        forms.push(("indented array", format!("\u{feff}{:#}\n", json!(rows))));
    }
    forms
}

#[test]
fn every_fixture_loads_the_same_however_it_was_saved_and_takes_the_next_turn() {
    let expected: Json = serde_json::from_str(&fixture("expected.json")).unwrap();
    let files = expected["files"].as_object().unwrap();
    assert_eq!(files.len() + 1, fs::read_dir(FOLDER).unwrap().count());
    for (name, expected) in files {
        for (form, text) in as_saved(&fixture(name)) {
            println!("{name}, {form}");
            let world = World::with_chat(text.as_bytes());
            let session = world.session();
            let entity = session.entity();
            assert_eq!(plain_json(&entity.transcript()), expected["transcript"]);
            assert_eq!(plain_json(&session.history()), expected["history"]);
            assert_eq!(json!(entity.pending()), expected["pendingToolCallIds"]);
            assert_eq!(!entity.damage().is_empty(), expected["damaged"] == true);
            assert_eq!(world.raw_chat().unwrap(), text.as_bytes());

            world.model.will_reply(says("Next answer"));
            let input = match entity.pending().first() {
                Some(id) => {
                    value!({ "message": { "role": "tool", "tool_call_id": id, "content": "ok" } })
                }
                None => asks("Next question"),
            };
            world.send(&session, input).unwrap();
            assert!(world.raw_chat().unwrap().starts_with(text.as_bytes()));
            let reloaded = world.session();
            assert_eq!(reloaded.entity().transcript(), entity.transcript());
            assert_eq!(reloaded.history(), session.history());
            assert_eq!(reloaded.entity().damage(), entity.damage());
            assert_eq!(
                *reloaded.history().last().unwrap().get("content"),
                "Next answer".into()
            );
        }
    }
}

#[test]
fn a_stored_call_that_was_answered_without_words_is_not_pending_again() {
    let world = World::with_chat(fixture("legacy-raw-tools.jsonl").as_bytes());
    world
        .model
        .will_reply(value!({ "message": { "reasoning_content": "Nothing to add." } }));
    let result = value!({ "message": { "role": "tool", "tool_call_id": "c2", "content": "ok" } });
    world.send(&world.session(), result).unwrap();
    assert!(world.session().entity().pending().is_empty());
}

#[test]
fn damage_names_the_line_and_the_cause() {
    let lines: [&[u8]; 7] = [
        br#"{"role":"user","content":"kept"}"#,
        b"",
        b"{\"role\":\"user\",\"content\":\"caf\xe9\"}",
        b"[1]",
        br#"{"role":"robot","content":"x"}"#,
        br#"{"role":"user","content":{}}"#,
        br#"{"role":"tool","tool_call_id":"x","content":"raw"}"#,
    ];
    let entity = World::with_chat(&lines.join(&b'\n'))
        .session()
        .entity()
        .clone();
    assert_eq!(entity.transcript().len(), 1);
    let causes = [
        (3, "UTF-8"),
        (4, "object"),
        (5, "role"),
        (6, "content"),
        (7, "call"),
    ];
    assert_eq!(entity.damage().len(), causes.len());
    for (damage, (line, cause)) in entity.damage().iter().zip(causes) {
        assert!(
            damage.line == line && damage.reason.contains(cause),
            "{damage:?}"
        );
    }
}

#[test]
fn an_array_that_was_cut_off_keeps_its_whole_rows() {
    let text = "[\n{\"role\":\"user\",\"content\":\"a\"},\n{\"role\":\"assistant\",\"content\":\"b\"},\n{\"role\":\"us";
    let entity = World::with_chat(text.as_bytes()).session().entity().clone();
    assert_eq!(entity.transcript().len(), 2);
    assert_eq!(
        entity
            .damage()
            .iter()
            .map(|damage| damage.line)
            .collect::<Vec<_>>(),
        [4]
    );
}

#[test]
fn rows_that_straddle_the_slices_of_a_large_file_are_whole() {
    let contents: Vec<String> = (0..60).map(|n| "⛵".repeat(n * 613 + 1)).collect();
    let rows = contents
        .iter()
        .map(|content| json!({ "role": "user", "content": content }));
    let text: String = rows.clone().map(|row| row.to_string() + "\n").collect();
    assert!(text.len() > 3 << 20);
    let transcript = World::with_chat(text.as_bytes())
        .session()
        .entity()
        .transcript();
    assert_eq!(plain_json(&transcript), rows.collect::<Json>());
}

#[test]
fn a_chat_at_the_limit_of_lines_refuses_a_turn_that_it_could_not_load() {
    let bytes = [
        br#"{"role":"user","content":"a"}"#.as_slice(),
        &vec![b'\n'; MAX_LINES as usize],
    ]
    .concat();
    let world = World::with_chat(&bytes);
    world.model.will_reply(says("b"));
    let error = world.send(&world.session(), asks("c")).unwrap_err();
    assert_eq!(error.kind(), Some(Kind::LimitExceeded));
    assert!(world.raw_chat().unwrap() == bytes);
}
