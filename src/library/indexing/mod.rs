//! Makes a segment of the search index from messages.
//!
//! Words are indexed as they were written, folded but with their endings. A search looks for their other forms.

pub mod folding;
pub mod language;
mod parts;
pub mod texts;
pub mod words;

use std::{collections::HashMap, ops::Range, rc::Rc};

use foldhash::fast::RandomState;
use language::{Languages, Votes, common_in};
use texts::{extra_texts, is_searched};
use words::TermKind;

use crate::{
    base::{Bytes, error::Result, ports::Runtime},
    chat::Located,
    store::segment::{Document, Postings, SegmentWriter},
};

/// Ends a term that is only a part of a word. It sorts before every letter, so both kinds are read together.
pub const PART_MARK: char = '\u{1}';

#[derive(Default)]
struct Term {
    postings: Postings,
    /// The last message that has the term, and how often. It is not in `postings` yet.
    document: u32,
    times: u32,
    /// The term's last position in that message.
    position: u32,
    common_in: Languages,
}

#[derive(Default)]
pub struct Indexer {
    writer: SegmentWriter,
    terms: HashMap<Box<str>, Term, RandomState>,
}

impl Term {
    #[inline(always)]
    fn add(&mut self, document: u32, position: u32) -> Languages {
        if self.document != document {
            self.postings.push_document(self.document, self.times);
            (self.document, self.times, self.position) = (document, 0, 0);
        }
        self.postings.push_position(position - self.position);
        (self.times, self.position) = (self.times + 1, position);
        self.common_in
    }
}

impl Indexer {
    /// Adds the stretch `bytes` of a chat, which has these messages. After a failure it has none of them.
    pub async fn add<'a>(
        &mut self,
        runtime: &dyn Runtime,
        (chat, bytes): (Rc<str>, Range<u64>),
        messages: impl Iterator<Item = &'a Located>,
        content_of: &impl AsyncFn(&str) -> Result<Option<Bytes>>,
    ) -> Result<()> {
        let mut documents = Vec::new();
        for found in messages.filter(|found| is_searched(&found.message)) {
            documents.push((found, extra_texts(&found.message, content_of).await?));
        }
        self.writer.add_stretch(chat, bytes);
        for (
            Located {
                message,
                place,
                index,
            },
            extras,
        ) in documents
        {
            let document = Document {
                start: place.start as u32,
                length: (place.end - place.start) as u32,
                index: *index as u16,
                time: message.time(runtime).unwrap_or(f64::NAN),
                asks: message.content().contains('?') || message.content().contains('？'),
                ..Document::default()
            };
            let extras = extras.iter().map(|extra| extra.text.as_str());
            self.add_document(document, &mut [message.content()].into_iter().chain(extras));
        }
        Ok(())
    }

    /// Adds a chat's title as if it were a message.
    #[cfg(feature = "search")]
    pub fn add_title(&mut self, chat: Rc<str>, title: &str) {
        self.writer.add_stretch(chat, 0..0);
        self.add_document(Document::default(), &mut [title].into_iter());
    }

    fn add_document(&mut self, document: Document, texts: &mut dyn Iterator<Item = &str>) {
        let (number, mut votes) = (self.writer.document_count(), Votes::default());
        let (mut position, mut words, mut part) = (0, 0u16, String::new());
        for text in texts {
            words::terms(text, |term, kind, _| {
                let term = if kind == TermKind::Part {
                    term.clone_into(&mut part);
                    part.push(PART_MARK);
                    &part
                } else {
                    (position, words) = (position + 1, words.saturating_add(1));
                    term
                };
                votes.add(match self.terms.get_mut(term) {
                    Some(known) => known.add(number, position),
                    None => {
                        let new = Term {
                            document: number,
                            common_in: common_in(term),
                            ..Term::default()
                        };
                        self.terms
                            .entry(term.into())
                            .or_insert(new)
                            .add(number, position)
                    }
                });
            });
            // No phrase goes on from one text into the next.
            position += 1;
        }
        self.writer.add_document(Document {
            words,
            languages: votes.winners(),
            ..document
        });
    }

    pub fn finish(mut self) -> Vec<u8> {
        // Most terms differ in their first eight bytes, which are compared in one step as a number.
        let key = |text: &str| {
            (0..8).fold(0, |key, at| {
                key << 8 | u64::from(text.as_bytes().get(at).copied().unwrap_or(0))
            })
        };
        let mut terms: Vec<_> = self
            .terms
            .iter_mut()
            .map(|(text, term)| (key(text), text, term))
            .collect();
        terms.sort_unstable_by(|a, b| {
            if a.0 == b.0 {
                a.1.cmp(b.1)
            } else {
                a.0.cmp(&b.0)
            }
        });
        for (_, text, term) in terms {
            term.postings.push_document(term.document, term.times);
            self.writer.add_term(text.as_bytes(), &term.postings);
        }
        self.writer.finish()
    }
}
