//! Attachments in a request. They stand as descriptions until the context window has had its say, so
//! that only those which are sent are read.

use crate::{
    base::{
        error::Result,
        value::{Record, Value},
    },
    service::chat::{Attachment, Chat},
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

pub async fn load_attachments(
    messages: &mut [Record],
    chat: &Chat,
    runtime: &dyn crate::base::ports::Runtime,
) -> Result<()> {
    let mut room = MAX_SENT_BYTES;
    for message in messages.iter_mut().rev() {
        let Some(Value::Array(parts)) = message.get_mut("content") else {
            continue;
        };
        for part in parts
            .iter_mut()
            .filter(|part| !part.field("attachment").is_undefined())
        {
            let Some(file) = Attachment::read(part.field("attachment")) else {
                continue;
            };
            let content = if file.size <= room {
                chat.attachment(&file.id).await?
            } else {
                None
            };
            room = room.saturating_sub(content.as_ref().map_or(0, |content| content.size() as u64));
            let text = |text: String| {
                Record::new()
                    .with("type", "text")
                    .with("text", text.as_str())
            };
            *part = match content {
                None => text(format!(
                    "[The file {} was attached here, and is not available.]",
                    file.name
                )),
                Some(content) if file.is_text() => text(format!(
                    "The file {}:\n{}",
                    file.name,
                    String::from_utf8_lossy(&content.slice(0..content.size()))
                        .trim_start_matches('\u{feff}')
                        .replace("\r\n", "\n")
                )),
                Some(content) => Record::new().with("type", "image_url").with(
                    "image_url",
                    Record::new().with(
                        "url",
                        runtime
                            .base64(
                                &format!("data:{};base64,", file.media_type),
                                content.as_ref(),
                            )
                            .to_json()
                            .map(|json| {
                                crate::base::value::json::parse(json.as_str().unwrap_or_default())
                                    .unwrap_or_default()
                            })?,
                    ),
                ),
            }
            .into();
        }
    }
    Ok(())
}
