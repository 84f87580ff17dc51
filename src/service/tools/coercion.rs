//! Arguments that arrive as JSON text where the schema wants another type. Some servers send every value so.

use crate::{
    base::value::{Record, Value, json, trim},
    model::schema::{allows_type_of, walk},
};

/// Whole numbers from here on would lose digits.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// The arguments with each such text parsed, or `None` if there is none. The caller must still validate them.
pub fn parse_json_texts(arguments: &Record, schema: &Value) -> Option<Record> {
    let mut parsed = Value::from(arguments.clone());
    walk(&mut parsed, schema, &|value, alternatives, _| {
        parse_text(value, alternatives)
    })
    .then(|| parsed.as_record().cloned())?
}

/// Tells whether the value was a text, and has been parsed.
fn parse_text(value: &mut Value, alternatives: &[&Value]) -> bool {
    let may_be = |value: &Value| {
        alternatives
            .iter()
            .any(|schema| allows_type_of(schema, value))
    };
    let parsed = value
        .as_str()
        .filter(|_| !may_be(value))
        .and_then(|text| json::parse(trim(text)).ok());
    let parsed = parsed.filter(|parsed| {
        may_be(parsed)
            && parsed
                .number()
                .is_none_or(|number| number.abs() <= MAX_SAFE_INTEGER)
    });
    parsed.map(|parsed| *value = parsed).is_some()
}
