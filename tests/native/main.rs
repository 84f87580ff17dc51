//! The core's rules, with no browser, clock or disk.

#![cfg(not(target_arch = "wasm32"))]

mod crashes;
mod json;
mod memory_notes;
mod queue;
mod random_turns;
mod replies;
mod stored_chats;
mod support;
