//! What a chat consists of, as far as sync goes: a set of items, each of which is sent whole.

use std::{collections::BTreeSet, rc::Rc};

use serde::{Deserialize, Serialize};

use crate::{
    base::{crc32, number_digest, value::json},
    chat::{About, Header, RowSet, SetRow},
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
            mark: ItemMark(
                sort,
                number_digest(text.as_bytes()).wrapping_add(repeat),
                0,
                0,
            ),
            text: text.into(),
        }
    }

    pub fn of_row(row: &SetRow) -> Self {
        let subject = row
            .id
            .as_deref()
            .or(row.target.as_deref())
            .unwrap_or_default();
        let id = number_digest(format!("{} {} {subject}", row.clock.time, row.clock.by).as_bytes());
        Self {
            mark: ItemMark(Sort::Row, id, crc32(row.text.as_bytes()), 0),
            text: row.text.clone(),
        }
    }
}

pub fn size_of<'a>(items: impl IntoIterator<Item = &'a Item>) -> usize {
    items.into_iter().map(|item| item.text.len()).sum()
}

pub fn of_sort(items: &[Item], sort: Sort) -> impl Iterator<Item = &Item> {
    items.iter().filter(move |item| item.mark.sort() == sort)
}

pub fn has_sort(items: &[Item], sort: Sort) -> bool {
    of_sort(items, sort).next().is_some()
}

pub fn rows_of(items: &[Item], session_id: &Rc<str>) -> RowSet {
    let mut rows = RowSet::default();
    rows.add(Header::new(session_id.clone(), "".into()).to_record());
    of_sort(items, Sort::Row).for_each(|item| rows.add_text(&item.text));
    rows
}

pub fn items_of(rows: &RowSet) -> Vec<Item> {
    rows.rows.iter().map(Item::of_row).collect()
}

/// The ids of the attachments that the rows among `items` name.
pub fn attachments_in(items: &[Item]) -> BTreeSet<Rc<str>> {
    rows_of(items, &"".into()).attachments()
}

/// The items for a chat's title, metadata and memory note.
pub fn records_of(about: About, note: Option<Rc<str>>) -> Vec<Item> {
    let parts = about
        .parts()
        .map(|part| Item::of_text(Sort::About, &json::stringify(&part.to_record()), 0));
    parts
        .chain(note.map(|note| Item::of_text(Sort::Note, &note, 0)))
        .collect()
}

/// The title and metadata that `items` add up to.
pub fn about_in(items: &[Item]) -> About {
    let mut about = About::default();
    of_sort(items, Sort::About).for_each(|item| about.join(About::parse(&item.text)));
    about
}

/// What a delete leaves of the items that its device had not seen, beside those that are `kept` as they are.
/// Nothing in it leads to what was deleted, or repeats it.
pub fn survivors(unseen: &[Item], kept: &[Item]) -> Vec<Item> {
    let mut rows = rows_of(unseen, &"".into());
    if !rows.cut_loose(&rows_of(kept, &"".into()))
        && !has_sort(unseen, Sort::Turn)
        && !has_sort(kept, Sort::Turn)
    {
        return Vec::new();
    }
    let rest = unseen
        .iter()
        .filter(|item| matches!(item.mark.sort(), Sort::Turn | Sort::About));
    items_of(&rows).into_iter().chain(rest.cloned()).collect()
}
