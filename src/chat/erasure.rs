//! Takes out of a set of rows all that was erased or deleted. The result depends on the rows alone, so
//! every copy of a chat comes to the same.

use std::{collections::HashSet, rc::Rc};

use super::{RowSet, RowType, SetRow};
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
        let mut erased: HashSet<Rc<str>> = gone.filter_map(|row| row.id.clone()).collect();
        if erased.is_empty() {
            return erased;
        }
        let mut versions: Vec<_> = self
            .rows
            .iter()
            .filter_map(|row| row.extends().zip(row.id.clone()))
            .collect();
        while let Some(at) = versions.iter().position(|(base, _)| erased.contains(base)) {
            erased.insert(versions.swap_remove(at).1);
        }
        erased
    }

    /// Takes out all that was erased, and puts the rest in order.
    pub fn tidy(&mut self) {
        let erased = self.erased_ids();
        if !erased.is_empty() {
            self.rows.retain_mut(|row| keep_without(row, &erased));
            self.damaged.retain(|line| {
                let line: String = String::from_utf8_lossy(line).split_whitespace().collect();
                !erased.iter().any(|id| may_hold(&line, id))
            });
        }
        self.sort();
    }

    /// Cuts these rows loose from all that a delete has removed, which is every row but these and `kept`.
    /// Tells whether any message is left.
    pub fn cut_loose(&mut self, kept: &Self) -> bool {
        let ids_of = |is_wanted: fn(&SetRow) -> bool| -> HashSet<Rc<str>> {
            let rows = self
                .rows
                .iter()
                .chain(&kept.rows)
                .filter(|row| is_wanted(row));
            rows.filter_map(|row| row.id.clone()).collect()
        };
        let (texts, places) = (ids_of(SetRow::holds_message), ids_of(SetRow::is_node));
        self.rows.retain_mut(|row| {
            let has_lost_link = row.linked().is_some_and(|id| !places.contains(id));
            match row.kind {
                Some(RowType::Summary) => return false,
                Some(RowType::Head) => return !has_lost_link,
                _ if has_lost_link => row.change(|row| {
                    row.set("parent", Value::Null);
                    row.take("echo");
                }),
                _ => {}
            }
            row.holds_message() || row.subject().is_none_or(|id| texts.contains(id))
        });
        !texts.is_empty()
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
