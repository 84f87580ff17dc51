//! A reply past a limit is refused there and then: no more is read, and it is not tried again.

use std::rc::Rc;

use chatkeep::{
    base::{error::Kind, value::MAX_DEPTH},
    model::{MAX_CALLS, reply::MAX_REPLY_BYTES, transport::MAX_EVENT_BYTES},
};
use serde_json::json;

use crate::support::{
    Reply, Server, Step,
    chunks::{DONE, chunk, events, words},
};

const MIB: usize = 1 << 20;

fn repeated(start: &str, piece: &str, times: usize) -> Reply {
    let piece: Rc<[u8]> = piece.as_bytes().into();
    (0..times).fold(Reply::ok(start), |reply, _| {
        reply.then(Step::Bytes(piece.clone()))
    })
}

fn assert_refused(reply: Reply) {
    let server = Server::new([reply.then(Step::Hang)]);
    assert_eq!(
        server.stream().unwrap_err().kind(),
        Some(Kind::LimitExceeded)
    );
    assert_eq!((server.requests().len(), server.now()), (1, 0.0));
}

#[test]
fn the_size_of_an_event() {
    let (text, times) = ("x".repeat(MIB), MAX_EVENT_BYTES / MIB + 1);
    assert_refused(repeated("data: ", &text, times));
    assert_refused(repeated("", &format!("data: {text}\n"), times));
    let server = Server::new([Reply::ok(events(&[words(&text)]) + DONE)]);
    server.stream().unwrap();
    assert!(server.shown(false) == text);
}

#[test]
fn the_size_of_a_reply() {
    assert_refused(repeated("{", &" ".repeat(MIB), MAX_REPLY_BYTES / MIB));
}

#[test]
fn nesting() {
    let nested = |depth| {
        format!(
            "data: {{\"x\":{}{}}}\n\n",
            "[".repeat(depth),
            "]".repeat(depth)
        )
    };
    assert_refused(Reply::ok(nested(MAX_DEPTH)));
    assert_refused(Reply::ok(nested(100_000)));
    let within = nested(MAX_DEPTH - 1) + &events(&[words("a")]) + DONE;
    Server::new([Reply::ok(within)]).stream().unwrap();
}

#[test]
fn the_number_of_calls() {
    let calls: Vec<_> = (0..=MAX_CALLS)
        .map(|index| json!({ "index": index, "function": { "name": "f" } }))
        .collect();
    assert_refused(Reply::ok(events(&[chunk(json!({ "tool_calls": calls }))])));
}

#[test]
fn only_the_start_of_an_endless_error_is_read() {
    let server = Server::new([Reply::new(400, "x".repeat(MIB)).then(Step::Hang)]);
    assert!(server.stream().unwrap_err().to_string().len() < 3000);
    assert_eq!(server.now(), 0.0);
}
