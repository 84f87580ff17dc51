//! Chats as append-only logs: their commits, the follower that keeps rows in step with a file, the
//! joining of copies, and what else belongs to a chat. docs/format.md has the formats.

mod about;
mod attachments;
mod chat_store;
mod commit;
mod follower;
mod layout;
mod lines;
mod row_set;
mod table_store;
mod turns;

pub use about::About;
pub use attachments::{is_attachment_id, keep_attachment, release_orphans};
pub use chat_store::{ChatLock, ChatStore, Cursor, OpenLog, Relation, open_store, replaced};
pub use commit::{MARKER, committed_part, encode_turn};
pub use follower::{Follower, Reader, Replica, Writer};
pub use layout::{
    Chats, DELETIONS, DERIVED_LOCK, Derived, SHARDS, deletion_note, note_key, shard_of,
};
pub use lines::{BOM, Damage, Line, LineReader, MAX_LINES, check_lines, read_lines};
pub use row_set::{
    Clock, RowSet, SERVICE_FORMAT, is_service_file, refuse_service_file, service_file,
};
pub use turns::{StoredTurn, join_turns, read_turns};
