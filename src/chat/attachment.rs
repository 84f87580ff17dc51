//! An image or a text file on a message. The log holds its description, and storage its content.

use std::{cell::RefCell, rc::Rc};

use base64::{Engine, engine::general_purpose::STANDARD};

use crate::{
    error::{Kind, Result},
    storage::{hex_digest, is_attachment_id},
    value::{Record, Value, shortened},
};

/// OpenAI's limit for an image.
pub const MAX_ATTACHMENT_BYTES: usize = 20 << 20;
const TEXT: &str = "text/plain";

#[derive(Clone, Debug)]
pub struct Attachment {
    pub id: Rc<str>,
    pub name: Rc<str>,
    pub media_type: Rc<str>,
    pub size: u64,
    /// Until it is stored, which for a chat that is not durable is never.
    pub content: RefCell<Option<Rc<[u8]>>>,
}

/// Goes by the content, since a name or a type can lie. Anything that could run as a page is text.
pub fn media_type_of(content: &[u8]) -> Option<&'static str> {
    Some(match content {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
        [
            b'R',
            b'I',
            b'F',
            b'F',
            _,
            _,
            _,
            _,
            b'W',
            b'E',
            b'B',
            b'P',
            ..,
        ] => "image/webp",
        text if str::from_utf8(text).is_ok() && !text.contains(&0) => TEXT,
        _ => return None,
    })
}

pub fn from_base64(text: &str) -> Option<Vec<u8>> {
    STANDARD.decode(text).ok()
}

pub fn to_base64(content: &[u8]) -> String {
    STANDARD.encode(content)
}

impl Attachment {
    pub fn new(name: &str, content: Vec<u8>) -> Result<Self> {
        if content.len() > MAX_ATTACHMENT_BYTES {
            return Err(Kind::LimitExceeded.error(format!(
                "the attachment {name} is larger than {MAX_ATTACHMENT_BYTES} bytes"
            )));
        }
        let unusable = || {
            Kind::BadInput.error(format!(
                "the attachment {name} is not a PNG, JPEG, GIF or WebP image, nor text in UTF-8"
            ))
        };
        Ok(Self {
            id: hex_digest(&content).into(),
            name: shortened(name, 255).into(),
            media_type: media_type_of(&content).ok_or_else(unusable)?.into(),
            size: content.len() as u64,
            content: RefCell::new(Some(content.into())),
        })
    }

    /// From its description, or from a name and `data` in base64.
    pub fn read(description: &Value) -> Result<Self> {
        let name = description.field("name").as_str().unwrap_or_default();
        let invalid = || {
            Kind::BadInput.error(format!(
                "the attachment {name} is not a Blob or an attachment's description"
            ))
        };
        if let Some(data) = description.field("data").as_str() {
            return Self::new(name, from_base64(data).ok_or_else(invalid)?);
        }
        Ok(Self {
            id: description
                .field("id")
                .text()
                .filter(|id| is_attachment_id(id))
                .ok_or_else(invalid)?,
            name: name.into(),
            media_type: description.field("type").text().ok_or_else(invalid)?,
            size: description.field("size").count().ok_or_else(invalid)?,
            content: RefCell::default(),
        })
    }

    pub fn describe(&self) -> Record {
        Record::new()
            .with("id", self.id.clone())
            .with("name", self.name.clone())
            .with("type", self.media_type.clone())
            .with("size", self.size)
    }

    /// With its content, if that is nowhere else.
    pub fn to_json(&self) -> Record {
        let data = self
            .content
            .borrow()
            .as_ref()
            .map(|content| to_base64(content));
        self.describe().with_some("data", data.as_deref())
    }

    pub fn is_text(&self) -> bool {
        &*self.media_type == TEXT
    }

    /// As a part of a request's content. Without `content`, the model is told that it was there.
    pub fn to_part(&self, content: Option<&[u8]>) -> Record {
        let text = match content {
            None => format!(
                "[The file {} was attached here, and is not available.]",
                self.name
            ),
            Some(text) if self.is_text() => {
                let text = String::from_utf8_lossy(text);
                format!(
                    "The file {}:\n{}",
                    self.name,
                    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
                )
            }
            Some(image) => {
                let url = format!("data:{};base64,{}", self.media_type, to_base64(image));
                return Record::new()
                    .with("type", "image_url")
                    .with("image_url", Record::new().with("url", url.as_str()));
            }
        };
        Record::new()
            .with("type", "text")
            .with("text", text.as_str())
    }
}
