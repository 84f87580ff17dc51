//! `ChatLibrary`: every chat of an app, of both kinds.
//!
//! Listing and reading are in the engine's wasm file. Search is in one of its own, and forks, exports and
//! imports are in a third, so that an app downloads only what it uses.

mod about;
#[cfg(feature = "transfer")]
mod backup;
mod filter;
#[cfg(feature = "transfer")]
mod fork;
#[cfg(feature = "indexing")]
mod indexing;
mod listing;
#[cfg(feature = "transfer")]
pub(crate) mod markdown;
#[cfg(feature = "transfer")]
mod outcomes;
mod reading;
#[cfg(feature = "transfer")]
mod restore;
#[cfg(feature = "search")]
mod search;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

pub use about::MAX_METADATA_BYTES;
#[cfg(feature = "transfer")]
pub use backup::{BackedUp, MANIFEST, manifest_of};
#[cfg(feature = "transfer")]
pub use outcomes::{Outcomes, Unstored};
#[cfg(feature = "transfer")]
pub use restore::{BackupFiles, Restore};
#[cfg(feature = "search")]
pub use search::Search;

use crate::{
    base::{Bytes, error::Result, ports::Runtime},
    chat::Pager,
    store::{ChatList, Store, Version},
};

pub struct Library {
    pub store: Rc<dyn Store>,
    pub runtime: Rc<dyn Runtime>,
    /// `list` and `entries` are never borrowed across an await.
    list: RefCell<ChatList>,
    /// The entries of the last list that still hold, in its order.
    entries: RefCell<Vec<listing::ListEntry>>,
    /// The pager of the chat that was read last, with that chat's name and version.
    pager: Cell<Option<(Rc<str>, Version, Pager)>>,
}

impl Library {
    pub fn new(store: Rc<dyn Store>, runtime: Rc<dyn Runtime>) -> Rc<Self> {
        Rc::new(Self {
            store,
            runtime,
            list: RefCell::default(),
            entries: RefCell::default(),
            pager: Cell::default(),
        })
    }

    pub async fn delete(&self, chat: &str) -> Result<()> {
        self.store
            .delete(crate::files::Table::chats(), vec![chat.into()])
            .await
    }

    pub async fn attachment(&self, id: &str) -> Result<Option<Bytes>> {
        self.store.attachment(id.into()).await
    }
}
