//! Puts exactly one result right after each call.

use std::{collections::HashMap, rc::Rc};

use crate::{
    base::{
        error::{Kind, Result},
        value::{Record, Value, json},
    },
    model::request::plain,
};

const NO_RESULT: &str = "Error: this call was cancelled, and its outcome is unknown.";

/// What becomes of a result that answers no call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Orphans {
    Drop,
    /// It is meant for the model, so a call is made up for it.
    GiveACall,
}

/// A message, and for each of its calls the results so far.
struct Entry {
    message: Record,
    results: Vec<(Rc<str>, Vec<Value>)>,
}

/// Also drops assistant messages with nothing in them, and mends calls that a server could not parse.
pub fn pair_calls(messages: Vec<Record>, orphans: Orphans) -> Result<Vec<Record>> {
    let mut entries: Vec<Entry> = Vec::new();
    // Ids repeat between rounds, so a result belongs to the latest message that has its id.
    let mut owners: HashMap<Rc<str>, usize> = HashMap::new();
    for message in messages {
        let content = match message.get("content").clone() {
            Value::Undefined | Value::Null => "".into(),
            parts @ Value::Array(_) if is_blank(&parts) => "".into(),
            content @ (Value::String(_) | Value::Array(_)) => content,
            other => json::stringify(&other).as_str().into(),
        };
        let entry = match message.get("role").as_str() {
            Some("system" | "developer" | "user" | "assistant") => Entry::new(message, content),
            Some("tool") => {
                let id = message.get("tool_call_id").text().unwrap_or_default();
                match owners.get(&id).and_then(|at| entries.get_mut(*at)) {
                    Some(owner) => {
                        owner.answer(&id, content);
                        continue;
                    }
                    None if orphans == Orphans::Drop => continue,
                    None => Entry::made_up(id, content),
                }
            }
            role => {
                let role = role.unwrap_or("(none)");
                return Err(Kind::BadInput.error(format!("a message has the unknown role {role}")));
            }
        };
        owners.extend(
            entry
                .results
                .iter()
                .map(|(id, _)| (id.clone(), entries.len())),
        );
        entries.push(entry);
    }
    Ok(entries.into_iter().flat_map(Entry::into_messages).collect())
}

pub(super) fn is_blank(content: &Value) -> bool {
    let is_blank_part = |part: &Value| {
        part.field("type").as_str() == Some("text") && part.field("text").text().is_none()
    };
    content.text().is_none() && content.items().iter().all(is_blank_part)
}

/// Joins contents, as text if all are and as parts if not.
pub(super) fn join(contents: Vec<Value>, separator: &str) -> Value {
    if let Some(texts) = contents
        .iter()
        .map(Value::as_str)
        .collect::<Option<Vec<_>>>()
    {
        return texts.join(separator).as_str().into();
    }
    let parts = contents.into_iter().flat_map(|content| match content {
        Value::Array(parts) => parts,
        text => vec![Record::new().with("type", "text").with("text", text).into()],
    });
    Value::Array(parts.collect())
}

fn mended(call: &Value) -> Record {
    let mut call = call.as_record().cloned().unwrap_or_default();
    let mut function = call
        .get("function")
        .as_record()
        .cloned()
        .unwrap_or_default();
    let arguments = match function.get("arguments") {
        parsed @ Value::Record(_) => json::stringify(parsed).into(),
        Value::String(text) if matches!(json::parse(text), Ok(Value::Record(_))) => text.clone(),
        _ => "{}".into(),
    };
    function.set(
        "name",
        function
            .get("name")
            .text()
            .unwrap_or_else(|| "unknown".into()),
    );
    function.set("arguments", arguments);
    call.set("id", call.get("id").text().unwrap_or_default());
    call.set("type", "function");
    call.set("function", function);
    call
}

impl Entry {
    fn new(mut message: Record, content: Value) -> Self {
        message.set("content", content);
        let calls = message.take("tool_calls");
        let is_assistant = message.get("role").as_str() == Some("assistant");
        let calls: Vec<Record> = calls
            .items()
            .iter()
            .filter(|_| is_assistant)
            .map(mended)
            .collect();
        let results = calls
            .iter()
            .map(|call| (call.get("id").text().unwrap_or_default(), Vec::new()));
        Self {
            results: results.collect(),
            message: message.with_some("tool_calls", Some(calls).filter(|calls| !calls.is_empty())),
        }
    }

    fn made_up(id: Rc<str>, content: Value) -> Self {
        let call = Record::new().with("id", id.clone());
        let mut entry = Self::new(
            plain("assistant", "").with("tool_calls", vec![call]),
            "".into(),
        );
        entry.answer(&id, content);
        entry
    }

    /// Calls that share an id take its results in turn. Any more join the last one's.
    fn answer(&mut self, id: &str, content: Value) {
        let unanswered = self
            .results
            .iter()
            .position(|(own, results)| **own == *id && results.is_empty());
        let at = unanswered.or_else(|| self.results.iter().rposition(|(own, _)| **own == *id));
        if let Some((_, results)) = at.and_then(|at| self.results.get_mut(at)) {
            results.push(content);
        }
    }

    fn into_messages(self) -> impl Iterator<Item = Record> {
        let is_assistant = self.message.get("role").as_str() == Some("assistant");
        let is_empty =
            is_assistant && self.results.is_empty() && is_blank(self.message.get("content"));
        let results = self.results.into_iter().map(|(id, results)| {
            let content = if results.is_empty() {
                NO_RESULT.into()
            } else {
                join(results, "\n")
            };
            Record::new()
                .with("role", "tool")
                .with("content", content)
                .with("tool_call_id", id)
        });
        (!is_empty)
            .then_some(self.message)
            .into_iter()
            .chain(results)
    }
}
