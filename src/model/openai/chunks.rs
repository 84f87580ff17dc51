//! Reads chat-completion chunks, or one whole completion, as events.

use std::rc::Rc;

use super::reasoning::Reasoning;
use crate::{
    base::{
        error::{Kind, Result},
        ports::Runtime,
        value::{Fragments, Record, Value},
    },
    model::{
        reply::{CallDelta, Event, Finish, Reply, Usage},
        request::Endpoint,
    },
};

const MAX_CHOICES: usize = 128;
const COUNTS: [&str; 3] = ["prompt_tokens", "completion_tokens", "total_tokens"];

/// What must be remembered of a choice to read its next chunk.
#[derive(Default)]
struct ChoiceState {
    index: u64,
    /// Only for the choices after the first, whose events nobody hears.
    own: Option<Reply>,
    /// Of a server that streams whole messages.
    text_of_messages: String,
    refusal: Fragments,
    reasoning: Reasoning,
    extras: Record,
    annotations: Vec<Value>,
    finish_reason: Option<Rc<str>>,
    has_output: bool,
    /// Some of that came in a `delta`, and not in a whole `message`.
    has_deltas: bool,
}

#[derive(Default)]
pub struct ChunkReader {
    choices: Vec<ChoiceState>,
    wants_several: bool,
    /// llm-chat's `OpenAIChatService` puts a chunk's text before its reasoning.
    puts_text_first: bool,
    /// The reply's `id`, `model` and so on.
    envelope: Record,
    usage: Record,
}

impl ChunkReader {
    pub fn new(wants_several: bool, puts_text_first: bool) -> Self {
        // A lone choice may have any index. Of several, the first may not be the first to arrive.
        let choices = Vec::from_iter(wants_several.then(ChoiceState::default));
        Self {
            choices,
            wants_several,
            puts_text_first,
            ..Self::default()
        }
    }

    /// Gives the events of the first choice, which `reply` has so far. `chunk` holds no references, and
    /// was read with its halves kept.
    pub fn read(&mut self, mut chunk: Record, reply: &Reply) -> Result<Vec<Event>> {
        self.add_usage(chunk.take("x_groq").field("usage"));
        self.add_usage(&chunk.take("usage"));
        let mut events = Vec::new();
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
                reply,
            )?;
            let Some(known) = self.choices.get_mut(at) else {
                continue;
            };
            match known.own.take() {
                None => events.extend(known.read(choice, reply)),
                Some(mut own) => {
                    known
                        .read(choice, &own)
                        .into_iter()
                        .try_for_each(|event| own.add(event).map(drop))?;
                    known.own = Some(own);
                }
            }
        }
        if self.puts_text_first
            && let [Event::Reasoning(_), Event::Text(_), ..] = events.as_slice()
        {
            events.swap(0, 1);
        }
        // A gateway's own fields, such as `"message": "Success"`, must not pass for a completion's.
        chunk.remove(&["object", "message"]);
        for key in ["model", "provider"] {
            chunk.set(key, chunk.get(key).text());
        }
        self.envelope.fill_from(&chunk);
        Ok(events)
    }

    /// For `onDataChunk`, if the server's own chunks have another form.
    pub fn chunk_for(event: &Event) -> Option<Value> {
        let delta = match event {
            Event::Text(text) => Record::new().with("content", text.clone()),
            Event::Reasoning(text) => Record::new().with("reasoning_content", text.clone()),
            Event::Call(delta) => Record::new().with(
                "tool_calls",
                vec![
                    delta
                        .call
                        .to_record()
                        .with("index", delta.index.unwrap_or(0) as f64),
                ],
            ),
            _ => return None,
        };
        Some(
            Record::new()
                .with(
                    "choices",
                    vec![Record::new().with("index", 0.0).with("delta", delta)],
                )
                .into(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.choices
            .iter()
            .all(|choice| !choice.has_output && choice.finish_reason.is_none())
    }

    /// Whether the server has said that every choice which was asked for is complete.
    pub fn is_finished(&self) -> bool {
        !self.is_empty()
            && self
                .choices
                .iter()
                .take(if self.wants_several { MAX_CHOICES } else { 1 })
                .all(|choice| choice.finish_reason.is_some())
    }

    /// The last events of `reply`.
    pub fn finish(
        mut self,
        endpoint: &Endpoint,
        reply: &Reply,
        runtime: &dyn Runtime,
    ) -> Result<Vec<Event>> {
        // If the two counts came in different chunks, each total had only one of them.
        if let [Some(prompt), Some(completion), Some(total)] =
            COUNTS.map(|key| self.usage.get(key).count())
        {
            self.usage
                .set("total_tokens", total.max(prompt + completion));
        }
        let mut choices = self.choices.into_iter();
        let mut first = choices.next().unwrap_or_default();
        let mut events: Vec<_> = sources(&first.annotations, &self.envelope)
            .map(Event::Source)
            .collect();
        let mut finish = first.finish(endpoint, reply);
        for (index, mut choice) in (1..).zip(choices) {
            let mut own = choice.own.take().unwrap_or_default();
            own.add(Event::Finish(Box::new(choice.finish(endpoint, &own))))?;
            finish
                .other_choices
                .push(own.conclude(runtime).to_choice(index)?);
        }
        finish.envelope = self
            .envelope
            .with_some("usage", Some(self.usage).filter(|usage| !usage.is_empty()));
        events.extend([
            Event::Usage(Usage::of_openai(finish.envelope.get("usage"))),
            Event::Finish(Box::new(finish)),
        ]);
        Ok(events)
    }

    fn choice_at(&mut self, index: u64, may_be_first: bool, reply: &Reply) -> Result<usize> {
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
        let own = (!self.choices.is_empty()).then(|| reply.fresh());
        self.choices.push(ChoiceState {
            index,
            own,
            ..ChoiceState::default()
        });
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

impl ChoiceState {
    fn read(&mut self, mut choice: Record, reply: &Reply) -> Vec<Event> {
        let reason = choice
            .get("finish_reason")
            .text()
            .filter(|reason| **reason != *"null");
        self.finish_reason = reason.or(self.finish_reason.take());
        let mut events = Vec::new();
        if let Value::Record(delta) = choice.take("delta") {
            self.read_fields(delta, false, reply, &mut events);
        }
        self.has_deltas |= !events.is_empty();
        if let Value::Record(message) = choice.take("message") {
            let is_first = !self.has_output && !self.has_deltas;
            let message = self.new_in(message, reply, &events);
            self.read_fields(message, is_first || self.has_deltas, reply, &mut events);
        }
        self.has_output |= !events.is_empty();
        events
    }

    /// A whole message mostly says again what deltas did. A few servers stream messages instead,
    /// each with a piece of the text or all of it so far. `events` are not in `reply` yet.
    fn new_in(&mut self, mut message: Record, reply: &Reply, events: &[Event]) -> Record {
        if !self.has_deltas {
            if let Some(text) = message.get("content").string() {
                let more = text
                    .strip_prefix(self.text_of_messages.as_str())
                    .unwrap_or(&text);
                self.text_of_messages += more;
                message.set("content", more);
            }
            return message;
        }
        if reply.has_text() || events.iter().any(|event| matches!(event, Event::Text(_))) {
            message.remove(&["content", "refusal"]);
        }
        if !self.reasoning.is_empty() {
            Reasoning::remove_from(&mut message);
        }
        if !reply.calls.so_far().is_empty()
            || events.iter().any(|event| matches!(event, Event::Call(_)))
        {
            message.remove(&["tool_calls", "function_call"]);
        }
        if !self.annotations.is_empty() {
            message.take("annotations");
        }
        message
    }

    fn read_fields(
        &mut self,
        mut delta: Record,
        is_whole: bool,
        reply: &Reply,
        events: &mut Vec<Event>,
    ) {
        let (mut text, mut thinking) = (String::new(), String::new());
        let content = delta.take("content");
        split_content(&content, &mut text, &mut thinking);
        // A refusal is what the model said, so it must reach the user as content does.
        let refusal = self
            .refusal
            .push(delta.take("refusal").as_str().unwrap_or_default());
        if text != refusal {
            text += refusal;
        }
        let given = |text: String| (!text.is_empty()).then(|| Rc::from(text));
        let reasoning =
            self.reasoning
                .take_from(&mut delta, thinking, is_whole, reply.reasoning.as_str());
        events.extend(given(reasoning).map(Event::Reasoning));
        events.extend(given(text).map(Event::Text));
        // OpenRouter sends generated images beside the content, and others among its parts.
        for part in content.items().iter().chain(delta.take("images").items()) {
            let image = part.field("image_url");
            events.extend(image.field("url").text().or(image.text()).map(Event::file));
        }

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
            if let Value::Record(call) = call {
                events.push(Event::Call(CallDelta {
                    is_whole,
                    ..CallDelta::read(call)
                }));
            }
        }
        self.annotations
            .extend_from_slice(delta.take("annotations").items());
        delta.take("role");
        self.extras.fill_from(&delta);
    }

    fn finish(&mut self, endpoint: &Endpoint, reply: &Reply) -> Finish {
        let mut extras = Record::new()
            .with_some(
                "refusal",
                Some(self.refusal.as_str()).filter(|text| !text.is_empty()),
            )
            .with_some("reasoning_details", self.reasoning.details())
            .with_some(
                "annotations",
                Some(std::mem::take(&mut self.annotations)).filter(|all| !all.is_empty()),
            )
            .overlay(std::mem::take(&mut self.extras));
        endpoint.mark(&mut extras, &self.reasoning.fields, reply);
        Finish {
            reason: self.finish_reason.take(),
            extras,
            ..Finish::default()
        }
    }
}

/// OpenAI and OpenRouter annotate the message. Perplexity and xAI list them beside the choices.
fn sources<'a>(annotations: &'a [Value], envelope: &'a Record) -> impl Iterator<Item = Value> {
    let cited = annotations
        .iter()
        .map(|annotation| annotation.field("url_citation"));
    let listed = ["search_results", "citations"]
        .iter()
        .map(|key| envelope.get(key).items())
        .find(|listed| !listed.is_empty());
    cited
        .chain(listed.unwrap_or_default())
        .filter_map(|source| match source {
            Value::String(url) => Some(Record::new().with("url", url.clone()).into()),
            source => source.as_record().map(|_| source.clone()),
        })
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
