//! Conversations that have killed chats elsewhere, and the request that each becomes.

use chatkeep::base::{error::Kind, value::json};
use serde_json::{Value as Json, json};

use crate::{
    random_requests::{assert_valid, made_valid},
    support::{
        Reply, Server, call,
        chunks::{answer, chunk, events, finish, message_of},
        json_of, records,
    },
};

fn user(text: &str) -> Json {
    json!({ "role": "user", "content": text })
}

fn assistant(text: &str) -> Json {
    json!({ "role": "assistant", "content": text })
}

fn calling(ids: &[&str]) -> Json {
    let calls: Json = ids.iter().map(|id| call(id, "m")).collect();
    json!({ "role": "assistant", "content": "", "tool_calls": calls })
}

fn result(id: &str, text: &str) -> Json {
    json!({ "role": "tool", "tool_call_id": id, "content": text })
}

fn sent_with(server: &Server, request: Json) -> Json {
    server.ask(request, true).unwrap();
    let sent = server.requests().last().unwrap().body["messages"].clone();
    assert_valid(&sent);
    sent
}

fn sent(messages: Json) -> Json {
    sent_with(
        &Server::new([answer("ok")]),
        json!({ "messages": messages }),
    )
}

#[test]
fn a_call_that_was_never_answered_is_reported_as_cancelled_with_its_outcome_unknown() {
    let sent = sent(json!([
        user("q"),
        calling(&["a", "b"]),
        result("b", "B"),
        user("next")
    ]));
    let words = sent[2]["content"].as_str().unwrap();
    assert!(words.contains("cancelled") && words.contains("unknown"));
    assert_eq!(sent[3], result("b", "B"));
}

#[test]
fn a_result_is_left_out_with_its_call() {
    assert_eq!(
        sent(json!([user("q"), result("a", "A"), assistant("x")])),
        json!([user("q"), assistant("x")])
    );
}

#[test]
fn a_late_result_goes_back_to_its_call() {
    let sent = sent(json!([
        user("q"),
        calling(&["a"]),
        user("other tab"),
        assistant("x"),
        result("a", "A")
    ]));
    assert_eq!(sent[2], result("a", "A"));
}

#[test]
fn a_call_that_was_answered_twice_has_one_result() {
    let sent = sent(json!([
        user("q"),
        calling(&["a"]),
        result("a", "1"),
        result("a", "2")
    ]));
    assert_eq!(
        sent,
        json!([user("q"), calling(&["a"]), result("a", "1\n2")])
    );
}

#[test]
fn cut_off_arguments_are_replayed_as_an_empty_object() {
    let mut cut = calling(&["a"]);
    cut["tool_calls"][0]["function"]["arguments"] = json!("{\"message\":\"cu");
    let sent = sent(json!([user("q"), cut, result("a", "Error")]));
    assert_eq!(sent[1]["tool_calls"][0]["function"]["arguments"], "{}");
}

#[test]
fn repeated_ids_pair_within_their_message_and_become_distinct() {
    let first = [
        user("q"),
        calling(&["a", "a"]),
        result("a", "1"),
        result("a", "2"),
    ];
    let sent_first = sent(json!(first));
    let sent = sent(
        first
            .into_iter()
            .chain([calling(&["a"]), result("a", "3")])
            .collect(),
    );
    assert_eq!([2, 3, 5].map(|at| &sent[at]["content"]), ["1", "2", "3"]);
    assert_eq!(
        sent.as_array().unwrap()[..4],
        sent_first.as_array().unwrap()[..]
    );
}

#[test]
fn a_name_that_the_model_made_up_is_made_acceptable_and_one_on_offer_is_kept() {
    let mut calls = calling(&["a", "b"]);
    calls["tool_calls"][0]["function"]["name"] = json!("multi_tool_use.parallel");
    calls["tool_calls"][1]["function"]["name"] = json!("tides.get");
    let server = Server::new([answer("ok")]);
    let tools = json!([{ "type": "function", "function": { "name": "tides.get" } }]);
    server
        .ask(
            json!({ "messages": [user("q"), calls], "tools": tools }),
            true,
        )
        .unwrap();
    let sent = &server.requests()[0].body["messages"][1]["tool_calls"];
    assert_eq!(
        [0, 1].map(|at| &sent[at]["function"]["name"]),
        ["multi_tool_use_parallel", "tides.get"]
    );
}

#[test]
fn roles_take_turns_after_one_system_message() {
    let system = |text| json!({ "role": "system", "content": text });
    let sent = sent(json!([
        system("s"),
        assistant("opening"),
        user("1"),
        system("t"),
        user("2"),
        assistant("flat"),
        calling(&["a"]),
        result("a", "A"),
        user("3"),
    ]));
    let roles: Vec<_> = sent
        .as_array()
        .unwrap()
        .iter()
        .map(|message| &message["role"])
        .collect();
    assert_eq!(
        roles,
        [
            "system",
            "user",
            "assistant",
            "user",
            "assistant",
            "tool",
            "assistant",
            "user"
        ]
    );
    assert_eq!(
        [0, 3, 4].map(|at| &sent[at]["content"]),
        ["s\n\nt", "1\n\n2", "flat"]
    );
}

#[test]
fn merging_keeps_images() {
    let image = json!({ "type": "image_url", "image_url": { "url": "data:," } });
    let sent = sent(json!([user("1"), { "role": "user", "content": [image] }]));
    assert_eq!(
        sent[0]["content"],
        json!([{ "type": "text", "text": "1" }, image])
    );
}

#[test]
fn an_empty_assistant_message_is_never_sent() {
    for content in [
        json!(null),
        json!(" "),
        json!([]),
        json!([{ "type": "text", "text": "" }]),
    ] {
        let empty = json!({ "role": "assistant", "content": content, "tool_calls": [] });
        assert_eq!(
            sent(json!([user("1"), empty, user("2")])),
            json!([user("1\n\n2")])
        );
    }
}

/// A tool round whose reply had `fields`, as it is after being stored as JSON.
fn round_with(mut fields: Json) -> Json {
    let mut signed = call("call_a.1", "m");
    signed["extra_content"] = json!({ "google": { "thought_signature": "signed" } });
    fields["tool_calls"] = json!([signed]);
    let completion = Server::new([Reply::ok(events(&[chunk(fields), finish("stop")]))])
        .stream()
        .unwrap();
    json!([
        user("q"),
        message_of(&json_of(&completion)),
        result("call_a.1", "A")
    ])
}

#[test]
fn reasoning_and_signatures_go_back_under_their_own_names_even_when_empty() {
    for fields in [
        json!({ "reasoning": "r" }),
        json!({ "reasoning_content": "" }),
        json!({ "reasoning_details": [{ "data": "d" }] }),
    ] {
        let mut sent = sent(round_with(fields.clone()))[1].take();
        let calls = sent["tool_calls"].take();
        assert_eq!(calls[0]["id"], "call_a.1");
        assert_eq!(
            calls[0]["extra_content"]["google"]["thought_signature"],
            "signed"
        );
        sent.as_object_mut()
            .unwrap()
            .retain(|key, _| !["role", "content", "tool_calls"].contains(&&**key));
        assert_eq!(sent, fields);
    }
}

#[test]
fn another_server_or_model_gets_no_reasoning_signature_or_id_of_the_first() {
    let messages =
        round_with(json!({ "reasoning_content": "r", "reasoning_details": [{ "data": "d" }] }));
    for options in [
        json!({ "baseURL": "http://other.test/v1" }),
        json!({ "model": "mistral-small" }),
    ] {
        let sent = sent_with(
            &Server::with(options, [answer("ok")]),
            json!({ "messages": messages }),
        );
        let id = sent[2]["tool_call_id"].as_str().unwrap();
        assert!(id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        assert_eq!(sent[1], calling(&[id]));
    }
}

#[test]
fn local_fields_stay_at_home() {
    let local = json!({ "role": "assistant", "content": "x", "name": "Pip", "timestamp": 1, "reasoning_content": "r" });
    assert_eq!(sent(json!([user("q"), local]))[1], assistant("x"));
}

#[test]
fn half_an_emoji_is_replaced() {
    let half = json::parse(r#"{"role":"tool","tool_call_id":"a","content":"cut \ud83c"}"#).unwrap();
    let mut messages = records(json!([user("q"), calling(&["a"])]));
    messages.extend(half.into_record().unwrap());
    let sent = made_valid(messages).unwrap();
    assert_eq!(sent[2]["content"], "cut \u{fffd}");
}

#[test]
fn an_unknown_role_is_refused() {
    let error = made_valid(records(json!([{ "role": "robot" }]))).unwrap_err();
    assert_eq!(error.kind(), Some(Kind::BadInput));
}
