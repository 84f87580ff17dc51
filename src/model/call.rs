//! A model's request to run a tool.

use std::rc::Rc;

use crate::base::{
    error::{Kind, Result},
    value::{Record, Value, json, trim},
};

/// The most calls in one reply, and so the most results in one batch.
pub const MAX_CALLS: usize = 1024;

/// Blank strings stand for what is missing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub id: Rc<str>,
    pub name: Rc<str>,
    /// As the model wrote them. They are never repaired.
    pub arguments: Rc<str>,
    /// Signatures and the like, in the shape of a call without the three fields above.
    pub extras: Record,
}

pub fn check_call_count(calls: usize) -> Result<()> {
    if calls > MAX_CALLS {
        return Err(Kind::LimitExceeded.error(format!("more than {MAX_CALLS} tool calls at once")));
    }
    Ok(())
}

impl Call {
    pub fn new(id: &str, name: &str, arguments: Rc<str>) -> Self {
        Self {
            id: id.into(),
            name: name.into(),
            arguments,
            extras: Record::new(),
        }
    }

    /// From an entry of `tool_calls`, or an event with the same fields side by side.
    pub fn read(call: &Value) -> Self {
        let mut extras = call.as_record().cloned().unwrap_or_default();
        let mut function = extras
            .take("function")
            .as_record()
            .cloned()
            .unwrap_or_default();
        let mut either = |key| {
            Some(function.take(key))
                .filter(|it| !it.is_nullish())
                .unwrap_or(extras.take(key))
        };
        let (name, arguments) = (either("name"), either("arguments"));
        let as_text = |value| match value {
            Value::String(text) => text,
            Value::Undefined | Value::Null => "".into(),
            parsed => json::stringify(&parsed).into(),
        };
        extras.take("type");
        Self {
            id: Value::from(as_text(extras.take("id")))
                .text()
                .unwrap_or_default(),
            name: name.text().unwrap_or_default(),
            arguments: as_text(arguments),
            extras: extras.with_some("function", Some(function).filter(|it| !it.is_empty())),
        }
    }

    pub fn to_record(&self) -> Record {
        let function = Record::new()
            .with("name", self.name.clone())
            .with("arguments", self.arguments.clone());
        let call = Record::new()
            .with("id", self.id.clone())
            .with("type", "function");
        // Every request converts all of its calls, and most have no extras.
        if self.extras.is_empty() {
            return call.with("function", function);
        }
        let mut extras = self.extras.clone();
        let of_function = extras.take("function").as_record().cloned();
        call.with(
            "function",
            function.overlay(of_function.unwrap_or_default()),
        )
        .overlay(extras)
    }

    /// Blank ones are an empty object.
    pub fn parse_arguments(&self) -> Result<Record, String> {
        match json::parse(if trim(&self.arguments).is_empty() {
            "{}"
        } else {
            &self.arguments
        }) {
            Ok(Value::Record(arguments)) => Ok(arguments),
            Ok(_) => Err("the arguments are not a JSON object".to_owned()),
            Err(error) => Err(format!(
                "the arguments are cut off or not valid JSON ({error})"
            )),
        }
    }
}

/// As a message's `tool_calls`, which is never an empty list.
pub fn call_records(calls: &[Call]) -> Option<Vec<Record>> {
    (!calls.is_empty()).then(|| calls.iter().map(Call::to_record).collect())
}
