//! A durable chat's file: reading it into the tree, and writing entries to it.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use super::{
    Chat, ChatChange, Contents, Entry, Header,
    join::{tidy, to_file},
    turn_lock::TurnLock,
};
use crate::{
    base::{
        error::Result,
        random_short_id, short_digest,
        task::Queue,
        value::{Value, json},
    },
    log::{ChatStore, Damage, Follower, Line, Reader, Replica, RowSet, Writer},
};

pub struct ChatLog {
    pub(super) follower: Follower,
    pub(super) turn: TurnLock,
    /// Orders the writes to the inbox, which never wait for a turn.
    pub(super) inbox_order: Queue,
    /// Empty until the store has one.
    store_id: RefCell<String>,
    /// Its rows were found out of order, so the next read must sort them.
    must_sort: Cell<bool>,
}

/// What a copy of a chat signs its rows with.
pub fn owner_id(store_id: &str, copy: &str) -> Rc<str> {
    short_digest(&format!("{store_id} {copy}")).into()
}

impl ChatLog {
    pub fn new(store: Rc<dyn ChatStore>, name: Rc<str>) -> Self {
        Self {
            follower: Follower::new(store, name, true),
            turn: TurnLock::default(),
            inbox_order: Queue::default(),
            store_id: RefCell::default(),
            must_sort: Cell::new(false),
        }
    }
}

/// A chat with its file.
#[derive(Clone, Copy)]
pub(super) struct Stored<'a>(pub &'a Chat, pub &'a ChatLog);

enum Batch {
    /// Built as the slices come, so that no task is long.
    Whole(Box<Contents>),
    Unsorted(RowSet, Vec<Damage>, u64),
    More(Vec<(Result<Value, String>, u32, u64)>),
}

struct NewEntries<'a>(Stored<'a>, Batch);

impl Replica for Stored<'_> {
    fn reader(&self, from_start: bool) -> Box<dyn Reader + '_> {
        let batch = match from_start {
            true if self.1.must_sort.take() => Batch::Unsorted(RowSet::default(), Vec::new(), 0),
            true => Batch::Whole(Box::default()),
            false => Batch::More(Vec::new()),
        };
        Box::new(NewEntries(*self, batch))
    }

    fn forget(&self) {
        let Self(chat, file) = self;
        file.store_id.take();
        let ends_turn = file.turn.void();
        chat.state.borrow_mut().set_contents(Contents::default());
        chat.epoch.update(|epoch| epoch + 1);
        (chat.tell)(if ends_turn {
            ChatChange::Gone
        } else {
            ChatChange::Updated
        });
    }
}

impl Reader for NewEntries<'_> {
    fn line(&mut self, line: Line) {
        match &mut self.1 {
            Batch::Whole(contents) => contents.add_line(line),
            Batch::Unsorted(rows, damage, end) => {
                let reason = line.value.as_ref().err().cloned();
                damage.extend(reason.map(|reason| Damage {
                    line: line.number,
                    reason,
                }));
                *end = line.end;
                rows.add_line(line);
            }
            Batch::More(rows) => rows.push((line.value, line.number, line.end)),
        }
    }

    fn commit(&mut self) -> Result<bool> {
        let Stored(chat, file) = self.0;
        let mut state = chat.state.borrow_mut();
        let head = state.contents.tree.head();
        let whole = match std::mem::replace(&mut self.1, Batch::More(Vec::new())) {
            Batch::More(rows) if rows.is_empty() => {
                return state
                    .contents
                    .check_format(file.follower.name())
                    .map(|()| true);
            }
            Batch::More(rows) => {
                rows.into_iter()
                    .for_each(|(value, line, end)| state.contents.add_value(value, line, end));
                None
            }
            Batch::Whole(contents) => Some(*contents),
            Batch::Unsorted(rows, damage, end) => Some(Contents::sorted(rows, damage, end)),
        };
        let read = whole.as_ref().unwrap_or(&state.contents);
        read.check_format(file.follower.name())?;
        if read.is_out_of_order {
            file.must_sort.set(true);
            return Ok(false);
        }
        state.contents = whole.unwrap_or_else(|| std::mem::take(&mut state.contents));
        // Under our lock, others add only to the inbox. Otherwise a turn may be running again.
        let is_ours = file.turn.is_held();
        if is_ours {
            state.contents.tree.move_head(head.as_deref());
        }
        let is_abandoned = is_ours && !state.leftovers.is_empty();
        state.refresh(&file.store_id.borrow(), is_abandoned);
        Ok(true)
    }
}

impl<'a> Stored<'a> {
    /// Reads what other tabs wrote.
    pub async fn open(self) -> Result<Writer<'a>> {
        let writer = self.1.follower.open(&self, false).await?;
        if !writer.is_empty() {
            self.identify(false).await?;
        }
        Ok(writer)
    }

    /// Writes what `decide` gives once no other write can come between, all or none, and applies it.
    /// With `erases`, that may hold [`Entry::Erased`].
    pub async fn write(
        self,
        erases: bool,
        decide: impl FnOnce() -> Result<Vec<Entry>>,
    ) -> Result<Vec<Entry>> {
        let Self(chat, file) = self;
        let (mut writer, mut rewrites) = (file.follower.open(&self, erases).await?, erases);
        if !erases && chat.state.borrow().contents.needs_rewrite() {
            drop(writer);
            rewrites = true;
            writer = file.follower.open(&self, true).await?;
        }
        self.identify(false).await?;
        let entries = decide()?;
        if entries.is_empty() {
            return Ok(entries);
        }
        self.identify(true).await?;
        let attachments: Vec<_> = entries
            .iter()
            .filter_map(Entry::message)
            .flat_map(|message| &message.attachments)
            .collect();
        for attachment in &attachments {
            let content = attachment.content.borrow().clone();
            file.follower
                .store()
                .keep_attachment(file.follower.name(), &attachment.id, content.as_deref())
                .await?;
        }

        let copy = chat.state.borrow().contents.copy();
        let is_new = copy.is_none();
        let header = Header::new(
            chat.session_id(),
            copy.unwrap_or_else(|| random_short_id(chat.runtime.as_ref()).into()),
        );
        let owner = owner_id(&file.store_id.borrow(), &header.copy);
        let claims = chat.state.borrow().contents.claims();
        let all = [claims, entries.clone()].concat();
        let (rows, latest) = chat
            .state
            .borrow()
            .contents
            .encode(&all, chat.runtime.now(), &owner);

        let end = if rewrites {
            let mut set = RowSet::default();
            writer.read_all(&mut |line| set.add_line(line)).await?;
            rows.into_iter().for_each(|row| set.add(row));
            let released = tidy(&mut set);
            writer
                .rewrite(to_file(set, &header)?, released)
                .await
                .map(|()| 0)?
        } else {
            let rows = is_new.then(|| header.to_record()).into_iter().chain(rows);
            writer
                .append(rows.map(|row| json::stringify(&row)).collect())
                .await?
        };

        attachments
            .iter()
            .for_each(|stored| drop(stored.content.take()));
        let contents = &mut chat.state.borrow_mut().contents;
        (contents.header, contents.latest, contents.is_untidy) = (Some(header), latest, false);
        contents.tree.owner = owner.clone();
        for entry in all {
            contents.tree.apply(entry, &owner, end);
        }
        Ok(entries)
    }

    async fn identify(self, create: bool) -> Result<()> {
        let Self(chat, file) = self;
        if file.store_id.borrow().is_empty() {
            let id = file.follower.store().id(create).await?;
            let mut state = chat.state.borrow_mut();
            let is_abandoned = !state.leftovers.is_empty();
            state.refresh(&id, is_abandoned);
            file.store_id.replace(id);
        }
        Ok(())
    }
}
