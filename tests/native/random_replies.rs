//! A known reply, sent with a random mix of servers' quirks, must come out as it went in.

use std::collections::VecDeque;

use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::support::{
    Reply, Server,
    chunks::{assert_calls, chunk, finish, message_of, split},
    json_of,
};

const SEEDS: u64 = 1500;

/// Stand for the halves of 🌊 until the JSON is text, so that a cut may fall between them.
const HALVES: [(char, &str); 2] = [('\u{f000}', "\\ud83c"), ('\u{f001}', "\\udf0a")];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Index {
    From(usize),
    AsText,
    Missing,
    Shared,
    FirstOnly,
    AllButFirst,
}

/// On which of a call's fragments its id or name comes.
#[derive(Clone, Copy, Debug, PartialEq)]
enum When {
    First,
    Always,
    Late,
    FromLateOn,
    Never,
}

impl When {
    fn is_late(self) -> bool {
        matches!(self, Self::Late | Self::FromLateOn)
    }
}

#[derive(Debug)]
struct CallQuirks {
    index: Index,
    id: When,
    shares_id: bool,
    name: When,
    /// What stands for an absent field, if anything does.
    blank: Option<Json>,
    starts_empty: bool,
    ends_empty: bool,
    interleaves: bool,
}

impl CallQuirks {
    fn pick(rng: &mut Rng) -> Self {
        use {Index::*, When::*};
        let mut quirks = Self {
            index: rng
                .choice([
                    From(0),
                    From(1),
                    From(7),
                    AsText,
                    Missing,
                    Shared,
                    FirstOnly,
                    AllButFirst,
                ])
                .unwrap(),
            id: rng
                .choice([First, Always, Late, FromLateOn, Never])
                .unwrap(),
            shares_id: rng.u8(..4) == 0,
            name: rng.choice([First, Always, Late, FromLateOn]).unwrap(),
            blank: rng
                .choice([None, Some(json!(null)), Some(json!(""))])
                .unwrap(),
            starts_empty: rng.bool(),
            ends_empty: rng.u8(..4) == 0,
            interleaves: false,
        };
        // Without an index, what follows a call's end could be its own late label or the next one's.
        quirks.ends_empty &=
            quirks.has_own_index() || !(quirks.id.is_late() || quirks.name.is_late());
        // No reader could sort fragments that have neither an index nor an id of their own.
        let has_own_id = quirks.id == Always && !quirks.shares_id && !quirks.name.is_late();
        quirks.interleaves = rng.bool() && (quirks.has_own_index() || has_own_id);
        quirks
    }

    fn has_own_index(&self) -> bool {
        matches!(self.index, Index::From(_) | Index::AsText)
    }

    fn fragments(&self, at: usize, call: &Json, rng: &mut Rng) -> VecDeque<Json> {
        let arguments = &call["arguments"];
        // Nor tell where one ends that has no arguments, if the next starts with nothing but its own.
        let may_be_blank =
            *arguments == json!({}) && (self.has_own_index() || !self.name.is_late());
        let mut pieces: Vec<Json> = match rng.u8(..6) {
            0..3 if may_be_blank => vec![json!("")],
            0 => vec![arguments.clone()],
            1 if !self.name.is_late() => pieces_of(&format!(" {arguments:#}"), rng),
            _ => pieces_of(&arguments.to_string(), rng),
        };
        pieces.splice(..0, self.starts_empty.then(|| json!("")));
        pieces.extend(self.ends_empty.then(|| json!("")));
        let id = if self.shares_id {
            json!("call_0")
        } else {
            json!(format!("call_{at}"))
        };
        let (late_id, late_name) = (rng.usize(..pieces.len()), rng.usize(..pieces.len()));
        let fragment = |(n, piece): (usize, Json)| {
            let is_due = |when, late| match when {
                When::First => n == 0,
                When::Always => true,
                When::Late => n == late,
                When::FromLateOn => n >= late,
                When::Never => false,
            };
            let index = match self.index {
                Index::From(first) => Some(json!(first + at)),
                Index::AsText => Some(json!(at.to_string())),
                Index::Missing => None,
                Index::Shared => Some(json!(0)),
                Index::FirstOnly => (n == 0).then(|| json!(at)),
                Index::AllButFirst => (n > 0).then(|| json!(at)),
            };
            let mut fragment = json!({ "function": { "arguments": piece } });
            let set = |object: &mut Json, key: &str, field: Option<Json>| {
                if let Some(field) = field.or(self.blank.clone()) {
                    object[key] = field;
                }
            };
            set(&mut fragment, "index", index);
            set(
                &mut fragment,
                "id",
                is_due(self.id, late_id).then(|| id.clone()),
            );
            set(&mut fragment, "type", (n == 0).then(|| json!("function")));
            set(
                &mut fragment["function"],
                "name",
                is_due(self.name, late_name).then(|| call["name"].clone()),
            );
            fragment
        };
        pieces.into_iter().enumerate().map(fragment).collect()
    }

    fn deltas(&self, calls: &[Json], rng: &mut Rng) -> Vec<Json> {
        let each = calls.iter().enumerate();
        let mut waiting: Vec<_> = each
            .map(|(at, call)| self.fragments(at, call, rng))
            .collect();
        let (mut fragments, mut begun) = (Vec::new(), 0);
        while let Some(first) = waiting.iter().position(|left| !left.is_empty()) {
            let at = if self.interleaves {
                rng.usize(first..=begun.min(calls.len() - 1))
            } else {
                first
            };
            begun = begun.max(at + 1);
            fragments.extend(waiting[at].pop_front());
        }
        let together = split(&fragments, rng).into_iter();
        together.map(|some| json!({ "tool_calls": some })).collect()
    }
}

fn pieces_of(text: &str, rng: &mut Rng) -> Vec<Json> {
    let halves = String::from_iter(HALVES.map(|(half, _)| half));
    let chars: Vec<char> = text.replace('🌊', &halves).chars().collect();
    split(&chars, rng)
        .into_iter()
        .map(|piece| json!(String::from_iter(piece)))
        .collect()
}

fn text_deltas(reasoning: &str, content: &str, rng: &mut Rng) -> Vec<Json> {
    let names = [
        "reasoning",
        "reasoning_content",
        "reasoning_text",
        "thinking",
        "details",
        "parts",
    ];
    let names = [(); 2].map(|()| rng.choice(names).unwrap());
    let mut deltas = Vec::new();
    for piece in pieces_of(reasoning, rng) {
        let fields = names.map(|name| match name {
            "details" => (
                "reasoning_details",
                json!([{ "type": "reasoning.text", "text": piece }]),
            ),
            "parts" => (
                "content",
                json!([{ "type": "thinking", "thinking": [{ "type": "text", "text": piece }] }]),
            ),
            name => (name, piece.clone()),
        });
        deltas.push(Json::from_iter(fields));
    }
    let is_refusal = rng.u8(..8) == 0;
    for piece in pieces_of(content, rng) {
        deltas.push(match rng.u8(..4) {
            _ if is_refusal => json!({ "refusal": piece }),
            0 => json!({ "content": [{ "type": "text", "text": piece }] }),
            _ => json!({ "content": piece }),
        });
    }
    deltas
}

/// Adds null fields, chunks that say nothing, the end and running totals.
fn chunks_of(deltas: Vec<Json>, has_reason: bool, usage: &Json, rng: &mut Rng) -> Vec<Json> {
    let (has_nulls, has_totals) = (rng.bool(), rng.bool());
    let mut chunks = Vec::new();
    for (count, mut delta) in deltas.into_iter().enumerate() {
        for key in [
            "role",
            "content",
            "refusal",
            "reasoning",
            "tool_calls",
            "function_call",
        ] {
            if has_nulls {
                delta
                    .as_object_mut()
                    .unwrap()
                    .entry(key)
                    .or_insert(Json::Null);
            }
        }
        let empty = [
            json!({}),
            json!({ "choices": [] }),
            json!({ "choices": [{ "index": 0 }] }),
        ];
        chunks.extend(empty.get(rng.usize(..30)).cloned());
        let mut chunk = chunk(delta);
        if has_totals {
            chunk["usage"] =
                json!({ "prompt_tokens": usage["prompt_tokens"], "completion_tokens": count });
        }
        chunks.push(chunk);
    }
    match (has_reason, rng.bool()) {
        (true, true) => chunks.push(finish("stop")),
        (true, false) => chunks.last_mut().unwrap()["choices"][0]["finish_reason"] = json!("stop"),
        _ => {}
    }
    match rng.u8(..3) {
        0 => chunks.push(json!({ "usage": usage })),
        1 => chunks.push(json!({ "choices": [], "x_groq": { "usage": usage } })),
        _ => chunks.last_mut().unwrap()["usage"] = usage.clone(),
    }
    chunks
}

fn framed(chunks: &[Json], has_done: bool, rng: &mut Rng) -> String {
    let field = rng.choice(["data: ", "data:"]).unwrap();
    let in_lines = rng.u8(..8) == 0;
    let texts = chunks.iter().map(|chunk| {
        if in_lines {
            format!("{chunk:#}")
        } else {
            chunk.to_string()
        }
    });
    let mut body = rng.choice(["", "", "\u{feff}"]).unwrap().to_owned();
    for text in texts.chain(has_done.then(|| "[DONE]".into())) {
        let before = [
            ": wait\n\n",
            ":\n",
            "id: 1\n",
            "event: message\n",
            "event: delta\n",
            "retry: 5\n\n",
            "event: ping\ndata: {}\n\n",
        ];
        let before = before.get(rng.usize(..20)).unwrap_or(&"");
        let event = format!(
            "{before}{field}{}\n\n",
            text.replace('\n', &format!("\n{field}"))
        );
        body += &event.replace('\n', rng.choice(["\n", "\r\n", "\r"]).unwrap());
    }
    if rng.u8(..4) == 0 {
        body.truncate(body.trim_end().len());
    }
    HALVES
        .iter()
        .fold(body, |body, (half, escape)| body.replace(*half, escape))
}

#[test]
fn any_mix_of_quirks_gives_the_same_reply() {
    let known_calls = [
        json!({ "name": "get_tide", "arguments": { "port": "North 🌊 {\"quay\\" } }),
        json!({ "name": "get_tide", "arguments": { "at": { "ports": [{}, { "n": 2 }] } } }),
        json!({ "name": "save_note", "arguments": { "text": "} {" } }),
        json!({ "name": "list_ports", "arguments": {} }),
    ];
    let usage = json!({ "prompt_tokens": 9, "completion_tokens": 500, "total_tokens": 509 });
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut calls = known_calls.to_vec();
        rng.shuffle(&mut calls);
        calls.truncate(rng.usize(..=4));
        let reasoning = rng.choice(["", "Hm, hm 🌊."]).unwrap();
        let content = if calls.is_empty() || rng.bool() {
            " Marée 🌊\n\n"
        } else {
            ""
        };
        let quirks = CallQuirks::pick(rng);
        let deltas = [
            text_deltas(reasoning, content, rng),
            quirks.deltas(&calls, rng),
        ]
        .concat();
        let (has_reason, has_done) = rng
            .choice([(true, true), (true, false), (false, true)])
            .unwrap();
        let body = framed(&chunks_of(deltas, has_reason, &usage, rng), has_done, rng);
        println!("seed {seed}: {quirks:?}");

        let tools = known_calls
            .iter()
            .map(|call| json!({ "function": { "name": call["name"] } }));
        // Only the tools on offer tell a second name without an id from a piece of the first.
        let needs_tools = !quirks.has_own_index() && quirks.id.is_late();
        let request =
            json!({ "tools": (needs_tools || rng.bool()).then(|| tools.collect::<Json>()) });
        let server = Server::new([Reply::in_pieces(200, split(body.as_bytes(), rng))]);
        let completion = json_of(&server.ask(request, true).unwrap());
        for (at, call) in calls.iter_mut().enumerate() {
            if quirks.id != When::Never && (at == 0 || !quirks.shares_id) {
                call["id"] = json!(format!("call_{at}"));
            }
        }
        assert_calls(&completion, &calls);
        let message = message_of(&completion);
        assert_eq!(message["content"], content);
        assert_eq!(
            message["reasoning_content"].as_str().unwrap_or_default(),
            reasoning
        );
        assert_eq!(
            [server.shown(false), server.shown(true)],
            [content, reasoning]
        );
        assert_eq!(completion["usage"], usage);
    }
}
