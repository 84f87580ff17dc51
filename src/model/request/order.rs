//! The order of roles that the strictest chat templates insist on.

use super::pairing::{is_blank, join};
use crate::{
    base::value::{Record, Value},
    model::request::plain,
};

const BEFORE_OPENING: &str = "(The conversation begins.)";
const AFTER_RESULTS: &str = "(No answer.)";

/// Neighbouring messages of one role. The last has the calls, if any.
struct Run {
    last: Record,
    contents: Vec<Value>,
}

fn role(message: &Record) -> &str {
    message.get("role").as_str().unwrap_or_default()
}

impl Run {
    fn of(message: Record) -> Self {
        Self {
            contents: vec![message.get("content").clone()],
            last: message,
        }
    }

    fn add(&mut self, message: Record) {
        self.contents.push(message.get("content").clone());
        self.last = message;
    }

    fn merged(mut self) -> Record {
        if self.contents.len() > 1 {
            self.contents.retain(|content| !is_blank(content));
            self.last.set("content", join(self.contents, "\n\n"));
        }
        self.last
    }
}

/// One system message, then the user and the assistant in turn, with each call's results between.
pub fn alternate(messages: Vec<Record>) -> Vec<Record> {
    let mut system: Option<Run> = None;
    let mut runs: Vec<Run> = Vec::new();
    for message in messages {
        let previous = runs.last().map(|run| role(&run.last));
        match (previous, role(&message)) {
            (_, "system" | "developer" | "user") if is_blank(message.get("content")) => {}
            (_, "system" | "developer") => match &mut system {
                Some(run) => run.add(message),
                None => system = Some(Run::of(message)),
            },
            (Some("user"), "user") | (Some("assistant"), "assistant") => {
                if let Some(run) = runs.last_mut() {
                    run.add(message);
                }
            }
            (None, "assistant") => {
                runs.extend([plain("user", BEFORE_OPENING), message].map(Run::of))
            }
            (Some("tool"), "user") => {
                runs.extend([plain("assistant", AFTER_RESULTS), message].map(Run::of))
            }
            _ => runs.push(Run::of(message)),
        }
    }
    system.into_iter().chain(runs).map(Run::merged).collect()
}
