//! Brings one chat's text into step with its listing. No lock of the chat is ever held across a request.

use std::{collections::BTreeMap, rc::Rc};

use super::{
    DAMAGED, Syncer,
    bucket::Bucket,
    deletion::DeletionLines,
    index::{ChatUpdate, Listing},
    items::Segment,
    ledger::Ledger,
    local::{Local, Stored},
    state::Known,
};
use crate::{
    base::error::{Error, Result},
    files::{Guard, Table},
};

/// Deleting, fetching, joining, sharing and claiming each start the look at a chat anew.
const MAX_LOOKS: usize = 12;

pub enum Outcome {
    Done,
    /// Its objects are up, and it waits for an entry.
    Change(Box<ChatUpdate>),
    /// It changed meanwhile.
    Again,
    /// A turn is under way.
    Busy,
}

/// `Err` ends the visit.
pub type Step<T> = Result<Result<T, Outcome>>;

pub struct Visit<'a> {
    pub syncer: &'a Syncer,
    pub bucket: &'a Rc<Bucket>,
    /// Its hidden name.
    pub id: &'a str,
    pub listing: Listing,
    /// The digest of its name. It is empty until some object has told it, if this device has never had the chat.
    pub digest: String,
    /// A chat that is gone from this device and from the remote has no name.
    pub name: Option<Rc<str>>,
    pub ledger: Ledger,
    has_ledger: bool,
    pub deletions: DeletionLines,
    /// The segments that were asked for go by their names. One that could not be read is `None`.
    pub segments: BTreeMap<String, Option<Segment>>,
}

pub fn unreadable() -> Error {
    DAMAGED.error("a part of it is missing or damaged on the remote; let a device that has it sync, which sends it again, or delete it")
}

pub async fn reconcile(
    syncer: &Syncer,
    bucket: &Rc<Bucket>,
    id: &str,
    listing: Listing,
) -> Result<Outcome> {
    let (known, mut segments) = {
        let mut work = syncer.work.borrow_mut();
        work.visited.remove(id);
        (
            work.known.get(id).cloned(),
            work.fetched.remove(id).unwrap_or_default(),
        )
    };
    segments.retain(|name, segment| segment.is_some() && listing.find(name).is_some());
    let (digest, name) = known
        .map(|known| (known.digest, known.name))
        .unwrap_or_default();
    let mut visit = Visit {
        syncer,
        bucket,
        id,
        listing,
        digest,
        name,
        ledger: Ledger::default(),
        has_ledger: false,
        deletions: DeletionLines::default(),
        segments,
    };
    let outcome = visit.run().await;
    if outcome.is_err() {
        syncer
            .work
            .borrow_mut()
            .fetched
            .insert(id.to_owned(), visit.segments);
    }
    outcome.map(|(Ok(outcome) | Err(outcome))| outcome)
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
    async fn run(&mut self) -> Step<Outcome> {
        if let Some(name) = self.name.clone() {
            self.syncer.work.borrow_mut().settled.remove(&name);
            step!(self.push_tail(&name).await);
        }
        step!(self.fetch_deletions().await);
        if self.digest.is_empty() {
            step!(self.fetch_segments(&|_| true).await);
            if !self.learn_name() {
                return if self.is_whole() {
                    Ok(Ok(Outcome::Done))
                } else {
                    Err(unreadable())
                };
            }
        }
        step!(self.take_up().await);

        let mut has_joined = false;
        for _ in 0..MAX_LOOKS {
            let local = step!(self.look().await);
            if step!(self.tend_deletes(&local).await) {
                continue;
            }
            has_joined &= !step!(self.fetch_for(&local).await);
            if self.name.is_none() && self.learn_name() {
                continue;
            }
            if !local.turns.is_in_order() || (!has_joined && !self.fetched(&local).is_empty()) {
                drop(local);
                step!(self.join().await);
                has_joined = true;
            } else if !step!(self.tend_calls(&local).await) {
                return self.push(local).await.map(Ok);
            }
        }
        Ok(Ok(Outcome::Busy))
    }

    /// Takes the name from the segments that were fetched. Tells whether there was any.
    fn learn_name(&mut self) -> bool {
        let segment = self.segments.values().flatten().next();
        segment
            .map(|segment| segment.name.clone())
            .map(|name| self.know_as(Known::chat(name)))
            .is_some()
    }

    pub fn know_as(&mut self, known: Known) {
        (self.digest, self.name) = (known.digest.clone(), known.name.clone());
        self.syncer
            .work
            .borrow_mut()
            .known
            .insert(self.id.to_owned(), known);
    }

    /// Reads the ledger, and does what needs no look at the chat.
    async fn take_up(&mut self) -> Step<()> {
        let ledger = self.syncer.read_ledger(&self.digest).await?;
        (self.has_ledger, self.ledger) = (ledger.is_some(), ledger.unwrap_or_default());
        step!(self.take_over_own_delete().await);
        if self.ledger.space != self.bucket.space {
            (self.ledger.space, self.ledger.version) =
                (self.bucket.space.clone(), self.listing.version);
        }
        if let Some(upload) = &mut self.ledger.outgoing {
            let (sent, unsent): (Vec<_>, _) = std::mem::take(&mut upload.segments)
                .into_iter()
                .partition(|(name, _)| self.listing.find(name).is_some());
            self.ledger.segments.extend(sent);
            upload.segments.extend(unsent);
        }
        if self.listing.scrubbed > self.ledger.version {
            self.syncer
                .sweep(self.bucket, self.id, &self.listing)
                .await?;
        }
        self.take_over_other_delete().await
    }

    pub async fn save_ledger(&mut self) -> Result<()> {
        self.has_ledger = true;
        self.syncer.write_ledger(&self.digest, &self.ledger).await
    }

    pub async fn drop_ledger(&mut self) -> Result<()> {
        match std::mem::take(&mut self.has_ledger) {
            true => {
                self.syncer
                    .store
                    .delete(Table::ledgers(), vec![self.digest.as_str().into()])
                    .await
            }
            false => Ok(()),
        }
    }

    /// Keeps turns from starting in the chat, and reads it and its deletions as they were at one moment.
    async fn read(&mut self) -> Step<(Option<Guard>, (Stored, Vec<u8>))> {
        let Some(name) = self.name.clone() else {
            self.read_deletions().await?;
            return Ok(Ok(Default::default()));
        };
        let Some(turn) = self.syncer.lock_turn(&name).await? else {
            return Ok(Err(Outcome::Busy));
        };
        loop {
            let chat = self.syncer.read_chat(&name).await?;
            if !self.read_deletions().await? {
                return Ok(Ok((Some(turn), chat)));
            }
        }
    }

    fn parse(&self, chat: (Stored, Vec<u8>)) -> Result<Local> {
        Local::parse(
            chat,
            &self.ledger,
            &self.deletions.applied,
            self.syncer.runtime.as_ref(),
        )
    }

    /// Reads the chat in order to change it. The visit ends if the user has deleted anything since the last look.
    pub async fn hold(&mut self) -> Step<(Option<Guard>, Local)> {
        let before = self.deletions.digest;
        let (turn, chat) = step!(self.read().await);
        Ok(match self.deletions.digest == before {
            true => Ok((turn, self.parse(chat)?)),
            false => Err(Outcome::Again),
        })
    }

    /// The chat between two turns. It is parsed once its lock is let go.
    async fn look(&mut self) -> Step<Local> {
        let (_, chat) = step!(self.read().await);
        self.note_visit(&chat.0);
        self.parse(chat).map(Ok)
    }

    pub fn note_visit(&self, chat: &Stored) {
        let mut work = self.syncer.work.borrow_mut();
        work.visited.insert(self.id.to_owned(), chat.fingerprint);
    }

    /// Whether all that was asked for could be read.
    pub fn is_whole(&self) -> bool {
        self.segments.values().all(Option::is_some) && self.deletions.unread.is_empty()
    }

    pub fn new_change(&self) -> ChatUpdate {
        ChatUpdate::to(self.id, &self.listing)
    }
}
