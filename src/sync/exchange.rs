//! One exchange: every chat that has changed on either side is brought into step, the newest first.

use std::{cmp::Reverse, collections::HashMap, rc::Rc};

use super::{
    CONFLICT, DAMAGED, Syncer,
    bucket::Bucket,
    chat::{Outcome, reconcile},
    index::ChatUpdate,
};
use crate::base::{
    error::{Error, Kind, Result},
    task::side_by_side,
};

/// Chats whose changes share one entry, and chats that are worked on at once.
const BATCH: usize = 32;
const WORKERS: usize = 6;

/// A chat that keeps changing under the exchange is left for the next.
const MAX_VISITS: u32 = 12;

const VERIFY_EVERY_MS: f64 = 3_600_000.0;
const SEE_KEY_EVERY_MS: f64 = 300_000.0;

pub struct Report {
    /// Some chat was in use, so another exchange should follow soon.
    pub has_more: bool,
    /// Whether it asked the remote for news.
    pub has_pulled: bool,
    pub had_work: bool,
}

#[derive(Default)]
struct Pass {
    /// The index has been brought up to date in this exchange.
    is_current: bool,
    visits: HashMap<String, u32>,
    failure: Option<Error>,
    /// The requests that its pushes leave for upkeep: each may take three, and needs two.
    spare_requests: usize,
    done: usize,
    had_work: bool,
}

/// Whether the other chats may fare better.
pub(super) fn concerns_one_chat(error: &Error) -> bool {
    matches!(
        error.kind(),
        Some(DAMAGED | CONFLICT | Kind::WrongFormat | Kind::LimitExceeded)
    )
}

impl Syncer {
    /// Without `polls`, it makes no request unless there is something to send.
    pub async fn exchange(self: &Rc<Self>, polls: bool) -> Result<Report> {
        let _alone = self.store.locks().lock("sync/exchange").await?;
        let mut run = Pass::default();
        let outcome = self.run(&mut run, polls).await;
        if outcome.is_err() {
            self.verified_at.set(None);
        }
        // The state is only a cache.
        let _ = self.save_state().await;
        outcome.and(run.failure.map_or(Ok(()), Err))?;
        let work = self.work.borrow();
        Ok(Report {
            has_more: !work.due.is_empty(),
            has_pulled: run.is_current,
            had_work: run.had_work,
        })
    }

    async fn run(self: &Rc<Self>, run: &mut Pass, polls: bool) -> Result<()> {
        self.scan().await?;
        let open = self.bucket.borrow().clone();
        let is_verified = self
            .verified_at
            .get()
            .is_some_and(|time| !self.is_older(time, VERIFY_EVERY_MS));
        let bucket = match open.filter(|_| is_verified) {
            Some(bucket) => bucket,
            None => return self.run_verified(run).await,
        };
        self.work_off(&bucket, run, polls).await?;
        let (spare, is_key_due) = (
            run.spare_requests,
            self.is_older(self.key_seen_at.get(), SEE_KEY_EVERY_MS),
        );
        let used = self
            .collect_garbage(spare.saturating_sub(is_key_due.into()))
            .await?;
        if used < spare && !self.has_its_key(&bucket).await? {
            return self.run_verified(run).await;
        }
        Ok(())
    }

    async fn run_verified(self: &Rc<Self>, run: &mut Pass) -> Result<()> {
        let bucket = self.connect().await?;
        self.pull_and_verify(&bucket).await?;
        self.verified_at.set(Some(self.runtime.now()));
        run.is_current = true;
        run.visits.clear();
        self.work_off(&bucket, run, true).await?;
        self.collect_garbage(usize::MAX).await.map(drop)
    }

    async fn work_off(
        self: &Rc<Self>,
        bucket: &Rc<Bucket>,
        run: &mut Pass,
        polls: bool,
    ) -> Result<()> {
        self.gather(bucket).await?;
        let mut must_pull = false;
        loop {
            let (batch, left) = self.next_batch(run);
            // One chat is sent without a look first. If the feed has moved on, its entry's number is taken.
            if !run.is_current && (must_pull || left > 1 || (left == 0 && polls)) {
                self.pull(bucket).await?;
                run.is_current = true;
            } else if batch.is_empty() {
                return Ok(());
            } else {
                run.had_work = true;
                (self.on_progress)(run.done, run.done + left);
                must_pull = self.work_on(bucket, run, batch).await?;
                run.done += left.saturating_sub(self.next_batch(run).1);
                let _ = self.save_state().await;
            }
            self.gather(bucket).await?;
        }
    }

    /// With how many are due in all. Those that the remote does not have yet come first.
    fn next_batch(&self, run: &Pass) -> (Vec<String>, usize) {
        let (state, work) = (self.state.borrow(), self.work.borrow());
        let may_visit = |id: &&String| {
            run.visits
                .get(*id)
                .is_none_or(|visits| *visits < MAX_VISITS)
        };
        let mut due: Vec<_> = work.due.iter().filter(may_visit).collect();
        due.sort_by_cached_key(|id| {
            Reverse(
                state
                    .index
                    .chats
                    .get(*id)
                    .map_or(u64::MAX, |listing| listing.time),
            )
        });
        (
            due.iter().take(BATCH).map(|id| (*id).clone()).collect(),
            due.len(),
        )
    }

    /// Tells whether some chat needs an index that is up to date.
    async fn work_on(
        self: &Rc<Self>,
        bucket: &Rc<Bucket>,
        run: &mut Pass,
        batch: Vec<String>,
    ) -> Result<bool> {
        let (mut changes, mut must_pull, mut failures) =
            (Vec::<ChatUpdate>::new(), false, Vec::new());
        let count = batch.len();
        for (id, outcome) in self.reconcile_all(bucket, batch, run.is_current).await? {
            let visits = run.visits.entry(id.clone()).or_default();
            *visits += 1;
            match outcome {
                Ok(Outcome::Done) => self.settle(&id),
                Ok(Outcome::Again) => {}
                Ok(Outcome::Outdated) => must_pull = true,
                Ok(Outcome::Busy) => *visits = MAX_VISITS,
                Ok(Outcome::Change(change)) => changes.push(*change),
                // It may have been mended since.
                Err(error) if concerns_one_chat(&error) && !run.is_current => must_pull = true,
                Err(error) => {
                    *visits = MAX_VISITS;
                    failures.extend(Some(error.clone()).filter(|error| !concerns_one_chat(error)));
                    run.failure.get_or_insert(error);
                }
            }
        }
        if let Some(error) = failures.first().filter(|_| failures.len() == count) {
            return Err(error.clone());
        }
        if changes.is_empty() {
            return Ok(must_pull);
        }
        let entry = self.commit(bucket, changes).await?;
        run.is_current = true;
        if let Some(entry) = entry {
            run.spare_requests += entry.changes.len() - usize::from(entry.has_checkpoint);
            let is_whole = |id: &str| {
                self.state
                    .borrow()
                    .index
                    .chats
                    .get(id)
                    .is_some_and(|listing| listing.objects.iter().all(|object| !object.is_lost))
            };
            // The others are visited again, to sweep or to report.
            for change in entry
                .changes
                .iter()
                .filter(|change| !change.scrubs && is_whole(&change.chat))
            {
                self.settle(&change.chat);
            }
        }
        Ok(false)
    }

    async fn reconcile_all(
        self: &Rc<Self>,
        bucket: &Rc<Bucket>,
        batch: Vec<String>,
        is_current: bool,
    ) -> Result<Vec<(String, Result<Outcome>)>> {
        let visit = async |id: String| {
            let outcome = reconcile(self, bucket, &id, is_current).await;
            Ok((id, outcome))
        };
        side_by_side(WORKERS, batch, visit).await
    }
}
