//! Word of a change, for the listeners in every tab.

use std::rc::Rc;

use serde::Serialize;

use crate::files::Table;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Write,
    Append,
    Delete,
    TableDelete,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Notice<'a> {
    pub table_name: &'a str,
    pub file_name: Option<&'a str>,
    pub action: Action,
}

/// Hears each change once it is durable.
pub type Publish = Rc<dyn Fn(Notice)>;

impl Action {
    /// A store that says something else may have done anything.
    pub fn named(name: &str) -> Self {
        match name {
            "append" => Self::Append,
            "delete" => Self::Delete,
            "table-delete" => Self::TableDelete,
            _ => Self::Write,
        }
    }
}

impl<'a> Notice<'a> {
    pub(super) fn of(table: &'a Table, key: &'a str, action: Action) -> Self {
        Self {
            table_name: table.name(),
            file_name: Some(key),
            action,
        }
    }
}
