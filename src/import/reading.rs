//! Reading the fields of an export, which any app may leave out or write in another form.

use std::rc::Rc;

use crate::{
    base::{
        ports::Runtime,
        value::{Value, json},
    },
    chat::{Role, one_line},
};

/// Earlier than this, a number is taken for seconds: as milliseconds it would be before 1974.
const FIRST_MILLISECONDS: f64 = 1e11;

/// Reads the times of an export.
#[derive(Clone, Copy)]
pub struct Times<'a>(pub &'a dyn Runtime);

impl Times<'_> {
    /// From an ISO date, or from epoch seconds or milliseconds as a number or as text.
    pub fn read(self, time: &Value) -> Option<f64> {
        let text = time.as_str().map(str::trim);
        match time.number().or_else(|| text?.parse().ok()) {
            Some(time) if !time.is_finite() || time <= 0.0 => None,
            Some(time) if time < FIRST_MILLISECONDS => Some(time * 1000.0),
            Some(time) => Some(time),
            None => self.0.parse_date(text.filter(|text| !is_ambiguous(text))?),
        }
    }
}

/// The month of a date such as 01/02/2024 depends on who wrote it.
fn is_ambiguous(date: &str) -> bool {
    let rest = date.trim_start_matches(|c: char| c.is_ascii_digit());
    date.len() - rest.len() != 4 && rest.starts_with(['/', '.', '-', ','])
}

/// Apps write a role in any case. Fails with the cause for the report.
pub fn role_of(role: &Value) -> Result<Role, String> {
    if let Some(usual) = Role::named(role) {
        return Ok(usual);
    }
    let name = role.as_str().unwrap_or_default().trim();
    let known = match name.to_ascii_lowercase().as_str() {
        "human" => Some(Role::User),
        "function" => Some(Role::Tool),
        name => Role::named(&name.into()),
    };
    known.ok_or_else(|| match name {
        "" if role.as_str().is_some() || role.is_nullish() => "it has no role".to_owned(),
        _ => format!(
            "its role is unknown: {}",
            one_line(&json::stringify(role), 40)
        ),
    })
}

/// The first of these fields that is given.
pub fn either<'a>(item: &'a Value, keys: &[&str]) -> &'a Value {
    let mut values = keys.iter().map(|key| item.field(key));
    values
        .find(|value| !value.is_blank())
        .unwrap_or(&Value::Undefined)
}

/// Empty if it is not text.
pub fn text_in<'a>(item: &'a Value, key: &str) -> &'a str {
    item.field(key).as_str().unwrap_or_default()
}

/// An id may be a number.
pub fn id_of(id: &Value) -> Option<Rc<str>> {
    id.text().or_else(|| Some(id.count()?.to_string().into()))
}

/// The pieces that have any text, as paragraphs.
pub fn paragraphs<'a>(pieces: impl IntoIterator<Item = Option<&'a str>>) -> String {
    pieces
        .into_iter()
        .flatten()
        .filter(|piece| !piece.trim().is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}
