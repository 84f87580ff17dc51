//! What the core needs from the world, apart from storage. Tests pass their own.

use crate::base::{
    Buffer,
    error::{Error, Kind, Result},
    task::Task,
    value::Value,
};
use std::{future::poll_fn, mem::replace, rc::Rc};

use futures_lite::future::{BoxedLocal, or};

pub trait Runtime {
    /// Whole milliseconds since the epoch.
    fn now(&self) -> f64;
    /// Epoch milliseconds, from a date as text.
    fn parse_date(&self, text: &str) -> Option<f64>;
    fn iso_text(&self, time: f64) -> String;

    /// Epoch milliseconds, from a number of those or from a date as text.
    fn time_of(&self, time: &Value) -> Option<f64> {
        time.number().or_else(|| self.parse_date(time.as_str()?))
    }

    fn random(&self) -> u32;
    /// Dropping the future cancels the timer.
    fn sleep(&self, milliseconds: u32) -> BoxedLocal<()>;
    /// Waits as [`Self::sleep`] does, but keeps no process alive. Upkeep uses it, since that can be left to the next start.
    fn idle(&self, milliseconds: u32) -> BoxedLocal<()>;
    fn spawn(&self, task: BoxedLocal<()>);

    /// The parts end to end, outside wasm.
    fn buffer(&self, parts: &[&dyn Buffer]) -> Rc<dyn Buffer>;

    /// A string of the host's: `prefix`, then the bytes in base64.
    fn base64(&self, prefix: &str, bytes: &dyn Buffer) -> Value;
    /// For a failure that no caller waits for.
    fn log_error(&self, error: Error);
    /// Resolves at the signal's next `abort` event. Dropping the future stops listening.
    fn abort_event(&self, signal: &Value) -> Task<'static, ()>;
}

/// An `AbortSignal`, something shaped like one, or none.
#[derive(Clone, Default)]
pub struct Signal(Option<Value>);

impl Signal {
    pub fn read(signal: Value) -> Result<Self> {
        if signal.is_nullish() {
            return Ok(Self(None));
        }
        let valid = matches!(signal.member("aborted")?, Value::Bool(_))
            && signal.member("addEventListener")?.is_function()
            && signal.member("removeEventListener")?.is_function();
        match valid {
            true => Ok(Self(Some(signal))),
            false => Err(Kind::BadInput.error("signal must be an AbortSignal")),
        }
    }

    pub fn value(&self) -> Option<Value> {
        self.0.clone()
    }

    pub fn check(&self) -> Result<()> {
        match &self.0 {
            Some(signal) if signal.member("aborted")?.is_truthy() => Err(aborted(signal)),
            _ => Ok(()),
        }
    }

    /// Runs `work` until the signal fires, even if `work` pays it no heed. A failure after the abort
    /// counts as the abort.
    pub async fn guard<T>(&self, runtime: &dyn Runtime, mut work: Task<'_, T>) -> Result<T> {
        let Some(signal) = &self.0 else {
            return work.await;
        };
        let fired = async {
            self.check()?;
            runtime.abort_event(signal).await?;
            Err(aborted(signal))
        };
        // The abort event takes a few microtasks to get here, in which the work must not go on.
        let mut has_begun = false;
        let unless_aborted = poll_fn(|context| {
            if replace(&mut has_begun, true) {
                self.check()?;
            }
            work.as_mut().poll(context)
        });
        match or(unless_aborted, fired).await {
            Err(error) => self.check().and(Err(error)),
            done => done,
        }
    }
}

fn aborted(signal: &Value) -> Error {
    let reason = signal.member("reason").unwrap_or_default();
    Kind::Aborted.caused_by("the request was aborted", Error::thrown(reason))
}
