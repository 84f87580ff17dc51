//! Adds rows from a file, or from the app, to a conversation. Damage is noted and never fatal.

use super::{Conversation, Role, Round, SessionRow, StoredRow};
use crate::chat::{
    Damage,
    session::{RawCalls, RawResult},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    File,
    /// Assigned to `ChatEntity.messages`. A row's line is its place in the array.
    App,
}

impl Conversation {
    /// Rows from the file go before any that are not saved yet, as they will in the file.
    pub fn extend(&mut self, rows: Vec<(u32, StoredRow)>, origin: Origin) {
        if rows.is_empty() {
            return;
        }
        let unsaved = self.rows.split_off(self.saved_count());
        self.rows.reserve(rows.len());
        // Another tab knows nothing of our rounds, so its rows do not touch them.
        let ours: Vec<_> = self.rounds.extract_if(.., |r| r.line.is_none()).collect();
        for (line, row) in rows {
            self.add(line, row, origin);
        }
        if !ours.is_empty() {
            self.rounds = ours;
        }
        self.rows.extend(unsaved);
        if origin == Origin::App {
            for round in &mut self.rounds {
                round.line = None;
            }
        }
    }

    fn add(&mut self, line: u32, row: StoredRow, origin: Origin) {
        match row {
            StoredRow::System(prompt) => drop(self.system.get_or_insert(prompt)),
            StoredRow::Text(row) => {
                self.pass_round(row.role, origin);
                self.rows.push(row);
            }
            StoredRow::Silence => self.pass_round(Role::Assistant, origin),
            StoredRow::Calls(calls) => self.add_calls(line, *calls),
            StoredRow::Result(result) => self.add_result(line, *result),
            StoredRow::Ignored => {}
            StoredRow::Damaged(reason) => self.report(line, reason),
        }
    }

    /// A row of text ends the wait for raw results.
    fn pass_round(&mut self, next: Role, origin: Origin) {
        // We answer a stored call with readable rows only, so those count as its results.
        if next == Role::User || origin == Origin::App {
            self.report_unanswered();
        }
        if next == Role::Assistant || !self.pending().is_empty() {
            self.rounds.clear();
        }
    }

    fn report_unanswered(&mut self) {
        let waiting = self.rounds.last().filter(|round| round.is_pending());
        if let Some((line, ids)) = waiting.and_then(|r| Some((r.line?, r.unanswered.join(", ")))) {
            self.report(line, format!("it has tool calls with no result: {ids}"));
        }
    }

    fn add_calls(&mut self, line: u32, calls: RawCalls) {
        self.report_unanswered();
        self.rounds.clear();
        let message = calls.message.map_err(|reason| self.report(line, reason));
        let round = self.open_round(Round {
            id: 0,
            message: message.ok(),
            unanswered: calls.valid_ids,
            results: Vec::new(),
            line: Some(line),
        });
        let rows = calls.rows.into_iter();
        self.rows
            .extend(rows.map(|row| SessionRow { round, ..row }));
    }

    fn add_result(&mut self, line: u32, result: RawResult) {
        let answered = self.rounds.last_mut().and_then(|round| {
            let mut unanswered = round.unanswered.iter();
            let at = unanswered.position(|id| Some(id) == result.id.as_ref())?;
            round.unanswered.remove(at);
            Some(round)
        });
        let round = answered.as_ref().map_or(0, |round| round.id);
        match (answered, result.message) {
            (Some(round), Some(message)) => round.results.push(message),
            (Some(round), None) => {
                round.message = None;
                self.report(line, "the tool result has no text".to_owned());
            }
            (None, _) => self.report(line, "the tool result answers no valid call".to_owned()),
        }
        let summary = result.summary.map(|row| SessionRow { round, ..row });
        self.rows.extend(summary);
    }

    fn report(&mut self, line: u32, reason: String) {
        self.damage.push(Damage { line, reason });
    }
}
