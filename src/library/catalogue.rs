//! The list of chats.

use std::rc::Rc;

use super::{
    Library,
    chat_file::{ChatFile, ChatKind},
    derived::{Cache, Item},
    one_line,
};
use crate::{
    base::{
        error::{Kind, Result},
        task::Task,
        value::{Record, Value, json},
    },
    log::Derived,
    store::Table,
};

const TITLE_CHARS: usize = 80;
/// How far in from either end a title or a time is looked for.
const MAX_LINES: usize = 200;

pub struct Entry {
    kind: ChatKind,
    pub title: Rc<str>,
    updated_at: f64,
}

impl Entry {
    fn to_record(&self) -> Record {
        Record::new()
            .with("kind", self.kind.as_str())
            .with("title", self.title.clone())
            .with("updatedAt", self.updated_at)
    }
}

/// The first question or, if there is none, whatever was said first.
async fn default_title(file: &ChatFile<'_>) -> Result<Option<Rc<str>>> {
    let (mut lines, mut fallback) = (file.lines(0..file.length()), None);
    for _ in 0..MAX_LINES {
        let Some((start, line)) = lines.next().await? else {
            break;
        };
        for item in file.readable_in(start, &line) {
            match (item.role(), one_line(item.content(), TITLE_CHARS)) {
                (_, title) if title.is_empty() => {}
                ("user", title) => return Ok(Some(title.into())),
                ("assistant", title) => fallback = fallback.or(Some(title.into())),
                _ => {}
            }
        }
    }
    Ok(fallback)
}

impl Library {
    /// Newest first.
    pub async fn list(self: &Rc<Self>) -> Result<Vec<Record>> {
        let mut entries = Cache::current(self, |library| &library.catalogue).await?;
        entries.sort_by(|(_, a), (_, b)| b.updated_at.total_cmp(&a.updated_at));
        Ok(entries
            .into_iter()
            .map(|(name, entry)| Record::new().with("name", name).overlay(entry.to_record()))
            .collect())
    }

    /// The time of the last message, so that an import or a restored backup keeps its place.
    async fn last_time(&self, file: &ChatFile<'_>) -> Result<Option<f64>> {
        let mut lines = file.lines(0..file.length());
        for _ in 0..MAX_LINES {
            let Some((start, line)) = lines.previous().await? else {
                break;
            };
            if let Some(time) = file
                .readable_in(start, &line)
                .iter()
                .find_map(|item| self.time_of(&item.time()))
            {
                return Ok(Some(time));
            }
        }
        Ok(None)
    }
}

impl Item for Entry {
    const KIND: Derived = Derived::Catalogue;

    fn derive<'a>(
        library: &'a Library,
        chat: &'a str,
        _: Option<Rc<Self>>,
    ) -> Task<'a, Option<Self>> {
        Box::pin(async move {
            let (mut kind, mut time, mut title) = (
                ChatKind::Session,
                None,
                library.about(chat).await?.get("title").text(),
            );
            match library.look_at(chat).await {
                Ok(None) => return Ok(None),
                Ok(Some(file)) => {
                    (kind, time) = (file.kind, library.last_time(&file).await?);
                    if title.is_none() {
                        title = default_title(&file).await?;
                    }
                }
                // It is still listed, so that it can be deleted.
                Err(error) if error.kind() == Some(Kind::LimitExceeded) => {}
                Err(error) => return Err(error),
            }
            if time.is_none() {
                time = library
                    .tables
                    .file_info(&Table::chats(), chat)
                    .await?
                    .map(|info| info.last_modified);
            }
            Ok(time.map(|updated_at| Self {
                kind,
                title: title.unwrap_or_else(|| chat.into()),
                updated_at,
            }))
        })
    }

    fn encode(&self, out: &mut Vec<u8>) {
        out.extend(json::stringify(&self.to_record()).bytes());
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let entry: Value = json::parse(str::from_utf8(bytes).ok()?).ok()?;
        Some(Self {
            kind: ChatKind::named(entry.field("kind"))?,
            title: entry.field("title").as_str()?.into(),
            updated_at: entry.field("updatedAt").number()?,
        })
    }
}
