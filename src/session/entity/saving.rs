//! An entity's reads and writes, in the order in which they were asked for.

use std::rc::Rc;

use futures_lite::future::try_zip;

use super::{ChatEntity, EntityState, note::Progress};
use crate::{
    base::{
        error::{Kind, Result},
        task::{Task, Ticket},
        value::Record,
    },
    chat::{ChatKind, Line, Outline, service_file},
    files::Guard,
    session::rows::{Conversation, Origin, Role, SessionRow, StoredRow, Turn, check_answers},
    store::{Action, ChatLock, Follower, Purpose, Reader, Replica, Writer},
};

/// The rows and file that a piece of work began with. It may only finish on the same.
#[derive(Clone)]
pub struct Binding {
    pub(super) file: Rc<Follower>,
    of_rows: u32,
    of_file: u32,
}

/// The entity, as long as its rows are those of the binding.
#[derive(Clone, Copy)]
struct Bound<'a>(&'a ChatEntity, &'a Binding);

struct NewRows<'a> {
    into: Bound<'a>,
    from_start: bool,
    kind: Option<ChatKind>,
    rows: Vec<(u32, StoredRow)>,
}

impl Replica for Bound<'_> {
    fn reader<'a>(&'a self, from_start: bool, _: Option<&'a Outline>) -> Box<dyn Reader + 'a> {
        Box::new(NewRows {
            into: *self,
            from_start,
            kind: None,
            rows: Vec::new(),
        })
    }

    fn forget(&self) {
        if self.0.check_rows(self.1).is_ok() {
            let mut state = self.0.state.borrow_mut();
            state.accepted.clear();
            state.discard_rows();
            drop(state);
            self.0.rows_changed();
        }
    }
}

impl Reader for NewRows<'_> {
    fn line(&mut self, line: Line) {
        if self.from_start {
            self.kind = self.kind.or_else(|| ChatKind::of_line(&line));
        }
        self.rows.push((line.number, StoredRow::read(line.value)));
    }

    fn commit(&mut self) -> Result<bool> {
        let (Bound(entity, binding), rows) = (self.into, std::mem::take(&mut self.rows));
        entity.check_rows(binding)?;
        if self.kind == Some(ChatKind::Service) {
            return Err(service_file());
        }
        let mut state = entity.state.borrow_mut();
        if std::mem::take(&mut state.has_moved) && rows.is_empty() {
            state.conversation.mark_all_unsaved();
        }
        if self.from_start && !rows.is_empty() {
            state.start_over(rows);
        } else {
            state.conversation.extend(rows, Origin::File);
        }
        Ok(true)
    }
}

impl EntityState {
    fn discard_rows(&mut self) {
        self.conversation = Conversation::default();
        (self.diverged, self.saved, self.noted) = (false, None, Progress::default());
    }

    /// `rows` are the whole file. What it never had stays, unless the app asked to load.
    fn start_over(&mut self, rows: Vec<(u32, StoredRow)>) {
        match self.is_reloading {
            true => self.discard_rows(),
            false => self.conversation.drop_saved(),
        }
        self.conversation.extend(rows, Origin::File);
        self.noted =
            Progress::loaded(self.conversation.rows().len() - self.conversation.unsaved().len());
    }
}

impl ChatEntity {
    pub fn bind(&self) -> Result<Binding> {
        let store = self.state.borrow().store.clone();
        let store = store.map_or_else(&self.default_store, Ok)?;
        let state = &mut *self.state.borrow_mut();
        let store = state.store.insert(store).clone();
        let file = state.file.get_or_insert_with(|| {
            Rc::new(Follower::new(
                store,
                state.file_name.clone(),
                state.has_moved,
            ))
        });
        Ok(Binding {
            of_rows: state.generation,
            of_file: file.generation(),
            file: file.clone(),
        })
    }

    /// Replaces the rows with those of the file, and gives the transcript.
    pub fn load(self: &Rc<Self>) -> Task<'static, Vec<Record>> {
        self.in_order(async |entity, binding| {
            entity.reload(binding, false).await?;
            Ok(entity.transcript())
        })
    }

    /// What a session does first. Without `load_existing`, the rows in the file are passed over.
    pub fn attach(self: &Rc<Self>, load_existing: bool) -> Task<'static, ()> {
        let attached = self.in_order(async move |entity, binding| match load_existing {
            true => entity.reload(binding, true).await,
            false => entity.catch_up(binding, Purpose::Follow).await,
        });
        let entity = self.clone();
        Box::pin(async move {
            match attached.await {
                // The rows or the file were swapped meanwhile, and what took their place stands.
                Err(error) if error.kind() == Some(Kind::TransactionSettled) => {
                    drop(entity.io.join().served().await);
                    Ok(())
                }
                outcome => outcome,
            }
        })
    }

    /// Takes word of a change to the file, and catches up in the background.
    pub fn follow(self: &Rc<Self>, action: Action, is_remote: bool) {
        let is_due = |binding: Binding| {
            binding
                .file
                .notice(&Bound(self, &binding), action, is_remote)
        };
        if !self.bind().is_ok_and(is_due) {
            return;
        }
        let (runtime, read) = (
            self.runtime.clone(),
            self.in_order(async |entity, binding| entity.catch_up(binding, Purpose::Follow).await),
        );
        self.runtime.spawn(Box::pin(async move {
            match read.await {
                Err(error) if error.kind() != Some(Kind::TransactionSettled) => {
                    runtime.log_error(error)
                }
                _ => {}
            }
        }));
    }

    /// Runs `work` unless the file is replaced or deleted first.
    pub async fn unless_swapped<T>(&self, binding: &Binding, work: Task<'_, T>) -> Result<T> {
        self.check(binding)?;
        binding.file.unless_replaced(work).await
    }

    /// Writes the rows that are not in the file yet.
    pub fn save(self: &Rc<Self>) -> Task<'static, bool> {
        if !self.persist().is_truthy() {
            return Box::pin(async { Ok(false) });
        }
        self.in_order(async |entity, binding| {
            if entity.state.borrow().diverged {
                return Err(Kind::IncoherentPersistence.error(
                    "the assigned messages change or drop stored rows, which are never rewritten; \
                     set a new fileName to save them as another chat",
                ));
            }
            let has_words = |row: &SessionRow| row.role != Role::Tool;
            let worth_saving = entity.look(|chat| chat.rows().iter().any(has_words));
            if worth_saving {
                entity.write(binding, None).await?;
                entity.rows_changed();
            }
            Ok(worth_saving)
        })
    }

    /// Waits for other tabs' turns on this chat, and reads what they added. No other turn starts
    /// until the guard is dropped. Adders do not take this lock, so a turn's callbacks may use them.
    pub async fn begin_turn(self: &Rc<Self>) -> Result<(Binding, Guard)> {
        let binding = self.bind()?;
        let turn = binding.file.lock(ChatLock::Turn).await?;
        let caught_up = async {
            let _place = self.io.join().served().await;
            self.check(&binding)?;
            self.catch_up(&binding, Purpose::Write).await
        };
        let (answering, _) = try_zip(binding.file.lock(ChatLock::Answering), caught_up).await?;
        binding.file.announce_turn();
        let guard = Box::new((answering, turn));
        // If only this read found another file, the turn has yet to begin and goes on from that one.
        Ok((self.bind()?, guard))
    }

    /// Appends `turn` in one write, after any that adders accepted before.
    pub async fn commit(&self, binding: &Binding, turn: Turn) -> Result<()> {
        let _place = self.io.join().served().await;
        self.write(binding, Some(turn)).await?;
        self.rows_changed();
        Ok(())
    }

    /// Takes a place in line now, and runs `work` on an open store when that place comes up.
    pub(super) fn in_order<T>(
        self: &Rc<Self>,
        work: impl AsyncFnOnce(&Rc<Self>, &Binding) -> Result<T> + 'static,
    ) -> Task<'static, T> {
        let (entity, place, binding) = (self.clone(), self.io.join(), self.bind());
        Box::pin(async move {
            let (_place, binding) = entity.take_turn(place, binding).await?;
            work(&entity, &binding).await
        })
    }

    async fn take_turn(
        &self,
        place: Ticket,
        binding: Result<Binding>,
    ) -> Result<(Ticket, Binding)> {
        let (place, binding) = (place.served().await, binding?);

        self.check(&binding)?;
        Ok((place, binding))
    }

    pub(super) fn check(&self, binding: &Binding) -> Result<()> {
        self.check_rows(binding)?;
        binding.file.check(binding.of_file)
    }

    fn check_rows(&self, binding: &Binding) -> Result<()> {
        match self.state.borrow().generation == binding.of_rows {
            true => Ok(()),
            false => Err(Kind::TransactionSettled
                .error("the chat's messages or fileName were replaced before this could finish")),
        }
    }

    /// With `keep_seed`, rows that were never stored anywhere stay if there is nothing to load.
    async fn reload(&self, binding: &Binding, keep_seed: bool) -> Result<()> {
        binding.file.rewind();
        self.state.borrow_mut().is_reloading = true;
        let opened = binding
            .file
            .open(&Bound(self, binding), Purpose::Follow)
            .await
            .map(|file| file.is_empty());
        let mut state = self.state.borrow_mut();
        state.is_reloading = false;
        let is_seed = state
            .conversation
            .rows()
            .iter()
            .all(|row| row.timestamp.is_undefined());
        if opened? && !(keep_seed && is_seed) {
            state.discard_rows();
        }
        drop(state);
        self.rows_changed();
        Ok(())
    }

    async fn catch_up(&self, binding: &Binding, purpose: Purpose) -> Result<()> {
        drop(binding.file.open(&Bound(self, binding), purpose).await?);
        self.rows_changed();
        Ok(())
    }

    /// The file, if it is still the one of the binding.
    pub(super) async fn open<'a>(
        &self,
        binding: &'a Binding,
        purpose: Purpose,
    ) -> Result<Writer<'a>> {
        let writer = binding.file.open(&Bound(self, binding), purpose).await?;
        self.check(binding).map(|()| writer)
    }

    /// Appends the unsaved rows and `turn` as one. The caller holds a place in `io`.
    pub(super) async fn write(&self, binding: &Binding, turn: Option<Turn>) -> Result<()> {
        let timestamp = turn
            .as_ref()
            .map_or_else(|| self.runtime.now(), |turn| turn.timestamp);
        let mut purpose = Purpose::Resume;
        loop {
            let writer = self
                .open(binding, std::mem::replace(&mut purpose, Purpose::Write))
                .await?;
            let lines = lines_to_write(&self.state.borrow().conversation, turn.as_ref(), timestamp);
            if !writer.doubts(&lines) && writer.append(lines?, Vec::new()).await?.is_some() {
                break;
            }
        }
        // If the rows were swapped meanwhile, the write stands but is no longer part of them.
        if self.check_rows(binding).is_ok() {
            let mut state = self.state.borrow_mut();
            if let Some(turn) = turn {
                state.conversation.apply(turn);
            }
            state.conversation.mark_saved(timestamp);
            state.saved = None;
        }
        Ok(())
    }
}

fn lines_to_write(chat: &Conversation, turn: Option<&Turn>, timestamp: f64) -> Result<Vec<String>> {
    if let Some(turn) = turn {
        // What was pending may have changed since the turn began.
        check_answers(chat.pending(), &turn.answers)?;
    }
    let mut rows = chat.unsaved().to_vec();
    rows.extend(turn.into_iter().flat_map(Turn::rows).cloned());
    if rows.is_empty() && turn.is_some() && chat.pending_is_stored() {
        // With no row after it, a stored call would be pending again after a reload.
        rows.push(SessionRow::new(Role::Assistant, "".into(), timestamp));
    }
    let to_line = |mut row: SessionRow| {
        row.stamp(timestamp);
        row.to_line()
    };
    Ok(rows.into_iter().map(to_line).collect())
}
