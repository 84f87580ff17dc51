//! The one place where a reply's events are put together. Until a step is taken back it only grows, so that a
//! reader can keep up by offsets.

use std::rc::Rc;

use super::{
    Calls, Event, Finish, Labels, Opaque, ServerResult, Usage, file_url, think::ThinkTags,
};
use crate::base::{
    error::{Kind, Result},
    value::{Fragments, Value},
};

/// With its framing, a streamed token takes some hundreds of bytes.
pub const MAX_REPLY_BYTES: usize = 128 << 20;
/// What keeping an event costs, so that even empty ones cannot go on for ever.
const BYTES_PER_EVENT: usize = 40;
/// Of sources, and of data parts. More than any server sends; the rest is left out.
pub const MAX_NOTES: usize = 1000;

#[derive(Clone, Default)]
pub struct Reply {
    pub content: Fragments,
    pub reasoning: Fragments,
    pub calls: Calls,
    pub results: Vec<ServerResult>,
    /// The ids of the calls that the server holds until the user approves them.
    pub held: Vec<Rc<str>>,
    pub sources: Vec<Value>,
    pub data: Vec<Value>,
    pub opaque: Opaque,
    pub usage: Usage,
    pub finish: Option<Box<Finish>>,
    pub(super) tags: ThinkTags,
    bytes: usize,
}

/// What an event added, in whole characters: at most reasoning and then text, or a call's fragment.
pub type Added = [Option<Event>; 2];

impl Reply {
    /// The tools on offer tell a whole name from a piece of one.
    pub fn new(labels: Labels, tool_names: Vec<Rc<str>>) -> Self {
        Self {
            calls: Calls::new(labels, tool_names),
            ..Self::default()
        }
    }

    /// An empty one for the same request.
    pub fn fresh(&self) -> Self {
        Self {
            calls: self.calls.fresh(),
            opaque: self.opaque.fresh(),
            ..Self::default()
        }
    }

    pub fn has_output(&self) -> bool {
        self.bytes > 0
    }

    /// Also if it is held back, or turned out to be reasoning.
    pub fn has_text(&self) -> bool {
        !self.content.as_str().is_empty() || self.tags.has_any()
    }

    pub fn has_call(&self, id: &str) -> bool {
        self.calls.so_far().iter().any(|call| call.id == id)
    }

    /// Whether it has calls, and the server has run them all.
    pub fn is_whole_step(&self) -> bool {
        let calls = self.calls.so_far();
        let is_answered = |id: &str| self.results.iter().any(|result| *result.call_id == *id);
        !self.results.is_empty() && calls.iter().all(|call| is_answered(&call.id))
    }

    pub fn add(&mut self, event: Event) -> Result<Added> {
        Ok(match event {
            Event::Text(text) if self.tags.is_past() => {
                self.spend(&text)?;
                [None, whole(&mut self.content, text).map(Event::Text)]
            }
            Event::Text(text) => {
                self.spend(&text)?;
                self.add_tagged(&text, false)
            }
            Event::Reasoning(text) => {
                self.spend(&text)?;
                [whole(&mut self.reasoning, text).map(Event::Reasoning), None]
            }
            Event::Call(mut delta) => {
                self.spend(&delta.call.arguments)?;
                self.calls.add(&mut delta)?;
                [Some(Event::Call(delta)), None]
            }
            note => {
                self.note(note)?;
                [None, None]
            }
        })
    }

    /// No more text is coming, so what was held back is settled.
    pub fn end(&mut self) -> Added {
        let added = self.add_tagged("", true);
        self.content.end();
        self.reasoning.end();
        added
    }

    fn add_tagged(&mut self, more: &str, is_last: bool) -> Added {
        let (reasoning, text) = self.tags.split(more, is_last);
        let given = |text: String| (!text.is_empty()).then(|| Rc::from(text));
        [
            given(reasoning)
                .and_then(|text| whole(&mut self.reasoning, text))
                .map(Event::Reasoning),
            given(text)
                .and_then(|text| whole(&mut self.content, text))
                .map(Event::Text),
        ]
    }

    fn note(&mut self, event: Event) -> Result<()> {
        let is_same =
            |a: &Value, b: &Value, key| !a.field(key).is_nullish() && a.field(key) == b.field(key);
        match event {
            Event::Arguments(id, arguments) => self.calls.settle(&id, arguments),
            Event::Approval(id, is_held) => {
                self.held.retain(|other| *other != id);
                self.held.extend(Some(id).filter(|_| is_held));
            }
            Event::Result(result) if self.has_call(&result.call_id) => {
                self.results
                    .retain(|earlier| earlier.call_id != result.call_id);
                self.results.push(result);
            }
            Event::Source(source)
                if self.sources.len() < MAX_NOTES && !self.sources.contains(&source) =>
            {
                self.sources.push(source)
            }
            // A last chunk may repeat the whole message.
            Event::Data(part) if file_url(&part).is_some() && self.data.contains(&part) => {}
            Event::Data(part) => {
                let has_room = self.data.len() < MAX_NOTES;
                match self
                    .data
                    .iter_mut()
                    .find(|old| is_same(old, &part, "id") && is_same(old, &part, "type"))
                {
                    Some(old) => *old = part,
                    None if has_room => self.data.push(part),
                    None => {}
                }
            }
            Event::Block(block) => self.opaque.add_block(block)?,
            Event::BlockUpdate(block) => self.opaque.update_block(block),
            Event::Note(about, fields) => self.opaque.add_note(about, fields)?,
            Event::Usage(usage) => self.usage = usage,
            Event::Finish(finish) => self.finish = Some(finish),
            _ => {}
        }
        Ok(())
    }

    fn spend(&mut self, text: &str) -> Result<()> {
        self.bytes += text.len() + BYTES_PER_EVENT;
        match self.bytes > MAX_REPLY_BYTES {
            true => Err(Kind::LimitExceeded
                .error(format!("the reply is longer than {MAX_REPLY_BYTES} bytes"))),
            false => Ok(()),
        }
    }
}

/// Unless half an emoji is held back or completed, the piece is passed on as it is.
fn whole(text: &mut Fragments, piece: Rc<str>) -> Option<Rc<str>> {
    match text.push(&piece) {
        added if *added == *piece => Some(piece),
        "" => None,
        added => Some(added.into()),
    }
}
