//! An app's tables of keys and values: what `DBOPFS` does. A key of the table `chats` is a chat.

use std::{ops::Range, rc::Rc};

use super::{LocalStore, chat_file::chat_at, committing::Cause, purging::is_no_room};
use crate::{
    base::{Bytes, error::Result, new_id, number_digest, sort},
    chat::ChatBytes,
    files::{
        FileInfo, Guard, Location, RECORDS, Table, check_size, check_unsealed, lock_name,
        unless_damaged,
    },
    store::{Action, Notice, Outcome, Query, Removal, Version, Wanted, layout::chat_of_note},
};

impl LocalStore {
    pub(super) async fn read_value(
        &self,
        table: &Table,
        key: &Rc<str>,
        range: Option<Range<u64>>,
    ) -> Result<Option<(FileInfo, Bytes)>> {
        if *table != Table::chats() {
            return self.read_plain_value(table, key, range).await;
        }
        let at = chat_at(key)?;
        let held = self.hold_chat(&at).await?;
        let Some((file, known)) = self
            .look_at(&held, &at, &|size| range.as_ref().map_or(0, |_| size))
            .await?
        else {
            return Ok(None);
        };
        let (size, mut slices) = (known.version.length(), Vec::new());
        let range = range.map_or(0..size, |range| range.start.min(size)..range.end.min(size));
        let mut keep = |slice: &[u8]| {
            slices.push(self.runtime.buffer(&[&slice.to_vec()]));
            Ok(())
        };
        (&file as &dyn ChatBytes)
            .read_slices(range, &mut keep)
            .await?;
        self.note_use(table);
        let bytes = self
            .runtime
            .buffer(&slices.iter().map(Rc::as_ref).collect::<Vec<_>>());
        Ok(Some((
            FileInfo {
                size,
                ..file.file.reader.info()
            },
            Bytes(bytes),
        )))
    }

    pub(super) async fn read_plain_value(
        &self,
        table: &Table,
        key: &str,
        range: Option<Range<u64>>,
    ) -> Result<Option<(FileInfo, Bytes)>> {
        let at = Location::of(table, key)?;
        let _lock = self.lock_value(&at).await?;
        let Some(file) = self.values.open(&at).await? else {
            return Ok(None);
        };
        let size = file.size();
        check_size(size)?;
        let bytes = match range.map(|range| range.start.min(size)..range.end.min(size)) {
            None => Bytes(file.reader.read_buffer(self.runtime.as_ref()).await?),
            Some(range) if range.is_empty() => Vec::new().into(),
            Some(range) => file.reader.read(range).await?.into(),
        };
        self.note_use(table);
        Ok(Some((file.reader.info(), bytes)))
    }

    pub(super) async fn write_value(
        &self,
        table: &Table,
        key: Rc<str>,
        bytes: Bytes,
    ) -> Result<()> {
        if *table == Table::chats() {
            return self
                .rewrite_chat(key, None, false, bytes, Vec::new())
                .await
                .map(drop);
        }
        self.counting_edit(table, &key, self.replace_value(table, &key, &bytes))
            .await
    }

    pub(super) async fn replace_value(
        &self,
        table: &Table,
        key: &str,
        bytes: &Bytes,
    ) -> Result<()> {
        let at = Location::of(table, key)?;
        let _lock = self.lock_value(&at).await?;
        self.values.replace(&at, &**bytes).await?;
        self.announce(table, key, Action::Write);
        Ok(())
    }

    pub(super) async fn append_value(
        &self,
        table: &Table,
        key: Rc<str>,
        size: u64,
        bytes: Bytes,
    ) -> Result<bool> {
        if *table == Table::chats() {
            return self.append_raw_turn(key, size, bytes).await;
        }
        self.counting_edit(
            table,
            &key,
            self.append_plain_value(table, &key, size, bytes),
        )
        .await
    }

    async fn append_plain_value(
        &self,
        table: &Table,
        key: &str,
        size: u64,
        bytes: Bytes,
    ) -> Result<bool> {
        let (at, bytes) = (Location::of(table, key)?, bytes.contents());
        let lock = self.lock_value(&at).await?;
        match self.values.open(&at).await? {
            Some(file)
                if self.is_successor
                    && file.size() == size + bytes.len() as u64
                    && !bytes.is_empty() =>
            {
                return Ok(file.reader.read(size..file.size()).await? == *bytes);
            }
            file if file.as_ref().map_or(0, |file| file.size()) != size => return Ok(false),
            file => self.values.append(&at, file, &bytes).await?,
        }
        drop(lock);
        self.announce(table, key, Action::Append);
        Ok(true)
    }

    async fn append_raw_turn(&self, name: Rc<str>, size: u64, bytes: Bytes) -> Result<bool> {
        let query = Query {
            name: name.clone(),
            since: Version::default(),
            wanted: Wanted::Last(0),
            with_outline: false,
            to_write: true,
        };
        let mut after = self
            .answer(&query)
            .await?
            .map(|slice| slice.version)
            .unwrap_or_default();
        // With another length it is refused, unless these very bytes are there from before a worker died.
        after.end.length = size;
        Ok(self.append_to_chat(name, after, bytes, Vec::new()).await? != Outcome::Outdated)
    }

    /// Sync follows the catalogue, so that must hear of a change to a chat's memory note: before, in case of a kill, and
    /// after, in case sync has looked meanwhile. If it cannot, sync finds the note with the chat's next change.
    async fn counting_edit<T>(
        &self,
        table: &Table,
        key: &str,
        change: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let count = async || match chat_of_note(table, key) {
            Some(chat) => self
                .count_edit(&self.lock_store().await?, chat)
                .await
                .map(drop),
            None => Ok(()),
        };
        drop(count().await);
        let changed = change.await?;
        drop(count().await);
        Ok(changed)
    }

    pub(super) async fn delete_keys(
        &self,
        table: &Table,
        keys: Vec<Rc<str>>,
        cause: Cause,
    ) -> Result<()> {
        if *table == Table::chats() {
            return self.delete_chats(keys, cause).await.map(drop);
        }
        let is_recorded = cause == Cause::Delete && self.syncs_table(table).await?;
        for key in keys {
            let deleting = self.delete_value(table, &key, is_recorded);
            match is_recorded {
                true => self.counting_edit(table, &key, deleting).await?,
                false => deleting.await?,
            }
        }
        Ok(())
    }

    /// With `is_recorded`, sync deletes the value on other devices too.
    pub(super) async fn delete_value(
        &self,
        table: &Table,
        key: &str,
        is_recorded: bool,
    ) -> Result<()> {
        let at = Location::of(table, key)?;
        let _lock = self.lock_value(&at).await?;
        check_unsealed(&*self.backend).await?;
        let removal = match is_recorded {
            true => self.removal_of(&at).await?,
            false => None,
        };
        let record = async || match &removal {
            Some(removal) => self.record_removal(&at, removal).await,
            None => Ok(()),
        };
        let is_left = match record().await {
            // A full disk takes no record, and deleting is how room is made.
            Err(error) if is_no_room(&error) => true,
            recorded => recorded.map(|()| false)?,
        };
        if self.values.remove(&at).await? {
            self.announce(table, key, Action::Delete);
        }
        if is_left { record().await } else { Ok(()) }
    }

    pub(super) async fn change_value(
        &self,
        table: &Table,
        key: &str,
        old: Option<u64>,
        new: Option<Bytes>,
    ) -> Result<Outcome> {
        let at = Location::of(table, key)?;
        let _lock = self.lock_value(&at).await?;
        if self
            .read_locked(&at)
            .await?
            .map(|bytes| number_digest(&bytes))
            != old
        {
            return Ok(Outcome::Outdated);
        }
        let action = match new {
            Some(bytes) => self
                .values
                .replace(&at, &*bytes)
                .await
                .map(|()| Action::Write),
            None => self.values.remove(&at).await.map(|_| Action::Delete),
        };
        self.announce(table, key, action?);
        Ok(Outcome::done())
    }

    /// The whole of a value whose lock the caller holds. One that is damaged counts as missing.
    pub(super) async fn read_locked(&self, at: &Location) -> Result<Option<Vec<u8>>> {
        let read = async {
            match self.values.open(at).await? {
                Some(file) => file.reader.read(0..file.size()).await.map(Some),
                None => Ok(None),
            }
        };
        unless_damaged(self.runtime.as_ref(), read.await)
    }

    pub(super) async fn keys_of(&self, table: &Table) -> Result<Vec<String>> {
        let mut keys = self.values.keys(table).await?.unwrap_or_default();
        if *table == Table::chats() {
            self.refresh().await?;
            keys.retain(|name| !self.catalogue.borrow().hides(name));
        }
        Ok(keys)
    }

    pub(super) async fn clear_table(&self, table: &Table, removes: bool) -> Result<()> {
        let is_chats = *table == Table::chats();
        if is_chats {
            // Chats that other programs have deleted must leave the catalogue too.
            self.compare_with_folder().await?;
        }
        // The keys go one by one, so that each waits for its lock.
        let keys = self
            .keys_of(table)
            .await?
            .into_iter()
            .map(Into::into)
            .collect();
        self.delete_keys(table, keys, Cause::Clear).await?;
        if !removes {
            return Ok(());
        }
        let lock = if is_chats {
            Some(self.take_store_lock().await?)
        } else {
            None
        };
        let removed = async {
            self.backend.remove(&table.records(), true).await?;
            self.backend.remove(table.directory(), true).await
        };
        let existed = removed.await;
        if lock.is_some() {
            self.file.borrow_mut().is_unknown = true;
        }
        // A chat may have a writer and no file yet.
        if existed? || is_chats {
            self.announce_removal(table);
        }
        Ok(())
    }

    pub(super) async fn remove_if_empty(&self, table: &Table) -> Result<Removal> {
        let Some(entries) = self.backend.list(table.directory()).await? else {
            return Ok(Removal::Absent);
        };
        if !entries.is_empty() || !self.keys_of(table).await?.is_empty() {
            return Ok(Removal::NotEmpty);
        }
        // Not recursive, so a key that another tab adds just now is never lost.
        self.backend.remove(table.directory(), false).await?;
        self.announce_removal(table);
        Ok(Removal::Removed)
    }

    pub(super) async fn remove_all_tables(&self) -> Result<()> {
        let mut tables = self.stored_tables().await?;
        if !tables.contains(&Table::chats()) {
            tables.push(Table::chats());
        }
        for table in tables {
            self.clear_table(&table, true).await?;
        }
        self.backend.remove(RECORDS, true).await.map(drop)
    }

    pub(super) async fn stored_tables(&self) -> Result<Vec<Table>> {
        let entries = self.backend.list("").await?.unwrap_or_default();
        check_unsealed(&*self.backend).await?;
        let folders = entries.into_iter().filter(|entry| entry.is_directory);
        let mut names: Vec<String> = folders.map(|entry| entry.name).collect();
        sort(&mut names);
        Ok(names.iter().flat_map(|name| Table::named(name)).collect())
    }

    pub(super) async fn read_id(&self, creates: bool) -> Result<Rc<str>> {
        let at = Location::of(&Table::identity(), "id")?;
        let _lock = self.lock_value(&at).await?;
        // Under another id, the calls that were made here show as unknown, and the chats go on.
        match self.read_locked(&at).await? {
            Some(id) if !id.is_empty() => Ok(String::from_utf8_lossy(&id).into()),
            _ if creates => {
                let id = new_id(self.runtime.as_ref());
                self.values
                    .replace(&at, &id.as_bytes().to_vec())
                    .await
                    .map(|()| id)
            }
            _ => Ok("".into()),
        }
    }

    pub(super) fn note_use(&self, table: &Table) {
        let mut used = self.used_tables.borrow_mut();
        if !used.contains(table) && !table.is_internal() {
            used.push(table.clone());
        }
    }

    pub(super) async fn lock_value(&self, at: &Location) -> Result<Guard> {
        self.backend.locks().lock(&lock_name(&at.value)).await
    }

    fn announce_removal(&self, table: &Table) {
        self.used_tables.borrow_mut().retain(|other| other != table);
        (self.publish)(Notice {
            table_name: table.name(),
            file_name: None,
            action: Action::TableDelete,
        });
    }
}
