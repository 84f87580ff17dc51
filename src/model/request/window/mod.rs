//! `contextWindow`: leaves the oldest whole turns out of a request that would not fit.
//!
//! The cut stays where it is until the request is full again, and then moves far. In between, each
//! request starts as the one before did, so the server's prompt cache keeps hitting.

mod overflow;
mod summary;

use std::rc::Rc;

use overflow::{overflow_text, stated_share};
use summary::with_summary;

use crate::{
    base::{
        Fields,
        error::{Kind, Result},
        ports::Runtime,
        value::{Record, Value, json},
    },
    model::{Provider, Request},
};

/// English takes about four bytes a token, and code and Chinese about three.
const BYTES_PER_TOKEN: f64 = 3.0;
const TOKENS_PER_MESSAGE: f64 = 4.0;
/// An image is not counted by the length of its data.
const TOKENS_PER_MEDIA_PART: f64 = 1000.0;
/// Of the room for history, how much is kept when the cut moves.
const KEPT_SHARE: f64 = 0.5;
/// What is left of the limit after an overflow, if the server does not say that it is less.
const AFTER_OVERFLOW: f64 = 0.8;

#[derive(Clone)]
pub struct ContextWindow {
    max_tokens: f64,
    count_tokens: Option<Value>,
    /// `true`, a function, or neither.
    summarize: Value,
}

/// Where a chat's cut is. It is not stored.
#[derive(Clone, Default)]
pub struct WindowState {
    /// How many messages after the system ones are left out, and the content of the last of them.
    cut: usize,
    last_dropped: Value,
    summary: Option<Rc<str>>,
    summarized: usize,
    /// Learnt from an overflow.
    limit: Option<f64>,
}

struct Fitted {
    messages: Vec<Record>,
    state: WindowState,
    tokens: f64,
    can_shrink: bool,
}

/// A chat's window, if it has one, and what that needs in order to summarise.
pub struct Windowed<'a> {
    pub window: Option<&'a ContextWindow>,
    pub state: WindowState,
    pub provider: &'a dyn Provider,
    pub runtime: &'a dyn Runtime,
}

impl Windowed<'_> {
    /// Sends as much of `request` as fits and, after an overflow, less once more. `current` is where
    /// the turn under way starts in its messages: that turn and the system messages always stay.
    ///
    /// Keep the new state only if the turn is kept. A huge input that fails must not cost the chat
    /// its context.
    pub async fn ask<T>(
        self,
        request: Request,
        current: usize,
        send: impl AsyncFn(Request) -> Result<T>,
        has_shown_output: impl Fn() -> bool,
    ) -> Result<(T, Option<WindowState>)> {
        let Some(window) = self.window else {
            return Ok((send(request).await?, None));
        };
        let (mut state, mut may_retry) = (self.state, true);
        loop {
            let fitted = window
                .fit(&request, current, state, (self.provider, self.runtime))
                .await?;
            state = fitted.state;
            let error = match send(Request {
                options: request.options.clone(),
                messages: fitted.messages,
            })
            .await
            {
                Ok(answer) => return Ok((answer, Some(state))),
                Err(error) => error,
            };
            let may_cure = may_retry && fitted.can_shrink && !has_shown_output();
            let Some(text) = overflow_text(&error).filter(|_| may_cure) else {
                return Err(error);
            };
            state.limit = Some(fitted.tokens * AFTER_OVERFLOW * stated_share(&text).unwrap_or(1.0));
            may_retry = false;
        }
    }
}

impl ContextWindow {
    pub fn read(value: Value) -> Result<Option<Self>> {
        if value.is_nullish() {
            return Ok(None);
        }
        let mut fields = Fields::of("contextWindow", value)?;
        let max_tokens = fields.take("maxTokens").count().filter(|max| *max > 0);
        let window = Self {
            max_tokens: max_tokens
                .ok_or_else(|| fields.must_be("maxTokens", "a whole number above 0"))?
                as f64,
            count_tokens: fields.function("countTokens")?,
            summarize: fields.take("summarize"),
        };
        if !matches!(window.summarize, Value::Undefined | Value::Bool(_))
            && !window.summarize.is_function()
        {
            return Err(fields.must_be("summarize", "true, false or a function"));
        }
        fields.finish()?;
        Ok(Some(window))
    }

    pub fn to_record(&self) -> Record {
        Record::new()
            .with("maxTokens", self.max_tokens)
            .with_some("countTokens", self.count_tokens.clone())
            .with("summarize", self.summarize.clone())
    }

    /// Each call must be next to its results.
    async fn fit(
        &self,
        request: &Request,
        current: usize,
        mut state: WindowState,
        world: (&dyn Provider, &dyn Runtime),
    ) -> Result<Fitted> {
        let is_system = |message: &&Record| {
            matches!(message.get("role").as_str(), Some("system" | "developer"))
        };
        let system = request.messages.iter().take_while(is_system).count();
        let (system, rest) = request.messages.split_at(system);
        let (history, turn) = rest.split_at(current.saturating_sub(system.len()).min(rest.len()));
        let content_before = |cut: usize| Some(history.get(cut.checked_sub(1)?)?.get("content"));
        if content_before(state.cut) != Some(&state.last_dropped) {
            state = WindowState {
                limit: state.limit,
                ..WindowState::default()
            };
        }

        let tools = request.options.get("tools").to_json()?;
        let mut standing = self.count(tools.as_str().unwrap_or_default()).await?;
        for message in system {
            standing += self.cost(message).await?;
        }
        let mut fixed = standing;
        for message in turn {
            fixed += self.cost(message).await?;
        }
        let limit = state
            .limit
            .map_or(self.max_tokens, |limit| limit.min(self.max_tokens));
        let room = limit - fixed;
        let mut summary = self.summary_cost(&state).await?;
        let (mut cut, mut kept) = self
            .newest_turns(history, state.cut, room - summary)
            .await?;
        if cut > state.cut {
            (cut, kept) = self.newest_turns(history, cut, room * KEPT_SHARE).await?;
            state.cut = cut;
            state.last_dropped = content_before(cut).cloned().unwrap_or_default();
            // Not from `room`: one long question must not cut the summary short for good.
            self.summarize(&mut state, history, limit - standing, request, world)
                .await?;
            summary = self.summary_cost(&state).await?;
        }

        let shown = state.summary.clone().filter(|_| summary + kept <= room);
        let mut messages = with_summary(system, shown.as_deref());
        messages.extend(rest.iter().skip(cut).cloned());
        Ok(Fitted {
            messages,
            state,
            tokens: fixed + kept + shown.as_ref().map_or(0.0, |_| summary),
            can_shrink: cut < history.len() || shown.is_some(),
        })
    }

    /// The earliest turn from `floor` on with which the rest fit in `room`, and their tokens.
    async fn newest_turns(
        &self,
        history: &[Record],
        floor: usize,
        room: f64,
    ) -> Result<(usize, f64)> {
        let (mut best, mut tokens) = ((history.len(), 0.0), 0.0);
        for (at, message) in history.iter().enumerate().skip(floor).rev() {
            tokens += self.cost(message).await?;
            if tokens > room {
                break;
            }
            if at == floor || message.get("role").as_str() == Some("user") {
                best = (at, tokens);
            }
        }
        Ok(best)
    }

    async fn cost(&self, message: &Record) -> Result<f64> {
        let mut tokens = TOKENS_PER_MESSAGE;
        let mut text = message
            .get("content")
            .as_str()
            .unwrap_or_default()
            .to_owned();
        for part in message.get("content").items() {
            match part.field("text").as_str() {
                Some(words) => text += words,
                // A text file that is not read yet says how long it is.
                None => {
                    tokens += part
                        .field("bytes")
                        .number()
                        .map_or(TOKENS_PER_MEDIA_PART, |bytes| bytes / BYTES_PER_TOKEN)
                }
            }
        }
        text += message
            .get("reasoning_content")
            .as_str()
            .unwrap_or_default();
        text.extend(
            message
                .get("tool_calls")
                .items()
                .iter()
                .map(json::stringify),
        );
        Ok(tokens + self.count(&text).await?)
    }

    async fn count(&self, text: &str) -> Result<f64> {
        let Some(count_tokens) = self.count_tokens.as_ref().filter(|_| !text.is_empty()) else {
            return Ok(text.len() as f64 / BYTES_PER_TOKEN);
        };
        let count = count_tokens
            .call(&Value::Undefined, &[text.into()])
            .await?
            .number();
        let problem = "contextWindow.countTokens must return a number, 0 or more";
        count
            .filter(|count| *count >= 0.0)
            .ok_or_else(|| Kind::BadInput.error(problem))
    }
}
