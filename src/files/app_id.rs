//! Which app's folder a store uses.

use std::rc::Rc;

use crate::base::{
    error::{Kind, Result},
    value::Value,
};

const MAX_LENGTH: usize = 64;

/// `sources` pairs each place that may name the app with what it holds. All that do must agree.
pub fn choose_app_id(sources: &[(&str, Value)]) -> Result<Rc<str>> {
    let mut chosen: Option<(&str, &str)> = None;
    for (source, value) in sources.iter().filter(|(_, value)| !value.is_nullish()) {
        let id = value.as_str().filter(|id| is_valid(id)).ok_or_else(|| {
            Kind::ScopeInvalid.error(format!(
                "{source} must be lower-case letters, digits and single hyphens, start with a \
                 letter, and have at most {MAX_LENGTH} characters"
            ))
        })?;
        let (first_source, first) = *chosen.get_or_insert((source, id));
        if first != id {
            return Err(Kind::ScopeMismatch.error(format!(
                "{first_source} names the app \"{first}\" but {source} names it \"{id}\""
            )));
        }
    }
    Ok(chosen.map_or("default", |(_, id)| id).into())
}

fn is_valid(id: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9'))
    };
    id.len() <= MAX_LENGTH
        && id.starts_with(|c: char| c.is_ascii_lowercase())
        && id.split('-').all(is_word)
}
