//! Any file opens as a chat without being changed, takes the next turn, and reloads the same.

use serde_json::json;

use crate::support::{World, asks, says, value};

/// Gives how many rows it showed at first.
pub fn check(bytes: &[u8]) -> usize {
    let world = World::with_chat(bytes);
    let session = world.session();
    let entity = session.entity();
    let before = entity.transcript();
    assert!(world.raw_chat().unwrap() == bytes);

    let pending = entity.pending();
    let result = |id| json!({ "role": "tool", "tool_call_id": id, "content": "ok" });
    let input = match pending.is_empty() {
        true => asks("Next question"),
        false => value!({ "messages": pending.iter().map(result).collect::<Vec<_>>() }),
    };
    world.model.will_reply(says("Next answer"));
    world.send(&session, input).unwrap();

    let after = entity.transcript();
    assert!(after.starts_with(&before));
    assert_eq!(*after.last().unwrap().get("content"), "Next answer".into());
    let reloaded = world.session();
    assert_eq!(reloaded.entity().transcript(), after);
    assert_eq!(reloaded.history(), session.history());
    before.len()
}
