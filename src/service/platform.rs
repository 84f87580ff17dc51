//! The built-ins of JavaScript that a service uses instead of carrying its own.

use std::{ops::Range, rc::Rc};

use crate::{
    base::{error::Result, value::Value},
    model::{Provider, openai::Transport},
};

pub trait Platform {
    /// A `Date`.
    fn date(&self, time: f64) -> Value;
    /// From a `Date`, its ISO text or a number.
    fn time_of(&self, date: &Value) -> Option<f64>;
    fn iso_text(&self, time: f64) -> String;
    /// How many minutes local time is ahead of UTC.
    fn utc_offset(&self, time: f64) -> f64;
    /// From a `RegExp` or its source.
    fn pattern(&self, pattern: &Value) -> Result<Rc<dyn Pattern>>;
    /// From a `Uint8Array`, or its base64.
    fn buffer(&self, data: &Value) -> Option<Rc<dyn crate::base::Buffer>>;

    fn abort_controller(&self) -> Result<Value>;
    /// The iterator of an async or plain iterable.
    fn iterator(&self, iterable: &Value) -> Result<Option<Value>>;
    /// Makes plain data an object of the app's, so that hooks can edit it for one another.
    fn share(&self, data: &Value) -> Value;
    /// An `Error` with this message.
    fn error(&self, message: &str) -> Value;
    fn console(&self, method: &str, text: &str);
    /// Handles a rejection of `promise` by logging it or, without `log`, by ignoring it.
    fn detach(&self, promise: &Value, log: bool);
    fn injected(&self, ai: Value, chat: Value) -> Rc<dyn Provider>;
    /// From the options of `openAICompatible` and the object that remembers the server.
    fn transport(&self, options: Value, core: Value) -> Result<Transport>;
}

pub trait Pattern {
    fn first(&self, text: &str) -> Option<Match>;
    /// The matches that are not empty and start at or after the byte `from`.
    fn all(&self, text: &str, from: usize) -> Vec<Range<usize>>;
}

pub struct Match {
    pub bytes: Range<usize>,
    /// As `RegExp.prototype.exec` gives it.
    pub array: Value,
}
