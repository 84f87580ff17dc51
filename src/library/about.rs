//! The small record beside a chat: its title, and where it was imported from.

use super::{Library, no_such_chat};
use crate::{
    base::{
        error::{Kind, Result},
        value::{Value, json, trim},
    },
    log::About,
    store::Table,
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
        let title = Some(trim(title)).filter(|title| !title.is_empty());
        self.change_about(chat, |about| {
            about.set("title", title.into(), self.runtime.now())
        })
        .await
    }

    pub(super) async fn about(&self, chat: &str) -> Result<About> {
        let bytes = self
            .tables
            .read_all(&Table::about(), chat)
            .await?
            .unwrap_or_default();
        Ok(About::read(
            &json::parse(&String::from_utf8_lossy(&bytes)).unwrap_or_default(),
        ))
    }

    /// Adds what another copy's record has that is newer.
    pub(super) async fn join_about(&self, chat: &str, other: &Value) -> Result<()> {
        self.change_about(chat, |about| about.join(About::read(other)))
            .await
    }

    async fn change_about(&self, chat: &str, change: impl FnOnce(&mut About)) -> Result<()> {
        // Under the chat's lock, so that the record cannot outlive a chat that is being deleted.
        let log = self.tables.open_log(chat).await?;
        log.reader().ok_or_else(|| no_such_chat(chat))?;
        let mut about = self.about(chat).await?;
        let before = about.to_record();
        change(&mut about);
        match about.to_record() {
            same if same == before => Ok(()),
            changed => {
                self.tables
                    .write(
                        &Table::about(),
                        chat,
                        json::stringify(&changed).as_bytes(),
                        false,
                    )
                    .await
            }
        }
    }
}
