//! Stores new chats in batches, and keeps what became of each chat of an import in the file's order.
//!
//! A batch is one commit with one segment of the index. The next is put together while one is written.

use std::{collections::HashSet, rc::Rc};

use super::{Library, indexing::Indexer};
use crate::{
    base::{
        error::Result,
        hex_digest,
        task::{Latch, Task},
        value::Record,
    },
    chat::{About, ChatCopy, InMemory, one_line, outline_and_messages},
    files::Table,
    store::{Change, File, NewChat, NewSegment, Outcome, repeat_erasures},
};

/// The first batch is small, so that the first chats are there at once. Each is then four times the last.
const FIRST_BATCH_BYTES: u64 = 16 << 10;
const LARGEST_BATCH_BYTES: u64 = 4 << 20;
/// Other tabs wait for the store's lock while a batch is written, and that takes longer the more files it has.
const MOST_CHATS: usize = 1000;

/// A chat whose name is believed to be free.
pub struct Unstored {
    pub name: Rc<str>,
    pub bytes: Vec<u8>,
    pub about: About,
    pub files: Vec<File>,
    pub note: Option<Rc<str>>,
}

/// What is left to do for a chat once its batch has been written.
struct Waiting {
    name: Rc<str>,
    note: Option<Rc<str>>,
    /// The place of its outcome, and the outcome that it gets instead if its name was taken after all.
    at: usize,
    if_taken: Record,
}

#[derive(Default)]
struct Batch {
    chats: Vec<Change>,
    waiting: Vec<Waiting>,
    indexer: Indexer,
    bytes: u64,
}

pub struct Outcomes {
    library: Rc<Library>,
    /// `{ name, title, lost }` for each chat that was stored, and `{ title, reason, kind }` for each that was not.
    records: Vec<Record>,
    /// How many earlier ones have been handed out.
    taken: usize,
    open: Batch,
    most_bytes: u64,
    writing: Option<(Task<'static, Vec<Outcome>>, Vec<Waiting>)>,
    /// The names of all the chats that were added.
    names: HashSet<Rc<str>>,
    /// The digests of the names of the chats that sync has deletes of.
    deleted: HashSet<String>,
}

impl Outcomes {
    pub fn new(library: Rc<Library>) -> Self {
        Self {
            library,
            records: Vec::new(),
            taken: 0,
            open: Batch::default(),
            most_bytes: FIRST_BATCH_BYTES,
            writing: None,
            names: HashSet::new(),
            deleted: HashSet::new(),
        }
    }

    pub fn shown_title(title: Option<&str>) -> Rc<str> {
        title.map_or("Untitled".into(), |title| one_line(title, 200).into())
    }

    pub fn skipped(title: Option<&str>, reason: &str, kind: &str) -> Record {
        Record::new()
            .with("title", Self::shown_title(title))
            .with("reason", reason)
            .with("kind", kind)
    }

    pub fn push(&mut self, outcome: Record) {
        self.records.push(outcome);
    }

    pub fn fail(&mut self, title: Option<&str>, reason: &str) {
        self.push(Self::skipped(title, reason, "failed"));
    }

    /// Whether a chat may have this name. If one that was added has it, that is stored first.
    pub async fn is_taken(&mut self, name: &str) -> Result<bool> {
        if self.names.is_empty() && self.taken == 0 && self.records.is_empty() {
            self.library.store.discover().await?;
            drop(self.library.current_list().await?);
            self.deleted
                .extend(self.library.store.keys(Table::deletes()).await?);
        }
        let is_ours = self.names.contains(name);
        if is_ours {
            self.store_all().await?;
        }
        Ok(is_ours || self.library.was_listed(name))
    }

    /// Bringing a deleted chat back leaves its erased messages erased. Call [`Self::is_taken`] first.
    pub async fn keep_erased(&self, name: &str, copy: &mut ChatCopy) -> Result<()> {
        let Library { store, runtime, .. } = &*self.library;
        match self.deleted.contains(&hex_digest(name.as_bytes())) {
            true => repeat_erasures(store.as_ref(), runtime.as_ref(), name, copy).await,
            false => Ok(()),
        }
    }

    /// Adds a chat to the open batch. It fails if the chat is past a limit, or storing earlier ones did.
    pub async fn add(&mut self, chat: Unstored, outcome: Record, if_taken: Record) -> Result<()> {
        let Unstored {
            name,
            bytes,
            about,
            files,
            note,
        } = chat;
        let about = about.to_text()?.into();
        let (outline, messages) =
            outline_and_messages(&InMemory(&bytes), self.library.runtime.as_ref()).await?;
        let indexed = 0..outline.settled_until();
        let content_of = async |id: &str| match files
            .iter()
            .find(|file| *file.id == *id)
            .and_then(|file| file.content.clone())
        {
            None => self.library.attachment(id).await,
            content => Ok(content),
        };
        let finished = messages
            .iter()
            .filter(|found| !found.place.is_empty() && found.place.start < indexed.end);
        self.open
            .indexer
            .add(
                self.library.runtime.as_ref(),
                (name.clone(), indexed.clone()),
                finished,
                &content_of,
            )
            .await?;

        self.open.bytes += bytes.len() as u64
            + files
                .iter()
                .flat_map(|file| &file.content)
                .map(|content| content.length())
                .sum::<u64>();
        self.open.waiting.push(Waiting {
            name: name.clone(),
            note,
            at: self.taken + self.records.len(),
            if_taken,
        });
        self.names.insert(name.clone());
        self.open.chats.push(Change::Create(Box::new(NewChat {
            name,
            bytes: bytes.into(),
            about,
            files,
            outline: Some(outline),
        })));
        self.records.push(outcome);
        if self.open.bytes >= self.most_bytes || self.open.chats.len() >= MOST_CHATS {
            self.start_writing().await?;
        }
        Ok(())
    }

    /// Hands out the outcomes up to the first that is not yet certain.
    pub fn take_settled(&mut self) -> Vec<Record> {
        let waiting = self
            .writing
            .iter()
            .flat_map(|(_, waiting)| waiting)
            .chain(&self.open.waiting);
        let end = waiting
            .map(|waiting| waiting.at - self.taken)
            .next()
            .unwrap_or(self.records.len());
        self.taken += end;
        self.records.drain(..end).collect()
    }

    /// Stores all that was added, and hands out the rest of the outcomes.
    pub async fn finish(&mut self) -> Result<Vec<Record>> {
        self.store_all().await.map(|()| self.take_settled())
    }

    pub async fn store_all(&mut self) -> Result<()> {
        self.start_writing().await?;
        self.wait_for_writing().await
    }

    async fn start_writing(&mut self) -> Result<()> {
        let Batch {
            mut chats,
            waiting,
            indexer,
            ..
        } = std::mem::take(&mut self.open);
        self.wait_for_writing().await?;
        if chats.is_empty() {
            return Ok(());
        }
        let covered = waiting
            .iter()
            .map(|chat| (chat.name.clone(), None))
            .collect();
        let segment = NewSegment {
            bytes: indexer.finish().into(),
            chats: covered,
            known: Vec::new(),
            replaces: Vec::new(),
        };
        chats.push(Change::Segment(Box::new(segment)));
        let (store, (latch, written)) = (self.library.store.clone(), Latch::new());
        self.library.runtime.spawn(Box::pin(
            async move { latch.settle(store.commit(chats).await) },
        ));
        self.writing = Some((written, waiting));
        self.most_bytes = LARGEST_BATCH_BYTES.min(self.most_bytes * 4);
        Ok(())
    }

    /// Waits for the batch that is being written, if there is one.
    pub async fn wait_for_writing(&mut self) -> Result<()> {
        let Some((written, waiting)) = self.writing.take() else {
            return Ok(());
        };
        let Library { store, runtime, .. } = &*self.library;
        for (
            outcome,
            Waiting {
                name,
                note,
                at,
                if_taken,
            },
        ) in written.await?.into_iter().zip(waiting)
        {
            match (outcome, note, self.records.get_mut(at - self.taken)) {
                (Outcome::Outdated, _, Some(record)) => *record = if_taken,
                (Outcome::Done(_), Some(note), _) => {
                    store.join_note(runtime.as_ref(), &name, note).await?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}
