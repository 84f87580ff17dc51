//! The `LLM_CHAT_*` variables. One that cannot be read leaves its field at the default.

use crate::base::{
    error::Result,
    value::{Record, Value, json, trim},
};

enum VariableForm {
    Text,
    Number,
    /// A count, where 0 or less means none.
    Tokens,
    Rounds,
    List,
    OneOf(&'static [&'static str]),
}

type Variables = &'static [(&'static str, &'static str, VariableForm)];

const SERVICE: Variables = &[
    (
        "maxToolCallRounds",
        "MAX_TOOL_CALL_ROUNDS",
        VariableForm::Rounds,
    ),
    ("userPromptPaths", "USER_PROMPTS", VariableForm::List),
];

const OPENAI: Variables = &[
    ("model", "OPENAI_DEFAULT_MODEL", VariableForm::Text),
    ("temperature", "OPENAI_TEMPERATURE", VariableForm::Number),
    ("topP", "OPENAI_TOP_P", VariableForm::Number),
    ("maxTokens", "OPENAI_MAX_TOKENS", VariableForm::Tokens),
    (
        "maxCompletionTokens",
        "OPENAI_MAX_COMPLETION_TOKENS",
        VariableForm::Tokens,
    ),
    (
        "reasoningEffort",
        "OPENAI_REASONING_EFFORT",
        VariableForm::OneOf(&["none", "minimal", "low", "medium", "high", "xhigh"]),
    ),
    (
        "toolChoice",
        "OPENAI_TOOL_CHOICE",
        VariableForm::OneOf(&["none", "auto", "required"]),
    ),
    (
        "verbosity",
        "OPENAI_VERBOSITY",
        VariableForm::OneOf(&["low", "medium", "high"]),
    ),
];

/// The fields that the variables set, of the OpenAI configuration or of the service's own.
pub fn settings_from(variable: &dyn Fn(&str) -> Result<Value>, for_openai: bool) -> Result<Record> {
    let mut settings = Record::new();
    for (field, name, form) in if for_openai { OPENAI } else { SERVICE } {
        let value = variable(&format!("LLM_CHAT_{name}"))?;
        let text = value
            .text()
            .or_else(|| value.number().map(|_| json::stringify(&value).into()));
        settings = settings.with_some(field, text.and_then(|text| form.read(trim(&text))));
    }
    Ok(settings)
}

impl VariableForm {
    fn read(&self, text: &str) -> Option<Value> {
        // People write ".5", which JSON does not allow.
        let number = || {
            json::parse(&format!(
                "{}{text}",
                if text.starts_with('.') { "0" } else { "" }
            ))
            .ok()?
            .number()
        };
        Some(match self {
            Self::Text => text.into(),
            Self::Number => number()?.into(),
            Self::Tokens => number()
                .map(f64::trunc)
                .filter(|count| *count > 0.0)?
                .into(),
            Self::Rounds => number()?.trunc().max(1.0).into(),
            Self::List => text
                .split(',')
                .map(trim)
                .filter(|path| !path.is_empty())
                .collect::<Vec<_>>()
                .into(),
            Self::OneOf(names) => {
                (*names.iter().find(|name| name.eq_ignore_ascii_case(text))?).into()
            }
        })
    }
}
