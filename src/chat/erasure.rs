//! Takes out of a set of rows all that was erased or deleted. The result depends on the rows alone, so
//! every copy of a chat comes to the same.

use std::{collections::HashSet, rc::Rc};

use super::{Deletes, RowSet, RowType, SetRow, key_of};
use crate::base::value::{Record, Value};

impl SetRow {
    /// The message that the row holds, or is about.
    fn subject(&self) -> Option<&Rc<str>> {
        match self.kind {
            Some(RowType::Head | RowType::Gap | RowType::Erased) => None,
            _ if self.holds_message() => self.id.as_ref(),
            _ => self.target.as_ref(),
        }
    }
}

/// Whether a line that cannot be parsed may hold text of this message. Rows have their ids before their text.
fn may_hold(line: &str, id: &str) -> bool {
    line.contains("\"type\":\"summary\"")
        || ["id", "message"]
            .iter()
            .any(|key| line.contains(&format!("\"{key}\":\"{id}\"")))
}

impl RowSet {
    /// The messages that were erased, and the versions that `continue` or `restore` made of them in any copy.
    pub fn erased_ids(&self) -> HashSet<Rc<str>> {
        let gone = self
            .rows
            .iter()
            .filter(|row| row.is(RowType::Erased) || row.is(RowType::Gap));
        self.with_versions(gone.filter_map(|row| row.id.clone()).collect())
    }

    /// Takes out all that was erased, and puts the rest in order.
    pub fn tidy(&mut self) {
        self.erase(&self.erased_ids());
        self.sort();
    }

    /// Erases the messages that a deleted copy of the chat had erased. Tells whether there were any.
    pub fn repeat_erasures(&mut self, deletes: &Deletes) -> bool {
        let held = self.rows.iter().filter(|row| row.holds_message());
        let ids = held.filter_map(|row| row.id.clone());
        let erased = self.with_versions(ids.filter(|id| deletes.has_erased(id)).collect());
        self.erase(&erased);
        !erased.is_empty()
    }

    /// Takes out the rows that `deletes` cover, and cuts the others loose from them, so that nothing leads to
    /// what was deleted or repeats it. Tells whether that changed anything.
    pub fn remove_deleted(&mut self, deletes: &Deletes) -> bool {
        let mut gone = HashSet::new();
        for row in &self.rows {
            if (row.is_node() || row.holds_message()) && deletes.covers(row.key()) {
                gone.extend(row.id.clone());
            }
            let named = [row.id.clone(), row.target.clone(), row.extends()];
            let named = named.into_iter().flatten();
            gone.extend(named.filter(|id| deletes.covers(key_of(id))));
        }
        let (gone, count, mut is_cut) = (self.with_versions(gone), self.rows.len(), false);
        self.rows.retain_mut(|row| {
            let is_gone = |id: Option<&Rc<str>>| id.is_some_and(|id| gone.contains(id));
            if deletes.covers(row.key()) || is_gone(row.id.as_ref()) || is_gone(row.subject()) {
                return false;
            }
            if is_gone(row.linked()) {
                is_cut = true;
                row.change(|row| {
                    row.set("parent", Value::Null);
                    row.take("echo");
                });
            }
            true
        });
        is_cut || self.rows.len() < count
    }

    pub fn has_messages(&self) -> bool {
        self.rows.iter().any(SetRow::holds_message)
    }

    /// Adds to `ids` the versions that `continue` or `restore` made of those messages, which repeat their text.
    fn with_versions(&self, mut ids: HashSet<Rc<str>>) -> HashSet<Rc<str>> {
        let rows = self.rows.iter().filter(|_| !ids.is_empty());
        let mut versions: Vec<_> = rows
            .filter_map(|row| row.extends().zip(row.id.clone()))
            .collect();
        while let Some(at) = versions.iter().position(|(base, _)| ids.contains(base)) {
            ids.insert(versions.swap_remove(at).1);
        }
        ids
    }

    fn erase(&mut self, erased: &HashSet<Rc<str>>) {
        if !erased.is_empty() {
            self.rows.retain_mut(|row| keep_without(row, erased));
            self.damaged.retain(|line| {
                let line: String = String::from_utf8_lossy(line).split_whitespace().collect();
                !erased.iter().any(|id| may_hold(&line, id))
            });
        }
    }
}

/// Leaves in `row` nothing of the messages that were `erased`. False if nothing at all is left of it.
fn keep_without(row: &mut SetRow, erased: &HashSet<Rc<str>>) -> bool {
    if let Some(id) = row.subject().filter(|id| erased.contains(*id)).cloned() {
        let (is_message, parent) = (row.is(RowType::Message), row.target.clone());
        let gap = Record::new()
            .with("type", "gap")
            .with("id", id)
            .with("parent", parent.filter(|id| !id.is_empty()));
        *row = SetRow::new(row.clock.clone(), gap);
        return is_message;
    }
    // An echo repeats the reasoning before it, and a summary anything that its writer had not seen erased.
    if row.linked().is_some_and(|parent| erased.contains(parent)) {
        row.change(|row| drop(row.take("echo")));
    }
    !row.is(RowType::Summary)
        || row.to_record().get("erasures").count() >= Some(erased.len() as u64)
}
