//! Reads a caller's options field by field, with errors that name the field.

use std::rc::Rc;

use crate::base::{
    error::{Error, Kind, Result},
    value::{Record, Value},
};

/// Each reader removes its field, and takes `undefined` for a missing one.
pub struct Fields {
    owner: &'static str,
    record: Record,
}

impl Fields {
    /// `owner` is what the caller knows the object as.
    pub fn of(owner: &'static str, value: Value) -> Result<Self> {
        match value.into_record()? {
            Some(record) => Ok(Self { owner, record }),
            None => Err(Kind::BadInput.error(format!("{owner} must be a plain object"))),
        }
    }

    /// For an object that may be left out.
    pub fn optional(owner: &'static str, value: Value) -> Result<Self> {
        match value {
            Value::Undefined => Self::of(owner, Record::new().into()),
            value => Self::of(owner, value),
        }
    }

    pub fn must_be(&self, key: &str, what: &str) -> Error {
        Kind::BadInput.error(format!("{}.{key} must be {what}", self.owner))
    }

    pub fn peek(&self, key: &str) -> &Value {
        self.record.get(key)
    }

    pub fn take(&mut self, key: &str) -> Value {
        self.record.take(key)
    }

    pub fn boolean(&mut self, key: &str) -> Result<Option<bool>> {
        match self.take(key) {
            Value::Undefined => Ok(None),
            Value::Bool(flag) => Ok(Some(flag)),
            _ => Err(self.must_be(key, "true or false")),
        }
    }

    pub fn string(&mut self, key: &str) -> Result<Option<Rc<str>>> {
        match self.take(key) {
            Value::Undefined => Ok(None),
            Value::String(string) => Ok(Some(string)),
            _ => Err(self.must_be(key, "a string")),
        }
    }

    pub fn text(&mut self, key: &str) -> Result<Option<Rc<str>>> {
        if self.peek(key).is_undefined() {
            self.take(key);
            return Ok(None);
        }
        self.required_text(key).map(Some)
    }

    pub fn required_text(&mut self, key: &str) -> Result<Rc<str>> {
        let text = self.take(key).text();
        text.ok_or_else(|| self.must_be(key, "a string that is not blank"))
    }

    pub fn positive(&mut self, key: &str) -> Result<Option<u64>> {
        match self.take(key) {
            Value::Undefined => Ok(None),
            count if count.count() > Some(0) => Ok(count.count()),
            _ => Err(self.must_be(key, "a whole number above 0")),
        }
    }

    pub fn function(&mut self, key: &str) -> Result<Option<Value>> {
        match self.take(key) {
            Value::Undefined => Ok(None),
            value if value.is_function() => Ok(Some(value)),
            _ => Err(self.must_be(key, "a function")),
        }
    }

    /// Refuses any field that was not read.
    pub fn finish(self) -> Result<()> {
        match self.record.keys().next() {
            Some(key) => {
                Err(Kind::BadInput.error(format!("{} has no field \"{key}\"", self.owner)))
            }
            None => Ok(()),
        }
    }

    /// The fields that were not read.
    pub fn rest(self) -> Record {
        self.record
    }
}
