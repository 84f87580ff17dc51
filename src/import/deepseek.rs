//! A conversation of a DeepSeek export: a mapping as ChatGPT's, whose messages are lists of fragments.

use super::{
    conversation::{Foreign, Times, either, id_of, text_in},
    turn::{ForeignTurn, NOT_IN_EXPORT},
};
use crate::{base::value::Value, chat::Role, library::markdown::text::citation};

pub fn is_own(conversation: &Value) -> bool {
    let mut nodes = conversation.field("mapping").fields();
    nodes.any(|(_, node)| !node.field("message").field("fragments").is_undefined())
}

pub fn read(conversation: &Value, times: Times) -> Foreign {
    let turn = |(id, node): (&str, &Value)| {
        let message = node.field("message");
        let mut turn = times.turn(
            id.into(),
            id_of(node.field("parent")),
            Role::Assistant,
            message.field("inserted_at"),
        );
        turn.model = message.field("model").text();
        read_message(&mut turn, message);
        turn
    };
    Foreign {
        source: "deepseek",
        id: id_of(conversation.field("id")),
        title: conversation.field("title").text(),
        turns: conversation.field("mapping").fields().map(turn).collect(),
        head: None,
        time: times.read(conversation.field("inserted_at")),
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
            "REQUEST" => {
                turn.role = Role::User;
                turn.text(text);
            }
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
