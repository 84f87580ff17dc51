//! Time that jumps to the next timer, and each device's view of it.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    future::poll_fn,
    rc::Rc,
    task::{Poll, Waker},
};

use chatkeep::base::{Buffer, error::Error, ports::Runtime, task::Task, value::Value};
use fastrand::Rng;
use futures_executor::{LocalPool, LocalSpawner};
use futures_lite::future::BoxedLocal;
use futures_task::LocalSpawn;

pub struct Clock {
    pub now: Cell<u64>,
    pub rng: RefCell<Rng>,
    timers: RefCell<BTreeMap<u64, Vec<Waker>>>,
}

impl Clock {
    pub fn new(seed: u64) -> Rc<Self> {
        Rc::new(Self {
            now: Cell::new(1_700_000_000_000),
            rng: RefCell::new(Rng::with_seed(seed)),
            timers: RefCell::default(),
        })
    }

    pub fn below(&self, limit: usize) -> usize {
        self.rng.borrow_mut().usize(..limit)
    }

    pub fn sleep(self: &Rc<Self>, milliseconds: u64) -> BoxedLocal<()> {
        let (clock, until, mut is_set) = (self.clone(), self.now.get() + milliseconds, false);
        Box::pin(poll_fn(move |context| {
            if clock.now.get() >= until {
                return Poll::Ready(());
            }
            if !std::mem::replace(&mut is_set, true) {
                clock
                    .timers
                    .borrow_mut()
                    .entry(until)
                    .or_default()
                    .push(context.waker().clone());
            }
            Poll::Pending
        }))
    }

    /// Goes to the next timer. False, and goes to `limit`, if there is none until then.
    pub fn tick(&self, limit: u64) -> bool {
        let next = self
            .timers
            .borrow_mut()
            .first_entry()
            .filter(|next| *next.key() <= limit)
            .map(|next| next.remove_entry());
        // A test may have put the time past some timers.
        self.now
            .update(|now| now.max(next.as_ref().map_or(limit, |(time, _)| *time)));
        next.map(|(_, wakers)| wakers.into_iter().for_each(Waker::wake))
            .is_some()
    }
}

pub struct DeviceRuntime {
    pub clock: Rc<Clock>,
    pub skew: Cell<f64>,
    pool: RefCell<LocalPool>,
    spawner: RefCell<LocalSpawner>,
}

impl DeviceRuntime {
    pub fn new(clock: Rc<Clock>) -> Rc<Self> {
        let pool = LocalPool::new();
        Rc::new(Self {
            clock,
            skew: Cell::new(0.0),
            spawner: RefCell::new(pool.spawner()),
            pool: RefCell::new(pool),
        })
    }

    pub fn run_until_stalled(&self) {
        self.pool.borrow_mut().run_until_stalled();
    }

    /// Every task ends where it is.
    pub fn kill(&self) {
        drop(self.pool.take());
        self.spawner.replace(self.pool.borrow().spawner());
    }
}

impl Runtime for DeviceRuntime {
    fn now(&self) -> f64 {
        self.clock.now.get() as f64 + self.skew.get()
    }

    fn random(&self) -> u32 {
        self.clock.rng.borrow_mut().u32(..)
    }

    fn sleep(&self, milliseconds: u32) -> BoxedLocal<()> {
        self.clock.sleep(milliseconds.into())
    }

    fn idle(&self, milliseconds: u32) -> BoxedLocal<()> {
        self.sleep(milliseconds)
    }

    fn parse_date(&self, _: &str) -> Option<f64> {
        None
    }

    fn iso_text(&self, time: f64) -> String {
        time.to_string()
    }

    fn spawn(&self, task: BoxedLocal<()>) {
        // It fails only during a kill.
        let _ = self.spawner.borrow().spawn_local_obj(task.into());
    }

    fn buffer(&self, parts: &[&dyn Buffer]) -> Rc<dyn Buffer> {
        Rc::new(
            parts
                .iter()
                .flat_map(|part| part.slice(0..part.size()))
                .collect::<Vec<_>>(),
        )
    }

    fn base64(&self, prefix: &str, _: &dyn Buffer) -> Value {
        prefix.into()
    }

    fn log_error(&self, _: Error) {}

    fn abort_event(&self, _: &Value) -> Task<'static, ()> {
        Box::pin(std::future::pending())
    }
}
