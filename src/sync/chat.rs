//! Brings one chat into step with its listing. No lock of the chat is ever held across a request.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use super::{
    DAMAGED, Syncer,
    bucket::{Bucket, number_in},
    index::{ChatUpdate, Listing},
    items::{Item, Segment},
    ledger::Ledger,
    local::{Local, Stored},
    scan::Known,
};
use crate::{
    base::{
        Bytes,
        error::{Error, Result},
        hex_digest,
    },
    files::Guard,
    store::{Query, StoredChat},
};

/// Fetching, joining, sharing and claiming each start the look at a chat anew.
const MAX_LOOKS: usize = 8;

pub enum Outcome {
    Done,
    /// Its objects are up, and it waits for an entry.
    Change(Box<ChatUpdate>),
    /// It changed meanwhile.
    Again,
    /// It needs an index that is up to date.
    Outdated,
    /// A turn is under way.
    Busy,
}

/// `Err` ends the visit.
pub type Step<T> = Result<Result<T, Outcome>>;

pub struct Visit<'a> {
    pub syncer: &'a Syncer,
    pub bucket: &'a Bucket,
    /// Its hidden name.
    pub id: &'a str,
    pub listing: Listing,
    pub digest: String,
    pub ledger: Ledger,
    has_ledger: bool,
    /// By their names, the segments and attachments that were asked for. `None` could not be read.
    pub segments: BTreeMap<String, Option<Segment>>,
    pub files: BTreeMap<String, Option<Bytes>>,
    /// By an attachment's id, its hidden one.
    pub tags: HashMap<Rc<str>, String>,
}

pub fn unreadable() -> Error {
    DAMAGED.error("a part of a chat is missing or damaged on the remote; let a device that has the chat sync, which sends it again, or empty the remote")
}

pub async fn reconcile(
    syncer: &Syncer,
    bucket: &Bucket,
    id: &str,
    is_current: bool,
) -> Result<Outcome> {
    let listing = syncer
        .state
        .borrow()
        .index
        .chats
        .get(id)
        .cloned()
        .unwrap_or_default();
    let ledger = Ledger {
        space: bucket.space.clone(),
        version: listing.version,
        ..Ledger::default()
    };
    let mut visit = Visit {
        syncer,
        bucket,
        id,
        listing,
        digest: String::new(),
        ledger,
        has_ledger: false,
        segments: BTreeMap::new(),
        files: BTreeMap::new(),
        tags: HashMap::new(),
    };
    visit
        .run(is_current)
        .await
        .map(|(Ok(outcome) | Err(outcome))| outcome)
}

/// As `?`, for a [`Step`].
macro_rules! step {
    ($step:expr) => {
        match $step? {
            Ok(value) => value,
            Err(outcome) => return Ok(Err(outcome)),
        }
    };
}
pub(super) use step;

impl Visit<'_> {
    async fn run(&mut self, is_current: bool) -> Step<Outcome> {
        self.syncer.work.borrow_mut().visited.remove(self.id);
        let known = self.syncer.work.borrow().known.get(self.id).cloned();
        if let Some(Known { digest, name }) = &known {
            if let Some(name) = name {
                self.syncer.work.borrow_mut().settled.remove(name);
                step!(self.push_tail(name, digest).await);
            }
            step!(self.take_up(digest).await);
        }
        let name = match known.as_ref().and_then(|known| known.name.clone()) {
            Some(name) => name,
            None => step!(self.learn_name().await),
        };
        if known.is_none() {
            step!(self.take_up(&hex_digest(name.as_bytes())).await);
        }
        let chat = Known {
            digest: self.digest.clone(),
            name: Some(name.clone()),
        };
        self.syncer
            .work
            .borrow_mut()
            .known
            .insert(self.id.to_owned(), chat);

        let mut has_joined = false;
        for _ in 0..MAX_LOOKS {
            let local = step!(self.look(&name).await);
            has_joined &= !step!(self.fetch_for(&local).await);
            if !local.turns.is_in_order() || (!has_joined && self.has_news()) {
                drop(local);
                step!(self.join(&name).await);
                has_joined = true;
            } else if !step!(self.tend_calls(&name, &local, is_current).await) {
                return self.push(&name, local).await.map(Ok);
            }
        }
        Ok(Ok(Outcome::Busy))
    }

    /// Reads the ledger, and does what needs no look at the chat.
    async fn take_up(&mut self, digest: &str) -> Step<()> {
        let syncer = self.syncer;
        self.digest = digest.to_owned();
        let Some(ledger) = syncer.read_ledger(digest).await? else {
            if syncer.is_deleted(digest).await? {
                syncer.forget(digest, true).await?;
            }
            return Ok(Ok(()));
        };
        (self.ledger, self.has_ledger) = (ledger, true);
        if self.ledger.space != self.bucket.space {
            (self.ledger.space, self.ledger.version) =
                (self.bucket.space.clone(), self.listing.version);
        }
        if self.listing.scrubbed > self.ledger.version {
            self.sweep().await?;
        }
        let token = self.listing.tokens.get(&*syncer.device().await?);
        if let Some(sent) = self
            .ledger
            .outgoing
            .take_if(|outgoing| Some(&outgoing.token) == token)
        {
            if sent.deletes {
                return syncer
                    .forget(digest, true)
                    .await
                    .map(|()| Err(Outcome::Again));
            }
            self.ledger.segments.extend(sent.segments);
        }
        match syncer.is_deleted(digest).await? {
            true => self.spread_deletion().await.map(Err),
            false => Ok(Ok(())),
        }
    }

    async fn learn_name(&mut self) -> Step<Rc<str>> {
        step!(self.fetch_segments(&|_| true).await);
        if let Some(segment) = self.segments.values().flatten().next() {
            return Ok(Ok(segment.name.clone()));
        }
        if !self.segments.is_empty() {
            return Err(unreadable());
        }
        self.drop_ledger().await.map(|()| Err(Outcome::Done))
    }

    pub async fn drop_ledger(&mut self) -> Result<()> {
        match std::mem::take(&mut self.has_ledger) {
            true => self.syncer.forget(&self.digest, false).await,
            false => Ok(()),
        }
    }

    pub async fn save_ledger(&mut self) -> Result<()> {
        self.has_ledger = true;
        self.syncer.write_ledger(&self.digest, &self.ledger).await
    }

    /// Deletes the chat's objects that no listing has or will have: what was dropped, and what kills left.
    /// One with a later number may be on its way into the feed.
    async fn sweep(&self) -> Result<()> {
        let folder = self.bucket.object_key(self.id, "");
        for key in self.bucket.list_all(&folder, None).await? {
            let is_listed = key
                .strip_prefix(&folder)
                .and_then(|name| self.listing.find(name))
                .is_some();
            if !is_listed && number_in(&key).is_some_and(|number| number <= self.listing.version) {
                self.bucket.remote.delete(&key).await?;
            }
        }
        Ok(())
    }

    /// Keeps turns from starting in the chat, and reads it.
    pub async fn hold(&self, name: &str) -> Step<(Guard, (Stored, Vec<u8>))> {
        let Some(turn) = self.syncer.lock_turn(name).await? else {
            return Ok(Err(Outcome::Busy));
        };
        let chat = self.syncer.read_chat(name).await?;
        Ok(match self.syncer.is_deleted(&self.digest).await? {
            true => Err(Outcome::Again),
            false => Ok((turn, chat)),
        })
    }

    /// The chat between two turns. It is parsed once its lock is let go.
    async fn look(&mut self, name: &str) -> Step<Local> {
        // From now on a delete is noted, and so reaches whatever is sent of the chat.
        if !self.has_ledger
            && StoredChat::open(self.syncer.store.as_ref(), Query::last(name, 0))
                .await?
                .is_some()
        {
            self.save_ledger().await?;
        }
        let (_, (stored, file)) = step!(self.hold(name).await);
        if stored.exists && !self.has_ledger {
            return Ok(Err(Outcome::Again));
        }
        self.note_visit(&stored);
        Local::parse((stored, file), &self.ledger).map(Ok)
    }

    pub fn note_visit(&self, chat: &Stored) {
        self.syncer
            .work
            .borrow_mut()
            .visited
            .insert(self.id.to_owned(), chat.fingerprint);
    }

    pub fn fetched(&self) -> Vec<Item> {
        self.segments
            .values()
            .flatten()
            .flat_map(|segment| segment.items.iter().cloned())
            .collect()
    }

    pub fn fetched_session_id(&self) -> Rc<str> {
        let ids = self
            .segments
            .values()
            .flatten()
            .map(|segment| segment.session_id.clone());
        ids.filter(|id| !id.is_empty()).min().unwrap_or_default()
    }

    pub fn new_change(&self) -> ChatUpdate {
        ChatUpdate {
            chat: self.id.to_owned(),
            base: self.listing.version,
            ..ChatUpdate::default()
        }
    }

    pub async fn tag_of(&mut self, attachment: &Rc<str>) -> Result<String> {
        if let Some(tag) = self.tags.get(attachment) {
            return Ok(tag.clone());
        }
        let tag = self
            .bucket
            .hidden_name("file", &format!("{} {attachment}", self.id))
            .await?;
        self.tags.insert(attachment.clone(), tag.clone());
        Ok(tag)
    }
}
