//! The properties of the native tests, for the fuzz targets to check.

#[path = "../../native/properties/mod.rs"]
pub mod properties;
#[expect(
    clippy::new_without_default,
    reason = "it is public only to reach the targets"
)]
#[path = "../../native/support/mod.rs"]
pub mod support;
