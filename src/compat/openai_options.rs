//! `OpenAIChatServiceConfiguration` as a request's options and the style of its messages.

use crate::{
    base::{
        error::Result,
        value::{Record, Value},
    },
    service::Style,
};

/// The fields, by their names in the body.
const OPTIONS: [(&str, &str); 9] = [
    ("model", "model"),
    ("temperature", "temperature"),
    ("max_completion_tokens", "maxCompletionTokens"),
    ("max_tokens", "maxTokens"),
    ("stop", "stop"),
    ("top_p", "topP"),
    ("reasoning_effort", "reasoningEffort"),
    ("tool_choice", "toolChoice"),
    ("verbosity", "verbosity"),
];

pub fn read_openai_config(field: &dyn Fn(&str) -> Result<Value>) -> Result<(Record, Style)> {
    let mut options = Record::new();
    for (key, name) in OPTIONS {
        let is_replaced =
            key == "max_tokens" && !options.get("max_completion_tokens").is_undefined();
        options = options.with_some(
            key,
            Some(field(name)?).filter(|value| !value.is_nullish() && !is_replaced),
        );
    }
    let style = Style {
        is_verbatim: true,
        sends_reasoning: field("filterReasoning")? == false.into(),
        has_times: field("prefixWithTimestamp")?.is_truthy(),
        has_developer_role: field("useDeveloperRole")?.is_truthy(),
    };
    Ok((options, style))
}
