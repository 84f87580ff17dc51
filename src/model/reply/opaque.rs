//! What an adapter's provider wants back with a reply. Only the adapter knows what it means.

use std::rc::Rc;

use crate::base::{
    error::{Kind, Result},
    value::{Record, Value},
};

/// The fields of a message that hold it. They have the names under which OpenAI-compatible servers give such data.
pub const BLOCKS: &str = "reasoning_details";
pub const NOTE: &str = "extra_content";
/// The field of an assistant message that says where it came from. It never goes on the wire.
pub const ORIGIN: &str = "chatkeep_origin";

/// The most blocks in one step, and the most calls and messages with a note.
const MAX_ENTRIES: usize = 4096;

#[derive(Clone, Default)]
pub struct Opaque {
    /// The mark of the endpoint that it may go back to. It is `None` unless an adapter writes the reply.
    pub origin: Option<Record>,
    /// The pieces of the reply in their order, each under a `key` that is not kept. If each says that it `isPlain`,
    /// none is kept, since the reply's text and calls say as much.
    blocks: Vec<Record>,
    note: Record,
    /// The notes on single calls and messages, by their ids.
    by_id: Record,
}

fn check_room(entries: usize) -> Result<()> {
    match entries < MAX_ENTRIES {
        true => Ok(()),
        false => Err(Kind::LimitExceeded.error(format!(
            "one step of the reply has more than {MAX_ENTRIES} parts"
        ))),
    }
}

impl Opaque {
    /// An empty one for the same endpoint.
    pub fn fresh(&self) -> Self {
        Self {
            origin: self.origin.clone(),
            ..Self::default()
        }
    }

    pub fn add_block(&mut self, block: Record) -> Result<()> {
        check_room(self.blocks.len()).map(|()| self.blocks.push(block))
    }

    /// A block of a step that has ended stays as it was.
    pub fn update_block(&mut self, block: Record) {
        let is_same = |old: &&mut Record| old.get("key") == block.get("key");
        if let Some(old) = self.blocks.iter_mut().rfind(is_same) {
            *old = block;
        }
    }

    pub fn add_note(&mut self, about: Option<Rc<str>>, fields: Record) -> Result<()> {
        let Some(id) = about else {
            self.note = std::mem::take(&mut self.note).overlay(fields);
            return Ok(());
        };
        let old = self.by_id.take(&id).into_record()?.unwrap_or_default();
        check_room(self.by_id.keys().count())?;
        self.by_id.push(id.to_string(), old.overlay(fields).into());
        Ok(())
    }

    /// The extra fields of the reply's message. With `has_more`, the reply has calls or reasoning, which need the mark too.
    pub fn to_extras(&self, has_more: bool) -> Record {
        let given = |record: Record| Some(record).filter(|record| !record.is_empty());
        let note = self
            .note
            .clone()
            .with_some("calls", given(self.by_id.clone()));
        let blocks = self
            .blocks
            .iter()
            .map(|block| block.without(&["key", "isPlain"]).into());
        let is_telling = self
            .blocks
            .iter()
            .any(|block| !block.get("isPlain").is_true());
        let blocks = is_telling.then(|| blocks.collect::<Vec<Value>>());
        let extras = Record::new().with_some(BLOCKS, blocks).with_some(
            NOTE,
            given(note).map(|note| Record::new().with("agent", note)),
        );
        let origin = self
            .origin
            .clone()
            .filter(|_| has_more || !extras.is_empty());
        extras.with_some(ORIGIN, origin)
    }
}
