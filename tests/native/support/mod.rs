//! Stand-ins for the world outside the core.

pub mod chunks;
mod disk;
mod objects;
mod runtime;
mod server;
pub mod service;
pub mod store;
mod world;

use chatkeep::base::{
    hex_digest,
    value::{Record, Value, json},
};

pub use disk::{Disk, EMPTYING, Fault, Work};
pub use objects::{Model, TestSignal, function};
pub use server::{Reply, Server, Step, detail};
pub use world::{CHAT, World};

pub const ATTACHMENTS: &str = ".chatkeep/chats/attachments-records";

/// A core value from `serde_json::json!` syntax.
macro_rules! value {
    ($($json:tt)+) => {
        chatkeep::base::value::json::parse(&serde_json::json!($($json)+).to_string()).unwrap()
    };
}
pub(crate) use value;

pub fn plain_json(records: &[Record]) -> serde_json::Value {
    serde_json::from_str(&json::stringify(&records)).unwrap()
}

pub fn json_of(record: &Record) -> serde_json::Value {
    serde_json::from_str(&json::stringify(record)).unwrap()
}

pub fn records(list: serde_json::Value) -> Vec<Record> {
    let list = value!(list);
    let items = list.items().iter();
    items
        .map(|item| item.as_record().unwrap().clone())
        .collect()
}

pub fn call(id: &str, message: &str) -> serde_json::Value {
    let arguments = serde_json::json!({ "message": message }).to_string();
    serde_json::json!({ "id": id, "type": "function", "function": { "name": "tide", "arguments": arguments } })
}

pub fn says(text: &str) -> Value {
    value!({ "message": { "content": text } })
}

pub fn asks(text: &str) -> Value {
    value!({ "message": { "content": text } })
}

/// Where a store keeps the attachment with this content.
pub fn attachment_path(content: &str) -> String {
    let id = hex_digest(content.as_bytes());
    format!("{ATTACHMENTS}/{}.value", hex_digest(id.as_bytes()))
}
