//! End-to-end encrypted sync through an object store. docs/sync-protocol.md has the protocol.
//!
//! A numbered feed says which objects each chat has. A device keeps a ledger of the items in those
//! objects, and compares it with its own copy to find what to fetch, to send and to remove.

mod bucket;
mod chat;
mod claims;
mod connecting;
mod deletion;
mod exchange;
mod feed;
mod index;
mod items;
mod ledger;
mod local;
mod pace;
mod pull;
mod push;
mod scan;
mod tail;
mod turns;
mod upload;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use crate::{
    base::{
        error::{Kind, Result},
        ports::Runtime,
    },
    files::seal::{Crypto, Secret},
    store::Store,
};

pub use bucket::Remote;
pub use exchange::Report;
pub use pace::{Next, Pace};

pub const DAMAGED: Kind = Kind::Coded("SYNC_DAMAGED");
pub const NEWER_VERSION: Kind = Kind::Coded("SYNC_NEWER_VERSION");
pub const UNSUPPORTED: Kind = Kind::Coded("SYNC_UNSUPPORTED");
pub const CONFLICT: Kind = Kind::Coded("SYNC_CONFLICT");

/// One store's side of sync. It does nothing between calls of [`Self::exchange`].
pub struct Syncer {
    store: Rc<dyn Store>,
    runtime: Rc<dyn Runtime>,
    crypto: Rc<dyn Crypto>,
    remote: Rc<dyn Remote>,
    secret: Secret,
    /// Gets how many chats are done, and how many there are to do.
    on_progress: Box<dyn Fn(usize, usize)>,

    bucket: RefCell<Option<Rc<bucket::Bucket>>>,
    /// `state` and `work` are never borrowed across an await.
    state: RefCell<scan::ScanState>,
    work: RefCell<scan::Work>,
    /// When the remote was last found to be the one that the state describes: wholly, and by its key.
    verified_at: Cell<Option<f64>>,
    key_seen_at: Cell<f64>,
}

impl Syncer {
    pub fn new(
        store: Rc<dyn Store>,
        runtime: Rc<dyn Runtime>,
        crypto: Rc<dyn Crypto>,
        remote: Rc<dyn Remote>,
        secret: Secret,
        on_progress: Box<dyn Fn(usize, usize)>,
    ) -> Rc<Self> {
        Rc::new(Self {
            store,
            runtime,
            crypto,
            remote,
            secret,
            on_progress,
            bucket: RefCell::default(),
            state: RefCell::default(),
            work: RefCell::default(),
            verified_at: Cell::new(None),
            key_seen_at: Cell::new(0.0),
        })
    }

    /// Tells this device from the others.
    async fn device(&self) -> Result<Rc<str>> {
        self.store.id(true).await
    }

    /// Also if the clock was put back.
    fn is_older(&self, time: f64, milliseconds: f64) -> bool {
        (self.runtime.now() - time).abs() >= milliseconds
    }
}
