//! What the simulation's devices have held and deleted, against which its end is checked.

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use serde_json::Value as Json;

use super::device::Device;

/// Shown only for a test that fails, and only if it runs one seed.
macro_rules! trace { ($($text:tt)+) => { if $crate::sync::history::IS_TRACED.get() { println!($($text)+); } }; }
pub(super) use trace;

thread_local! { pub static IS_TRACED: Cell<bool> = const { Cell::new(false) }; }

/// A service's message by its id, or a session's by its text.
pub type Fact = String;

#[derive(Default)]
pub struct History {
    /// Each device's chat maps to the ids in all its rows. A message that waits in the queue has its id already.
    seen: BTreeMap<(usize, String), BTreeSet<Fact>>,
    /// The row of each fact that any device has ever held.
    pub rows: BTreeMap<Fact, Json>,
    pub deleted: BTreeSet<Fact>,
    /// Held by a device whose delete had yet to end, or never did.
    pub perhaps_deleted: BTreeSet<Fact>,
    /// Each key maps to the values or notes that were set. `replaced` has those that a later change or delete has replaced.
    pub values: BTreeMap<String, BTreeSet<String>>,
    pub replaced: BTreeSet<String>,
    /// Each claim that a restore of the remote has taken away lets one call run again.
    pub lost_claims: usize,
    /// The text of each profile that was copied before it had reached a remote, so that no claim guards its calls.
    pub unsynced_copies: Vec<String>,
    pub unexpected: Vec<String>,
}

/// A result that a service wrote in a tool's place can be written again by any device, so it is no fact.
fn fact_of(row: &Json) -> Option<Fact> {
    let is_written_once =
        row["type"] == "message" && row["outcome"].is_null() && row["interrupted"].is_null();
    let fact = if row["type"].is_null() {
        &row["content"]
    } else {
        Some(&row["id"]).filter(|_| is_written_once)?
    };
    fact.as_str().map(str::to_owned)
}

pub fn facts_in(device: &Device, chat: &str) -> BTreeSet<Fact> {
    device.rows(chat).iter().filter_map(fact_of).collect()
}

impl History {
    pub fn watch(&mut self, number: usize, device: &Device, chat: &str) {
        trace!("  {number} has {chat}: {:?}", facts_in(device, chat));
        for row in device.rows(chat) {
            if row["type"] == "erased" {
                self.deleted.insert(row["id"].as_str().unwrap().to_owned());
            }
            let seen = self.seen.entry((number, chat.to_owned())).or_default();
            seen.extend(fact_of(&row).or(row["id"].as_str().map(str::to_owned)));
            if let Some(fact) = fact_of(&row) {
                self.rows.entry(fact.clone()).or_insert(row);
            }
        }
    }

    pub fn note_value(
        &mut self,
        number: usize,
        key: &str,
        old: Option<Rc<str>>,
        new: Option<String>,
    ) {
        trace!("  {number} changes {key} from {old:?} to {new:?}");
        self.replaced.extend(old.as_deref().map(str::to_owned));
        self.values.entry(key.to_owned()).or_default().extend(new);
    }

    /// The rows of the questions that were deleted or erased. Each has a text that is like no other.
    pub fn deleted_questions(&self) -> impl Iterator<Item = &Json> {
        self.deleted
            .iter()
            .filter_map(|fact| self.rows.get(fact))
            .filter(|row| row["role"] == "user")
    }

    pub fn doubt(&mut self, number: usize, chat: &str) {
        self.perhaps_deleted.extend(
            self.seen
                .get(&(number, chat.to_owned()))
                .into_iter()
                .flatten()
                .cloned(),
        );
    }
}
