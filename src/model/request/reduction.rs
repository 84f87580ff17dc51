//! What can be left out of earlier turns when a server refuses a request, whatever its words.

use std::collections::HashSet;

use super::history::{Item, Omitted, leave_out_files};
use crate::{
    base::value::Record,
    model::{Message, Role},
};

/// In the order in which they are tried: what costs the model least comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reduction {
    Attachments,
    /// Reasoning, signatures and ids of the server's own.
    Echoes,
    /// They are told as text.
    ToolRounds,
    /// They may be what a filter refused.
    UnansweredQuestions,
    OlderTurns,
    AllTurns,
}

pub const REDUCTIONS: [Reduction; 6] = [
    Reduction::Attachments,
    Reduction::Echoes,
    Reduction::ToolRounds,
    Reduction::UnansweredQuestions,
    Reduction::OlderTurns,
    Reduction::AllTurns,
];

impl Reduction {
    pub fn leaves_out_turns(self) -> bool {
        self >= Self::OlderTurns
    }

    /// Where it should end, for a request of `items` whose turn begins at `current`. `None` if it would
    /// change nothing.
    pub fn reach(self, items: &[Item], current: usize, has_summary: bool) -> Option<usize> {
        let earlier = || items.iter().filter(|(at, _)| *at < current);
        let has = |test: fn(&Message) -> bool| earlier().any(|(_, message)| test(message));
        match self {
            // Those of the turn's own results are optional too.
            Self::Attachments => items
                .iter()
                .rfind(|(at, message)| *at != current && !message.files.is_empty())
                .map(|(at, _)| at + 1),
            // These two are traits of a server, and come again with each turn.
            Self::Echoes => {
                has(|message| message.role == Role::Assistant && !message.extras.is_empty())
                    .then_some(usize::MAX)
            }
            Self::ToolRounds => {
                has(|message| message.role == Role::Tool || !message.calls.is_empty())
                    .then_some(usize::MAX)
            }
            Self::UnansweredQuestions => {
                (!unanswered(items, current).is_empty()).then_some(current)
            }
            Self::OlderTurns => {
                let questions: Vec<_> = earlier()
                    .filter(|(_, message)| message.role == Role::User)
                    .collect();
                questions
                    .get(questions.len() / 2)
                    .filter(|_| questions.len() > 1)
                    .map(|(at, _)| *at)
            }
            Self::AllTurns => (has_summary || has(|_| true)).then_some(current),
        }
    }

    pub fn apply(self, items: &mut Vec<Item>, reach: usize, current: usize, omitted: &mut Omitted) {
        let end = reach.min(current);
        let earlier = items
            .iter_mut()
            .take_while(|(at, _)| *at < end)
            .map(|(_, message)| message);
        match self {
            Self::Attachments => {
                let optional = items
                    .iter_mut()
                    .filter(|(at, _)| *at < reach && *at != current);
                optional.for_each(|(_, message)| leave_out_files(message, omitted));
            }
            Self::Echoes => earlier.for_each(drop_echo),
            Self::ToolRounds => earlier.for_each(|message| tell_as_text(message, omitted)),
            Self::UnansweredQuestions => {
                let unanswered = unanswered(items, end);
                omitted.turns += unanswered.len() as u64;
                items.retain(|(at, _)| !unanswered.contains(at));
            }
            Self::OlderTurns | Self::AllTurns => {
                let left_out = items.extract_if(.., |(at, _)| *at < end);
                omitted.turns += left_out
                    .filter(|(_, message)| message.role == Role::User)
                    .count() as u64;
            }
        }
    }
}

pub(super) fn drop_echo(message: &mut Message) {
    message.extras = Record::new();
    message
        .calls
        .iter_mut()
        .for_each(|call| call.extras = Record::new());
}

/// The questions before `end` that another follows at once.
fn unanswered(items: &[Item], end: usize) -> HashSet<usize> {
    let pairs = items.iter().zip(items.iter().skip(1));
    let is_unanswered = |((at, message), (_, next)): &(&Item, &Item)| {
        *at < end && message.role == Role::User && next.role == Role::User
    };
    pairs
        .filter(is_unanswered)
        .map(|((at, _), _)| *at)
        .collect()
}

fn tell_as_text(message: &mut Message, omitted: &mut Omitted) {
    if message.role == Role::Tool {
        leave_out_files(message, omitted);
        *message = Message::new(
            Role::Assistant,
            format!("[The tool's result: {}]", message.text()),
        );
    }
    tell_calls_as_text(message);
}

pub(super) fn tell_calls_as_text(message: &mut Message) {
    for call in std::mem::take(&mut message.calls) {
        drop_echo(message);
        message.add_line(&format!(
            "[Called the tool {} with {}]",
            call.name, call.arguments
        ));
    }
}
