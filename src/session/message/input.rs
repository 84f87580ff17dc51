//! What the app sends in a turn: a user's message, or the results of the pending calls.

use std::rc::Rc;

use super::LOCAL_FIELDS;
use crate::{
    base::{
        Fields,
        error::{Kind, Result},
        value::{Record, Value},
    },
    model::{check_call_count, plain},
};

#[derive(Clone, Debug)]
pub struct ToolResult {
    pub id: Rc<str>,
    /// What people may read of the result. The raw result is never stored.
    pub summary: Option<Rc<str>>,
    pub name: Option<Rc<str>>,
    pub status: Option<Rc<str>>,
}

#[derive(Clone, Debug, Default)]
pub struct Input {
    /// The user's text. Without it, the turn is `results`.
    pub question: Option<Rc<str>>,
    pub results: Vec<ToolResult>,
    pub memory_excluded: bool,
    /// `None` if no message says.
    pub persist: Option<bool>,
    /// The messages as the provider gets them.
    pub outgoing: Vec<Record>,
}

/// A turn is kept whole or not at all, so its parts must agree.
pub fn agreed_persist(first: bool, second: Option<bool>) -> Result<bool> {
    match second {
        Some(second) if second != first => Err(Kind::IncoherentPersistence
            .error("every part of a turn must have the same persist value")),
        _ => Ok(first),
    }
}

impl Input {
    /// Takes the one message under the key `single`, or the list under `batch`.
    pub fn read(fields: &mut Fields, single: &'static str, batch: &'static str) -> Result<Self> {
        let mut input = Self::default();
        match (fields.take(single), fields.take(batch)) {
            (message, Value::Undefined) => input.add(Fields::of(single, message.snapshot()?)?)?,
            (Value::Undefined, messages) => {
                let messages = messages.snapshot()?.into_array()?.unwrap_or_default();
                let is_result = |message: &Value| message.field("role").as_str() == Some("tool");
                if messages.is_empty() || !messages.iter().all(is_result) {
                    return Err(fields.must_be(batch, "a list of results with role \"tool\""));
                }
                check_call_count(messages.len())?;
                for message in messages {
                    input.add(Fields::of(batch, message)?)?;
                }
            }
            _ => return Err(Kind::BadInput.error(format!("give {single} or {batch}, not both"))),
        }
        Ok(input)
    }

    pub fn answered_ids(&self) -> Vec<Rc<str>> {
        self.results.iter().map(|r| r.id.clone()).collect()
    }

    fn add(&mut self, mut message: Fields) -> Result<()> {
        let content = message.required_text("content")?;
        let persist = message.boolean("persist")?;
        self.persist = match self.outgoing.is_empty() {
            true => persist,
            false => {
                agreed_persist(self.persist.unwrap_or(true), persist.or(Some(true)))?;
                self.persist.or(persist)
            }
        };
        let head = match message.string("role")?.as_deref() {
            None | Some("user") => {
                if !message.take("tool_call_id").is_undefined() {
                    return Err(message.must_be("tool_call_id", "left out unless role is \"tool\""));
                }
                self.question = Some(content.clone());
                self.memory_excluded = message.peek("memory_excluded").is_true();
                plain("user", content)
            }
            Some("tool") => {
                let id = message.required_text("tool_call_id")?;
                if self.results.iter().any(|result| result.id == id) {
                    let problem = format!("the call {id} is answered twice");
                    return Err(Kind::InvalidToolMessage.error(problem));
                }
                self.results.push(ToolResult {
                    id: id.clone(),
                    summary: message.text("message")?,
                    name: message.text("name")?,
                    status: message.text("status")?,
                });
                plain("tool", content).with("tool_call_id", id)
            }
            Some(_) => return Err(message.must_be("role", "\"user\" or \"tool\"")),
        };
        let mut extras = message.rest();
        extras.remove(LOCAL_FIELDS);
        extras.remove(&["message", "name", "status"]);
        self.outgoing.push(head.overlay(extras));
        Ok(())
    }
}
