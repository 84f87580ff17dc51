//! Keeps a durable chat in step with its file, and with the other tabs that have it open.

use std::{
    cell::{Cell, RefCell},
    rc::{Rc, Weak},
};

use super::{
    Chat, Decide, Entry, Message, News, Tree, entry::header, generations::Generations, is_question,
    news::NewRows,
};
use crate::{
    error::{Error, Kind, Result},
    storage::{ChatLock, ChatStore, Cursor, Guard, open_store, replaced},
    task::{Queue, Task},
    value::json,
};

/// How long the turn lock is kept after a question is written, so that the `send` which follows
/// answers it before another tab's question can come between.
const LINGER_MS: u32 = 100;

pub struct File {
    store: Rc<dyn ChatStore>,
    name: Rc<str>,
    /// Orders this tab's writes, and its waits for the turn lock.
    pub(super) order: Queue,
    /// Held only while the file is read or written, so that following never waits for a turn.
    io: Queue,
    cursor: RefCell<Cursor>,
    has_header: Cell<bool>,
    pub(super) generations: Generations,
    is_writing: Cell<bool>,
    lease: RefCell<Weak<Lease>>,
    lingering: RefCell<Option<Rc<Lease>>>,
    /// Counts the pauses, so that only the newest one ends the lingering.
    lingers: Cell<u32>,
    is_watching: Cell<bool>,
    last_failure: RefCell<Option<Error>>,
}

/// The chat's turn lock. Every write in this tab joins it while it lasts, so a turn's hooks and tools
/// never wait for their own turn.
pub struct Lease {
    _lock: Guard,
    /// The file that it was taken on is gone.
    is_void: Cell<bool>,
    /// A send has it, and not only a write.
    is_for_turn: Cell<bool>,
}

impl File {
    pub fn new(store: Rc<dyn ChatStore>, name: Rc<str>) -> Self {
        Self {
            store,
            name,
            order: Queue::default(),
            io: Queue::default(),
            cursor: RefCell::default(),
            has_header: Cell::new(false),
            generations: Generations::default(),
            is_writing: Cell::new(false),
            lease: RefCell::default(),
            lingering: RefCell::default(),
            lingers: Cell::new(0),
            is_watching: Cell::new(false),
            last_failure: RefCell::default(),
        }
    }

    fn check_current(&self, lease: &Lease, generation: u32) -> Result<()> {
        match !lease.is_void() && self.generations.is_valid(generation) {
            true => Ok(()),
            false => Err(replaced(&self.name)),
        }
    }
}

impl Chat {
    /// Takes word of a change to the chat `name`, or to all chats. True if [`Self::follow`] is due.
    pub fn hear_of_change(&self, name: Option<&str>, is_append: bool) -> bool {
        let concerns = |file: &&File| name.is_none_or(|name| *name == *file.name);
        let Some(file) = self.file.as_ref().filter(concerns) else {
            return false;
        };
        if is_append {
            // While this tab has the turn, appends are its own.
            return file.lease.borrow().strong_count() == 0;
        }
        // An app's own store may append by replacing the value.
        if !file.is_writing.get() {
            file.generations.announce();
            file.lingering.take();
            // With no file before, no read could tell.
            if file.cursor.borrow().offset() == 0 {
                self.forget_file(file);
            }
        }
        true
    }

    /// Runs the hooks of a question, however long they take, without another tab's turn coming between
    /// it and its `send`.
    pub async fn lingering_through(self: &Rc<Self>, hooks: impl Future<Output = ()>) {
        let file = self.file.as_ref();
        let lease = file.and_then(|file| file.lingering.borrow().clone());
        hooks.await;
        if let Some((file, lease)) = file.zip(lease) {
            self.linger(file, lease);
        }
    }

    /// `None` if it is not there.
    pub async fn attachment(&self, id: &str) -> Result<Option<Rc<[u8]>>> {
        let in_memory = |message: &Rc<Message>| {
            message
                .attachments
                .iter()
                .filter(|file| *file.id == *id)
                .find_map(|file| file.content.borrow().clone())
        };
        match (self.shown().iter().find_map(in_memory), &self.file) {
            (None, Some(file)) => Ok(file.store.attachment(id).await?.map(Rc::from)),
            (content, _) => Ok(content),
        }
    }

    /// Reads what other tabs wrote. If a turn is unfinished, finds out whether one is still running
    /// it. Never writes.
    pub async fn follow(self: &Rc<Self>) -> Result<()> {
        let Some(file) = &self.file else {
            return Ok(());
        };
        self.read_news(file).await?;
        if self.is_unfinished(file) {
            match file.store.try_lock(&file.name, ChatLock::Turn).await? {
                Some(lock) => drop(self.take_over(file, lock).await?),
                None => self.watch_turn(file),
            }
        }
        (self.tell)(News::Changed);
        Ok(())
    }

    /// Waits for this tab's earlier writes and for other tabs' turns. Fails if one of those writes
    /// does, since the model must not be asked without its question.
    pub fn begin_turn(self: &Rc<Self>) -> Task<'static, Option<Rc<Lease>>> {
        let place = self.file.as_ref().map(|file| {
            file.last_failure.take();
            (file.order.join(), file.generations.current())
        });
        let chat = self.clone();
        Box::pin(async move {
            let (Some(file), Some((place, generation))) = (&chat.file, place) else {
                return Ok(None);
            };
            let place = place.served().await;
            file.last_failure.take().map_or(Ok(()), Err)?;
            let lease = chat.lease(file).await?;
            file.check_current(&lease, generation)?;
            lease.is_for_turn.set(true);
            file.lingering.take();
            drop(place);
            if !chat.state.borrow().leftovers.is_empty() {
                chat.write(Vec::new()).await?;
            }
            Ok(Some(lease))
        })
    }

    pub(super) async fn write_to_file(
        self: &Rc<Self>,
        decide: Decide,
        generation: u32,
    ) -> Result<bool> {
        let Some(file) = &self.file else {
            return Ok(false);
        };
        let outcome = self.append(file, decide, generation).await;
        if let Err(error) = &outcome {
            file.last_failure.replace(Some(error.clone()));
            if error.kind() == Some(Kind::TransactionSettled) {
                self.read_news(file).await?;
            }
        }
        outcome
    }

    async fn append(self: &Rc<Self>, file: &File, decide: Decide, generation: u32) -> Result<bool> {
        let lease = self.lease(file).await?;
        let _io = file.io.join().served().await;
        file.check_current(&lease, generation)?;
        let (entries, is_needed) = self.entries_for(decide)?;
        // Clearing a chat that has no file must not make one.
        let changes_something =
            |entry: &Entry| !matches!(entry, Entry::Head(None)) || self.tree().head().is_some();
        if !entries.iter().any(changes_something) {
            return Ok(is_needed);
        }
        for attachment in entries.iter().flat_map(Entry::attachments) {
            let content = attachment.content.borrow().clone();
            file.store
                .keep_attachment(&file.name, &attachment.id, content.as_deref())
                .await?;
        }
        let header = (!file.has_header.get()).then(|| json::stringify(&header(self.session_id())));
        let lines: Vec<String> = header
            .into_iter()
            .chain(encode(&self.tree(), &entries))
            .collect();
        let (mut news, cursor) = (NewRows::default(), file.cursor.borrow().clone());
        file.is_writing.set(true);
        let appended = file
            .store
            .append(&file.name, Some(&cursor), &lines, &mut |line| {
                news.add(line)
            })
            .await;
        file.is_writing.set(false);
        let cursor = appended?;

        let head = self.tree().head();
        let mut state = self.state.borrow_mut();
        // Only a program that ignores the turn lock adds any.
        news.add_to(&mut state);
        state.tree.move_head(head.as_deref());
        drop(state);
        if entries.iter().any(is_question) {
            self.linger(file, lease);
        }
        entries
            .iter()
            .flat_map(Entry::attachments)
            .for_each(|stored| drop(stored.content.take()));
        self.apply(entries, cursor.offset());
        file.has_header.set(true);
        file.cursor.replace(cursor);
        Ok(is_needed)
    }

    /// The caller holds a place in `order`.
    async fn lease(&self, file: &File) -> Result<Rc<Lease>> {
        if let Some(lease) = file.lease.borrow().upgrade() {
            return Ok(lease);
        }
        open_store(file.store.as_ref()).await?;
        let lock = file.store.lock(&file.name, ChatLock::Turn).await?;
        let lease = Rc::new(Lease {
            _lock: self.take_over(file, lock).await?,
            is_void: Cell::new(false),
            is_for_turn: Cell::new(false),
        });
        file.lease.replace(Rc::downgrade(&lease));
        (self.tell)(News::Changed);
        Ok(lease)
    }

    /// With the turn lock in hand, whatever is unfinished has nobody to finish it.
    async fn take_over(&self, file: &File, lock: Guard) -> Result<Guard> {
        self.read_news(file).await?;
        let mut state = self.state.borrow_mut();
        state.leftovers = state.tree.leftovers();
        state.is_elsewhere = false;
        Ok(lock)
    }

    fn is_unfinished(&self, file: &File) -> bool {
        let mut state = self.state.borrow_mut();
        let is_ours = file.lease.borrow().strong_count() > 0;
        let is_unfinished =
            !is_ours && state.leftovers.is_empty() && !state.tree.leftovers().is_empty();
        state.is_elsewhere &= is_unfinished;
        is_unfinished
    }

    /// The other tab's lock is let go when its turn ends, and when it dies.
    fn watch_turn(self: &Rc<Self>, file: &File) {
        self.state.borrow_mut().is_elsewhere = file.lease.borrow().strong_count() == 0;
        if file.is_watching.replace(true) {
            return;
        }
        let (chat, lock) = (
            Rc::downgrade(self),
            file.store.lock(&file.name, ChatLock::Turn),
        );
        self.runtime.spawn(Box::pin(async move {
            let (lock, Some(chat)) = (lock.await, chat.upgrade()) else {
                return;
            };
            let Some(file) = &chat.file else {
                return;
            };
            file.is_watching.set(false);
            if let Err(error) = async { chat.take_over(file, lock?).await }.await {
                chat.runtime.log_error(error);
            }
            (chat.tell)(News::Changed);
        }));
    }

    fn linger(self: &Rc<Self>, file: &File, lease: Rc<Lease>) {
        let is_in_turn = lease.is_for_turn.get() && Rc::strong_count(&lease) > 1;
        if is_in_turn || lease.is_void() {
            return;
        }
        let (chat, pause) = (self.clone(), self.runtime.sleep(LINGER_MS));
        let number = file.lingers.get().wrapping_add(1);
        file.lingers.set(number);
        file.lingering.replace(Some(lease));
        self.runtime.spawn(Box::pin(async move {
            pause.await;
            if let Some(file) = chat.file.as_ref().filter(|f| f.lingers.get() == number) {
                file.lingering.take();
            }
        }));
    }

    async fn read_news(&self, file: &File) -> Result<()> {
        open_store(file.store.as_ref()).await?;
        let _io = file.io.join().served().await;
        let (mut rows, cursor) = (
            NewRows::for_chat(!file.has_header.get()),
            file.cursor.borrow().clone(),
        );
        let generation = file.generations.current();
        let read = file
            .store
            .read(&file.name, Some(&cursor), &mut |line| rows.add(line))
            .await?;
        if read.restarted {
            self.forget_file(file);
        }
        file.generations.mark_checked(generation);
        if !file.has_header.get() {
            file.has_header.set(rows.check_format(&file.name)?);
        }
        file.cursor.replace(read.cursor);
        let mut state = self.state.borrow_mut();
        if !rows.is_empty() {
            state.leftovers.clear();
        }
        rows.add_to(&mut state);
        Ok(())
    }

    fn forget_file(&self, file: &File) {
        file.cursor.take();
        file.has_header.set(false);
        file.lingering.take();
        file.generations.retire();
        let lease = file.lease.borrow().upgrade();
        let ends_turn = lease.is_some_and(|lease| {
            lease.is_void.set(true);
            lease.is_for_turn.get()
        });
        let mut state = self.state.borrow_mut();
        (state.tree, state.leftovers, state.damage) = Default::default();
        drop(state);
        self.epoch.set(self.epoch.get() + 1);
        (self.tell)(if ends_turn { News::Gone } else { News::Changed });
    }
}

impl Lease {
    pub fn is_void(&self) -> bool {
        self.is_void.get()
    }
}

fn encode(tree: &Tree, entries: &[Entry]) -> Vec<String> {
    let mut head = tree.head();
    let to_line = |entry: &Entry| {
        let link = match entry {
            Entry::Head(id) => tree.link(id.clone(), true),
            _ => tree.link(head.clone(), false),
        };
        match entry {
            Entry::Head(id) => head = id.clone(),
            Entry::Message(message) => head = Some(message.id.clone()),
            _ => {}
        }
        json::stringify(&entry.to_row(link))
    };
    entries.iter().map(to_line).collect()
}
