//! The built-ins of JavaScript that a service uses instead of carrying its own.

use std::{ops::Range, rc::Rc};

use crate::base::{Buffer, error::Result, value::Value};

pub trait Platform {
    /// A `Date`.
    fn date(&self, time: f64) -> Value;
    fn iso_text(&self, time: f64) -> String;
    /// How many minutes local time is ahead of UTC.
    fn utc_offset(&self, time: f64) -> f64;
    /// From a `RegExp` or its source.
    fn pattern(&self, pattern: &Value) -> Result<Rc<dyn Pattern>>;
    /// `None` if the text is not base64.
    fn decode_base64(&self, text: &str) -> Option<Rc<dyn Buffer>>;
    fn abort_controller(&self) -> Result<Box<dyn Abort>>;

    /// Makes plain data an object of the app's, so that hooks can edit it for one another.
    fn share(&self, data: &Value) -> Value;
    /// An `Error` with this message.
    fn error(&self, message: &str) -> Value;
    fn console(&self, method: &str, text: &str);
}

pub trait Abort {
    fn signal(&self) -> Value;

    fn abort(&self);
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
