//! Keeps rows in memory in step with their file, which other tabs change too. Memory changes only
//! after storage has succeeded.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use futures_lite::future::or;

use super::{ChatLock, ChatStore, Cursor, Line, OpenLog, Relation, open_store, replaced};
use crate::{
    base::{
        error::Result,
        task::{OnDrop, Queue, Task, Ticket, Trigger},
    },
    store::{Action, Guard},
};

/// A front end's rows.
pub trait Replica {
    /// With `from_start`, its lines take the place of those that were read before.
    fn reader(&self, from_start: bool) -> Box<dyn Reader + '_>;

    /// The file was deleted or replaced.
    fn forget(&self);
}

/// Takes the lines of one read. They have no effect unless all of it succeeds.
pub trait Reader {
    fn line(&mut self, line: Line);

    /// False, with nothing changed, if they can only be understood by reading from the start again.
    fn commit(&mut self) -> Result<bool>;
}

pub struct Follower {
    store: Rc<dyn ChatStore>,
    name: Rc<str>,
    /// Held only while the file is open, so that following never waits for a turn.
    io: Queue,
    /// `None` if the rows that are there at the first look are to be passed over.
    cursor: RefCell<Option<Cursor>>,
    is_writing: Cell<bool>,
    /// Rises with word that the file may be another one. Work notes it when it is accepted.
    generation: Cell<u32>,
    /// The newest generation whose file has been looked at.
    checked: Cell<u32>,
    oldest_valid: Cell<u32>,
    replacement: RefCell<Trigger>,
}

/// The file, read to its end. Nobody else can change it until this is dropped.
pub struct Writer<'a> {
    follower: &'a Follower,
    log: Box<dyn OpenLog<'a> + 'a>,
    _place: Ticket,
}

impl Follower {
    /// Without `reads_existing`, the rows that are in the file at the first look are never read.
    pub fn new(store: Rc<dyn ChatStore>, name: Rc<str>, reads_existing: bool) -> Self {
        Self {
            store,
            name,
            io: Queue::default(),
            cursor: RefCell::new(reads_existing.then(Cursor::default)),
            is_writing: Cell::new(false),
            generation: Cell::new(0),
            checked: Cell::new(0),
            oldest_valid: Cell::new(0),
            replacement: RefCell::default(),
        }
    }

    pub fn store(&self) -> &dyn ChatStore {
        self.store.as_ref()
    }

    pub fn name(&self) -> &Rc<str> {
        &self.name
    }

    pub fn generation(&self) -> u32 {
        self.generation.get()
    }

    /// Fails if work of that generation was meant for a file that is gone.
    pub fn check(&self, generation: u32) -> Result<()> {
        match generation >= self.oldest_valid.get() {
            true => Ok(()),
            false => Err(replaced(&self.name)),
        }
    }

    /// Runs `work` unless the file is deleted or replaced first.
    pub async fn unless_replaced<T>(&self, work: Task<'_, T>) -> Result<T> {
        let fired = self.replacement.borrow().fired();
        let gone = async {
            fired.await;
            Err(replaced(&self.name))
        };
        or(gone, work).await
    }

    pub async fn lock(&self, lock: ChatLock) -> Result<Guard> {
        open_store(self.store()).await?;
        self.store.lock(&self.name, lock).await
    }

    /// Takes word of a change to the file. True if it should be read.
    pub fn notice(&self, rows: &dyn Replica, action: Action, is_remote: bool) -> bool {
        let is_own = !is_remote && self.is_writing.get();
        if is_own || action == Action::Append {
            return !is_own;
        }
        self.generation.update(|generation| generation + 1);
        // Word from another tab may be stale, and a write may be a rewrite, so a read must tell. With
        // no file before, none could.
        let had_rows = self
            .cursor
            .borrow()
            .as_ref()
            .is_some_and(|cursor| cursor.offset > 0);
        if !had_rows || (action != Action::Write && !is_remote) {
            self.retire(rows);
        }
        true
    }

    /// Has the next look read everything again.
    pub fn rewind(&self) {
        self.cursor.replace(Some(Cursor::default()));
    }

    /// Reads what is new. Never writes.
    pub async fn open(&self, rows: &dyn Replica, to_rewrite: bool) -> Result<Writer<'_>> {
        open_store(self.store()).await?;
        let _place = self.io.join().served().await;
        let (generation, known) = (self.generation(), self.cursor.borrow().clone());
        let log = self.store.open(&self.name, known, to_rewrite).await?;
        let relation = self
            .cursor
            .borrow()
            .as_ref()
            .map(|cursor| log.relation(cursor));
        match relation {
            Some(Relation::Replaced) => self.retire(rows),
            Some(Relation::Rewritten) => self.rewind(),
            _ => {}
        }
        self.checked.update(|checked| checked.max(generation));
        loop {
            let from = self.cursor.borrow().clone();
            let mut reader = rows.reader(from.as_ref().is_some_and(|from| from.offset == 0));
            let end = log
                .read(from.as_ref(), &mut |line| reader.line(line))
                .await?;
            if reader.commit()? {
                self.cursor.replace(Some(end));
                return Ok(Writer {
                    follower: self,
                    log,
                    _place,
                });
            }
            self.rewind();
        }
    }

    /// Work that was accepted after word of the change came is meant for the new file.
    fn retire(&self, rows: &dyn Replica) {
        if self.checked.get() == self.generation() {
            self.generation.update(|generation| generation + 1);
        }
        self.checked.set(self.generation());
        self.oldest_valid.set(self.generation());
        self.rewind();
        self.replacement.take().fire();
        rows.forget();
    }

    fn writing(&self) -> impl Drop {
        self.is_writing.set(true);
        OnDrop(|| self.is_writing.set(false))
    }
}

impl Writer<'_> {
    pub fn is_empty(&self) -> bool {
        self.follower
            .cursor
            .borrow()
            .as_ref()
            .is_none_or(|end| end.offset == 0)
    }

    /// Every line of the file, for a rewrite.
    pub async fn read_all(&self, sink: &mut dyn FnMut(Line)) -> Result<()> {
        self.log
            .read(Some(&Cursor::default()), sink)
            .await
            .map(drop)
    }

    /// Adds `rows`, all or none, and gives an offset at or before which they end. The caller adds them
    /// to its replica before it next awaits.
    pub async fn append(self, rows: Vec<String>) -> Result<u64> {
        let mut end = self.follower.cursor.borrow().clone().unwrap_or_default();
        if !rows.is_empty() {
            let _writing = self.follower.writing();
            end = self.log.append(end, rows).await?;
        }
        let offset = end.offset;
        self.follower.cursor.replace(Some(end));
        Ok(offset)
    }

    /// See [`OpenLog::rewrite`]. The replica is behind until the next look.
    pub async fn rewrite(self, bytes: Vec<u8>, released: Vec<Rc<str>>) -> Result<()> {
        let _writing = self.follower.writing();
        self.log.rewrite(bytes, released).await?;
        self.follower.rewind();
        Ok(())
    }
}
