//! What a service asks of the app. Every method may call back into the service.

use std::rc::Rc;

use super::{Extension, Style, options::OutputSchema, tools::Tool};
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

    /// `step` is asked only if the app has a `prepareStep`.
    fn prepare_step(&self, step: &dyn Fn() -> Record) -> Task<'static, StepSettings>;

    /// `step` is asked only if the app has a `stopWhen`.
    fn stop_when(&self, step: &dyn Fn() -> Record) -> Task<'static, bool>;

    /// Gives the value as the schema makes it, or its problems.
    fn check_output(
        &self,
        schema: &OutputSchema,
        value: Value,
    ) -> Task<'static, Result<Value, String>>;

    /// Whether the app has an `onEvent`.
    fn has_listener(&self) -> bool;

    /// Gives an event to `onEvent`, which is not waited for and logs its own failure.
    fn tell(&self, event: Record);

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
}

/// What the app's `prepare` gave for one attempt.
#[derive(Default)]
pub struct Prepared {
    pub context: Option<Rc<str>>,
    pub sources: Vec<Value>,
    pub request: Record,
}

/// What the app's `prepareStep` gave for one step.
#[derive(Default)]
pub struct StepSettings {
    /// The names of the tools on offer. `None` offers them all.
    pub active_tools: Option<Vec<Rc<str>>>,
    pub request: Record,
    /// The system prompt that is sent in place of the service's. An empty one sends none.
    pub system_prompt: Option<Rc<str>>,
}
