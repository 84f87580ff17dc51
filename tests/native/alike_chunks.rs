//! A chunk that is compared with the one before it gives just what parsing it would.

use chatkeep::{
    base::value::json,
    model::{openai::Stencil, reply::Event},
};
use fastrand::Rng;

use crate::support::{Reply, Server, chunks::DONE};

/// `@` stands for a piece of text, and `#` for padding.
const SHAPES: [&str; 14] = [
    r#"{"choices":[{"index":0,"delta":{"content":"@"}}]}"#,
    r#"{"choices": [{"delta": {"role": "assistant", "content" : "@", "tool_calls": []}}]}"#,
    r##"{"choices":[{"delta":{"content":"@"}}],"obfuscation":"#"}"##,
    r#"{"choices":[{"delta":{"content":null,"reasoning_content":"@"}}]}"#,
    r#"{"choices":[{"delta":{"reasoning":"@","reasoning_content":"a"}}]}"#,
    r#"{"choices":[{"delta":{"content":"@","refusal":"a"}}]}"#,
    r#"{"choices":[{"index":1,"delta":{"role":"assistant","content":"@"}}]}"#,
    r#"{"x":{"content":"@"},"choices":[{"delta":{"content":"a"}}]}"#,
    r#"{"x":{"content":"@"},"choices":[{"delta":{"cont\u0065nt":"a"}}]}"#,
    r#"{"choices":[{"delta":{"content":"@"},"message":{"content":"a"}}]}"#,
    r#"{"choices":[{"delta":{"content":"@"}},{"delta":{"content":"a"}}]}"#,
    r#"{"choices":[{"delta":{"thinking":"@"},"finish_reason":"stop"}],"usage":{"total_tokens":3}}"#,
    r#"{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"@"}}]}}]}"#,
    r#"{"choices":[{"delta":{"tool_calls":[{"id":"c","function":{"name":"t","arguments":"@"}}]}}]}"#,
];

const PIECES: [&str; 10] = [
    "a", "a", "", "{}", " é🌊", r"\n", r#"\""#, r"\\", r"\ud83c", r"\udf0a",
];
const FAULTY_PIECES: [&str; 4] = [
    r"\x",
    "\t",
    r#"a","error":"no"#,
    r#"a"}}],"error":"no","z":[{"z":{"z":""#,
];

fn outcome(chunks: Vec<String>) -> impl PartialEq + std::fmt::Debug {
    let body: String = chunks
        .iter()
        .map(|chunk| format!("data: {chunk}\n\n"))
        .collect();
    let server = Server::with(
        serde_json::json!({ "maxRetries": 0 }),
        [Reply::ok(body + DONE)],
    );
    let completion = server.stream().map(|mut completion| {
        completion.take("obfuscation");
        completion
    });
    (completion.map_err(|error| error.kind()), server.deltas())
}

#[test]
fn in_random_runs_of_each_shape() {
    for seed in 0..1500 {
        let (mut rng, mut chunks) = (Rng::with_seed(seed), Vec::new());
        for _ in 0..rng.usize(1..4) {
            let shape = rng.choice(SHAPES).unwrap();
            for _ in 0..rng.usize(1..8) {
                let mut piece = || match rng.u8(..40) {
                    0 => rng.choice(FAULTY_PIECES).unwrap(),
                    _ => rng.choice(PIECES).unwrap(),
                };
                chunks.push(shape.replace('@', piece()).replace('#', piece()));
            }
        }
        // Spaces in front make every chunk unlike the one before.
        let unalike = chunks
            .iter()
            .zip(1..)
            .map(|(chunk, n)| " ".repeat(n) + chunk);
        assert_eq!(
            outcome(chunks.clone()),
            outcome(unalike.collect()),
            "seed {seed}"
        );
    }
}

#[test]
fn and_the_usual_shapes_are_not_parsed() {
    for (shape, kind) in [
        (0, "content"),
        (1, "content"),
        (2, "content"),
        (3, "reasoning"),
        (12, "call"),
    ] {
        let with = |piece| SHAPES[shape].replace(['@', '#'], piece);
        let parsed = json::parse(&with("a")).unwrap();
        let stencil = Stencil::of(&with("a"), parsed.as_record().unwrap()).unwrap();
        let read = match stencil.read(&with("other")).unwrap().unwrap() {
            Event::Text(text) => ("content", text),
            Event::Reasoning(text) => ("reasoning", text),
            Event::Call(delta) => ("call", delta.call.arguments),
            _ => panic!("a stencil gives only deltas"),
        };
        assert_eq!(read, (kind, "other".into()));
    }
}
