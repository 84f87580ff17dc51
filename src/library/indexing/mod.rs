//! Makes a segment of the search index from messages.

pub mod words;

use std::{collections::HashMap, ops::Range, rc::Rc};

use foldhash::fast::RandomState;

use crate::{
    base::{Bytes, error::Result, sort_by},
    chat::{Located, Shown},
    store::segment::{Covered, Document, Postings, SegmentWriter},
};

/// Only this many bytes at the start of an attachment are searched.
const MAX_INDEXED_BYTES: usize = 4 << 20;

#[derive(Default)]
struct Term {
    postings: Postings,
    /// The last message that has the term, and how often. It is not in `postings` yet.
    document: u32,
    times: u32,
}

#[derive(Default)]
pub struct Indexer {
    writer: SegmentWriter,
    terms: HashMap<Box<str>, Term, RandomState>,
}

pub fn is_searched(message: &Shown) -> bool {
    matches!(message.role(), "user" | "assistant" | "tool")
}

/// Each attachment's name, and what of it is searched: that name, and its content if it is text.
pub async fn attached_texts(
    message: &Shown,
    content_of: &impl AsyncFn(&str) -> Result<Option<Bytes>>,
) -> Result<Vec<(Rc<str>, String)>> {
    let (Shown::Message(message), mut texts) = (message, Vec::new()) else {
        return Ok(Vec::new());
    };
    for file in &message.attachments {
        let mut text = format!("{}\n", file.name);
        if file.media_type.starts_with("text/") {
            // An attachment that is damaged must not make every search fail.
            let content = content_of(&file.id).await.or_else(|error| {
                if crate::files::is_damage(&error) {
                    Ok(None)
                } else {
                    Err(error)
                }
            })?;
            text.extend(content.map(|content| {
                String::from_utf8_lossy(&content.slice(0..MAX_INDEXED_BYTES)).into_owned()
            }));
        }
        texts.push((file.name.clone(), text));
    }
    Ok(texts)
}

impl Indexer {
    /// Adds the stretch `bytes` of a chat, which has these messages. After a failure it has none of them.
    pub async fn add<'a>(
        &mut self,
        chat: Rc<str>,
        bytes: Range<u64>,
        messages: impl Iterator<Item = &'a Located>,
        content_of: &impl AsyncFn(&str) -> Result<Option<Bytes>>,
    ) -> Result<()> {
        let mut documents = Vec::new();
        for found in messages.filter(|found| is_searched(&found.message)) {
            documents.push((found, attached_texts(&found.message, content_of).await?));
        }
        self.writer.covered.push(Covered {
            chat,
            bytes,
            documents: documents.len(),
        });
        for (
            Located {
                message,
                place,
                index,
            },
            files,
        ) in documents
        {
            let texts = files
                .iter()
                .map(|(_, text)| text.as_str())
                .chain([message.content()]);
            let terms = texts
                .map(|text| self.add_text(text))
                .sum::<u32>()
                .min(u16::MAX.into()) as u16;
            self.writer.add_document(Document {
                start: place.start as u32,
                length: (place.end - place.start) as u32,
                index: *index as u16,
                terms,
            });
        }
        Ok(())
    }

    /// Adds the terms of a text of the next message, and gives their count.
    fn add_text(&mut self, text: &str) -> u32 {
        let (document, mut count) = (self.writer.document_count(), 0);
        words::terms(text, |term, _, _| {
            count += 1;
            match self.terms.get_mut(term) {
                None => drop(self.terms.insert(
                    term.into(),
                    Term {
                        document,
                        times: 1,
                        ..Term::default()
                    },
                )),
                Some(term) if term.document == document => term.times += 1,
                Some(term) => {
                    term.postings.push(term.document, term.times);
                    (term.document, term.times) = (document, 1);
                }
            }
        });
        count
    }

    pub fn finish(mut self) -> Vec<u8> {
        let mut terms: Vec<_> = self.terms.into_iter().collect();
        sort_by(&mut terms, |a, b| a.0.cmp(&b.0));
        for (text, mut term) in terms {
            term.postings.push(term.document, term.times);
            self.writer.add_term(text.as_bytes(), &term.postings);
        }
        self.writer.finish()
    }
}
