//! Full-text search. Each chat has its own index, in segments, so a new turn costs only its own.

mod query;
mod segment;
mod words;

use std::rc::Rc;

use query::Query;
use segment::{IndexSegment, SegmentBuilder};

use super::{
    Library,
    chat_file::{ChatFile, Readable},
    derived::{Cache, Derivable, put_bytes, take_bytes, take_u32},
};
use crate::{
    base::{
        Fields, crc32,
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
/// Of a longer attachment, the start is searched.
const MAX_INDEXED_BYTES: usize = 4 << 20;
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
    Ok(crc32(&[file.stamp(), &last].concat()))
}

impl Derivable for ChatIndex {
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
                let (mut builder, mut full) = (SegmentBuilder::default(), end + SEGMENT_BYTES);
                while end < full.min(file.length()) {
                    let (start, line) = lines.next().await?.unwrap_or((file.length(), Vec::new()));
                    let items = file.readable_in(start, &line).into_iter().enumerate();
                    for (place, item) in items
                        .filter(|(_, item)| matches!(item.role(), "user" | "assistant" | "tool"))
                    {
                        let files = library.attached_texts(&item).await?;
                        // They fill a segment too, or each new turn would index them again.
                        full = full
                            .saturating_sub(files.iter().map(|(_, text)| text.len() as u64).sum());
                        let texts = files.iter().map(|(_, text)| &**text);
                        builder.add(start, place, texts.chain([item.content()]));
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
    /// `{ name, title, messageId, createdAt, snippet, matches, attachment }`, best first.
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
        let query = Rc::new(Query::new(text));
        if query.is_empty() {
            return Ok(Vec::new());
        }
        let indexes = Cache::current(self, |library| &library.index).await?;
        let stretches = indexes
            .iter()
            .flat_map(|(chat, index)| index.0.iter().map(move |stretch| (chat, stretch)));
        let (chats, segments): (Vec<_>, Vec<_>) = stretches
            .filter_map(|(chat, stretch)| Some((chat, IndexSegment::read(&stretch.segment)?)))
            .unzip();

        let [offset, end] = [offset, offset.saturating_add(limit)]
            .map(|count| usize::try_from(count).unwrap_or(usize::MAX));
        let hits = query.rank(&segments, end);
        let shown = hits.into_iter().skip(offset).filter_map(|hit| {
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
        let hits = all(|task| self.runtime.spawn(task), shown.collect()).await?;
        let titles = self.titles().await?;
        let titled = |hit: Record| {
            let title = titles.get(hit.get("name").as_str()?)?.clone();
            Some(hit.with("title", title))
        };
        Ok(hits.into_iter().flatten().filter_map(titled).collect())
    }

    /// Each attachment's name, and what of it is searched: that name, and its content if it is text.
    async fn attached_texts(&self, item: &Readable) -> Result<Vec<(Rc<str>, String)>> {
        let (Readable::Message(message), mut texts) = (item, Vec::new()) else {
            return Ok(Vec::new());
        };
        for file in &message.attachments {
            let mut text = format!("{}\n", file.name);
            if file.media_type.starts_with("text/")
                && let Some(content) = self.attachment(&file.id).await?
            {
                text += &String::from_utf8_lossy(&content.slice(0..MAX_INDEXED_BYTES));
            }
            texts.push((file.name.clone(), text));
        }
        Ok(texts)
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
        let Some(item) = file.readable_in(start, &line).into_iter().nth(place) else {
            return Ok(None);
        };
        let mut found = query.snippet(item.content());
        if found.is_none() {
            let mut files = self.attached_texts(&item).await?.into_iter();
            found =
                files.find_map(|(name, text)| Some(query.snippet(&text)?.with("attachment", name)));
        }
        let hit = Record::new()
            .with("name", chat)
            .with("messageId", item.id())
            .with_some("createdAt", self.time_of(&item.time()));
        Ok(found.map(|found| hit.overlay(found)))
    }
}
