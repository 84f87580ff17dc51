//! The core's ports, on JavaScript and the browser.

pub mod app_store;
mod bindings;
pub mod buffer;
pub mod callbacks;
pub mod channel;
pub mod connection;
#[cfg(any(feature = "sealing", feature = "sync"))]
pub mod crypto;
pub mod engines;
pub mod error;
pub mod indexeddb;
pub mod iteration;
pub mod lent_backend;
pub mod lent_locks;
pub mod locks;
pub mod open_store;
pub mod opfs;
pub mod page_store;
pub mod platform;
pub mod provider;
pub mod runtime;
pub mod value;

// This allocator is smaller and quicker than the standard one.
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();
