//! The order of a service's rows, which is the same in every copy of a chat.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::base::{short_digest, value::Record};

/// What a store says of itself.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Identity {
    /// The id tells this store from every other. It is empty until the store has one.
    pub id: Rc<str>,
    /// The store belongs to a remote.
    pub is_synced: bool,
}

/// The name with which one copy of a chat, in one store, signs its rows.
pub fn owner_id(store_id: &str, copy: &str) -> Rc<str> {
    short_digest(&format!("{store_id} {copy}")).into()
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
    /// The clock of a row that comes after this one.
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
