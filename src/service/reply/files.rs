//! The files that a model has made, as attachments of its reply.

use crate::{
    base::value::{Record, Value},
    chat::{Attachment, check_attachments},
    model::reply::file_url,
    service::Platform,
};

/// Moves the files out of the `parts` of `details`, and adds them to `attachments`. A file that cannot be attached,
/// such as a sound or a link, stays a part.
pub fn attach_files(
    details: &mut Record,
    attachments: &mut Vec<Attachment>,
    platform: &dyn Platform,
) {
    let Value::Array(mut parts) = details.take("parts") else {
        return;
    };
    parts.retain(|part| attach(part, attachments, platform).is_none());
    if !parts.is_empty() {
        details.set("parts", parts);
    }
}

fn attach(part: &Value, attachments: &mut Vec<Attachment>, platform: &dyn Platform) -> Option<()> {
    let (_, base64) = file_url(part)?
        .strip_prefix("data:")?
        .split_once(";base64,")?;
    let mut file = Attachment::new("", platform.decode_base64(base64)?).ok()?;
    let extension = match file.media_type.split_once('/')? {
        ("text", _) => "txt",
        (_, subtype) => subtype,
    };
    file.name = format!("generated-{}.{extension}", attachments.len() + 1).into();
    let sizes: Vec<_> = attachments
        .iter()
        .chain([&file])
        .map(|file| file.size)
        .collect();
    check_attachments(&sizes).ok()?;
    attachments.push(file);
    Some(())
}
