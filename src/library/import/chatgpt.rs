//! A conversation of a ChatGPT export. Newer exports leave out `children`, so it goes by `parent`.

use super::conversation::{Foreign, Node, message, paragraphs};
use crate::{
    chat::{Message, Role},
    value::Value,
};

fn milliseconds(seconds: &Value) -> Option<f64> {
    seconds
        .number()
        .filter(|seconds| *seconds > 0.0)
        .map(|seconds| seconds * 1000.0)
}

pub fn read(conversation: &Value, now: f64) -> Result<Foreign, String> {
    let mapping = conversation
        .field("mapping")
        .as_record()
        .ok_or("its mapping is not an object")?;
    let node = |(id, node): (&str, &Value)| Node {
        id: id.into(),
        parent: node.field("parent").text(),
        messages: Vec::from_iter(read_message(id, node.field("message"))),
    };
    Ok(Foreign {
        source: "chatgpt",
        id: conversation
            .field("conversation_id")
            .text()
            .or(conversation.field("id").text()),
        title: conversation.field("title").text(),
        nodes: mapping.iter().map(node).collect(),
        head: conversation.field("current_node").text(),
        time: milliseconds(conversation.field("create_time")).map_or(now, f64::round),
    })
}

/// `None` for what ChatGPT itself does not show.
fn read_message(id: &str, given: &Value) -> Option<Message> {
    let role = Role::named(given.field("author").field("role"))
        .filter(|role| matches!(role, Role::User | Role::Assistant | Role::Tool))?;
    let content = given.field("content");
    let (role, text) = match content.field("content_type").as_str().unwrap_or_default() {
        _ if given
            .field("metadata")
            .field("is_visually_hidden_from_conversation")
            .is_true() =>
        {
            return None;
        }
        "reasoning_recap" | "user_editable_context" | "model_editable_context" => return None,
        "thoughts" => {
            let words = |thought| {
                Value::field(thought, "content")
                    .as_str()
                    .filter(|text| !text.is_empty())
                    .or(thought.field("summary").as_str())
            };
            (
                Role::Reasoning,
                paragraphs(content.field("thoughts").items().iter().map(words)),
            )
        }
        "code" => {
            let language = content
                .field("language")
                .as_str()
                .filter(|language| *language != "unknown");
            (
                role,
                format!(
                    "```{}\n{}\n```",
                    language.unwrap_or_default(),
                    content.field("text").text()?
                ),
            )
        }
        _ => {
            let parts = content.field("parts").items().iter().map(words_of);
            (
                role,
                paragraphs(parts.chain(["text", "result"].map(|key| content.field(key).as_str()))),
            )
        }
    };
    let call_id = (role == Role::Tool).then(|| id.into());
    (!text.is_empty()).then(|| Message {
        call_id,
        ..message(role, &text, milliseconds(given.field("create_time")))
    })
}

/// An image is only a pointer to a file of the export, which is not imported.
fn words_of(part: &Value) -> Option<&str> {
    let is_image = part.field("content_type").as_str() == Some("image_asset_pointer");
    part.as_str()
        .or(part.field("text").as_str())
        .or(is_image.then_some("[image]"))
}
