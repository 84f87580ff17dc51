//! What passes between an app and a session, and the rules that each part must meet.

mod input;
mod reply;

pub use crate::chat::session::{LOCAL_FIELDS, ToolCall};
pub use input::{Input, ToolResult, agreed_persist};
pub use reply::{Assistant, CheckedReply, Delivery};
