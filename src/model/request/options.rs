//! The options that an app passes on to its provider.

use crate::base::{
    Fields,
    error::{Kind, Result},
    value::{Record, Value},
};

/// The session fills these in.
pub const RESERVED_OPTIONS: &[&str] = &[
    "messages",
    "signal",
    "stream",
    "onChunk",
    "onDataChunk",
    "onDataResult",
    "onResponse",
    "onToolCall",
];

const PARALLEL_FLAGS: [&str; 2] = ["parallelToolCalls", "parallel_tool_calls"];
const OTHER_TOOL_OPTIONS: &[&str] = &["tools", "toolChoice", "tool_choice"];

/// A shallow copy: the values reach the provider as the very objects that the app gave.
#[derive(Clone, Debug, Default)]
pub struct RequestOptions(pub Record);

impl RequestOptions {
    pub fn read(request: Value) -> Result<Self> {
        let fields = Fields::optional("request", request)?;
        for key in PARALLEL_FLAGS {
            if !matches!(fields.peek(key), Value::Undefined | Value::Bool(_)) {
                return Err(fields.must_be(key, "true or false"));
            }
        }
        let options = fields.rest();
        if let Some(key) = options.keys().find(|key| RESERVED_OPTIONS.contains(key)) {
            return Err(Kind::BadInput.error(format!("request.{key} is set by the session")));
        }
        Ok(Self(options))
    }

    /// Every tool must ask the model for a `message`, since that is all a session stores of a call.
    pub fn check_tools(&self) -> Result<()> {
        let tools = match self.0.get("tools").clone() {
            Value::Undefined => return Ok(()),
            tools => tools.into_array()?,
        };
        let tools = tools.ok_or_else(|| Kind::BadInput.error("request.tools must be an array"))?;
        for (index, tool) in tools.iter().enumerate() {
            if !requires_message(tool)? {
                return Err(Kind::ToolMessageRequired.error(format!(
                    "request.tools[{index}] must be a function tool whose parameters require \
                     \"message\", a string with a minLength of 1 or more"
                )));
            }
        }
        Ok(())
    }

    pub fn without_tools(&self) -> Record {
        let mut options = self.0.clone();
        options.remove(&PARALLEL_FLAGS);
        options.remove(OTHER_TOOL_OPTIONS);
        options
    }
}

fn requires_message(tool: &Value) -> Result<bool> {
    let parameters = tool.member("function")?.member("parameters")?;
    let message = parameters.member("properties")?.member("message")?;
    let required = parameters.member("required")?.into_array()?;
    Ok(tool.member("type")? == "function".into()
        && parameters.member("type")? == "object".into()
        && message.member("type")? == "string".into()
        && message.member("minLength")?.count() >= Some(1)
        && required.is_some_and(|names| names.contains(&"message".into())))
}
