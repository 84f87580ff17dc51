//! A schema in the form that servers can enforce. They want every object closed and every field required, so an
//! optional field may be null there, and such a null is taken out of the reply again.

use super::walk::{allows_type_of, alternatives_of, walk};
use crate::base::value::{Record, Value, json};

/// Keywords that no strict server takes, and without which a schema would describe another shape.
const UNSUPPORTED: [&str; 12] = [
    "allOf",
    "not",
    "if",
    "dependentRequired",
    "dependentSchemas",
    "dependencies",
    "patternProperties",
    "propertyNames",
    "unevaluatedProperties",
    "prefixItems",
    "contains",
    "$dynamicRef",
];
/// Keywords that narrow a type. Strict servers differ in which of them they take.
const BOUNDS: [&str; 14] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "format",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
];
const KEPT: [&str; 5] = ["type", "enum", "const", "title", "description"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bounds {
    Keep,
    /// The model reads them in the description, and the server does not enforce them.
    Describe,
}

/// `None` if the schema has no such form, as when it has an object with any keys.
pub fn strict(schema: &Value, bounds: Bounds) -> Option<Value> {
    let is_object = schema.field("type").as_str() == Some("object");
    strict_node(schema, schema, bounds).filter(|_| is_object)
}

fn strict_node(schema: &Value, root: &Value, bounds: Bounds) -> Option<Value> {
    let given = schema.as_record()?;
    let has = |key: &str| !given.get(key).is_undefined();
    let inner = |schema: &Value| strict_node(schema, root, bounds);
    let says_type = ["type", "enum", "const", "anyOf", "oneOf", "$ref"]
        .into_iter()
        .any(has);
    if !says_type || UNSUPPORTED.into_iter().any(has) {
        return None;
    }
    if let Some(path) = given.get("$ref").as_str() {
        // Only the top and the definitions stay where they are.
        let steps: Vec<_> = path.split('/').collect();
        let stays = matches!(steps.as_slice(), ["#"] | ["#", "$defs" | "definitions", _]);
        return stays.then(|| given.only(&["$ref"]).into());
    }
    let mut node = with_bounds(given.only(&KEPT), given.only(&BOUNDS), bounds);
    let choices = given
        .get("anyOf")
        .items()
        .iter()
        .chain(given.get("oneOf").items());
    let choices = choices.map(inner).collect::<Option<Vec<_>>>()?;
    node = node.with_some("anyOf", Some(choices).filter(|choices| !choices.is_empty()));
    for key in ["$defs", "definitions"].into_iter().filter(|key| has(key)) {
        node.set(key, map_fields(given.get(key), &|_, schema| inner(schema))?);
    }
    let is_of_type = |name: &str| {
        let named = given.get("type");
        named.as_str() == Some(name) || named.items().contains(&name.into())
    };
    if is_of_type("array") {
        node.set("items", inner(given.get("items"))?);
    }
    if is_of_type("object") {
        // No value could fit both a closed object and closed alternatives with other keys.
        node.get("anyOf").is_undefined().then_some(())?;
        node = node.overlay(closed_object(schema, root, bounds)?);
    }
    Some(match given.get("nullable").is_true() {
        true => or_null(node.into()),
        false => node.into(),
    })
}

fn closed_object(schema: &Value, root: &Value, bounds: Bounds) -> Option<Record> {
    let (properties, required) = (schema.field("properties"), schema.field("required").items());
    let is_listed = |name: &Value| {
        !properties
            .field(name.as_str().unwrap_or_default())
            .is_undefined()
    };
    let has_fixed_keys = match schema.field("additionalProperties") {
        Value::Undefined => properties.fields().next().is_some(),
        others => *others == Value::Bool(false),
    };
    if !has_fixed_keys || !required.iter().all(is_listed) {
        return None;
    }
    let properties = map_fields(properties, &|name, schema| {
        let field = strict_node(schema, root, bounds)?;
        Some(
            match required.contains(&name.into()) || allows_null(schema, root) {
                true => field,
                false => or_null(field),
            },
        )
    })?;
    let names: Vec<Value> = properties.keys().map(Value::from).collect();
    let object = Record::new()
        .with("properties", properties)
        .with("required", names);
    Some(object.with("additionalProperties", false))
}

fn with_bounds(node: Record, given: Record, bounds: Bounds) -> Record {
    if bounds == Bounds::Keep || given.is_empty() {
        return node.overlay(given);
    }
    let description = node.get("description").as_str().unwrap_or_default();
    let description = format!("{description} {}", json::stringify(&given));
    node.overlay(Record::new().with("description", description.trim_start()))
}

fn map_fields(schemas: &Value, map: &dyn Fn(&str, &Value) -> Option<Value>) -> Option<Record> {
    let mut mapped = Record::new();
    for (name, schema) in schemas.fields() {
        mapped.push(name.to_owned(), map(name, schema)?);
    }
    Some(mapped)
}

fn or_null(schema: Value) -> Value {
    let null = Record::new().with("type", "null");
    Record::new()
        .with("anyOf", vec![schema, null.into()])
        .into()
}

fn allows_null(schema: &Value, root: &Value) -> bool {
    may_fit(&Value::Null, schema, root)
}

/// Goes by the value's type, and by any constants that the schema lists.
fn may_fit(value: &Value, schema: &Value, root: &Value) -> bool {
    let is_listed = |schema: &Value| match (schema.field("const"), schema.field("enum").items()) {
        (Value::Undefined, listed) => listed.is_empty() || listed.contains(value),
        (only, _) => only == value,
    };
    let alternatives = alternatives_of(&[schema], root);
    alternatives
        .iter()
        .any(|schema| allows_type_of(schema, value) && is_listed(schema))
}

/// Takes out each null that stands for an optional field which was left out.
pub fn drop_added_nulls(value: &mut Value, schema: &Value) {
    walk(value, schema, &|value, alternatives, root| {
        let Value::Record(fields) = value else {
            return false;
        };
        let mut shapes: Vec<_> = alternatives.to_vec();
        shapes.retain(|shape| may_be_shape_of(shape, fields, root));
        let is_added = |name: &str| {
            let is_optional =
                |shape: &&Value| !shape.field("required").items().contains(&name.into());
            let is_nullable =
                |shape: &&Value| allows_null(shape.field("properties").field(name), root);
            shapes.iter().any(is_optional) && !shapes.iter().any(is_nullable)
        };
        let mut kept = Record::new();
        for (name, field) in fields.iter_mut() {
            if *field != Value::Null || !is_added(name) {
                kept.push(name.to_owned(), std::mem::take(field));
            }
        }
        *fields = kept;
        true
    });
}

/// Tells apart the members of a union, by their keys, types and constants.
fn may_be_shape_of(shape: &Value, fields: &Record, root: &Value) -> bool {
    let properties = shape.field("properties");
    let fits = |(name, field): (&str, &Value)| match properties.field(name) {
        Value::Undefined => *field != Value::Null,
        schema => *field == Value::Null || may_fit(field, schema, root),
    };
    !properties.is_undefined() && fields.iter().all(fits)
}
