//! The fields of a plain object, in their order.

use std::borrow::Cow;

use super::Value;
use crate::base::sort_by;

type Field = (Cow<'static, str>, Value);

/// A list, not a map: rules look up a few known keys. If a key repeats the last one counts, as in
/// `JSON.parse`.
#[derive(Clone, Debug, Default)]
pub struct Record(Vec<Field>);

impl Record {
    pub fn new() -> Self {
        Self::default()
    }

    pub(super) fn with_room(fields: usize) -> Self {
        Self(Vec::with_capacity(fields))
    }

    /// Adds a field that is not there yet.
    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.0.push((key.into(), value.into()));
        self
    }

    pub fn with_some(self, key: &'static str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    /// Adds a field that was read from outside, without looking for an earlier one.
    pub fn push(&mut self, key: impl Into<Cow<'static, str>>, value: Value) {
        self.0.push((key.into(), value));
    }

    /// The field's value, or `undefined`.
    pub fn get(&self, key: &str) -> &Value {
        let field = self.0.iter().rfind(|(name, _)| name == key);
        field.map_or(&Value::Undefined, |(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        let field = self.0.iter_mut().rfind(|(name, _)| name == key);
        field.map(|(_, value)| value)
    }

    pub fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        match self.get_mut(key) {
            Some(slot) => *slot = value.into(),
            None => self.0.push((key.into(), value.into())),
        }
    }

    /// Removes the field and gives its value, or `undefined`.
    pub fn take(&mut self, key: &str) -> Value {
        let value = self.get_mut(key).map(std::mem::take);
        if value.is_some() {
            self.remove(&[key]);
        }
        value.unwrap_or_default()
    }

    pub fn remove(&mut self, keys: &[&str]) {
        self.0.retain(|(name, _)| !keys.contains(&name.as_ref()));
    }

    pub fn only(&self, keys: &[&str]) -> Self {
        self.select(keys, true)
    }

    pub fn without(&self, keys: &[&str]) -> Self {
        self.select(keys, false)
    }

    /// Lays `other` over these fields.
    pub fn overlay(mut self, other: Record) -> Self {
        if other.is_empty() {
            return self;
        }
        self.remove(&other.keys().collect::<Vec<_>>());
        self.0.extend(other.0);
        self
    }

    /// Takes over the fields of `later` that say something. Chunks repeat fields, or leave them blank.
    pub fn fill_from(&mut self, later: &Record) {
        // More than any server sends. Without a bound, a reply could make this quadratic.
        const MAX_FIELDS: usize = 64;
        for (key, value) in &later.0 {
            let has_room = self.0.len() < MAX_FIELDS;
            match self.get_mut(key) {
                _ if value.is_blank() => {}
                Some(slot) => *slot = value.clone(),
                None if has_room => self.0.push((key.clone(), value.clone())),
                None => {}
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(key, _)| key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_ref(), value))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Value)> {
        self.0.iter_mut().map(|(key, value)| (&**key, value))
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    fn select(&self, keys: &[&str], is_among: bool) -> Self {
        Self(
            self.0
                .iter()
                .filter(|(name, _)| keys.contains(&name.as_ref()) == is_among)
                .cloned()
                .collect(),
        )
    }

    fn sorted(&self) -> Vec<&Field> {
        let mut fields: Vec<_> = self.0.iter().collect();
        sort_by(&mut fields, |a, b| a.0.cmp(&b.0));
        fields
    }
}

/// The order of keys does not count.
impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        self.sorted() == other.sorted()
    }
}
