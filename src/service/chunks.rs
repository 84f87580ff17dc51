//! What `service.stream()` shows: an attempt's chunks, and a summary of each round.

use std::rc::Rc;

use super::Platform;
use crate::{
    base::{named, value::Record},
    model::reply::CallDelta,
};

named!(pub ChunkType {
    Content = "content",
    Reasoning = "reasoning",
    Call = "tool_call_delta",
    Finish = "finish",
});

#[derive(Clone)]
pub struct Chunk {
    pub kind: ChunkType,
    /// Of a finish, its reason.
    pub text: Rc<str>,
    /// Fields that few chunks have.
    pub details: Record,
    time: f64,
    seq: usize,
    batch: u32,
}

#[derive(Clone)]
pub struct RoundSummary {
    pub content: Rc<str>,
    pub reasoning: Rc<str>,
    pub calls: usize,
    pub reason: Rc<str>,
    pub time: f64,
}

/// Objects are made only for a hook or a caller that asks.
#[derive(Default)]
pub struct Chunks {
    pub chunks: Vec<Chunk>,
    pub summaries: Vec<RoundSummary>,
    batch: u32,
}

pub fn call_details(delta: &CallDelta) -> Record {
    let given = |label: &Rc<str>| Some(label.clone()).filter(|label| !label.is_empty());
    Record::new()
        .with("toolCallIndex", delta.index.unwrap_or_default() as f64)
        .with_some("toolCallId", given(&delta.call.id))
        .with_some("toolCallName", given(&delta.call.name))
}

impl Chunks {
    pub fn push(&mut self, kind: ChunkType, text: Rc<str>, details: Record, time: f64) -> Chunk {
        let chunk = Chunk {
            kind,
            text,
            details,
            time,
            seq: self.chunks.len(),
            batch: self.batch,
        };
        self.chunks.push(chunk.clone());
        chunk
    }

    pub fn clear(&mut self) {
        self.chunks = Vec::new();
        self.batch += 1;
    }

    pub fn finish_reason(&self) -> Option<Rc<str>> {
        self.chunks
            .iter()
            .rfind(|chunk| chunk.kind == ChunkType::Finish)
            .map(|chunk| chunk.text.clone())
    }
}

impl Chunk {
    pub fn text_key(&self) -> &'static str {
        if self.kind == ChunkType::Finish {
            "finishReason"
        } else {
            "text"
        }
    }

    pub fn to_record(&self, platform: &dyn Platform) -> Record {
        Record::new()
            .with("type", self.kind.as_str())
            .with(self.text_key(), self.text.clone())
            .with("timestamp", platform.date(self.time))
            .with("seq", self.seq as u64)
            .with("batch", u64::from(self.batch))
            .overlay(self.details.clone())
    }
}

impl RoundSummary {
    pub fn to_record(&self, platform: &dyn Platform) -> Record {
        Record::new()
            .with("content", self.content.clone())
            .with("reasoning", self.reasoning.clone())
            .with("toolCallCount", self.calls as u64)
            .with("finishReason", self.reason.clone())
            .with("timestamp", platform.date(self.time))
            .with_some(
                "truncated",
                (&*self.reason == "content_filter").then_some(true),
            )
    }
}
