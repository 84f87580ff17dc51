//! What a chat consists of, as far as sync goes: a set of items, each of which is sent whole.

use std::{
    collections::{BTreeSet, HashSet},
    rc::Rc,
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    base::{
        crc32,
        value::{Record, Value, json},
    },
    library::ChatCopy,
    log::{Clock, RowSet},
    service::chat::Header,
};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sort {
    /// Of a service.
    #[serde(rename = "r")]
    Row,
    /// Of a session: its rows, on a line each.
    #[serde(rename = "t")]
    Turn,
    /// The title, or one key of the metadata.
    #[serde(rename = "a")]
    About,
    #[serde(rename = "n")]
    Note,
}

/// An item's sort, its id, a checksum of its text, and a turn's place in the order. An erasure or a delete may
/// change a row's text, and never its id.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ItemMark(pub Sort, pub u64, pub u32, pub u64);

#[derive(Clone, Serialize, Deserialize)]
pub struct Item {
    pub mark: ItemMark,
    pub text: Rc<str>,
}

/// The content of one object.
#[derive(Serialize, Deserialize)]
pub struct Segment {
    pub name: Rc<str>,
    pub session_id: Rc<str>,
    pub items: Vec<Item>,
}

pub fn digest(bytes: &[u8]) -> u64 {
    Sha256::digest(bytes)
        .iter()
        .take(8)
        .fold(0, |digest, byte| digest << 8 | u64::from(*byte))
}

impl ItemMark {
    pub fn sort(&self) -> Sort {
        self.0
    }

    pub fn id(&self) -> u64 {
        self.1
    }

    pub fn version(&self) -> (u64, u32) {
        (self.1, self.2)
    }

    pub fn order(&self) -> u64 {
        self.3
    }

    /// The others give way to later values without a trace.
    pub fn is_of_log(&self) -> bool {
        matches!(self.0, Sort::Row | Sort::Turn)
    }
}

impl Item {
    /// `repeat` tells it from earlier ones with the same text.
    pub fn of_text(sort: Sort, text: &str, repeat: u64) -> Self {
        Self {
            mark: ItemMark(sort, digest(text.as_bytes()).wrapping_add(repeat), 0, 0),
            text: text.into(),
        }
    }

    pub fn of_row(clock: &Clock, row: &Record) -> Self {
        let subject = row
            .get("id")
            .as_str()
            .or(row.get("message").as_str())
            .unwrap_or_default();
        let id = digest(format!("{} {} {subject}", clock.time, clock.by).as_bytes());
        let text = json::stringify(&clock.stamp(row.clone()));
        Self {
            mark: ItemMark(Sort::Row, id, crc32(text.as_bytes()), 0),
            text: text.into(),
        }
    }

    pub fn value(&self) -> Value {
        json::parse(&self.text).unwrap_or_default()
    }
}

pub fn of_sort(items: &[Item], sort: Sort) -> impl Iterator<Item = &Item> {
    items.iter().filter(move |item| item.mark.sort() == sort)
}

pub fn rows_of(items: &[Item], session_id: &Rc<str>) -> RowSet {
    let mut rows = RowSet::default();
    rows.add(Header::new(session_id.clone(), "".into()).to_record());
    for item in of_sort(items, Sort::Row) {
        if let Value::Record(row) = item.value() {
            rows.add(row);
        }
    }
    rows
}

pub fn items_of(rows: &RowSet) -> Vec<Item> {
    rows.rows
        .iter()
        .map(|(clock, row)| Item::of_row(clock, row))
        .collect()
}

/// The rows that name attachments, and the ids of those.
pub fn attachments_in(items: &[Item]) -> (Vec<Item>, BTreeSet<Rc<str>>) {
    let naming: Vec<_> = of_sort(items, Sort::Row)
        .filter(|item| item.text.contains("\"attachments\":"))
        .cloned()
        .collect();
    let ids = ChatCopy::Service(rows_of(&naming, &"".into())).attachments();
    (naming, ids)
}

pub fn type_of(row: &Record) -> &str {
    row.get("type").as_str().unwrap_or_default()
}

/// What a delete leaves of the items that its device had not seen, beside those that are `kept` as they are.
/// Nothing in it leads to what was deleted, or repeats it.
pub fn survivors(unseen: &[Item], kept: &[Item]) -> Vec<Item> {
    let (mut rows, others) = (rows_of(unseen, &"".into()), rows_of(kept, &"".into()));
    let ids_of = |types: &[&str]| -> HashSet<Rc<str>> {
        let all = rows
            .rows
            .iter()
            .chain(&others.rows)
            .filter(|(_, row)| types.contains(&type_of(row)));
        all.filter_map(|(_, row)| row.get("id").string()).collect()
    };
    let (texts, places) = (
        ids_of(&["message", "queued", "draft"]),
        ids_of(&["message", "gap"]),
    );
    if texts.is_empty()
        && of_sort(unseen, Sort::Turn)
            .chain(of_sort(kept, Sort::Turn))
            .next()
            .is_none()
    {
        return Vec::new();
    }
    rows.rows.retain_mut(|(_, row)| {
        let is_gone =
            |key, ids: &HashSet<Rc<str>>| row.get(key).as_str().is_some_and(|id| !ids.contains(id));
        let stays = match type_of(row) {
            "summary" => false,
            "head" => !is_gone("id", &places),
            _ => !is_gone("message", &texts),
        };
        if is_gone("parent", &places) {
            row.set("parent", Value::Null);
            row.take("echo");
        }
        stays
    });
    let rest = unseen
        .iter()
        .filter(|item| matches!(item.mark.sort(), Sort::Turn | Sort::About));
    items_of(&rows).into_iter().chain(rest.cloned()).collect()
}
