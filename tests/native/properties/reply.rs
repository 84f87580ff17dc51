//! Any body is a sound completion or a coded error, and the same one however it is cut.

use chatkeep::base::value::{Record, Value, json};
use fastrand::Rng;
use serde_json::json;

use crate::support::{Reply, Server, chunks::split};

/// Tells whether it was a completion.
pub fn check(status: u16, body: &[u8], seed: u64) -> bool {
    let read = |pieces: Vec<&[u8]>| {
        let server = Server::with(
            json!({ "maxRetries": 0 }),
            [Reply::in_pieces(status, pieces)],
        );
        let outcome = server.stream();
        match &outcome {
            Ok(completion) => check_completion(completion, &server),
            Err(error) => assert!(error.kind().unwrap().class_and_code().1.is_some()),
        }
        let outcome = outcome.map(|completion| json::stringify(&completion));
        (outcome.map_err(|error| error.to_string()), server.deltas())
    };
    let whole = read(vec![body]);
    assert_eq!(whole, read(split(body, &mut Rng::with_seed(seed))));
    whole.0.is_ok()
}

fn check_completion(completion: &Record, server: &Server) {
    let message = completion.get("choices").items()[0].field("message");
    assert_eq!(message.field("role").as_str(), Some("assistant"));
    for (key, is_reasoning) in [("content", false), ("reasoning_content", true)] {
        let text = message.field(key).as_str().unwrap_or_default();
        // Half an emoji at the very end is never shown.
        let unshown = text.strip_prefix(&server.shown(is_reasoning));
        assert!(matches!(unshown, Some("" | "\u{fffd}")), "{key}: {text}");
    }
    let mut ids = Vec::new();
    for call in message.field("tool_calls").items() {
        let (id, function) = (call.field("id").text().unwrap(), call.field("function"));
        assert!(!ids.contains(&id) && function.field("name").text().is_some());
        let arguments = json::parse(function.field("arguments").as_str().unwrap());
        assert!(matches!(arguments, Ok(Value::Record(_))));
        ids.push(id);
    }
}
