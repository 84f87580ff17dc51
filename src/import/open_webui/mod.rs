//! A chat of an Open WebUI export, or its bare `chat` object. Qwen Chat exports the same shape.

mod message;
mod qwen;

use std::collections::BTreeMap;

use super::{
    conversation::Foreign,
    reading::{Times, id_of, role_of, text_in},
    tree::{Node, Turns, linked, with_roles_first},
    unread::Layout,
};
use crate::{base::value::Value, chat::Role};

const CHAT: Layout = Layout {
    text: &["chat", "history", "title", "params", "system"],
    whole: &[
        "messages",
        "meta",
        "tags",
        "files",
        "summary",
        "tasks",
        "variables",
        "options",
        "stop",
    ],
};

fn chat_of(item: &Value) -> &Value {
    Some(item.field("chat"))
        .filter(|chat| !chat.is_nullish())
        .unwrap_or(item)
}

pub fn is_own(item: &Value) -> bool {
    let history = chat_of(item).field("history");
    history.field("messages").as_record().is_some()
        || !item.field("chat").field("messages").is_blank()
}

/// A message without a role gets the one that Open WebUI gives it when it opens the chat.
fn role_in(node: &Node, turns: &Turns) -> Result<Role, String> {
    let has = |key| !node.given.field(key).is_blank();
    let by_fields = match ["model", "usage", "done", "output"].into_iter().any(has) {
        true => Role::Assistant,
        false => Role::User,
    };
    match has("role") {
        true => role_of(node.given.field("role")),
        false => Ok(turns
            .role_after(node.parent.as_deref())
            .unwrap_or(by_fields)),
    }
}

pub fn read(item: &Value, times: Times) -> Foreign {
    let (chat, mut turns) = (chat_of(item), Turns::default());
    let history = chat.field("history");
    let mut nodes: Vec<_> = history.field("messages").fields().collect();
    // The chat's list repeats its active branch, and so may have what the history has lost.
    let listed = chat.field("messages").items();
    let numbers: Vec<_> = (0..listed.len()).map(|at| format!("m{at}")).collect();
    let copies =
        listed
            .iter()
            .zip(&numbers)
            .filter_map(|(copy, number)| match text_in(copy, "id") {
                "" => nodes.is_empty().then_some((number.as_str(), copy)),
                id => Some((id, copy)),
            });
    let copies: Vec<_> = copies.collect();
    let in_history: BTreeMap<_, _> = nodes.iter().copied().collect();
    nodes.extend(copies.iter().filter(|(id, _)| !in_history.contains_key(id)));
    let copies: BTreeMap<_, _> = copies.into_iter().collect();

    let mut head = id_of(history.field("currentId"));
    let mut nodes = linked(&nodes, "parentId", "childrenIds");
    // A chat from before there were branches has only the list, without links.
    let mut before = None;
    for node in nodes.iter_mut().filter(|_| in_history.is_empty()) {
        let previous = before.replace(node.id.into());
        if node.parent.as_deref() == Some("") {
            node.parent = previous;
        }
    }
    for node in with_roles_first(nodes, |message| message.field("role").is_blank()) {
        let (role, given) = (role_in(&node, &turns), node.given);
        let mut turn = turns.begin(
            (node.id.into(), node.parent),
            role,
            given.field("timestamp"),
            times,
        );
        turn.model = given.field("model").text();
        message::read(&mut turn, given);
        if let Some(copy) = copies
            .get(node.id)
            .filter(|_| turn.is_empty() && turn.lost.is_empty())
        {
            message::read(&mut turn, copy);
        }
        turn.account_for(given, &message::LAYOUT);
        if given.field("role").is_blank() && turn.is_empty() {
            // A failed update leaves such a node behind. It is no question, and no place to open the chat.
            turn.role = Role::Assistant;
            head.take_if(|head| *head == turn.id);
        }
        turns.push(turn);
    }
    Foreign {
        source: "open-webui",
        id: id_of(item.field("id")),
        title: item.field("title").text().or(chat.field("title").text()),
        prompt: chat
            .field("params")
            .field("system")
            .text()
            .or(chat.field("system").text()),
        head: head.and_then(|head| turns.last_below(&head)),
        turns,
        time: times
            .read(item.field("created_at"))
            .or(times.read(chat.field("timestamp"))),
        lost: CHAT.loss_in(item),
        ..Foreign::default()
    }
}
