//! Files in tables, and chats as append-only logs on top of them. docs/format.md has the layout.

mod app_id;
mod backend;
mod belongings;
mod chat_store;
mod choice;
mod commit;
mod files;
mod host_store;
mod layout;
mod lines;
mod locks;
mod log;
mod memory;
mod tables;

pub use app_id::choose_app_id;
pub use backend::{Backend, DirEntry, FileInfo, FileReader, Path};
pub use belongings::{Derived, SHARDS, is_attachment_id, shard_of};
pub use chat_store::{
    ChatLock, ChatRead, ChatStore, Cursor, SERVICE_FORMAT, open_store, replaced, service_file,
};
pub use choice::{Engine, Holding, bound_engine};
pub use commit::MARKER;
pub use files::{MAX_FILE_BYTES, check_size};
pub use host_store::HostStore;
pub use layout::{Format, RECORDS, Table, hex_digest, note_key};
pub use lines::{BOM, Damage, Line, LineReader, MAX_LINES, check_lines};
pub use locks::{Guard, LocalLocks, Locks};
pub use log::OpenLog;
pub use memory::MemoryBackend;
pub use tables::{Action, Change, Removal, Tables};
