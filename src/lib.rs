//! AI conversations that cannot be lost or broken.
//!
//! A module imports only from those above it, which a test checks. All but the last are plain Rust with no clock or I/O
//! of their own. docs/architecture.md explains the layers.

// A panic cannot be caught in wasm, and leaves the instance unusable.
#![deny(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    clippy::string_slice,
    clippy::unreachable
)]

pub mod base;

pub mod model;

pub mod files;

pub mod chat;

pub mod store;

pub mod activity;

pub mod service;

pub mod session;

pub mod compat;

pub mod library;

#[cfg(feature = "transfer")]
pub mod import;

#[cfg(feature = "sync")]
pub mod sync;

#[cfg(target_arch = "wasm32")]
pub mod host;
