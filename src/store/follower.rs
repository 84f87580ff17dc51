//! Keeps rows in memory in step with their file, which other tabs change too. Memory changes only
//! after storage has succeeded.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use futures_lite::future::or;

use super::{
    Action, ChatLock, ChatStore, Cursor, File, OpenLog, Purpose, Relation, Start, open_store,
    replaced, stored_chat::has_changed,
};
use crate::{
    base::{
        Bytes,
        error::{Error, Result},
        task::{OnDrop, Queue, Task, Ticket, Trigger},
        value::{Record, Value},
    },
    chat::{InMemory, Line, Outline, read_stretch},
    files::Guard,
};

/// A front end's rows.
pub trait Replica {
    /// With `from_start`, its lines take the place of those that were read before. If there is an `outline`
    /// too, they may be only the last of the file's.
    fn reader<'a>(&'a self, from_start: bool, outline: Option<&'a Outline>)
    -> Box<dyn Reader + 'a>;

    /// About how many bytes at the file's end it needs. `None` if it needs the whole file.
    fn tail(&self) -> Option<u64> {
        None
    }

    /// The file was deleted or replaced.
    fn forget(&self);
}

/// Takes the lines of one read. They have no effect unless all of it succeeds.
pub trait Reader {
    /// The byte from which a reader that starts afresh wants the lines.
    fn start(&self) -> u64 {
        0
    }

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
    cursor: Cell<Option<Cursor>>,
    rereads: Cell<bool>,
    is_writing: Cell<bool>,
    /// Rises with word that the file may be another one. Work notes it when it is accepted.
    generation: Cell<u32>,
    /// The newest generation whose file has been looked at.
    checked: Cell<u32>,
    oldest_valid: Cell<u32>,
    replacement: RefCell<Trigger>,
}

/// The file, read to its end. A write to it fails softly if someone else has written since.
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
            cursor: Cell::new(reads_existing.then(Cursor::default)),
            rereads: Cell::new(false),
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
        let is_own =
            !is_remote && self.is_writing.get() && matches!(action, Action::Append | Action::Write);
        if is_own || action == Action::Append {
            return !is_own;
        }
        self.generation.update(|generation| generation + 1);
        // Word from another tab may be stale, and a write may be a rewrite, so a read must tell. With
        // no file before, none could.
        let had_rows = self
            .cursor
            .get()
            .is_some_and(|cursor| cursor.version.length() > 0);
        if !had_rows || (action != Action::Write && !is_remote) {
            self.retire(rows);
        }
        true
    }

    /// Has the next look read everything again.
    pub fn rewind(&self) {
        self.cursor.set(Some(Cursor::default()));
    }

    /// Has the next look read the file afresh. Unlike after [`Self::rewind`], it still finds out whether the file was replaced.
    pub fn reread(&self) {
        self.rereads.set(true);
    }

    /// Tells the other tabs that a turn has begun.
    pub fn announce_turn(&self) {
        let _writing = self.writing();
        self.store.announce_turn(&self.name);
    }

    /// Reads what is new. Never writes.
    pub async fn open(&self, rows: &dyn Replica, mut purpose: Purpose) -> Result<Writer<'_>> {
        open_store(self.store()).await?;
        let _place = self.io.join().served().await;
        if purpose == Purpose::Resume
            && (self.checked.get() != self.generation() || self.rereads.get())
        {
            purpose = Purpose::Write;
        }
        loop {
            let (generation, known) = (self.generation(), self.cursor.get());
            let from_start =
                self.rereads.get() || known.is_some_and(|known| known.version.length() == 0);
            let log = self
                .store
                .open(
                    &self.name,
                    known,
                    purpose,
                    rows.tail().filter(|_| from_start),
                )
                .await?;
            match log.relation() {
                Relation::Continues => self.checked.update(|checked| checked.max(generation)),
                Relation::Rewritten => self.rewind(),
                Relation::Replaced => self.retire(rows),
            }
            // Word of a change may have come meanwhile, and had the reading start afresh.
            let is_rewound =
                self.cursor.get().map(|cursor| cursor.version) != known.map(|known| known.version);
            if !is_rewound {
                match self.read_new(log.as_ref(), rows, known, from_start).await {
                    Ok(true) => {
                        return Ok(Writer {
                            follower: self,
                            log,
                            _place,
                        });
                    }
                    Ok(false) => self.reread(),
                    Err(error) if has_changed(&error) => {}
                    Err(error) => return Err(error),
                }
            }
        }
    }

    /// False if the rows can only be understood by reading from the start again.
    async fn read_new(
        &self,
        log: &dyn OpenLog<'_>,
        rows: &dyn Replica,
        known: Option<Cursor>,
        from_start: bool,
    ) -> Result<bool> {
        let mut reader = rows.reader(from_start, log.outline());
        let start = match known {
            None => Start::End,
            Some(_) if from_start => Start::Within(reader.start()),
            Some(known) => Start::After(known),
        };
        let end = log
            .read(start, &mut |line| reader.line(line))
            .await
            .map_err(Error::while_reading)?;
        let is_understood = reader.commit()?;
        if is_understood {
            self.cursor.set(Some(end));
            self.rereads.update(|rereads| rereads && !from_start);
        }
        Ok(is_understood)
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
        self.length() == 0
    }

    /// The length of the file as it was read.
    pub fn length(&self) -> u64 {
        self.follower
            .cursor
            .get()
            .map_or(0, |end| end.version.length())
    }

    /// Whether the caller must look at the file before it believes that it has nothing to write, or that
    /// it cannot. Only a write would show that what it went by is out of date.
    pub fn doubts<T>(&self, decided: &Result<Vec<T>>) -> bool {
        self.log.is_assumed() && decided.as_ref().map_or(true, Vec::is_empty)
    }

    /// Reads every line of the file, for a rewrite. False if the file has changed.
    pub async fn read_all(&self, sink: &mut dyn FnMut(Line)) -> Result<bool> {
        match self.log.read(Start::Within(0), sink).await {
            Err(error) if has_changed(&error) => Ok(false),
            read => read.map(|_| true),
        }
    }

    /// Adds `rows`, all or none, and gives an offset at or before which they end. The caller adds them to
    /// its replica before it next awaits. `None`, with nothing written, if the file has changed.
    pub async fn append(self, rows: Vec<String>, files: Vec<File>) -> Result<Option<u64>> {
        let mut end = Some(self.follower.cursor.get().unwrap_or_default());
        if let Some(read) = end.filter(|_| !rows.is_empty()) {
            let _writing = self.follower.writing();
            end = self.log.append(read, rows, files).await?;
        }
        self.follower.cursor.update(|old| end.or(old));
        Ok(end.map(|end| end.version.length()))
    }

    /// See [`OpenLog::set_note`].
    pub async fn set_note(self, note: Record) -> Result<Value> {
        self.log.set_note(note).await
    }

    /// Replaces the file with `bytes`. Once they are durable it calls `on_written`, and then gives their
    /// lines to `rows`. False, with nothing written, if the file has changed.
    pub async fn rewrite(
        self,
        bytes: Vec<u8>,
        files: Vec<File>,
        rows: &dyn Replica,
        on_written: impl FnOnce(),
    ) -> Result<bool> {
        let (bytes, writing) = (Bytes::from(bytes), self.follower.writing());
        let Some(version) = self.log.rewrite(bytes.clone(), files).await? else {
            return Ok(false);
        };
        drop(writing);
        on_written();
        self.follower.rewind();
        let (bytes, mut reader) = (bytes.contents(), rows.reader(true, None));
        let (line_breaks, weight) =
            read_stretch(&InMemory(&bytes), 0..bytes.len() as u64, &mut |line| {
                reader.line(line)
            })
            .await?;
        if reader.commit()? {
            self.follower.cursor.set(Some(Cursor {
                version,
                line_breaks,
                weight,
            }));
        }
        Ok(true)
    }
}
