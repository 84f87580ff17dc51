//! The properties of our parsers, on generated JSON and on fixtures that were damaged at random.

use std::fs;

use chatkeep::base::value::MAX_DEPTH;
use fastrand::Rng;

use crate::{
    properties::{chat_file, partial_json, reply},
    wire_fixtures::fixtures,
};

fn string(rng: &mut Rng) -> String {
    const PIECES: &[&str] = &[
        "a",
        " ",
        "é",
        "潮",
        "🌊",
        "{",
        "]",
        ",",
        ":",
        "\\\"",
        "\\\\",
        "\\/",
        "\\b\\f\\n\\r\\t",
        "\\u0000",
        "\\u00E9",
        "\\ud83c\\udf0a",
        "\\ud83c",
        "\\udf0a",
        "__proto__",
    ];
    let pieces = (0..rng.usize(..5)).map(|_| *rng.choice(PIECES).unwrap());
    format!("\"{}\"", pieces.collect::<String>())
}

fn random_json(rng: &mut Rng, depth: usize) -> String {
    const SCALARS: &[&str] = &[
        "true",
        "false",
        "null",
        "0",
        "-0",
        "17",
        "-1.5",
        "2e3",
        "1E-2",
        "1.0e+10",
        "12345678901234567890123",
    ];
    let space = |rng: &mut Rng| rng.choice(["", "", " ", "\n\t", "\r\n"]).unwrap();
    let several = |rng: &mut Rng, keyed: bool| {
        let entries = (0..rng.usize(..5)).map(|_| match keyed {
            true => format!(
                "{}{}:{}",
                string(rng),
                space(rng),
                random_json(rng, depth - 1)
            ),
            false => random_json(rng, depth - 1),
        });
        entries.collect::<Vec<_>>().join(",") + space(rng)
    };
    let text = match rng.u8(..if depth == 0 { 2 } else { 5 }) {
        0 => string(rng),
        1 => rng.choice(SCALARS).unwrap().to_string(),
        2 => format!("[{}]", several(rng, false)),
        _ => format!("{{{}}}", several(rng, true)),
    };
    format!("{}{text}{}", space(rng), space(rng))
}

/// Drops, repeats, moves or overwrites a few spans.
fn damaged(original: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..rng.usize(1..4) {
        let (start, to) = (rng.usize(..=bytes.len()), rng.usize(..=bytes.len()));
        let longest = rng.choice([1, 8, 300]).unwrap();
        let span = start..(start + rng.usize(..=longest)).min(bytes.len());
        let copy = bytes[span.clone()].to_vec();
        match rng.u8(..3) {
            0 => drop(bytes.drain(span)),
            1 => drop(bytes.splice(to..to, copy)),
            _ => bytes[span].fill(*rng.choice(b"\n\r \t\"\\{}[]:,0\xff").unwrap()),
        }
    }
    bytes
}

#[test]
fn partial_json_agrees_with_a_full_parse_under_any_split() {
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let text = random_json(rng, 4);
        assert!(partial_json::check(&text, seed), "not JSON: {text}");
        partial_json::check(
            &String::from_utf8_lossy(&damaged(text.as_bytes(), rng)),
            seed,
        );
    }
}

#[test]
fn partial_json_and_a_full_parse_have_the_same_limit_of_nesting() {
    for innermost in ["[]", "{}"] {
        let nested = |depth: usize| "[".repeat(depth - 1) + innermost + &"]".repeat(depth - 1);
        assert!(partial_json::check(&nested(MAX_DEPTH), 0));
        assert!(!partial_json::check(&nested(MAX_DEPTH + 1), 0));
    }
}

#[test]
fn a_damaged_reply_is_a_sound_completion_or_a_coded_error() {
    let mut outcomes = [0, 0];
    for (_, fixture) in fixtures() {
        let status = fixture["status"].as_u64().unwrap() as u16;
        for seed in 0..60 {
            let body = fixture["body"].as_str().unwrap().as_bytes();
            let body = damaged(body, &mut Rng::with_seed(seed));
            outcomes[usize::from(reply::check(status, &body, seed))] += 1;
        }
    }
    assert!(outcomes.iter().all(|count| *count > 100), "{outcomes:?}");
}

#[test]
fn a_damaged_chat_file_opens_and_goes_on() {
    let mut rows = 0;
    for file in fs::read_dir(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/stored"
    ))
    .unwrap()
    {
        let path = file.unwrap().path();
        let original = fs::read(&path).unwrap();
        for seed in 0..60 {
            println!("{path:?}, seed {seed}");
            rows += chat_file::check(&damaged(&original, &mut Rng::with_seed(seed)));
        }
    }
    assert!(rows > 100, "{rows}");
}
