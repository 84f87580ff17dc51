//! Three to five devices do everything at once, over a bad network, with kills and wrong clocks. upheavals.rs has
//! what befalls whole devices and the remote, and verdict.rs what must hold at the end.
//! `SYNC_SEEDS=10000` runs more seeds, and `SYNC_SEEDS=17..18` runs one.

use std::{
    cell::{Cell, RefCell},
    panic::{AssertUnwindSafe, catch_unwind},
    rc::Rc,
};

use super::{
    device::{Device, is_session, settings},
    devices::Devices,
    history::{History, IS_TRACED, facts_in, trace},
    network::{NETWORK, REFUSED},
    upheavals::Past,
    verdict::{check_end, check_ids},
};
use chatkeep::{
    base::{ports::Runtime, task::Task, value::Record},
    chat::Role,
    files::{LOCKED, Table},
    service::{
        editing,
        tools::{Output, decisions::Decision},
    },
    store::note_key,
    sync::{OTHER_REMOTE, Reason},
};

use crate::support::{EMPTYING, Fault, service::started};

pub const CHATS: [&str; 3] = ["a.jsonl", "b.jsonl", "session.jsonl"];
pub const KEYS: [&str; 2] = ["theme", "a/b"];
const STEPS: usize = 90;
const YEAR_MS: f64 = 3.2e10;

/// What is taken out of the protocol, to show that the simulation would notice.
#[derive(Clone, Copy, PartialEq)]
pub enum Without {
    Nothing,
    Claims,
    /// A device forgets its deletes when it next starts, as version 0.2 did once it had sent them.
    LastingDeletes,
    /// A copy of a store gets its old id back whenever it has taken a new one.
    CopyDetection,
}

/// Whether a device's user is waiting for something, and which chat is being deleted.
type Activity = (bool, Option<&'static str>);

enum Revision {
    Edit(String),
    Erase,
    Vote,
}

pub struct Simulation {
    pub devices: Devices,
    pub all: Vec<Rc<Device>>,
    pub history: Rc<RefCell<History>>,
    pub past: RefCell<Past>,
    /// By device.
    activity: Vec<Rc<Cell<Activity>>>,
    pub without: Without,
    /// This text makes each question long, so that the chats are soon pushed from their tails.
    padding: String,
}

impl Simulation {
    fn new(seed: u64, without: Without) -> Self {
        let (devices, history) = (
            Devices::new(seed),
            Rc::new(RefCell::new(History::default())),
        );
        let all: Vec<_> = (0..3 + seed % 3).map(|_| devices.add()).collect();
        for (number, device) in all.iter().enumerate() {
            let history = history.clone();
            device.watcher.replace(Some(Rc::new(move |device, chat| {
                history.borrow_mut().watch(number, device, chat)
            })));
            device.link.device.set(number);
            device.link.losses.set([0, 1, 4][devices.clock.below(3)]);
            device.link.page.set([2, 3, 1000][devices.clock.below(3)]);
            device
                .link
                .overwrites
                .set((without == Without::Claims).then_some("/claims/"));
        }
        Self {
            past: RefCell::new(Past::new(all.len())),
            activity: all.iter().map(|_| Rc::default()).collect(),
            devices,
            all,
            history,
            without,
            padding: format!(" {}", "~".repeat(9000)).repeat(seed as usize % 2),
        }
    }

    pub fn below(&self, limit: usize) -> usize {
        self.devices.clock.below(limit)
    }

    pub fn exchange(&self, number: usize) {
        trace!("{number} syncs");
        let (exchange, history) = (
            self.all[number].exchange(
                [Reason::Change, Reason::Asked, Reason::Timer, Reason::Timer][self.below(4)],
            ),
            self.history.clone(),
        );
        self.all[number].runtime.spawn(Box::pin(async move {
            let expected = [NETWORK, REFUSED, LOCKED, OTHER_REMOTE].map(Some);
            if let Some(error) = exchange.await.err().filter(|error| {
                !expected.contains(&error.kind()) && error.to_string() != "the disk failed"
            }) {
                history.borrow_mut().unexpected.push(error.to_string());
            }
        }));
    }

    /// As an app does, it starts sync before its user can do anything.
    pub fn restart(&self, number: usize) {
        let device = &self.all[number];
        trace!("{number} restarts");
        if self.without == Without::LastingDeletes {
            device.disk.unlink(Table::deletes().directory());
        }
        device.restart();
        let mut history = self.history.borrow_mut();
        CHATS
            .iter()
            .for_each(|chat| history.watch(number, device, chat));
        self.activity[number]
            .take()
            .1
            .inspect(|chat| history.doubt(number, chat));
        drop(history);
        self.exchange(number);
        device.runtime.run_until_stalled();
    }

    fn delete(&self, number: usize, chat: &'static str) -> Task<'static, ()> {
        let (device, history) = (self.all[number].clone(), self.history.clone());
        self.activity[number].set((true, Some(chat)));
        Box::pin(async move {
            let seen = facts_in(&device, chat);
            let outcome = device.delete(chat).await;
            history.borrow_mut().watch(number, &device, chat);
            history.borrow_mut().doubt(number, chat);
            history
                .borrow_mut()
                .deleted
                .extend(outcome.iter().flat_map(|()| seen.clone()));
            outcome
        })
    }

    /// Sets or deletes a value of the app's table, or a chat's note.
    fn change_value(
        &self,
        step: usize,
        number: usize,
        table: Table,
        key: String,
    ) -> Task<'static, ()> {
        let (device, history) = (self.all[number].clone(), self.history.clone());
        let new = (self.below(3) > 0).then(|| {
            format!(
                "{{\"timestamp\":{},\"memory\":\"v{step}_\"}}",
                device.runtime.now()
            )
        });
        Box::pin(async move {
            let old = device
                .app()
                .store
                .read_text(device.runtime.as_ref(), table.clone(), &key)
                .await?;
            device.set(table, &key, new.as_deref()).await?;
            history.borrow_mut().note_value(number, &key, old, new);
            Ok(())
        })
    }

    /// Changes one of the questions that are shown.
    fn revise(&self, device: &Device, chat: &str, revision: Revision) -> Task<'static, ()> {
        let (tab, choice) = (device.tab(chat), self.below(100));
        Box::pin(async move {
            let tab = tab.await?;
            let questions: Vec<_> = tab
                .service()
                .chat
                .shown()
                .into_iter()
                .filter(|message| message.role == Role::User)
                .collect();
            let Some(id) = questions
                .get(choice % questions.len().max(1))
                .map(|question| question.id.clone())
            else {
                return Ok(());
            };
            match revision {
                Revision::Vote => {
                    editing::annotate(tab.service(), id, Record::new().with("vote", true)).await
                }
                Revision::Edit(text) => tab.edit(id, &text).await,
                Revision::Erase => started(editing::erase(tab.service(), id)).await.map(drop),
            }
        })
    }

    fn act(&self, step: usize, number: usize, chat: &'static str, choice: usize) {
        let (device, activity) = (&self.all[number], self.activity[number].clone());
        if activity.replace((true, activity.get().1)).0 {
            return;
        }
        trace!("{number} does {choice} in {chat}");
        // No random id has an underscore.
        let question = format!("q{step}_{}", self.padding);
        let task = match choice {
            0..8 => self.delete(number, chat),
            8..16 => device.rename(chat, &format!("title {step}")),
            100..108 => self.change_value(step, number, settings(), KEYS[self.below(2)].into()),
            108.. if device.rows(chat).is_empty() => device.say(chat, &question, None),
            108.. => self.change_value(step, number, Table::memories(), note_key(chat)),
            _ if is_session(chat) => device.say(chat, &question, None),
            16..24 => self.revise(device, chat, Revision::Edit(question)),
            24..32 => self.revise(device, chat, Revision::Erase),
            32..50 => device.decide(chat, Decision::Approve(None)),
            50..57 => self.revise(device, chat, Revision::Vote),
            57..60 => device.decide(chat, Decision::Deny(None)),
            60..64 => device.decide(
                chat,
                Decision::Respond(Output {
                    text: "picked".into(),
                    ..Output::default()
                }),
            ),
            64..84 => device.say(
                chat,
                &format!(
                    "{question} {}",
                    ["book", "book", "book tide book", "tide", "pick"][self.below(5)]
                ),
                None,
            ),
            _ => device.say(
                chat,
                &question,
                (choice >= 94).then(|| {
                    format!(
                        "file of {question}{}",
                        "~".repeat([0, 0, 600_000][self.below(3)])
                    )
                }),
            ),
        };
        device.runtime.spawn(Box::pin(async move {
            // A user's action may fail: on a dead disk, or in a chat that has just changed.
            drop(task.await);
            activity.take();
        }));
    }

    fn step(&self, step: usize) {
        let (number, chat) = (
            self.below(self.all.len()),
            CHATS[[0, 0, 0, 1, 2][self.below(5)]],
        );
        let device = &self.all[number];
        match self.below(112) {
            100..102 => device
                .link
                .largest_body
                .set([100_000, usize::MAX][self.below(2)]),
            102.. => self.upheaval(number),
            0..40 => self.exchange(number),
            40..44 => device
                .link
                .is_offline
                .set(!device.link.is_offline.get() && self.below(2) == 0),
            44..46 => self.restart(number),
            46..50 => device.disk.plan(
                self.below(120),
                Fault::Crash([0, EMPTYING, 500, 1000][self.below(4)]),
            ),
            50..53 => device
                .runtime
                .skew
                .set([-YEAR_MS, -5000.0, 0.0, 5000.0, YEAR_MS][self.below(5)]),
            // Everyone catches up, and then each approves whatever it sees.
            53..56 => {
                for _ in 0..2 {
                    (0..self.all.len()).for_each(|number| self.exchange(number));
                    self.pass(600);
                }
                (0..self.all.len()).for_each(|number| self.act(step, number, CHATS[0], 32));
            }
            _ => self.act(step, number, chat, self.below(116)),
        }
        self.pass([0, 5, 30, 150, 500][self.below(5)]);
    }

    pub fn pass(&self, milliseconds: u64) {
        self.devices.pass(milliseconds);
        for (number, device) in self.all.iter().enumerate() {
            if device.disk.has_crashed() {
                self.restart(number);
            }
            self.undo_detection(number);
        }
    }

    fn settle(&self) {
        self.pass(5000);
        for device in &self.all {
            device.disk.repair();
            device.link.is_offline.set(false);
            device.link.losses.set(0);
            device.link.largest_body.set(usize::MAX);
        }
        (0..self.all.len()).for_each(|number| self.catch_up_with_upheavals(number));
        self.pass(5000);
        let state = || {
            let chats = self
                .all
                .iter()
                .flat_map(|device| CHATS.map(|chat| device.rows(chat)));
            (self.devices.keys(""), chats.collect::<Vec<_>>())
        };
        for round in 0.. {
            let before = state();
            self.devices.sync_all(&self.all.iter().collect::<Vec<_>>());
            (0..self.all.len()).for_each(|number| self.undo_detection(number));
            // An exchange may have won the claim that a turn was waiting for.
            self.pass(2000);
            if round > 0 && state() == before {
                return;
            }
            assert!(round < 12, "the devices never come to rest");
        }
    }

    fn check(&self) -> [usize; 3] {
        // A stray of a device that never came back is found within a day.
        self.devices.clock.now.update(|now| now + 90_000_000);
        for (number, device) in self.all.iter().enumerate() {
            self.devices.poll(device);
            self.undo_detection(number);
        }
        let newcomer = self.devices.add_with(&[], self.secret());
        self.devices.sync(&newcomer).unwrap();
        let counts = check_end(&self.devices, &self.all, &newcomer, &self.history.borrow());
        check_ids(&self.devices, &self.all, &|device| {
            self.devices.sync(device).unwrap();
            self.undo_detection(device.link.device.get());
        });
        counts
    }
}

/// What went wrong, or the counts.
fn simulate(seed: u64, without: Without) -> Result<[usize; 3], String> {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let simulation = Simulation::new(seed, without);
        (0..STEPS).for_each(|step| simulation.step(step));
        simulation.settle();
        simulation.check()
    }));
    outcome.map_err(|panic| {
        panic
            .downcast_ref::<String>()
            .cloned()
            .or(panic.downcast_ref::<&str>().map(|text| (*text).into()))
            .unwrap_or_default()
    })
}

#[test]
fn all_devices_end_the_same_with_nothing_lost_returned_or_run_twice() {
    let seeds = std::env::var("SYNC_SEEDS").unwrap_or("40".into());
    let (start, end) = seeds.split_once("..").unwrap_or(("0", &seeds));
    let (mut totals, mut failures) = ([0; 3], Vec::new());
    let range = start.parse::<u64>().unwrap()..end.parse().unwrap();
    IS_TRACED.set(range.end == range.start + 1);
    for seed in range {
        match simulate(seed, Without::Nothing) {
            Ok(counts) => totals
                .iter_mut()
                .zip(counts)
                .for_each(|(total, count)| *total += count),
            Err(problem) => failures.push(format!(
                "seed {seed}: {}",
                problem.lines().next().unwrap_or_default()
            )),
        }
    }
    println!("{seeds} seeds: messages left, messages deleted or erased, calls run: {totals:?}");
    assert_eq!(failures, [""; 0]);
    assert!(
        totals.iter().all(|total| *total > 0),
        "the simulation does nothing"
    );
}

#[test]
fn it_fails_without_claims() {
    assert!((0..100).any(|seed| {
        simulate(seed, Without::Claims).is_err_and(|problem| problem.contains("a call ran twice"))
    }));
}

#[test]
fn it_fails_without_lasting_deletes() {
    assert!((0..200).any(|seed| {
        simulate(seed, Without::LastingDeletes)
            .is_err_and(|problem| problem.contains("has returned"))
    }));
}

#[test]
fn it_fails_without_the_detection_of_copies() {
    assert!((0..100).any(|seed| {
        simulate(seed, Without::CopyDetection).is_err_and(|problem| problem.contains("sign alike"))
    }));
}
