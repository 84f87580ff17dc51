//! Turns chat-completion chunks, or one whole completion, into deltas and then a message.

use std::rc::Rc;

use super::{AssembledCall, CallDelta, Calls, Source, reasoning::Reasoning};
use crate::{
    base::{
        error::{Kind, Result},
        ports::Runtime,
        value::{Fragments, Record, Value},
    },
    model::request::plain,
};

const MAX_CHOICES: usize = 128;
const COUNTS: [&str; 3] = ["prompt_tokens", "completion_tokens", "total_tokens"];

/// What a chunk added to the first choice, in whole characters.
#[derive(Debug)]
pub enum Delta {
    Content(Rc<str>),
    Reasoning(Rc<str>),
    Call(CallDelta),
}

struct Choice {
    index: u64,
    content: Fragments,
    refusal: Fragments,
    reasoning: Reasoning,
    calls: Calls,
    extras: Record,
    finish_reason: Option<Rc<str>>,
    has_output: bool,
    /// Some of that came in a `delta`, and not in a whole `message`.
    has_deltas: bool,
}

/// One choice at the end of its reply.
pub struct Assembled {
    /// With every field but `tool_calls`. Any reasoning text is in `reasoning_content`.
    pub message: Record,
    pub calls: Vec<AssembledCall>,
    pub finish_reason: Option<Rc<str>>,
    /// The names under which the server gave reasoning text.
    pub reasoning_fields: Vec<&'static str>,
}

pub struct Assembler {
    tool_names: Vec<Rc<str>>,
    /// The first is the one whose deltas are given out.
    choices: Vec<Choice>,
    wants_several: bool,
    /// The reply's `id`, `model` and so on.
    envelope: Record,
    usage: Record,
}

/// Of the tools that `request` offers.
pub fn tool_names(request: &Record) -> Vec<Rc<str>> {
    let tools = request.get("tools").items().iter();
    tools
        .filter_map(|tool| tool.field("function").field("name").text())
        .collect()
}

impl Assembler {
    /// `request` tells which tools are on offer, and how many choices were asked for.
    pub fn for_request(request: &Record) -> Self {
        let mut assembler = Self {
            tool_names: tool_names(request),
            choices: Vec::new(),
            wants_several: request.get("n").count() > Some(1),
            envelope: Record::new(),
            usage: Record::new(),
        };
        // A lone choice may have any index. Of several, the first may not be the first to arrive.
        if assembler.wants_several {
            assembler
                .choices
                .push(Choice::new(0, &assembler.tool_names));
        }
        assembler
    }

    /// `chunk` holds no references, and was read with its halves kept.
    pub fn add(&mut self, mut chunk: Record) -> Result<Vec<Delta>> {
        self.add_usage(chunk.take("x_groq").field("usage"));
        self.add_usage(&chunk.take("usage"));
        let mut deltas = Vec::new();
        let choices = chunk.take("choices").into_array()?.unwrap_or_default();
        let is_alone = choices.len() == 1 && !self.wants_several;
        for (position, choice) in (0..).zip(choices) {
            let Value::Record(mut choice) = choice else {
                continue;
            };
            self.add_usage(&choice.take("usage"));
            if let Some(Value::Record(delta)) = choice.get_mut("delta") {
                self.add_usage(&delta.take("usage"));
            }
            // Some servers count the index up with every chunk. A real second choice starts with a role.
            let may_be_first = is_alone && !choice.get("delta").field("role").is_truthy();
            let at = self.choice_at(
                choice.get("index").count().unwrap_or(position),
                may_be_first,
            )?;
            if let Some(known) = self.choices.get_mut(at) {
                let mut unseen = Vec::new();
                known.add(choice, if at == 0 { &mut deltas } else { &mut unseen })?;
            }
        }
        // A gateway's own fields, such as `"message": "Success"`, must not pass for a completion's.
        chunk.remove(&["object", "message"]);
        for key in ["model", "provider"] {
            chunk.set(key, chunk.get(key).text());
        }
        self.envelope.fill_from(&chunk);
        Ok(deltas)
    }

    /// For a chunk that is the last one but for its text. That one must have given one delta.
    pub fn add_alike(&mut self, delta: Delta) -> Result<Option<Delta>> {
        let Some(choice) = self.choices.first_mut() else {
            return Ok(None);
        };
        // Unless half an emoji is held back or completed, the text is passed on as it is.
        let whole = |text: &mut Fragments, piece: Rc<str>| match text.push(&piece) {
            "" => None,
            added if *added == *piece => Some(piece),
            added => Some(added.into()),
        };
        Ok(match delta {
            Delta::Content(piece) => whole(&mut choice.content, piece).map(Delta::Content),
            Delta::Reasoning(piece) => {
                whole(&mut choice.reasoning.text, piece).map(Delta::Reasoning)
            }
            Delta::Call(mut call) => {
                call.index = Some(choice.calls.add(&call)? as i64);
                Some(Delta::Call(call))
            }
        })
    }

    pub fn is_empty(&self) -> bool {
        self.choices
            .iter()
            .all(|choice| !choice.has_output && choice.finish_reason.is_none())
    }

    pub fn finish_reason(&self) -> Option<Rc<str>> {
        self.choices.first()?.finish_reason.clone()
    }

    /// Whether the server has said that every choice is complete.
    pub fn is_finished(&self) -> bool {
        !self.is_empty()
            && self
                .choices
                .iter()
                .all(|choice| choice.finish_reason.is_some())
    }

    /// Gives the envelope, with its usage, and the choices.
    pub fn finish(mut self, runtime: &dyn Runtime) -> (Record, Vec<Assembled>) {
        // If the two counts came in different chunks, each total had only one of them.
        if let [Some(prompt), Some(completion), Some(total)] =
            COUNTS.map(|key| self.usage.get(key).count())
        {
            self.usage
                .set("total_tokens", total.max(prompt + completion));
        }
        let usage = Some(self.usage).filter(|usage| !usage.is_empty());
        let choices = self
            .choices
            .into_iter()
            .map(|choice| choice.finish(runtime));
        (self.envelope.with_some("usage", usage), choices.collect())
    }

    fn choice_at(&mut self, index: u64, may_be_first: bool) -> Result<usize> {
        if let Some(at) = self.choices.iter().position(|choice| choice.index == index) {
            return Ok(at);
        }
        if may_be_first && !self.choices.is_empty() {
            return Ok(0);
        }
        if self.choices.len() == MAX_CHOICES {
            return Err(
                Kind::LimitExceeded.error(format!("the reply has more than {MAX_CHOICES} choices"))
            );
        }
        self.choices.push(Choice::new(index, &self.tool_names));
        Ok(self.choices.len() - 1)
    }

    /// Counts are running totals, never increments, and some chunks report them as 0.
    fn add_usage(&mut self, usage: &Value) {
        let Some(usage) = usage.as_record() else {
            return;
        };
        let mut usage = usage.clone();
        for key in COUNTS {
            let (new, old) = (usage.take(key).count(), self.usage.get(key).count());
            if let Some(count) = new.filter(|count| *count > 0).or(old).or(new) {
                self.usage.set(key, count);
            }
        }
        self.usage.fill_from(&usage);
    }
}

impl Choice {
    fn new(index: u64, tool_names: &[Rc<str>]) -> Self {
        Self {
            index,
            content: Fragments::default(),
            refusal: Fragments::default(),
            reasoning: Reasoning::default(),
            calls: Calls::new(Source::Wire, tool_names.to_vec()),
            extras: Record::new(),
            finish_reason: None,
            has_output: false,
            has_deltas: false,
        }
    }

    fn add(&mut self, mut choice: Record, deltas: &mut Vec<Delta>) -> Result<()> {
        self.finish_reason = choice
            .get("finish_reason")
            .text()
            .filter(|reason| **reason != *"null")
            .or(self.finish_reason.take());
        let before = deltas.len();
        if let Value::Record(delta) = choice.take("delta") {
            self.add_fields(delta, false, deltas)?;
        }
        self.has_deltas |= deltas.len() > before;
        if let Value::Record(message) = choice.take("message") {
            let is_first = !self.has_output && !self.has_deltas;
            self.add_fields(self.news_in(message), is_first || self.has_deltas, deltas)?;
        }
        self.has_output |= deltas.len() > before;
        Ok(())
    }

    /// A whole message mostly says again what deltas did. A few servers stream messages instead,
    /// each with a piece of the text or all of it so far.
    fn news_in(&self, mut message: Record) -> Record {
        let content = self.content.as_str();
        if !self.has_deltas {
            let more = message
                .get("content")
                .as_str()
                .and_then(|all| all.strip_prefix(content));
            if let Some(more) = more.map(Value::from) {
                message.set("content", more);
            }
            return message;
        }
        if !content.is_empty() {
            message.remove(&["content", "refusal"]);
        }
        if !self.reasoning.is_empty() {
            Reasoning::remove_from(&mut message);
        }
        if !self.calls.so_far().is_empty() {
            message.remove(&["tool_calls", "function_call"]);
        }
        message
    }

    fn add_fields(
        &mut self,
        mut delta: Record,
        whole: bool,
        deltas: &mut Vec<Delta>,
    ) -> Result<()> {
        let (mut text, mut thinking) = (String::new(), String::new());
        split_content(&delta.take("content"), &mut text, &mut thinking);
        // A refusal is what the model said, so it must reach the user as content does.
        let refusal = self
            .refusal
            .push(delta.take("refusal").as_str().unwrap_or_default());
        if text != refusal {
            text += refusal;
        }
        let nonempty = |text: &str| (!text.is_empty()).then(|| Rc::from(text));
        deltas.extend(
            nonempty(self.reasoning.take_from(&mut delta, thinking, whole)).map(Delta::Reasoning),
        );
        deltas.extend(nonempty(self.content.push(&text)).map(Delta::Content));

        let mut calls = match delta.take("tool_calls") {
            Value::Array(calls) => calls,
            Value::Record(lone) => vec![lone.into()],
            _ => Vec::new(),
        };
        let older_form = delta.take("function_call");
        if calls.is_empty()
            && ["name", "arguments"]
                .iter()
                .any(|key| older_form.field(key).is_truthy())
        {
            calls.push(older_form);
        }
        for call in calls {
            let Value::Record(call) = call else {
                continue;
            };
            let mut call = CallDelta::read(call);
            let at = if whole {
                self.calls.add_whole(&call)?
            } else {
                self.calls.add(&call)?
            };
            call.index = Some(at as i64);
            deltas.push(Delta::Call(call));
        }

        delta.take("role");
        self.extras.fill_from(&delta);
        Ok(())
    }

    fn finish(mut self, runtime: &dyn Runtime) -> Assembled {
        self.content.end();
        self.reasoning.text.end();
        let is_cut = matches!(
            self.finish_reason.as_deref(),
            Some("length" | "content_filter")
        );
        let calls = self.calls.finish(is_cut, runtime);
        let nonempty =
            |text: &Fragments| Some(Rc::<str>::from(text.as_str())).filter(|text| !text.is_empty());
        let message = plain("assistant", self.content.as_str())
            .with_some("refusal", nonempty(&self.refusal))
            .with_some("reasoning_content", nonempty(&self.reasoning.text))
            .with_some("reasoning_details", self.reasoning.details())
            .overlay(self.extras);
        Assembled {
            message,
            calls,
            finish_reason: self.finish_reason,
            reasoning_fields: self.reasoning.fields,
        }
    }
}

/// Content is a string, or parts of text, thinking and things that are neither.
fn split_content(content: &Value, text: &mut String, thinking: &mut String) {
    match content {
        Value::String(string) => *text += string,
        Value::Array(parts) => parts
            .iter()
            .for_each(|part| split_content(part, text, thinking)),
        Value::Record(part) => {
            let kind = part.get("type").as_str().unwrap_or_default();
            let is_thinking = kind.contains("thinking") || kind.contains("reasoning");
            let into = if is_thinking { thinking } else { text };
            for key in ["text", "refusal", "thinking", "reasoning", "summary"] {
                split_content(part.get(key), into, &mut String::new());
            }
        }
        _ => {}
    }
}
