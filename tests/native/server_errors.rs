//! Failures in any status, shape and place: their code, the server's words, and never the key.

use chatkeep::base::error::{
    Error,
    Kind::{self, *},
};
use serde_json::{Value as Json, json};

use crate::support::{
    Reply, Server, Step,
    chunks::{DONE, chunk, events, finish, words},
    detail,
};

const WORDS: &str = "the boiler burst";

fn failure(reply: Reply) -> Error {
    Server::new([reply]).stream().unwrap_err()
}

fn shapes(words: &str) -> Vec<Json> {
    vec![
        json!({ "error": { "message": words, "code": null } }),
        json!({ "error": words }),
        json!({ "error": true, "message": words }),
        json!({ "error": "Bad Request", "detail": words }),
        json!({ "error": "Bad Request", "reason": words }),
        json!({ "error": { "code": "x", "why": words } }),
        json!({ "error": { "message": "Provider returned error", "metadata": { "raw": words } } }),
        json!({ "error": { "message": "Failed", "details": [{ "description": words }] } }),
        json!({ "errors": [{ "message": words }], "success": false }),
        json!([{ "error": { "message": words } }]),
        json!({ "object": "error", "message": { "detail": [{ "msg": words }] } }),
        json!({ "type": "error", "error": { "type": "api_error", "message": words } }),
        json!({ "detail": words }),
        json!({ "message": words }),
        json!({ "code": 1301, "msg": words }),
        json!({ "error_code": 17, "error_msg": words }),
        json!({ "choices": null, "base_resp": { "status_code": 1008, "status_msg": words } }),
        json!({ "choices": [], "x_groq": { "error": words } }),
        json!({ "choices": [{ "error": { "message": words } }] }),
        json!({ "choices": [{ "delta": { "content": words }, "finish_reason": "error" }] }),
        chunk(json!({ "error": { "message": words } })),
    ]
}

fn places(error: &Json) -> Vec<String> {
    let start = events(&[words("a")]);
    let in_lines = format!("{error:#}").replace('\n', "\ndata: ");
    vec![
        error.to_string(),
        format!("\u{feff}\n{error:#}"),
        format!("data: {error}\n\n"),
        format!("data: {in_lines}\r\r"),
        format!("{start}data: {error}"),
        format!("{start}data: {error}\n\n{DONE}"),
        format!(
            "{start}{}data: {error}\n\n{DONE}",
            events(&[finish("stop")])
        ),
        format!("{start}event: error\ndata: {error}\n\n{DONE}"),
        format!("{start}error: {error}\n\n{DONE}"),
        format!("{start}{error:#}\n\n{DONE}"),
        format!("unknown: field\n{start}{error}\n\n{DONE}"),
        format!(": wait\n\n{error}"),
    ]
}

#[test]
fn every_shape_in_every_place_under_any_status_gives_the_servers_words() {
    for body in shapes(WORDS).iter().flat_map(places) {
        for status in [200, 400, 503] {
            println!("{status}: {body}");
            let error = failure(Reply::new(status, &body));
            assert_eq!(
                error.kind(),
                Some(if status == 400 {
                    RequestRejected
                } else {
                    ServerError
                })
            );
            assert!(error.to_string().contains(WORDS), "{error}");
            assert!(detail(&error, "detail").as_str().unwrap().contains(WORDS));
            assert_eq!(detail(&error, "status").count(), Some(status.into()));
        }
    }
}

#[test]
fn words_that_are_in_no_known_shape_are_quoted_too() {
    let start = events(&[words("a")]);
    for (status, body, kind) in [
        (502, format!("<html>{WORDS}</html>"), ServerError),
        (404, WORDS.into(), RequestRejected),
        (200, format!("<html>{WORDS}</html>"), InvalidResponse),
        (200, json!({ "status": WORDS }).to_string(), InvalidResponse),
        (200, format!("data: {WORDS}\n\n"), InvalidResponse),
        (
            200,
            format!("{start}event: error\ndata: {WORDS}\n\n{DONE}"),
            ServerError,
        ),
        (200, format!("{start}{WORDS}"), StreamCut),
        (
            200,
            format!("{start}{}", events(&[json!({ "trouble": WORDS })])),
            StreamCut,
        ),
        (
            200,
            events(&[json!({ "trouble": WORDS })]) + DONE,
            ServerError,
        ),
    ] {
        let error = failure(Reply::new(status, &body));
        assert_eq!(error.kind(), Some(kind), "{body}");
        assert!(error.to_string().contains(WORDS), "{body}: {error}");
    }
}

#[test]
fn a_finish_reason_that_means_failure_is_one() {
    for reason in [
        "error",
        "abort",
        "network_error",
        "insufficient_system_resource",
    ] {
        let error = failure(Reply::ok(events(&[words("a"), finish(reason)]) + DONE));
        assert_eq!(error.kind(), Some(ServerError));
        assert!(error.to_string().contains(reason));
    }
}

#[test]
fn each_kind_of_failure_has_its_code() {
    let says = |text: &str| json!({ "error": { "message": text } });
    let cases: Vec<(u16, Json, Kind)> = vec![
        (
            400,
            json!({ "error": { "code": "context_length_exceeded" } }),
            ContextOverflow,
        ),
        (
            400,
            json!({ "error": { "message": "No", "metadata": { "error_type": "context_length_exceeded" } } }),
            ContextOverflow,
        ),
        (
            500,
            json!({ "error": { "type": "exceed_context_size_error" } }),
            ContextOverflow,
        ),
        (
            200,
            json!({ "error": { "code": 400, "type": "exceed_context_size_error" } }),
            ContextOverflow,
        ),
        (
            500,
            says("Context size has been exceeded."),
            ContextOverflow,
        ),
        (
            400,
            says("This model's maximum context length is 4096 tokens"),
            ContextOverflow,
        ),
        (
            400,
            says("The input token count (9) exceeds the maximum"),
            ContextOverflow,
        ),
        (
            400,
            says("Please reduce the length of the messages"),
            ContextOverflow,
        ),
        (
            400,
            says("The number of tokens to keep is greater than the context length"),
            ContextOverflow,
        ),
        (
            400,
            says("The input (9 tokens) is longer than the model's context length"),
            ContextOverflow,
        ),
        (
            400,
            says("This model's maximum prompt length is 8"),
            ContextOverflow,
        ),
        (
            400,
            says("Input is too long for requested model."),
            ContextOverflow,
        ),
        (
            429,
            says("Too many tokens per minute. Reduce the length of the prompt"),
            RateLimited,
        ),
        (
            413,
            json!({ "error": { "message": "Reduce the length", "code": "rate_limit_exceeded" } }),
            ContextOverflow,
        ),
        (413, says(""), ContextOverflow),
        (
            429,
            says("Request too large for m on tokens per min (TPM): Limit 30000, Requested 41000"),
            ContextOverflow,
        ),
        (
            400,
            says("prompt too long; exceeded max context length by 1200 tokens"),
            ContextOverflow,
        ),
        (
            400,
            says("Range of input length should be [1, 32000]"),
            ContextOverflow,
        ),
        (
            400,
            says("Input length 33000 exceeds the maximum length 32000"),
            ContextOverflow,
        ),
        (
            400,
            says("Your request exceeded model token limit: 32000"),
            ContextOverflow,
        ),
        (
            400,
            says("prompt token count of 33000 exceeds the limit of 32000"),
            ContextOverflow,
        ),
        (
            400,
            says("input length and max_tokens exceed context limit: 30000 + 4000 > 32000"),
            ContextOverflow,
        ),
        (
            200,
            json!({ "error": { "message": "Slow down", "code": "429" } }),
            RateLimited,
        ),
        (
            200,
            json!({ "error": "Slow down", "status": 429 }),
            RateLimited,
        ),
        (
            429,
            json!({ "error": { "type": "insufficient_quota" } }),
            QuotaSpent,
        ),
        (402, says("Pay"), QuotaSpent),
        (401, says("Who?"), Authentication),
        (403, says("Not you"), Authentication),
        (400, json!([says("API key not valid.")]), Authentication),
        (404, says("No such model"), RequestRejected),
        (503, says("Loading model"), ServerError),
    ];
    for (status, body, kind) in cases {
        assert_eq!(
            failure(Reply::new(status, body.to_string())).kind(),
            Some(kind),
            "{body}"
        );
    }
}

#[test]
fn a_message_says_what_to_do() {
    for (reply, kind, advice) in [
        (
            Reply::new(400, "maximum context length"),
            ContextOverflow,
            "Send less",
        ),
        (Reply::new(429, ""), RateLimited, "Wait"),
        (
            Reply::new(401, "").then(Step::Break("reset")),
            Authentication,
            "API key",
        ),
        (Reply::none(Step::Break("Failed to fetch")), Network, "CORS"),
        (Reply::none(Step::Hang), Stalled, "Try again"),
        (Reply::ok(DONE), ServerError, "empty"),
        (Reply::ok("{\"choices\":[]}"), InvalidResponse, "address"),
    ] {
        let error = failure(reply);
        assert_eq!(error.kind(), Some(kind));
        assert!(error.to_string().contains(advice), "{error}");
    }
}

#[test]
fn the_key_is_in_no_error() {
    const KEY: &str = "sk-Secret/4711";
    let quoted = shapes(&format!("bad key {KEY}, I said {KEY}"));
    let bodies = quoted.iter().flat_map(places).chain([
        KEY.into(),
        format!("data: {KEY}\n\n"),
        // Where the quotation is cut off.
        "x".repeat(1990) + KEY,
    ]);
    let mut replies: Vec<_> = bodies
        .flat_map(|body| [200, 401].map(|status| Reply::new(status, &body)))
        .collect();
    replies.push(Reply::none(Step::Break(
        "refused the header sk-Secret/4711",
    )));
    for options in [
        json!({ "apiKey": KEY }),
        json!({ "headers": { "Api-Key": KEY } }),
        json!({ "baseURL": format!("http://model.test/v1?key={KEY}") }),
    ] {
        for reply in &replies {
            let error = Server::with(options.clone(), [reply.clone()])
                .stream()
                .unwrap_err();
            let everything = format!("{error:?}").to_lowercase();
            assert!(!everything.contains("sk-sec"), "{everything}");
        }
    }
}
