//! Values, errors, tasks, and the ports that every layer needs.

mod buffer;
pub mod error;
mod fields;
mod ids;
mod named;
pub mod ports;
mod sort;
pub mod task;
pub mod value;

pub use buffer::{Buffer, SLICE};
pub use fields::Fields;
pub use ids::{crc32, hex, hex_digest, new_id, random_short_id, short_digest, short_id, uuid};
pub(crate) use named::named;
pub use sort::{sort, sort_by};
