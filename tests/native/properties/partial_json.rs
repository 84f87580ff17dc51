//! The partial parser builds the same however its text is cut, and ends where a full parse does.

use chatkeep::{
    base::value::{Value, json},
    model::reply::{Builder, PartialJson},
};
use fastrand::Rng;

use crate::support::chunks::split;

#[derive(Debug, PartialEq)]
enum Step {
    Start(Option<String>, Value),
    Close,
}

#[derive(Default)]
struct Steps(Vec<Step>);

impl Builder for Steps {
    fn start(&mut self, key: Option<&str>, value: Value) {
        self.0.push(Step::Start(key.map(str::to_owned), value));
    }

    fn text(&mut self, more: &str) {
        let Some(Step::Start(_, Value::String(text))) = self.0.last_mut() else {
            panic!("text for no string");
        };
        *text = format!("{text}{more}").into();
    }

    fn close(&mut self) {
        self.0.push(Step::Close);
    }
}

impl Steps {
    fn walk(&mut self, key: Option<&str>, value: &Value) {
        match value {
            Value::Array(items) => {
                self.start(key, Value::Array(Vec::new()));
                items.iter().for_each(|item| self.walk(None, item));
            }
            Value::Record(fields) => {
                self.start(key, Value::Record(Default::default()));
                fields
                    .iter()
                    .for_each(|(key, field)| self.walk(Some(key), field));
            }
            scalar => return self.start(key, scalar.clone()),
        }
        self.close();
    }
}

/// Tells whether `text` is JSON.
pub fn check(text: &str, seed: u64) -> bool {
    let build = |pieces: Vec<&[char]>| {
        let (mut parser, mut steps) = (PartialJson::default(), Steps::default());
        for piece in pieces {
            parser.feed(&String::from_iter(piece), &mut steps);
        }
        // A number that stands alone ends only with what follows it.
        parser.feed(" ", &mut steps);
        steps.0
    };
    let chars: Vec<char> = text.chars().collect();
    let built = build(split(&chars, &mut Rng::with_seed(seed)));
    assert_eq!(built, build(vec![&chars]), "{text}");
    let Ok(value) = json::parse(text) else {
        return false;
    };
    let mut expected = Steps::default();
    expected.walk(None, &value);
    assert_eq!(built, expected.0, "{text}");
    true
}
