//! End-to-end encrypted sync through an object store. docs/sync-protocol.md has the protocol.
//!
//! A numbered feed says which objects each chat has. A device keeps a ledger of the items in those
//! objects, and compares it with its own copy to find what to fetch, to send and to remove.

mod attachments;
mod bucket;
mod chat;
mod checkpoints;
mod claims;
mod connecting;
mod copies;
mod deletion;
mod exchange;
mod feed;
mod garbage;
mod index;
mod items;
mod keyring;
mod ledger;
mod local;
mod old_deletes;
mod pace;
mod pass;
mod pull;
mod push;
mod scan;
mod state;
mod tail;
mod turns;
mod upload;
mod value_visit;
mod values;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use crate::{
    base::{
        error::{Error, Kind},
        ports::Runtime,
        task::{Queue, Trigger},
    },
    files::{
        Table,
        seal::{Crypto, Secret},
    },
    store::Store,
};

pub use bucket::Remote;
pub use exchange::{Reason, Report};
pub use pace::{Next, Pace};

pub const DAMAGED: Kind = Kind::Coded("SYNC_DAMAGED");
pub const NEWER_VERSION: Kind = Kind::Coded("SYNC_NEWER_VERSION");
pub const UNSUPPORTED: Kind = Kind::Coded("SYNC_UNSUPPORTED");
pub const CONFLICT: Kind = Kind::Coded("SYNC_CONFLICT");
pub const OTHER_REMOTE: Kind = Kind::Coded("SYNC_OTHER_REMOTE");
const REMOTE_FAILED: Kind = Kind::Coded("SYNC_REMOTE_FAILED");
const STOPPED: Kind = Kind::Coded("SYNC_STOPPED");

/// The remote is no longer as this device knew it, so the exchange starts again with a look at its key.
const STALE: Kind = Kind::Coded("SYNC_STALE");

fn stale() -> Error {
    STALE.error("the remote keeps changing its key or its past; sync will try again")
}

/// What the app chose.
pub struct Setup {
    pub remote: Rc<dyn Remote>,
    pub secret: Secret,
    /// The app's own tables that sync too.
    pub tables: Vec<Table>,
    /// The store may leave the remote that it belongs to.
    pub moves: bool,
    pub on_progress: Box<dyn Fn(Progress)>,
}

/// How far an exchange has come, in chats and values.
pub struct Progress {
    pub done: usize,
    pub total: usize,
    pub unsent: usize,
}

/// One store's side of sync. It does nothing between calls of [`Self::exchange`].
pub struct Syncer {
    store: Rc<dyn Store>,
    runtime: Rc<dyn Runtime>,
    crypto: Rc<dyn Crypto>,
    setup: Setup,
    /// A change of key whose outcome is unknown leaves more than one.
    secrets: RefCell<Vec<Secret>>,

    bucket: RefCell<Option<Rc<bucket::Bucket>>>,
    /// `state` and `work` are never borrowed across an await.
    state: RefCell<state::SavedState>,
    work: RefCell<state::Work>,
    /// The visits of one exchange run side by side, and take turns at the feed and at scanning.
    feed_order: Queue,
    scan_order: Queue,
    /// When the remote was last found to be the one that the state describes: wholly, by the id of the feed's
    /// last entry, and by the number of that entry.
    verified_at: Cell<Option<f64>>,
    last_seen_at: Cell<Option<f64>>,
    confirmed_at: Cell<Option<f64>>,
    signature: RefCell<copies::Signature>,
    closing: Trigger,
}

impl Syncer {
    pub fn new(
        store: Rc<dyn Store>,
        runtime: Rc<dyn Runtime>,
        crypto: Rc<dyn Crypto>,
        setup: Setup,
    ) -> Rc<Self> {
        Rc::new(Self {
            store,
            runtime,
            crypto,
            secrets: RefCell::new(vec![setup.secret.clone()]),
            setup,
            bucket: RefCell::default(),
            state: RefCell::default(),
            work: RefCell::default(),
            feed_order: Queue::default(),
            scan_order: Queue::default(),
            verified_at: Cell::new(None),
            last_seen_at: Cell::new(None),
            confirmed_at: Cell::new(None),
            signature: RefCell::default(),
            closing: Trigger::default(),
        })
    }

    /// Whether there is such a time, and it is within these milliseconds of now. The clock may have been put back.
    fn is_recent(&self, time: Option<f64>, milliseconds: f64) -> bool {
        time.is_some_and(|time| (self.runtime.now() - time).abs() < milliseconds)
    }
}
