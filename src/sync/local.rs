//! This device's copy of a chat, as items.

use std::{collections::HashSet, rc::Rc};

use futures_lite::future::or;

use super::{
    Syncer,
    items::{Item, items_of, records_of},
    ledger::Ledger,
    scan::fingerprint,
    turns::Turns,
};
use crate::{
    base::error::Result,
    chat::{About, ChatCopy, RowSet},
    files::Guard,
    store::{ChatLock, Query, StoredChat, Version, with_chat},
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
    note: Option<Rc<str>>,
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
            note: self.store.note(self.runtime.as_ref(), &chat.name).await?,
        })
    }

    /// Reads the whole chat. It waits for a delete that is under way, so a chat that is found to be gone has
    /// its delete noted.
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

impl Stored {
    pub fn records(&self) -> Vec<Item> {
        records_of(About::parse(&self.about), self.note.clone())
    }
}

impl Local {
    pub fn parse((stored, file): (Stored, Vec<u8>), ledger: &Ledger) -> Result<Self> {
        let (copy, mut rows, mut turns) =
            (ChatCopy::read(file)?, RowSet::default(), Turns::default());
        match &copy {
            ChatCopy::Service(stored) => {
                rows = stored.clone();
                rows.tidy();
            }
            ChatCopy::Session(file) => turns = Turns::read(file, 0, ledger.marks())?,
        }
        let items = [items_of(&rows), turns.items.clone(), stored.records()].concat();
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

    pub fn versions(&self) -> HashSet<(u64, u32)> {
        self.items.iter().map(|item| item.mark.version()).collect()
    }
}
