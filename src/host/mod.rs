//! The core's ports, on JavaScript and the browser.

pub mod error;
pub mod http;
pub mod locks;
pub mod opfs;
pub mod platform;
pub mod provider;
pub mod runtime;
pub mod store;
pub mod value;
