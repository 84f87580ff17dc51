//! A model's request to run a tool.

use std::rc::Rc;

use crate::{
    base::{
        error::{Kind, Result},
        value::{Value, json},
    },
    model::check_call_count,
};

#[derive(Clone, Debug)]
pub struct ToolCall {
    pub id: Rc<str>,
    pub name: Rc<str>,
    /// What the model tells the user that it is doing. All that is stored of the arguments.
    pub message: Rc<str>,
}

impl ToolCall {
    /// Checks a call that was copied with [`Value::snapshot`].
    pub fn read(call: &Value) -> Result<Self> {
        let invalid = |problem: &str| Kind::InvalidToolCall.error(format!("a tool call {problem}"));
        let Value::Record(call) = call else {
            return Err(invalid("must be a plain object"));
        };
        let id = call.get("id").text().ok_or_else(|| invalid("has no id"))?;
        let (Some("function"), Value::Record(function)) =
            (call.get("type").as_str(), call.get("function"))
        else {
            return Err(invalid("needs type \"function\" and a function object"));
        };
        let name = function.get("name").text();
        let name = name.ok_or_else(|| invalid("has no function name"))?;
        let arguments = match function.get("arguments").as_str().map(json::parse) {
            Some(Ok(arguments @ Value::Record(_))) => Ok(arguments),
            Some(Err(error)) => Err(format!("are not valid JSON: {error}")),
            _ => Err("must be a JSON object in a string".to_owned()),
        }
        .map_err(|problem| invalid(&format!("to {name} has arguments that {problem}")))?;
        let message = arguments.field("message").text().ok_or_else(|| {
            Kind::ToolMessageRequired.error(format!(
                "the call to {name} needs a \"message\" argument that tells the user what it does"
            ))
        })?;
        Ok(Self { id, name, message })
    }

    /// Checks the calls of one reply.
    pub fn read_all(values: &[Value]) -> Result<Vec<Self>> {
        check_call_count(values.len())?;
        let mut calls: Vec<Self> = Vec::new();
        for value in values {
            let call = Self::read(value)?;
            if calls.iter().any(|earlier| earlier.id == call.id) {
                let problem = format!("two tool calls in one reply have the id {}", call.id);
                return Err(Kind::InvalidToolCall.error(problem));
            }
            calls.push(call);
        }
        Ok(calls)
    }
}
