//! A file on a message. The log holds its description, and storage its content.

use std::{cell::RefCell, rc::Rc};

use sha2::{Digest, Sha256};

use crate::{
    base::{
        Buffer,
        error::{Kind, Result},
        hex,
        value::{Record, Value, shortened},
    },
    model::File,
};

/// OpenAI's limit for an image.
pub const MAX_ATTACHMENT_BYTES: usize = 20 << 20;
/// Of one message.
const MAX_TOTAL_BYTES: u64 = 60 << 20;
const MAX_COUNT: usize = 100;
const MAX_NAME_BYTES: usize = 255;
/// Anything longer after a name's last dot is no extension.
const MAX_EXTENSION_BYTES: usize = 16;
const TEXT: &str = "text/plain";

#[derive(Clone, Debug)]
pub struct Attachment {
    pub id: Rc<str>,
    pub name: Rc<str>,
    pub media_type: Rc<str>,
    pub size: u64,
    /// Until it is stored, which for a chat that is not durable is never.
    pub content: RefCell<Option<Rc<dyn Buffer>>>,
}

/// An attachment's id is the SHA-256 of its content, in hex.
pub fn is_attachment_id(id: &str) -> bool {
    id.len() == 64
        && id
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Goes by the content, since a name or a type can lie. Anything that could run as a page is text.
pub fn media_type_of(content: &dyn Buffer) -> Option<&'static str> {
    let start = content.slice(0..12);
    let has = |at: usize, signature: &[u8]| {
        start
            .get(at..)
            .is_some_and(|rest| rest.starts_with(signature))
    };
    Some(match () {
        () if has(0, b"\x89PNG") => "image/png",
        () if has(0, b"\xff\xd8\xff") => "image/jpeg",
        () if has(0, b"GIF87a") || has(0, b"GIF89a") => "image/gif",
        () if has(0, b"RIFF") && has(8, b"WEBP") => "image/webp",
        () if has(0, b"%PDF-") => "application/pdf",
        () if is_text(content) => TEXT,
        () => return None,
    })
}

fn is_text(content: &dyn Buffer) -> bool {
    // The start of a character that a slice cut in two.
    let mut carried = Vec::new();
    for slice in content.slices() {
        carried.extend(slice);
        let whole = match str::from_utf8(&carried) {
            _ if carried.contains(&0) => return false,
            Ok(text) => text.len(),
            Err(error) if error.error_len().is_none() => error.valid_up_to(),
            Err(_) => return false,
        };
        carried.drain(..whole);
    }
    carried.is_empty()
}

/// Windows saves "Unicode" text as UTF-16 with a mark. Gives such text as UTF-8, which is all that readers take.
fn as_utf8(content: &dyn Buffer) -> Option<Vec<u8>> {
    let unit_of = match content.slice(0..2).as_slice() {
        [0xff, 0xfe] => u16::from_le_bytes,
        [0xfe, 0xff] => u16::from_be_bytes,
        _ => return None,
    };
    let bytes = content.slice(2..content.size());
    let (pairs, []) = bytes.as_chunks() else {
        return None;
    };
    let units: Vec<_> = pairs.iter().copied().map(unit_of).collect();
    String::from_utf16(&units).ok().map(String::into_bytes)
}

/// A name that is too long loses its middle, since its extension decides which program opens the file.
pub fn file_name(name: &str) -> String {
    if name.len() <= MAX_NAME_BYTES {
        return name.to_owned();
    }
    let extension = name.rfind('.').and_then(|dot| name.get(dot..));
    let extension = extension.filter(|extension| extension.len() <= MAX_EXTENSION_BYTES);
    let end = format!("…{}", extension.unwrap_or_default());
    format!("{}{end}", shortened(name, MAX_NAME_BYTES - end.len()))
}

/// For the attachments of one message.
pub fn check_attachments(sizes: &[u64]) -> Result<()> {
    if sizes.len() > MAX_COUNT || sizes.iter().sum::<u64>() > MAX_TOTAL_BYTES {
        return Err(Kind::LimitExceeded.error(format!(
            "a message may have at most {MAX_COUNT} attachments, of {} MiB in all. Send some in \
             another message",
            MAX_TOTAL_BYTES >> 20
        )));
    }
    Ok(())
}

impl Attachment {
    pub fn new(name: &str, content: Rc<dyn Buffer>) -> Result<Self> {
        let name = file_name(name);
        let fits = |content: &dyn Buffer| content.size() <= MAX_ATTACHMENT_BYTES;
        let content = match Some(content.as_ref())
            .filter(|given| fits(*given))
            .and_then(as_utf8)
        {
            Some(text) => Rc::new(text),
            None => content,
        };
        if !fits(content.as_ref()) {
            return Err(Kind::LimitExceeded.error(format!(
                "the attachment {name} is larger than {} MiB",
                MAX_ATTACHMENT_BYTES >> 20
            )));
        }
        let unusable = || {
            Kind::BadInput.error(format!(
                "the attachment {name} is not a PNG, JPEG, GIF or WebP image, a PDF, nor text in Unicode. \
                 If it is text, save it again as UTF-8, which Excel calls \"CSV UTF-8\""
            ))
        };
        let media_type = media_type_of(content.as_ref()).ok_or_else(unusable)?;
        let digest = content.slices().fold(Sha256::new(), Sha256::chain_update);
        Ok(Self {
            id: hex(&digest.finalize()).into(),
            name: name.into(),
            media_type: media_type.into(),
            size: content.size() as u64,
            content: RefCell::new(Some(content)),
        })
    }

    /// From what [`Self::describe`] gave.
    pub fn read(description: &Value) -> Option<Self> {
        Some(Self {
            id: description
                .field("id")
                .text()
                .filter(|id| is_attachment_id(id))?,
            name: description
                .field("name")
                .as_str()
                .unwrap_or_default()
                .into(),
            media_type: description.field("type").text()?,
            size: description.field("size").count()?,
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

    pub fn to_file(&self) -> File {
        File {
            id: self.id.clone(),
            name: self.name.clone(),
            media_type: self.media_type.clone(),
            size: self.size,
        }
    }
}
