//! Crash-safe files in tables, on any back end. docs/format.md has the layout.

mod app_id;
mod backend;
mod choice;
mod files;
mod layout;
mod locks;
mod logs;
mod memory;
mod pending;
#[cfg(any(feature = "sealing", feature = "sync"))]
pub mod seal;
mod sealed_mark;
mod tables;
mod touched;

pub use app_id::choose_app_id;
pub use backend::{Backend, DirEntry, FileInfo, FileReader, Path, changed_meanwhile};
pub use choice::{Engine, Holding, bound_engine};
pub use files::{ByteSink, Bytes, MAX_FILE_BYTES, OpenFile, check_size};
pub use layout::{Format, RECORDS, Table};
pub use locks::{Guard, LocalLocks, Locks};
pub use logs::{Committed, LogFile, LogRules, Stamp};
pub use memory::MemoryBackend;
pub use sealed_mark::{DAMAGED, LOCKED, check_unsealed, is_damage};
pub use tables::{Action, Change, Removal, Tables};
