//! What passes between an app and a model, and the rules that each part must meet.

mod call;
mod fields;
mod input;
mod reply;
mod request;

use std::rc::Rc;

pub use call::{MAX_CALLS, ToolCall, check_call_count, public_message};
pub use fields::Fields;
pub use input::{Input, ToolResult, agreed_persist};
pub use reply::{Assistant, Delivery, Reply, reply_text};
pub use request::{RESERVED_OPTIONS, RequestOptions};

use crate::value::Record;

/// Bookkeeping that stored rows may carry and providers must never see.
pub const LOCAL_FIELDS: &[&str] = &[
    "timestamp",
    "ui_hidden",
    "memory_excluded",
    "persistence_excluded",
    "persistence_message",
    "persistence_name",
    "persistence_status",
];

/// A message with nothing but a role and its text.
pub fn plain(role: &str, content: impl Into<Rc<str>>) -> Record {
    Record::new()
        .with("role", role)
        .with("content", content.into())
}
