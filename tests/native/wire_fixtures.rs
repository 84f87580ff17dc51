//! The replies in tests/fixtures/wire, however their bytes arrive.

use std::fs;

use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::support::{
    Reply, Server,
    chunks::{answer, assert_calls, calls_of, message_of, split},
    detail, json_of,
};

pub fn fixtures() -> Vec<(String, Json)> {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/wire"));
    let read = |file: fs::DirEntry| {
        let fixture = serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap();
        (file.file_name().into_string().unwrap(), fixture)
    };
    let all: Vec<_> = folder.unwrap().map(Result::unwrap).map(read).collect();
    assert!(!all.is_empty());
    all
}

fn is_subset(part: &Json, whole: &Json) -> bool {
    match (part, whole) {
        (Json::Object(fields), _) => fields
            .iter()
            .all(|(key, field)| is_subset(field, &whole[key])),
        (Json::Array(some), Json::Array(all)) => {
            some.len() == all.len() && some.iter().zip(all).all(|(a, b)| is_subset(a, b))
        }
        _ => part == whole,
    }
}

fn check(fixture: &Json, pieces: Vec<&[u8]>) {
    let (expect, streaming) = (&fixture["expect"], fixture["stream"] == true);
    let mut reply = Reply::in_pieces(fixture["status"].as_u64().unwrap() as u16, pieces);
    for (name, value) in fixture["headers"].as_object().unwrap() {
        reply = reply.header(name, value.as_str().unwrap());
    }
    let server = Server::with(json!({ "maxRetries": 0 }), [reply, answer("Next")]);
    let outcome = server.ask(json!({}), streaming);
    if let Some(expected) = expect.get("error") {
        let error = outcome.unwrap_err();
        assert!(error.kind().unwrap().class_and_code().1.is_some());
        if let Some(words) = expected["mentions"].as_str() {
            assert!(error.to_string().contains(words), "{error}");
        }
        if let Some(status) = expected["status"].as_u64() {
            assert_eq!(detail(&error, "status").count(), Some(status));
        }
        return;
    }

    let completion = json_of(&outcome.unwrap());
    let message = message_of(&completion);
    assert_eq!(message["content"], expect["content"]);
    assert_eq!(message["reasoning_content"], expect["reasoning"]);
    assert_eq!(completion["usage"], expect["usage"]);
    assert_calls(&completion, expect["toolCalls"].as_array().unwrap());
    if let Some(reason) = expect.get("finishReason") {
        assert_eq!(completion["choices"][0]["finish_reason"], *reason);
    }
    if streaming {
        assert_eq!(server.shown(false), expect["content"]);
        assert_eq!(
            server.shown(true),
            expect["reasoning"].as_str().unwrap_or_default()
        );
    }

    if let Some(echo) = expect.get("echo") {
        let mut messages = vec![json!({ "role": "user", "content": "Hi" }), message.clone()];
        for call in calls_of(&completion) {
            messages.push(json!({ "role": "tool", "tool_call_id": call["id"], "content": "ok" }));
        }
        server.ask(json!({ "messages": messages }), true).unwrap();
        let sent = &server.requests()[1].body["messages"][1];
        assert!(is_subset(echo, sent), "{sent}");
    }
}

fn check_all(cut: impl Fn(&[u8]) -> Vec<&[u8]>) {
    for (name, fixture) in fixtures() {
        println!("{name}");
        check(&fixture, cut(fixture["body"].as_str().unwrap().as_bytes()));
    }
}

#[test]
fn whole() {
    check_all(|body| vec![body]);
}

#[test]
fn byte_by_byte() {
    check_all(|body| body.chunks(1).collect());
}

#[test]
fn in_random_splits() {
    for seed in 0..25 {
        check_all(|body| split(body, &mut Rng::with_seed(seed)));
    }
}
