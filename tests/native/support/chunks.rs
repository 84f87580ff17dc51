//! Builds what servers send, cuts it up, and reads what the transport made of it.

use chatkeep::base::{error::Result, value::Record};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::{Reply, Server, json_of};

pub const DONE: &str = "data: [DONE]\n\n";

pub fn chunk(delta: Json) -> Json {
    json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": null }] })
}

pub fn words(text: &str) -> Json {
    chunk(json!({ "content": text }))
}

pub fn finish(reason: &str) -> Json {
    json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": reason }] })
}

pub fn events(chunks: &[Json]) -> String {
    chunks
        .iter()
        .map(|chunk| format!("data: {chunk}\n\n"))
        .collect()
}

/// A whole, well-behaved stream.
pub fn answer(text: &str) -> Reply {
    Reply::ok(events(&[words(text), finish("stop")]) + DONE)
}

/// Cuts `items` at random, into pieces of at least one.
pub fn split<'a, T>(mut items: &'a [T], rng: &mut Rng) -> Vec<&'a [T]> {
    let longest = rng.choice([1, 3, 12, 200]).unwrap();
    let mut pieces = Vec::new();
    while !items.is_empty() {
        let length = rng.usize(1..=longest.min(items.len()));
        pieces.push(items.split_off(..length).unwrap());
    }
    pieces
}

/// The completion for a streamed `body`, which must not depend on how it is cut.
pub fn streamed(body: &str) -> Result<Json> {
    let read = |size| {
        let reply = Reply::in_pieces(200, body.as_bytes().chunks(size));
        Server::new([reply]).stream()
    };
    let whole = read(usize::MAX);
    let comparable = |outcome: Result<Record>| outcome.map_err(|error| error.to_string());
    assert_eq!(comparable(whole.clone()), comparable(read(1)), "{body}");
    whole.map(|completion| json_of(&completion))
}

pub fn message_of(completion: &Json) -> &Json {
    &completion["choices"][0]["message"]
}

/// Each call as `{ id, name, arguments }`, with its arguments parsed.
pub fn calls_of(completion: &Json) -> Vec<Json> {
    let calls = message_of(completion)["tool_calls"].as_array();
    let read = |call: &Json| {
        let arguments = call["function"]["arguments"].as_str().unwrap();
        let arguments: Json = serde_json::from_str(arguments).unwrap();
        json!({ "id": call["id"], "name": call["function"]["name"], "arguments": arguments })
    };
    calls.into_iter().flatten().map(read).collect()
}

/// A call that is `expected` without an id must have been given one of its own.
pub fn assert_calls(completion: &Json, expected: &[Json]) {
    let mut calls = calls_of(completion);
    let ids: Vec<String> = calls
        .iter()
        .map(|call| call["id"].as_str().unwrap().into())
        .collect();
    for (at, (call, expected)) in calls.iter_mut().zip(expected).enumerate() {
        assert!(
            !ids[at].trim().is_empty() && !ids[..at].contains(&ids[at]),
            "{ids:?}"
        );
        if expected.get("id").is_none() {
            call.as_object_mut().unwrap().remove("id");
        }
    }
    assert_eq!(json!(calls), json!(expected));
}
