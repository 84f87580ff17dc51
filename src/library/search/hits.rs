//! Reads the messages that were found. The index has no text, so that comes from the chats.

use std::{collections::HashSet, ops::Range, rc::Rc};

use super::{
    AT_ONCE,
    index::{Index, Place},
    layout::{Run, Spot},
    query::Query,
    snippet::{excerpt, marks},
};
use crate::{
    base::{
        Bytes,
        error::{Kind, Result},
        ports::Runtime,
        task::side_by_side,
        value::{Record, Value},
    },
    chat::{PageEnd, Pager, Shown, message_at},
    library::{
        indexing::{language::Languages, texts::extra_texts},
        reading::read_page,
    },
    store::{self, Source, Store, StoredChat, with_chat},
};

pub struct Hit {
    /// The chat's name and title.
    pub name: Rc<str>,
    pub title: Rc<str>,
    /// `None` for the title of a chat that has no message.
    pub message: Option<Shown>,
    /// The bytes of the message's row.
    pub place: Range<u64>,
    pub excerpt: String,
    /// The field that says where the excerpt is from, unless that is the message's own text.
    pub source: Option<(&'static str, Value)>,
    languages: Languages,
}

/// The field that marks an excerpt of the title.
pub const IN_TITLE: &str = "inTitle";

impl Hit {
    /// `{ name, title, messageId, createdAt, snippet, matches }`, and `attachment`, `tool` or `inTitle`.
    pub fn to_record(&self, query: &Query, runtime: &dyn Runtime) -> Record {
        let message = self.message.as_ref();
        let mut record = Record::new()
            .with("name", self.name.clone())
            .with("messageId", message.map_or("", |message| message.id()))
            .with_some(
                "createdAt",
                message.and_then(|message| message.time(runtime)),
            )
            .with("snippet", self.excerpt.as_str())
            .with("matches", marks(query, &self.excerpt, self.languages))
            .with("title", self.title.clone());
        self.source
            .iter()
            .for_each(|(field, value)| record.set(field, value.clone()));
        record
    }
}

/// The hits at these spots, each with an excerpt of at most `chars` characters. One whose chat has just changed is left out.
pub async fn read_hits(
    store: &dyn Store,
    index: &Index,
    query: &Query,
    spots: Vec<Spot>,
    chars: usize,
) -> Result<Vec<Hit>> {
    let layout = index.layout();
    let place_of = |spot| {
        layout
            .message_at(spot)
            .map_or(0..0, |(_, message)| message.place())
    };
    let rows = spots.iter().filter_map(|spot| {
        Some((
            Source::Chat(layout.chat_at(*spot)?.name.clone()),
            place_of(*spot),
        ))
    });
    let rows = store.read_ranges(rows.collect()).await?;
    let read = async |(spot, row): (Spot, Option<Bytes>)| {
        let chat = layout
            .chat_at(spot)
            .and_then(|chat| index.list.chats.get(&chat.name));
        let (Some(chat), Some((_, found))) = (chat, layout.document_at(spot)) else {
            return Ok(None);
        };
        let (place, title) = (place_of(spot), chat.title());
        let message = layout
            .message_at(spot)
            .and_then(|(segment, message)| match &segment.place {
                Place::Memory(_, drafts) if place.is_empty() => {
                    drafts.get(usize::from(message.index)).cloned()
                }
                _ => message_at(&row?.contents(), place.clone(), message.index.into()),
            });
        let message = match message {
            Some(Shown::Message(own))
                if own.is_refusal() || (chat.is_amended && !own.calls.is_empty()) =>
            {
                as_it_reads(store, &chat.name, &own.id, place.end).await?
            }
            message => message,
        };
        let excerpt_of = |text: &str| excerpt(query, text, found.languages, chars);
        let best = match &message {
            _ if layout.run_at(spot).is_some_and(Run::is_title) => {
                excerpt_of(&title).map(|excerpt| (excerpt, Some((IN_TITLE, true.into()))))
            }
            None => None,
            Some(message) => match excerpt_of(message.content()) {
                Some(own) => Some((own, None)),
                None => {
                    let extras =
                        extra_texts(message, &async |id: &str| store.attachment(id.into()).await)
                            .await?;
                    let found = extras.into_iter().rev().filter_map(|extra| {
                        let (field, name) = extra.source;
                        Some((excerpt_of(&extra.text)?, Some((field, name.into()))))
                    });
                    found.max_by_key(|(excerpt, _)| excerpt.worth)
                }
            },
        };
        Ok(best.map(|(excerpt, source)| Hit {
            name: chat.name.clone(),
            title,
            message,
            place,
            excerpt: excerpt.text,
            source,
            languages: found.languages,
        }))
    };
    let (hits, mut seen) = (
        side_by_side(AT_ONCE, spots.into_iter().zip(rows), read).await?,
        HashSet::new(),
    );
    let is_first = |hit: &Hit| {
        seen.insert((
            hit.name.clone(),
            hit.message.as_ref().map(|message| message.id().clone()),
        ))
    };
    Ok(hits.into_iter().flatten().filter(is_first).collect())
}

/// The message with what later rows say of it. They may give a call other arguments, or overrule a refusal.
async fn as_it_reads(store: &dyn Store, name: &str, id: &str, end: u64) -> Result<Option<Shown>> {
    let place = format!("{id}@{end}");
    let read = async |chat: StoredChat| {
        read_page(&chat, &mut Pager::default(), PageEnd::at(Some(&place)), 1).await
    };
    match with_chat(store, store::Query::last(name, 0).with_outline(), read).await {
        // It was erased just now.
        Err(error) if error.kind() == Some(Kind::BadInput) => Ok(None),
        page => Ok(page?.and_then(|mut page| page.messages.pop())),
    }
}
