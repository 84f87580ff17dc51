//! An app's tables of keys and values: what `DBOPFS` does, under the right locks.

use std::{cell::RefCell, rc::Rc};

use crate::base::{
    Buffer,
    error::Result,
    ports::Runtime,
    task::{Jobs, Task},
};
use serde::Serialize;

use super::{
    Backend, Bytes, FileInfo, Guard, LogRules, Table,
    backend::BackendSlot,
    files::{ByteSink, Files},
    layout::{Location, RECORDS},
};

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
pub struct Change<'a> {
    pub table_name: &'a str,
    pub file_name: Option<&'a str>,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Removal {
    Removed,
    Absent,
    NotEmpty,
}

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

pub struct Tables {
    pub(super) files: Files,
    startup: Jobs<()>,
    opened: RefCell<Vec<Table>>,
    on_change: Box<dyn Fn(String, Change)>,
}

impl Tables {
    /// `start` gets the back end ready, or gives another to use instead: await
    /// [`Self::ready`] before any other use. `on_change` hears each change once it is durable, with
    /// the back end's scope. That of an internal table is followed by `#` and the table's name.
    pub fn new(
        backend: Rc<dyn Backend>,
        runtime: Rc<dyn Runtime>,
        logs: &'static dyn LogRules,
        start: Task<'static, Option<Rc<dyn Backend>>>,
        on_change: Box<dyn Fn(String, Change)>,
    ) -> Self {
        let (startup, backend) = (Jobs::new(()), BackendSlot::new(backend));
        let slot = backend.clone();
        let start = Box::pin(async move { start.await.map(|other| slot.settle(other)) });
        runtime.spawn(startup.background(start));
        Self {
            startup,
            files: Files {
                backend,
                runtime,
                logs,
            },
            opened: RefCell::default(),
            on_change,
        }
    }

    /// Fails with the reason why the store cannot be used.
    pub async fn ready(&self) -> Result<()> {
        self.startup.settled().await
    }

    pub fn runtime(&self) -> &dyn Runtime {
        self.files.runtime.as_ref()
    }

    pub fn scope(&self) -> String {
        self.files.backend.scope()
    }

    /// Hands the value to `sink` in slices, if there is one to take them. `None` if it is missing.
    pub async fn read(
        &self,
        table: &Table,
        key: &str,
        sink: Option<ByteSink<'_>>,
    ) -> Result<Option<FileInfo>> {
        let at = Location::of(table, key)?;
        let _lock = self.files.lock(&at).await?;
        let Some(file) = self.files.open(&at).await? else {
            return Ok(None);
        };
        if let Some(sink) = sink {
            file.read_from(0, sink).await?;
        }
        self.mark_opened(table);
        Ok(Some(FileInfo {
            size: file.committed.length,
            ..file.reader.info()
        }))
    }

    pub async fn write(&self, table: &Table, key: &str, bytes: &[u8], append: bool) -> Result<()> {
        let at = Location::of(table, key)?;
        let _outer = if append {
            None
        } else {
            self.before_change(&at).await?
        };
        let _lock = self.files.lock(&at).await?;
        if append {
            let file = self.files.open(&at).await?;
            self.files.append(&at, file, bytes).await?;
        } else {
            self.files.replace(&at, Bytes::Here(bytes), None).await?;
        }
        self.changed(
            &at,
            if append {
                Action::Append
            } else {
                Action::Write
            },
        );
        Ok(())
    }

    /// Writes it whole, unless the key has a value. Gives whether it did.
    pub async fn create(&self, table: &Table, key: &str, bytes: Bytes<'_>) -> Result<bool> {
        let at = Location::of(table, key)?;
        let _lock = self.files.lock(&at).await?;
        if self.files.exists(&at).await? {
            return Ok(false);
        }
        self.files.replace(&at, bytes, None).await?;
        self.changed(&at, Action::Write);
        Ok(true)
    }

    pub async fn read_all(&self, table: &Table, key: &str) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let mut collect = |slice: &[u8]| {
            bytes.extend_from_slice(slice);
            Ok(())
        };
        let found = self.read(table, key, Some(&mut collect)).await?;
        Ok(found.map(|_| bytes))
    }

    pub async fn read_buffer(&self, table: &Table, key: &str) -> Result<Option<Rc<dyn Buffer>>> {
        let at = Location::of(table, key)?;
        let _lock = self.files.lock(&at).await?;
        match self.files.open(&at).await? {
            Some(file) => file.reader.read_buffer(self.runtime()).await.map(Some),
            None => Ok(None),
        }
    }

    /// The size and time of a key's file as it is on disk, without reading it or waiting for its lock.
    pub async fn file_info(&self, table: &Table, key: &str) -> Result<Option<FileInfo>> {
        self.files.info(&Location::of(table, key)?).await
    }

    /// As [`Self::file_info`], for every key.
    pub async fn file_infos(&self, table: &Table) -> Result<Vec<(String, FileInfo)>> {
        let mut infos = self.files.backend.file_infos(table.directory()).await?;
        for key in self.files.keys_elsewhere(table).await? {
            infos.extend(self.file_info(table, &key).await?.map(|info| (key, info)));
        }
        Ok(infos)
    }

    pub fn backend(&self) -> &dyn Backend {
        &*self.files.backend
    }

    pub async fn delete(&self, table: &Table, key: &str) -> Result<()> {
        let at = Location::of(table, key)?;
        // A writer may be about to make its first append, and must not now.
        if self.remove(&at).await? || self.files.is_log(&at) {
            self.changed(&at, Action::Delete);
        }
        Ok(())
    }

    pub async fn keys(&self, table: &Table) -> Result<Vec<String>> {
        Ok(self.files.keys(table).await?.unwrap_or_default())
    }

    pub async fn clear(&self, table: &Table) -> Result<()> {
        for key in self.keys(table).await? {
            self.delete(table, &key).await?;
        }
        Ok(())
    }

    pub async fn create_table(&self, table: &Table) -> Result<()> {
        let backend = &self.files.backend;
        backend.create_directory(table.directory()).await?;
        self.mark_opened(table);
        Ok(())
    }

    pub async fn delete_table(&self, table: &Table) -> Result<()> {
        // Key by key first, to wait for each one's lock.
        for key in self.keys(table).await? {
            self.remove(&Location::of(table, &key)?).await?;
        }
        self.files.backend.remove(&table.records(), true).await?;
        let existed = self.files.backend.remove(table.directory(), true).await?;
        // As in `delete`, a log may have a writer and no file yet.
        if existed || *table == self.files.logs.table() {
            self.table_deleted(table);
        }
        Ok(())
    }

    pub async fn remove_empty_table(&self, table: &Table) -> Result<Removal> {
        let backend = &self.files.backend;
        let Some(entries) = backend.list(table.directory()).await? else {
            return Ok(Removal::Absent);
        };
        if !entries.is_empty() || !self.keys(table).await?.is_empty() {
            return Ok(Removal::NotEmpty);
        }
        // Not recursive, so a key that another tab adds just now is never lost.
        backend.remove(table.directory(), false).await?;
        self.table_deleted(table);
        Ok(Removal::Removed)
    }

    pub async fn delete_all(&self) -> Result<()> {
        let mut tables = self.stored_tables().await?;
        if !tables.contains(&self.files.logs.table()) {
            tables.push(self.files.logs.table());
        }
        for table in tables {
            self.delete_table(&table).await?;
        }
        self.files.backend.remove(RECORDS, true).await?;
        Ok(())
    }

    /// The tables that exist, sorted.
    pub async fn stored_tables(&self) -> Result<Vec<Table>> {
        let entries = self.files.backend.list("").await?.unwrap_or_default();
        let folders = entries.into_iter().filter(|entry| entry.is_directory);
        let mut names: Vec<String> = folders.map(|entry| entry.name).collect();
        names.sort_unstable();
        Ok(names.iter().flat_map(|name| Table::named(name)).collect())
    }

    /// The tables that this object has read from or written to.
    pub fn opened_tables(&self) -> Vec<Table> {
        self.opened.borrow().clone()
    }

    /// Tells of something that happened to a key of `table`.
    pub fn publish(&self, table: &Table, key: &str, action: Action) {
        let scope = match table.directory().rsplit_once('/') {
            Some((_, name)) => format!("{}#{name}", self.scope()),
            None => self.scope(),
        };
        (self.on_change)(
            scope,
            Change {
                table_name: table.name(),
                file_name: Some(key),
                action,
            },
        );
    }

    pub(super) fn changed(&self, at: &Location, action: Action) {
        self.mark_opened(&at.table);
        self.publish(&at.table, &at.key, action);
    }

    pub(super) async fn before_change(&self, at: &Location) -> Result<Option<Guard>> {
        match self.files.is_log(at) {
            true => self.files.logs.before_change(self, &at.key).await.map(Some),
            false => Ok(None),
        }
    }

    async fn remove(&self, at: &Location) -> Result<bool> {
        let _outer = self.before_change(at).await?;
        let _lock = self.files.lock(at).await?;
        if self.files.is_log(at) {
            self.files.logs.before_removal(self, &at.key).await?;
        }
        self.files.remove(at).await
    }

    fn mark_opened(&self, table: &Table) {
        let mut opened = self.opened.borrow_mut();
        if !opened.contains(table) && !table.is_internal() {
            opened.push(table.clone());
        }
    }

    fn table_deleted(&self, table: &Table) {
        self.opened.borrow_mut().retain(|other| other != table);
        (self.on_change)(
            self.scope(),
            Change {
                table_name: table.name(),
                file_name: None,
                action: Action::TableDelete,
            },
        );
    }
}
