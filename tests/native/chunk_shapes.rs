//! Content, reasoning, usage and choices, in the shapes that servers give them.

use chatkeep::session::message::{CheckedReply as Checked, Delivery};
use serde_json::{Value as Json, json};

use crate::support::{
    Reply, Server, call,
    chunks::{DONE, calls_of, chunk, events, finish, message_of, streamed, words},
    json_of, value,
};

/// A session must take it too.
fn assembled(chunks: &[Json]) -> Json {
    let completion = streamed(&(events(chunks) + DONE)).unwrap();
    if let Err(error) = Checked::read(value!(completion), &Default::default(), Delivery::Streamed) {
        panic!("{error}: {completion}");
    }
    completion
}

fn of_deltas(deltas: Json) -> Json {
    let chunks: Vec<_> = deltas
        .as_array()
        .unwrap()
        .iter()
        .cloned()
        .map(chunk)
        .collect();
    message_of(&assembled(&chunks)).clone()
}

#[test]
fn chunks_that_say_nothing() {
    for empty in [
        json!({ "id": "", "model": "", "choices": [], "prompt_filter_results": [{}] }),
        json!({ "choices": null, "usage": null, "error": null }),
        json!({ "choices": [null] }),
        json!({ "choices": [{ "index": 0, "content_filter_results": { "error": { "code": "x" } } }] }),
        json!({ "choices": [{ "delta": null, "message": null }], "error": {} }),
        json!({ "choices": [], "error": { "code": 0, "message": "" } }),
        json!({ "code": 0, "message": "Success", "choices": [{ "delta": {} }] }),
        json!({ "code": 0, "message": "Success", "usage": { "prompt_tokens": 1 } }),
        json!({ "choices": [], "provider": { "name": "p" }, "model": 7 }),
        chunk(
            json!({ "tool_calls": [{}, null], "function_call": { "name": "", "arguments": "" } }),
        ),
        chunk(json!({ "tool_calls": [{ "index": 0, "id": "", "function": { "name": null } }] })),
    ] {
        let completion = assembled(&[
            empty.clone(),
            words("a"),
            empty.clone(),
            words("b"),
            finish("stop"),
            empty,
        ]);
        assert_eq!(
            *message_of(&completion),
            json!({ "role": "assistant", "content": "ab" })
        );
        assert_eq!(completion["choices"][0]["finish_reason"], "stop");
    }
}

#[test]
fn content_as_parts() {
    let message = of_deltas(json!([
        { "content": [{ "type": "thinking", "thinking": "1" }, { "type": "reasoning", "text": "2" }] },
        { "content": [{ "type": "reasoning", "summary": [{ "type": "summary_text", "text": "3" }] }] },
        { "content": [{ "type": "redacted_thinking", "data": "x" }, { "type": "image_url", "image_url": {} }] },
        { "content": ["a", null, { "type": "output_text", "text": "b" }, { "text": "c" }] },
        { "content": { "type": "text", "text": "d" } },
        { "content": [{ "type": "refusal", "refusal": "e" }] },
    ]));
    assert_eq!(
        [&message["content"], &message["reasoning_content"]],
        ["abcde", "123"]
    );
}

#[test]
fn a_refusal_is_content_once() {
    for deltas in [
        json!([{ "content": null, "refusal": "N" }, { "refusal": "o" }]),
        json!([{ "content": "No", "refusal": "No" }]),
    ] {
        let message = of_deltas(deltas);
        assert_eq!([&message["content"], &message["refusal"]], ["No", "No"]);
    }
}

#[test]
fn reasoning_counts_once_and_is_shown_before_the_content_beside_it() {
    let chunks = [
        json!({ "reasoning": "ha", "reasoning_content": "ha" }),
        json!({ "reasoning": "ha", "reasoning_content": "ha" }),
        json!({ "reasoning": "", "reasoning_content": "!", "content": "a" }),
        json!({ "reasoning_details": [{ "type": "reasoning.text", "text": "haha!" }] }),
    ];
    let server = Server::new([Reply::ok(events(&chunks.map(chunk)) + DONE)]);
    assert_eq!(
        message_of(&json_of(&server.stream().unwrap()))["reasoning_content"],
        "haha!"
    );
    let expected = [("ha", true), ("ha", true), ("!", true), ("a", false)];
    assert_eq!(
        server.deltas(),
        expected.map(|(text, thinking)| (text.into(), thinking))
    );
}

#[test]
fn blocks_of_reasoning_stay_apart_and_in_order() {
    let details = [
        json!({ "type": "reasoning.text", "index": 0, "text": "a", "signature": "" }),
        json!({ "type": "reasoning.text", "index": 0, "text": "b", "signature": "s1" }),
        json!({ "type": "reasoning.text", "index": 0, "text": "c" }),
        json!({ "type": "reasoning.summary", "index": 0, "summary": "d" }),
        json!({ "type": "reasoning.summary", "index": 0, "summary": "e" }),
        json!({ "type": "reasoning.encrypted", "index": 0, "data": "x" }),
        json!({ "type": "reasoning.encrypted", "index": 0, "data": "y" }),
    ];
    let message = of_deltas(
        details
            .iter()
            .map(|one| json!({ "reasoning_details": [one] }))
            .collect(),
    );
    let expected = json!([
        { "type": "reasoning.text", "index": 0, "text": "ab", "signature": "s1" },
        details[2],
        { "type": "reasoning.summary", "index": 0, "summary": "de" },
        details[5],
        details[6],
    ]);
    assert_eq!(message["reasoning_details"], expected);
    assert_eq!(message["reasoning_content"], "abcde");
}

#[test]
fn usage_in_any_place_and_as_running_totals() {
    let usage = |prompt: u32, completion: u32| json!({ "prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion });
    let places: [fn(Json) -> Json; 4] = [
        |usage| json!({ "usage": usage }),
        |usage| json!({ "choices": [], "x_groq": { "usage": usage } }),
        |usage| json!({ "choices": [{ "usage": usage }] }),
        |usage| chunk(json!({ "usage": usage })),
    ];
    for reports in [
        [usage(9, 1), usage(9, 2), usage(9, 3)],
        [usage(9, 3), usage(0, 0), json!({ "prompt_tokens": null })],
        [usage(9, 0), json!({}), usage(0, 3)],
        // The first count is a gateway's estimate.
        [usage(40, 0), usage(40, 1), usage(9, 3)],
    ] {
        for place in places {
            let [first, second, last] = reports.clone().map(place);
            let completion = assembled(&[first, words("a"), second, finish("stop"), last]);
            assert_eq!(completion["usage"], usage(9, 3), "{reports:?}");
        }
    }
}

#[test]
fn whole_messages_in_a_stream() {
    let whole = |text: &str| json!({ "choices": [{ "message": { "content": text } }] });
    let both = |more: &str, all: &str| json!({ "choices": [{ "delta": { "content": more }, "message": { "content": all } }] });
    for chunks in [
        vec![whole("ab")],
        vec![words("a"), words("b"), whole("ab")],
        vec![both("a", "a"), both("b", "ab"), both("", "ab")],
        vec![whole("a"), whole("b")],
        vec![whole("a"), whole("ab"), whole("ab")],
    ] {
        assert_eq!(
            message_of(&assembled(&chunks))["content"],
            "ab",
            "{chunks:?}"
        );
    }
    let last =
        json!({ "choices": [{ "message": { "content": "a", "tool_calls": [call("c", "m")] } }] });
    for first in [words("a"), chunk(json!({ "tool_calls": [call("c", "m")] }))] {
        let completion = assembled(&[first, last.clone()]);
        assert_eq!(message_of(&completion)["content"], "a");
        assert_eq!(calls_of(&completion).len(), 1);
    }
}

fn at(index: u32, delta: Json) -> Json {
    json!({ "choices": [{ "index": index, "delta": delta }] })
}

#[test]
fn a_lone_choice_may_have_any_index_or_count_it_up() {
    for indexes in [[1, 1, 1], [0, 1, 2]] {
        let chunks = indexes.map(|index| at(index, json!({ "content": "a" })));
        assert_eq!(message_of(&assembled(&chunks))["content"], "aaa");
    }
}

#[test]
fn several_choices_stay_apart_and_only_the_first_is_shown() {
    let opening = |index, text| at(index, json!({ "role": "assistant", "content": text }));
    let more = |index, text| at(index, json!({ "content": text }));
    for (request, chunks) in [
        (
            json!({ "n": 2 }),
            [more(1, "x"), more(0, "a"), more(1, "y"), more(0, "b")],
        ),
        (
            json!({}),
            [opening(0, "a"), opening(1, "x"), more(1, "y"), more(0, "b")],
        ),
    ] {
        let server = Server::new([Reply::ok(events(&chunks) + DONE)]);
        let completion = json_of(&server.ask(request, true).unwrap());
        assert_eq!(completion["choices"][1]["message"]["content"], "xy");
        assert_eq!(server.shown(false), "ab");
    }
}
