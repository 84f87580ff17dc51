//! A model's reasoning, under any of the names that servers give it.

use crate::base::value::{Fragments, Record, Value};

/// The fields that hold reasoning as plain text.
pub const TEXT_FIELDS: [&str; 4] = [
    "reasoning",
    "reasoning_content",
    "reasoning_text",
    "thinking",
];

const DETAILS: &str = "reasoning_details";

/// One of OpenRouter's blocks, which must go back whole and in order.
struct Block {
    fields: Record,
    /// `text` or `summary`, if it has words.
    words: Option<(&'static str, Fragments)>,
}

#[derive(Default)]
pub struct Reasoning {
    /// The text fields that the server used, even if it left them empty.
    pub fields: Vec<&'static str>,
    blocks: Vec<Block>,
    last_source: &'static str,
}

fn words_of(detail: &Record) -> Option<(&'static str, &str)> {
    let with_key = |key| Some((key, detail.get(key).as_str()?));
    with_key("text").or_else(|| with_key("summary"))
}

impl Block {
    fn is_continued_by(&self, detail: &Record) -> bool {
        let agrees = |key| {
            let (old, new) = (self.fields.get(key), detail.get(key));
            old.is_nullish() || new.is_nullish() || old == new
        };
        // A signature seals a block, and encrypted data comes in one piece.
        let is_sealed = self.fields.get("signature").is_truthy();
        let adds_words = words_of(detail).is_some_and(|(_, words)| !words.is_empty());
        ["type", "index", "id"].into_iter().all(agrees)
            && !detail.get("data").is_truthy()
            && !(is_sealed && (adds_words || !agrees("signature")))
    }

    fn add(&mut self, detail: &Record) {
        if let Some((key, words)) = words_of(detail) {
            self.words
                .get_or_insert((key, Fragments::default()))
                .1
                .push(words);
        }
        self.fields.fill_from(detail);
    }
}

impl Reasoning {
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty() && self.last_source.is_empty()
    }

    pub fn remove_from(message: &mut Record) {
        message.remove(&TEXT_FIELDS);
        message.take(DETAILS);
    }

    /// Takes the reasoning out of `delta`, and gives the text that is new. `parts` is any that came
    /// as parts of the content. With `whole`, the delta is a complete message.
    pub fn take_from(
        &mut self,
        delta: &mut Record,
        parts: String,
        whole: bool,
        so_far: &str,
    ) -> String {
        let mut sources = vec![(
            DETAILS,
            self.add_details(delta.take(DETAILS).items(), whole),
        )];
        for field in TEXT_FIELDS {
            if let Some(text) = delta.take(field).as_str() {
                sources.push((field, text.to_owned()));
                if !self.fields.contains(&field) {
                    self.fields.push(field);
                }
            }
        }
        sources.push(("content", parts));
        // Two names at once carry the same text. So does a last chunk that sums it all up.
        let Some((source, text)) = sources.into_iter().find(|(_, text)| !text.is_empty()) else {
            return String::new();
        };
        let switched = std::mem::replace(&mut self.last_source, source) != source;
        if switched && text == so_far {
            String::new()
        } else {
            text
        }
    }

    pub fn details(&mut self) -> Option<Vec<Record>> {
        let whole = |Block { mut fields, words }| {
            if let Some((key, mut words)) = words {
                words.end();
                fields.set(key, words.as_str());
            }
            fields
        };
        let blocks: Vec<_> = self.blocks.drain(..).map(whole).collect();
        (!blocks.is_empty()).then_some(blocks)
    }

    fn add_details(&mut self, details: &[Value], whole: bool) -> String {
        let mut text = String::new();
        for detail in details.iter().filter_map(Value::as_record) {
            text += words_of(detail).map_or("", |(_, words)| words);
            if whole
                || !self
                    .blocks
                    .last()
                    .is_some_and(|block| block.is_continued_by(detail))
            {
                self.blocks.push(Block {
                    fields: detail.clone(),
                    words: None,
                });
            }
            if let Some(block) = self.blocks.last_mut() {
                block.add(detail);
            }
        }
        text
    }
}
