//! One change to a conversation, which is kept whole or not at all.

use std::rc::Rc;

use super::{Role, Round, SessionRow};
use crate::{
    base::value::Record,
    session::message::{Assistant, Input, LOCAL_FIELDS},
};

#[derive(Clone, Debug)]
pub struct Turn {
    /// The pending calls that it answers.
    pub answers: Vec<Rc<str>>,
    pub timestamp: f64,
    pub(super) rows: Vec<SessionRow>,
    /// After `rows`: the text of `round`.
    pub(super) round_rows: Vec<SessionRow>,
    pub(super) round: Option<Round>,
    /// It holds the model's next words, so the rounds before it need not stay raw.
    pub(super) settles: bool,
}

/// What a new assistant row is stored with.
#[derive(Default)]
pub struct Author {
    pub name: Option<Rc<str>>,
    pub memory_excluded: bool,
}

impl Turn {
    /// A turn of just `input`, which may be empty.
    pub fn new(input: &Input, timestamp: f64) -> Self {
        let question = input.question.iter().map(|question| SessionRow {
            memory_excluded: input.memory_excluded,
            ..SessionRow::new(Role::User, question.clone(), timestamp)
        });
        let summaries = input.results.iter().filter_map(|result| {
            Some(SessionRow {
                name: result.name.clone(),
                status: result.status.clone(),
                ..SessionRow::new(Role::Tool, result.summary.clone()?, timestamp)
            })
        });
        Self {
            answers: input.answered_ids(),
            timestamp,
            rows: question.chain(summaries).collect(),
            round_rows: Vec::new(),
            round: None,
            settles: false,
        }
    }

    pub fn with_reply(mut self, reply: &Assistant, author: Author) -> Self {
        self.settles = true;
        let text = reply.text.clone().map(|text| SessionRow {
            name: author.name,
            memory_excluded: author.memory_excluded,
            ..SessionRow::new(Role::Assistant, text, self.timestamp)
        });
        if reply.calls.is_empty() {
            self.rows.extend(text);
            return self;
        }
        let requests = reply.calls.iter();
        let requests = requests.map(|call| SessionRow::requested(call, self.timestamp));
        self.round_rows = text.into_iter().chain(requests).collect();
        let mut message = reply.message.clone();
        message.remove(LOCAL_FIELDS);
        self.round = Some(Round {
            id: 0,
            message: Some(message),
            unanswered: reply.calls.iter().map(|call| call.id.clone()).collect(),
            results: Vec::new(),
            line: None,
        });
        self
    }

    /// Stores the state of the context window on the reply's last row.
    pub fn with_window(mut self, window: Option<Record>) -> Self {
        if let Some(last) = self.round_rows.last_mut().or(self.rows.last_mut()) {
            last.window = window;
        }
        self
    }

    /// A call that the app made itself, with its result. It stays raw until the model has seen it.
    pub fn exchange(call: &Assistant, result: Record, timestamp: f64) -> Self {
        let mut turn = Self::new(&Input::default(), timestamp).with_reply(call, Author::default());
        turn.settles = false;
        if let Some(round) = &mut turn.round {
            round.unanswered.clear();
            round.results.push(result);
        }
        turn
    }

    pub fn rows(&self) -> impl Iterator<Item = &SessionRow> {
        self.rows.iter().chain(&self.round_rows)
    }

    /// The calls that are pending after it.
    pub fn pending(&self) -> &[Rc<str>] {
        self.round.as_ref().map_or(&[], |round| &round.unanswered)
    }
}
