//! What messages cost in tokens, whole and in their short form.

use super::{Fitting, calibration::Size};
use crate::{
    base::{
        error::{Kind, Result},
        value::{Value, json, shortened},
    },
    model::{
        Message, Role,
        reply::BLOCKS,
        request::{
            Omitted,
            history::{Item, leave_out_files},
            reduction::drop_echo,
        },
    },
};

/// English takes about four bytes a token, and code and Chinese about three.
const BYTES_PER_TOKEN: f64 = 3.0;
pub(super) const TOKENS_PER_MESSAGE: f64 = 4.0;
/// What is left of an old result, or of an old call's arguments.
const SHORT_BYTES: usize = 200;
const TOO_LONG: &str = "[A message that was too long is left out.]";

pub(super) struct Costed {
    pub at: usize,
    pub message: Message,
    pub whole: f64,
    pub short: f64,
    /// It is only a note, in place of a question that got no answer and could never be sent.
    pub is_left_out: bool,
}

/// The messages that a request may have room for.
pub(super) struct Candidates {
    pub newest_first: Vec<Costed>,
    /// Whether the messages go back as far as the cut.
    pub is_all: bool,
    /// How many early results of the turn under way are not among them, since its later steps fill the room.
    pub skipped_results: u64,
}

impl Costed {
    /// If the messages before `shortened` are.
    pub fn cost(&self, shortened: usize) -> f64 {
        if self.at < shortened {
            self.short
        } else {
            self.whole
        }
    }
}

/// Keeps the first `bytes` of a result, and says so.
pub(super) fn cut_result(message: &mut Message, bytes: usize) {
    let (kept, all) = (shortened(message.text(), bytes), message.text().len());
    message.content = format!(
        "{kept}\n[The other {} bytes of this result are left out.]",
        all - kept.len()
    )
    .as_str()
    .into();
}

/// Leaves what people said as it is. Tells whether it changed anything.
pub(super) fn shorten(message: &mut Message, omitted: &mut Omitted) -> bool {
    let before = *omitted;
    if message.role == Role::Tool && message.text().len() > 2 * SHORT_BYTES {
        cut_result(message, SHORT_BYTES);
        omitted.results += 1;
    }
    if message
        .calls
        .iter()
        .any(|call| call.arguments.len() > 5 * SHORT_BYTES)
    {
        drop_echo(message);
        for call in message
            .calls
            .iter_mut()
            .filter(|call| call.arguments.len() > 5 * SHORT_BYTES)
        {
            call.arguments = r#"{"note":"The arguments were long, and are left out."}"#.into();
            omitted.results += 1;
        }
    }
    leave_out_files(message, omitted);
    *omitted != before
}

impl Fitting<'_> {
    /// The tokens of a whole request, with its tools.
    pub async fn tokens(&self, system: &[Message], items: &[Item]) -> Result<f64> {
        let size = self.size_of_system(system).await?;
        let mut tokens = self.calibration.overhead + self.calibration.tokens(size, true);
        for (at, message) in items {
            tokens += self.cost_at(*at, message).await?;
        }
        Ok(tokens)
    }

    /// The size of the system's messages and the tools.
    pub(super) async fn size_of_system(&self, system: &[Message]) -> Result<Size> {
        let tools = self.asking.request.options.get("tools").to_json()?;
        let mut size = Size {
            text: self.estimate(tools.as_str().unwrap_or_default()).await?,
            ..Size::default()
        };
        for message in system {
            size = size + self.size(message).await?;
        }
        Ok(size)
    }

    /// Gives at least all that could fit in `room`, from `cut` on.
    pub(super) async fn costs_from_end(&self, cut: usize, room: f64) -> Result<Candidates> {
        let (history, mut costs, mut least) = (self.asking.history, Vec::new(), 0.0);
        let (current, mut is_all, mut skipped_results) = (history.current(), true, 0);
        // This counts the least that the turn's steps before its newest can cost.
        let (mut earlier_steps, mut has_enough_steps) = (None, false);
        for at in (cut..history.end()).rev() {
            if least > room && at < current {
                is_all = false;
                break;
            }
            if let Some(role) = history
                .role_in_step(at)
                .filter(|_| has_enough_steps && at > current)
            {
                skipped_results += u64::from(role == Role::Tool);
                continue;
            }
            // The message before this one is the key of a cut that falls here.
            if at > 0 && at <= history.unread().end {
                history.load(at - 1).await?;
            }
            let Some(mut message) = history.message(at) else {
                continue;
            };
            let (mut whole, mut short_form) = (self.cost_at(at, &message).await?, message.clone());
            let mut short = match at != current && shorten(&mut short_form, &mut Omitted::default())
            {
                true => self.cost_at(at, &short_form).await?,
                false => whole,
            };
            let is_unanswered = message.role == Role::User
                && costs
                    .last()
                    .is_some_and(|next: &Costed| next.message.role == Role::User);
            let is_left_out = at < current && is_unanswered && short > room;
            if is_left_out {
                message = Message::new(Role::User, TOO_LONG);
                whole = self.cost(&message).await?;
                short = whole;
            }
            least += if at < current { short } else { 0.0 };
            earlier_steps = earlier_steps.map(|cost| cost + short);
            if at > current && !message.calls.is_empty() {
                has_enough_steps = *earlier_steps.get_or_insert(0.0) > room;
            }
            costs.push(Costed {
                at,
                message,
                whole,
                short,
                is_left_out,
            });
        }
        Ok(Candidates {
            newest_first: costs,
            is_all,
            skipped_results,
        })
    }

    /// The tokens of a message that the server has not seen.
    pub(super) async fn cost(&self, message: &Message) -> Result<f64> {
        self.cost_at(usize::MAX, message).await
    }

    async fn cost_at(&self, at: usize, message: &Message) -> Result<f64> {
        let size = self.size(message).await?;
        Ok(self.calibration.tokens(size, at < self.counted_end))
    }

    pub(super) async fn size(&self, message: &Message) -> Result<Size> {
        let mut size = Size::default();
        for file in &message.files {
            match () {
                () if file.is_text() => size.text += file.size as f64 / BYTES_PER_TOKEN,
                () if file.is_image() => size.images += 1.0,
                () => size.documents += 1.0,
            }
        }
        // The blocks hold the reasoning again, and any results of the provider's own tools.
        let echo = match message.extras.get(BLOCKS) {
            Value::Undefined => message
                .extras
                .get("reasoning_content")
                .as_str()
                .unwrap_or_default()
                .to_owned(),
            blocks => json::stringify(blocks),
        };
        let mut text = echo + message.text();
        text.extend(
            message
                .calls
                .iter()
                .map(|call| json::stringify(&call.to_record())),
        );
        size.text += TOKENS_PER_MESSAGE + self.estimate(&text).await?;
        Ok(size)
    }

    /// The tokens of a text that the server has not seen.
    pub(super) async fn count(&self, text: &str) -> Result<f64> {
        Ok(self.estimate(text).await? * self.calibration.new_scale)
    }

    async fn estimate(&self, text: &str) -> Result<f64> {
        let Some(count_tokens) = self
            .window
            .count_tokens
            .as_ref()
            .filter(|_| !text.is_empty())
        else {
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

    /// The start of `text`, of about `tokens` at most.
    pub(super) async fn within<'t>(&self, text: &'t str, tokens: f64) -> Result<&'t str> {
        let count = self.count(text).await?;
        Ok(if count > tokens {
            shortened(text, (text.len() as f64 * tokens / count) as usize)
        } else {
            text
        })
    }
}
