//! A conversation of a ChatGPT export. Newer exports leave out `children`, so it goes by `parent`.

mod files;
mod markers;
mod tools;

use std::collections::{BTreeMap, BTreeSet};

pub use files::FileIndex;

use super::{
    conversation::{Foreign, Times, either, id_of, paragraphs, role_of, text_in},
    turn::ForeignTurn,
};
use crate::{base::value::Value, chat::Role, library::markdown::text::fenced};

/// The name under which o1's thinking is filed as a tool's result.
const THINKER: &str = "a8km123";

fn role_name(message: &Value) -> &str {
    text_in(message.field("author"), "role")
}

fn is_hidden(message: &Value) -> bool {
    let metadata = message.field("metadata");
    metadata
        .field("is_visually_hidden_from_conversation")
        .is_true()
}

/// The tool that it calls, if it is a call.
fn recipient(message: &Value) -> Option<&str> {
    let tool = Some(text_in(message, "recipient")).filter(|to| !matches!(*to, "" | "all"));
    tool.filter(|_| role_name(message) == "assistant")
}

fn is_result(message: &Value) -> bool {
    role_name(message) == "tool" && text_in(message.field("author"), "name") != THINKER
}

/// The text of its content, whatever the type. That of speech is its transcription.
fn words_of(message: &Value) -> String {
    let content = message.field("content");
    let parts = content.field("parts").items().iter();
    let parts = parts.map(|part| part.as_str().or(part.field("text").as_str()));
    paragraphs(parts.chain(["text", "result"].map(|key| content.field(key).as_str())))
}

pub fn read(conversation: &Value, times: Times, index: &FileIndex) -> Result<Foreign, String> {
    let mapping = conversation
        .field("mapping")
        .as_record()
        .ok_or("its mapping is not an object")?;
    let mut result_after = BTreeMap::new();
    for (id, node) in mapping
        .iter()
        .filter(|(_, node)| is_result(node.field("message")))
    {
        result_after
            .entry(text_in(node, "parent"))
            .or_insert((id, node.field("message")));
    }
    // A call takes the run of results below it, so that the two are always together.
    let (mut results, mut taken) = (BTreeMap::<&str, Vec<_>>::new(), BTreeSet::new());
    for (call, _) in mapping
        .iter()
        .filter(|(_, node)| recipient(node.field("message")).is_some())
    {
        let mut above = call;
        while let Some((id, result)) = result_after.remove(above) {
            results.entry(call).or_default().push(result);
            taken.insert(id);
            above = id;
        }
    }
    let mut turns = Vec::new();
    for (id, node) in mapping.iter() {
        let message = node.field("message");
        let parent = id_of(node.field("parent"));
        let mut turn = times.turn(
            id.into(),
            parent,
            Role::Assistant,
            message.field("create_time"),
        );
        turn.model = message.field("metadata").field("model_slug").text();
        match recipient(message) {
            _ if taken.contains(id) || message.is_nullish() => {}
            Some(tool) => tools::read_call(
                &mut turn,
                tool,
                message,
                &results.remove(id).unwrap_or_default(),
                index,
            ),
            None if is_hidden(message) => {}
            None if is_result(message) => tools::read_lone_result(&mut turn, message, index),
            None => read_message(&mut turn, message, index)
                .map_err(|problem| format!("a message cannot be read: {problem}"))?,
        }
        turns.push(turn);
    }
    let id = id_of(either(conversation, &["conversation_id", "id"]));
    index.add_generated(id.as_deref().unwrap_or_default(), &mut turns, times);
    Ok(Foreign {
        source: "chatgpt",
        id,
        title: conversation.field("title").text(),
        turns,
        head: id_of(conversation.field("current_node")),
        time: times.read(conversation.field("create_time")),
    })
}

fn read_message(turn: &mut ForeignTurn, message: &Value, index: &FileIndex) -> Result<(), String> {
    let (content, metadata) = (message.field("content"), message.field("metadata"));
    let (role, kind) = (
        role_of(message.field("author").field("role"))?,
        content.field("content_type"),
    );
    let words = words_of(message);
    let is_thinking = role == Role::Tool
        || text_in(message, "channel") == "analysis"
        || metadata.field("is_thinking_preamble_message").is_true();
    match (role, kind.as_str().unwrap_or_default()) {
        (Role::System | Role::Developer, _)
        | (
            _,
            "reasoning_recap" | "user_editable_context" | "model_editable_context" | "system_error",
        ) => return Ok(()),
        (_, "thoughts") => {
            for thought in content.field("thoughts").items() {
                turn.reasoning(
                    either(thought, &["content", "summary"])
                        .as_str()
                        .unwrap_or_default(),
                );
            }
        }
        _ if is_thinking => turn.reasoning(&words),
        (_, "code") if !words.is_empty() => {
            turn.role = role;
            turn.text(&fenced(
                &text_in(content, "language").replace("unknown", ""),
                &words,
            ));
        }
        (Role::Assistant, "text" | "multimodal_text") => {
            markers::add_answer(turn, &words, metadata)
        }
        (_, known) => {
            turn.role = role;
            turn.text(&words);
            if words.is_empty() && !matches!(known, "text" | "multimodal_text" | "code") {
                turn.lose_part(kind);
            }
        }
    }
    index.add_files(turn, message);
    if text_in(metadata.field("finish_details"), "type") == "max_tokens" {
        turn.cut_short();
    }
    Ok(())
}
