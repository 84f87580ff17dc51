//! The options that an app passes on to its provider.

use std::rc::Rc;

use crate::base::{
    Fields,
    error::{Kind, Result},
    value::{Record, Value, json},
};

/// The session fills these in.
const RESERVED_OPTIONS: &[&str] = &[
    "messages",
    "signal",
    "stream",
    "onChunk",
    "onDataChunk",
    "onDataResult",
    "onResponse",
    "onToolCall",
];

/// Arcane's spellings of two options.
const RENAMED: [(&str, &str); 2] = [
    ("toolChoice", "tool_choice"),
    ("parallelToolCalls", "parallel_tool_calls"),
];

const PARALLEL_FLAGS: [&str; 2] = ["parallelToolCalls", "parallel_tool_calls"];
const OF_THE_REPLY: &[&str] = &[
    "tools",
    "toolChoice",
    "tool_choice",
    "response_format",
    "responseFormat",
    "format",
    "grammar",
    "json_schema",
    "max_tokens",
    "maxTokens",
    "max_completion_tokens",
    "maxOutputTokens",
    "stop",
    "n",
    "prediction",
    "modalities",
    "audio",
    "web_search_options",
];

/// The options that may be stored or reported: the model, its routing, and how it is to generate. Any other may hold a key.
const WITHOUT_CREDENTIALS: &[&str] = &[
    "model",
    "models",
    "provider",
    "route",
    "store",
    "temperature",
    "top_p",
    "topP",
    "top_k",
    "topK",
    "min_p",
    "seed",
    "stop",
    "stopSequences",
    "frequency_penalty",
    "frequencyPenalty",
    "presence_penalty",
    "presencePenalty",
    "max_tokens",
    "maxTokens",
    "max_completion_tokens",
    "maxOutputTokens",
    "reasoning",
    "reasoning_effort",
    "reasoningEffort",
    "thinking",
    "verbosity",
    "service_tier",
    "response_format",
    "responseFormat",
    "tool_choice",
    "toolChoice",
    "parallel_tool_calls",
    "parallelToolCalls",
];

/// The parts of a name that suggest a credential.
const SECRET_NAMES: [&str; 8] = [
    "key",
    "token",
    "secret",
    "auth",
    "password",
    "credential",
    "header",
    "byok",
];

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
            if !requires_message(
                &json::parse(tool.to_json()?.as_str().unwrap_or_default()).unwrap_or_default(),
            ) {
                return Err(Kind::ToolMessageRequired.error(format!(
                    "request.tools[{index}] must be a function tool whose parameters require \
                     \"message\", a string with a minLength of 1 or more"
                )));
            }
        }
        Ok(())
    }

    /// For a request of our own, such as for a note. It goes where the turn does, and takes nothing that shapes the turn's reply.
    pub fn for_side_request(&self) -> Record {
        let mut options = self.0.clone();
        options.remove(&PARALLEL_FLAGS);
        options.remove(OF_THE_REPLY);
        // A remote agent would add it to the chat's own thread.
        options.take("threadId");
        options
    }
}

/// The options that go to a server, as plain JSON. Unless `is_verbatim`, they have nothing about tools that are not there.
pub fn plain_options(mut options: Record, is_verbatim: bool) -> Result<Record> {
    options.remove(RESERVED_OPTIONS);
    options.take("id");
    let mut given = Record::new();
    for (key, value) in options.iter() {
        if let Some(text) = value.to_json()?.as_str() {
            let value = json::parse(text)
                .map_err(|error| Kind::LimitExceeded.error(format!("request.{key}: {error}")))?;
            given.push(key.to_owned(), value);
        }
    }
    for (theirs, ours) in RENAMED {
        let value = given.take(theirs);
        if !value.is_undefined() && given.get(ours).is_undefined() {
            given.set(ours, value);
        }
    }
    // Servers refuse an empty list of tools, and options for tools that are not there.
    if given.get("tools").items().is_empty() && !is_verbatim {
        given.remove(&["tools", "tool_choice", "parallel_tool_calls"]);
    }
    Ok(given)
}

/// The part of these plain options that may be stored or reported.
pub fn without_credentials(options: &Record) -> Record {
    let mut kept = Record::new();
    for (name, value) in options.only(WITHOUT_CREDENTIALS).iter() {
        // A schema names the app's fields, and one of those may well be called "key".
        let is_schema = matches!(name, "response_format" | "responseFormat");
        if let Some(value) = harmless_part(value, is_schema) {
            kept.push(name.to_owned(), value);
        }
    }
    kept
}

/// Leaves out what is not JSON and, unless `keeps_names`, all text under a name that suggests a credential.
fn harmless_part(value: &Value, keeps_names: bool) -> Option<Value> {
    let part = |inner| harmless_part(inner, keeps_names);
    match value {
        Value::Undefined | Value::Host(_) => None,
        Value::Array(items) => Some(Value::Array(items.iter().filter_map(part).collect())),
        Value::Record(fields) => {
            let mut kept = Record::new();
            for (name, inner) in fields.iter() {
                let lower = name.to_ascii_lowercase();
                let is_secret = !keeps_names
                    && !matches!(inner, Value::Number(_) | Value::Bool(_))
                    && SECRET_NAMES.iter().any(|sign| lower.contains(sign));
                if let Some(inner) = part(inner).filter(|_| !is_secret) {
                    kept.push(name.to_owned(), inner);
                }
            }
            Some(kept.into())
        }
        scalar => Some(scalar.clone()),
    }
}

fn requires_message(tool: &Value) -> bool {
    let parameters = tool.field("function").field("parameters");
    let message = parameters.field("properties").field("message");
    let has_type = |schema: &Value, name| schema.field("type").as_str() == Some(name);
    has_type(tool, "function")
        && has_type(parameters, "object")
        && has_type(message, "string")
        && message.field("minLength").count() >= Some(1)
        && parameters
            .field("required")
            .items()
            .contains(&"message".into())
}

/// Of the tools that these options offer.
pub fn tool_names(options: &Record) -> Vec<Rc<str>> {
    let tools = options.get("tools").clone().snapshot().unwrap_or_default();
    tools
        .items()
        .iter()
        .filter_map(|tool| tool.field("function").field("name").text())
        .collect()
}
