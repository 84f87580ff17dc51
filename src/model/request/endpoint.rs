//! What of a message may go to an endpoint. Some refuse a tool round unless their reasoning and
//! signatures come back, and others refuse it if anyone else's do.

use std::{
    collections::{HashSet, VecDeque},
    hash::{DefaultHasher, Hasher},
    rc::Rc,
};

use super::{Orphans, order::alternate, pair_calls, tool_names};
use crate::{
    base::{
        short_digest, short_id,
        value::{Record, Value, json},
    },
    model::{
        Call, Message, Request, Role,
        openai::TEXT_FIELDS,
        reply::{BLOCKS, NOTE, ORIGIN, Reply},
    },
};

const ECHOED: [&str; 3] = [BLOCKS, "reasoning_opaque", NOTE];
/// Stands in a mark for every remote agent.
const ANY_AGENT: &str = "agent";
/// OpenAI's limits.
const MAX_ID_LENGTH: usize = 40;
const MAX_NAME_LENGTH: usize = 64;

/// One model at one server.
pub struct Endpoint {
    /// Set for an app's own provider: whether it passes requests on to an endpoint that we know.
    relays: Option<bool>,
    /// A digest, since it is stored with messages and an address may hold a secret.
    tag: Rc<str>,
    tool_names: Vec<Rc<str>>,
    /// A remote agent gets its calls back under the ids and names that it gave them.
    is_agent: bool,
    /// Mistral takes only ids of nine letters and digits.
    wants_short_ids: bool,
    /// Gemini, from version 3, refuses a call of the turn under way that has no signature.
    wants_signatures: bool,
    /// With tools, DeepSeek wants the field on every assistant message.
    wants_reasoning: bool,
    /// Claude ties its thinking to all that came before it. This is a digest of the request so far.
    prefix: Option<DefaultHasher>,
}

/// Whether every server takes it in an id or a name.
fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

impl Endpoint {
    /// `name` is the address, a space and the model.
    pub fn new(name: &str, options: &Record) -> Self {
        let (lower_case, tool_names) = (name.to_ascii_lowercase(), tool_names(options));
        let has = |word| lower_case.contains(word);
        let prefix = has("claude").then(|| {
            let mut prefix = DefaultHasher::new();
            prefix.write(json::stringify(options.get("tools")).as_bytes());
            prefix
        });
        Self {
            relays: None,
            is_agent: false,
            tag: short_digest(name).into(),
            wants_short_ids: has("stral"),
            wants_signatures: has("gemini-") && !has("gemini-1") && !has("gemini-2"),
            wants_reasoning: has(" deepseek-") && !has("distill") && !tool_names.is_empty(),
            tool_names,
            prefix,
        }
    }

    /// A remote agent, which makes the requests to its model valid itself.
    pub fn agent(name: &str) -> Self {
        Self {
            is_agent: true,
            tag: short_digest(name).into(),
            ..Self::new("", &Record::new())
        }
    }

    /// An app's own provider. If it `relays`, it is given other endpoints' echoes, still marked.
    pub fn injected(relays: bool, options: &Record) -> Self {
        Self {
            relays: Some(relays),
            ..Self::new("injected ", options)
        }
    }

    /// Marks the extras of `reply` as from here, if anything in it must come back. `reasoning_fields` are
    /// the names under which the server gave its reasoning.
    pub fn mark(&self, extras: &mut Record, reasoning_fields: &[&'static str], reply: &Reply) {
        let given = extras
            .take(ORIGIN)
            .as_record()
            .cloned()
            .filter(|_| self.relays.is_some());
        let has_echo = reply
            .calls
            .so_far()
            .iter()
            .any(|call| !call.name.is_empty())
            || !reply.reasoning.as_str().is_empty()
            || ECHOED.iter().any(|key| !extras.get(key).is_undefined());
        if has_echo {
            extras.set(
                ORIGIN,
                given.unwrap_or_else(|| self.origin(reasoning_fields)),
            );
        }
    }

    /// The mark of a reply to the messages that were last made valid.
    pub fn origin(&self, reasoning_fields: &[&'static str]) -> Record {
        Record::new()
            .with("endpoint", self.tag.clone())
            .with("reasoning", reasoning_fields.to_vec())
            .with_some("prefix", self.prefix_id())
    }

    /// The id that this remote agent gave to the reply, if it did.
    pub fn own_id_of(&self, reply: &Message) -> Option<Rc<str>> {
        let id = reply.extras.get(NOTE).field("agent").field("id").text();
        id.filter(|_| !self.is_foreign(&reply.extras))
    }

    /// The echo of an imported reply, whose back end is not known. Every remote agent is given the note.
    pub fn note_for_any_agent(note: Record) -> Record {
        Record::new()
            .with(NOTE, Record::new().with("agent", note))
            .with(ORIGIN, Record::new().with("endpoint", ANY_AGENT))
    }

    pub fn is_marked(extras: &Record) -> bool {
        !extras.get(ORIGIN).is_undefined()
    }

    /// Whether another endpoint marked them.
    pub fn is_foreign(&self, extras: &Record) -> bool {
        extras
            .get(ORIGIN)
            .field("endpoint")
            .as_str()
            .is_some_and(|tag| *tag != *self.tag && !(self.is_agent && tag == ANY_AGENT))
    }

    /// Takes the messages out of the request. docs/models.md lists what the result is sure to meet.
    pub fn valid_messages(&mut self, request: &mut Request, alternates: bool) -> Vec<Message> {
        let mut paired = std::mem::take(&mut request.messages);
        if !request.is_paired {
            paired = pair_calls(paired, Orphans::Drop);
        }
        let mut messages = if alternates {
            alternate(paired)
        } else {
            paired
        };
        let turn = messages
            .iter()
            .rposition(|message| message.role == Role::User)
            .unwrap_or(0);
        let (mut taken, mut awaited) = (HashSet::new(), VecDeque::new());
        for (at, message) in messages.iter_mut().enumerate() {
            message.call_id = (message.role == Role::Tool)
                .then(|| awaited.pop_front())
                .flatten();
            self.convert(message, &mut taken);
            awaited.extend(message.calls.iter().map(|call| call.id.clone()));
            if message.role == Role::Assistant {
                self.fill_in(message, at > turn);
            }
            if let Some(prefix) = &mut self.prefix {
                let bare = Message {
                    extras: Record::new(),
                    ..message.clone()
                };
                prefix.write(json::stringify(&bare.into_record()).as_bytes());
            }
        }
        messages
    }

    fn prefix_id(&self) -> Option<Rc<str>> {
        Some(short_id(self.prefix.as_ref()?.finish()).into())
    }

    /// Leaves out every local field and foreign echo, and makes ids distinct.
    fn convert(&self, message: &mut Message, taken: &mut HashSet<Rc<str>>) {
        let extras = std::mem::take(&mut message.extras);
        let is_relayed = self.is_foreign(&extras) && self.relays == Some(true);
        let is_ours = Self::is_marked(&extras).then(|| is_relayed || !self.is_foreign(&extras));
        for call in &mut message.calls {
            let extras = if is_ours == Some(true) {
                std::mem::take(&mut call.extras)
            } else {
                Record::new()
            };
            *call = Call {
                id: self.id_for(&call.id, is_ours, taken),
                name: self.name_for(&call.name),
                arguments: call.arguments.clone(),
                extras,
            };
        }
        let origin = extras.get(ORIGIN);
        let is_stale = origin
            .field("prefix")
            .string()
            .is_some_and(|prefix| Some(prefix) != self.prefix_id());
        if is_relayed {
            message.extras = extras;
        } else if is_ours == Some(true) && !is_stale {
            // Reasoning goes back under the names that it came with, even if it was empty.
            let reasoning = extras.get("reasoning_content").string().unwrap_or_default();
            let names = TEXT_FIELDS
                .into_iter()
                .filter(|name| origin.field("reasoning").items().contains(&(*name).into()));
            message.extras = names
                .fold(Record::new(), |echo, name| {
                    echo.with(name, reasoning.clone())
                })
                .overlay(extras.only(&ECHOED));
        }
    }

    /// The placeholders that a server documents for what its own model did not write.
    fn fill_in(&self, message: &mut Message, is_of_this_turn: bool) {
        if self.wants_reasoning && message.extras.is_empty() {
            message.extras.set("reasoning_content", "");
        }
        let needs_signature = self.wants_signatures
            && is_of_this_turn
            && message.extras.get("reasoning_details").is_nullish();
        if let Some(call) = message
            .calls
            .first_mut()
            .filter(|call| needs_signature && call.extras.get("extra_content").is_nullish())
        {
            let signature =
                Record::new().with("thought_signature", "skip_thought_signature_validator");
            call.extras.set(
                "extra_content",
                Value::from(Record::new().with("google", signature)),
            );
        }
    }

    /// A model may invent a name, such as `multi_tool_use.parallel`, that its own server then refuses.
    /// A server that takes the request's tools takes their names in calls too.
    fn name_for(&self, name: &Rc<str>) -> Rc<str> {
        if self.is_agent
            || self.tool_names.contains(name)
            || (name.len() <= MAX_NAME_LENGTH && name.chars().all(is_plain))
        {
            return name.clone();
        }
        let plain = name.chars().map(|c| if is_plain(c) { c } else { '_' });
        plain.take(MAX_NAME_LENGTH).collect::<String>().into()
    }

    /// A made-up id is the same in every request, so that the server's prompt cache keeps hitting.
    /// `is_ours` is `None` for a message of unknown origin.
    fn id_for(&self, id: &Rc<str>, is_ours: Option<bool>, taken: &mut HashSet<Rc<str>>) -> Rc<str> {
        if self.is_agent && !id.is_empty() {
            return id.clone();
        }
        let is_short = id.len() == 9 && id.bytes().all(|b| b.is_ascii_alphanumeric());
        let is_common = id.len() <= MAX_ID_LENGTH && id.chars().all(is_plain);
        let will_do = is_ours.unwrap_or(is_common && !self.wants_short_ids) || is_short;
        let mut id: Rc<str> = if will_do && !id.is_empty() {
            id.clone()
        } else {
            short_digest(id).into()
        };
        while !taken.insert(id.clone()) {
            id = short_digest(&format!("{id} {}", taken.len())).into();
        }
        id
    }
}
