//! A conversation of a ChatGPT export. Newer exports leave out `children`, so it goes by `parent`.

use super::conversation::{Foreign, Node, message, milliseconds, paragraphs, unknown_role};
use crate::{
    base::value::Value,
    service::chat::{Message, Role},
};

fn time_of(item: &Value) -> Option<f64> {
    let time = item.field("create_time").number();
    time.filter(|time| *time > 0.0).map(milliseconds)
}

pub fn read(conversation: &Value, now: f64) -> Result<Foreign, String> {
    let mapping = conversation
        .field("mapping")
        .as_record()
        .ok_or("its mapping is not an object")?;
    let node = |(id, node): (&str, &Value)| {
        let message = read_message(id, node.field("message"))
            .map_err(|problem| format!("a message cannot be read: {problem}"))?;
        Ok(Node {
            id: id.into(),
            parent: node.field("parent").text(),
            messages: Vec::from_iter(message),
        })
    };
    Ok(Foreign {
        source: "chatgpt",
        id: conversation
            .field("conversation_id")
            .text()
            .or(conversation.field("id").text()),
        title: conversation.field("title").text(),
        nodes: mapping.iter().map(node).collect::<Result<_, String>>()?,
        head: conversation.field("current_node").text(),
        time: time_of(conversation).map_or(now, f64::round),
    })
}

/// `None` for what ChatGPT itself does not show.
fn read_message(id: &str, given: &Value) -> Result<Option<Message>, String> {
    let (author, content) = (given.field("author").field("role"), given.field("content"));
    let is_hidden = given
        .field("metadata")
        .field("is_visually_hidden_from_conversation")
        .is_true();
    let Some(text) = text_of(content).filter(|text| !is_hidden && !text.is_empty()) else {
        return Ok(None);
    };
    let role = match Role::named(author).ok_or_else(|| unknown_role(author))? {
        Role::System | Role::Developer => return Ok(None),
        _ if content.field("content_type").as_str() == Some("thoughts") => Role::Reasoning,
        role => role,
    };
    Ok(Some(Message {
        call_id: (role == Role::Tool).then(|| id.into()),
        ..message(role, &text, time_of(given))
    }))
}

fn text_of(content: &Value) -> Option<String> {
    Some(
        match content.field("content_type").as_str().unwrap_or_default() {
            "reasoning_recap" | "user_editable_context" | "model_editable_context" => return None,
            "thoughts" => {
                let words = |thought| {
                    Value::field(thought, "content")
                        .as_str()
                        .filter(|text| !text.is_empty())
                        .or(thought.field("summary").as_str())
                };
                paragraphs(content.field("thoughts").items().iter().map(words))
            }
            "code" => {
                let language = content
                    .field("language")
                    .as_str()
                    .filter(|language| *language != "unknown");
                format!(
                    "```{}\n{}\n```",
                    language.unwrap_or_default(),
                    content.field("text").text()?
                )
            }
            _ => {
                let parts = content.field("parts").items().iter().map(words_of);
                paragraphs(parts.chain(["text", "result"].map(|key| content.field(key).as_str())))
            }
        },
    )
}

/// An image is only a pointer to a file of the export, which is not imported.
fn words_of(part: &Value) -> Option<&str> {
    let is_image = part.field("content_type").as_str() == Some("image_asset_pointer");
    part.as_str()
        .or(part.field("text").as_str())
        .or(is_image.then_some("[image]"))
}
