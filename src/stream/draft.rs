//! The reply under way, for showing. It only ever grows, so a reader can keep up by offsets.

use super::{CallDelta, Calls};
use crate::{
    error::Result,
    value::{Fragments, Value},
};

#[derive(Default)]
pub struct Draft {
    pub content: Fragments,
    pub reasoning: Fragments,
    pub calls: Calls,
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.content.as_str().is_empty()
            && self.reasoning.as_str().is_empty()
            && self.calls.so_far().is_empty()
    }

    /// The fragments of calls in the first choice of what a provider gave to `onDataChunk`.
    pub fn call_deltas(chunk: &Value) -> Result<Vec<CallDelta>> {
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
}
