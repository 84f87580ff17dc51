//! Which inputs and replies a turn refuses, and with which error.

use chatkeep::{
    base::{
        error::Kind::{self, *},
        value::Value,
    },
    model::MAX_CALLS,
};
use serde_json::json;

use crate::support::{World, asks, call, says, value};

fn refusal(input: Value, reply: Value) -> Option<Kind> {
    let world = World::new();
    let session = world.session();
    world.model.will_reply(reply);
    let kind = world.send(&session, input).unwrap_err().kind();
    assert!(session.history().is_empty() && world.raw_chat().is_none());
    kind
}

#[test]
fn a_bad_reply_changes_nothing() {
    let with_calls = |calls: serde_json::Value| value!({ "message": { "tool_calls": calls } });
    let with_arguments = |arguments: &str| {
        with_calls(
            json!([{ "id": "a", "type": "function", "function": { "name": "f", "arguments": arguments } }]),
        )
    };
    let choice = json!({ "message": { "role": "assistant", "content": "x" } });
    let too_many = (0..=MAX_CALLS).map(|n| call(&n.to_string(), "m")).collect();
    for (reply, kind) in [
        (value!("text"), InvalidResponse),
        (value!({}), InvalidResponse),
        (
            value!({ "message": { "content": "x" }, "choices": [choice] }),
            InvalidResponse,
        ),
        (
            value!({ "choices": [choice, { "message": { "content": "no role" } }] }),
            InvalidResponse,
        ),
        (
            value!({ "choices": [choice], "usage": { "completion_tokens": 1.5 } }),
            InvalidResponse,
        ),
        (
            value!({ "message": { "content": "x" }, "model": 3 }),
            InvalidResponse,
        ),
        (says(" \n"), InvalidResponse),
        (with_calls(json!({})), InvalidResponse),
        (
            with_calls(json!([call("a", "m"), call("a", "n")])),
            InvalidToolCall,
        ),
        (with_arguments("{\"message\":\"cut"), InvalidToolCall),
        (with_arguments("[]"), InvalidToolCall),
        (with_arguments("{\"message\":\" \"}"), ToolMessageRequired),
        (with_calls(too_many), LimitExceeded),
    ] {
        assert_eq!(refusal(asks("q"), reply.clone()), Some(kind), "{reply:?}");
    }
}

#[test]
fn bad_input_changes_nothing() {
    let result = json!({ "role": "tool", "tool_call_id": "a", "content": "x" });
    let question = json!({ "content": "q" });
    for (input, kind) in [
        (value!({}), BadInput),
        (asks(" "), BadInput),
        (value!({ "message": question, "extra": 1 }), BadInput),
        (
            value!({ "message": question, "messages": [result] }),
            BadInput,
        ),
        (value!({ "messages": [question] }), BadInput),
        (
            value!({ "message": { "content": "q", "tool_call_id": "a" } }),
            BadInput,
        ),
        (
            value!({ "message": question, "request": { "stream": true } }),
            BadInput,
        ),
        (value!({ "message": question, "signal": {} }), BadInput),
        (
            value!({ "message": question, "response": { "persist": false } }),
            IncoherentPersistence,
        ),
        (
            value!({ "message": question, "request": { "tools": [{ "type": "function" }] } }),
            ToolMessageRequired,
        ),
        (value!({ "message": result }), InvalidToolMessage),
    ] {
        assert_eq!(
            refusal(input.clone(), says("unused")),
            Some(kind),
            "{input:?}"
        );
    }
}
