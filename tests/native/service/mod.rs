//! Real services, with a scripted model, on a disk in memory.

mod calls;
mod editing;
mod inbox;
mod joining;
mod refusals;
mod scheduler;
mod schedules;
mod tabs;
mod upgrade;
mod window;

use crate::support::World;

fn stored_text(world: &World) -> String {
    String::from_utf8(world.raw_chat().unwrap_or_default()).unwrap()
}
