//! Listens to the callbacks of a provider that the app injected, for either front end.

use std::cell::RefCell;

use super::{CallDelta, Delta};
use crate::{
    base::{
        error::{Error, Result},
        value::{Record, Value},
    },
    model::{StreamObserver, request::plain},
};

type Hear<T> = Box<dyn Fn(T) -> Result<()>>;

pub struct Observed {
    on_delta: Hear<Delta>,
    /// Takes all the arguments of `onToolCall`.
    on_call: Hear<Vec<Value>>,
    response: RefCell<Value>,
    /// Kept rather than thrown at the provider, which might swallow it.
    failure: RefCell<Option<Error>>,
}

impl Observed {
    pub fn new(on_delta: Hear<Delta>, on_call: Hear<Vec<Value>>) -> Self {
        Self {
            on_delta,
            on_call,
            response: RefCell::default(),
            failure: RefCell::default(),
        }
    }

    /// The last `onResponse`, or else what the provider `returned`. A string is the reply's text.
    pub fn reply(&self, returned: Value) -> Result<Value> {
        self.failure.take().map_or(Ok(()), Err)?;
        let reply = Some(self.response.take()).filter(|reply| !reply.is_nullish());
        Ok(match reply.unwrap_or(returned) {
            Value::String(text) => Record::new()
                .with("message", plain("assistant", text))
                .into(),
            reply => reply,
        })
    }

    fn keep_failure(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.failure.borrow_mut().get_or_insert(error);
        }
    }
}

/// The fragments of calls in the first choice of what a provider gave to `onDataChunk`.
fn call_deltas(chunk: &Value) -> Result<Vec<CallDelta>> {
    let choice = chunk.member("choices")?.member("0")?;
    let calls = choice.member("delta")?.member("tool_calls")?;
    if calls.is_nullish() || choice.member("index")?.count() > Some(0) {
        return Ok(Vec::new());
    }
    let calls = calls
        .snapshot_fragments()?
        .into_array()?
        .unwrap_or_default();
    let records = calls.iter().filter_map(Value::as_record);
    Ok(records.cloned().map(CallDelta::read).collect())
}

impl StreamObserver for Observed {
    fn chunk(&self, arguments: Vec<Value>) {
        if let Some(Value::String(text)) = arguments.first() {
            let is_reasoning = arguments.get(2).is_some_and(Value::is_truthy);
            let kind = if is_reasoning {
                Delta::Reasoning
            } else {
                Delta::Content
            };
            self.keep_failure((self.on_delta)(kind(text.clone())));
        }
    }

    fn data_chunk(&self, arguments: Vec<Value>) {
        // The final reply has the calls, so a chunk that cannot be used does not fail the turn.
        let calls = arguments.first().and_then(|chunk| call_deltas(chunk).ok());
        for call in calls.unwrap_or_default() {
            self.keep_failure((self.on_delta)(Delta::Call(call)));
        }
    }

    fn tool_call(&self, arguments: Vec<Value>) {
        self.keep_failure((self.on_call)(arguments));
    }

    fn response(&self, arguments: Vec<Value>) {
        self.response
            .replace(arguments.into_iter().next().unwrap_or_default());
    }
}
