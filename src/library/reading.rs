//! Reading a chat a page at a time.

use super::Library;
use crate::{
    base::{
        Fields,
        error::Result,
        value::{Record, Value},
    },
    chat::{Page, Pager, Shown, Viewer},
    store::{Query, StoredChat, no_such_chat, with_chat},
};

const DEFAULT_PAGE: u64 = 50;

/// About how many bytes to fetch for each message of a first page.
const USUAL_MESSAGE_BYTES: u64 = 1 << 10;

/// Reads a page, which ends before the message that `before` names or, with `includes`, at it.
pub(super) async fn read_page(
    chat: &StoredChat<'_>,
    pager: &mut Pager,
    before: (Option<&str>, bool),
    count: usize,
) -> Result<Page> {
    chat.check_format()?;
    // Most chats have no unfinished turn, and then nothing need be known of other tabs.
    let unknown = Viewer {
        store_id: "".into(),
        is_answering: true,
    };
    let page = pager
        .read(chat, &chat.outline, &unknown, before, count)
        .await?;
    match page.is_unfinished {
        true => {
            pager
                .read(chat, &chat.outline, &chat.viewer().await?, before, count)
                .await
        }
        false => Ok(page),
    }
}

impl Library {
    /// `{ messages, before }`: one page of the active branch, oldest first.
    pub async fn read(&self, name: &str, options: Value) -> Result<Record> {
        let mut options = Fields::optional("options", options)?;
        let last = options.positive("last")?.unwrap_or(DEFAULT_PAGE);
        let before = match options.take("before") {
            Value::Undefined | Value::Null => None,
            before => Some(before.text().ok_or_else(|| {
                options.must_be("before", "what the last page gave, or a message's id")
            })?),
        };
        options.finish()?;

        let bytes = if before.is_none() {
            last.saturating_mul(USUAL_MESSAGE_BYTES)
        } else {
            0
        };
        let read = async |chat: StoredChat| {
            let kept = self
                .pager
                .take()
                .filter(|(own, version, _)| **own == *name && *version == chat.version);
            let mut pager = kept.map(|(.., pager)| pager).unwrap_or_default();
            let page = read_page(
                &chat,
                &mut pager,
                (before.as_deref(), false),
                usize::try_from(last).unwrap_or(usize::MAX),
            )
            .await?;
            self.pager.set(Some((chat.name, chat.version, pager)));
            Ok(page)
        };
        let page = with_chat(
            self.store.as_ref(),
            Query::last(name, bytes).with_outline(),
            read,
        )
        .await?;
        let Page {
            messages, before, ..
        } = page.ok_or_else(|| no_such_chat(name))?;
        Ok(Record::new()
            .with(
                "messages",
                messages.iter().map(Shown::to_record).collect::<Vec<_>>(),
            )
            .with("before", before.as_deref()))
    }
}
