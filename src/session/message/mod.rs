//! What passes between an app and a session, and the rules that each part must meet.

mod call;
mod input;
mod reply;

pub use call::ToolCall;
pub use input::{Input, ToolResult, agreed_persist};
pub use reply::{Assistant, CheckedReply, Delivery};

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
