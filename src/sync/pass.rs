//! Works off the chats that are due, the newest first.
//!
//! Several visits run side by side, and the attachments beside those. Whatever is ready goes into the next entry, so
//! no chat waits for another, and no text for an attachment. The pass keeps looking for changes on both sides meanwhile.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use futures_lite::future::or;

use super::{
    CONFLICT, DAMAGED, Progress, Syncer,
    attachments::transfer,
    bucket::Bucket,
    chat::{Outcome, reconcile},
    feed::CONFIRM_EVERY_MS,
    index::ChatUpdate,
    value_visit,
};
use crate::base::{
    error::{Error, Kind, Result},
    sort_by,
    task::{Task, Trigger, side_by_side},
};

/// How many chats are visited at once. One more visitor is kept free for the chats that have just changed.
const VISITORS: usize = 6;
/// How many chats have their attachments transferred at once.
const CARRIERS: usize = 2;

/// The most changes that share one entry.
const BATCH: usize = 32;

/// A change waits this long for others to share its entry, and the store is scanned this often.
const TICK_MS: u32 = 250;

/// A chat that keeps changing under the pass is left for later.
const MAX_VISITS: u32 = 12;

/// The pass ends once this many visits in a row have failed for a cause that any chat may meet, such as a full disk.
const MOST_FAILURES: usize = 32;

#[derive(Default)]
struct Tally {
    /// The chats to visit. The next is last.
    queue: Vec<String>,
    visiting: usize,
    /// The changes whose objects are up.
    ready: Vec<ChatUpdate>,
    visits: HashMap<String, u32>,
    /// The chats whose visits have failed, and those whose attachments are being transferred or must wait.
    failed: BTreeSet<String>,
    carried: BTreeSet<String>,
    dropped: BTreeSet<String>,
    failures_in_a_row: usize,
    failure: Option<Error>,
    done: usize,
    /// The chats are known by now, and the index is up to date.
    has_begun: bool,
    is_over: bool,
}

pub struct Pass<'a> {
    syncer: &'a Syncer,
    bucket: &'a Rc<Bucket>,
    /// The tally is never borrowed across an await.
    tally: RefCell<Tally>,
    /// The two triggers fire when there may be something new to work on, and when some work has ended.
    news: RefCell<Trigger>,
    ended: RefCell<Trigger>,
}

/// Whether the error says something of one chat's content, so that other chats may fare better.
pub fn concerns_one_chat(error: &Error) -> bool {
    matches!(
        error.kind(),
        Some(DAMAGED | CONFLICT | Kind::WrongFormat | Kind::LimitExceeded)
    )
}

impl<'a> Pass<'a> {
    /// Gives why the first chat that is held up is. Without `polls`, it makes no request unless something is due.
    pub async fn run(
        syncer: &'a Syncer,
        bucket: &'a Rc<Bucket>,
        polls: bool,
    ) -> Result<Option<Error>> {
        let pass = Self {
            syncer,
            bucket,
            tally: RefCell::default(),
            news: RefCell::default(),
            ended: RefCell::default(),
        };
        let lead = async {
            pass.lead(polls)
                .await
                .unwrap_or_else(|error| syncer.halt(&error));
            pass.tally.borrow_mut().is_over = true;
            pass.wake();
            Ok(())
        };
        let mut tasks: Vec<Task<()>> = vec![Box::pin(lead)];
        tasks
            .extend((0..=VISITORS).map(|number| Box::pin(pass.visit_all(number == 0)) as Task<()>));
        tasks.extend((0..CARRIERS).map(|_| Box::pin(pass.carry_all()) as Task<()>));
        side_by_side(tasks.len(), tasks, async |task| task.await).await?;
        syncer.work.borrow_mut().active.clear();
        syncer.check_going().map(|()| pass.tally.take().failure)
    }

    fn wake(&self) {
        self.news.take();
    }

    async fn lead(&self, polls: bool) -> Result<()> {
        let (syncer, bucket) = (self.syncer, self.bucket);
        syncer.scan().await?;
        syncer.gather(bucket).await?;
        let has_work =
            !syncer.work.borrow().due.is_empty() || !syncer.state.borrow().transfers.is_empty();
        if has_work || syncer.unsent() > 0 {
            syncer.confirm(bucket).await?;
        } else if polls && !syncer.work.borrow().has_pulled {
            syncer.poll(bucket).await?;
        }
        let (mut tick, mut looked_at, mut is_tick) =
            (syncer.runtime.sleep(TICK_MS), syncer.runtime.now(), true);
        loop {
            syncer.check_going()?;
            let (ended, is_quiet) = (self.ended.borrow().fired(), self.is_quiet());
            if is_quiet || is_tick || self.tally.borrow().ready.len() >= BATCH {
                self.commit().await?;
                if self.is_busy() && !syncer.is_recent(Some(looked_at), CONFIRM_EVERY_MS) {
                    syncer.confirm(bucket).await?;
                    looked_at = syncer.runtime.now();
                    self.give_new_chances();
                }
                syncer.scan().await?;
                syncer.gather(bucket).await?;
                self.fill_queue();
                self.wake();
                // The state is only a cache.
                drop(syncer.save_state().await);
            }
            if is_quiet && !self.is_busy() {
                if !polls || syncer.work.borrow().has_pulled {
                    return Ok(());
                }
                syncer.poll(bucket).await?;
                continue;
            }
            is_tick = or(
                async {
                    (&mut tick).await;
                    true
                },
                async {
                    ended.await;
                    false
                },
            )
            .await;
            if is_tick {
                tick = syncer.runtime.sleep(TICK_MS);
            }
        }
    }

    /// Whether no text is being worked on.
    fn is_quiet(&self) -> bool {
        let tally = self.tally.borrow();
        tally.visiting == 0 && tally.queue.is_empty()
    }

    fn is_busy(&self) -> bool {
        let tally = self.tally.borrow();
        !self.is_quiet()
            || !tally.ready.is_empty()
            || !tally.carried.is_empty()
            || self.next_to_carry().is_some()
    }

    /// A long pass must not leave a chat behind for all its length. Visits that fail could keep each other going for
    /// ever, so those are tried again only while attachments are moving.
    fn give_new_chances(&self) {
        let mut tally = self.tally.borrow_mut();
        tally.visits.clear();
        if !tally.carried.is_empty() {
            tally.failed.clear();
        }
    }

    fn fill_queue(&self) {
        let (state, work) = (self.syncer.state.borrow(), self.syncer.work.borrow());
        let tally = &mut *self.tally.borrow_mut();
        let may_visit = |id: &&String| {
            !work.active.contains(*id)
                && !tally.failed.contains(*id)
                && tally
                    .visits
                    .get(*id)
                    .is_none_or(|visits| *visits < MAX_VISITS)
        };
        let ranked = |id: &String| {
            let here = work
                .known
                .get(id)
                .and_then(|chat| work.list.chats.get(chat.name.as_ref()?));
            let there = state.index.chats.get(id).map(|listing| listing.time);
            (
                (
                    work.urgent.contains(id),
                    there.max(here.map(|chat| chat.time as u64)),
                ),
                id.clone(),
            )
        };
        let mut due: Vec<_> = work.due.iter().filter(may_visit).map(ranked).collect();
        sort_by(&mut due, Ord::cmp);
        tally.has_begun = true;
        tally.queue = due.into_iter().map(|(_, id)| id).collect();
        let (done, left) = (tally.done, tally.queue.len() + work.active.len());
        let left = left
            + state
                .transfers
                .iter()
                .filter(|id| !work.due.contains(*id) && !tally.dropped.contains(*id))
                .count();
        if left > 0 {
            let unsent = self.syncer.unsent();
            (self.syncer.setup.on_progress)(Progress {
                done,
                total: done + left,
                unsent,
            });
        }
    }

    /// Runs `work` on each chat that `next` gives, until the pass is over.
    async fn work_off(
        &self,
        next: &dyn Fn() -> Option<String>,
        work: impl AsyncFn(&str),
    ) -> Result<()> {
        while !self.tally.borrow().is_over {
            let news = self.news.borrow().fired();
            match self.syncer.check_going().ok().and_then(|()| next()) {
                Some(id) => {
                    work(&id).await;
                    self.ended.take();
                }
                None => news.await,
            }
        }
        Ok(())
    }

    async fn visit_all(&self, is_for_urgent: bool) -> Result<()> {
        let next = || {
            let (mut tally, mut work) = (self.tally.borrow_mut(), self.syncer.work.borrow_mut());
            let id = tally
                .queue
                .pop_if(|id| !is_for_urgent || work.urgent.contains(id))?;
            work.active.insert(id.clone());
            tally.visiting += 1;
            *tally.visits.entry(id.clone()).or_default() += 1;
            Some(id)
        };
        self.work_off(&next, async |id| self.visit(id).await).await
    }

    async fn visit(&self, id: &str) {
        let (syncer, listing) = (self.syncer, self.syncer.state.borrow().index.listing_of(id));
        let is_value = listing.value.is_some()
            || syncer
                .work
                .borrow()
                .known
                .get(id)
                .is_some_and(|it| it.table.is_some());
        let version = listing.version;
        let outcome = match is_value {
            true => value_visit::reconcile(syncer, self.bucket, id, listing).await,
            false => reconcile(syncer, self.bucket, id, listing).await,
        };
        if let Err(error) = &outcome {
            self.fail(error).await;
        }
        let mut tally = self.tally.borrow_mut();
        tally.visiting -= 1;
        match outcome {
            _ if syncer.check_going().is_err() => {}
            Ok(Outcome::Change(change)) => return tally.ready.push(*change),
            Ok(Outcome::Done) => {
                syncer.settle(id, version);
                (tally.done, tally.failures_in_a_row) = (tally.done + 1, 0);
            }
            Ok(Outcome::Again) => {}
            Ok(Outcome::Busy) => drop(tally.visits.insert(id.to_owned(), MAX_VISITS)),
            Err(error) => {
                tally.failed.insert(id.to_owned());
                syncer
                    .work
                    .borrow_mut()
                    .problems
                    .insert(id.to_owned(), error);
            }
        }
        syncer.work.borrow_mut().active.remove(id);
    }

    /// A failure holds up only its own chat, as long as the remote still answers.
    async fn fail(&self, error: &Error) {
        if !concerns_one_chat(error) {
            self.tally.borrow_mut().failures_in_a_row += 1;
            if self.tally.borrow().failures_in_a_row >= MOST_FAILURES {
                self.syncer.halt(error);
            }
            self.syncer.confirmed_at.set(None);
            // If this fails too, it has ended the pass.
            drop(self.syncer.confirm(self.bucket).await);
        }
        self.tally.borrow_mut().failure.get_or_insert(error.clone());
    }

    async fn commit(&self) -> Result<()> {
        let syncer = self.syncer;
        while !self.tally.borrow().ready.is_empty() {
            let changes: Vec<_> = {
                let ready = &mut self.tally.borrow_mut().ready;
                ready.drain(..ready.len().min(BATCH)).collect()
            };
            syncer.confirm(self.bucket).await?;
            let ids: Vec<_> = changes.iter().map(|change| change.chat.clone()).collect();
            for change in syncer.commit(self.bucket, changes, Vec::new()).await? {
                let listing = syncer.state.borrow().index.listing_of(&change.chat);
                // The others are visited again: to sweep, to report, or to note that a value has been sent.
                if !change.scrubs
                    && change.value.is_none()
                    && listing.objects.iter().all(|object| !object.is_lost)
                {
                    syncer.settle(&change.chat, listing.version);
                    let mut tally = self.tally.borrow_mut();
                    (tally.done, tally.failures_in_a_row) = (tally.done + 1, 0);
                }
            }
            syncer
                .work
                .borrow_mut()
                .active
                .retain(|id| !ids.contains(id));
        }
        Ok(())
    }

    /// A chat's text goes first, since that says which attachments it has.
    fn next_to_carry(&self) -> Option<String> {
        let (state, work, tally) = (
            self.syncer.state.borrow(),
            self.syncer.work.borrow(),
            self.tally.borrow(),
        );
        let is_free = |id: &&String| {
            tally.has_begun
                && !work.active.contains(*id)
                && !tally.carried.contains(*id)
                && !tally.dropped.contains(*id)
        };
        state.transfers.iter().find(is_free).cloned()
    }

    async fn carry_all(&self) -> Result<()> {
        let next = || {
            let id = self.next_to_carry()?;
            self.tally.borrow_mut().carried.insert(id.clone());
            Some(id)
        };
        self.work_off(&next, async |id| self.carry(id).await).await
    }

    async fn carry(&self, id: &str) {
        let outcome = transfer(self.syncer, self.bucket, id).await;
        if let Err(error) = &outcome {
            self.fail(error).await;
        }
        let (mut tally, mut work) = (self.tally.borrow_mut(), self.syncer.work.borrow_mut());
        tally.carried.remove(id);
        tally
            .dropped
            .extend((!matches!(outcome, Ok(true))).then(|| id.to_owned()));
        match outcome {
            Err(error) if work.halted.is_none() => work.file_problems.insert(id.to_owned(), error),
            Err(_) => None,
            Ok(_) => work.file_problems.remove(id),
        };
    }
}
