//! A reply may have been cut, or under way, at an earlier export. Its longer form becomes a version of it.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use super::part::Part;
use crate::chat::Tree;

/// Comes between a message's id and the length of its longer text.
const SIGN: &str = "+length-";

/// Whether `id` is `exported`, or a longer form of it.
pub fn is_form_of(id: &str, exported: &str) -> bool {
    id.strip_prefix(exported)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(SIGN))
}

/// Gives each a new id, unless later messages were imported with its short form. Returns those by the old ids.
pub fn version_grown_messages(
    parts: &mut [(Option<Rc<str>>, Part)],
    known: &Tree,
) -> HashMap<Rc<str>, Rc<str>> {
    let imported = parts
        .iter()
        .filter(|(_, part)| known.knows(&part.message.id));
    let followed: HashSet<_> = imported.filter_map(|(parent, _)| parent.clone()).collect();
    let mut versions = HashMap::<Rc<str>, Rc<str>>::new();
    for (parent, Part { message, .. }) in parts {
        *parent = parent
            .take()
            .map(|id| versions.get(&id).cloned().unwrap_or(id));
        let has_grown = known.get(&message.id).is_some_and(|old| {
            message.content.len() > old.content.len() && message.content.starts_with(&*old.content)
        });
        if !has_grown {
            continue;
        }
        let version: Rc<str> = format!("{}{SIGN}{}", message.id, message.content.len()).into();
        if !followed.contains(&message.id) || known.knows(&version) {
            let old = std::mem::replace(&mut message.id, version.clone());
            message.details.set("extends", old.clone());
            versions.insert(old, version);
        }
    }
    versions
}
