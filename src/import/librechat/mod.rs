//! A chat that LibreChat exported as JSON, with its messages flat or nested.

use std::rc::Rc;

use super::{
    conversation::{Foreign, Times, either, id_of, text_in},
    turn::{ForeignTurn, NOT_IN_EXPORT, output_text},
};
use crate::{
    base::value::Value,
    chat::{Outcome, Role, one_line},
};

fn listed(chat: &Value) -> &[Value] {
    let lists = ["messagesTree", "messages"].map(|key| chat.field(key).items());
    lists
        .into_iter()
        .find(|list| !list.is_empty())
        .unwrap_or_default()
}

pub fn is_own(chat: &Value) -> bool {
    listed(chat)
        .iter()
        .any(|message| !message.field("isCreatedByUser").is_undefined())
}

pub fn read(chat: &Value, times: Times) -> Result<Foreign, String> {
    let mut turns: Vec<ForeignTurn> = Vec::new();
    let mut waiting: Vec<(Option<Rc<str>>, _)> = listed(chat)
        .iter()
        .rev()
        .map(|message| (None, message))
        .collect();
    while let Some((holder, message)) = waiting.pop() {
        let role = match message.field("isCreatedByUser") {
            Value::Bool(true) => Role::User,
            Value::Bool(false) => Role::Assistant,
            _ => {
                return Err(format!(
                    "message {} has no isCreatedByUser of true or false",
                    turns.len() + 1
                ));
            }
        };
        let id =
            id_of(message.field("messageId")).unwrap_or_else(|| format!("m{}", turns.len()).into());
        let parent = holder.or_else(|| match message.field("parentMessageId") {
            Value::Undefined => turns.last().map(|last| last.id.clone()),
            parent => id_of(parent),
        });
        let children = message.field("children").items().iter().rev();
        waiting.extend(children.map(|child| (Some(id.clone()), child)));
        let mut turn = times.turn(id, parent, role, message.field("createdAt"));
        turn.model = message
            .field("model")
            .text()
            .or(chat.field("options").field("model").text());
        read_message(&mut turn, message);
        turns.push(turn);
    }
    let foreign = Foreign {
        source: "librechat",
        id: id_of(chat.field("conversationId")),
        title: chat.field("title").text(),
        time: turns.iter().find_map(|turn| turn.time),
        turns,
        head: None,
    };
    Ok(foreign.with_prompt(chat.field("options").field("promptPrefix")))
}

fn read_message(turn: &mut ForeignTurn, message: &Value) {
    let failure = |text: &str| format!("a reply that failed is left out: {}", one_line(text, 100));
    if message.field("error").is_true() && turn.role == Role::Assistant {
        return turn.lose(failure(text_in(message, "text")));
    }
    for part in message.field("content").items() {
        let kind = text_in(part, "type");
        let given = part.field(kind);
        let text = given.as_str().unwrap_or(text_in(given, "value"));
        match kind {
            "text" => turn.text(text),
            "think" => turn.reasoning(text),
            "tool_call" => {
                // The Assistants endpoint keeps the call under `function`.
                let call = Some(given.field("function"))
                    .filter(|it| !it.is_nullish())
                    .unwrap_or(given);
                let (input, output) = (either(call, &["args", "arguments"]), call.field("output"));
                turn.call(
                    text_in(call, "name"),
                    input,
                    &output_text(output),
                    output.is_nullish().then_some(Outcome::Unknown),
                );
            }
            "error" => turn.lose(failure(text)),
            _ => turn.lose_part(part.field("type")),
        }
    }
    if turn.is_empty() {
        turn.text(text_in(message, "text"));
    }
    if message.field("unfinished").is_true() {
        turn.cut_short();
    }
    for file in ["files", "attachments"]
        .iter()
        .flat_map(|key| message.field(key).items())
    {
        turn.missing_file(
            file.field("filename").as_str().unwrap_or("file"),
            NOT_IN_EXPORT,
        );
    }
}
