//! A chat that LibreChat exported as JSON, with its messages flat or nested.

mod nested;

use std::rc::Rc;

pub use nested::unnested;

use super::{
    conversation::Foreign,
    reading::{Times, either, id_of, text_in},
    tree::{Turns, link_of},
    turn::{ForeignTurn, NOT_IN_EXPORT, output_text},
    unread::Layout,
};
use crate::{
    base::value::Value,
    chat::{Outcome, Role, one_line},
};

const CHAT: Layout = Layout {
    text: &["/title", "/options", "/options/promptPrefix"],
    whole: &[
        "title",
        "messages",
        "messagesTree",
        "greeting",
        "spec",
        "tags",
        "examples",
        "stop",
    ],
};

const MESSAGE: Layout = Layout {
    text: &[
        "/text",
        "/content",
        "/content/text",
        "/content/text/value",
        "/content/think",
        "/content/think/value",
        "/content/tool_call",
        "/content/tool_call/function",
    ],
    whole: &[
        "args",
        "arguments",
        "output",
        "error",
        "files",
        "attachments",
        "annotations",
        "feedback",
        "summary",
        "user",
        "metadata",
    ],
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

pub fn read(chat: &Value, times: Times) -> Foreign {
    let (mut turns, mut path) = (Turns::default(), Vec::<Rc<str>>::new());
    for item in listed(chat) {
        let (level, message) = nested::level_of(item);
        let role = match message.field("isCreatedByUser") {
            Value::Bool(true) => Ok(Role::User),
            Value::Bool(false) => Ok(Role::Assistant),
            _ => Err("it has no isCreatedByUser of true or false".to_owned()),
        };
        let id = id_of(message.field("messageId"))
            .unwrap_or_else(|| format!("m{}", turns.list.len()).into());
        path.truncate(level);
        let parent = path
            .last()
            .cloned()
            .or_else(|| match message.field("parentMessageId") {
                Value::Undefined => turns.last_id(),
                link => link_of(link),
            });
        path.push(id.clone());
        let mut turn = turns.begin((id, parent), role, message.field("createdAt"), times);
        turn.model = message
            .field("model")
            .text()
            .or(chat.field("options").field("model").text());
        read_message(&mut turn, message);
        turn.account_for(message, &MESSAGE);
        turns.push(turn);
    }
    Foreign {
        source: "librechat",
        id: id_of(chat.field("conversationId")),
        title: chat.field("title").text(),
        prompt: chat.field("options").field("promptPrefix").text(),
        time: turns.list.iter().find_map(|turn| turn.time),
        turns,
        lost: CHAT.loss_in(chat),
        ..Foreign::default()
    }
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
    if !turn.has_own_text() {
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
