//! The core's ports, on JavaScript and the browser.

pub mod engines;
pub mod error;
pub mod http;
pub mod indexeddb;
pub mod locks;
pub mod opfs;
pub mod platform;
pub mod provider;
pub mod remote;
pub mod runtime;
pub mod store;
pub mod value;
