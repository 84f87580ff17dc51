//! The small record beside a chat: its title, the app's metadata, and where it was imported from.
//! Copies merge by key, and the later change wins.

use std::rc::Rc;

use serde::Deserialize;

use super::encode_row;
use crate::base::{
    error::Result,
    value::{Record, Value, json},
};

const METADATA: &str = "metadata";
/// When each key was last set or removed. A key without a time is older than all that have one.
const CLOCKS: &str = "clocks";

/// Metadata is spread over the keys `metadata.<key>`, and a key that was removed is `null`.
#[derive(Clone, Default)]
pub struct About(Vec<(String, u64, Value)>);

impl About {
    pub fn read(record: &Value) -> Self {
        let (mut about, clocks) = (Self::default(), record.field(CLOCKS));
        let mut add = |key: String, value: &Value| {
            let clock = clocks.field(&key).count().unwrap_or_default();
            about.put(key, clock, value.clone());
        };
        for (key, _) in clocks.fields() {
            add(key.to_owned(), &Value::Null);
        }
        for (key, value) in record
            .fields()
            .filter(|(key, _)| ![METADATA, CLOCKS].contains(key))
        {
            add(key.to_owned(), value);
        }
        for (key, value) in record.field(METADATA).fields() {
            add(format!("{METADATA}.{key}"), value);
        }
        about
    }

    /// Text that is not such a record counts as an empty one.
    pub fn parse(text: &str) -> Self {
        Self::read(&json::parse(text).unwrap_or_default())
    }

    /// The title alone, which is several times quicker than to parse the whole record.
    pub fn title_in(text: &str) -> Option<Rc<str>> {
        #[derive(Deserialize)]
        struct Titled {
            title: Rc<str>,
        }
        serde_json::from_str(text)
            .ok()
            .map(|Titled { title }| title)
    }

    /// The record as JSON, or no text at all if it is empty.
    pub fn to_text(&self) -> Result<String> {
        match self.0.is_empty() {
            true => Ok(String::new()),
            false => encode_row(&self.to_record()),
        }
    }

    pub fn get(&self, key: &str) -> &Value {
        let entry = self.0.iter().find(|(own, ..)| own == key);
        entry.map_or(&Value::Null, |(.., value)| value)
    }

    pub fn metadata(&self) -> Record {
        let mut metadata = Record::new();
        for (key, _, value) in self.0.iter().filter(|(.., value)| !value.is_nullish()) {
            if let Some((METADATA, key)) = key.split_once('.') {
                metadata.push(key.to_owned(), value.clone());
            }
        }
        metadata
    }

    /// Null removes the key.
    pub fn set(&mut self, key: &str, value: Value, now: f64) {
        let latest = self.clock().unwrap_or_default();
        self.put(key.to_owned(), (now as u64).max(latest + 1), value);
    }

    pub fn set_metadata(&mut self, changes: &Record, now: f64) {
        let given = changes.iter();
        for (key, value) in given.filter(|(_, value)| !matches!(value, Value::Undefined)) {
            self.set(&format!("{METADATA}.{key}"), value.clone(), now);
        }
    }

    pub fn join(&mut self, other: Self) {
        let rank = |clock: u64, value: &Value| (clock, json::stringify(value));
        for (key, clock, value) in other.0 {
            let own = self.0.iter().find(|(own, ..)| *own == key);
            if own.is_none_or(|(_, own_clock, own)| rank(*own_clock, own) < rank(clock, &value)) {
                self.put(key, clock, value);
            }
        }
    }

    /// Gives each key by itself, as the text of such a record.
    pub fn parts(self) -> impl Iterator<Item = String> {
        self.0
            .into_iter()
            .map(|part| json::stringify(&Self(vec![part]).to_record()))
    }

    /// Gives when the title or metadata was last changed, or `None` if there is neither.
    pub fn clock(&self) -> Option<u64> {
        self.0.iter().map(|(_, clock, _)| *clock).max()
    }

    pub fn to_record(&self) -> Record {
        let (mut record, mut clocks) = (Record::new(), Record::new());
        for (key, clock, value) in &self.0 {
            if *clock > 0 {
                clocks.push(key.clone(), (*clock).into());
            }
            if !value.is_nullish() && !matches!(key.split_once('.'), Some((METADATA, _))) {
                record.push(key.clone(), value.clone());
            }
        }
        let given = |part: Record| Some(part).filter(|part| !part.is_empty());
        record
            .with_some(METADATA, given(self.metadata()))
            .with_some(CLOCKS, given(clocks))
    }

    fn put(&mut self, key: String, clock: u64, value: Value) {
        match self.0.binary_search_by(|(own, ..)| own.cmp(&key)) {
            Ok(at) => drop(self.0.splice(at..=at, [(key, clock, value)])),
            Err(at) => self.0.insert(at, (key, clock, value)),
        }
    }
}
