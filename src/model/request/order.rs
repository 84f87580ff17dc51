//! The order of roles that the strictest chat templates insist on.

use crate::{
    base::value::Value,
    model::{Message, Role},
};

const BEFORE_OPENING: &str = "(The conversation begins.)";
const AFTER_RESULTS: &str = "(No answer.)";

/// Neighbouring messages of one role. The last has the calls, if any.
struct Neighbours {
    last: Message,
    earlier: Vec<Value>,
}

impl Neighbours {
    fn of(last: Message) -> Self {
        Self {
            last,
            earlier: Vec::new(),
        }
    }

    fn add(&mut self, message: Message) {
        self.earlier
            .push(std::mem::replace(&mut self.last, message).content);
    }

    fn merged(mut self) -> Message {
        if !self.earlier.is_empty() {
            self.earlier.push(std::mem::take(&mut self.last.content));
            self.last.join(self.earlier, "\n\n");
        }
        self.last
    }
}

/// One system message, then the user and the assistant in turn, with each call's results between.
pub fn alternate(messages: Vec<Message>) -> Vec<Message> {
    let mut system: Option<Neighbours> = None;
    let mut runs: Vec<Neighbours> = Vec::new();
    for message in messages {
        match (runs.last_mut(), message.role) {
            (_, Role::System | Role::Developer | Role::User) if message.is_blank() => {}
            (_, Role::System | Role::Developer) => match &mut system {
                Some(run) => run.add(message),
                None => system = Some(Neighbours::of(message)),
            },
            (Some(run), role) if run.last.role == role && role != Role::Tool => run.add(message),
            (None, Role::Assistant) => {
                runs.extend([Message::new(Role::User, BEFORE_OPENING), message].map(Neighbours::of))
            }
            (Some(run), Role::User) if run.last.role == Role::Tool => {
                runs.extend(
                    [Message::new(Role::Assistant, AFTER_RESULTS), message].map(Neighbours::of),
                );
            }
            _ => runs.push(Neighbours::of(message)),
        }
    }
    system
        .into_iter()
        .chain(runs)
        .map(Neighbours::merged)
        .collect()
}
