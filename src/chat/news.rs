//! Rows that were read from a service's file, on their way into the tree.

use super::{
    State,
    entry::{Row, VERSION},
};
use crate::{
    error::{Kind, Result},
    storage::{Damage, Line},
};

/// Nothing of the chat changes until the whole read has succeeded.
#[derive(Default)]
pub(super) struct NewRows {
    /// Each with its line and the offset of its end.
    rows: Vec<(u32, u64, Row)>,
    /// For a chat that has nothing yet. It is built as the slices come, so that no task is long.
    built: Option<State>,
    /// Set by the first row that is not damaged: why the file cannot be opened, if it cannot.
    format_problem: Option<Option<&'static str>>,
}

fn format_problem(first: &Row) -> Option<&'static str> {
    match first {
        Row::OfSession => Some("is a session's chat; open it with PersistentAIChatSession"),
        Row::Header { version, .. } if *version != Some(VERSION) => {
            Some("was written by a newer version of chatkeep; update the app to open it")
        }
        _ => None,
    }
}

impl NewRows {
    pub fn for_chat(is_empty: bool) -> Self {
        Self {
            built: is_empty.then(State::default),
            ..Self::default()
        }
    }

    pub fn add(&mut self, line: Line) {
        let row = Row::read(line.value);
        if !matches!(row, Row::Damaged(_)) {
            self.format_problem
                .get_or_insert_with(|| format_problem(&row));
        }
        match &mut self.built {
            Some(built) => built.add_row(line.number, line.end, row),
            None => self.rows.push((line.number, line.end, row)),
        }
    }

    /// For rows from the start of the file `name`. Tells whether there was one to go by.
    pub fn check_format(&self, name: &str) -> Result<bool> {
        match self.format_problem {
            Some(Some(problem)) => Err(Kind::WrongFormat.error(format!("{name} {problem}"))),
            verdict => Ok(verdict.is_some()),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.format_problem.is_none()
    }

    pub fn add_to(self, state: &mut State) {
        if let Some(built) = self.built {
            state.tree = built.tree;
            state.damage.extend(built.damage);
            if !built.session_id.is_empty() {
                state.session_id = built.session_id;
            }
        }
        for (line, end, row) in self.rows {
            state.add_row(line, end, row);
        }
    }
}

impl State {
    fn add_row(&mut self, line: u32, end: u64, row: Row) {
        let reason = match row {
            Row::Header { session_id, .. } => {
                self.session_id = session_id.unwrap_or(self.session_id.clone());
                return;
            }
            Row::Entry(entry, link) => {
                // If its parent's row is damaged, it goes on from the message before that one.
                let is_linked = link.is_none_or(|link| self.tree.move_head(link.id.as_deref()));
                if self.tree.apply(entry, end) && is_linked {
                    return;
                }
                "it refers to a message that is not in the file".to_owned()
            }
            Row::OfSession => "it is a row of a session".to_owned(),
            Row::Damaged(reason) => reason,
        };
        self.damage.push(Damage { line, reason });
    }
}
