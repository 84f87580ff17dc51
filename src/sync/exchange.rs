//! One exchange: it makes sure of the remote, brings all that has changed on either side into step, and tidies up.

use std::rc::Rc;

use futures_lite::future::or;

use super::{REMOTE_FAILED, STALE, STOPPED, Syncer, bucket::Bucket, pass::Pass, stale};
use crate::{
    base::error::{Error, Result},
    files::Guard,
};

/// Each tab has a [`Syncer`] of its own, and this lock lets one work at a time.
pub(super) const LOCK: &str = "sync/exchange";

const VERIFY_EVERY_MS: f64 = 3_600_000.0;

/// Polls stay frequent for this long while an attachment is on its way, since its device is likely to be in use.
const EXPECT_MS: f64 = 120_000.0;

/// A poll deletes garbage only once there is this much, so that most polls are one request.
const LEAST_GARBAGE: usize = 8;

/// How often an exchange starts again because the remote is no longer as it was.
const MOST_STARTS: usize = 5;

/// Why an exchange runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// Something may have changed here. If nothing has, there is no request.
    Change,
    /// Someone waits for it.
    Asked,
    /// A poll is due, and nobody waits, so it may do upkeep.
    Timer,
}

#[derive(Default)]
pub struct Report {
    /// Some chat was in use, so another exchange should follow soon.
    pub has_more: bool,
    /// Whether it asked the remote for news.
    pub has_pulled: bool,
    pub had_work: bool,
    /// Why the first chat that is held up is. The others have been brought into step.
    pub failure: Option<Error>,
}

impl Syncer {
    pub async fn exchange(self: &Rc<Self>, reason: Reason) -> Result<Report> {
        let _alone = self.begin().await?;
        let mut outcome = Err(stale());
        for _ in 0..MOST_STARTS {
            outcome = self.run(reason).await;
            let Err(error) = &outcome else { break };
            self.verified_at.set(None);
            if error.kind() != Some(STALE) {
                break;
            }
        }
        // The state is only a cache.
        drop(self.save_state().await);
        outcome.map_err(|error| match error.kind() {
            Some(STALE) => REMOTE_FAILED.error(error.describe()),
            _ => error,
        })
    }

    /// Each chat that is held up, with its name if this device knows that.
    pub fn problems(&self) -> Vec<(Option<Rc<str>>, Error)> {
        let work = self.work.borrow();
        let of_files = work
            .file_problems
            .iter()
            .filter(|(id, _)| !work.problems.contains_key(*id));
        let named = |(id, error): (&String, &Error)| {
            (
                work.known.get(id).and_then(|it| it.name.clone()),
                error.clone(),
            )
        };
        work.problems.iter().chain(of_files).map(named).collect()
    }

    /// Ends the work under way as soon as its requests have ended, refuses any more, and saves the state.
    pub async fn close(&self) {
        self.closing.fire();
        let must_save = self.work.borrow().unsaved > 0;
        self.work.borrow_mut().must_save |= must_save;
        if let Ok(Some(_alone)) = self.store.locks().try_lock(LOCK).await {
            // The state is only a cache.
            drop(self.save_state().await);
        }
    }

    /// Waits until no other exchange of this store is under way.
    pub(super) async fn begin(&self) -> Result<Guard> {
        let closed = async {
            self.closing.fired().await;
            Err(stopped())
        };
        let alone = or(closed, self.store.locks().lock(LOCK)).await?;
        let mut work = self.work.borrow_mut();
        (work.has_pulled, work.has_worked, work.halted) = (false, false, None);
        work.askers.clear();
        self.confirmed_at.set(None);
        Ok(alone)
    }

    /// Ends the exchange, since this failure is no one chat's.
    pub(super) fn halt(&self, error: &Error) {
        self.work.borrow_mut().halted.get_or_insert(error.clone());
    }

    pub(super) fn check_going(&self) -> Result<()> {
        let halted = self.work.borrow().halted.clone();
        halted
            .or(self.closing.has_fired().then(stopped))
            .map_or(Ok(()), Err)
    }

    /// Connects, and reads the feed to its end.
    pub(super) async fn verify(&self) -> Result<Rc<Bucket>> {
        self.scan().await?;
        for _ in 0..MOST_STARTS {
            self.work.borrow_mut().halted = None;
            let verified = async {
                let bucket = self.connect().await?;
                self.identify().await?;
                self.pull_and_verify(&bucket).await?;
                self.announce_key(&bucket).await.map(|()| bucket)
            };
            match verified.await {
                Err(error) if error.kind() == Some(STALE) => {}
                verified => {
                    return verified.inspect(|_| self.verified_at.set(Some(self.runtime.now())));
                }
            }
        }
        Err(stale())
    }

    /// The bucket in use, unless it is time to verify it, or the store has been cleared or moved meanwhile.
    async fn trusted_bucket(&self) -> Result<Option<Rc<Bucket>>> {
        let bucket = self.bucket.borrow().clone();
        let Some(bucket) =
            bucket.filter(|_| self.is_recent(self.verified_at.get(), VERIFY_EVERY_MS))
        else {
            return Ok(None);
        };
        let is_own = self.own_keyring().await?.as_ref() == Some(&bucket.keyring);
        Ok(is_own.then_some(bucket))
    }

    async fn run(self: &Rc<Self>, reason: Reason) -> Result<Report> {
        let (bucket, is_verified) = match self.trusted_bucket().await? {
            Some(bucket) => self.identify().await.map(|()| (bucket, false))?,
            None => (self.verify().await?, true),
        };
        let failure = Pass::run(self, &bucket, reason != Reason::Change).await?;
        let has_upkeep =
            self.is_checkpoint_due() || self.state.borrow().garbage.len() >= LEAST_GARBAGE;
        let keeps_up = is_verified || (reason == Reason::Timer && has_upkeep);
        if keeps_up && self.is_checkpoint_due() {
            self.confirm(&bucket).await?;
            self.write_checkpoint(&bucket).await?;
        }
        self.collect_garbage(&bucket, keeps_up).await?;
        if is_verified {
            self.audit(&bucket).await?;
        }
        let work = self.work.borrow();
        Ok(Report {
            has_more: work.due.iter().any(|id| !work.problems.contains_key(id)),
            has_pulled: work.has_pulled,
            had_work: work.has_worked || self.is_recent(work.expected_at, EXPECT_MS),
            failure,
        })
    }
}

fn stopped() -> Error {
    STOPPED.error("sync has been stopped; call startSync again")
}
