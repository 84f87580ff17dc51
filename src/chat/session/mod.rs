//! The rows of a session's file, in today's format and every older one.

mod call;
mod copying;
mod row;
mod stored;
mod turns;

pub use call::ToolCall;
pub use copying::copy_up_to;
pub use row::{Role, SessionRow};
pub use stored::{LOCAL_FIELDS, RawCalls, RawResult, StoredRow};
pub use turns::{StoredTurn, TakenKeys, join_turns, read_turns};
