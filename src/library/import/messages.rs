//! A list of messages as OpenAI's chat API takes them.

use std::rc::Rc;

use base64::{Engine, engine::general_purpose::STANDARD};

use super::conversation::{Foreign, Node, message, milliseconds, paragraphs, unknown_role};
use crate::{
    base::value::{Value, json},
    library::{Library, one_line},
    model::{Call, check_call_count},
    service::chat::{Attachment, Message, Role},
};

/// A list is held whole, in several forms at once, and wasm memory never shrinks.
pub const MAX_LIST_BYTES: usize = 64 << 20;
pub const MAX_LIST_MESSAGES: usize = 250_000;

/// The field of a call from before calls had ids. It serves as the id too.
const OLDER_CALL: &str = "function_call";

#[derive(Default)]
pub struct MessageList {
    nodes: Vec<Node>,
    bytes: usize,
    /// The first. A conversation with a hole in it is not imported.
    problem: Option<String>,
}

impl MessageList {
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty() && self.problem.is_none()
    }

    /// Counts the bytes that a message took in the file.
    pub fn weigh(&mut self, bytes: usize) {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > MAX_LIST_BYTES {
            self.give_up(format!("it is larger than {MAX_LIST_BYTES} bytes"));
        }
    }

    pub fn add(&mut self, given: Result<&Value, String>, library: &Library) {
        let at = self.nodes.len();
        if at >= MAX_LIST_MESSAGES {
            self.give_up(format!("it has more than {MAX_LIST_MESSAGES} messages"));
        }
        if self.problem.is_some() {
            return;
        }
        match given.and_then(|given| read_messages(given, library)) {
            Ok(messages) => self.nodes.push(Node {
                id: format!("m{at}").into(),
                parent: self.nodes.last().map(|last| last.id.clone()),
                messages,
            }),
            Err(problem) => self.give_up(format!("message {} cannot be read: {problem}", at + 1)),
        }
    }

    fn give_up(&mut self, problem: String) {
        self.problem.get_or_insert(problem);
        self.nodes = Vec::new();
    }

    pub fn finish(self, title: &Value, now: f64) -> Result<Foreign, String> {
        let head = self.nodes.last().map(|last| last.id.clone());
        self.problem.map_or(
            Ok(Foreign {
                source: "messages",
                id: None,
                title: title.text(),
                nodes: self.nodes,
                head,
                time: now,
            }),
            Err,
        )
    }
}

fn read_messages(given: &Value, library: &Library) -> Result<Vec<Message>, String> {
    let is_older_result = given.field("role").as_str() == Some("function");
    let role = Role::named(given.field("role"))
        .or(is_older_result.then_some(Role::Tool))
        .ok_or_else(|| unknown_role(given.field("role")))?;
    let time = ["createdAt", "created_at", "timestamp"]
        .iter()
        .find_map(|key| library.time_of(given.field(key)));
    let time = time.map(milliseconds);
    let content = given.field("content");
    if !matches!(
        content,
        Value::Undefined | Value::Null | Value::String(_) | Value::Array(_)
    ) {
        return Err("its content is not text or a list of parts".to_owned());
    }
    if content.is_nullish() && !given.field("parts").is_nullish() {
        return Err("it has parts in place of content, so it is not in OpenAI's format".to_owned());
    }
    let (mut texts, mut attachments) = (
        vec![content.as_str(), given.field("refusal").as_str()],
        Vec::new(),
    );
    for part in content.items() {
        let url = part
            .field("image_url")
            .field("url")
            .as_str()
            .or(part.field("image_url").as_str());
        match url
            .filter(|url| url.starts_with("data:"))
            .and_then(|url| url.split_once(";base64,"))
        {
            Some((_, data)) => {
                let image = STANDARD
                    .decode(data)
                    .map_err(|_| "an image is not valid base64")?;
                attachments.push(
                    Attachment::new("image", Rc::new(image)).map_err(|error| error.to_string())?,
                );
            }
            // A remote image is never fetched.
            None => texts.push(Some(url.map_or_else(|| words_of(part), Ok)?)),
        }
    }
    let calls = read_calls(given)?;
    let reasoning = given
        .field("reasoning_content")
        .text()
        .map(|text| message(Role::Reasoning, &text, time));
    let call_id = given.field("tool_call_id").text();
    let call_id = call_id.or(is_older_result.then(|| OLDER_CALL.into()));
    Ok(reasoning
        .into_iter()
        .chain([Message {
            calls,
            call_id,
            attachments,
            ..message(role, &paragraphs(texts), time)
        }])
        .collect())
}

fn words_of(part: &Value) -> Result<&str, String> {
    let kind = part.field("type");
    let stand_in = match kind.as_str() {
        Some("file" | "input_file") => Some("[file]"),
        Some("input_audio") => Some("[audio]"),
        _ => None,
    };
    let words = [part, part.field("text"), part.field("refusal")]
        .into_iter()
        .find_map(Value::as_str);
    let unknown = || {
        format!(
            "a part of its content has the unknown type {}",
            one_line(&json::stringify(kind), 40)
        )
    };
    words.or(stand_in).ok_or_else(unknown)
}

fn read_calls(given: &Value) -> Result<Vec<Call>, String> {
    let listed = given.field("tool_calls").items();
    check_call_count(listed.len()).map_err(|error| error.to_string())?;
    let listed = listed
        .iter()
        .map(|call| (call.field("id").text(), call.field("function")));
    let older = Some(given.field(OLDER_CALL)).filter(|function| !function.is_nullish());
    let calls = listed.chain(older.map(|function| (Some(OLDER_CALL.into()), function)));
    let read = |((id, function), number): ((Option<Rc<str>>, &Value), u32)| {
        let lacking = |field| format!("its tool call {number} has no {field}");
        let name = function
            .field("name")
            .text()
            .ok_or_else(|| lacking("function.name"))?;
        let arguments = function
            .field("arguments")
            .clone()
            .into_text()
            .unwrap_or_default();
        Ok(Call::new(
            &id.ok_or_else(|| lacking("id"))?,
            &name,
            arguments,
        ))
    };
    calls.zip(1..).map(read).collect()
}
