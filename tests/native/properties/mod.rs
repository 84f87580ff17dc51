//! What must hold for any input to our parsers. Seeded tests and tests/fuzz both call these.

pub mod chat_file;
pub mod partial_json;
pub mod reply;
