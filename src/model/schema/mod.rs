//! JSON Schemas, as far as models and their servers need them read. Validation is the app's schema's own job.

mod strict;
mod walk;

pub use strict::{Bounds, drop_added_nulls, strict};
pub use walk::{allows_type_of, walk};
