//! `openAICompatible`: a client for any server with OpenAI's chat API.

mod attempt;
mod failure;
mod handlers;
mod http;
mod settings;
mod stall;

use std::{cell::Cell, rc::Rc};

pub use attempt::{Completion, Listener};
pub use handlers::Handlers;
pub use http::{Http, HttpRequest, HttpResponse};
pub use settings::Settings;

use crate::{
    base::{
        error::{Kind, Result},
        ports::Runtime,
        value::{Record, json},
    },
    model::{
        Request,
        request::{Endpoint, RESERVED_OPTIONS, valid_messages},
    },
};
use attempt::Attempt;

/// The contract's spellings of two options.
const RENAMED: [(&str, &str); 2] = [
    ("toolChoice", "tool_choice"),
    ("parallelToolCalls", "parallel_tool_calls"),
];

const ASKING_FOR_USAGE: &str = r#","stream_options":{"include_usage":true}}"#;

fn replace_end(text: &mut String, old: &str, new: &str) {
    text.truncate(text.len() - old.len());
    *text += new;
}

pub struct Transport {
    pub settings: Settings,
    pub http: Rc<dyn Http>,
    pub runtime: Rc<dyn Runtime>,
    /// The server has refused `stream_options`, with which others are asked for token counts.
    pub refuses_usage: Rc<Cell<bool>>,
}

impl Transport {
    /// Streams to `listener` if there is one. The messages hold no references. Dropping the future
    /// cancels the request.
    pub async fn complete(
        &self,
        request: Request,
        listener: Option<&dyn Listener>,
    ) -> Result<Completion> {
        let mut body = self.options_for(request.options)?;
        let endpoint = Endpoint::new(
            self.settings.address(),
            body.get("model").as_str().unwrap_or_default(),
        )
        .offering(&body);
        body.set("messages", valid_messages(request.messages, &endpoint)?);
        let is_default = body.get("stream_options").is_undefined();
        let mut asks_for_usage = listener.is_some() && is_default && !self.refuses_usage.get();
        if listener.is_none() || body.get("stream_options").is_nullish() {
            body.take("stream_options");
        }
        body = body.with_some("stream", listener.map(|_| true));
        // Only the text is kept. Freeing a long chat's messages later would hold up saving the reply.
        let mut text = json::stringify(&body);
        body.take("messages");
        if asks_for_usage {
            replace_end(&mut text, "}", ASKING_FOR_USAGE);
        }

        let (mut retries, mut was_refused) = (0, false);
        loop {
            let mut attempt = Attempt::new(self, &text, &body, listener).await?;
            let failure = match attempt.run().await? {
                Ok(()) => {
                    // Only now is it sure: a refusal may merely quote the whole request.
                    self.refuses_usage.update(|known| known || was_refused);
                    return Ok(attempt.conclude(endpoint));
                }
                Err(failure) => failure,
            };
            // A second try would show the user the start of another answer.
            let is_unseen = !attempt.has_shown_output();
            if asks_for_usage && is_unseen && failure.refuses("stream_options") {
                (asks_for_usage, was_refused) = (false, true);
                drop(attempt);
                replace_end(&mut text, ASKING_FOR_USAGE, "}");
                continue;
            }
            let may_retry = retries < self.settings.max_retries && is_unseen;
            match failure
                .wait_before_retry(retries, self.runtime.random())
                .filter(|_| may_retry)
            {
                Some(milliseconds) => {
                    drop(attempt);
                    self.runtime.sleep(milliseconds).await;
                }
                None => return Err(failure.into_error(self.settings.address(), attempt.secrets())),
            }
            retries += 1;
        }
    }

    /// The body's fields but for the messages, as plain JSON.
    fn options_for(&self, mut options: Record) -> Result<Record> {
        options.remove(RESERVED_OPTIONS);
        options.take("id");
        let mut body = Record::new().with_some("model", self.settings.model.clone());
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
        body = body.overlay(given);
        // Servers refuse an empty list of tools, and options for tools that are not there.
        if body.get("tools").items().is_empty() {
            body.remove(&["tools", "tool_choice", "parallel_tool_calls"]);
        }
        Ok(body)
    }
}
