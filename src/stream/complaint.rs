//! A server's report of a failure, in whatever shape and place it comes, and what kind it is.

use crate::{
    error::Kind,
    value::{Value, json, trim},
};

const TEXT_KEYS: &[&str] = &[
    "error",
    "errors",
    "message",
    "msg",
    "detail",
    "error_description",
    "metadata",
    "raw",
];

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "available context size",
    "greater than the context length",
    "exceeds the context",
    "context window",
    "not fit in the context",
    "input token count",
    "reduce the length",
    "prompt is too long",
];
const SPENT: &[&str] = &[
    "insufficient_quota",
    "insufficient balance",
    "insufficient credits",
    "credit balance",
];
const RATE: &[&str] = &["rate_limit", "rate limit", "resource_exhausted"];
const KEY: &[&str] = &[
    "invalid_api_key",
    "api_key_invalid",
    "api key not valid",
    "authentication_error",
];

#[derive(Debug)]
pub struct Complaint {
    /// The server's own words.
    pub text: String,
    /// A status that the body gives, as servers do that have already sent a 200.
    pub status: Option<u16>,
    /// All of it in lower case, since the telling word may be in a code or type.
    everything: String,
}

impl Complaint {
    /// For a body or event that is known to be a failure.
    pub fn read(body: &str) -> Self {
        match json::parse(trim(body)) {
            Ok(value) => Self::of(&value),
            Err(_) => Self::of(&trim(body).into()),
        }
    }

    /// The failure that a chunk or completion reports, if it does.
    pub fn find(reply: &Value) -> Option<Self> {
        let reply = match reply {
            Value::Array(wrapped) => return wrapped.iter().find_map(Self::find),
            Value::Record(reply) => reply,
            _ => return None,
        };
        let choices = reply.get("choices").items();
        let places = [
            reply.get("error"),
            reply.get("errors"),
            reply.get("x_groq").field("error"),
        ];
        let mut places = places
            .into_iter()
            .chain(choices.iter().map(|choice| choice.field("error")));
        if let Some(error) = places.find(|error| says_something(error)) {
            // A flag or a bare code may have its words beside it.
            let is_whole = matches!(error, Value::Record(_) | Value::Array(_));
            let has_words_beside = reply.get("message").as_str().is_some();
            return Some(match !is_whole && has_words_beside {
                true => Self::of(&reply.clone().into()),
                false => Self::of(error),
            });
        }
        let is_error = |value: &Value| value.as_str() == Some("error");
        let has_words =
            reply.get("message").text().is_some() || says_something(reply.get("detail"));
        let failed = is_error(reply.get("object"))
            || is_error(reply.get("type"))
            || choices
                .iter()
                .any(|choice| is_error(choice.field("finish_reason")))
            || (reply.get("choices").is_nullish() && has_words);
        failed.then(|| Self::of(&reply.clone().into()))
    }

    fn of(error: &Value) -> Self {
        let everything = error
            .as_str()
            .map_or_else(|| json::stringify(error), str::to_owned);
        let mut words = Vec::new();
        collect_words(error, &mut words);
        let inner = error.items().first().unwrap_or(error);
        let mut codes = [inner, inner.field("error")].into_iter().flat_map(|error| {
            ["code", "status", "status_code", "statusCode"].map(|key| error.field(key))
        });
        Self {
            status: codes.find_map(as_status),
            everything: everything.to_ascii_lowercase(),
            text: if words.is_empty() {
                everything
            } else {
                words.join(": ")
            },
        }
    }

    /// `status` is that of the response.
    pub fn kind(&self, status: u16) -> Kind {
        let says = |phrases: &[&str]| {
            phrases
                .iter()
                .any(|phrase| self.everything.contains(phrase))
        };
        match self.effective_status(status) {
            402 => Kind::QuotaSpent,
            _ if says(SPENT) => Kind::QuotaSpent,
            // First, since a limit on tokens per minute reads much like an overflow.
            429 => Kind::RateLimited,
            _ if says(RATE) => Kind::RateLimited,
            401 => Kind::Authentication,
            _ if says(OVERFLOW) => Kind::ContextOverflow,
            403 => Kind::Authentication,
            _ if says(KEY) => Kind::Authentication,
            300..=499 => Kind::RequestRejected,
            _ => Kind::ServerError,
        }
    }

    pub fn effective_status(&self, status: u16) -> u16 {
        self.status.filter(|_| status < 300).unwrap_or(status)
    }

    pub fn mentions(&self, lower_case: &str) -> bool {
        self.everything.contains(lower_case)
    }

    /// Gemini's `"retryDelay": "4.5s"`, in milliseconds.
    pub fn retry_delay(&self) -> Option<f64> {
        let (_, after) = self.everything.split_once("\"retrydelay\":\"")?;
        Some(json::parse(after.split_once('s')?.0).ok()?.number()? * 1000.0)
    }
}

fn as_status(code: &Value) -> Option<u16> {
    let code = code.count().or_else(|| code.as_str()?.parse().ok())?;
    (400..600).contains(&code).then_some(code as u16)
}

/// Servers fill an unused `error` with null, `""` or an object of such.
fn says_something(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(says_something),
        Value::Record(fields) => fields.iter().any(|(_, value)| says_something(value)),
        value => value.is_truthy(),
    }
}

fn collect_words<'a>(value: &'a Value, words: &mut Vec<&'a str>) {
    match value {
        Value::String(text) if !text.is_empty() => words.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_words(item, words)),
        Value::Record(fields) => TEXT_KEYS
            .iter()
            .for_each(|key| collect_words(fields.get(key), words)),
        _ => {}
    }
}
