//! A conversation of a ChatGPT export. Newer exports leave out `children`, so it goes by `parent`.

mod files;
mod markers;
mod tools;

use std::collections::{BTreeMap, BTreeSet};

pub use files::FileIndex;

use super::{
    conversation::Foreign,
    reading::{Times, either, id_of, paragraphs, role_of, text_in},
    tree::{Turns, linked, with_roles_first},
    turn::ForeignTurn,
    unread::Layout,
};
use crate::{base::value::Value, chat::Role, library::markdown::text::fenced};

const CHAT: Layout = Layout {
    text: &["/title"],
    whole: &[
        "mapping",
        "moderation_results",
        "safe_urls",
        "blocked_urls",
        "owner",
    ],
};

const NODE: Layout = Layout {
    text: &[
        "/message",
        "/message/content",
        "/message/content/text",
        "/message/content/result",
        "/message/content/parts",
        "/message/content/parts/text",
        "/message/content/thoughts",
        "/message/content/thoughts/content",
    ],
    whole: &[
        "parent",
        "children",
        "metadata",
        "recipient",
        "channel",
        "language",
        "summary",
        "chunks",
        "title",
        "domain",
        "assets",
        "direction",
        "asset_pointer",
        "audio_asset_pointer",
        "frames_asset_pointers",
        "video_container_asset_pointer",
    ],
};

/// The name under which o1's thinking is filed as a tool's result.
const THINKER: &str = "a8km123";

fn role_in(message: &Value) -> Result<Role, String> {
    role_of(message.field("author").field("role"))
}

fn kind_of(message: &Value) -> &str {
    text_in(message.field("content"), "content_type")
}

/// Whether only the model saw the message, or it is a label such as "Thought for 9 seconds".
fn is_unseen(message: &Value) -> bool {
    const KINDS: [&str; 4] = [
        "reasoning_recap",
        "user_editable_context",
        "model_editable_context",
        "system_error",
    ];
    is_hidden(message)
        || KINDS.contains(&kind_of(message))
        || matches!(role_in(message), Ok(Role::System | Role::Developer))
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
    tool.filter(|_| role_in(message) == Ok(Role::Assistant))
}

fn is_result(message: &Value) -> bool {
    role_in(message) == Ok(Role::Tool) && text_in(message.field("author"), "name") != THINKER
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
    let nodes = linked(&mapping.iter().collect::<Vec<_>>(), "parent", "children");
    let nodes = with_roles_first(nodes, |node| {
        let message = node.field("message");
        !message.is_nullish() && role_in(message).is_err()
    });
    let mut result_after = BTreeMap::new();
    for node in nodes
        .iter()
        .filter(|node| is_result(node.given.field("message")))
    {
        result_after.entry(node.parent.as_deref()).or_insert(node);
    }
    // A call takes the run of results below it, so that the two are always together.
    let (mut results, mut taken) = (BTreeMap::<&str, Vec<_>>::new(), BTreeSet::new());
    for call in nodes
        .iter()
        .filter(|node| recipient(node.given.field("message")).is_some())
    {
        let mut above = call.id;
        while let Some(result) = result_after.remove(&Some(above)) {
            results.entry(call.id).or_default().push(result.given);
            taken.insert(result.id);
            above = result.id;
        }
    }
    let mut turns = Turns::default();
    for node in &nodes {
        let message = node.given.field("message");
        let is_said = message.as_record().is_some() && !is_unseen(message);
        let role = match role_in(message) {
            role @ (Ok(Role::User) | Err(_)) if is_said => role,
            _ => Ok(Role::Assistant),
        };
        let place = (node.id.into(), node.parent.clone());
        let mut turn = turns.begin(place, role, message.field("create_time"), times);
        turn.model = message.field("metadata").field("model_slug").text();
        match recipient(message) {
            _ if taken.contains(node.id) => {}
            Some(tool) => {
                let results = results.remove(node.id).unwrap_or_default();
                let messages: Vec<_> = results
                    .iter()
                    .map(|result| result.field("message"))
                    .collect();
                tools::read_call(&mut turn, tool, message, &messages, index);
                if !turn.is_empty() {
                    let is_shown =
                        |result: &&Value| tools::shown_text(result.field("message")).is_some();
                    let read = results.into_iter().filter(is_shown).chain([node.given]);
                    read.for_each(|given| turn.account_for(given, &NODE));
                }
            }
            None if is_unseen(message) => {}
            None if is_result(message) => tools::read_lone_result(&mut turn, message, index),
            None => {
                if is_said {
                    read_message(&mut turn, message, index);
                }
                turn.account_for(node.given, &NODE);
            }
        }
        turns.push(turn);
    }
    let id = id_of(either(conversation, &["conversation_id", "id"]));
    index.add_generated(id.as_deref().unwrap_or_default(), &mut turns.list, times);
    Ok(Foreign {
        source: "chatgpt",
        id,
        title: conversation.field("title").text(),
        turns,
        head: id_of(conversation.field("current_node")),
        time: times.read(conversation.field("create_time")),
        lost: CHAT.loss_in(conversation),
        ..Foreign::default()
    })
}

fn read_message(turn: &mut ForeignTurn, message: &Value, index: &FileIndex) {
    let (content, metadata) = (message.field("content"), message.field("metadata"));
    let words = words_of(message);
    let is_thinking = role_in(message) == Ok(Role::Tool)
        || text_in(message, "channel") == "analysis"
        || metadata.field("is_thinking_preamble_message").is_true();
    match (turn.role, kind_of(message)) {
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
            turn.text(&fenced(
                &text_in(content, "language").replace("unknown", ""),
                &words,
            ));
        }
        (Role::Assistant, "text" | "multimodal_text") => {
            markers::add_answer(turn, &words, metadata)
        }
        (_, known) => {
            turn.text(&words);
            if words.is_empty() && !matches!(known, "text" | "multimodal_text" | "code") {
                turn.lose_part(content.field("content_type"));
            }
        }
    }
    index.add_files(turn, message);
    if text_in(metadata.field("finish_details"), "type") == "max_tokens" {
        turn.cut_short();
    }
}
