//! The options of `openAICompatible`, of which the other transports take some.

use std::rc::Rc;

use crate::base::{
    Fields,
    error::{Kind, Result},
    value::{Record, Value, trim},
};

/// A local model may read a long prompt for minutes before its first byte.
const DEFAULT_STALL_MS: u32 = 300_000;
const DEFAULT_RETRIES: u32 = 2;
const PATH: &str = "/chat/completions";

/// Someone else's client, which makes the request and has retries and errors of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Client {
    Plain,
    /// It gets the options and the order of roles as they are, as from llm-chat's `OpenAIChatService`.
    Verbatim,
}

pub struct Settings {
    pub client: Option<Client>,
    /// The address as the app gave it.
    pub base: Rc<str>,
    pub url: String,
    pub model: Option<Rc<str>>,
    pub fetch: Option<Value>,
    pub max_retries: u32,
    pub stall_ms: u32,
    /// A string, or a function that is asked before each attempt.
    api_key: Value,
    headers: Record,
}

/// What `fetch` would refuse with an error that quotes the value.
fn is_header_value(text: &str) -> bool {
    text.bytes()
        .all(|byte| byte == b'\t' || (b' '..=b'~').contains(&byte))
}

impl Settings {
    pub fn read(options: Value) -> Result<Self> {
        let mut fields = Fields::of("options", options)?;
        let base = fields.take("baseURL").text();
        let base = base.ok_or_else(|| {
            fields.must_be(
                "baseURL",
                "the server's address, such as http://localhost:11434/v1",
            )
        })?;
        // Azure has its version in the query.
        let (address, query) = trim(&base).split_once('?').unwrap_or((trim(&base), ""));
        let address = address.trim_end_matches('/');
        let address = address.strip_suffix(PATH).unwrap_or(address);
        if address
            .split('/')
            .nth(2)
            .is_some_and(|host| host.contains('@'))
        {
            return Err(fields.must_be(
                "baseURL",
                "without a user name or password; use apiKey or headers",
            ));
        }
        let api_key = fields.take("apiKey");
        if !(api_key.is_nullish() || api_key.as_str().is_some() || api_key.is_function()) {
            return Err(fields.must_be("apiKey", "a string or a function"));
        }
        let mut whole = |key, default, least| match fields.take(key) {
            Value::Undefined => Ok(default),
            // Timers overflow past 31 bits.
            value => (value
                .count()
                .filter(|count| *count >= least)
                .map(|count| count.min(i32::MAX as u64) as u32))
            .ok_or_else(|| fields.must_be(key, &format!("a whole number, {least} or more"))),
        };
        let settings = Self {
            client: None,
            base: base.clone(),
            url: format!(
                "{address}{PATH}{}{query}",
                if query.is_empty() { "" } else { "?" }
            ),
            max_retries: whole("maxRetries", DEFAULT_RETRIES, 0)?,
            stall_ms: whole("stallTimeout", DEFAULT_STALL_MS, 1)?,
            model: fields.text("model")?,
            fetch: fields.function("fetch")?,
            headers: read_headers(fields.take("headers"))?,
            api_key,
        };
        fields.finish()?;
        Ok(settings)
    }

    /// The name of a model at this server. It leaves out the URL's query, which may hold a key.
    pub fn name_of(&self, model: Option<Rc<str>>) -> Rc<str> {
        let address = self.url.split('?').next().unwrap_or_default();
        format!("{address} {}", model.unwrap_or_default()).into()
    }

    /// Only headers that every server allows across origins, and the app's own.
    pub async fn headers(&self, streaming: bool) -> Result<Record> {
        let key = match self.api_key.is_function() {
            true => self.api_key.call(&Value::Undefined, &[]).await?,
            false => self.api_key.clone(),
        };
        let key = match key.as_str().map(trim) {
            Some(key) if is_header_value(key) => Some(key).filter(|key| !key.is_empty()),
            None if key.is_nullish() => None,
            _ => return Err(Kind::BadInput.error("apiKey must be printable ASCII text")),
        };
        let bearer = key.map(|key| format!("Bearer {key}"));
        Ok(Record::new()
            .with("content-type", "application/json")
            .with(
                "accept",
                if streaming {
                    "text/event-stream"
                } else {
                    "application/json"
                },
            )
            .with_some("authorization", bearer.as_deref())
            .overlay(self.headers.clone()))
    }
}

/// The parts of a request that must not show in an error, even if the server quotes them.
pub fn secrets_in<'a>(url: &'a str, headers: &'a Record) -> Vec<&'a str> {
    let is_secret = |name: &str| {
        let name = name.to_ascii_lowercase();
        ["auth", "key", "token", "secret"]
            .iter()
            .any(|word| name.contains(word))
    };
    let query = url
        .split(['?', '&'])
        .skip(1)
        .filter_map(|pair| pair.split_once('='));
    let headers = headers
        .iter()
        .filter_map(|(name, value)| Some((name, value.as_str()?)));
    let values = headers.chain(query).filter(|(name, _)| is_secret(name));
    // The secret comes after any scheme, such as "Bearer". A placeholder of a letter or two would match anything.
    values
        .filter_map(|(_, value)| value.rsplit(' ').next())
        .filter(|secret| secret.len() > 3)
        .collect()
}

fn read_headers(headers: Value) -> Result<Record> {
    let mut read = Record::new();
    for (name, value) in Fields::optional("headers", headers)?.rest().iter() {
        match value.as_str().map(trim) {
            Some(value) if is_header_value(value) => {
                read.push(name.to_ascii_lowercase(), value.into())
            }
            None if value.is_undefined() => {}
            _ => {
                return Err(
                    Kind::BadInput.error(format!("headers.{name} must be printable ASCII text"))
                );
            }
        }
    }
    Ok(read)
}
