//! A reply that has ended.

use std::rc::Rc;

use super::{Finish, Reply, ServerResult, Usage};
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
    pub calls: Vec<Call>,
    pub results: Vec<ServerResult>,
    pub sources: Vec<Value>,
    pub data: Vec<Value>,
    pub usage: Usage,
    pub finish: Finish,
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
        let mut finish = self.finish.take().map(|finish| *finish).unwrap_or_default();
        let is_cut = finish.reason.as_deref().is_some_and(is_cut);
        let text = |reply: &Self| match reply.content.as_str() {
            content if reply.tags.was_found => Rc::from(content.trim_start()),
            content => content.into(),
        };
        let mut whole = finish.whole.take();
        whole.iter_mut().for_each(|whole| drop(whole.end()));
        Answer {
            content: whole
                .as_ref()
                .map(text)
                .filter(|content| is_text(content))
                .unwrap_or_else(|| text(self)),
            reasoning: self.reasoning.as_str().into(),
            calls: whole.as_ref().unwrap_or(self).calls.finish(is_cut, runtime),
            results: self.results.clone(),
            sources: self.sources.clone(),
            data: self.data.clone(),
            usage: self.usage,
            finish,
        }
    }
}

impl Answer {
    pub fn is_cut(&self) -> bool {
        self.finish.reason.as_deref().is_some_and(is_cut)
    }

    /// Fails if the model was stopped before it had said or called anything.
    pub fn check_not_empty(&self) -> Result<()> {
        let Some(reason) = self
            .finish
            .reason
            .clone()
            .filter(|_| self.is_cut() && !is_text(&self.content) && self.calls.is_empty())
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
        let message = plain("assistant", self.content.clone())
            .with_some(
                "reasoning_content",
                Some(self.reasoning.clone()).filter(|text| !text.is_empty()),
            )
            .overlay(self.finish.extras.clone())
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
