//! The address, headers and options of a request.

use chatkeep::{base::error::Kind, model::transport::Settings};
use serde_json::json;

use crate::support::{Reply, Server, chunks::answer, json_of, value};

#[test]
fn the_address_keeps_its_query() {
    for (base, url) in [
        (
            "http://model.test/v1/",
            "http://model.test/v1/chat/completions",
        ),
        (
            "http://model.test/v1/chat/completions",
            "http://model.test/v1/chat/completions",
        ),
        ("/api?api-version=1", "/api/chat/completions?api-version=1"),
    ] {
        let server = Server::with(json!({ "baseURL": base }), [answer("ok")]);
        server.stream().unwrap();
        assert_eq!(server.requests()[0].url, url);
    }
}

#[test]
fn only_what_was_asked_for_is_sent() {
    let server = Server::with(
        json!({ "apiKey": " key\n", "headers": { "X-Title": "t" } }),
        [answer("ok")],
    );
    let tools = json!([{ "type": "function", "function": { "name": "f" } }]);
    server
        .ask(
            json!({ "id": 1, "model": "other", "tools": tools, "toolChoice": "auto", "seed": 2 }),
            false,
        )
        .unwrap();
    server
        .ask(json!({ "tools": [], "parallelToolCalls": true }), true)
        .unwrap();

    let (requests, messages) = (
        server.requests(),
        json!([{ "role": "user", "content": "Hi" }]),
    );
    assert_eq!(
        requests[0].body,
        json!({ "model": "other", "messages": messages, "tools": tools, "tool_choice": "auto", "seed": 2 })
    );
    assert_eq!(
        requests[1].body,
        json!({ "model": "m", "messages": messages, "stream": true, "stream_options": { "include_usage": true } })
    );
    assert_eq!(
        json_of(&requests[1].headers),
        json!({ "content-type": "application/json", "accept": "text/event-stream", "authorization": "Bearer key", "x-title": "t" })
    );
}

fn asked_for_usage(server: &Server) -> Vec<bool> {
    server
        .requests()
        .iter()
        .map(|sent| sent.body.get("stream_options").is_some())
        .collect()
}

#[test]
fn a_server_that_refuses_stream_options_is_not_asked_again() {
    let server = Server::with(
        json!({ "maxRetries": 0 }),
        [
            Reply::new(422, "Unknown field stream_options"),
            answer("ok"),
        ],
    );
    server.stream().unwrap();
    server.stream().unwrap();
    assert_eq!(asked_for_usage(&server), [true, false, false]);
}

#[test]
fn a_refusal_that_only_quotes_the_request_does_not_end_token_counts() {
    let refusal = Reply::new(
        422,
        r#"{"detail":"No such model","input":{"stream_options":{}}}"#,
    );
    let server = Server::new([refusal.clone(), refusal, answer("ok")]);
    server.stream().unwrap_err();
    server.stream().unwrap();
    server.ask(json!({ "stream_options": null }), true).unwrap();
    assert_eq!(asked_for_usage(&server), [true, false, true, false]);
}

#[test]
fn bad_options_are_refused_without_quoting_them() {
    let base = "http://model.test";
    for options in [
        value!({}),
        value!({ "baseURL": "http://me:hush@model.test" }),
        value!({ "baseURL": base, "apiKey": ["hush"] }),
        value!({ "baseURL": base, "headers": { "api-key": "hush\né" } }),
        value!({ "baseURL": base, "maxRetries": -1 }),
        value!({ "baseURL": base, "stallTimeout": 0 }),
        value!({ "baseURL": base, "api_key": "hush" }),
    ] {
        let error = Settings::read(options).err().unwrap();
        assert!(
            error.kind() == Some(Kind::BadInput) && !error.to_string().contains("hush"),
            "{error}"
        );
    }
    let error = Server::with(json!({ "apiKey": "hush\né" }), [answer("ok")])
        .stream()
        .unwrap_err();
    assert!(
        error.kind() == Some(Kind::BadInput) && !error.to_string().contains("hush"),
        "{error}"
    );
}
