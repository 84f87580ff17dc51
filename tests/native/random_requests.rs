//! Any conversation becomes a request that the strictest server takes, and loses nothing said.

use chatkeep::{
    base::{error::Result, value::Record},
    model::{Message, request::Endpoint},
};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::support::{plain_json, records};

pub fn made_valid(messages: Vec<Record>) -> Result<Json> {
    let messages = messages
        .into_iter()
        .map(Message::read)
        .collect::<Result<_>>()?;
    let valid = Endpoint::new("http://model.test/v1 m", &Record::new()).valid_messages(
        &mut chatkeep::model::Request {
            messages,
            ..Default::default()
        },
        true,
    );
    Ok(plain_json(
        &valid
            .into_iter()
            .map(Message::into_record)
            .collect::<Vec<_>>(),
    ))
}

fn says_something(content: &Json) -> bool {
    match content {
        Json::String(text) => !text.trim().is_empty(),
        Json::Array(parts) => parts
            .iter()
            .any(|part| part["type"] != "text" || says_something(&part["text"])),
        _ => false,
    }
}

/// What servers check, written without the library.
pub fn assert_valid(messages: &Json) {
    let (mut previous, mut awaited, mut ids) = ("", Vec::new(), Vec::new());
    for message in messages.as_array().unwrap() {
        let (role, content) = (message["role"].as_str().unwrap(), &message["content"]);
        let may_follow = match role {
            "system" | "developer" => previous.is_empty(),
            "user" => matches!(previous, "" | "system" | "developer" | "assistant"),
            "assistant" => matches!(previous, "user" | "tool"),
            _ => role == "tool",
        };
        assert!(
            may_follow && (role == "tool") != awaited.is_empty(),
            "{messages:#}"
        );
        assert!(content.is_string() || says_something(content), "{message}");
        if role == "tool" {
            assert_eq!(message["tool_call_id"], awaited.remove(0));
        } else if let Some(calls) = message.get("tool_calls") {
            assert!(role == "assistant" && *calls != json!([]));
            for call in calls.as_array().unwrap() {
                let (id, function) = (call["id"].as_str().unwrap(), &call["function"]);
                assert!(
                    (1..=40).contains(&id.len()) && !ids.contains(&id),
                    "{messages:#}"
                );
                let name = function["name"].as_str().unwrap();
                assert!((1..=64).contains(&name.len()) && call["type"] == "function");
                assert!(
                    name.bytes()
                        .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
                );
                let arguments: Json =
                    serde_json::from_str(function["arguments"].as_str().unwrap()).unwrap();
                assert!(arguments.is_object());
                ids.push(id);
                awaited.push(id);
            }
        } else {
            assert!(says_something(content), "{message}");
        }
        previous = role;
    }
    assert!(awaited.is_empty(), "{messages:#}");
}

fn random_message(rng: &mut Rng, words: &str) -> Json {
    let id = |rng: &mut Rng| {
        rng.choice([
            json!("a"),
            json!("b"),
            json!(""),
            json!(null),
            json!("é".repeat(50)),
        ])
        .unwrap()
    };
    let content = [
        json!(words),
        json!(words),
        json!([{ "type": "text", "text": words }, { "type": "image_url" }]),
        json!({ "odd": words }),
        json!(" "),
        json!(null),
        json!([]),
        json!([{ "type": "text", "text": "" }]),
    ];
    let role = rng.choice([
        "system",
        "developer",
        "user",
        "user",
        "assistant",
        "assistant",
        "assistant",
        "tool",
        "tool",
    ]);
    let mut message = json!({ "role": role, "content": rng.choice(content), "tool_call_id": id(rng), "name": "LOCAL", "reasoning_content": "LOCAL" });
    let call = |rng: &mut Rng| {
        let name = rng.choice([
            json!("f"),
            json!(""),
            json!(null),
            json!("a b.é"),
            json!("f".repeat(70)),
        ]);
        let arguments = rng.choice([
            json!("{}"),
            json!("{\"a"),
            json!("[]"),
            json!({ "a": 1 }),
            json!(null),
        ]);
        match rng.u8(..10) {
            0 => json!(null),
            _ => {
                json!({ "id": id(rng), "status": "LOCAL", "function": { "name": name, "arguments": arguments } })
            }
        }
    };
    if rng.bool() {
        message["tool_calls"] = (0..rng.usize(..4)).map(|_| call(rng)).collect();
    }
    message
}

#[test]
fn any_conversation_comes_out_valid() {
    let made_valid = |messages: Json| made_valid(records(messages)).unwrap();
    for seed in 0..2000 {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        let messages: Vec<_> = (0..rng.usize(..12))
            .map(|n| random_message(rng, &format!("<{n}>")))
            .collect();
        let sent = made_valid(json!(messages));
        assert_valid(&sent);
        let text = sent.to_string();
        assert!(!text.contains("LOCAL"), "{text}");
        for (n, message) in messages.iter().enumerate() {
            let count = |text: &str| text.matches(&format!("<{n}>")).count();
            let is_dropped_result = message["role"] == "tool" && count(&text) == 0;
            assert!(
                is_dropped_result || count(&text) == count(&message.to_string()),
                "{message}\n{text}"
            );
        }
        assert_eq!(made_valid(sent.clone()), sent);
    }
}
