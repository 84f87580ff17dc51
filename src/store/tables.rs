//! An app's tables of keys and values: what `DBOPFS` does, under the right locks.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use futures_lite::future::or;

use crate::base::{
    Buffer,
    error::Result,
    ports::Runtime,
    sort,
    task::{Jobs, Task},
};
use serde::Serialize;

use super::{
    Backend, Bytes, FileInfo, Guard, LogRules, Table,
    backend::BackendSlot,
    check_unsealed,
    files::{ByteSink, Files, lock_name},
    is_damage,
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

/// How long a reader that gives up waits for a file's lock.
const READER_PATIENCE_MS: u32 = 1000;

pub struct Tables {
    pub(super) files: Files,
    startup: Jobs<()>,
    opened: RefCell<Vec<Table>>,
    /// The logs that this object has marked as pending, while it holds their locks.
    pub(super) changing: RefCell<Vec<String>>,
    is_impatient: Cell<bool>,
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
            changing: RefCell::default(),
            is_impatient: Cell::new(false),
            on_change,
        }
    }

    /// Fails with the reason why the store cannot be used.
    pub async fn ready(&self) -> Result<()> {
        self.startup.settled().await
    }

    /// From now on, a read goes ahead without a lock that is not let go. Its holder is then a tab that is
    /// stopped, by a dialog or a debugger, and a file is as whole after any step as after a crash.
    pub fn read_past_stopped_tabs(&self) {
        self.is_impatient.set(true);
    }

    /// For a value that a chat can go on without: damage is logged, and it counts as missing.
    pub fn unless_damaged<T>(&self, read: Result<Option<T>>) -> Result<Option<T>> {
        match read {
            Err(error) if is_damage(&error) => {
                self.runtime().log_error(error);
                Ok(None)
            }
            read => read,
        }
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
        let _lock = self.lock_to_read(&at).await?;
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
        let _lock = self.lock_to_write(&at).await?;
        if !append {
            return self.replace(&at, Bytes::Here(bytes), false).await;
        }
        let file = self.files.open(&at).await?;
        if file.is_some() && self.files.is_log(&at) {
            self.touch_log(key).await?;
        }
        self.files.append(&at, file, bytes).await?;
        self.changed(&at, Action::Append);
        Ok(())
    }

    /// Writes it whole, unless the key has a value. Gives whether it did.
    pub async fn create(&self, table: &Table, key: &str, bytes: Bytes<'_>) -> Result<bool> {
        let at = Location::of(table, key)?;
        let _lock = self.lock_to_write(&at).await?;
        if self.files.exists(&at).await? {
            return Ok(false);
        }
        self.replace(&at, bytes, true).await.map(|()| true)
    }

    pub async fn read_all(&self, table: &Table, key: &str) -> Result<Option<Vec<u8>>> {
        self.read_up_to(table, key, u64::MAX).await
    }

    /// `None` if it is missing, or has more than `most` bytes.
    pub async fn read_up_to(&self, table: &Table, key: &str, most: u64) -> Result<Option<Vec<u8>>> {
        let at = Location::of(table, key)?;
        let _lock = self.lock_to_read(&at).await?;
        let file = self.files.open(&at).await?;
        let Some(file) = file.filter(|file| file.committed.length <= most) else {
            return Ok(None);
        };
        self.mark_opened(table);
        file.read_all().await.map(Some)
    }

    pub async fn read_buffer(&self, table: &Table, key: &str) -> Result<Option<Rc<dyn Buffer>>> {
        let at = Location::of(table, key)?;
        let _lock = self.lock_to_read(&at).await?;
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

    /// A small file that is in no table. Empty if it is missing.
    pub async fn read_record(&self, path: &str) -> Result<Vec<u8>> {
        self.files.read_record(path).await
    }

    pub fn backend(&self) -> &dyn Backend {
        &*self.files.backend
    }

    /// Only once it is ready.
    pub fn shared_backend(&self) -> Rc<dyn Backend> {
        self.files.backend.current().clone()
    }

    pub async fn delete(&self, table: &Table, key: &str) -> Result<()> {
        self.delete_key(table, key, true).await
    }

    async fn delete_key(&self, table: &Table, key: &str, is_named: bool) -> Result<()> {
        let at = Location::of(table, key)?;
        // A writer may be about to make its first append, and must not now.
        if self.remove(&at, is_named).await? || self.files.is_log(&at) {
            self.changed(&at, Action::Delete);
        }
        Ok(())
    }

    pub async fn keys(&self, table: &Table) -> Result<Vec<String>> {
        Ok(self.files.keys(table).await?.unwrap_or_default())
    }

    pub async fn clear(&self, table: &Table) -> Result<()> {
        for key in self.keys(table).await? {
            self.delete_key(table, &key, false).await?;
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
            self.remove(&Location::of(table, &key)?, false).await?;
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
        check_unsealed(self.backend()).await?;
        let folders = entries.into_iter().filter(|entry| entry.is_directory);
        let mut names: Vec<String> = folders.map(|entry| entry.name).collect();
        sort(&mut names);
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

    pub(super) async fn lock_to_write(&self, at: &Location) -> Result<Guard> {
        let lock = self.files.lock(at).await?;
        if self.files.is_log(at) {
            // A change that was dropped half way is no longer under way.
            self.forget_change(&at.key);
        }
        Ok(lock)
    }

    pub(super) async fn lock_to_read(&self, at: &Location) -> Result<Option<Guard>> {
        self.lock_unless_stopped(&lock_name(&at.value)).await
    }

    /// `None` if the wait was given up. See [`Self::read_past_stopped_tabs`].
    pub async fn lock_unless_stopped(&self, name: &str) -> Result<Option<Guard>> {
        let given_up = async {
            match self.is_impatient.get() {
                true => self.runtime().sleep(READER_PATIENCE_MS).await,
                false => std::future::pending().await,
            }
            Ok(None)
        };
        or(
            async { self.backend().lock(name).await.map(Some) },
            given_up,
        )
        .await
    }

    async fn replace(&self, at: &Location, bytes: Bytes<'_>, is_new: bool) -> Result<()> {
        if self.files.is_log(at) {
            return self.replace_log(at, bytes, None, is_new, false).await;
        }
        self.files.replace(at, bytes, None).await?;
        self.changed(at, Action::Write);
        Ok(())
    }

    async fn remove(&self, at: &Location, is_named: bool) -> Result<bool> {
        let _lock = self.lock_to_write(at).await?;
        check_unsealed(self.backend()).await?;
        match self.files.is_log(at) {
            true => self.remove_log(at, is_named).await,
            false => self.files.remove(at).await,
        }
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
