//! The reply under way, for showing. It only ever grows, so a reader can keep up by offsets.

use super::Calls;
use crate::base::value::Fragments;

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
}
