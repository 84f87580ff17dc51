//! The list of chats.

use std::{collections::HashMap, rc::Rc};

use memchr::memmem;

use super::{
    Library,
    chat_file::{ChatFile, ChatKind, Readable},
    derived::{Cache, Derivable},
    one_line,
    page::Walk,
};
use crate::{
    base::{
        error::{Kind, Result},
        sort_by,
        task::Task,
        value::{Record, Value, json},
    },
    log::Derived,
    store::Table,
};

const TITLE_CHARS: usize = 80;
/// How far in from either end a title or a time is looked for.
const MAX_LINES: usize = 200;

pub struct CatalogueEntry {
    kind: ChatKind,
    pub title: Rc<str>,
    updated_at: f64,
    metadata: Record,
    starts: Starts,
}

/// How often a service's chat may have started from nothing, as far as its file has been looked through.
#[derive(Clone, Default)]
struct Starts {
    stamp: Rc<str>,
    length: u64,
    count: u64,
}

impl Starts {
    /// Reads only what was added since.
    async fn updated(self, file: &ChatFile<'_>) -> Result<Self> {
        let stamp = String::from_utf8_lossy(file.stamp()).into();
        let (from, mut count) = match self.stamp == stamp && self.length <= file.length() {
            true => (self.length, self.count),
            false => (0, 0),
        };
        // Within a string, these quotes would be escaped.
        let signs = ["\"parent\":null", "\"id\":null"].map(memmem::Finder::new);
        let mut lines = file.lines(from..file.length());
        while count < 2
            && let Some((_, line)) = lines.next().await?
        {
            count += u64::from(signs.iter().any(|sign| sign.find(&line).is_some()));
        }
        Ok(Self {
            stamp,
            length: file.length(),
            count,
        })
    }
}

impl CatalogueEntry {
    fn to_record(&self) -> Record {
        Record::new()
            .with("kind", self.kind.as_str())
            .with("title", self.title.clone())
            .with("updatedAt", self.updated_at)
            .with("metadata", self.metadata.clone())
    }
}

/// As in "Tides (fork)", and then "Tides (fork 2)".
pub(super) fn title_of_fork(base: &str, number: u64) -> String {
    match number {
        1 => format!("{base} (fork)"),
        _ => format!("{base} (fork {number})"),
    }
}

fn as_title(item: &Readable) -> Option<(&'static str, Rc<str>)> {
    let title = Some(one_line(item.content(), TITLE_CHARS)).filter(|title| !title.is_empty())?;
    Some((item.role(), title.into()))
}

/// As [`default_title`], where the active branch may not be the one that the file starts with.
async fn title_of_branch(file: &ChatFile<'_>) -> Result<Option<Rc<str>>> {
    let (mut walk, mut question, mut fallback) = (Walk::from_end(file), None, None);
    while let Some(item) = walk.next().await? {
        match as_title(&item) {
            Some(("user", title)) => question = Some(title),
            Some(("assistant", title)) => fallback = Some(title),
            _ => {}
        }
    }
    Ok(question.or(fallback))
}

/// The first question or, if there is none, whatever was said first.
async fn default_title(file: &ChatFile<'_>) -> Result<Option<Rc<str>>> {
    let (mut lines, mut fallback) = (file.lines(0..file.length()), None);
    for _ in 0..MAX_LINES {
        let Some((start, line)) = lines.next().await? else {
            break;
        };
        for item in file.readable_in(start, &line) {
            match as_title(&item) {
                Some(("user", title)) => return Ok(Some(title)),
                Some(("assistant", title)) => fallback = fallback.or(Some(title)),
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
        sort_by(&mut entries, |(_, a), (_, b)| {
            b.updated_at.total_cmp(&a.updated_at)
        });
        Ok(entries
            .into_iter()
            .map(|(name, entry)| Record::new().with("name", name).overlay(entry.to_record()))
            .collect())
    }

    /// By the chat's name.
    pub(super) async fn titles(self: &Rc<Self>) -> Result<HashMap<Rc<str>, Rc<str>>> {
        let entries = Cache::current(self, |library| &library.catalogue)
            .await?
            .into_iter();
        Ok(entries
            .map(|(name, entry)| (name, entry.title.clone()))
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

impl Derivable for CatalogueEntry {
    const KIND: Derived = Derived::Catalogue;

    fn derive<'a>(
        library: &'a Library,
        chat: &'a str,
        old: Option<Rc<Self>>,
    ) -> Task<'a, Option<Self>> {
        Box::pin(async move {
            let about = library.about(chat).await?;
            let (mut kind, mut time, mut title) =
                (ChatKind::Session, None, about.get("title").text());
            let mut starts = old.map(|old| old.starts.clone()).unwrap_or_default();
            match library.look_at(chat).await {
                Ok(None) => return Ok(None),
                // Either front end can open it.
                Ok(Some(file)) if file.length() == 0 => kind = ChatKind::Service,
                Ok(Some(file)) => {
                    (kind, time) = (file.kind, library.last_time(&file).await?);
                    if title.is_none() {
                        if kind == ChatKind::Service {
                            starts = starts.updated(&file).await?;
                        }
                        title = match kind == ChatKind::Service && starts.count > 1 {
                            true => title_of_branch(&file).await?,
                            false => default_title(&file).await?,
                        };
                        if let Some(number) = about.get("fork").count() {
                            title = title.map(|base| title_of_fork(&base, number).into());
                        }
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
            // A fork is new, though its messages are old.
            let forked_at = about.get("forkedAt").number().unwrap_or(f64::MIN);
            let time = time.map(|time| time.max(forked_at));
            Ok(time.map(|updated_at| Self {
                kind,
                title: title.unwrap_or_else(|| chat.into()),
                updated_at,
                metadata: about.metadata(),
                starts,
            }))
        })
    }

    fn encode(&self, out: &mut Vec<u8>) {
        let Starts {
            stamp,
            length,
            count,
        } = self.starts.clone();
        let record = self
            .to_record()
            .with("stamp", stamp)
            .with("length", length)
            .with("starts", count);
        out.extend(json::stringify(&record).bytes());
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let entry: Value = json::parse(str::from_utf8(bytes).ok()?).ok()?;
        Some(Self {
            kind: ChatKind::named(entry.field("kind"))?,
            title: entry.field("title").as_str()?.into(),
            updated_at: entry.field("updatedAt").number()?,
            metadata: entry.field("metadata").as_record()?.clone(),
            starts: Starts {
                stamp: entry.field("stamp").string()?,
                length: entry.field("length").count()?,
                count: entry.field("starts").count()?,
            },
        })
    }
}
