//! Files on any back end: atomic replacement, name escaping and sealing. It knows nothing of chats.
//! docs/format.md has the layout.

mod app_id;
mod backend;
mod choice;
mod escaping;
mod gate;
mod layout;
mod locks;
mod memory;
#[cfg(any(feature = "sealing", feature = "sync"))]
pub mod seal;
mod sealed_mark;
mod values;

pub use app_id::choose_app_id;
pub use backend::{
    Backend, DirEntry, FileInfo, FileReader, Path, changed_meanwhile, child, is_changed_meanwhile,
};
pub use choice::{Engine, Holding, bound_engine};
pub use escaping::{ESCAPED_MARK, Escaped};
pub use gate::{ERASED, Gate};
pub use layout::{Format, Location, RECORDS, Table};
pub use locks::{Guard, LocalLocks, Locks};
pub use memory::MemoryBackend;
pub use sealed_mark::{DAMAGED, LOCKED, check_unsealed, erase_sealed, is_damage, unless_damaged};
pub use values::{MAX_FILE_BYTES, OpenFile, Values, check_size, lock_name};
