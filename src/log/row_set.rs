//! A service's log as a set of rows in one order, which is what lets two copies be joined.

use std::{cmp::Ordering, rc::Rc};

use super::{Line, check_lines};
use crate::base::{
    error::{Error, Kind, Result},
    sort, sort_by,
    value::{Record, Value, is_text, json},
};

/// What the first row of a service's file has as its `format`.
pub const SERVICE_FORMAT: &str = "chatkeep-service";

/// `start` is the file's first bytes.
pub fn is_service_file(start: &[u8]) -> bool {
    let header = format!("{{\"format\":\"{SERVICE_FORMAT}\"");
    let start = String::from_utf8_lossy(start);
    start
        .lines()
        .find(|line| is_text(line))
        .is_some_and(|line| line.contains(&header))
}

/// A session must neither read nor add to a service's file.
pub fn refuse_service_file(start: &[u8]) -> Result<()> {
    match is_service_file(start) {
        true => Err(service_file()),
        false => Ok(()),
    }
}

pub fn service_file() -> Error {
    Kind::WrongFormat.error("this is a service's chat; open it with ChatService")
}

/// A row's place in the order: a hybrid logical clock, and the copy that wrote it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Clock {
    /// Epoch milliseconds, but always past every row that its writer had seen.
    pub time: u64,
    /// Empty for a row that is the same wherever it is made: an upgraded or imported one.
    pub by: Rc<str>,
}

impl Clock {
    /// For a row that comes after this one.
    pub fn next(&self, now: f64, by: Rc<str>) -> Self {
        /// The year 10000. A wild date must leave room for the rows after it.
        const LATEST: u64 = 253_402_300_800_000;
        Self {
            time: (now as u64).min(LATEST).max(self.time + 1),
            by,
        }
    }

    /// A row without one, as in version 1, gets it from the rows before it and from its own date. So
    /// copies that are upgraded apart agree on the rows that they share.
    pub fn of(row: &Record, previous: &Self) -> Self {
        let by = match row.get("by").as_str().unwrap_or_default() {
            same if *same == *previous.by => previous.by.clone(),
            other => other.into(),
        };
        match row.get("clock").count() {
            Some(time) => Self { time, by },
            None => previous.next(row.get("createdAt").number().unwrap_or_default(), by),
        }
    }

    pub fn stamp(&self, row: Record) -> Record {
        let by = Some(self.by.clone()).filter(|by| !by.is_empty());
        row.with("clock", self.time).with_some("by", by)
    }
}

/// The lines of one or more copies. Rows of unknown types are rows like any other.
#[derive(Default)]
pub struct RowSet {
    pub headers: Vec<Record>,
    pub rows: Vec<(Clock, Record)>,
    /// Lines that are not JSON objects. They are kept, since someone may want to mend them.
    pub damaged: Vec<Vec<u8>>,
    previous: Clock,
}

impl RowSet {
    pub fn add_line(&mut self, line: Line) {
        match line.value {
            Ok(Value::Record(row)) => self.add(row),
            _ => self.damaged.push(line.text.to_vec()),
        }
    }

    pub fn add(&mut self, mut row: Record) {
        if row.get("format").as_str() == Some(SERVICE_FORMAT) {
            self.previous = Clock::default();
            return self.headers.push(row);
        }
        self.previous = Clock::of(&row, &self.previous);
        // `before` is an offset in one file, and so no part of the row.
        row.remove(&["clock", "by", "before", "amended"]);
        self.rows.push((self.previous.clone(), row));
    }

    pub fn extend(&mut self, other: Self) {
        self.headers.extend(other.headers);
        self.rows.extend(other.rows);
        self.damaged.extend(other.damaged);
    }

    /// Puts the rows in order, each once.
    pub fn sort(&mut self) {
        fn order((a, first): &(Clock, Record), (b, second): &(Clock, Record)) -> Ordering {
            a.cmp(b)
                .then_with(|| json::stringify(first).cmp(&json::stringify(second)))
        }
        sort_by(&mut self.rows, order);
        self.rows.dedup_by(|a, b| order(a, b).is_eq());
        sort(&mut self.damaged);
        self.damaged.dedup();
    }

    /// As a file. `finish` gets each row with the offset of its start, and may add to it.
    pub fn into_file(
        self,
        header: &Record,
        finish: &mut dyn FnMut(Record, u64) -> Record,
    ) -> Result<Vec<u8>> {
        check_lines((1 + self.damaged.len() + self.rows.len()) as u32)?;
        let mut file = json::stringify(header).into_bytes();
        file.push(b'\n');
        for line in self.damaged {
            file.extend(line);
            file.push(b'\n');
        }
        for (clock, row) in self.rows {
            let row = clock.stamp(finish(row, file.len() as u64));
            file.extend(json::stringify(&row).as_bytes());
            file.push(b'\n');
        }
        Ok(file)
    }
}
