//! What a front end needs of its chat, on our own store.

use std::{any::Any, cell::OnceCell, rc::Rc};

use super::{
    Action, Change, ChatLock, ChatStore, Cursor, File, NoteBasis, Notice, OpenLog, Outcome,
    Publish, Purpose, Query, Relation, Store, StoredChat, Version, Wanted, chat_store::Start,
    layout::claim_lock, note_key,
};
use crate::{
    base::{
        Bytes,
        error::{Error, Kind, Result},
        ports::Runtime,
        task::{Jobs, Task},
        value::{Record, Value, json, trim},
    },
    chat::{
        Identity, Line, LineReader, Outline, check_lines, check_weight, encode_turn, read_stretch,
        refuse_service_file, weight_of,
    },
    files::{Format, Guard, Table, unless_damaged},
};

pub struct StoredChats {
    runtime: Rc<dyn Runtime>,
    opening: Jobs<()>,
    store: Rc<OnceCell<Rc<dyn Store>>>,
    /// Names the files: two stores with one scope share them. It may change until the store is open.
    pub scope: Box<dyn Fn() -> String>,
    publish: Publish,
}

struct StoredLog<'a> {
    store: &'a dyn Store,
    chat: StoredChat<'a>,
    has_outline: bool,
    is_assumed: bool,
}

impl StoredChats {
    /// Starts `open` at once.
    pub fn new(
        runtime: Rc<dyn Runtime>,
        open: Task<'static, Rc<dyn Store>>,
        scope: Box<dyn Fn() -> String>,
        publish: Publish,
    ) -> Rc<Self> {
        let (opening, store) = (Jobs::new(()), Rc::new(OnceCell::new()));
        let slot = store.clone();
        runtime.spawn(opening.background(Box::pin(async move {
            open.await.map(|store| drop(slot.set(store)))
        })));
        Rc::new(Self {
            runtime,
            opening,
            store,
            scope,
            publish,
        })
    }

    /// Waits until the store is open, or fails with the reason why it cannot be.
    pub async fn opened(&self) -> Result<&Rc<dyn Store>> {
        if self.store.get().is_none() {
            self.opening.settled().await?;
        }
        self.store()
    }

    pub fn store(&self) -> Result<&Rc<dyn Store>> {
        self.store
            .get()
            .ok_or_else(|| Kind::Plain.error("the store is not open"))
    }

    fn with_lock<T: 'static>(
        &self,
        ask: impl FnOnce(&dyn Store) -> Task<'static, T>,
    ) -> Task<'static, T> {
        self.store().map_or_else(
            |error| Box::pin(async { Err(error) }) as _,
            |store| ask(store.as_ref()),
        )
    }
}

impl<'a> OpenLog<'a> for StoredLog<'a> {
    fn relation(&self) -> Relation {
        self.chat.relation
    }

    fn outline(&self) -> Option<&Outline> {
        self.has_outline.then_some(&self.chat.outline)
    }

    fn is_assumed(&self) -> bool {
        self.is_assumed
    }

    fn read<'b>(&'b self, start: Start, sink: &'b mut dyn FnMut(Line)) -> Task<'b, Cursor> {
        Box::pin(async move {
            let (file, version) = (self.chat.bytes(), self.chat.version);
            let (line_breaks, weight) = match start {
                Start::End => refuse_service_file(file).await.map(|()| (0, 0))?,
                Start::Within(offset) if offset > 0 => {
                    read_stretch(file, offset..version.length(), sink).await?;
                    (self.chat.outline.lines, self.chat.outline.weight)
                }
                Start::Within(_) => read_stretch(file, 0..version.length(), sink).await?,
                Start::After(from) => {
                    let mut lines = LineReader::new(from.line_breaks, from.version.length(), sink);
                    lines.weight = from.weight;
                    file.read_slices(from.version.length()..version.length(), &mut |bytes| {
                        lines.feed(bytes)
                    })
                    .await?;
                    (lines.finish()?, lines.weight)
                }
            };
            Ok(Cursor {
                version,
                line_breaks,
                weight,
            })
        })
    }

    fn append(
        self: Box<Self>,
        end: Cursor,
        rows: Vec<String>,
        files: Vec<File>,
    ) -> Task<'a, Option<Cursor>> {
        Box::pin(async move {
            let mid_line = end.version.end.mid_line;
            let line_breaks = end.line_breaks + rows.len() as u32 + u32::from(mid_line);
            let weigh = |row: &String| weight_of(&json::parse(row).unwrap_or_default(), row.len());
            let weight = end.weight + rows.iter().map(weigh).sum::<u64>();
            check_lines(line_breaks).and(check_weight(weight))?;
            let bytes = encode_turn(&rows, mid_line).into();
            let outcome = self
                .store
                .commit_one(Change::Append {
                    name: self.chat.name,
                    after: end.version,
                    bytes,
                    files,
                })
                .await?;
            Ok(outcome.version().map(|version| Cursor {
                version,
                line_breaks,
                weight,
            }))
        })
    }

    fn rewrite(self: Box<Self>, bytes: Bytes, files: Vec<File>) -> Task<'a, Option<Version>> {
        let change = Change::Rewrite {
            name: self.chat.name.clone(),
            after: self.chat.version,
            bytes,
            files,
        };
        Box::pin(async move { Ok(self.store.commit_one(change).await?.version()) })
    }

    fn set_note(self: Box<Self>, note: Record) -> Task<'a, Value> {
        Box::pin(async move {
            let (key, text) = (
                note_key(&self.chat.name),
                Rc::<str>::from(json::stringify(&note)),
            );
            let change = Change::Note {
                name: self.chat.name,
                basis: NoteBasis::Chat(self.chat.version),
                new: text.clone(),
            };
            Ok(
                match (self.store.commit_one(change).await?, Format::of(&key)) {
                    (Outcome::Outdated, _) => false.into(),
                    (_, Format::Json) => note.into(),
                    (_, Format::JsonLines) => vec![note].into(),
                    (_, Format::Text) => text.into(),
                },
            )
        })
    }
}

impl ChatStore for StoredChats {
    fn is(&self, other: &dyn ChatStore) -> bool {
        let other = (other as &dyn Any).downcast_ref::<Self>();
        other.is_some_and(|other| (other.scope)() == (self.scope)())
    }

    fn ready(&self) -> Task<'_, ()> {
        Box::pin(async { self.opened().await.map(drop) })
    }

    fn lock(&self, chat: &str, lock: ChatLock) -> Task<'static, Guard> {
        self.with_lock(|store| store.locks().lock(&lock.name(chat)))
    }

    fn is_locked(&self, chat: &str, lock: ChatLock) -> Task<'static, bool> {
        self.with_lock(|store| store.locks().is_locked(&lock.name(chat)))
    }

    fn open<'a>(
        &'a self,
        name: &'a str,
        known: Option<Cursor>,
        purpose: Purpose,
        tail: Option<u64>,
    ) -> Task<'a, Box<dyn OpenLog<'a> + 'a>> {
        Box::pin(async move {
            let (store, since) = (
                self.store()?.as_ref(),
                known
                    .as_ref()
                    .map(|known| known.version)
                    .unwrap_or_default(),
            );
            let is_assumed = purpose == Purpose::Resume && since.length() > 0;
            let wanted = match (known, tail) {
                (None, _) => Wanted::Range(0..512),
                (_, Some(bytes)) => Wanted::Last(bytes),
                _ => Wanted::Added,
            };
            let query = Query {
                name: name.into(),
                since,
                wanted,
                with_outline: tail.is_some(),
                to_write: purpose != Purpose::Follow,
            };
            let chat = match is_assumed {
                true => Some(StoredChat::assumed(
                    store,
                    name.into(),
                    since,
                    Relation::Continues,
                )),
                false => StoredChat::open(store, query)
                    .await
                    .map_err(Error::while_reading)?,
            };
            let (has_outline, gone) = (
                tail.is_some() && chat.is_some(),
                if since.length() > 0 {
                    Relation::Replaced
                } else {
                    Relation::Continues
                },
            );
            let chat = chat.unwrap_or_else(|| {
                StoredChat::assumed(store, name.into(), Version::default(), gone)
            });
            Ok(Box::new(StoredLog {
                store,
                chat,
                has_outline,
                is_assumed,
            }) as _)
        })
    }

    fn note<'a>(&'a self, chat: &'a str) -> Task<'a, Option<Record>> {
        Box::pin(async move {
            let text = self
                .store()?
                .note(self.runtime.as_ref(), chat)
                .await?
                .unwrap_or_default();
            Ok(json::parse(trim(&text)).unwrap_or_default().into_record()?)
        })
    }

    fn identity(&self, creates: bool) -> Task<'_, Identity> {
        Box::pin(async move { self.store()?.identity(creates).await })
    }

    fn ask_for_claim(&self, chat: &str, token: &str) -> Task<'static, Guard> {
        self.with_lock(|store| store.locks().lock(&claim_lock(token, chat)))
    }

    fn is_asking_for_claim(&self, chat: &str, token: &str) -> Task<'static, bool> {
        self.with_lock(|store| store.locks().is_locked(&claim_lock(token, chat)))
    }

    fn announce_turn(&self, chat: &str) {
        (self.publish)(Notice::of(&Table::turns(), chat, Action::Append));
    }

    fn attachment<'a>(&'a self, id: &'a str) -> Task<'a, Option<Bytes>> {
        Box::pin(async {
            unless_damaged(
                self.runtime.as_ref(),
                self.store()?.attachment(id.into()).await,
            )
        })
    }
}
