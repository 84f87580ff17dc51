//! A clock that moves only when it is told to, and tasks on one thread.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    rc::Rc,
    task::{Poll, Waker},
};

use chatkeep::base::{Buffer, error::Error, ports::Runtime, task::Task, value::Value};
use futures_executor::LocalSpawner;
use futures_lite::future::{BoxedLocal, yield_now};
use futures_task::LocalSpawn;

pub struct TestRuntime {
    spawner: LocalSpawner,
    pub now: Rc<Cell<f64>>,
    timers: Rc<RefCell<Vec<(f64, Waker)>>>,
    pub random: Cell<u32>,
    pub logged: RefCell<Vec<Error>>,
}

impl TestRuntime {
    pub fn new(spawner: LocalSpawner) -> Rc<Self> {
        Rc::new(Self {
            spawner,
            now: Rc::new(Cell::new(1000.0)),
            timers: Rc::default(),
            random: Cell::new(0),
            logged: RefCell::default(),
        })
    }

    pub fn pass(&self, milliseconds: f64) {
        self.now.update(|now| now + milliseconds);
        let due: Vec<_> = self
            .timers
            .borrow_mut()
            .extract_if(.., |(time, _)| *time <= self.now())
            .collect();
        due.into_iter().for_each(|(_, waker)| waker.wake());
    }
}

impl Runtime for TestRuntime {
    fn now(&self) -> f64 {
        self.now.get()
    }

    fn random(&self) -> u32 {
        self.random.replace(self.random.get() + 1)
    }

    fn sleep(&self, milliseconds: u32) -> BoxedLocal<()> {
        let (now, timers, until) = (
            self.now.clone(),
            self.timers.clone(),
            self.now() + f64::from(milliseconds),
        );
        let mut is_set = false;
        Box::pin(poll_fn(move |context| {
            if now.get() >= until {
                return Poll::Ready(());
            }
            if !std::mem::replace(&mut is_set, true) {
                timers.borrow_mut().push((until, context.waker().clone()));
            }
            Poll::Pending
        }))
    }

    fn idle(&self, milliseconds: u32) -> BoxedLocal<()> {
        self.sleep(milliseconds)
    }

    /// A date is written as `@` and its milliseconds.
    fn parse_date(&self, text: &str) -> Option<f64> {
        text.strip_prefix('@')?.parse().ok()
    }

    fn iso_text(&self, time: f64) -> String {
        format!("@{time}")
    }

    fn spawn(&self, task: BoxedLocal<()>) {
        // It fails only while the world is being dropped.
        let _ = self.spawner.spawn_local_obj(task.into());
    }

    fn buffer(&self, parts: &[&dyn Buffer]) -> Rc<dyn Buffer> {
        Rc::new(
            parts
                .iter()
                .flat_map(|part| part.slice(0..part.size()))
                .collect::<Vec<_>>(),
        )
    }

    /// Only the size, which is all that the tests tell attachments by.
    fn base64(&self, prefix: &str, bytes: &dyn Buffer) -> Value {
        format!("{prefix}{}", bytes.size()).as_str().into()
    }

    fn log_error(&self, error: Error) {
        self.logged.borrow_mut().push(error);
    }

    fn abort_event(&self, signal: &Value) -> Task<'static, ()> {
        let signal = signal.clone();
        Box::pin(async move {
            while !signal.member("aborted")?.is_true() {
                yield_now().await;
            }
            Ok(())
        })
    }
}
