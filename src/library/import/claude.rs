//! A conversation of a Claude export: a tree in newer exports, and a list in older ones.

use std::{collections::BTreeSet, rc::Rc};

use super::conversation::{Foreign, Node, message, paragraphs};
use crate::{
    base::value::{Value, json},
    library::{Library, one_line},
    model::Call,
    service::chat::{Attachment, Message, Outcome, Role},
};

pub fn read(conversation: &Value, library: &Library) -> Result<Foreign, String> {
    let Value::Array(listed) = conversation.field("chat_messages") else {
        return Err("its chat_messages are not a list".to_owned());
    };
    let mut nodes: Vec<Node> = Vec::new();
    for (at, given) in listed.iter().enumerate() {
        let id = given
            .field("uuid")
            .text()
            .unwrap_or_else(|| at.to_string().into());
        let messages = read_messages(&id, given, library.time_of(given.field("created_at")));
        nodes.push(Node {
            parent: given
                .field("parent_message_uuid")
                .text()
                .or(nodes.last().map(|last| last.id.clone())),
            messages: messages.map_err(|problem| format!("message {} {problem}", at + 1))?,
            id,
        });
    }
    Ok(Foreign {
        source: "claude",
        id: conversation.field("uuid").text(),
        title: conversation.field("name").text(),
        nodes,
        head: conversation.field("current_leaf_message_uuid").text(),
        time: library
            .time_of(conversation.field("created_at"))
            .unwrap_or(library.runtime.now()),
    })
}

/// An export has only the names of images and other files that gave no text.
fn files_left_out(given: &Value) -> String {
    let names = |key| {
        let files = given.field(key).items().iter();
        files.filter_map(|file| file.field("file_name").as_str())
    };
    let attached: BTreeSet<_> = names("attachments").collect();
    let left_out = names("files").filter(|name| !attached.contains(name));
    left_out
        .map(|name| format!("[{name}]"))
        .collect::<Vec<_>>()
        .join(" ")
}

/// One of Claude's messages holds a whole turn: thinking, text, calls and their results.
fn read_messages(id: &str, given: &Value, time: Option<f64>) -> Result<Vec<Message>, String> {
    let role = match given.field("sender").as_str() {
        Some("human") => Role::User,
        Some("assistant") => Role::Assistant,
        _ => {
            return Err(format!(
                "has the unknown sender {}",
                one_line(&json::stringify(given.field("sender")), 40)
            ));
        }
    };
    let mut messages: Vec<Message> = Vec::new();
    let mut last_call: Rc<str> = id.into();
    for (at, part) in given.field("content").items().iter().enumerate() {
        let open = messages.last_mut().filter(|last| last.role == role);
        let text = |key| part.field(key).text();
        match (part.field("type").as_str().unwrap_or_default(), open) {
            ("thinking", _) => messages.extend(
                text("thinking")
                    .or(text("text"))
                    .map(|text| message(Role::Reasoning, &text, time)),
            ),
            ("tool_use", open) => {
                last_call = text("id").unwrap_or_else(|| format!("{id}-{at}").into());
                let made = Call::new(
                    &last_call,
                    &text("name").unwrap_or_default(),
                    json::stringify(part.field("input")).into(),
                );
                match open {
                    Some(open) => open.calls.push(made),
                    None => messages.push(Message {
                        calls: vec![made],
                        ..message(role, "", time)
                    }),
                }
            }
            ("tool_result", _) => {
                let content = part.field("content");
                let words = paragraphs(
                    content
                        .items()
                        .iter()
                        .map(|part| part.field("text").as_str())
                        .chain([content.as_str()]),
                );
                let outcome = part.field("is_error").is_true().then_some(Outcome::Error);
                messages.push(
                    message(Role::Tool, &words, time)
                        .answering(text("tool_use_id").unwrap_or(last_call.clone()), outcome),
                );
            }
            (_, Some(open)) => {
                open.content = paragraphs([Some(&*open.content), text("text").as_deref()]).into()
            }
            (_, None) => messages.extend(text("text").map(|text| message(role, &text, time))),
        }
    }
    if !messages.iter().any(|message| message.role == role) {
        let text = given.field("text").as_str().unwrap_or_default();
        messages.push(message(role, text, time));
    }
    let extracted = |file: &Value| {
        // Text taken from a PDF may have these, and an attachment may not.
        let text = file.field("extracted_content").text()?.replace('\0', "");
        Some(Attachment::new(
            &file
                .field("file_name")
                .text()
                .unwrap_or("pasted.txt".into()),
            Rc::new(text.into_bytes()),
        ))
    };
    let attachments = given
        .field("attachments")
        .items()
        .iter()
        .filter_map(extracted)
        .collect::<Result<_, _>>();
    if let Some(last) = messages.iter_mut().rfind(|message| message.role == role) {
        last.content = paragraphs([Some(&*last.content), Some(&files_left_out(given))]).into();
        last.attachments = attachments.map_err(|error| format!("cannot be read: {error}"))?;
    }
    messages.retain(|message| {
        message.role != role
            || !(message.content.is_empty()
                && message.calls.is_empty()
                && message.attachments.is_empty())
    });
    Ok(messages)
}
