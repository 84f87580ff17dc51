//! Full-text search.

mod blocks;
mod described;
mod hits;
mod index;
mod inflection;
mod irregular;
mod layout;
mod matching;
mod query;
mod ranking;
mod recall;
mod saving;
mod scope;
mod snippet;
mod word;

use std::{
    cell::Cell,
    future::ready,
    ops::Range,
    rc::{Rc, Weak},
};

use futures_lite::future::zip;

use blocks::Blocks;
use hits::{Hit, read_hits};
use index::Index;
use query::{Mode, Query};
use ranking::rank;
use scope::Scope;

use super::filter::take_page;
use crate::{
    base::{
        Fields,
        error::{Kind, Result},
        ports::Runtime,
        task::Queue,
        value::{Record, Value},
    },
    store::Store,
};

const SNIPPET_CHARS: usize = 160;
const DEFAULT_LIMIT: u64 = 20;
const MAX_QUERY_BYTES: usize = 1000;

/// How many chats are read side by side.
const AT_ONCE: usize = 16;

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

/// What one search asks for.
struct Request {
    query: Query,
    scope: Scope,
    ranks: Range<usize>,
    /// How many characters each hit shows.
    chars: usize,
}

impl Request {
    fn new(
        text: &str,
        mode: Mode,
        scope: Scope,
        ranks: Range<usize>,
        chars: usize,
    ) -> Result<Self> {
        if text.len() > MAX_QUERY_BYTES {
            return Err(
                Kind::LimitExceeded.error(format!("a query has at most {MAX_QUERY_BYTES} bytes"))
            );
        }
        Ok(Self {
            query: Query::new(text, mode),
            scope,
            ranks,
            chars,
        })
    }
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

    /// The hits, best first. It takes `{ where, names, from, to, match, limit, offset }`.
    pub async fn search(self: &Rc<Self>, text: &str, options: Value) -> Result<Vec<Record>> {
        let mut options = Fields::optional("options", options)?;
        let mode = match options.string("match")?.as_deref() {
            None | Some("all") => Mode::All,
            Some("any") => Mode::Any,
            Some(_) => return Err(options.must_be("match", r#""all" or "any""#)),
        };
        let (scope, ranks) = (
            Scope::take_from(&mut options)?,
            take_page(&mut options, DEFAULT_LIMIT)?,
        );
        options.finish()?;
        let request = Request::new(text, mode, scope, ranks, SNIPPET_CHARS)?;
        let hits = self.hits(&request).await?;
        Ok(hits
            .iter()
            .map(|hit| hit.to_record(&request.query, self.runtime.as_ref()))
            .collect())
    }

    async fn hits(self: &Rc<Self>, request: &Request) -> Result<Vec<Hit>> {
        if request.query.clauses.is_empty() {
            return Ok(Vec::new());
        }
        let hits = self
            .with_index(async |index| self.find(index, request).await)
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

    async fn find(&self, index: &mut Index, request: &Request) -> Result<Vec<Hit>> {
        let (store, mut asked) = (
            self.store.as_ref(),
            self.store.changes_since(index.list.cursor),
        );
        if index.is_complete() {
            // Most often nothing has changed, so the search runs while the store finds that out.
            let (changes, found) = zip(asked, self.find_as_indexed(index, request)).await;
            let changes = changes?;
            match found {
                Ok(Ok(hits)) if index.list.is_unchanged_by(&changes) => return Ok(hits),
                _ => asked = Box::pin(ready(Ok(changes))),
            }
        }
        loop {
            index
                .update(store, self.runtime.as_ref(), asked.await?)
                .await?;
            match self.find_as_indexed(index, request).await? {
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
        request: &Request,
    ) -> Result<Result<Vec<Hit>, Rc<str>>> {
        let (
            Request {
                query,
                scope,
                ranks,
                chars,
            },
            layout,
        ) = (request, index.layout());
        let blocks = match Blocks::read(self.store.as_ref(), &layout.segments, query).await? {
            Ok(blocks) => blocks,
            Err(id) => return Ok(Err(id)),
        };
        let spots = rank(
            query,
            layout,
            &blocks,
            &mut scope.test(layout, &index.described),
            ranks.clone(),
        );
        read_hits(self.store.as_ref(), index, query, spots, *chars)
            .await
            .map(Ok)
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
    let (store, runtime) = (search.store.as_ref(), search.runtime.as_ref());
    let save = async |index: &mut Index| {
        index
            .update(
                store,
                runtime,
                store.changes_since(index.list.cursor).await?,
            )
            .await?;
        index.save(store, runtime, index.unsaved()).await?;
        while search.searches.get() == number && index.merge(store).await? {}
        Ok(())
    };
    // What could not be saved is only indexed again.
    drop(search.with_index(save).await);
}
