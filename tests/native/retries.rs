//! When the transport tries again, how long it waits, and when it gives up waiting.

use chatkeep::base::error::Kind;
use serde_json::json;

use crate::support::{
    Reply, Server, Step,
    chunks::{DONE, answer, chunk, events, message_of, words},
    detail, json_of,
};

fn waits(server: &Server) -> Vec<f64> {
    server
        .requests()
        .windows(2)
        .map(|pair| pair[1].at - pair[0].at)
        .collect()
}

#[test]
fn a_passing_failure_is_tried_again_with_the_same_request() {
    let statuses = [408, 409, 429, 500, 502, 503, 529].map(|status| Reply::new(status, ""));
    let others = [
        Reply::none(Step::Break("Failed to fetch")),
        Reply::none(Step::Hang),
        Reply::ok(events(&[chunk(
            json!({ "role": "assistant", "content": "" }),
        )])),
        Reply::ok(": wait\n\n").then(Step::Break("reset")),
        Reply::ok(events(&[
            json!({ "error": { "code": 502, "message": "Gone" } }),
        ])),
        Reply::new(400, "").header("x-should-retry", "true"),
        Reply::new(402, "Credit is held").header("retry-after", "1"),
    ];
    for reply in statuses.into_iter().chain(others) {
        let server = Server::new([reply, answer("ok")]);
        assert_eq!(
            message_of(&json_of(&server.stream().unwrap()))["content"],
            "ok"
        );
        assert_eq!(server.shown(false), "ok");
        assert_eq!(server.requests()[0].body, server.requests()[1].body);
    }
}

#[test]
fn a_lasting_failure_is_not() {
    let statuses = [400, 401, 402, 403, 404, 422].map(|status| Reply::new(status, ""));
    let others = [
        Reply::new(429, r#"{"error":{"type":"insufficient_quota"}}"#).header("retry-after", "1"),
        Reply::new(500, "exceed_context_size_error").header("x-should-retry", "true"),
        Reply::new(503, "").header("x-should-retry", "false"),
        Reply::ok("<html>"),
    ];
    for reply in statuses.into_iter().chain(others) {
        let server = Server::new([reply, answer("ok")]);
        server.stream().unwrap_err();
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn nothing_is_tried_again_once_output_was_shown() {
    for delta in [
        json!({ "content": "a" }),
        json!({ "reasoning": "a" }),
        json!({ "tool_calls": [{ "function": { "name": "f" } }] }),
    ] {
        let start = Reply::ok(events(&[chunk(delta)])).header("x-should-retry", "true");
        for reply in [
            start.clone(),
            start.clone().then(Step::Hang),
            start
                .clone()
                .then_send("data: {\"error\":{\"code\":503}}\n\n"),
            start.then_send("data: {\"error\":{\"code\":400,\"param\":\"stream_options\"}}\n\n"),
        ] {
            let server = Server::new([reply.clone(), answer("ok")]);
            server.stream().unwrap_err();
            assert_eq!(server.requests().len(), 1);
        }
    }
}

#[test]
fn a_plain_request_has_shown_nothing_and_starts_afresh() {
    let server = Server::new([Reply::ok(events(&[words("half")])), answer("ok")]);
    assert_eq!(
        message_of(&json_of(&server.ask(json!({}), false).unwrap()))["content"],
        "ok"
    );
}

#[test]
fn max_retries_bounds_the_attempts() {
    for (options, attempts) in [
        (json!({}), 3),
        (json!({ "maxRetries": 0 }), 1),
        (json!({ "maxRetries": 40 }), 41),
    ] {
        let server = Server::with(options, [Reply::new(500, "")]);
        assert_eq!(server.stream().unwrap_err().kind(), Some(Kind::ServerError));
        assert_eq!(server.requests().len(), attempts);
    }
}

#[test]
fn the_backoff_doubles_up_to_a_bound_with_jitter() {
    let server = Server::with(json!({ "maxRetries": 7 }), [Reply::new(500, "")]);
    server.stream().unwrap_err();
    let waits = waits(&server);
    for (wait, most) in waits
        .iter()
        .zip([500.0, 1000.0, 2000.0, 4000.0, 8000.0, 8000.0, 8000.0])
    {
        assert!((most * 0.75..=most).contains(wait), "{waits:?}");
    }
    assert!(waits[4] != waits[5] && waits[5] != waits[6]);
}

#[test]
fn the_wait_that_a_server_asks_for_is_kept() {
    let busy = || Reply::new(429, "");
    let gemini = json!([{ "error": { "code": 429, "details": [{ "retryDelay": "4.5s" }] } }]);
    for (reply, wait) in [
        (busy().header("retry-after", "3"), 3000.0),
        (busy().header("retry-after", "1.5"), 1500.0),
        (busy().header("retry-after", "0"), 0.0),
        (busy().header("retry-after", "60"), 60_000.0),
        (busy().header("retry-after", "at 7000"), 7000.0),
        (busy().header("retry-after", "at -7000"), 0.0),
        (
            busy()
                .header("retry-after", "3")
                .header("retry-after-ms", "20"),
            20.0,
        ),
        (
            busy()
                .header("retry-after", "3")
                .header("retry-after-ms", "soon"),
            3000.0,
        ),
        (Reply::new(429, format!("{gemini:#}")), 4500.0),
    ] {
        let server = Server::new([reply, answer("ok")]);
        server.stream().unwrap();
        assert_eq!(waits(&server), [wait]);
    }
}

#[test]
fn a_wait_that_is_unreadable_gives_way_to_the_backoff() {
    let server = Server::new([Reply::new(429, "").header("retry-after", "soon")]);
    let error = server.stream().unwrap_err();
    assert!((375.0..=500.0).contains(&waits(&server)[0]));
    assert_eq!(detail(&error, "retryAfter").number(), None);
}

#[test]
fn a_long_wait_is_reported_with_its_time_and_not_retried() {
    for (status, asked, seconds) in [(429, "61", 61.0), (503, "at 3600000", 3600.0)] {
        let server = Server::new([Reply::new(status, "").header("retry-after", asked)]);
        let error = server.stream().unwrap_err();
        assert_eq!(server.requests().len(), 1);
        assert_eq!(
            detail(&error, "retryAfter").number(),
            Some(seconds * 1000.0)
        );
        assert!(
            error
                .to_string()
                .contains(&format!("retry after {seconds} s"))
        );
    }
}

#[test]
fn keep_alives_reset_the_stall_time_out() {
    let options = json!({ "stallTimeout": 1000, "maxRetries": 0 });
    for keep_alive in [": keep-alive\n\n", "\n"] {
        let kept_alive = (0..10).fold(Reply::ok(""), |reply, _| {
            reply.then(Step::Wait(999)).then_send(keep_alive)
        });
        let ending = kept_alive
            .clone()
            .then_send(&(events(&[words("a")]) + DONE));
        Server::with(options.clone(), [ending]).stream().unwrap();

        let server = Server::with(options.clone(), [kept_alive.then(Step::Hang)]);
        assert_eq!(server.stream().unwrap_err().kind(), Some(Kind::Stalled));
        assert_eq!(server.now(), 10.0 * 999.0 + 1000.0);
    }
}
