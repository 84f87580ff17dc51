//! A model behind OpenAI's chat API, or behind a client or an adapter that takes such requests: valid
//! requests, retries and coded errors, whatever the connection.

mod as_provider;
mod attempt;
mod body;
mod chunks;
mod connection;
mod failure;
mod reasoning;
mod server_error;
mod settings;
mod stall;
mod stencil;

use std::{cell::RefCell, rc::Rc};

use attempt::Exchange;
pub use body::MAX_EVENT_BYTES;
pub use chunks::ChunkReader;
pub use connection::{Connection, HttpResponse, Outgoing, Response};
pub use reasoning::TEXT_FIELDS;
pub use server_error::ServerError;
pub use settings::{Client, Settings};
pub use stencil::Stencil;

use super::{
    Message, Model, Request,
    reply::{Receiver, Retry},
    request::{Endpoint, RESERVED_OPTIONS},
};
use crate::base::{
    error::{Kind, Result},
    ports::Runtime,
    task::Task,
    value::{Record, Value, json},
};

/// Arcane's spellings of two options.
const RENAMED: [(&str, &str); 2] = [
    ("toolChoice", "tool_choice"),
    ("parallelToolCalls", "parallel_tool_calls"),
];

/// Options that we choose if the app does not, and choose otherwise if a refusal names them. With
/// the second, some models refuse tools.
const ADJUSTABLE: [&str; 2] = ["stream_options", "reasoning_effort"];

/// The adjustments that each model has been found to need.
pub type Adjustments = RefCell<Vec<(Rc<str>, &'static str)>>;

pub struct Transport {
    pub settings: Settings,
    pub connection: Rc<dyn Connection>,
    pub runtime: Rc<dyn Runtime>,
    pub adjustments: Rc<Adjustments>,
}

impl Model for Transport {
    fn name(&self, options: &Record) -> Rc<str> {
        let model = self.model_id(options).unwrap_or_default();
        format!("{} {model}", self.settings.address()).into()
    }

    fn model_id(&self, options: &Record) -> Option<Rc<str>> {
        options.get("model").text().or(self.settings.model.clone())
    }

    fn ask<'a>(&'a self, request: Request, receiver: &'a Rc<Receiver>) -> Task<'a, ()> {
        Box::pin(self.complete(request, receiver))
    }
}

impl Transport {
    async fn complete(&self, mut request: Request, receiver: &Receiver) -> Result<()> {
        let (name, is_verbatim) = (
            self.name(&request.options),
            self.settings.client == Some(Client::Verbatim),
        );
        let options = self.options_for(std::mem::take(&mut request.options), is_verbatim)?;
        let mut endpoint = Endpoint::new(&name, &options);
        let messages = endpoint.valid_messages(&mut request, !is_verbatim);
        let messages: Vec<_> = messages.into_iter().map(Message::into_record).collect();
        let mut body = Value::from(
            options
                .only(&["model"])
                .with("messages", messages)
                .overlay(options.clone()),
        );

        let is_ours = |key: &&str| {
            options.get(key).is_undefined()
                && !is_verbatim
                && (request.streams || *key != "stream_options")
        };
        let open: Vec<&str> = ADJUSTABLE.into_iter().filter(is_ours).collect();
        let mut adjusted: Vec<&str> = open
            .iter()
            .copied()
            .filter(|key| self.adjustments.borrow().contains(&(name.clone(), key)))
            .collect();
        let mut retries = 0;
        loop {
            if let Value::Record(body) = &mut body {
                adjust(body, request.streams, &open, &adjusted);
            }
            let mut attempt = Exchange::new(self, &request, &options, receiver).await?;
            let failure = match attempt.run(&body, &endpoint).await? {
                Ok(()) => break,
                Err(failure) => failure,
            };
            let is_unseen = !receiver.has_shown();
            let wait = failure.wait_before_retry(retries, self.runtime.random(), request.is_probe);
            let refused = open
                .iter()
                .find(|key| !adjusted.contains(key) && failure.refuses(key));
            let cause = failure.into_error(self.settings.address(), attempt.secrets());
            drop(attempt);
            match (refused, wait) {
                (Some(key), _) if is_unseen => adjusted.push(key),
                (_, Some(milliseconds)) if is_unseen && retries < self.settings.max_retries => {
                    retries += 1;
                    receiver.retrying(Some(Retry {
                        cause,
                        at: self.runtime.now() + f64::from(milliseconds),
                        number: retries,
                    }));
                    self.runtime.sleep(milliseconds).await;
                    receiver.retrying(None);
                }
                _ => return Err(cause),
            }
            receiver.restart();
        }
        // Only now is it sure: a refusal may merely quote the whole request.
        let mut known = self.adjustments.borrow_mut();
        known.retain(|(other, key)| *other != name || !adjusted.contains(key));
        known.extend(adjusted.into_iter().map(|key| (name.clone(), key)));
        Ok(())
    }

    /// The body's fields but for the messages, as plain JSON.
    fn options_for(&self, mut options: Record, is_verbatim: bool) -> Result<Record> {
        options.remove(RESERVED_OPTIONS);
        options.take("id");
        let mut given = Record::new();
        for (key, value) in options.iter() {
            if let Some(text) = value.to_json()?.as_str() {
                let value = json::parse(text).map_err(|error| {
                    Kind::LimitExceeded.error(format!("request.{key}: {error}"))
                })?;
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
        Ok(Record::new()
            .with_some("model", self.settings.model.clone())
            .overlay(given))
    }
}

/// `open` are the options that the app left to us.
fn adjust(body: &mut Record, streams: bool, open: &[&str], adjusted: &[&str]) {
    if adjusted.contains(&"reasoning_effort") {
        body.set("reasoning_effort", "none");
    }
    if streams {
        body.set("stream", true);
    }
    if open.contains(&"stream_options") {
        body.set("stream_options", Record::new().with("include_usage", true));
    }
    if !streams || adjusted.contains(&"stream_options") || body.get("stream_options").is_nullish() {
        body.take("stream_options");
    }
}
