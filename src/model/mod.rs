//! The way to a model.

mod call;
pub mod openai;
pub mod reply;
pub mod request;

use std::rc::Rc;

pub use call::{Call, MAX_CALLS, call_records, check_call_count};

use crate::base::{
    error::Result,
    task::Task,
    value::{Record, Value},
};

#[derive(Clone)]
pub struct Request {
    pub options: Record,
    pub messages: Vec<Record>,
}

/// The model, as the app injected it.
pub trait Provider {
    fn fetch(&self, request: Request) -> Task<'_, Value>;
    fn can_stream(&self) -> Result<bool>;
    /// Gives the provider's return value. Once the future ends or is dropped, neither `handlers`
    /// nor `observer` is called again.
    fn stream<'a>(
        &'a self,
        request: Request,
        handlers: &'a StreamHandlers,
        observer: Rc<dyn StreamObserver>,
    ) -> Task<'a, Value>;
}

/// The app's callbacks for a streamed turn. All may call back into the session.
#[derive(Default)]
pub struct StreamHandlers {
    pub on_chunk: Option<Value>,
    pub on_data_chunk: Option<Value>,
    pub on_data_result: Option<Value>,
    /// Awaited once per call, after the whole reply was checked. A throw fails the turn.
    pub on_tool_call: Option<Value>,
}

/// Hears a provider's callbacks with all their arguments, before any handler does.
pub trait StreamObserver {
    fn chunk(&self, arguments: Vec<Value>);
    fn data_chunk(&self, arguments: Vec<Value>);
    fn tool_call(&self, arguments: Vec<Value>);
    fn response(&self, arguments: Vec<Value>);
}
