//! The store on a back end of its own thread: the only code that knows how to survive a crash.
//!
//! Each chat is one file, and the catalogue describes them all. A turn appends to its chat and leaves a
//! mark, and the catalogue catches up later. Every other change to a chat is made under the store's lock,
//! and is written into the catalogue before it begins, so that whoever next takes the lock can finish it.

mod appending;
mod attachments;
mod catalogue;
mod catalogue_file;
mod catching_up;
mod chat_file;
mod chat_locks;
mod committing;
mod creating;
mod deletes;
mod frames;
mod purging;
mod reading;
mod recovery;
mod segments;
mod tables;
mod upgrade;
mod upkeep;

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    ops::Range,
    rc::{Rc, Weak},
};

use futures_lite::future::try_zip;

use catalogue::Catalogue;
use catalogue_file::FileState;
use chat_locks::ChatLocks;
use committing::Cause;
use recovery::StoreLock;
use upkeep::Upkeep;

use super::{
    Action, Change, Changes, ChangesCursor, Notice, Outcome, Publish, Query, Removal, Slice,
    Source, Store,
};
use crate::{
    base::{
        Bytes,
        error::Result,
        ports::Runtime,
        task::{Queue, Task, side_by_side},
    },
    chat::Identity,
    files::{Backend, FileInfo, FileReader, Locks, Table, Values},
};

/// How many files are read or written side by side. Most of the time of each goes to waiting.
const AT_ONCE: usize = 16;

pub struct LocalStore {
    this: Weak<Self>,
    backend: Rc<dyn Backend>,
    values: Values,
    runtime: Rc<dyn Runtime>,
    publish: Publish,
    /// Tells this object's cursors from those of any other.
    instance: u64,
    /// This store takes the place of one whose worker died, so a write that it is given may have been made.
    is_successor: bool,

    /// Neither is ever borrowed across an await.
    catalogue: RefCell<Catalogue>,
    file: RefCell<FileState>,
    catalogue_io: Queue,
    /// This object holds the store's lock.
    is_writing: Cell<bool>,

    chat_locks: ChatLocks,
    upkeep: Upkeep,
    /// The segments that are open, by id. They never change, so one look serves for all reads.
    open_segments: RefCell<HashMap<Rc<str>, Rc<dyn FileReader>>>,
    used_tables: RefCell<Vec<Table>>,
}

impl LocalStore {
    /// Await [`Self::start`] before any other use.
    pub fn new(
        backend: Rc<dyn Backend>,
        runtime: Rc<dyn Runtime>,
        publish: Publish,
        is_successor: bool,
    ) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            this: this.clone(),
            values: Values {
                backend: backend.clone(),
            },
            instance: random(runtime.as_ref()),
            backend,
            runtime,
            publish,
            is_successor,
            catalogue: RefCell::default(),
            file: RefCell::default(),
            catalogue_io: Queue::default(),
            is_writing: Cell::new(false),
            chat_locks: ChatLocks::default(),
            upkeep: Upkeep::default(),
            open_segments: RefCell::default(),
            used_tables: RefCell::default(),
        })
    }

    fn random(&self) -> u64 {
        random(self.runtime.as_ref())
    }

    fn announce(&self, table: &Table, key: &str, action: Action) {
        self.note_use(table);
        (self.publish)(Notice::of(table, key, action));
    }

    async fn remove_files(&self, paths: Vec<String>) -> Result<()> {
        side_by_side(AT_ONCE, paths, async |path| {
            self.backend.remove(&path, false).await
        })
        .await
        .map(drop)
    }

    fn serve<'a, T>(&'a self, work: impl Future<Output = Result<T>> + 'a) -> Task<'a, T> {
        self.upkeep.note_call();
        Box::pin(work)
    }
}

/// A random number that is never 0.
fn random(runtime: &dyn Runtime) -> u64 {
    u64::from(runtime.random()) << 32 | u64::from(runtime.random()) | 1 << 63
}

impl Store for LocalStore {
    fn locks(&self) -> Rc<dyn Locks> {
        self.backend.locks()
    }

    fn commit(&self, changes: Vec<Change>) -> Task<'_, Vec<Outcome>> {
        self.serve(self.commit_all(changes))
    }

    fn changes_since(&self, cursor: ChangesCursor) -> Task<'_, Changes> {
        self.serve(self.list_changes(cursor))
    }

    fn discover(&self) -> Task<'_, ()> {
        self.serve(self.compare_with_folder())
    }

    fn read_chat(&self, query: Query) -> Task<'_, Option<Slice>> {
        self.serve(async move { self.answer(&query).await })
    }

    fn read_ranges(&self, ranges: Vec<(Source, Range<u64>)>) -> Task<'_, Vec<Option<Bytes>>> {
        self.serve(self.read_all_ranges(ranges))
    }

    fn attachment(&self, id: Rc<str>) -> Task<'_, Option<Bytes>> {
        self.serve(async move { self.read_attachment(&id).await })
    }

    fn has_attachment(&self, id: Rc<str>) -> Task<'_, bool> {
        self.serve(async move { Ok(self.open_attachment(&id).await?.is_some()) })
    }

    fn identity(&self, creates: bool) -> Task<'_, Identity> {
        self.serve(async move {
            let (id, is_synced) = try_zip(self.read_id(creates), self.is_synced()).await?;
            Ok(Identity { id, is_synced })
        })
    }

    fn read(
        &self,
        table: Table,
        key: Rc<str>,
        range: Option<Range<u64>>,
    ) -> Task<'_, Option<(FileInfo, Bytes)>> {
        self.serve(async move { self.read_value(&table, &key, range).await })
    }

    fn write(&self, table: Table, key: Rc<str>, bytes: Bytes) -> Task<'_, ()> {
        self.serve(async move { self.write_value(&table, key, bytes).await })
    }

    fn append(&self, table: Table, key: Rc<str>, size: u64, bytes: Bytes) -> Task<'_, bool> {
        self.serve(async move { self.append_value(&table, key, size, bytes).await })
    }

    fn delete(&self, table: Table, keys: Vec<Rc<str>>) -> Task<'_, ()> {
        self.serve(async move { self.delete_keys(&table, keys, Cause::Delete).await })
    }

    fn keys(&self, table: Table) -> Task<'_, Vec<String>> {
        self.serve(async move { self.keys_of(&table).await })
    }

    fn clear(&self, table: Table, removes: bool) -> Task<'_, ()> {
        self.serve(async move { self.clear_table(&table, removes).await })
    }

    fn clear_all(&self) -> Task<'_, ()> {
        self.serve(self.remove_all_tables())
    }

    fn create_table(&self, table: Table) -> Task<'_, ()> {
        self.serve(async move {
            self.backend
                .create_directory(table.directory())
                .await
                .map(|()| self.note_use(&table))
        })
    }

    fn remove_empty_table(&self, table: Table) -> Task<'_, Removal> {
        self.serve(async move { self.remove_if_empty(&table).await })
    }

    fn tables(&self, stored: bool) -> Task<'_, Vec<Table>> {
        self.serve(async move {
            match stored {
                true => self.stored_tables().await,
                false => Ok(self.used_tables.borrow().clone()),
            }
        })
    }
}
