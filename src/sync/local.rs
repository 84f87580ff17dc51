//! This device's copy of a chat, as items.

use std::rc::Rc;

use futures_lite::future::or;

use super::{
    Syncer,
    items::{Item, ItemMark, Sort, about_items, items_of},
    ledger::Ledger,
    scan::fingerprint,
    turns::Turns,
};
use crate::{
    base::{error::Result, ports::Runtime},
    chat::{ChatCopy, Deletes, RowSet, key_of},
    files::Guard,
    store::{ChatLock, Query, StoredChat, Version, time_of_note, with_chat},
};

/// How long a chat's turn is waited for. After that, the chat is left for a later exchange.
const TURN_WAIT_MS: u32 = 1000;

/// A chat and what belongs to it, as they were at one moment.
#[derive(Default)]
pub struct Stored {
    pub exists: bool,
    pub version: Version,
    pub about: Rc<str>,
    /// See [`fingerprint`].
    pub fingerprint: u64,
    pub note: Option<Rc<str>>,
    pub restored_at: u64,
}

pub struct Local {
    pub stored: Stored,
    /// The chat as its file has it, for a join.
    pub copy: ChatCopy,
    /// A service's rows, without what was erased.
    pub rows: RowSet,
    /// A session's turns.
    pub turns: Turns,
    /// The rows or the turns, and then the title, the metadata and the note.
    pub items: Vec<Item>,
}

impl Syncer {
    /// Waits until the chat is between two turns, and keeps it so. `None` if that takes too long.
    pub(super) async fn lock_turn(&self, name: &str) -> Result<Option<Guard>> {
        let given_up = async {
            self.runtime.sleep(TURN_WAIT_MS).await;
            Ok(None)
        };
        or(
            async {
                self.store
                    .locks()
                    .lock(&ChatLock::Turn.name(name))
                    .await
                    .map(Some)
            },
            given_up,
        )
        .await
    }

    pub(super) async fn describe(&self, chat: &StoredChat<'_>) -> Result<Stored> {
        Ok(Stored {
            exists: true,
            version: chat.version,
            about: chat.about.clone(),
            fingerprint: fingerprint(
                &chat.name,
                chat.version.stamp,
                chat.version.length(),
                chat.edits,
            ),
            restored_at: chat.restored_at,
            note: self.store.note(self.runtime.as_ref(), &chat.name).await?,
        })
    }

    /// Reads the whole chat. It waits for a delete that is under way, so a chat that is found to be gone has
    /// its delete recorded.
    pub(super) async fn read_chat(&self, name: &str) -> Result<(Stored, Vec<u8>)> {
        let read = async |chat: StoredChat<'_>| {
            Ok((self.describe(&chat).await?, chat.bytes().read_all().await?))
        };
        Ok(with_chat(
            self.store.as_ref(),
            Query {
                to_write: true,
                ..Query::whole(name)
            },
            read,
        )
        .await?
        .unwrap_or_default())
    }
}

impl Local {
    /// `deletes` are those that this device has applied to the chat.
    pub fn parse(
        (stored, file): (Stored, Vec<u8>),
        ledger: &Ledger,
        deletes: &Deletes,
        runtime: &dyn Runtime,
    ) -> Result<Self> {
        let (copy, mut rows, mut turns) =
            (ChatCopy::read(file)?, RowSet::default(), Turns::default());
        match &copy {
            ChatCopy::Service(stored) => {
                rows = stored.clone();
                rows.tidy();
            }
            ChatCopy::Session(file) => {
                let sent = ledger.marks().filter(|mark| mark.sort() == Sort::Turn);
                turns = Turns::read(file, 0, sent)?
            }
        }
        let note = stored.note.clone().map(|text| {
            let id = key_of(&text);
            let sent = ledger
                .marks()
                .filter(|mark| mark.id() == id)
                .map(ItemMark::order)
                .max();
            let order = sent
                .filter(|order| *order > 0)
                .unwrap_or_else(|| order_of_note(runtime, &text, ledger.note));
            // A note that is here after its delete has been applied was written since.
            Item::of_note(
                text,
                order.max(deletes.note.map_or(0, |deleted| deleted + 1)),
            )
        });
        let items = [
            items_of(&rows),
            turns.items.clone(),
            about_items(&stored.about),
            Vec::from_iter(note),
        ]
        .concat();
        Ok(Self {
            stored,
            copy,
            rows,
            turns,
            items,
        })
    }

    /// When its last message was written.
    pub fn time(&self) -> u64 {
        self.rows.time().unwrap_or(self.turns.time)
    }

    pub fn note(&self) -> Option<&Item> {
        self.items
            .last()
            .filter(|item| item.mark.sort() == Sort::Note)
    }

    pub fn has_messages(&self) -> bool {
        self.rows.has_messages() || !self.turns.items.is_empty()
    }
}

/// The place of a note on this device, given the place and id of the `last` that the chat had. A new note comes after
/// that one, whatever the clock of the device that wrote it said.
pub fn order_of_note(runtime: &dyn Runtime, note: &str, last: (u64, u64)) -> u64 {
    match last {
        (order, id) if id == key_of(note) => order,
        (order, _) => time_of_note(runtime, note)
            .unwrap_or_default()
            .max(order + 1),
    }
}
