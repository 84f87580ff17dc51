//! A durable chat's file: reading it into the tree, and writing entries to it.

use std::{
    cell::{Cell, RefCell},
    ops::Range,
    rc::Rc,
};

use super::{Chat, ChatChange, Tail, claims::ClaimRequest, turn_lock::TurnLock};
use crate::{
    base::{Bytes, error::Result, random_short_id, task::Queue, value::Value},
    chat::{
        Attachment, Clock, Contents, Damage, Entry, Header, Identity, Line, Outline, RowSet,
        encode_row, owner_id,
    },
    store::{ChatStore, File, Follower, Purpose, Reader, Replica, Writer},
};

pub struct ChatLog {
    pub(super) follower: Follower,
    pub(super) turn: TurnLock,
    /// Orders the writes to the inbox, which never wait for a turn.
    pub(super) inbox_order: Queue,
    identity: RefCell<Identity>,
    /// Others have written since the store was last asked for its identity.
    has_news: Cell<bool>,
    pub(super) claim: ClaimRequest,
    /// `None` if the whole file is always read.
    pub(super) tail: Option<Tail>,
    /// The file's rows were found out of order, so the next read must sort them.
    must_sort: Cell<bool>,
}

impl ChatLog {
    pub fn new(store: Rc<dyn ChatStore>, name: Rc<str>) -> Self {
        Self {
            follower: Follower::new(store, name, true),
            turn: TurnLock::default(),
            inbox_order: Queue::default(),
            identity: RefCell::default(),
            has_news: Cell::new(false),
            claim: ClaimRequest::default(),
            tail: None,
            must_sort: Cell::new(false),
        }
    }
}

/// A chat with its file.
#[derive(Clone, Copy)]
pub(super) struct Stored<'a>(pub &'a Chat, pub &'a ChatLog);

enum Batch<'a> {
    /// The contents are built as the slices come, so that no task is long.
    Fresh(Box<Contents>, Option<&'a Outline>),
    Unsorted(RowSet, Vec<Damage>),
    More(Vec<(Result<Value, String>, u32, Range<u64>)>),
}

struct NewEntries<'a>(Stored<'a>, Batch<'a>);

impl Replica for Stored<'_> {
    fn reader<'a>(
        &'a self,
        from_start: bool,
        outline: Option<&'a Outline>,
    ) -> Box<dyn Reader + 'a> {
        let tail = self.1.tail.as_ref().zip(outline).filter(|_| from_start);
        let start = tail.map_or(0, |(tail, outline)| tail.start_in(outline));
        let header = outline.and_then(|outline| outline.header.as_ref());
        let batch = match from_start {
            true if start == 0 && self.1.must_sort.take() => {
                Batch::Unsorted(RowSet::default(), Vec::new())
            }
            true => Batch::Fresh(Box::new(Contents::starting_at(start, header)), outline),
            false => Batch::More(Vec::new()),
        };
        Box::new(NewEntries(*self, batch))
    }

    fn tail(&self) -> Option<u64> {
        self.1.tail.as_ref().map(Tail::bytes)
    }

    fn forget(&self) {
        let Self(chat, file) = self;
        file.identity.take();
        file.tail.iter().for_each(Tail::reset);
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
    fn start(&self) -> u64 {
        match &self.1 {
            Batch::Fresh(contents, _) => contents.tree.start(),
            _ => 0,
        }
    }

    fn line(&mut self, line: Line) {
        match &mut self.1 {
            Batch::Fresh(contents, _) => contents.add_line(line),
            Batch::Unsorted(rows, damage) => {
                let reason = line.value.as_ref().err().cloned();
                damage.extend(reason.map(|reason| Damage {
                    line: line.number,
                    reason,
                }));
                rows.add_line(line);
            }
            Batch::More(rows) => rows.push((line.value, line.number, line.place)),
        }
    }

    fn commit(&mut self) -> Result<bool> {
        let Stored(chat, file) = self.0;
        let state = &mut *chat.state.borrow_mut();
        let head = state.contents.tree.head();
        let fresh = match std::mem::replace(&mut self.1, Batch::More(Vec::new())) {
            Batch::More(rows) if rows.is_empty() => {
                return state
                    .contents
                    .check_format(file.follower.name())
                    .map(|()| true);
            }
            Batch::More(rows) => {
                rows.into_iter()
                    .for_each(|(value, line, place)| state.contents.add_value(value, line, place));
                None
            }
            Batch::Fresh(mut contents, outline) => {
                outline
                    .iter()
                    .for_each(|outline| contents.tree.place(outline));
                Some(*contents)
            }
            Batch::Unsorted(rows, damage) => Some(Contents::sorted(rows, damage)),
        };
        let read = fresh.as_ref().unwrap_or(&state.contents);
        read.check_format(file.follower.name())?;
        if read.is_out_of_order || read.needs_whole_file() {
            file.must_sort.set(read.is_out_of_order);
            file.tail.iter().for_each(Tail::take_all);
            return Ok(false);
        }
        let earlier = fresh.map(|fresh| state.swap_contents(fresh));
        // Under our lock, others add only to the inbox. Otherwise a turn may be running again.
        let is_ours = file.turn.is_held();
        let has_head = match is_ours {
            true => {
                state.contents.tree.move_head(head.as_deref()) || state.contents.tree.is_whole()
            }
            false => {
                state.contents.tree.rest();
                true
            }
        };
        if !has_head || !state.has_read_view() {
            earlier
                .into_iter()
                .for_each(|earlier| state.contents = earlier);
            file.tail.iter().for_each(Tail::grow);
            return Ok(false);
        }
        earlier
            .iter()
            .for_each(|earlier| state.contents.tree.reuse(&earlier.tree));
        let is_abandoned = is_ours && !state.leftovers.is_empty();
        state.refresh(&file.identity.borrow(), is_abandoned);
        file.has_news.set(true);
        Ok(true)
    }
}

/// The rows for some entries, and what the chat has once they are written.
struct Encoded {
    rows: Vec<String>,
    entries: Vec<Entry>,
    header: Header,
    latest: Clock,
    owner: Rc<str>,
}

fn attachments_of(entries: &[Entry]) -> impl Iterator<Item = &Attachment> {
    entries
        .iter()
        .filter_map(Entry::message)
        .flat_map(|message| &message.attachments)
}

impl<'a> Stored<'a> {
    /// Reads what other tabs wrote.
    pub async fn open(self, purpose: Purpose) -> Result<Writer<'a>> {
        let writer = self.1.follower.open(&self, purpose).await?;
        if !writer.is_empty() {
            self.identify(false).await?;
            self.0.share_claims(self.1).await?;
        }
        Ok(writer)
    }

    /// Writes what `decide` gives, all or none, and applies it. If another tab has written meanwhile, it
    /// reads that and has `decide` think again. With `erases`, the entries may hold [`Entry::Erased`].
    pub async fn write(
        self,
        erases: bool,
        mut decide: impl FnMut() -> Result<Vec<Entry>>,
    ) -> Result<Vec<Entry>> {
        let Self(chat, file) = self;
        let mut purpose = if erases {
            Purpose::Write
        } else {
            Purpose::Resume
        };
        loop {
            let writer = file
                .follower
                .open(&self, std::mem::replace(&mut purpose, Purpose::Write))
                .await?;
            self.identify(false).await?;
            let decided = decide();
            if writer.doubts(&decided) {
                continue;
            }
            let entries = decided?;
            if entries.is_empty() {
                return Ok(entries);
            }
            self.identify(true).await?;
            let rewrites = erases || chat.state.borrow().contents.needs_rewrite();
            let to_file = |attachment: &Attachment| File {
                id: attachment.id.clone(),
                content: attachment.content.borrow().clone().map(Bytes),
                mends: false,
            };
            let (files, mut encoded) = (
                attachments_of(&entries).map(to_file).collect(),
                self.encode(&entries, rewrites)?,
            );
            let rows = std::mem::take(&mut encoded.rows);
            let is_written = match rewrites {
                true => self.rewrite(writer, rows, files, encoded).await?,
                false => writer
                    .append(rows, files)
                    .await?
                    .map(|end| self.apply(encoded, end))
                    .is_some(),
            };
            if is_written {
                attachments_of(&entries).for_each(|stored| drop(stored.content.take()));
                return Ok(entries);
            }
        }
    }

    fn encode(self, entries: &[Entry], rewrites: bool) -> Result<Encoded> {
        let Self(chat, file) = self;
        let (session_id, contents) = (chat.session_id(), &chat.state.borrow().contents);
        let copy = contents.copy();
        let needs_header = copy.is_none() && !rewrites;
        let header = Header::new(
            session_id,
            copy.unwrap_or_else(|| random_short_id(chat.runtime.as_ref()).into()),
        );
        let owner = owner_id(&file.identity.borrow().id, &header.copy);
        let entries = [&contents.claims(), entries].concat();
        let (rows, latest) = contents.encode(&entries, chat.runtime.now(), &owner);
        let rows = needs_header
            .then(|| header.to_record())
            .into_iter()
            .chain(rows);
        let rows = rows.map(|row| encode_row(&row)).collect::<Result<_>>()?;
        Ok(Encoded {
            rows,
            entries,
            header,
            latest,
            owner,
        })
    }

    /// False, with nothing written, if the file has changed.
    async fn rewrite(
        self,
        writer: Writer<'_>,
        rows: Vec<String>,
        files: Vec<File>,
        encoded: Encoded,
    ) -> Result<bool> {
        let mut set = RowSet::default();
        if !writer.read_all(&mut |line| set.add_line(line)).await? {
            return Ok(false);
        }
        rows.iter().for_each(|row| set.add_text(row));
        set.tidy();
        let bytes = set.into_file(&encoded.header)?;
        // The entries move the head, which reading the new file then keeps.
        writer
            .rewrite(bytes, files, &self, || self.apply(encoded, 0))
            .await
    }

    /// `end` is an offset at or before which the rows end.
    fn apply(
        self,
        Encoded {
            entries,
            header,
            latest,
            owner,
            ..
        }: Encoded,
        end: u64,
    ) {
        let contents = &mut self.0.state.borrow_mut().contents;
        let mut messages = entries.iter().filter_map(Entry::message);
        if let Some(caller) =
            messages.rfind(|message| message.runs_calls && !message.calls.is_empty())
        {
            contents.tree.standing.last_caller = Some(caller.id.clone());
        }
        (contents.header, contents.latest, contents.is_untidy) = (Some(header), latest, false);
        contents.tree.owner = owner.clone();
        for entry in entries {
            contents.tree.apply(entry, &owner, end..end);
        }
    }

    /// Sync may have begun or ended since the store was last asked, or have given it a new id.
    async fn identify(self, creates: bool) -> Result<()> {
        let Self(chat, file) = self;
        let known = file.identity.borrow().clone();
        let waits_for_sync = || {
            known.is_synced
                && chat
                    .tree()
                    .waiting_calls()
                    .iter()
                    .any(|call| call.needs_claim || call.is_elsewhere)
        };
        let may_differ = !file.turn.is_held()
            && ((file.has_news.take() && (known.is_synced || chat.tree().has_open_calls()))
                || waits_for_sync());
        if known.id.is_empty() || may_differ {
            let identity = file.follower.store().identity(creates).await?;
            let mut state = chat.state.borrow_mut();
            let is_abandoned = !state.leftovers.is_empty();
            state.refresh(&identity, is_abandoned);
            file.identity.replace(identity);
        }
        Ok(())
    }
}
