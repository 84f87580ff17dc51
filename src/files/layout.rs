//! Where a table and key live among an app's files.

use std::rc::Rc;

use crate::base::{
    error::{Kind, Result},
    hex_digest,
};

/// Holds our own records, one folder per table. It is not a table, so no key can collide with them.
pub const RECORDS: &str = ".chatkeep";

pub const KEY_SUFFIX: &str = ".key";

/// Whether Chromium, Firefox and WebKit all take it as a file name and list it back unchanged.
fn is_portable(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && name.len() <= 255 && !name.contains(['/', '\\', '\0'])
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Table(Rc<str>);

impl Table {
    pub fn named(name: &str) -> Result<Self> {
        // Some disks ignore case.
        let is_ours = name.eq_ignore_ascii_case(RECORDS) || name.starts_with(".chatkeep.");
        if !is_portable(name) || is_ours {
            return Err(Kind::BadInput.error(format!(
                "a table needs a name of 1 to 255 bytes with no slash, backslash or NUL, other than \
                 \".\", \"..\" and \"{RECORDS}\""
            )));
        }
        Ok(match name {
            "memories" => Self::memories(),
            name => Self(name.into()),
        })
    }

    /// A table in a folder of ours, which no caller can name.
    pub fn internal(path: &str) -> Self {
        Self(format!("{RECORDS}/{path}").into())
    }

    /// Makes a table without checking its name, which must be known to be valid.
    pub fn known(name: &'static str) -> Self {
        Self(name.into())
    }

    pub fn memories() -> Self {
        Self("memory".into())
    }

    /// Whether it is one of ours, which no caller can name.
    pub fn is_internal(&self) -> bool {
        self.0.contains('/')
    }

    pub fn name(&self) -> &str {
        match self.directory() {
            "memory" => "memories",
            name => name,
        }
    }

    pub fn directory(&self) -> &str {
        &self.0
    }

    /// The folder of our own records about the table.
    pub fn records(&self) -> String {
        match self.is_internal() {
            true => format!("{}-records", self.0),
            false => format!("{RECORDS}/{}", self.0),
        }
    }

    /// Holds the `next` files of keys that are their own file name.
    pub(super) fn staging(&self) -> String {
        format!("{}/next", self.records())
    }
}

/// What a file is for. It is the same for a key's value and for the files that are renamed to that.
#[cfg(any(feature = "sealing", feature = "sync"))]
pub(super) fn place_of(path: &str) -> String {
    let is_records = |folder: &str| {
        let below = folder
            .strip_prefix(RECORDS)
            .and_then(|rest| rest.strip_prefix('/'));
        below.is_some_and(|below| !below.contains('/') || below.ends_with("-records"))
    };
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    if is_records(folder) {
        let stem = [".value", ".next", ".first"]
            .into_iter()
            .find_map(|end| path.strip_suffix(end));
        return stem.unwrap_or(path).to_owned();
    }
    let records = match folder.strip_suffix("/next") {
        Some(records) if is_records(records) => records.to_owned(),
        _ => Table(folder.into()).records(),
    };
    format!("{records}/{}", hex_digest(name.as_bytes()))
}

/// The files of one key.
#[derive(Clone)]
pub struct Location {
    pub table: Table,
    pub key: String,
    /// The key's SHA-256, in hex.
    pub digest: String,
    pub value: String,
    /// A replacement for the value. It is whole if the value is missing or empty.
    pub next: String,
    /// A first value, or one that follows an empty one, while it is written.
    pub first: String,
    /// Holds the key, if that could not be the file's name.
    pub key_file: Option<String>,
}

impl Location {
    pub fn of(table: &Table, key: &str) -> Result<Self> {
        if key.is_empty() {
            return Err(Kind::BadInput.error("a key must not be empty"));
        }
        let digest = hex_digest(key.as_bytes());
        let base = format!("{}/{digest}", table.records());
        let (value, next, key_file) = match is_portable(key) {
            true => (
                format!("{}/{key}", table.directory()),
                format!("{}/{key}", table.staging()),
                None,
            ),
            false => (
                format!("{base}.value"),
                format!("{base}.next"),
                Some(format!("{base}{KEY_SUFFIX}")),
            ),
        };
        Ok(Self {
            table: table.clone(),
            key: key.to_owned(),
            value,
            next,
            first: format!("{base}.first"),
            key_file,
            digest,
        })
    }
}

/// How `get` reads a value, going by the key's extension.
#[derive(Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    JsonLines,
    Text,
}

impl Format {
    pub fn of(key: &str) -> Self {
        let extension = key.rsplit_once('.').map(|(_, e)| e.to_ascii_lowercase());
        match extension.as_deref() {
            Some("json") => Self::Json,
            Some("jsonl" | "ndjson") => Self::JsonLines,
            _ => Self::Text,
        }
    }
}
