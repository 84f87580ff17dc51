//! How a body is cut into events, and where a reply ends.

use chatkeep::base::error::Kind;
use serde_json::json;

use crate::support::{
    Reply, Server, Step,
    chunks::{DONE, events, finish, message_of, streamed, words},
    json_of,
};

fn assert_says(body: &str, expected: &str) {
    let completion = streamed(body).unwrap_or_else(|error| panic!("{error}\n{body}"));
    assert_eq!(message_of(&completion)["content"], expected, "{body}");
}

#[test]
fn every_framing_of_the_standard() {
    let (a, b, stop) = (words("a"), words("b"), finish("stop"));
    let in_lines = format!("{a:#}").replace('\n', "\ndata: ");
    for body in [
        format!("data:{a}\n\ndata:{b}\n\ndata:[DONE]\n\n"),
        format!("data:   {a}  \n\ndata: {b}\n\ndata:  [DONE] \n\n"),
        format!("data: {in_lines}\n\ndata\ndata: {b}\ndata\n\n{DONE}"),
        format!("event: message\ndata: {a}\n\ndata: {b}\nevent: chunk\n\nevent: done\n{DONE}"),
        format!("id: 1\nretry: x\nunknown: 1\ndata: {a}\n: note\n\n\n\n:\ndata: {b}\n\n{DONE}"),
        format!("data:\n\nevent: a\n\nid\n\ndata: {a}\n\ndata\n\ndata: {b}\n\n{DONE}"),
        format!("data: {a}\n\ndata: {b}\n\ndata: {stop}\n"),
        format!("data: {a}\n\ndata: {b}\n\ndata: {stop}"),
        format!("data: {a}\n\ndata: {b}\n\ndata: [DONE]"),
    ] {
        for line_break in ["\n", "\r", "\r\n"] {
            for start in ["", "\u{feff}", "\n\n"] {
                assert_says(&format!("{start}{body}").replace('\n', line_break), "ab");
            }
        }
    }
}

#[test]
fn only_cr_and_lf_end_a_line() {
    let text = "a\u{2028}b\u{85}c\u{feff}\n\ndata: [DONE]\n\n";
    assert_says(&(events(&[words(text)]) + DONE), text);
}

#[test]
fn events_with_no_blank_line_between() {
    assert_says(
        &format!("data: {}\ndata: {}\n{DONE}", words("a"), words("b")),
        "ab",
    );
}

#[test]
fn events_that_are_no_chunks_are_passed_over() {
    for noise in [
        "event: ping\ndata: {\"type\":\"ping\"}",
        "event: ping\ndata: 2026-01-01 10:00",
        "event: heartbeat\ndata: ok",
        "event: status\ndata: {\"message\":\"Warming up\"}",
        "event: progress\ndata: {not JSON}",
        "data: {\"type\":\"ping\"}",
        "data: {}",
        "data: null",
        "data: keep-alive",
        "data: : PROCESSING",
    ] {
        let (a, b) = (events(&[words("a")]), events(&[words("b")]));
        assert_says(&format!("{noise}\n\n{a}{noise}\n\n{b}{DONE}"), "ab");
    }
}

#[test]
fn a_document_answers_a_stream_request_and_the_other_way_round() {
    let document = json!({ "choices": [{ "message": { "content": "ab" } }] });
    for start in [
        "",
        "\u{feff}",
        "\n \r\n",
        ": keep-alive\n\n: keep-alive\r\n\r\n",
    ] {
        assert_says(&format!("{start}{document:#}\n"), "ab");
    }
    let server = Server::new([Reply::ok(events(&[words("a"), words("b")]) + DONE)]);
    let completion = json_of(&server.ask(json!({}), false).unwrap());
    assert_eq!(message_of(&completion)["content"], "ab");
}

#[test]
fn nothing_after_done_is_read() {
    let body = events(&[words("a")]) + DONE;
    for after in [
        &events(&[words("b")]),
        "data: {\n\n",
        "{\"error\":\"late\"}\n",
    ] {
        assert_says(&format!("{body}{after}"), "a");
    }
    let server = Server::new([Reply::ok(body).then(Step::Hang)]);
    server.stream().unwrap();
    assert_eq!(server.now(), 0.0);
}

#[test]
fn a_reply_that_is_cut_at_any_byte_is_an_error() {
    let stream = events(&[words("Marée 🌊"), words("b"), finish("stop")]);
    let document = json!({ "choices": [{ "message": { "content": "Marée 🌊" } }] }).to_string();
    for body in [stream.trim_end(), &document] {
        for length in 0..body.len() {
            let start = Reply::ok(&body.as_bytes()[..length]);
            for reply in [start.clone(), start.then(Step::Break("reset"))] {
                let error = Server::new([reply]).stream().unwrap_err();
                // The first letters of "data" could be those of any page.
                let could_be_a_page = length < 4 && error.kind() == Some(Kind::InvalidResponse);
                assert!(
                    error.kind() == Some(Kind::StreamCut) || could_be_a_page,
                    "{length}: {error}"
                );
            }
        }
    }
}

#[test]
fn a_blank_finish_reason_does_not_end_a_reply() {
    for reason in ["", " ", "null"] {
        let error = streamed(&events(&[words("a"), finish(reason)])).unwrap_err();
        assert_eq!(error.kind(), Some(Kind::StreamCut));
    }
}

#[test]
fn a_connection_may_fail_after_the_finish_reason() {
    for end in [Step::Break("reset"), Step::Hang] {
        let reply = Reply::ok(events(&[words("a"), finish("stop")]) + "data: {\"usa").then(end);
        let completion = json_of(&Server::new([reply]).stream().unwrap());
        assert_eq!(message_of(&completion)["content"], "a");
    }
}

#[test]
fn a_broken_chunk_is_never_skipped() {
    let error = streamed(&format!(
        "data: {{\"choi\n\n{}{DONE}",
        events(&[words("b")])
    ))
    .unwrap_err();
    assert_eq!(error.kind(), Some(Kind::InvalidResponse));
}
