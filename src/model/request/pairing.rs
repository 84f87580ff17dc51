//! Puts exactly one result right after each call.

use std::{collections::HashMap, rc::Rc};

use crate::{
    base::value::is_text,
    model::{Call, Message, Outcome, Role},
};

const NO_RESULT: &str = "Error: this call was cancelled, and its outcome is unknown.";

/// What becomes of a result that answers no call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Orphans {
    Drop,
    /// It is meant for the model, so a call is made up for it.
    GiveACall,
}

/// A message, and for each of its calls the results so far.
struct PairedRound(Message, Vec<Vec<Message>>);

/// Also drops assistant messages with nothing in them, and mends calls that a server could not parse.
pub fn pair_calls(messages: Vec<Message>, orphans: Orphans) -> Vec<Message> {
    let mut rounds: Vec<PairedRound> = Vec::new();
    // Ids repeat between rounds, so a result belongs to the latest message that has its id.
    let mut owners: HashMap<Rc<str>, usize> = HashMap::new();
    for message in messages {
        let round = if message.role == Role::Tool {
            let id = message.call_id.clone().unwrap_or_default();
            match owners.get(&id).and_then(|at| rounds.get_mut(*at)) {
                Some(owner) => {
                    owner.answer(&id, message);
                    continue;
                }
                None if orphans == Orphans::Drop => continue,
                None => {
                    let calls = vec![Call {
                        id,
                        ..Call::default()
                    }];
                    PairedRound(
                        Message {
                            calls,
                            ..Message::new(Role::Assistant, "")
                        },
                        vec![vec![message]],
                    )
                }
            }
        } else {
            let results = vec![Vec::new(); message.calls.len()];
            PairedRound(message, results)
        };
        owners.extend(
            round
                .0
                .calls
                .iter()
                .map(|call| (call.id.clone(), rounds.len())),
        );
        rounds.push(round);
    }
    let mut paired = Vec::with_capacity(rounds.len());
    rounds
        .into_iter()
        .for_each(|round| round.add_to(&mut paired));
    paired
}

impl PairedRound {
    /// Calls that share an id take its results in turn. Any more join the last one's.
    fn answer(&mut self, id: &str, result: Message) {
        let calls = || self.0.calls.iter().zip(&self.1);
        let unanswered = calls().position(|(call, results)| *call.id == *id && results.is_empty());
        let at = unanswered.or_else(|| calls().rposition(|(call, _)| *call.id == *id));
        if let Some(results) = at.and_then(|at| self.1.get_mut(at)) {
            results.push(result);
        }
    }

    fn add_to(self, paired: &mut Vec<Message>) {
        let Self(mut message, all_results) = self;
        let mut answers = Vec::with_capacity(all_results.len());
        for (call, results) in message.calls.iter_mut().zip(all_results) {
            if call.parse_arguments().is_err() || !is_text(&call.arguments) {
                call.arguments = "{}".into();
            }
            if call.name.is_empty() {
                call.name = "unknown".into();
            }
            let mut results = results.into_iter();
            let mut answer = results.next().unwrap_or_else(|| Message {
                outcome: Some(Outcome::Unknown),
                ..Message::new(Role::Tool, NO_RESULT)
            });
            let more: Vec<_> = results
                .map(|result| {
                    answer.files.extend(result.files);
                    result.content
                })
                .collect();
            if !more.is_empty() {
                answer.join(more, "\n");
            }
            answers.push(Message {
                call_id: Some(call.id.clone()),
                ..answer
            });
        }
        if message.role != Role::Assistant || !answers.is_empty() || !message.is_blank() {
            paired.push(message);
        }
        paired.append(&mut answers);
    }
}
