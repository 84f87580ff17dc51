//! Reads the files of a request into its messages.

use super::history::{History, Item, Omitted, leave_out_files};
use crate::{
    base::{
        Buffer,
        error::{Kind, Result},
        ports::Runtime,
        value::{Record, Value},
    },
    model::{File, Message, Role},
};

/// Of one request, besides the question's own. Past it, the oldest are only named. In base64 it stays
/// below the 30 MB that several servers take.
pub const MAX_SENT_BYTES: u64 = 20 << 20;

impl File {
    pub fn is_text(&self) -> bool {
        self.media_type.starts_with("text/")
    }

    pub fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }

    fn to_content(&self, bytes: &dyn Buffer, runtime: &dyn Runtime) -> Value {
        if self.is_text() {
            let bytes = bytes.slice(0..bytes.size());
            let text = String::from_utf8_lossy(&bytes)
                .trim_start_matches('\u{feff}')
                .replace("\r\n", "\n");
            return format!("The file {}:\n{text}", self.name).as_str().into();
        }
        let url = runtime.base64(&format!("data:{};base64,", self.media_type), bytes);
        let (kind, part) = match self.is_image() {
            true => ("image_url", Record::new().with("url", url)),
            false => (
                "file",
                Record::new()
                    .with("filename", self.name.clone())
                    .with("file_data", url),
            ),
        };
        vec![Record::new().with("type", kind).with(kind, part)].into()
    }
}

/// Text goes in as text, before the message's own, since some servers take no parts and others cut from
/// the start. Fails if a file of the question is not there.
pub(super) async fn read_files(
    items: &mut [Item],
    history: &dyn History,
    runtime: &dyn Runtime,
    omitted: &mut Omitted,
) -> Result<()> {
    let (mut room, current) = (MAX_SENT_BYTES, history.current());
    for (at, message) in items
        .iter_mut()
        .rev()
        .filter(|(_, message)| !message.files.is_empty())
    {
        let (mut texts, mut media, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
        for file in std::mem::take(&mut message.files) {
            let bytes = if *at == current || file.size <= room {
                history.file(&file.id).await?
            } else {
                None
            };
            match bytes {
                Some(bytes) => {
                    room = room.saturating_sub(file.size);
                    if file.is_text() {
                        &mut texts
                    } else {
                        &mut media
                    }
                    .push(file.to_content(bytes.as_ref(), runtime));
                }
                None if *at == current => {
                    return Err(Kind::AttachmentMissing.error(format!(
                        "the attachment {} is not in storage. Attach it again",
                        file.name
                    )));
                }
                None => left_out.push(file),
            }
        }
        message.files = left_out;
        leave_out_files(message, omitted);
        texts.push(std::mem::take(&mut message.content));
        message.join(texts, "\n\n");
        message.join(media, "");
    }
    Ok(())
}

/// Only a user's message can hold media. So that of a round's results, and of the model's own reply, follows them as
/// the user's. A remote agent takes its own files back where they were.
pub(super) fn move_media_to_user(paired: Vec<Message>, is_agent: bool) -> Vec<Message> {
    let (mut messages, mut media) = (Vec::with_capacity(paired.len()), Vec::new());
    let flush = |messages: &mut Vec<Message>, media: &mut Vec<Value>| {
        if !media.is_empty() {
            let caption = match messages.last().map(|last| last.role) {
                Some(Role::Tool) => "(The files that the tools returned.)",
                _ => "(The files of your reply.)",
            };
            let mut holder = Message::new(Role::User, caption);
            holder.join(vec![Value::Array(std::mem::take(media))], "");
            messages.push(holder);
        }
    };
    for mut message in paired {
        if message.role != Role::Tool {
            flush(&mut messages, &mut media);
        }
        let holds_only_text =
            message.role == Role::Tool || (message.role == Role::Assistant && !is_agent);
        if let Value::Array(parts) = &mut message.content
            && holds_only_text
        {
            media.extend(parts.extract_if(.., |part| part.field("text").is_undefined()));
            let texts = parts
                .iter()
                .map(|part| part.field("text").clone())
                .collect();
            message.content = "".into();
            message.join(texts, "\n");
            if message.role == Role::Assistant && message.is_blank() {
                message.add_line("(A file.)");
            }
        }
        messages.push(message);
    }
    flush(&mut messages, &mut media);
    messages
}
