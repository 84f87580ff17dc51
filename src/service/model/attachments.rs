//! Attachments in a request. They stand as descriptions until the context window has had its say, so
//! that only those which are sent are read.

use crate::{
    chat::{Attachment, Chat},
    error::Result,
    value::{Record, Value},
};

/// Of one request. Past it, the oldest are only mentioned, so that no chat becomes too heavy to go on.
const MAX_SENT_BYTES: u64 = 40 << 20;

/// A message's content: its text alone, or parts.
pub fn with_attachments(mut message: Record, attachments: &[Attachment]) -> Record {
    if attachments.is_empty() {
        return message;
    }
    let text = message
        .get("content")
        .text()
        .map(|text| Record::new().with("type", "text").with("text", text));
    let described = attachments.iter().map(|file| {
        Record::new()
            .with("attachment", file.describe())
            .with_some("bytes", file.is_text().then_some(file.size))
    });
    message.set(
        "content",
        text.into_iter().chain(described).collect::<Vec<_>>(),
    );
    message
}

pub async fn load_attachments(messages: &mut [Record], chat: &Chat) -> Result<()> {
    let mut room = MAX_SENT_BYTES;
    for message in messages.iter_mut().rev() {
        let Some(Value::Array(parts)) = message.get_mut("content") else {
            continue;
        };
        for part in parts
            .iter_mut()
            .filter(|part| !part.field("attachment").is_undefined())
        {
            let file = Attachment::read(part.field("attachment"))?;
            let content = if file.size <= room {
                chat.attachment(&file.id).await?
            } else {
                None
            };
            room = room.saturating_sub(content.as_ref().map_or(0, |content| content.len() as u64));
            *part = file.to_part(content.as_deref()).into();
        }
    }
    Ok(())
}
