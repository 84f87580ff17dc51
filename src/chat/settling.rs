//! The results of calls that never got one from their tool, and what a crash leaves to be tidied.

use std::rc::Rc;

use super::{Message, OpenCall, Outcome, Role, Tree};

const UNKNOWN: &str = "Error: the tool was started but its result never came, so the outcome is \
unknown. It may have taken effect. Check before calling it again.";
const CANCELLED: &str = "Error: the call was cancelled before it ran.";

impl OpenCall {
    /// Its result if it will not be run, or not again.
    pub fn abandoned(&self) -> (&'static str, Outcome) {
        match self.facts.started {
            Some(_) => (UNKNOWN, Outcome::Unknown),
            None => (CANCELLED, Outcome::Cancelled),
        }
    }

    /// Whether it is meant to go on after a reload.
    fn outlives_its_turn(&self) -> bool {
        self.facts.started.unwrap_or(self.facts.approval.is_some())
    }
}

pub fn denial(reason: Option<&str>) -> String {
    let reason = reason
        .map(|reason| format!(" Reason: {reason}"))
        .unwrap_or_default();
    format!("Error: the user denied this call, so it was not run.{reason}")
}

impl Tree {
    /// The messages that end a turn which nobody is running any more. They are the same in every tab,
    /// so they can be shown before they are written.
    pub fn leftovers(&self) -> Vec<Rc<Message>> {
        let (head, time) = match self.path().next_back() {
            Some(head) => (head.id.clone(), head.created_at),
            None => Default::default(),
        };
        let dead = self
            .open_calls()
            .into_iter()
            .filter(|call| !call.outlives_its_turn());
        let results = dead.enumerate().map(|(at, call)| {
            let (text, outcome) = call.abandoned();
            Message::with_id(format!("{head}-{at}").into(), Role::Tool, text.into(), time)
                .answering(call.id, Some(outcome))
        });
        let reply = self.draft.iter().map(|draft| Message {
            interrupted: Some(draft.reasoning.as_str().into()),
            ..Message::with_id(
                draft.id.clone(),
                Role::Assistant,
                draft.content.as_str().into(),
                draft.created_at,
            )
        });
        results.chain(reply).map(Rc::new).collect()
    }
}
