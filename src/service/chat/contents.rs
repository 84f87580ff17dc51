//! What the rows of a service's file come to.

use std::rc::Rc;

use super::{CallEvent, Entry, Header, Row, Tree, VERSION, join::tidy};
use crate::{
    base::{
        error::{Kind, Result},
        value::{Record, Value},
    },
    log::{Clock, Damage, Line, RowSet},
};

#[derive(Default)]
pub struct Contents {
    pub header: Option<Header>,
    pub tree: Tree,
    /// Of the last row.
    pub latest: Clock,
    pub damage: Vec<Damage>,
    /// Some row is before its place or there twice, so the rest is wrong until [`Self::sorted`].
    pub is_out_of_order: bool,
    /// The file is not as we would write it, so the next write rewrites it.
    pub is_untidy: bool,
    /// Set by the first row that is not damaged.
    is_of_session: Option<bool>,
}

impl Contents {
    pub fn add_line(&mut self, line: Line) {
        self.add_value(line.value, line.number, line.end);
    }

    /// `end` is an offset at or before which its line ends.
    pub fn add_value(&mut self, value: Result<Value, String>, line: u32, end: u64) {
        let problem = match value {
            Ok(Value::Record(row)) => self.add_row(&row, end).err(),
            Ok(_) => Some("it is not a JSON object".to_owned()),
            Err(reason) => Some(reason),
        };
        self.damage
            .extend(problem.map(|reason| Damage { line, reason }));
    }

    /// For a file that someone else put together. `end` is its length.
    pub fn sorted(mut rows: RowSet, damage: Vec<Damage>, end: u64) -> Self {
        let mut contents = Self {
            damage,
            ..Self::default()
        };
        tidy(&mut rows);
        let stamped = rows.rows.into_iter().map(|(clock, row)| clock.stamp(row));
        for row in rows.headers.into_iter().chain(stamped) {
            drop(contents.add_row(&row, end));
        }
        Self {
            is_out_of_order: false,
            is_untidy: true,
            ..contents
        }
    }

    /// Fails unless this release may read and add to the file `name`.
    pub fn check_format(&self, name: &str) -> Result<()> {
        let problem = match &self.header {
            _ if self.is_of_session == Some(true) => {
                "is a session's chat; open it with PersistentAIChatSession"
            }
            Some(header) if header.version > VERSION => {
                "was written by a newer version of chatkeep; update the app to open it"
            }
            _ => return Ok(()),
        };
        Err(Kind::WrongFormat.error(format!("{name} {problem}")))
    }

    /// The copy's name in its header, unless it has yet to be made or upgraded.
    pub fn copy(&self) -> Option<Rc<str>> {
        let current = self
            .header
            .as_ref()
            .filter(|header| header.version == VERSION);
        current.map(|header| header.copy.clone())
    }

    pub fn needs_rewrite(&self) -> bool {
        self.is_untidy || (self.is_of_session.is_some() && self.copy().is_none())
    }

    /// What an upgrade must add, since the calls of version 1 belong to the file that holds them.
    pub fn claims(&self) -> Vec<Entry> {
        let open = if self.copy().is_none() {
            self.tree.all_open_calls()
        } else {
            Vec::new()
        };
        open.iter()
            .filter(|call| !call.is_foreign)
            .map(|call| call.entry(CallEvent::Claimed))
            .collect()
    }

    fn add_row(&mut self, record: &Record, end: u64) -> Result<(), String> {
        let row = Row::of(record);
        if !matches!(row, Row::Damaged(_)) {
            self.is_of_session
                .get_or_insert(matches!(row, Row::OfSession));
        }
        if let Row::Header(header) = row {
            self.is_untidy |= self.latest.time > 0;
            self.header.get_or_insert(header);
            return Ok(());
        }
        let clock = Clock::of(record, &self.latest);
        self.is_out_of_order |= clock <= self.latest && clock.time > 0;
        self.latest = clock;
        match row {
            Row::Entry(entry, link) => {
                self.is_untidy |= self.tree.would_leave_erased_text(&entry);
                // If its parent's row is damaged, it goes on from the message before that one.
                let is_linked = link.is_none_or(|link| self.tree.move_head(link.id.as_deref()));
                match self.tree.apply(entry, &self.latest.by, end) && is_linked {
                    true => Ok(()),
                    false => Err("it refers to a message that is not in the file".to_owned()),
                }
            }
            Row::Header(_) | Row::Unknown => Ok(()),
            Row::OfSession => Err("it is a row of a session".to_owned()),
            Row::Damaged(reason) => Err(reason),
        }
    }

    /// The rows for `entries`, which come after the head, with the clock of the last.
    pub fn encode(&self, entries: &[Entry], now: f64, by: &Rc<str>) -> (Vec<Record>, Clock) {
        let (mut head, mut clock) = (self.tree.head(), self.latest.clone());
        let mut is_amended = false;
        let to_row = |entry: &Entry| {
            let mut link = match entry {
                Entry::Head(id) => self.tree.link(id.clone(), true),
                _ => self.tree.link(head.clone(), false),
            };
            is_amended |= matches!(entry, Entry::Amend(..));
            link.is_amended |= is_amended;
            head = entry.new_head().unwrap_or(head.take());
            clock = clock.next(now, by.clone());
            clock.stamp(entry.to_row(link))
        };
        (entries.iter().map(to_row).collect(), clock)
    }
}
