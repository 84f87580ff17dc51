//! The format of a chat's file, and the one reader of it. docs/format.md describes the format.
//!
//! Only this layer knows what a row means. It does no I/O of its own: whoever reads a file lends it
//! a [`ChatBytes`].

mod about;
mod attachment;
mod branch_point;
mod calls;
mod clock;
mod contents;
mod copy;
mod deletes;
mod entry;
mod erasure;
mod kind;
mod lines;
mod markers;
mod message;
mod neighbours;
mod new_chat;
mod outline;
mod paging;
mod request;
mod row_set;
pub mod session;
mod sharing;
mod shown;
mod status;
mod stretch;
mod tree;
mod usage;
mod view;

pub use about::About;
pub use attachment::{
    Attachment, MAX_ATTACHMENT_BYTES, check_attachments, file_name, is_attachment_id, media_type_of,
};
pub use branch_point::{BranchPoint, Versions};
pub use calls::{BETWEEN_TOKENS, CallFacts, OpenCall, REMOTE_CALLS, Standing};
pub use clock::{Clock, Identity, owner_id};
pub use contents::Contents;
pub use copy::{ChatCopy, Edit};
pub use deletes::{Deletes, Deletion, key_of};
pub use entry::{CallEvent, Entry, Header, Link, Queued, Row, RowType, SERVICE_FORMAT, VERSION};
pub use kind::{ChatKind, kind_of_file, refuse_service_file, service_file};
pub use lines::{
    BOM, Damage, Line, LineReader, MAX_LINES, check_lines, check_weight, encode_row, read_lines,
    weight_of,
};
pub use markers::{Committed, MARKER, committed_part, encode_turn, find_committed, write_turn};
pub use message::{Amendment, DETAILS, Message, Origin, TRANSIENT_RESULT};
pub use neighbours::{Neighbours, neighbours};
pub use new_chat::NewChat;
pub use outline::{ActiveBranch, Outline, one_line};
pub use paging::{Page, PageEnd, Pager, Viewer, unknown_message};
pub use request::{Redo, RequestRow, StoredOptions};
pub use row_set::{RowSet, SetRow};
pub use sharing::{Claim, SharedCalls};
pub use shown::{Located, Shown, message_at, messages_in, outline_and_messages};
pub use status::{ChatStatus, Ending};
pub use stretch::{ChatBytes, InMemory, read_stretch};
pub use tree::Tree;
pub use usage::{Tally, Usage};
pub use view::View;

pub use crate::model::{Outcome, Role};
