//! Odd ways to stream a call. random_replies.rs has the ones that combine.

use chatkeep::base::error::{Kind, Result};
use serde_json::{Value as Json, json};

use crate::support::{
    Reply, Server,
    chunks::{assert_calls, chunk, events, finish, message_of, streamed},
    json_of,
};

/// Index, id, name and arguments.
type Fragment<'a> = (i32, &'a str, &'a str, &'a str);

fn body(fragments: &[Fragment], reason: &str) -> String {
    let to_chunk = |(index, id, name, arguments): &Fragment| {
        chunk(
            json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": name, "arguments": arguments } }] }),
        )
    };
    events(
        &fragments
            .iter()
            .map(to_chunk)
            .chain([finish(reason)])
            .collect::<Vec<_>>(),
    )
}

fn assembled(fragments: &[Fragment]) -> Result<Json> {
    streamed(&body(fragments, "tool_calls"))
}

fn f(id: &str, arguments: Json) -> Json {
    json!({ "id": id, "name": "f", "arguments": arguments })
}

const X: &str = r#"{"x":1}"#;

#[test]
fn these_are_one_call() {
    let cases: &[(&str, &[Fragment])] = &[
        (
            "a placeholder first",
            &[(0, "a", "f", "{}"), (0, "", "", X)],
        ),
        ("a placeholder last", &[(0, "a", "f", X), (0, "", "", "{}")]),
        ("all of it again", &[(0, "a", "f", X), (0, "a", "f", X)]),
        (
            "all of it again, respaced",
            &[(0, "a", "f", X), (0, "a", "f", r#"{ "x": 1 }"#)],
        ),
        ("all but the id again", &[(0, "a", "f", X), (0, "", "f", X)]),
        (
            "the id last, with the name again",
            &[(0, "", "f", X), (0, "a", "f", "")],
        ),
        (
            "an index that counts up",
            &[(0, "a", "f", ""), (1, "", "", "{\"x\""), (2, "", "", ":1}")],
        ),
        (
            "a new id each time",
            &[
                (0, "a", "f", ""),
                (0, "b", "", ""),
                (0, "c", "", "{\"x\""),
                (0, "d", "", ":1}"),
            ],
        ),
        (
            "space around",
            &[(0, "a", "f", " "), (0, "", "", X), (0, "", "", "\n")],
        ),
        (
            "a negative index",
            &[(-1, "a", "f", "{"), (-1, "", "", "\"x\":1}")],
        ),
    ];
    for (name, fragments) in cases {
        println!("{name}");
        assert_calls(&assembled(fragments).unwrap(), &[f("a", json!({ "x": 1 }))]);
    }
}

#[test]
fn the_same_call_twice_is_two_if_anything_tells_them_apart() {
    let cases: &[&[Fragment]] = &[
        &[(0, "a", "f", X), (0, "b", "f", X)],
        &[(0, "a", "f", X), (1, "a", "f", X)],
        &[(0, "", "f", X), (0, "", "f", X)],
        &[
            (0, "", "f", X),
            (0, "a", "", ""),
            (0, "", "f", X),
            (0, "b", "", ""),
        ],
    ];
    let expected = json!({ "name": "f", "arguments": { "x": 1 } });
    for fragments in cases {
        assert_calls(
            &assembled(fragments).unwrap(),
            &[expected.clone(), expected.clone()],
        );
    }
}

#[test]
fn a_call_without_arguments_never_takes_those_of_the_next() {
    let cases: &[&[Fragment]] = &[
        &[(0, "a", "g", ""), (0, "b", "f", X)],
        &[(0, "a", "g", ""), (0, "a", "f", X)],
        &[(0, "a", "g", ""), (0, "b", "", ""), (0, "", "f", X)],
        &[(0, "a", "g", "{}"), (0, "a", "", X), (0, "a", "f", "")],
        &[(0, "a", "g", ""), (1, "b", "f", ""), (1, "", "", X)],
    ];
    let expected = [
        json!({ "id": "a", "name": "g", "arguments": {} }),
        json!({ "name": "f", "arguments": { "x": 1 } }),
    ];
    for fragments in cases {
        println!("{fragments:?}");
        assert_calls(&assembled(fragments).unwrap(), &expected);
    }
}

#[test]
fn arguments_under_the_wrong_index_go_to_the_call_that_waits_for_them() {
    let fragments = [
        (0, "a", "f", X),
        (1, "b", "f", ""),
        (0, "", "", "{\"x\""),
        (0, "", "", ":2}"),
    ];
    let expected = [f("a", json!({ "x": 1 })), f("b", json!({ "x": 2 }))];
    assert_calls(&assembled(&fragments).unwrap(), &expected);
}

#[test]
fn another_tool_s_arguments_never_complete_an_unclosed_call() {
    assert!(assembled(&[(0, "a", "f", "{\"x\":"), (1, "b", "g", "1}")]).is_err());
}

#[test]
fn a_name_in_pieces() {
    let request = json!({ "tools": [{ "type": "function", "function": { "name": "get_tide" } }] });
    for (first, again, rest) in [
        ("a", "", "tide"),
        ("a", "a", "tide"),
        ("", "", "tide"),
        ("a", "a", "get_tide"),
    ] {
        let body = body(&[(0, first, "get_", ""), (0, again, rest, X)], "tool_calls");
        let completion = Server::new([Reply::ok(body)])
            .ask(request.clone(), true)
            .unwrap();
        assert_calls(
            &json_of(&completion),
            &[json!({ "name": "get_tide", "arguments": { "x": 1 } })],
        );
    }
}

#[test]
fn older_and_flatter_forms() {
    for delta in [
        json!({ "function_call": { "name": "f", "arguments": X } }),
        json!({ "tool_calls": [{ "id": 7, "name": "f", "arguments": { "x": 1 } }] }),
        json!({ "tool_calls": { "function": { "name": "f", "arguments": X } } }),
    ] {
        let completion = streamed(&events(&[chunk(delta), finish("stop")])).unwrap();
        assert_calls(
            &completion,
            &[json!({ "name": "f", "arguments": { "x": 1 } })],
        );
    }
}

#[test]
fn a_signature_that_comes_after_its_call_stays_with_it() {
    let signature = json!({ "google": { "thought_signature": "s" } });
    for late in [
        json!({ "extra_content": signature }),
        json!({ "id": "a", "function": { "name": "f" }, "extra_content": signature }),
    ] {
        let body = body(&[(0, "a", "f", X)], "")
            + &events(&[chunk(json!({ "tool_calls": [late] })), finish("stop")]);
        let completion = streamed(&body).unwrap();
        assert_calls(&completion, &[f("a", json!({ "x": 1 }))]);
        assert_eq!(
            message_of(&completion)["tool_calls"][0]["extra_content"],
            signature
        );
    }
}

#[test]
fn nothing_is_repaired() {
    let cases: &[(&[Fragment], &str)] = &[
        (&[(0, "a", "f", "{\"x\":1")], "tool_calls"),
        (&[(0, "a", "f", "{\"x\":"), (0, "b", "f", X)], "tool_calls"),
        (&[(0, "a", "f", X), (1, "b", "f", "{")], "stop"),
        (&[(0, "a", "f", X), (0, "a", "f", "{\"x\"")], "stop"),
        (&[(0, "a", "f", X), (0, "", "", "}")], "tool_calls"),
        (&[(0, "a", "f", "{\"x\":1}{\"x\":2}")], "tool_calls"),
        (&[(0, "a", "f", "{'x':1}")], "tool_calls"),
        (&[(0, "a", "f", "[1]")], "tool_calls"),
        (&[(0, "a", "", X)], "tool_calls"),
        (&[(0, "a", "f", "")], "length"),
        (&[(0, "a", "f", ""), (1, "b", "f", X)], "length"),
    ];
    for (fragments, reason) in cases {
        let kind = streamed(&body(fragments, reason)).map_err(|error| error.kind());
        assert_eq!(kind, Err(Some(Kind::InvalidToolCall)), "{fragments:?}");
    }
}
