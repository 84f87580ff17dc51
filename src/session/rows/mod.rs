//! A session's chat in memory: the rows that people read, and the tool rounds that are still raw.
//!
//! The transcript, the model's history and the stored file are all views of the same rows.

mod loading;
mod turn;

use std::rc::Rc;

pub use crate::chat::session::{Role, SessionRow, StoredRow};
pub use loading::Origin;
pub use turn::{Author, Turn};

use crate::{
    activity::Bookmark,
    base::{
        error::{Kind, Result},
        value::Record,
    },
    chat::Damage,
    model::plain,
};

/// An assistant message with calls, and the results that it has had.
#[derive(Clone, Debug)]
struct Round {
    /// Rows that carry this id show the round as text.
    id: u32,
    /// `None` if it is damaged, and so can only be shown as text.
    message: Option<Record>,
    unanswered: Vec<Rc<str>>,
    results: Vec<Record>,
    /// The line of an older file that holds the raw message. We never store one ourselves.
    line: Option<u32>,
}

impl Round {
    fn is_pending(&self) -> bool {
        self.message.is_some() && !self.unanswered.is_empty()
    }
}

/// Who reads the model context.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// `history()` and requests. An answered round from an older file is settled.
    Session,
    /// `ChatEntity.messages`, which has no assistant names.
    Entity,
}

#[derive(Clone, Debug, Default)]
pub struct Conversation {
    /// The first system row.
    pub system: Option<Rc<str>>,
    rows: Vec<SessionRow>,
    /// How many rows at the end are not in the file.
    unsaved: usize,
    /// Oldest first. Only the last can be pending.
    rounds: Vec<Round>,
    rounds_opened: u32,
    damage: Vec<Damage>,
}

impl Conversation {
    pub fn rows(&self) -> &[SessionRow] {
        &self.rows
    }

    pub fn damage(&self) -> &[Damage] {
        &self.damage
    }

    /// The ids of the calls that the next turn must answer.
    pub fn pending(&self) -> &[Rc<str>] {
        match self.rounds.last() {
            Some(round) if round.is_pending() => &round.unanswered,
            _ => &[],
        }
    }

    pub fn transcript(&self) -> Vec<Record> {
        let shown = self.rows.iter().filter(|row| row.shown);
        shown.map(SessionRow::to_transcript).collect()
    }

    /// How many rows of the transcript are as they were at `mark`, and the rest. Moves the mark on.
    pub fn shown_since(&self, mark: &mut Bookmark, generation: u32) -> (usize, Vec<&SessionRow>) {
        let saved = self.rows.get(..self.saved_count()).unwrap_or_default();
        let text_at = |at| Some(&saved.get::<usize>(at)?.content);
        let (passed, unchanged) = mark.resume(generation, text_at);
        let settled = saved.iter().skip(passed).filter(|row| row.shown).count();
        mark.advance(saved.len(), unchanged + settled, text_at);
        (
            unchanged,
            self.rows
                .iter()
                .skip(passed)
                .filter(|row| row.shown)
                .collect(),
        )
    }

    /// The model context, after a system message if `system` is given.
    pub fn messages(&self, system: Option<Rc<str>>, view: View) -> Vec<Record> {
        let system = system.map(|prompt| plain("system", prompt));
        system
            .into_iter()
            .chain(self.messages_from(0, view))
            .collect()
    }

    /// How many rows at the start are each one message of the context, whatever the view.
    pub fn settled_count(&self) -> usize {
        let first_raw = self
            .rounds
            .first()
            .and_then(|round| self.rows.iter().position(|row| row.round >= round.id));
        first_raw.unwrap_or(self.rows.len())
    }

    /// `start` is at most [`Self::settled_count`].
    pub fn messages_from(&self, start: usize, view: View) -> Vec<Record> {
        let raw = |round: &Round| {
            let settled = view == View::Session && round.line.is_some() && !round.is_pending();
            let mut message = round.message.clone().filter(|_| !settled)?;
            if view == View::Entity {
                message.take("name");
            }
            Some([vec![message], round.results.clone()].concat())
        };
        let mut messages = Vec::new();
        let mut rounds: Vec<_> = self.rounds.iter().map(|r| (r, raw(r))).collect();
        for row in self.rows.iter().skip(start) {
            let at = rounds.binary_search_by_key(&row.round, |(round, _)| round.id);
            match at.ok().and_then(|at| rounds.get_mut(at)) {
                Some((round, Some(_))) if round.is_pending() => {}
                Some((_, Some(raw))) => messages.append(raw),
                _ => messages.push(row.to_message()),
            }
        }
        // A pending call goes last, next to its results, even if another tab's turn came since.
        messages.extend(rounds.pop().and_then(|(_, raw)| raw).unwrap_or_default());
        messages
    }

    /// Adds a turn that [`check_answers`] allowed.
    pub fn apply(&mut self, turn: Turn) {
        if turn.settles {
            self.rounds.clear();
        }
        let id = match turn.round {
            Some(round) => self.open_round(round),
            None => 0,
        };
        self.unsaved += turn.rows.len() + turn.round_rows.len();
        self.rows.extend(turn.rows);
        let round_rows = turn.round_rows.into_iter();
        self.rows
            .extend(round_rows.map(|row| SessionRow { round: id, ..row }));
    }

    /// Whether the pending calls are in the file, and so would be pending again after a reload.
    pub fn pending_is_stored(&self) -> bool {
        let last = self.rounds.last();
        last.is_some_and(|round| round.is_pending() && round.line.is_some())
    }

    pub fn unsaved(&self) -> &[SessionRow] {
        self.rows.get(self.saved_count()..).unwrap_or_default()
    }

    /// Notes that the unsaved rows were written, with `timestamp` on those that had none.
    pub fn mark_saved(&mut self, timestamp: f64) {
        let saved = self.saved_count();
        for row in self.rows.iter_mut().skip(saved) {
            row.stamp(timestamp);
        }
        self.unsaved = 0;
    }

    /// Keeps only what the file does not have, before that is read again.
    pub fn drop_saved(&mut self) {
        self.rows.drain(..self.saved_count());
        self.rounds.retain(|round| round.line.is_none());
        self.damage.clear();
    }

    /// For a chat that moves to another file.
    pub fn mark_all_unsaved(&mut self) {
        self.unsaved = self.rows.len();
        self.damage.clear();
        for round in &mut self.rounds {
            round.line = None;
        }
    }

    /// Takes over the saved rows of `old`, with their names and times, if these rows start with the
    /// same words. If not, they cannot go into the same file, and none counts as unsaved.
    pub fn continue_from(&mut self, old: &Self) -> bool {
        let saved = old.rows.get(..old.saved_count()).unwrap_or_default();
        let mut pairs = self.rows.iter().zip(saved);
        let continues = saved.len() <= self.rows.len() && pairs.all(|(a, b)| a.reads_as(b));
        self.damage.clone_from(&old.damage);
        self.unsaved = 0;
        if continues {
            self.unsaved = self.rows.len() - saved.len();
            for (row, saved) in self.rows.iter_mut().zip(saved) {
                *row = SessionRow {
                    round: row.round,
                    ..saved.clone()
                };
            }
        }
        continues
    }

    fn saved_count(&self) -> usize {
        self.rows.len() - self.unsaved
    }

    fn open_round(&mut self, round: Round) -> u32 {
        self.rounds_opened += 1;
        let id = self.rounds_opened;
        self.rounds.push(Round { id, ..round });
        id
    }
}

/// A turn must answer exactly the pending calls. `answers` has no repeats.
pub fn check_answers(pending: &[Rc<str>], answers: &[Rc<str>]) -> Result<()> {
    if let Some(id) = answers.iter().find(|id| !pending.contains(id)) {
        return Err(Kind::InvalidToolMessage.error(format!("no call with the id {id} is pending")));
    }
    if answers.len() < pending.len() {
        return Err(Kind::ToolResultRequired.error(format!(
            "send the results of all pending tool calls first, in one turn: {}",
            pending.join(", ")
        )));
    }
    Ok(())
}

/// The calls were kept, so their answer must be too.
pub fn check_retention(answers: &[Rc<str>], persist: bool) -> Result<()> {
    if !persist && !answers.is_empty() {
        let problem = "a pending tool call cannot be answered with persist: false";
        return Err(Kind::IncoherentPersistence.error(problem));
    }
    Ok(())
}
