//! The small record beside a chat: its title, and where it was imported from.

use super::{Library, no_such_chat};
use crate::{
    error::{Kind, Result},
    storage::Table,
    value::{Record, json, trim},
};

const MAX_TITLE_BYTES: usize = 1000;

impl Library {
    /// A blank title goes back to the default.
    pub async fn set_title(&self, chat: &str, title: &str) -> Result<()> {
        if title.len() > MAX_TITLE_BYTES {
            return Err(
                Kind::LimitExceeded.error(format!("a title has at most {MAX_TITLE_BYTES} bytes"))
            );
        }
        let mut about = self.about(chat).await?;
        about.take("title");
        self.set_about(
            chat,
            about.with_some("title", Some(trim(title)).filter(|title| !title.is_empty())),
        )
        .await
    }

    pub(super) async fn about(&self, chat: &str) -> Result<Record> {
        let bytes = self
            .tables
            .read_all(&Table::about(), chat)
            .await?
            .unwrap_or_default();
        let about = json::parse(&String::from_utf8_lossy(&bytes)).unwrap_or_default();
        Ok(about.as_record().cloned().unwrap_or_default())
    }

    pub(super) async fn set_about(&self, chat: &str, about: Record) -> Result<()> {
        // Under the chat's lock, so that the record cannot outlive a chat that is being deleted.
        let log = self.tables.open_log(chat).await?;
        log.reader().ok_or_else(|| no_such_chat(chat))?;
        self.tables
            .write(
                &Table::about(),
                chat,
                json::stringify(&about).as_bytes(),
                false,
            )
            .await
    }
}
