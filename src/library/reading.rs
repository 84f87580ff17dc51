//! Reading a chat a page at a time.

use super::Library;
use crate::{
    base::{
        Fields,
        error::Result,
        value::{Record, Value},
    },
    chat::{ChatKind, Page, PageEnd, Pager, Shown, Versions, Viewer},
    store::{Query, StoredChat, no_such_chat, with_chat},
};

const DEFAULT_PAGE: u64 = 50;

/// About how many bytes to fetch for each message of a first page.
const USUAL_MESSAGE_BYTES: u64 = 1 << 10;

/// Reads the last `count` messages up to `end`.
pub(super) async fn read_page(
    chat: &StoredChat<'_>,
    pager: &mut Pager,
    end: PageEnd<'_>,
    count: usize,
) -> Result<Page> {
    chat.check_format()?;
    // Most chats have no unfinished turn, and then nothing need be known of other tabs.
    let unknown = Viewer {
        store: Default::default(),
        is_answering: true,
    };
    let page = pager
        .read(chat, &chat.outline, &unknown, end, count)
        .await?;
    match page.is_unfinished {
        true => {
            pager
                .read(chat, &chat.outline, &chat.viewer().await?, end, count)
                .await
        }
        false => Ok(page),
    }
}

impl Library {
    /// `{ kind, messages, before }`: one page of a branch, oldest first. It takes `{ last, before, through }`.
    pub async fn read(&self, name: &str, options: Value) -> Result<Record> {
        let mut options = Fields::optional("options", options)?;
        let last = options.positive("last")?.unwrap_or(DEFAULT_PAGE);
        let before = match options.take("before") {
            Value::Undefined | Value::Null => None,
            before => Some(before.text().ok_or_else(|| {
                options.must_be("before", "what the last page gave, or a message's id")
            })?),
        };
        let through = options.text("through")?;
        options.finish()?;
        let end = PageEnd {
            before: before.as_deref(),
            includes: false,
            through: through.as_deref(),
        };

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
                end,
                usize::try_from(last).unwrap_or(usize::MAX),
            )
            .await?;
            let versions = Versions::among(&chat.outline.branch_points);
            let to_record = |shown: &Shown| match shown {
                Shown::Message(message) => shown
                    .to_record()
                    .with_some("versions", versions.of(message)),
                Shown::Row { .. } => shown.to_record(),
            };
            let messages: Vec<_> = page.messages.iter().map(to_record).collect();
            self.pager
                .set(Some((chat.name.clone(), chat.version, pager)));
            let kind = ChatKind::or_assumed(chat.outline.kind, chat.outline.length);
            Ok(Record::new()
                .with("kind", kind.as_str())
                .with("messages", messages)
                .with("before", page.before.as_deref()))
        };
        let page = with_chat(
            self.store.as_ref(),
            Query::last(name, bytes).with_outline(),
            read,
        )
        .await?;
        page.ok_or_else(|| no_such_chat(name))
    }
}
