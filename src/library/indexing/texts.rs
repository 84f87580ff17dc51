//! What is searched of a message.

use std::rc::Rc;

use crate::{
    base::{
        Bytes,
        error::Result,
        value::{Value, json},
    },
    chat::Shown,
};

/// Only this many bytes at the start of an attachment are searched.
const MAX_INDEXED_BYTES: usize = 4 << 20;

/// The name of `recallTool`. Its calls and results are left out, or each search would find the last one.
const RECALL: &str = "recall";

/// A text that comes with a message.
pub struct ExtraText {
    /// The field in which a hit names it, which is `tool` or `attachment`, and that name.
    #[cfg_attr(
        not(feature = "search"),
        expect(dead_code, reason = "only a hit names it")
    )]
    pub source: (&'static str, Rc<str>),
    pub text: String,
}

pub fn is_searched(message: &Shown) -> bool {
    let is_recalled = matches!(message, Shown::Message(result) if result.is_transient()
        || (result.outcome.is_some() && result.details.get("name").as_str() == Some(RECALL)));
    matches!(message.role(), "user" | "assistant" | "tool") && !is_recalled
}

/// The values in the arguments of each call, and each attachment's name with its content if that is text.
pub async fn extra_texts(
    message: &Shown,
    content_of: &impl AsyncFn(&str) -> Result<Option<Bytes>>,
) -> Result<Vec<ExtraText>> {
    let (Shown::Message(message), mut texts) = (message, Vec::new()) else {
        return Ok(Vec::new());
    };
    for call in message.calls.iter().filter(|call| *call.name != *RECALL) {
        let mut text = String::new();
        add_values(
            &json::parse(&call.arguments).unwrap_or(call.arguments.clone().into()),
            &mut text,
        );
        texts.push(ExtraText {
            source: ("tool", call.name.clone()),
            text,
        });
    }
    for file in &message.attachments {
        let mut text = format!("{}\n", file.name);
        if file.media_type.starts_with("text/") {
            // An attachment that is damaged must not make every search fail.
            let content = content_of(&file.id).await.or_else(|error| {
                if crate::files::is_damage(&error) {
                    Ok(None)
                } else {
                    Err(error)
                }
            })?;
            text.extend(content.map(|content| {
                String::from_utf8_lossy(&content.slice(0..MAX_INDEXED_BYTES)).into_owned()
            }));
        }
        texts.push(ExtraText {
            source: ("attachment", file.name.clone()),
            text,
        });
    }
    Ok(texts)
}

/// Adds each string and number on a line. Keys are left out, since every call to the tool has them.
fn add_values(value: &Value, text: &mut String) {
    match value {
        Value::String(string) => text.extend([string, "\n"]),
        Value::Number(_) => text.extend([&json::stringify(value), "\n"]),
        _ => {
            let fields = value.fields().map(|(_, field)| field);
            fields
                .chain(value.items())
                .for_each(|inner| add_values(inner, text));
        }
    }
}
