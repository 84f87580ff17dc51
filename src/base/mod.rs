//! Values, errors, tasks, and the ports that every layer needs.

mod buffer;
pub mod error;
mod fields;
mod ids;
mod named;
mod nesting;
pub mod ports;
mod sort;
pub mod task;
pub mod value;
pub mod wire;

pub use buffer::{Buffer, Bytes, SLICE};
pub use fields::Fields;
pub use ids::{
    crc32, hex, hex_digest, new_id, number_digest, random_short_id, short_digest, short_id, uuid,
};
pub(crate) use named::named;
pub use nesting::Nesting;
pub use sort::{sort, sort_by};
