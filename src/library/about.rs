//! The small record beside a chat: its title, its metadata, and where it was imported from.

use std::rc::Rc;

use super::{Library, no_such_chat};
use crate::{
    base::{
        Fields,
        error::{Kind, Result},
        value::{Value, json, trim},
    },
    log::{About, note_key},
    store::Table,
};

const MAX_TITLE_BYTES: usize = 1000;
/// Every chat's metadata is in each `list()`.
const MAX_METADATA_BYTES: usize = 64 << 10;

/// Null for a blank one, which goes back to the default.
fn checked_title(title: &str) -> Result<Value> {
    if title.len() > MAX_TITLE_BYTES {
        return Err(
            Kind::LimitExceeded.error(format!("a title has at most {MAX_TITLE_BYTES} bytes"))
        );
    }
    Ok(Some(trim(title)).filter(|title| !title.is_empty()).into())
}

fn check_metadata(about: &About) -> Result<()> {
    if json::stringify(&about.metadata()).len() > MAX_METADATA_BYTES {
        return Err(Kind::LimitExceeded.error(format!(
            "a chat's metadata has at most {MAX_METADATA_BYTES} bytes as JSON"
        )));
    }
    Ok(())
}

impl Library {
    pub async fn set_title(&self, chat: &str, title: &str) -> Result<()> {
        let title = checked_title(title)?;
        self.change_about(chat, false, &|about| {
            about.set("title", title.clone(), self.runtime.now());
            Ok(())
        })
        .await
        .map(drop)
    }

    /// Takes `{ title, metadata }`, and makes the chat if it is not there.
    pub async fn update(&self, chat: &str, changes: Value) -> Result<()> {
        let mut changes = Fields::of("changes", changes)?;
        let title = match changes.take("title") {
            Value::Undefined => None,
            Value::Null => Some(Value::Null),
            Value::String(title) => Some(checked_title(&title)?),
            _ => return Err(changes.must_be("title", "a string")),
        };
        let metadata = match changes.take("metadata").snapshot()? {
            Value::Undefined => Default::default(),
            Value::Record(metadata) => metadata,
            _ => return Err(changes.must_be("metadata", "a plain object")),
        };
        changes.finish()?;
        self.change_about(chat, true, &|about| {
            if let Some(title) = &title {
                about.set("title", title.clone(), self.runtime.now());
            }
            about.set_metadata(&metadata, self.runtime.now());
            check_metadata(about)
        })
        .await
        .map(drop)
    }

    /// Gives `copy` the title and metadata of `chat`.
    pub(super) async fn copy_about(&self, chat: &str, copy: &str) -> Result<()> {
        let about = self.about(chat).await?.to_record();
        self.join_about(copy, &about.only(&["title", "metadata"]).into())
            .await
    }

    pub(crate) async fn about(&self, chat: &str) -> Result<About> {
        let bytes = self.tables.read_all(&Table::about(), chat).await;
        let bytes = self.tables.unless_damaged(bytes)?.unwrap_or_default();
        Ok(About::read(
            &json::parse(&String::from_utf8_lossy(&bytes)).unwrap_or_default(),
        ))
    }

    /// The text of its memory note.
    pub(crate) async fn note(&self, chat: &str) -> Result<Option<Rc<str>>> {
        let bytes = self
            .tables
            .read_all(&Table::memories(), &note_key(chat))
            .await;
        Ok(self
            .tables
            .unless_damaged(bytes)?
            .map(|bytes| String::from_utf8_lossy(&bytes).into()))
    }

    /// Adds what another copy's record has that is newer.
    pub(super) async fn join_about(&self, chat: &str, other: &Value) -> Result<()> {
        self.join_records(chat, other, None).await.map(drop)
    }

    /// As [`Self::join_about`], and the later of the two notes stays. Tells whether anything changed.
    pub(crate) async fn join_records(
        &self,
        chat: &str,
        about: &Value,
        note: Option<&str>,
    ) -> Result<bool> {
        let mut is_changed = false;
        if about.fields().next().is_some() {
            let join = |own: &mut About| {
                own.join(About::read(about));
                Ok(())
            };
            is_changed = self.change_about(chat, false, &join).await?;
        }
        let Some(note) = note else {
            return Ok(is_changed);
        };
        let log = self.tables.lock_log(chat, None).await?;
        log.reader().ok_or_else(|| no_such_chat(chat))?;
        let time = |note: &str| {
            let time = self.time_of(
                json::parse(trim(note))
                    .unwrap_or_default()
                    .field("timestamp"),
            );
            time.unwrap_or_default() as u64
        };
        if self
            .note(chat)
            .await?
            .is_some_and(|own| (time(&own), &*own) >= (time(note), note))
        {
            return Ok(is_changed);
        }
        self.tables
            .write(&Table::memories(), &note_key(chat), note.as_bytes(), false)
            .await?;
        Ok(true)
    }

    /// Tells whether that changed it.
    async fn change_about(
        &self,
        chat: &str,
        creates: bool,
        change: &dyn Fn(&mut About) -> Result<()>,
    ) -> Result<bool> {
        loop {
            // Under the chat's lock, so that the record cannot outlive a chat that is being deleted.
            let log = self.tables.lock_log(chat, None).await?;
            let mut about = self.about(chat).await?;
            let before = about.to_record();
            change(&mut about)?;
            match (log.reader(), about.to_record()) {
                // As an append, which does not end a first turn that is under way.
                (None, _) if creates => drop(log.append(&[]).await?),
                (None, _) => return Err(no_such_chat(chat)),
                (_, same) if same == before => return Ok(false),
                _ => return self.replace_about(chat, &about).await.map(|()| true),
            }
        }
    }

    /// Under the lock of a chat that exists.
    pub(crate) async fn replace_about(&self, chat: &str, about: &About) -> Result<()> {
        self.tables.touch_log(chat).await?;
        self.write_about(chat, about).await
    }

    /// Under the lock of a chat whose file is about to be made. The record goes again if that fails.
    pub(super) async fn introduce_about(&self, chat: &str, about: &Value) -> Result<()> {
        if about.fields().next().is_none() {
            return Ok(());
        }
        let written = async {
            self.tables.begin_change(chat).await?;
            self.write_about(chat, &About::read(about)).await
        };
        let outcome = written.await;
        if outcome.is_err() {
            // The first failure is the one to report.
            let _ = self.tables.end_change(chat, true).await;
        }
        outcome
    }

    async fn write_about(&self, chat: &str, about: &About) -> Result<()> {
        let (table, text) = (Table::about(), json::stringify(&about.to_record()));
        self.tables
            .write(&table, chat, text.as_bytes(), false)
            .await
    }
}
