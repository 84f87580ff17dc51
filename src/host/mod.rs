//! The core's ports, on JavaScript and the browser.

pub mod app_store;
mod bindings;
pub mod buffer;
pub mod callbacks;
pub mod connection;
#[cfg(any(feature = "sealing", feature = "sync"))]
pub mod crypto;
pub mod engines;
pub mod error;
pub mod indexeddb;
pub mod iteration;
#[cfg(any(feature = "catalogue", feature = "sync"))]
mod lent_library;
pub mod locks;
pub mod opfs;
pub mod platform;
pub mod provider;
pub mod remote;
pub mod runtime;
pub mod store;
pub mod value;

// Smaller and quicker than the standard one.
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();
