//! What a tab has of JavaScript.

use std::{future::poll_fn, rc::Rc, task::Poll};

use chatkeep::{
    base::{
        Buffer,
        error::{Error, Kind, Result},
        ports::Runtime,
        task::{Task, Trigger},
        value::{Record, Value},
    },
    service::{Abort, Pattern, Platform},
};
use futures_lite::future::{BoxedLocal, or};

use super::super::TestSignal;

/// The page's, but its tasks end when the tab is killed.
pub struct TabRuntime {
    page: Rc<dyn Runtime>,
    pub killed: Rc<Trigger>,
}

impl TabRuntime {
    pub fn new(page: Rc<dyn Runtime>) -> Self {
        Self {
            page,
            killed: Rc::default(),
        }
    }
}

impl Runtime for TabRuntime {
    fn now(&self) -> f64 {
        self.page.now()
    }

    fn random(&self) -> u32 {
        self.page.random()
    }

    fn sleep(&self, milliseconds: u32) -> BoxedLocal<()> {
        self.page.sleep(milliseconds)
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

    fn spawn(&self, mut task: BoxedLocal<()>) {
        let killed = self.killed.clone();
        let alive = poll_fn(move |context| {
            if killed.has_fired() {
                Poll::Ready(())
            } else {
                task.as_mut().poll(context)
            }
        });
        self.page.spawn(Box::pin(or(alive, self.killed.fired())));
    }

    fn buffer(&self, parts: &[&dyn Buffer]) -> Rc<dyn Buffer> {
        self.page.buffer(parts)
    }

    fn base64(&self, prefix: &str, bytes: &dyn Buffer) -> Value {
        self.page.base64(prefix, bytes)
    }

    fn log_error(&self, error: Error) {
        self.page.log_error(error);
    }

    fn abort_event(&self, signal: &Value) -> Task<'static, ()> {
        self.page.abort_event(signal)
    }
}

pub struct TestPlatform;

impl Abort for TestSignal {
    fn signal(&self) -> Value {
        self.value()
    }

    fn abort(&self) {
        self.0.set(true);
    }
}

impl Platform for TestPlatform {
    fn date(&self, time: f64) -> Value {
        time.into()
    }

    fn iso_text(&self, time: f64) -> String {
        time.to_string()
    }

    fn utc_offset(&self, _: f64) -> f64 {
        0.0
    }

    fn pattern(&self, _: &Value) -> Result<Rc<dyn Pattern>> {
        Err(Kind::Unavailable.error("patterns are tested in Node"))
    }

    fn decode_base64(&self, _: &str) -> Option<Rc<dyn chatkeep::base::Buffer>> {
        None
    }

    fn abort_controller(&self) -> Result<Box<dyn Abort>> {
        Ok(Box::new(TestSignal::default()))
    }

    fn share(&self, data: &Value) -> Value {
        data.clone()
    }

    fn error(&self, message: &str) -> Value {
        Record::new().with("message", message).into()
    }

    fn console(&self, _: &str, text: &str) {
        println!("{text}");
    }
}
