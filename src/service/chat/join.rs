//! Makes one file of any rows of a chat. The result depends on the set of rows alone, so joining
//! copies is commutative, associative and idempotent. An upgrade and an erasure are the same step.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use super::{Header, Link};
use crate::{
    base::{error::Result, value::Record},
    log::RowSet,
};

fn has_type(row: &Record, name: &str) -> bool {
    row.get("type").as_str() == Some(name)
}

/// The message that a row holds, or is about.
fn subject(row: &Record) -> Option<Rc<str>> {
    match row.get("type").as_str()? {
        "head" | "gap" | "erased" => None,
        "message" | "draft" | "queued" => row.get("id").string(),
        _ => row.get("message").string(),
    }
}

fn attachment_ids(row: &Record) -> impl Iterator<Item = Rc<str>> {
    row.get("attachments")
        .items()
        .iter()
        .filter_map(|file| file.field("id").string())
}

/// The messages that were erased, and the versions that `continue` or `restore` made of them in any copy.
pub fn erased_ids(set: &RowSet) -> HashSet<Rc<str>> {
    let rows = || set.rows.iter().map(|(_, row)| row);
    let gone = rows().filter(|row| has_type(row, "erased") || has_type(row, "gap"));
    let mut erased: HashSet<Rc<str>> = gone.filter_map(|row| row.get("id").string()).collect();
    let mut versions: Vec<_> = rows()
        .filter_map(|row| row.get("extends").string().zip(row.get("id").string()))
        .collect();
    while let Some(at) = versions.iter().position(|(base, _)| erased.contains(base)) {
        erased.insert(versions.swap_remove(at).1);
    }
    erased
}

/// Takes out all that was erased, and puts the rest in order. Gives the attachments that went with it.
pub fn tidy(set: &mut RowSet) -> Vec<Rc<str>> {
    let (erased, mut released) = (erased_ids(set), Vec::new());
    set.rows.retain_mut(|(_, row)| {
        let Some(id) = subject(row).filter(|id| erased.contains(id)) else {
            // An echo repeats the reasoning before it, and a summary anything that its writer had not seen erased.
            if row
                .get("parent")
                .as_str()
                .is_some_and(|parent| erased.contains(parent))
            {
                row.take("echo");
            }
            return !has_type(row, "summary")
                || row.get("erasures").count()
                    >= Some(erased.len() as u64).filter(|count| *count > 0);
        };
        released.extend(attachment_ids(row));
        let is_message = has_type(row, "message");
        *row = Record::new()
            .with("type", "gap")
            .with("id", id)
            .with("parent", row.get("parent").text());
        is_message
    });
    set.damaged.retain(|line| {
        let line = String::from_utf8_lossy(line);
        !erased.iter().any(|id| {
            line.contains("\"type\":\"summary\"")
                || ["id", "message"]
                    .iter()
                    .any(|key| line.contains(&format!("\"{key}\":\"{id}\"")))
        })
    });
    set.sort();
    if !released.is_empty() {
        let used: HashSet<Rc<str>> = set
            .rows
            .iter()
            .flat_map(|(_, row)| attachment_ids(row))
            .collect();
        released.retain(|id| !used.contains(id));
    }
    released
}

/// The file for a set that is [`tidy`], with the offsets that let it be read from its end.
pub fn to_file(set: RowSet, header: &Header) -> Result<Vec<u8>> {
    // Fields from a later release stay.
    let header = set
        .headers
        .first()
        .cloned()
        .unwrap_or_default()
        .overlay(header.to_record());
    let mut ends: HashMap<Rc<str>, u64> = HashMap::new();
    let (mut nearest, mut unmeasured, mut is_amended) = (None, None, false);
    set.into_file(&header, &mut |row, start| {
        if let Some(id) = unmeasured.take() {
            ends.entry(id).or_insert(start);
        }
        let is_head = has_type(&row, "head");
        let linked = row.get(if is_head { "id" } else { "parent" }).string();
        let far = linked.filter(|id| is_head || nearest.as_ref() != Some(id));
        if has_type(&row, "message") || has_type(&row, "gap") {
            unmeasured = row.get("id").string();
            // A repeat counts for nothing, so it is not the message that the next row means.
            nearest = unmeasured.clone().filter(|id| !ends.contains_key(id));
        }
        let before = far.and_then(|id| ends.get(&id).copied());
        is_amended |= has_type(&row, "annotate") || has_type(&row, "arguments");
        Link {
            id: None,
            before,
            is_amended,
        }
        .hint(row)
    })
}
