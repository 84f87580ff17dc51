//! `OpenAIChatServiceConfiguration` as a request's options and the style of its messages.

use std::rc::Rc;

use crate::{
    base::{
        error::Result,
        value::{Record, Value},
    },
    model::Role,
    service::Platform,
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

#[derive(Clone, Copy, Default)]
pub struct Style {
    /// What is sent must be as in llm-chat.
    pub is_verbatim: bool,
    pub sends_reasoning: bool,
    has_times: bool,
    has_developer_role: bool,
}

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

impl Style {
    pub fn system_role(self) -> Role {
        if self.has_developer_role {
            Role::Developer
        } else {
            Role::System
        }
    }

    /// If it has times, after the local one, as `2026-01-31T09:30:00.000+01:00`.
    pub fn timed(self, text: &Rc<str>, time: f64, platform: &dyn Platform) -> Rc<str> {
        if !self.has_times {
            return text.clone();
        }
        let offset = platform.utc_offset(time);
        let (sign, minutes) = (if offset < 0.0 { '-' } else { '+' }, offset.abs() as u32);
        let shifted = platform.iso_text(time + offset * 60_000.0);
        format!(
            "{}{sign}{:02}:{:02}: {text}",
            shifted.trim_end_matches('Z'),
            minutes / 60,
            minutes % 60
        )
        .into()
    }
}
