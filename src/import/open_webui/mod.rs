//! A chat of an Open WebUI export, or its bare `chat` object. Qwen Chat exports the same shape.

mod message;
mod qwen;

use std::collections::{BTreeMap, BTreeSet};

use super::{
    conversation::Foreign,
    reading::{Times, id_of, role_of, text_in},
    tree::{Node, Turns, linked, with_roles_first},
    unread::Layout,
};
use crate::{base::value::Value, chat::Role};

const CHAT: Layout = Layout {
    text: &[
        "/title",
        "/system",
        "/history",
        "/params",
        "/params/system",
        "/chat",
        "/chat/title",
        "/chat/system",
        "/chat/history",
        "/chat/params",
        "/chat/params/system",
    ],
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
        "template",
        "custom_params",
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

/// The chat's `list` repeats its active branch, and so has the messages and links that the history may have lost.
/// The list may also have messages that were deleted since, so only those that the history leads to are taken.
fn nodes_of<'a>(history: &'a Value, list: &[(&'a str, &'a Value)]) -> Vec<Node<'a>> {
    let mut nodes: Vec<_> = history.field("messages").fields().collect();
    let mut ids: BTreeSet<_> = nodes.iter().map(|(id, _)| *id).collect();
    let links = nodes.iter().map(|(_, node)| text_in(node, "parentId"));
    let mut wanted: BTreeSet<_> = links.chain([text_in(history, "currentId")]).collect();
    let (takes_all, own) = (nodes.is_empty(), nodes.len());
    for &(id, copy) in list.iter().rev() {
        if (takes_all || wanted.contains(id)) && ids.insert(id) {
            wanted.insert(text_in(copy, "parentId"));
            nodes.push((id, copy));
        }
    }
    nodes.get_mut(own..).unwrap_or_default().reverse();
    let pairs = list.iter().skip(1).zip(list);
    let before: BTreeMap<_, _> = pairs.map(|((id, _), (before, _))| (*id, *before)).collect();
    let mut nodes = linked(&nodes, "parentId", "childrenIds");
    for node in &mut nodes {
        if let Some(before) = before.get(node.id).filter(|before| ids.contains(*before))
            && node
                .parent
                .as_deref()
                .is_none_or(|parent| !ids.contains(parent))
        {
            node.parent = Some((*before).into());
        }
    }
    nodes
}

pub fn read(item: &Value, times: Times) -> Foreign {
    let (chat, mut turns) = (chat_of(item), Turns::default());
    let history = chat.field("history");
    let listed = chat.field("messages").items();
    let numbers: Vec<_> = (0..listed.len()).map(|at| format!("m{at}")).collect();
    let ids = listed
        .iter()
        .zip(&numbers)
        .map(|(copy, number)| copy.field("id").as_str().unwrap_or(number));
    let list: Vec<_> = ids.zip(listed).collect();
    let copies: BTreeMap<_, _> = list.iter().copied().collect();
    let nodes = nodes_of(history, &list);
    let mut head = id_of(history.field("currentId"));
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
