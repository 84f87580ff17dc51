//! What a chat consists of, as far as sync goes: a set of items, each of which is sent whole.

use std::{collections::HashSet, rc::Rc};

use serde::{Deserialize, Serialize};

use crate::{
    base::crc32,
    chat::{About, Deletes, Header, RowSet, RowType, SetRow, key_of},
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

/// An item's sort, its id, a checksum of its text, and a turn's or a note's place in the order. An erasure or a delete may
/// change a row's text, and never its id.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ItemMark(pub Sort, pub u64, pub u32, pub u64);

#[derive(Clone, Serialize, Deserialize)]
pub struct Item {
    pub mark: ItemMark,
    pub text: Rc<str>,
}

/// The content of one object.
#[derive(Clone, Serialize, Deserialize)]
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

    /// The others are records, which give way to later ones.
    pub fn is_of_log(&self) -> bool {
        matches!(self.0, Sort::Row | Sort::Turn)
    }

    /// A note's rank decides which of two notes stays, which is the one with the greater.
    pub fn rank(&self) -> (u64, u64) {
        (self.order(), self.id())
    }
}

impl Item {
    pub fn of_row(row: &SetRow) -> Self {
        Self {
            mark: ItemMark(Sort::Row, row.key(), crc32(row.text.as_bytes()), 0),
            text: row.text.clone(),
        }
    }

    /// A note that gets a later place counts as changed.
    pub fn of_note(text: Rc<str>, order: u64) -> Self {
        Self {
            mark: ItemMark(Sort::Note, key_of(&text), order as u32, order),
            text,
        }
    }
}

pub fn versions_of(items: &[Item]) -> HashSet<(u64, u32)> {
    items.iter().map(|item| item.mark.version()).collect()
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

/// A row that keeps this device on its branch is no item.
pub fn items_of(rows: &RowSet) -> Vec<Item> {
    rows.rows
        .iter()
        .filter(|row| !row.is_of_view())
        .map(Item::of_row)
        .collect()
}

/// The items for a chat's title and metadata.
pub fn about_items(about: &str) -> Vec<Item> {
    let item = |part: String| Item {
        mark: ItemMark(Sort::About, key_of(&part), 0, 0),
        text: part.into(),
    };
    About::parse(about).parts().map(item).collect()
}

/// The title and metadata that `items` add up to.
pub fn about_in(items: &[Item]) -> About {
    let mut about = About::default();
    of_sort(items, Sort::About).for_each(|item| about.join(About::parse(&item.text)));
    about
}

/// What `deletes` leave of the `items` of one copy of a chat.
///
/// A copy that still has something deleted is stale, which the caller may know already. Its summaries, its note and any
/// title from before the delete may repeat what was deleted, so those go too. `has_others` says that the chat has
/// messages beside these.
pub fn survivors(
    items: &[Item],
    deletes: &Deletes,
    mut is_stale: bool,
    has_others: bool,
) -> Vec<Item> {
    if deletes.is_empty() {
        return items.to_vec();
    }
    let (mut rows, is_live) = (rows_of(items, &"".into()), |item: &&Item| {
        !deletes.covers(item.mark.id())
    });
    let turns: Vec<_> = of_sort(items, Sort::Turn)
        .filter(is_live)
        .cloned()
        .collect();
    is_stale |= rows.remove_deleted(deletes) || turns.len() < of_sort(items, Sort::Turn).count();
    if rows.repeat_erasures(deletes) {
        rows.tidy();
    }
    let has_messages = has_others || rows.has_messages() || !turns.is_empty();
    if is_stale && !has_messages {
        return Vec::new();
    }
    rows.rows
        .retain(|row| !is_stale || !row.is(RowType::Summary));
    let is_outdated = |item: &Item| match item.mark.sort() {
        Sort::Note if Some(item.mark.order()) <= deletes.note => true,
        _ if deletes.has_revived(item.mark.id()) => false,
        Sort::Note => is_stale,
        _ => (is_stale || !has_messages) && About::parse(&item.text).clock() <= deletes.about,
    };
    let records = items
        .iter()
        .filter(|item| !item.mark.is_of_log() && is_live(item) && !is_outdated(item));
    items_of(&rows)
        .into_iter()
        .chain(turns)
        .chain(records.cloned())
        .collect()
}
