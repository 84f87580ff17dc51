//! Brings back the chats of a backup. One that is here already only ever gains messages.

use std::{collections::VecDeque, rc::Rc};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Library, MANIFEST, Outcomes, Unstored,
    backup::{BACKUP_VERSION, attachment_path},
};
use crate::{
    base::{
        Bytes,
        error::{Error, Kind, Result},
        hex_digest, random_short_id,
        task::Task,
        value::{Record, Value, json},
    },
    chat::{About, ChatBytes, ChatCopy},
    store::{Change, Query, StoredChat, files_to_store, join_chat, with_chat},
};

/// How much of a chat's start is looked at to tell it from another of the same name, unless its first
/// rows are longer.
const TELLING_BYTES: u64 = 64 << 10;

pub trait BackupFiles {
    /// The file at this path, counted from the manifest's folder. `None` if the backup lacks it.
    fn read<'a>(&'a self, path: &'a str) -> Task<'a, Option<Bytes>>;
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    version: f64,
    /// Each is parsed by itself, so that the limits on one value do not add up over all chats.
    chats: Option<Vec<Box<RawValue>>>,
}

pub struct Restore {
    library: Rc<Library>,
    files: Rc<dyn BackupFiles>,
    entries: VecDeque<Box<RawValue>>,
    outcomes: Outcomes,
}

fn damaged(what: &str) -> Error {
    Kind::WrongFormat.error(format!("{what} in the backup is damaged"))
}

impl Restore {
    pub async fn start(library: Rc<Library>, files: Rc<dyn BackupFiles>) -> Result<Self> {
        let manifest = files
            .read(MANIFEST)
            .await?
            .map(Bytes::into_vec)
            .unwrap_or_default();
        let text = String::from_utf8_lossy(&manifest);
        let entries = match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
            Ok(Manifest {
                version,
                chats: Some(chats),
            }) if version == BACKUP_VERSION as f64 => chats.into(),
            Ok(Manifest { version, .. }) if version > BACKUP_VERSION as f64 => {
                return Err(
                    Kind::WrongFormat.error("the backup was made by a newer version of chatkeep")
                );
            }
            _ => return Err(Kind::WrongFormat.error(format!("the backup's {MANIFEST} is damaged"))),
        };
        Ok(Self {
            outcomes: Outcomes::new(library.clone()),
            library,
            files,
            entries,
        })
    }

    /// Takes one more chat. Gives the outcomes that have become certain, and whether that was the last.
    pub async fn step(&mut self) -> Result<(Vec<Record>, bool)> {
        let Some(entry) = self.entries.pop_front() else {
            return Ok((self.outcomes.finish().await?, true));
        };
        let entry = json::parse(entry.get()).unwrap_or_default();
        let title = entry.field("title").text().or(entry.field("name").text());
        match self.restore(&entry, title.as_deref()).await {
            // Unlike a failure of storage, bad data is no reason to stop.
            Err(error) if error.is_about_data() => {
                self.outcomes.fail(title.as_deref(), &error.describe())
            }
            Err(error) => return self.outcomes.wait_for_writing().await.and(Err(error)),
            Ok(()) => {}
        }
        Ok((self.outcomes.take_settled(), false))
    }

    /// Waits until nothing is being written.
    pub async fn stop(&mut self) -> Result<()> {
        self.outcomes.wait_for_writing().await
    }

    async fn restore(&mut self, entry: &Value, title: Option<&str>) -> Result<()> {
        let file = self
            .files
            .read(entry.field("file").as_str().unwrap_or_default())
            .await?;
        let bytes = file
            .ok_or_else(|| Kind::WrongFormat.error("its file is not in the backup"))?
            .into_vec();
        let name = entry.field("name").as_str().unwrap_or_default();
        if entry.field("sha256").as_str() != Some(&hex_digest(&bytes)) || name.is_empty() {
            return Err(damaged("its file"));
        }
        let (name, is_taken) = self.place_for(name, &bytes).await?;
        let (about, note, files) = (
            About::read(entry.field("about")),
            entry.field("note").string(),
            self.files.clone(),
        );
        let content_of = async |id: &str| match files.read(&attachment_path(id)).await? {
            Some(content) if hex_digest(&content.contents()) != id => {
                Err(damaged("one of its attachments"))
            }
            content => Ok(content),
        };
        let (store, runtime) = (self.library.store.as_ref(), self.library.runtime.as_ref());
        let (mut copy, restored) = (
            ChatCopy::read(bytes)?,
            Record::new().with("name", name.clone()),
        );
        let duplicate = Outcomes::skipped(title, "it is here already", "duplicate");
        self.outcomes.keep_erased(&name, &mut copy).await?;
        copy.unshare_calls();
        if !is_taken {
            copy.tidy();
            let files = files_to_store(store, copy.attachments(), &content_of).await?;
            let chat = Unstored {
                name,
                bytes: copy.into_file(random_short_id(runtime).into())?,
                about,
                files,
                note,
            };
            return self
                .outcomes
                .add(
                    chat,
                    restored,
                    Outcomes::skipped(title, "another chat took its name just now", "failed"),
                )
                .await;
        }
        store
            .commit_one(Change::Restored { name: name.clone() })
            .await?;
        let mut is_changed = join_chat(store, runtime, &name, copy, true, &content_of).await?;
        is_changed |= store.join_about(&name, about).await?;
        if let Some(note) = note {
            is_changed |= store.join_note(runtime, &name, note).await?;
        }
        self.outcomes
            .push(if is_changed { restored } else { duplicate });
        Ok(())
    }

    /// The chat's own name or, if another chat has that, one that is the same for each of its backups.
    /// Also tells whether a copy of the chat is there under that name.
    async fn place_for(&mut self, name: &str, bytes: &[u8]) -> Result<(Rc<str>, bool)> {
        let marks = ChatCopy::marks(bytes)?;
        let digest = hex_digest(marks.last().map_or(bytes, Vec::as_slice));
        let (stem, extension) = name
            .split_at_checked(name.rfind('.').unwrap_or(name.len()))
            .unwrap_or((name, ""));
        let other = format!(
            "{stem}-restored-{}{extension}",
            digest.get(..12).unwrap_or_default()
        );
        for name in [name, &other] {
            if !self.outcomes.is_taken(name).await? {
                return Ok((name.into(), false));
            }
            let is_copy = async |chat: StoredChat| {
                let mut present = chat.read(0..chat.length().min(TELLING_BYTES)).await?;
                if !ChatCopy::has_marks_in(&present) {
                    present = chat.bytes().read_all().await?;
                }
                let is_copy = ChatCopy::marks(&present)?
                    .iter()
                    .any(|mark| marks.contains(mark));
                Ok(is_copy || present.is_empty() || bytes.is_empty() || present == bytes)
            };
            match with_chat(self.library.store.as_ref(), Query::last(name, 0), is_copy).await? {
                Some(false) => {}
                is_there => return Ok((name.into(), is_there.is_some())),
            }
        }
        Err(Kind::WrongFormat.error("other chats have its name"))
    }
}
