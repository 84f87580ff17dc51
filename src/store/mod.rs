//! Crash-safe files in tables, on any back end. docs/format.md has the layout.

mod app_id;
mod backend;
mod choice;
mod files;
mod layout;
mod locks;
mod logs;
mod memory;
mod tables;

pub use app_id::choose_app_id;
pub use backend::{Backend, DirEntry, FileInfo, FileReader, Path};
pub use choice::{Engine, Holding, bound_engine};
pub use files::{ByteSink, Bytes, MAX_FILE_BYTES, check_size};
pub use layout::{Format, RECORDS, Table};
pub use locks::{Guard, LocalLocks, Locks};
pub use logs::{Committed, LogFile, LogRules, Stamp};
pub use memory::MemoryBackend;
pub use tables::{Action, Change, Removal, Tables};
