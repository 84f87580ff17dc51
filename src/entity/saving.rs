//! Keeps an entity and its file in step. Memory changes only after storage has succeeded.

use std::rc::Rc;

use futures_lite::future::or;

use super::{ChatEntity, State, note::Progress};
use crate::{
    conversation::{Conversation, Origin, Role, Row, StoredRow, Turn, check_answers},
    error::{Error, Kind, Result},
    storage::{ChatLock, ChatStore, Cursor, Guard, Line, open_store, replaced, service_file},
    task::{Event, Task, Ticket},
    value::Record,
};

/// The rows and file that a piece of work began with. It may only finish on the same.
#[derive(Clone)]
pub struct Binding {
    pub(super) store: Rc<dyn ChatStore>,
    pub(super) file_name: Rc<str>,
    generation: u32,
}

/// Rows that other writers added.
#[derive(Default)]
struct News(Vec<(u32, StoredRow)>);

impl News {
    fn sink(&mut self) -> impl FnMut(Line) {
        |line| self.0.push((line.number, StoredRow::read(line.value)))
    }

    fn check_format(&self) -> Result<()> {
        let mut rows = self.0.iter().map(|(_, row)| row);
        match rows.find(|row| !matches!(row, StoredRow::Damaged(_))) {
            Some(StoredRow::ServiceHeader) => Err(service_file()),
            _ => Ok(()),
        }
    }
}

impl State {
    fn restart(&mut self, news: News) {
        self.conversation = Conversation::default();
        self.conversation.extend(news.0, Origin::File);
        self.diverged = false;
        self.saved = None;
        self.noted = Progress::loaded(self.conversation.rows().len());
    }
}

impl ChatEntity {
    pub fn bind(&self) -> Result<Binding> {
        let store = self.state.borrow().store.clone();
        let store = store.map_or_else(&self.default_store, Ok)?;
        let mut state = self.state.borrow_mut();
        Ok(Binding {
            store: state.store.insert(store).clone(),
            file_name: state.file_name.clone(),
            generation: state.generation,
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
            false => entity.read_news(binding).await,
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

    /// Catches up with a change to the file, in the background. If the file was replaced or deleted,
    /// the work that was begun on the old one is void.
    pub fn follow(self: &Rc<Self>, is_append: bool, is_remote: bool) {
        // An app's own store may append by replacing the value, so a read must tell.
        let may_be_own = !is_remote && self.is_writing.get();
        if is_append && may_be_own {
            return;
        }
        if !is_append && !may_be_own {
            let mut state = self.state.borrow_mut();
            state.renew();
            state.restart(News::default());
            state.cursor = Some(Cursor::default());
            drop(state);
            self.swaps.replace(Event::default()).fire();
            self.rows_changed();
        }
        let (runtime, read) = (
            self.runtime.clone(),
            self.in_order(async |entity, binding| entity.read_news(binding).await),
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
        let swapped = self.swaps.borrow().fired();
        let swapped = async {
            swapped.await;
            Err(replaced(&binding.file_name))
        };
        or(swapped, work).await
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
            let has_words = |row: &Row| row.role != Role::Tool;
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
        open_store(binding.store.as_ref()).await?;
        let lock = binding.store.lock(&binding.file_name, ChatLock::Turn);
        let guard = lock.await?;
        let _place = self.io.join().served().await;
        self.check(&binding)?;
        self.read_news(&binding).await?;
        Ok((binding, guard))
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
        open_store(binding.store.as_ref()).await?;
        self.check(&binding)?;
        Ok((place, binding))
    }

    pub(super) fn check(&self, binding: &Binding) -> Result<()> {
        match self.state.borrow().generation == binding.generation {
            true => Ok(()),
            false => Err(Kind::TransactionSettled.error(
                "the chat's messages, fileName or file were replaced before this could finish",
            )),
        }
    }

    /// With `keep_seed`, rows that were never stored anywhere stay if there is nothing to load.
    async fn reload(&self, binding: &Binding, keep_seed: bool) -> Result<()> {
        let (mut news, start) = (News::default(), Cursor::default());
        let Binding { store, .. } = binding;
        let read = store
            .read(&binding.file_name, Some(&start), &mut news.sink())
            .await?;
        self.check(binding)?;
        news.check_format()?;
        let mut state = self.state.borrow_mut();
        let never_stored = |row: &Row| row.timestamp.is_undefined();
        if !(keep_seed && news.0.is_empty() && state.conversation.rows().iter().all(never_stored)) {
            state.restart(news);
        }
        state.cursor = Some(read.cursor);
        drop(state);
        self.rows_changed();
        Ok(())
    }

    async fn read_news(&self, binding: &Binding) -> Result<()> {
        let (mut news, cursor) = (News::default(), self.state.borrow().cursor.clone());
        let Binding { store, .. } = binding;
        let read = store
            .read(&binding.file_name, cursor.as_ref(), &mut news.sink())
            .await?;
        self.check(binding)?;
        news.check_format()?;
        let mut state = self.state.borrow_mut();
        match read.restarted {
            true => state.restart(news),
            false => state.conversation.extend(news.0, Origin::File),
        }
        state.cursor = Some(read.cursor);
        drop(state);
        self.rows_changed();
        Ok(())
    }

    /// Appends the unsaved rows and `turn` as one. The caller holds a place in `io`.
    pub(super) async fn write(&self, binding: &Binding, turn: Option<Turn>) -> Result<()> {
        self.check(binding)?;
        let timestamp = turn
            .as_ref()
            .map_or_else(|| self.runtime.now(), |t| t.timestamp);
        let (lines, cursor) = {
            let state = self.state.borrow();
            let lines = lines_to_write(&state.conversation, turn.as_ref(), timestamp)?;
            (lines, state.cursor.clone())
        };
        let mut news = News::default();
        let Binding { store, .. } = binding;
        self.is_writing.set(true);
        let appended = store
            .append(
                &binding.file_name,
                cursor.as_ref(),
                &lines,
                &mut news.sink(),
            )
            .await;
        self.is_writing.set(false);
        if appended.as_ref().err().and_then(Error::kind) == Some(Kind::TransactionSettled) {
            // Follow the new file, so that only this write fails and not every later one.
            self.read_news(binding).await?;
        }
        let cursor = appended?;
        // If the rows were swapped meanwhile, the write stands but is no longer part of them.
        if self.check(binding).is_ok() {
            let mut state = self.state.borrow_mut();
            state.conversation.extend(news.0, Origin::File);
            if let Some(turn) = turn {
                state.conversation.apply(turn);
            }
            state.conversation.mark_saved(timestamp);
            state.cursor = Some(cursor);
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
        rows.push(Row::new(Role::Assistant, "".into(), timestamp));
    }
    let to_line = |mut row: Row| {
        row.stamp(timestamp);
        row.to_line()
    };
    Ok(rows.into_iter().map(to_line).collect())
}
