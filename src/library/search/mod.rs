//! Full-text search. Each chat has its own index, in segments, so a new turn costs only its own.

mod query;
mod segment;
mod words;

use std::rc::Rc;

use query::Query;
use segment::{Segment, SegmentBuilder};

use super::{
    Library,
    chat_file::ChatFile,
    derived::{Cache, Item, put_bytes, take_bytes, take_u32},
};
use crate::{
    base::{
        Fields,
        error::{Kind, Result},
        task::{Task, all},
        value::{Record, Value},
    },
    log::Derived,
};

const DEFAULT_LIMIT: u64 = 20;
const MAX_QUERY_BYTES: usize = 1000;
/// A segment covers about this much of a file. The last one is made again when the file grows.
const SEGMENT_BYTES: u64 = 1 << 20;
const CHECKED_BYTES: u64 = 256;

#[derive(Clone)]
struct Stretch {
    end: u32,
    /// Of the file's stamp and its last bytes up to `end`: whether the file still starts this way.
    check: u32,
    segment: Rc<[u8]>,
}

pub struct ChatIndex(Vec<Stretch>);

async fn check_up_to(file: &ChatFile<'_>, end: u64) -> Result<u32> {
    let last = file.read(end.saturating_sub(CHECKED_BYTES)..end).await?;
    Ok(crc32fast::hash(&[file.stamp(), &last].concat()))
}

impl Item for ChatIndex {
    const KIND: Derived = Derived::Index;

    fn derive<'a>(
        library: &'a Library,
        chat: &'a str,
        old: Option<Rc<Self>>,
    ) -> Task<'a, Option<Self>> {
        Box::pin(async move {
            let file = match library.look_at(chat).await {
                Err(error) if error.kind() == Some(Kind::LimitExceeded) => {
                    return Ok(Some(Self(Vec::new())));
                }
                file => file?,
            };
            let Some(file) = file else {
                return Ok(None);
            };
            let mut stretches = old.map(|old| old.0.clone()).unwrap_or_default();
            stretches.pop();
            if let Some(Stretch { end, check, .. }) = stretches.last()
                && (u64::from(*end) > file.length()
                    || check_up_to(&file, (*end).into()).await? != *check)
            {
                stretches.clear();
            }
            let mut end = stretches.last().map_or(0, |last| last.end.into());
            let mut lines = file.lines(end..file.length());
            while end < file.length() {
                let (mut builder, full) = (SegmentBuilder::default(), end + SEGMENT_BYTES);
                while end < full.min(file.length()) {
                    let (start, line) = lines.next().await?.unwrap_or((file.length(), Vec::new()));
                    let item = file.readable_in(start, &line).into_iter().enumerate();
                    for (place, item) in item
                        .filter(|(_, item)| matches!(item.role(), "user" | "assistant" | "tool"))
                    {
                        builder.add(start, place, item.content());
                    }
                    end = start + line.len() as u64;
                }
                // The last is never kept, so it needs no check.
                let check = if end < file.length() {
                    check_up_to(&file, end).await?
                } else {
                    0
                };
                stretches.push(Stretch {
                    end: end as u32,
                    check,
                    segment: builder.finish().into(),
                });
            }
            Ok(Some(Self(stretches)))
        })
    }

    fn encode(&self, out: &mut Vec<u8>) {
        for Stretch {
            end,
            check,
            segment,
        } in &self.0
        {
            out.extend([*end, *check].map(u32::to_le_bytes).as_flattened());
            put_bytes(out, segment);
        }
    }

    fn decode(mut bytes: &[u8]) -> Option<Self> {
        let next = || {
            Some(Stretch {
                end: take_u32(&mut bytes)?,
                check: take_u32(&mut bytes)?,
                segment: take_bytes(&mut bytes)?.into(),
            })
        };
        Some(Self(std::iter::from_fn(next).collect()))
    }
}

impl Library {
    /// `{ name, messageId, snippet }`, best first.
    pub async fn search(self: &Rc<Self>, text: &str, options: Value) -> Result<Vec<Record>> {
        let mut options = Fields::optional("options", options)?;
        let limit = options.positive("limit")?.unwrap_or(DEFAULT_LIMIT);
        options.finish()?;
        if text.len() > MAX_QUERY_BYTES {
            return Err(
                Kind::LimitExceeded.error(format!("a query has at most {MAX_QUERY_BYTES} bytes"))
            );
        }
        let query = Rc::new(Query::new(text));
        if query.is_empty() {
            return Ok(Vec::new());
        }
        let indexes = Cache::current(self, |library| &library.index).await?;
        let stretches = indexes
            .iter()
            .flat_map(|(chat, index)| index.0.iter().map(move |stretch| (chat, stretch)));
        let (chats, segments): (Vec<_>, Vec<_>) = stretches
            .filter_map(|(chat, stretch)| Some((chat, Segment::read(&stretch.segment)?)))
            .unzip();

        let hits = query.rank(&segments, usize::try_from(limit).unwrap_or(usize::MAX));
        let shown = hits.into_iter().filter_map(|hit| {
            let (library, query, chat) = (
                self.clone(),
                query.clone(),
                Rc::clone(chats.get(hit.segment)?),
            );
            Some(Box::pin(async move {
                library
                    .show(
                        chat,
                        hit.document.start.into(),
                        hit.document.place.into(),
                        &query,
                    )
                    .await
            }) as Task<_>)
        });
        Ok(all(|task| self.runtime.spawn(task), shown.collect())
            .await?
            .into_iter()
            .flatten()
            .collect())
    }

    /// The index has no text, so the snippet comes from the chat.
    async fn show(
        &self,
        chat: Rc<str>,
        start: u64,
        place: usize,
        query: &Query,
    ) -> Result<Option<Record>> {
        let Some(file) = self.look_at(&chat).await? else {
            return Ok(None);
        };
        let (_, line) = file
            .lines(start..file.length())
            .next()
            .await?
            .unwrap_or_default();
        Ok(file.readable_in(start, &line).get(place).and_then(|item| {
            let hit = Record::new()
                .with("name", chat)
                .with("messageId", item.id());
            Some(hit.with("snippet", query.snippet(item.content())?.as_str()))
        }))
    }
}
