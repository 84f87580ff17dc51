//! Goes through a value together with the schemas that each of its parts may fit.

use crate::base::value::Value;

/// How many references and combinations in a row are followed. A schema may refer to itself.
const MAX_HOPS: usize = 8;
/// How many alternatives one value may have before it is left as it is.
const MAX_ALTERNATIVES: usize = 256;

/// Is given a part of a value and its alternative schemas, and tells whether it has changed the part.
type Visit<'a> = &'a dyn Fn(&mut Value, &[&Value], &Value) -> bool;

/// Visits each part of `value` before the parts within it. The last argument of `visit` is the whole schema.
/// Tells whether anything was changed.
pub fn walk(value: &mut Value, schema: &Value, visit: Visit) -> bool {
    walk_within(value, &[schema], schema, visit)
}

/// The schemas that these refer to or combine. It is empty if there are too many.
pub(super) fn alternatives_of<'a>(schemas: &[&'a Value], root: &'a Value) -> Vec<&'a Value> {
    let mut alternatives = Vec::new();
    for schema in schemas {
        add_alternatives(schema, root, MAX_HOPS, &mut alternatives);
    }
    if alternatives.len() > MAX_ALTERNATIVES {
        alternatives.clear();
    }
    alternatives
}

fn walk_within(value: &mut Value, schemas: &[&Value], root: &Value, visit: Visit) -> bool {
    let alternatives = alternatives_of(schemas, root);
    if alternatives.is_empty() {
        return false;
    }
    let mut has_changed = visit(value, &alternatives, root);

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
                has_changed |= walk_within(item, &schemas, root, visit);
            }
        }
        Value::Record(fields) => {
            for (name, field) in fields.iter_mut() {
                let schemas = inner(&|schema| match schema.field("properties").field(name) {
                    Value::Undefined => schema.field("additionalProperties"),
                    own => own,
                });
                has_changed |= walk_within(field, &schemas, root, visit);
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

pub fn allows_type_of(schema: &Value, value: &Value) -> bool {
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
