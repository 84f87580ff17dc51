//! A server's report of a failure, in whatever shape and place it comes, and what kind it is.

use super::body::{Body, Frame};
use crate::base::{
    error::{Error, Fault, Kind},
    value::{Value, json, trim},
};

/// With words in one of these, and neither choices nor usage, a reply is a failure.
const MESSAGE_KEYS: &[&str] = &[
    "message",
    "msg",
    "detail",
    "error_msg",
    "error_message",
    "error_description",
];
/// Where else a failure's words are.
const OUTER_KEYS: &[&str] = &["error", "errors"];
const INNER_KEYS: &[&str] = &[
    "status_msg",
    "reason",
    "description",
    "details",
    "metadata",
    "raw",
];

/// Finish reasons with which a server gives up in mid-answer.
const GAVE_UP: &[&str] = &[
    "error",
    "abort",
    "network_error",
    "insufficient_system_resource",
];

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "maximum prompt length",
    "maximum model length",
    "model's context length",
    "available context size",
    "context size has been exceeded",
    "greater than the context length",
    "exceeds the context",
    "context window",
    "not fit in the context",
    "input token count",
    "reduce the length",
    "prompt is too long",
    "input is too long",
    "prompt too long",
    "max context length",
    "exceed context limit",
    "model token limit",
    "range of input length",
    "prompt token count",
    "exceeds the maximum length",
    "maximum allowed input length",
    "input is too large",
];
/// Too large for a limit on tokens per minute or on bytes, so that waiting cannot help.
const TOO_LARGE: &[&str] = &["request too large", "request_too_large"];
const SPENT: &[&str] = &[
    "insufficient_quota",
    "exceeded_current_quota",
    "billing_hard_limit",
    "insufficient balance",
    "insufficient credits",
    "credit balance",
];
const RATE: &[&str] = &["rate_limit", "rate limit", "resource_exhausted"];
const KEY: &[&str] = &[
    "invalid_api_key",
    "api_key_invalid",
    "api key not valid",
    "incorrect api key",
    "authentication_error",
];

#[derive(Clone, Debug)]
pub struct ServerError {
    /// The server's own words.
    pub text: String,
    /// A status that the body gives, as servers do that have already sent a 200.
    pub status: Option<u16>,
    /// All of it in lower case, since the telling word may be in a code or type.
    everything: String,
}

impl ServerError {
    /// For a body or event that is known to be a failure.
    pub fn read(body: &str) -> Self {
        match json::parse(trim(body)) {
            Ok(value) => Self::of(&value),
            Err(_) => Self::of(&trim(body).into()),
        }
    }

    /// For the body of a response whose status is a failure. It may be a stream all the same.
    pub fn in_body(bytes: &[u8]) -> Self {
        let mut body = Body::default();
        let events = [body.feed(bytes), body.finish()]
            .into_iter()
            .flatten()
            .flatten();
        let mut reported = events.filter_map(|event| match event {
            Frame::Error(text) | Frame::Document(text) => Some(Self::read(&text)),
            Frame::Chunk(text) => Self::find(&json::parse(&text).ok()?),
            Frame::Done => None,
        });
        let reported = reported.next().or_else(|| Self::among(&body.stray()));
        reported.unwrap_or_else(|| Self::read(&String::from_utf8_lossy(bytes)))
    }

    /// A failure that was written into a stream as bare JSON.
    pub fn among(stray: &str) -> Option<Self> {
        let object = stray.get(stray.find('{')?..=stray.rfind('}')?)?;
        Self::find(&json::parse(object).ok()?)
    }

    /// The failure that a chunk or completion reports, if it does.
    pub fn find(reply: &Value) -> Option<Self> {
        if let Value::Array(wrapped) = reply {
            return wrapped.iter().find_map(Self::find);
        }
        let choices = reply.field("choices").items();
        let in_choices = choices
            .iter()
            .flat_map(|choice| [choice, choice.field("delta"), choice.field("message")]);
        let holders = [reply, reply.field("x_groq")].into_iter().chain(in_choices);
        let mut places = holders.flat_map(|holder| {
            OUTER_KEYS
                .iter()
                .map(move |key| (holder, holder.field(key)))
        });
        match places.find(|(_, error)| says_something(error)) {
            Some((_, whole @ (Value::Record(_) | Value::Array(_)))) => {
                return Some(Self::of(whole));
            }
            // A flag or a bare text has its status, or more words, beside it.
            Some((holder, _)) => return Some(Self::of(holder)),
            None => {}
        }
        // MiniMax has this in every reply, with the code 0 if all is well.
        let outcome = reply.field("base_resp");
        if outcome.field("status_code").is_truthy() {
            return Some(Self::of(outcome));
        }
        let is_error = |key| reply.field(key).as_str() == Some("error");
        let gave_up = |choice: &Value| {
            choice
                .field("finish_reason")
                .as_str()
                .is_some_and(|reason| GAVE_UP.contains(&reason))
        };
        let is_bare = ["choices", "usage"]
            .iter()
            .all(|key| reply.field(key).is_nullish());
        let failed = is_error("object")
            || is_error("type")
            || choices.iter().any(gave_up)
            || (is_bare
                && MESSAGE_KEYS
                    .iter()
                    .any(|key| says_something(reply.field(key))));
        failed.then(|| Self::of(reply))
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
            413 => Kind::ContextOverflow,
            _ if says(TOO_LARGE) => Kind::ContextOverflow,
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

    /// For a failure that a provider reported in place of its reply.
    pub fn into_error(self) -> Error {
        self.kind(200)
            .error(format!("the provider reported a failure: {}", self.text))
    }

    /// What an error of ours or of a provider's says: its kind, its HTTP status if it has one, and its words.
    pub(super) fn classify(error: &Error) -> (Kind, Option<u16>, Self) {
        let facts = error.facts();
        let words = Self::read(&format!("{} {}", facts.code, facts.message));
        let kind = match error.fault() {
            Fault::Thrown(_) if facts.name == "AbortError" => Kind::Aborted,
            // Ours, on its way back through the app's wrapper.
            Fault::Thrown(_) if facts.code.starts_with("AI_CHAT_") => {
                let known = [
                    Kind::ContextOverflow,
                    Kind::RequestRejected,
                    Kind::ServerError,
                ]
                .into_iter()
                .find(|kind| {
                    kind.class_and_code()
                        .1
                        .is_some_and(|code| facts.code.starts_with(code))
                });
                known.unwrap_or(Kind::Unavailable)
            }
            Fault::Thrown(_) => match words.kind(facts.status.unwrap_or(400)) {
                Kind::RequestRejected if facts.status.is_none() => Kind::Plain,
                kind => kind,
            },
            _ => error.kind().unwrap_or(Kind::Plain),
        };
        (kind, facts.status, words)
    }

    /// From words such as "request (3000 tokens) exceeds the context (2048 tokens)", the share that fits.
    pub fn stated_share(&self) -> Option<f64> {
        let text = self.everything.replace(',', "");
        let count_before = |(at, _)| {
            let digits = text
                .get(..at)?
                .rsplit(|c: char| !c.is_ascii_digit())
                .next()?;
            digits.parse::<u32>().ok().filter(|count| *count > 0)
        };
        // Any later ones are parts of the request.
        let mut counts = text.match_indices(" token").filter_map(count_before);
        let (first, second) = (counts.next()?, counts.next()?);
        Some(f64::from(first.min(second)) / f64::from(first.max(second)))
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
        Value::String(text) if !text.is_empty() && words.last() != Some(&&**text) => {
            words.push(text)
        }
        Value::Array(items) => items.iter().for_each(|item| collect_words(item, words)),
        Value::Record(fields) => [OUTER_KEYS, MESSAGE_KEYS, INNER_KEYS]
            .into_iter()
            .flatten()
            .for_each(|key| collect_words(fields.get(key), words)),
        _ => {}
    }
}
