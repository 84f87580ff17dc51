//! The builder that every importer fills: one message of the source, as any number of ours.

use std::rc::Rc;

use base64::{Engine, engine::general_purpose::STANDARD};

use super::{
    part::{Asset, Part},
    reading::paragraphs,
};
use crate::{
    base::{
        crc32,
        value::{Record, Value, json},
    },
    chat::{Message, Outcome, Role, one_line},
    library::markdown::text::{escaped_line, fenced, is_web_url},
    model::{Call, check_call_count, reply::MAX_NOTES},
};

/// The most that servers take in a tool's name.
const MAX_NAME_CHARS: usize = 64;

pub struct ForeignTurn {
    pub id: Rc<str>,
    pub parent: Option<Rc<str>>,
    pub role: Role,
    pub time: Option<f64>,
    pub model: Option<Rc<str>>,
    /// What its owner saw and we cannot keep.
    pub lost: Vec<String>,
    pub parts: Vec<Part>,
}

impl ForeignTurn {
    pub fn new(id: Rc<str>, parent: Option<Rc<str>>, role: Role, time: Option<f64>) -> Self {
        Self {
            id,
            parent,
            role,
            time,
            model: None,
            lost: Vec::new(),
            parts: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.parts.iter().all(Part::is_empty)
    }

    /// Tells whether the turn has more than thinking and an app's data.
    pub fn has_answer(&self) -> bool {
        let is_answer = |part: &Part| part.message.role != Role::Reasoning && !part.says_nothing();
        self.parts.iter().any(is_answer)
    }

    pub fn has_own_text(&self) -> bool {
        let mut messages = self.parts.iter().map(|part| &part.message);
        messages.any(|message| message.role == self.role && !message.content.is_empty())
    }

    fn start(&mut self, role: Role) {
        let time = self.time.map_or(f64::NAN, f64::round);
        self.parts.push(Part {
            message: Message::with_id("".into(), role, "".into(), time),
            assets: Vec::new(),
        });
    }

    /// Changes the last message if it has that role, and else a new one.
    fn write(&mut self, role: Role, change: impl FnOnce(&mut Part)) {
        if self
            .parts
            .last()
            .is_none_or(|last| last.message.role != role)
        {
            self.start(role);
        }
        if let Some(last) = self.parts.last_mut() {
            change(last);
        }
    }

    pub fn say(&mut self, role: Role, text: &str) {
        if !text.trim().is_empty() {
            self.write(role, |part| part.add_text(text));
        }
    }

    pub fn text(&mut self, text: &str) {
        self.say(self.role, text);
    }

    pub fn reasoning(&mut self, text: &str) {
        self.say(Role::Reasoning, text.trim());
    }

    /// A canvas or an artifact. Without a language, it is Markdown.
    pub fn document(&mut self, title: &str, language: Option<&str>, body: &str) {
        let title = Some(escaped_line(title)).filter(|title| !title.is_empty());
        self.text(&format!("**{}**", title.as_deref().unwrap_or("Document")));
        match language {
            Some(language) => self.text(&fenced(language, body.trim_matches('\n'))),
            None => self.text(body.trim()),
        }
    }

    /// A change to a document, which the export does not have whole.
    pub fn edit(&mut self, title: &str, old: &str, new: &str) {
        let marked = |mark, text| str::lines(text).map(move |line| format!("{mark} {line}\n"));
        let diff: String = marked('-', old).chain(marked('+', new)).collect();
        self.document(&format!("Edit of {title}"), Some("diff"), &diff);
    }

    /// As it is in the source, which has its result elsewhere.
    pub fn raw_call(&mut self, call: Call) {
        let last = self.parts.last();
        if last.is_some_and(|last| check_call_count(last.message.calls.len() + 1).is_err()) {
            self.start(Role::Assistant);
        }
        self.write(Role::Assistant, |part| part.message.calls.push(call));
    }

    /// Files that are added next belong to this result.
    pub fn raw_result(&mut self, call: Rc<str>, text: &str, outcome: Option<Outcome>) {
        self.start(Role::Tool);
        self.write(Role::Tool, |Part { message, .. }| {
            (message.content, message.call_id, message.outcome) = (text.into(), Some(call), outcome)
        });
    }

    /// A call with its result, in a form that any server takes when the chat goes on.
    pub fn call(&mut self, name: &str, input: &Value, result: &str, outcome: Option<Outcome>) {
        let id = numbered_call_id(&self.id, self.parts.len());
        self.call_with_id(id, name, input, result, outcome);
    }

    pub fn call_with_id(
        &mut self,
        id: Rc<str>,
        name: &str,
        input: &Value,
        result: &str,
        outcome: Option<Outcome>,
    ) {
        let name = &*plain_name(name);
        let parsed = input.as_str().and_then(|text| json::parse(text).ok());
        let arguments = match parsed.as_ref().unwrap_or(input) {
            Value::Record(arguments) => arguments.clone(),
            _ if input.is_blank() => Record::new(),
            _ => Record::new().with("input", input.clone()),
        };
        self.raw_call(Call::new(&id, name, json::stringify(&arguments).into()));
        self.raw_result(id, result, outcome);
        self.write(Role::Tool, |part| part.message.details.set("name", name));
    }

    /// Servers take files from users and tools only, so a model's file is the result of a call.
    fn with_file_holder(&mut self, change: impl FnOnce(&mut Part)) {
        let last = self.parts.last().map(|last| last.message.role);
        match (last, self.role) {
            (Some(Role::Tool), _) => {}
            (_, Role::User) => return self.write(Role::User, change),
            _ => self.call("file", &Value::Null, "", None),
        }
        self.write(Role::Tool, change);
    }

    pub fn file(&mut self, name: &str, content: Vec<u8>) {
        let mut loss = None;
        self.with_file_holder(|part| loss = part.attach(name, Ok(Rc::new(content))));
        self.lost.extend(loss);
    }

    /// What the source's app read from a file. That of a PDF may have NULs, and an attachment may not.
    pub fn extracted_text(&mut self, name: &str, text: &str) {
        self.file(name, text.replace('\0', "").into_bytes());
    }

    pub fn missing_file(&mut self, name: &str, cause: &str) {
        let mut loss = None;
        self.write(self.role, |part| {
            loss = part.attach(name, Err(cause.to_owned()))
        });
        self.lost.extend(loss);
    }

    /// Only a data URL is read: nothing is ever fetched.
    pub fn file_at(&mut self, name: &str, url: &str) {
        let data = url
            .strip_prefix("data:")
            .and_then(|url| url.split_once(";base64,"));
        match data.map(|(_, data)| STANDARD.decode(data)) {
            Some(Ok(content)) => self.file(name, content),
            Some(Err(_)) => self.missing_file(name, "is not valid base64"),
            None if is_web_url(url) => {
                self.text(url);
                self.lose(format!("the file at {} is only linked", one_line(url, 200)));
            }
            None => self.missing_file(name, NOT_IN_EXPORT),
        }
    }

    pub fn asset(&mut self, id: &str, name: &str) {
        let (id, name) = (id.into(), name.into());
        self.with_file_holder(|part| part.assets.push(Asset { id, name }));
    }

    /// Of the answer's latest text.
    pub fn source(&mut self, url: Option<&str>, title: Option<&str>) {
        let url = url.filter(|url| is_web_url(url));
        let title = title.filter(|title| !title.trim().is_empty());
        let source: Value = Record::new()
            .with_some("url", url)
            .with_some("title", title)
            .into();
        let is_same = |other: &Value| match url {
            Some(_) => other.field("url").as_str() == url,
            None => *other == source,
        };
        if let (Some(answer), Some(_)) = (self.answer(), url.or(title)) {
            let mut sources = answer
                .details
                .take("sources")
                .into_array()
                .ok()
                .flatten()
                .unwrap_or_default();
            let is_full = sources.len() == MAX_NOTES;
            if !is_full && !sources.iter().any(is_same) {
                sources.push(source);
            }
            answer.details.set("sources", sources);
        }
    }

    /// Adds details that belong to the whole turn. Its last message of its own role takes them, if it has one.
    pub fn add_details(&mut self, details: Record) {
        if details.is_empty() {
            return;
        }
        if self.parts.is_empty() {
            self.start(self.role);
        }
        let role = self.role;
        let messages = self.parts.iter_mut().map(|part| &mut part.message);
        if let Some(message) = messages.max_by_key(|message| message.role == role) {
            message.details = std::mem::take(&mut message.details).overlay(details);
        }
    }

    /// The answer ended at the token limit.
    pub fn cut_short(&mut self) {
        if let Some(answer) = self.answer() {
            answer.details.set("finishReason", "length");
        }
    }

    fn answer(&mut self) -> Option<&mut Message> {
        let mut messages = self.parts.iter_mut().map(|part| &mut part.message);
        messages.rfind(|message| message.role == Role::Assistant)
    }

    pub fn lose(&mut self, what: String) {
        self.lost.push(what);
    }

    pub fn lose_call(&mut self) {
        self.lose(format!(
            "a tool's result is left out, since its call {NOT_IN_EXPORT}"
        ));
    }

    pub fn lose_part(&mut self, kind: &Value) {
        let kind = one_line(&json::stringify(kind), 40);
        self.lose(format!("a part of the type {kind} cannot be read"));
    }

    pub fn has_asset(&self, id: &str) -> bool {
        let mut assets = self.parts.iter().flat_map(|part| &part.assets);
        assets.any(|asset| *asset.id == *id)
    }

    pub fn into_parts(mut self) -> Vec<Part> {
        self.parts.retain(|part| !part.is_empty());
        for Part { message, .. } in &mut self.parts {
            if let (Role::Assistant, Some(model)) = (message.role, &self.model) {
                message.details.set("model", model.clone());
            }
        }
        self.parts
    }
}

/// A tool's name as every server takes it.
pub fn plain_name(name: &str) -> String {
    let plain = |c: char| {
        if c.is_ascii_alphanumeric() || c == '-' {
            c
        } else {
            '_'
        }
    };
    match name {
        "" => "tool".to_owned(),
        _ => name.chars().map(plain).take(MAX_NAME_CHARS).collect(),
    }
}

/// The id of a call that has none in the source. `number` counts the messages of its turn that were begun before it.
pub fn numbered_call_id(turn: &str, number: usize) -> Rc<str> {
    format!("call_{:08x}_{number}", crc32(turn.as_bytes())).into()
}

pub const NOT_IN_EXPORT: &str = "is not in the export";

/// A tool's output as the text that a model gets.
pub fn output_text(output: &Value) -> String {
    let texts: Option<Vec<_>> = output
        .items()
        .iter()
        .map(|part| part.field("text").as_str())
        .collect();
    match (output, texts) {
        (Value::String(text), _) => text.to_string(),
        (Value::Undefined | Value::Null, _) => String::new(),
        (Value::Array(parts), Some(texts)) if !parts.is_empty() => {
            paragraphs(texts.into_iter().map(Some))
        }
        _ => json::stringify(output),
    }
}
