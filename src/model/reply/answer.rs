//! A reply that has ended.

use std::rc::Rc;

use super::{Finish, Reply, ServerResult, Usage, file_url, think::Ending};
use crate::{
    base::{
        error::{Kind, Result},
        ports::Runtime,
        value::{Record, Value, is_text},
    },
    model::{Call, call_records, plain},
};

#[derive(Default)]
pub struct Answer {
    pub content: Rc<str>,
    pub reasoning: Rc<str>,
    /// The server left reasoning in the text, and it was taken out.
    pub was_split: bool,
    pub calls: Vec<Call>,
    pub results: Vec<ServerResult>,
    /// The ids of the calls that the server holds until the user approves them.
    pub held: Vec<Rc<str>>,
    pub sources: Vec<Value>,
    pub data: Vec<Value>,
    pub usage: Usage,
    pub finish: Finish,
    /// The state of the context window, if it is worth storing with the reply.
    pub window: Option<Record>,
}

/// Whether the model was stopped before it was done. Servers have many words for that, and for a normal end.
pub fn is_cut(reason: &str) -> bool {
    const SIGNS: [&str; 9] = [
        "length",
        "max_tokens",
        "filter",
        "malformed",
        "safety",
        "recitation",
        "refusal",
        "prohibited",
        "blocklist",
    ];
    let reason = reason.to_ascii_lowercase();
    SIGNS.iter().any(|sign| reason.contains(sign))
}

impl Reply {
    /// Leaves it as it is, for those who still show it.
    pub fn conclude(&mut self, runtime: &dyn Runtime) -> Answer {
        self.end();
        let mut finish = self.finish.take().map(|finish| *finish);
        let reason = finish.as_ref().map(|finish| finish.reason.as_deref());
        let (has_ended, is_cut) = (reason.is_some(), reason.flatten().is_some_and(is_cut));
        let mut whole = finish.as_mut().and_then(|finish| finish.whole.take());
        whole.iter_mut().for_each(|whole| drop(whole.end()));
        let calls = whole.as_ref().unwrap_or(self).calls.finish(is_cut, runtime);

        let ending = match has_ended && !is_cut && calls.is_empty() {
            true => Ending::Answer,
            false => Ending::Other,
        };
        let settle = |reply: &Self| {
            let (reasoning, content) = (reply.reasoning.as_str(), reply.content.as_str());
            reply.tags.settle(reasoning, content, ending)
        };
        let mut words = settle(self);
        let is_alike = |whole: &Self| whole.reasoning.as_str() == self.reasoning.as_str();
        if let Some((whole, is_alike)) =
            whole.as_ref().map(|whole| (settle(whole), is_alike(whole)))
        {
            // The whole reply has the last word, since a wrapper may have edited what it streamed.
            if is_text(&whole.content) || !is_text(&words.content) {
                (words.content, words.was_split) = (whole.content, whole.was_split);
            }
            if is_alike || words.reasoning.is_empty() {
                words.reasoning = whole.reasoning;
            }
        }
        let mut finish = finish.unwrap_or_default();
        let has_more = !calls.is_empty() || !words.reasoning.is_empty();
        finish.extras = finish.extras.overlay(self.opaque.to_extras(has_more));
        let mut held = self.held.clone();
        held.retain(|id| self.has_call(id) && self.results.iter().all(|it| it.call_id != *id));
        Answer {
            content: words.content,
            reasoning: words.reasoning,
            was_split: words.was_split,
            calls,
            results: self.results.clone(),
            held,
            sources: self.sources.clone(),
            data: self.data.clone(),
            usage: self.usage,
            finish,
            window: None,
        }
    }
}

impl Answer {
    pub fn is_cut(&self) -> bool {
        self.finish.reason.as_deref().is_some_and(is_cut)
    }

    pub fn has_files(&self) -> bool {
        self.data.iter().any(|part| file_url(part).is_some())
    }

    /// Fails if the model was stopped before it had said or called anything.
    pub(super) fn check_not_empty(&self) -> Result<()> {
        let Some(reason) = self
            .finish
            .reason
            .clone()
            .filter(|_| self.is_cut() && !is_text(&self.content) && self.calls.is_empty())
            .filter(|_| !self.has_files())
        else {
            return Ok(());
        };
        let advice = if reason.contains("length") {
            ". Allow it more tokens"
        } else {
            ""
        };
        let problem = format!("the model ended with \"{reason}\" before it had answered{advice}");
        Err(Kind::EmptyReply.detailed(problem, Record::new().with("finishReason", reason)))
    }

    pub fn result_of(&self, call: &Call) -> Option<&ServerResult> {
        self.results.iter().find(|result| result.call_id == call.id)
    }

    /// As one of OpenAI's, with the calls that are left to the caller. Fails if any cannot be run.
    pub fn to_choice(&self, index: u64) -> Result<Record> {
        let calls: Vec<Call> = self
            .calls
            .iter()
            .filter(|call| self.result_of(call).is_none())
            .cloned()
            .collect();
        for call in &calls {
            if self.held.contains(&call.id) {
                return Err(Kind::InvalidToolCall.error(format!(
                    "the back end holds its call to \"{}\" for approval, which only a ChatService can give",
                    call.name
                )));
            }
            let fault = match call.parse_arguments() {
                _ if call.name.is_empty() => "it names no tool".to_owned(),
                Ok(_) if is_text(&call.arguments) => continue,
                Ok(_) => "the arguments are cut off".to_owned(),
                Err(fault) => fault,
            };
            return Err(Kind::InvalidToolCall.error(format!(
                "the model's call to \"{}\" cannot be run: {fault}. If it ran out of tokens, allow it more",
                call.name
            )));
        }
        let image = |url| {
            let image = Record::new().with("url", url);
            Record::new()
                .with("type", "image_url")
                .with("image_url", image)
        };
        let images: Vec<_> = self.data.iter().filter_map(file_url).map(image).collect();
        let message = plain("assistant", self.content.clone())
            .with_some(
                "reasoning_content",
                Some(self.reasoning.clone()).filter(|text| !text.is_empty()),
            )
            .overlay(self.finish.extras.clone())
            .with_some("images", Some(images).filter(|images| !images.is_empty()))
            .with_some("tool_calls", call_records(&calls));
        Ok(Record::new()
            .with("index", index)
            .with("message", message)
            .with("finish_reason", self.finish.reason.clone()))
    }

    pub fn to_completion(&self) -> Result<Value> {
        let choices = [vec![self.to_choice(0)?], self.finish.other_choices.clone()].concat();
        Ok(self
            .finish
            .envelope
            .clone()
            .with("object", "chat.completion")
            .with("choices", choices)
            .into())
    }
}
