//! A conversation of a DeepSeek export, whose messages are lists of fragments. Up to version 2 they are in a
//! mapping as ChatGPT's, and from version 3 in a list.

use super::{
    conversation::Foreign,
    reading::{Times, either, id_of, role_of, text_in},
    tree::{Turns, link_of, linked},
    turn::{ForeignTurn, NOT_IN_EXPORT},
    unread::Layout,
};
use crate::{base::value::Value, chat::Role, library::markdown::text::citation};

const CHAT: Layout = Layout {
    text: &["/title"],
    whole: &["mapping", "messages"],
};

const NODE: Layout = Layout {
    text: &[
        "/fragments",
        "/fragments/content",
        "/message",
        "/message/fragments",
        "/message/fragments/content",
    ],
    whole: &[
        "parent",
        "children",
        "results",
        "queries",
        "references",
        "files",
        "feedback",
    ],
};

pub fn is_own(conversation: &Value) -> bool {
    let nodes = conversation.field("mapping").fields();
    let mapped = nodes.map(|(_, node)| node.field("message"));
    let mut messages = mapped.chain(conversation.field("messages").items());
    messages.any(|message| !message.field("fragments").is_undefined())
}

/// A mapping's messages have no role but that of their fragments.
fn role_in(message: &Value) -> Role {
    let mut fragments = message.field("fragments").items().iter();
    match fragments.any(|fragment| text_in(fragment, "type") == "REQUEST") {
        true => Role::User,
        false => role_of(message.field("role")).unwrap_or(Role::Assistant),
    }
}

pub fn read(conversation: &Value, times: Times) -> Foreign {
    let nodes: Vec<_> = conversation.field("mapping").fields().collect();
    let mapped = linked(&nodes, "parent", "children").into_iter();
    let mapped = mapped.map(|node| {
        (
            (node.id.into(), node.parent),
            node.given.field("message"),
            node.given,
        )
    });
    let listed = conversation.field("messages").items().iter().enumerate();
    let listed = listed.map(|(at, message)| {
        let id = id_of(message.field("id")).unwrap_or_else(|| format!("m{at}").into());
        ((id, link_of(message.field("parent_id"))), message, message)
    });
    let mut turns = Turns::default();
    for (place, message, node) in mapped.chain(listed) {
        let mut turn = turns.begin(
            place,
            Ok(role_in(message)),
            message.field("inserted_at"),
            times,
        );
        turn.model = message.field("model").text();
        read_message(&mut turn, message);
        turn.account_for(node, &NODE);
        turns.push(turn);
    }
    Foreign {
        source: "deepseek",
        id: id_of(conversation.field("id")),
        title: conversation.field("title").text(),
        turns,
        head: id_of(conversation.field("current_message_id")),
        time: times.read(conversation.field("inserted_at")),
        lost: CHAT.loss_in(conversation),
        ..Foreign::default()
    }
}

fn read_message(turn: &mut ForeignTurn, message: &Value) {
    let fragments = message.field("fragments").items();
    let pages: Vec<_> = fragments
        .iter()
        .flat_map(|fragment| fragment.field("results").items())
        .collect();
    for fragment in fragments {
        let text = text_in(fragment, "content");
        match text_in(fragment, "type") {
            "REQUEST" => turn.text(text),
            "THINK" => turn.reasoning(text),
            "RESPONSE" => read_answer(turn, text, &pages),
            "SEARCH" | "FILE" => {}
            _ => turn.lose_part(fragment.field("type")),
        }
    }
    for file in fragments
        .iter()
        .chain([message])
        .flat_map(|holder| holder.field("files").items())
    {
        turn.missing_file(
            either(file, &["file_name", "name"])
                .as_str()
                .unwrap_or("file"),
            NOT_IN_EXPORT,
        );
    }
}

fn read_answer(turn: &mut ForeignTurn, text: &str, pages: &[&Value]) {
    const MARK: &str = "[citation:";
    let mut pieces = text.split(MARK);
    let (mut shown, mut cited) = (pieces.next().unwrap_or_default().to_owned(), Vec::new());
    for piece in pieces {
        let marker = piece.split_once(']');
        let Some((number, rest)) =
            marker.and_then(|(number, rest)| Some((number.trim().parse().ok()?, rest)))
        else {
            shown.extend([MARK, piece]);
            continue;
        };
        match pages
            .iter()
            .find(|page| page.field("cite_index").count() == Some(number))
        {
            Some(page) => {
                let (url, title) = (page.field("url").as_str(), page.field("title").as_str());
                shown.truncate(shown.trim_end_matches(' ').len());
                shown.extend([" ", &citation(url, title)]);
                cited.push((url, title));
            }
            None => turn.lose(format!("the source of a citation {NOT_IN_EXPORT}")),
        }
        shown += rest;
    }
    turn.say(Role::Assistant, &shown);
    cited
        .into_iter()
        .for_each(|(url, title)| turn.source(url, title));
}
