//! The core's rules, with no browser, clock or disk.

#![cfg(not(target_arch = "wasm32"))]

mod agreement;
mod alike_chunks;
mod backend_choice;
mod bookmarks;
mod call_fragments;
mod chunk_shapes;
mod context_window;
mod crashes;
mod framing;
mod json;
mod layers;
mod library;
mod long_chats;
mod memory_notes;
mod properties;
mod queue;
mod random_inputs;
mod random_replies;
mod random_requests;
mod random_turns;
mod replies;
mod reply_limits;
mod request_options;
mod retries;
mod server_errors;
mod service;
mod service_crashes;
mod service_rules;
mod sorting;
mod store;
mod stored_chats;
mod support;
mod sync;
mod valid_requests;
mod wire_fixtures;
