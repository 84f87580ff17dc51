//! AI conversations that cannot be lost or broken.
//!
//! A module imports only from those above it. All but the last two are plain Rust with no clock or
//! I/O of their own. docs/architecture.md explains the layers.

// A panic cannot be caught in wasm, and leaves the instance unusable.
#![deny(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    clippy::string_slice,
    clippy::unreachable
)]

pub mod value;

pub mod error;

pub mod task;

pub mod message;

pub mod ports;

pub mod stream;

pub mod wire;

pub mod activity;

pub mod transport;

pub mod storage;

pub mod conversation;

pub mod entity;

pub mod session;

pub mod chat;

pub mod service;

#[cfg(feature = "library")]
pub mod library;

#[cfg(target_arch = "wasm32")]
pub mod host;

#[cfg(target_arch = "wasm32")]
mod bindings;
