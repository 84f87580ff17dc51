//! Full-text search.

mod index;
mod query;
mod ranking;
mod saving;

use std::{
    cell::Cell,
    collections::HashSet,
    future::ready,
    ops::Range,
    rc::{Rc, Weak},
};

use futures_lite::future::zip;

use index::{Index, Place, Segment};
use query::Query;
use ranking::{Hit, rank};

use super::{indexing::attached_texts, reading::read_page};
use crate::{
    base::{
        Bytes, Fields,
        error::{Kind, Result},
        ports::Runtime,
        task::Queue,
        value::{Record, Value},
    },
    chat::{Pager, Shown, message_at},
    store::{self, Source, Store, StoredChat, with_chat},
};

const DEFAULT_LIMIT: u64 = 20;
const MAX_QUERY_BYTES: usize = 1000;

/// How long after a search what is indexed in memory is written, and small segments are merged.
const SAVE_AFTER_MS: u32 = 10_000;

pub struct Search {
    store: Rc<dyn Store>,
    runtime: Rc<dyn Runtime>,
    /// Whoever is first in `order` takes the index out, and puts it back.
    index: Cell<Index>,
    order: Queue,
    searches: Cell<u32>,
}

impl Search {
    pub fn new(store: Rc<dyn Store>, runtime: Rc<dyn Runtime>) -> Rc<Self> {
        Rc::new(Self {
            store,
            runtime,
            index: Cell::default(),
            order: Queue::default(),
            searches: Cell::new(0),
        })
    }

    /// `{ name, title, messageId, createdAt, snippet, matches, attachment }` for each hit, best first.
    pub async fn search(self: &Rc<Self>, text: &str, options: Value) -> Result<Vec<Record>> {
        let mut options = Fields::optional("options", options)?;
        let limit = options.positive("limit")?.unwrap_or(DEFAULT_LIMIT);
        let offset = match options.take("offset") {
            Value::Undefined => 0,
            offset => offset
                .count()
                .ok_or_else(|| options.must_be("offset", "a whole number, 0 or more"))?,
        };
        options.finish()?;
        if text.len() > MAX_QUERY_BYTES {
            return Err(
                Kind::LimitExceeded.error(format!("a query has at most {MAX_QUERY_BYTES} bytes"))
            );
        }
        let query = Query::new(text);
        if query.is_empty() {
            return Ok(Vec::new());
        }
        let [start, end] = [offset, offset.saturating_add(limit)]
            .map(|count| usize::try_from(count).unwrap_or(usize::MAX));
        let hits = self
            .with_index(async |index| self.find(index, &query, start..end).await)
            .await?;
        self.searches.update(|searches| searches.wrapping_add(1));
        self.runtime.spawn(Box::pin(save_later(
            Rc::downgrade(self),
            self.searches.get(),
        )));
        Ok(hits)
    }

    async fn with_index<T>(&self, work: impl AsyncFnOnce(&mut Index) -> Result<T>) -> Result<T> {
        let _place = self.order.join().served().await;
        let mut index = self.index.take();
        let outcome = work(&mut index).await;
        self.index.set(index);
        outcome
    }

    /// The hits at these ranks.
    async fn find(
        &self,
        index: &mut Index,
        query: &Query,
        ranks: Range<usize>,
    ) -> Result<Vec<Record>> {
        let (store, mut asked) = (
            self.store.as_ref(),
            self.store.changes_since(index.list.cursor),
        );
        if index.is_complete() {
            // Most often nothing has changed, so the search runs while the store finds that out.
            let (changes, found) =
                zip(asked, self.find_as_indexed(index, query, ranks.clone())).await;
            let changes = changes?;
            match found {
                Ok(Ok(hits)) if index.list.is_unchanged_by(&changes) => return Ok(hits),
                _ => asked = Box::pin(ready(Ok(changes))),
            }
        }
        loop {
            index.update(store, asked.await?).await?;
            match self.find_as_indexed(index, query, ranks.clone()).await? {
                Ok(hits) => return Ok(hits),
                // It is damaged, or another tab has replaced it just now.
                Err(id) => index.lost.push(id),
            }
            asked = store.changes_since(index.list.cursor);
        }
    }

    /// `Err` names a segment that cannot be read.
    async fn find_as_indexed(
        &self,
        index: &Index,
        query: &Query,
        ranks: Range<usize>,
    ) -> Result<Result<Vec<Record>, Rc<str>>> {
        let segments = index.segments();
        let blocks = match self.read_blocks(&segments, query).await? {
            Ok(blocks) => blocks,
            Err(id) => return Ok(Err(id)),
        };
        let with_chat = |hit: Hit| {
            let chat = index.list.chats.get(hit.segment.chat_of(hit.number)?)?;
            Some((hit, chat.name.clone(), chat.title()))
        };
        let hits = rank(query, &segments, &blocks, ranks.end)
            .into_iter()
            .skip(ranks.start)
            .filter_map(with_chat);
        self.show(hits.collect(), query).await.map(Ok)
    }

    /// Reads the blocks that may have each term, segment by segment. `Err` names a segment that cannot be read.
    async fn read_blocks(
        &self,
        segments: &[Rc<Segment>],
        query: &Query,
    ) -> Result<Result<Vec<Vec<u8>>, Rc<str>>> {
        let wanted = segments.iter().flat_map(|segment| {
            query.terms().iter().map(move |wanted| {
                (
                    segment,
                    segment.head.blocks_for(&wanted.term, wanted.is_prefix),
                )
            })
        });
        let wanted: Vec<_> = wanted.collect();
        let stored = wanted.iter().filter_map(|(segment, blocks)| {
            Some((
                Source::Segment(segment.id()?.clone()),
                segment.head.bytes_of(blocks),
            ))
        });
        let (mut read, mut all) = (
            self.store.read_ranges(stored.collect()).await?.into_iter(),
            Vec::new(),
        );
        for (segment, blocks) in wanted {
            let range = segment.head.bytes_of(&blocks);
            all.push(match &segment.place {
                Place::Memory(bytes, _) => bytes
                    .get(range.start as usize..range.end as usize)
                    .unwrap_or_default()
                    .to_vec(),
                Place::Stored(id) => match read.next().flatten().map(Bytes::into_vec) {
                    Some(bytes) if segment.head.verify(blocks, &bytes) => bytes,
                    _ => return Ok(Err(id.clone())),
                },
            });
        }
        Ok(Ok(all))
    }

    /// The index has no text, so the snippets come from the chats.
    async fn show(&self, hits: Vec<(Hit, Rc<str>, Rc<str>)>, query: &Query) -> Result<Vec<Record>> {
        let rows = hits
            .iter()
            .map(|(hit, name, _)| (Source::Chat(name.clone()), hit.place()));
        let rows = self.store.read_ranges(rows.collect()).await?;
        let (mut shown, mut seen) = (Vec::new(), HashSet::new());
        for ((hit, name, title), row) in hits.into_iter().zip(rows) {
            let index = usize::from(hit.document.index);
            let message = match &hit.segment.place {
                Place::Memory(_, drafts) if hit.place().is_empty() => drafts.get(index).cloned(),
                _ => row.and_then(|row| message_at(&row.contents(), hit.place(), index)),
            };
            let message = match message {
                Some(Shown::Message(result)) if result.is_refusal() => {
                    self.as_it_reads(&name, &result.id, hit.place().end).await?
                }
                message => message,
            };
            if let Some(message) =
                message.filter(|message| seen.insert((name.clone(), message.id().clone())))
                && let Some(snippet) = self.snippet_of(&message, query).await?
            {
                let hit = Record::new()
                    .with("name", name)
                    .with("messageId", message.id().clone());
                shown.push(
                    hit.with_some("createdAt", message.time(self.runtime.as_ref()))
                        .overlay(snippet)
                        .with("title", title),
                );
            }
        }
        Ok(shown)
    }

    /// A result that says that its call did not run may have been overruled by a later row.
    async fn as_it_reads(&self, name: &str, id: &str, end: u64) -> Result<Option<Shown>> {
        let place = format!("{id}@{end}");
        let read = async |chat: StoredChat| {
            read_page(&chat, &mut Pager::default(), (Some(&place), true), 1).await
        };
        match with_chat(
            self.store.as_ref(),
            store::Query::last(name, 0).with_outline(),
            read,
        )
        .await
        {
            // It was erased just now.
            Err(error) if error.kind() == Some(Kind::BadInput) => Ok(None),
            page => Ok(page?.and_then(|mut page| page.messages.pop())),
        }
    }

    async fn snippet_of(&self, message: &Shown, query: &Query) -> Result<Option<Record>> {
        if let Some(snippet) = query.snippet(message.content()) {
            return Ok(Some(snippet));
        }
        let files = attached_texts(message, &async |id: &str| {
            self.store.attachment(id.into()).await
        })
        .await?;
        Ok(files
            .into_iter()
            .find_map(|(name, text)| Some(query.snippet(&text)?.with("attachment", name))))
    }
}

/// Does nothing if another search has followed the one with this number.
async fn save_later(search: Weak<Search>, number: u32) {
    let Some(pause) = search
        .upgrade()
        .map(|search| search.runtime.idle(SAVE_AFTER_MS))
    else {
        return;
    };
    pause.await;
    let Some(search) = search
        .upgrade()
        .filter(|search| search.searches.get() == number)
    else {
        return;
    };
    let store = search.store.as_ref();
    let save = async |index: &mut Index| {
        index
            .update(store, store.changes_since(index.list.cursor).await?)
            .await?;
        index.save(store, index.unsaved()).await?;
        while search.searches.get() == number && index.merge(store).await? {}
        Ok(())
    };
    // What could not be saved is only indexed again.
    drop(search.with_index(save).await);
}
