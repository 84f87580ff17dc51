//! The app's tools, and the calls that the model makes to them.

pub mod coercion;
pub mod decisions;
mod execution;
mod runner;
mod transient;

use std::rc::Rc;

pub(super) use decisions::can_resume;
pub(super) use execution::GRACE_MS;
pub use execution::inject_call;
pub(super) use runner::{Runner, result_message};

use super::Service;
use crate::{
    base::{error::Result, task::Task, value::Value},
    chat::Attachment,
};

/// Every method may call back into the service.
pub trait Tool {
    /// Whether it may be run again if a crash hid its outcome.
    fn is_idempotent(&self) -> bool;

    /// It has no `execute`.
    fn is_answered_by_app(&self) -> bool;

    /// The text of its results serves only the turn that asked for it, and is never stored. Such a tool changes
    /// nothing, so it is run again if that turn goes on later.
    fn is_transient(&self) -> bool {
        false
    }

    /// How many milliseconds one of its calls may take.
    fn timeout(&self) -> Option<u32> {
        None
    }

    /// The JSON Schema of its arguments, if they are validated.
    fn schema(&self) -> Option<Value> {
        None
    }

    /// Fails, with words for the model, if the arguments do not fit its schema.
    fn check(&self, arguments: &Value) -> Task<'_, ()>;

    fn needs_approval(&self, arguments: &Value, call_id: &Rc<str>) -> Task<'_, bool>;

    fn execute(&self, arguments: &Value, call: Invocation) -> Task<'_, Vec<Box<dyn Returned>>>;
}

pub struct Invocation {
    pub signal: Value,
    pub call_id: Rc<str>,
    /// The name of the chat that makes the call, if that is stored.
    pub chat: Option<Rc<str>>,
    /// The `data` of its result, if a transient tool is run again for the same call.
    pub earlier: Option<Value>,
    /// Takes plain data.
    pub progress: Rc<dyn Fn(Value)>,
}

impl Invocation {
    /// A first run of the call, whose progress is shown nowhere. It gets its signal as it starts.
    fn new(service: &Service, call_id: Rc<str>) -> Self {
        Self {
            signal: Value::Undefined,
            call_id,
            chat: service.chat.name(),
            earlier: None,
            progress: Rc::new(drop),
        }
    }
}

/// One of the results that a tool gave.
pub trait Returned {
    /// For the after hooks, which may edit it, or for the error hooks.
    fn subject(&self) -> Result<Value, Value>;

    fn read(&self) -> Result<Output>;
}

#[derive(Clone, Default)]
pub struct Output {
    /// For the model.
    pub text: Rc<str>,
    pub attachments: Vec<Attachment>,
    /// For the UI.
    pub data: Option<Value>,
}
