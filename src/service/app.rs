//! What a service asks of the app. Every method may call back into the service.

use std::rc::Rc;

use super::{Extension, Style, tools::Tool};
use crate::{
    base::{
        error::Result,
        task::Task,
        value::{Record, Value},
    },
    model::{Items, Model, request::ContextWindow},
};

pub trait App {
    /// They are read at each use.
    fn settings(&self) -> Result<ServiceSettings>;

    fn system_prompt(&self) -> Result<Option<Rc<str>>>;

    fn source(&self) -> Result<Source>;

    /// `None` unless a subclass has its own `createStream`.
    fn own_stream(
        &self,
        signal: &Value,
        without_tools: bool,
    ) -> Result<Option<Task<'static, Box<dyn Items>>>>;

    fn has_own_stream(&self) -> bool;

    /// `messages` is asked only if the app has a `prepare`.
    fn prepare(
        &self,
        messages: &dyn Fn() -> Vec<Record>,
        signal: &Value,
    ) -> Task<'static, Prepared>;

    fn tool(&self, name: &str) -> Result<Option<Rc<dyn Tool>>>;

    /// As a request's `tools`.
    fn tool_definitions(&self) -> Result<Value>;

    /// Calls the hook at once. The task waits for it.
    fn call_hook(&self, number: u32, arguments: Vec<Value>) -> Task<'static, ()>;

    /// For a hook that is not waited for. It logs its own failure.
    fn notify_hook(&self, number: u32, argument: Value);

    fn extension(&self) -> Option<&dyn Extension>;
}

pub struct ServiceSettings {
    pub max_rounds: f64,
    pub max_resends: f64,
    pub trims_messages: bool,
    pub runs_tools_in_parallel: bool,
    pub window: Option<ContextWindow>,
}

/// Where replies come from.
pub struct Source {
    pub model: Rc<dyn Model>,
    pub options: Record,
    pub style: Style,
    /// A back end with tools of its own.
    pub is_agent: bool,
}

/// What the app's `prepare` gave for one attempt.
#[derive(Default)]
pub struct Prepared {
    pub context: Option<Rc<str>>,
    pub sources: Vec<Value>,
    pub request: Record,
}
