//! Arguments that arrive as JSON text where the schema wants another type. Some servers send every value so.

use crate::base::value::{Record, Value, json, trim};

/// How many references and combinations in a row are followed. A schema may refer to itself.
const MAX_HOPS: usize = 8;
/// How many alternatives one value may have before it is left as it is.
const MAX_ALTERNATIVES: usize = 256;
/// Whole numbers from here on would lose digits.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// The arguments with each such text parsed, or `None` if there is none. The caller must still validate them.
pub fn parse_json_texts(arguments: &Record, schema: &Value) -> Option<Record> {
    let mut parsed = Value::from(arguments.clone());
    parse_within(&mut parsed, &[schema], schema).then(|| parsed.as_record().cloned())?
}

/// `schemas` are those that `value` may fit. Tells whether anything was parsed.
fn parse_within(value: &mut Value, schemas: &[&Value], root: &Value) -> bool {
    let mut alternatives = Vec::new();
    for schema in schemas {
        add_alternatives(schema, root, MAX_HOPS, &mut alternatives);
    }
    if alternatives.is_empty() || alternatives.len() > MAX_ALTERNATIVES {
        return false;
    }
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
    let mut has_changed = parsed.map(|parsed| *value = parsed).is_some();

    let inner = |pick: &dyn for<'a> Fn(&'a Value) -> &'a Value| -> Vec<&Value> {
        let picked = alternatives.iter().map(|schema| pick(schema));
        picked
            .filter(|schema| schema.as_record().is_some())
            .collect()
    };
    match value {
        Value::Array(items) => {
            for (at, item) in items.iter_mut().enumerate() {
                let schemas = inner(&|schema| {
                    schema
                        .field("prefixItems")
                        .items()
                        .get(at)
                        .unwrap_or(schema.field("items"))
                });
                has_changed |= parse_within(item, &schemas, root);
            }
        }
        Value::Record(fields) => {
            for (name, field) in fields.iter_mut() {
                let schemas = inner(&|schema| match schema.field("properties").field(name) {
                    Value::Undefined => schema.field("additionalProperties"),
                    own => own,
                });
                has_changed |= parse_within(field, &schemas, root);
            }
        }
        _ => {}
    }
    has_changed
}

/// Adds the schemas that `schema` refers to or combines, and itself if it says anything of its own.
fn add_alternatives<'a>(schema: &'a Value, root: &'a Value, hops: usize, all: &mut Vec<&'a Value>) {
    let pointer = schema
        .field("$ref")
        .as_str()
        .and_then(|path| path.strip_prefix('#'));
    let referred = pointer.map(|path| path.split('/').skip(1).fold(root, Value::field));
    let combined = ["anyOf", "oneOf", "allOf"]
        .into_iter()
        .flat_map(|key| schema.field(key).items());
    let others: Vec<_> = referred.into_iter().chain(combined).collect();
    if others.is_empty() || hops == 0 || !schema.field("type").is_undefined() {
        all.push(schema);
    }
    for other in others {
        if hops > 0 && all.len() <= MAX_ALTERNATIVES {
            add_alternatives(other, root, hops - 1, all);
        }
    }
}

fn allows_type_of(schema: &Value, value: &Value) -> bool {
    let name = match value {
        Value::Null if schema.field("nullable").is_true() => return true,
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        _ => "object",
    };
    let is_named = |named: &Value| {
        named.as_str() == Some(name) || (named.as_str() == Some("integer") && name == "number")
    };
    let is_alike = |listed: &Value| std::mem::discriminant(listed) == std::mem::discriminant(value);
    match (
        schema.field("type"),
        schema.field("enum"),
        schema.field("const"),
    ) {
        (Value::Undefined, Value::Undefined, Value::Undefined) => true,
        (Value::Undefined, listed, only) => listed.items().iter().chain([only]).any(is_alike),
        (Value::Array(names), ..) => names.iter().any(is_named),
        (named, ..) => is_named(named),
    }
}
