//! What of a message may go to an endpoint. Some refuse a tool round unless their reasoning and
//! signatures come back, and others refuse it if anyone else's do.

use std::{
    collections::{HashSet, VecDeque},
    rc::Rc,
};

use crate::{
    base::{
        short_digest,
        value::{Record, Value},
    },
    model::reply::{Assembled, TEXT_FIELDS, tool_names},
};

/// The field of an assistant message that says where it came from. It never goes on the wire.
const ORIGIN: &str = "chatkeep_origin";

const ECHOED: [&str; 3] = ["reasoning_details", "reasoning_opaque", "extra_content"];

/// OpenAI's limits.
const MAX_ID_LENGTH: usize = 40;
const MAX_NAME_LENGTH: usize = 64;

/// One model at one server.
pub struct Endpoint {
    /// Set for an app's own provider: whether it passes requests on to an endpoint that we know.
    relays: Option<bool>,
    /// A digest, since it is stored with messages and an address may hold a secret.
    tag: Rc<str>,
    wants_short_ids: bool,
    tool_names: Vec<Rc<str>>,
}

/// Whether every server takes it in an id or a name.
fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

impl Endpoint {
    pub fn new(address: &str, model: &str) -> Self {
        let name = format!("{address} {model}");
        Self {
            relays: None,
            tag: short_digest(&name).into(),
            wants_short_ids: name.to_ascii_lowercase().contains("stral"),
            tool_names: Vec::new(),
        }
    }

    /// A server that takes the tools of `request` takes their names in calls too.
    pub fn offering(mut self, request: &Record) -> Self {
        self.tool_names = tool_names(request);
        self
    }

    /// The message of a choice, marked as from here if anything in it must come back.
    pub fn incoming(&self, choice: &Assembled) -> Record {
        let calls: Vec<Record> = choice.calls.iter().map(|call| call.to_record()).collect();
        let mut fields = ECHOED.iter().chain(&["reasoning_content"]);
        let has_echo =
            !calls.is_empty() || fields.any(|key| !choice.message.get(key).is_undefined());
        let origin = Record::new()
            .with("endpoint", self.tag.clone())
            .with("reasoning", choice.reasoning_fields.clone());
        let mut message = choice.message.clone();
        let given = message.take(ORIGIN).as_record().cloned();
        let origin = given.filter(|_| self.relays.is_some()).unwrap_or(origin);
        message
            .with_some("tool_calls", Some(calls).filter(|calls| !calls.is_empty()))
            .with_some(ORIGIN, has_echo.then_some(origin))
    }

    /// An app's own provider. If it `relays`, it is given other endpoints' echoes, still marked.
    pub fn injected(relays: bool) -> Self {
        Self {
            relays: Some(relays),
            ..Self::new("injected", "")
        }
    }

    pub fn is_tagged(message: &Record) -> bool {
        !message.get(ORIGIN).is_undefined()
    }

    /// Leaves out every local field, and makes ids distinct. `paired` is from [`super::pair_calls`].
    pub fn outgoing(&self, paired: Vec<Record>) -> Vec<Record> {
        let (mut taken, mut awaited) = (HashSet::new(), VecDeque::new());
        let convert = |mut message: Record| {
            let origin = message.take(ORIGIN);
            let is_ours = origin
                .field("endpoint")
                .as_str()
                .map(|tag| *tag == *self.tag);
            let is_relayed = is_ours == Some(false) && self.relays == Some(true);
            let is_ours = is_ours.map(|is_ours| is_ours || is_relayed);
            let mut sent = Record::new()
                .with("role", message.take("role"))
                .with("content", message.take("content"));
            if sent.get("role").as_str() == Some("tool") {
                return sent.with("tool_call_id", awaited.pop_front());
            }
            let convert_call = |call: &Value| {
                let id = self.id_for(
                    call.field("id").as_str().unwrap_or_default(),
                    is_ours,
                    &mut taken,
                );
                awaited.push_back(id.clone());
                let name = self.name_for(call.field("function").field("name"));
                outgoing_call(call, id, name, is_ours == Some(true))
            };
            let calls: Vec<Record> = message
                .get("tool_calls")
                .items()
                .iter()
                .map(convert_call)
                .collect();
            sent = sent.with_some("tool_calls", Some(calls).filter(|calls| !calls.is_empty()));
            match is_ours {
                _ if is_relayed => message.overlay(sent).with(ORIGIN, origin),
                Some(true) => with_echo(sent, message, origin.field("reasoning").items()),
                _ => sent,
            }
        };
        paired.into_iter().map(convert).collect()
    }

    /// A model may invent a name, such as `multi_tool_use.parallel`, that its own server then refuses.
    fn name_for(&self, name: &Value) -> Rc<str> {
        let name = name.text().unwrap_or_default();
        if self.tool_names.contains(&name) {
            return name;
        }
        let plain = name.chars().map(|c| if is_plain(c) { c } else { '_' });
        plain.take(MAX_NAME_LENGTH).collect::<String>().into()
    }

    /// A made-up id is the same in every request, so that the server's prompt cache keeps hitting.
    /// `is_ours` is `None` for a message of unknown origin.
    fn id_for(&self, id: &str, is_ours: Option<bool>, taken: &mut HashSet<Rc<str>>) -> Rc<str> {
        let is_short = id.len() == 9 && id.bytes().all(|b| b.is_ascii_alphanumeric());
        let is_common = id.len() <= MAX_ID_LENGTH && id.chars().all(is_plain);
        let will_do = is_ours.unwrap_or(is_common && !self.wants_short_ids) || is_short;
        let mut id: Rc<str> = if will_do && !id.is_empty() {
            id.into()
        } else {
            short_digest(id).into()
        };
        while !taken.insert(id.clone()) {
            id = short_digest(&format!("{id} {}", taken.len())).into();
        }
        id
    }
}

fn outgoing_call(call: &Value, id: Rc<str>, name: Rc<str>, with_extras: bool) -> Record {
    let function = call.field("function");
    let mut sent = match call.as_record().filter(|_| with_extras) {
        Some(call) => call.clone(),
        None => {
            let only = |key| function.field(key).clone();
            let function = Record::new()
                .with("name", only("name"))
                .with("arguments", only("arguments"));
            Record::new()
                .with("id", ())
                .with("type", "function")
                .with("function", function)
        }
    };
    sent.set("id", id);
    if let Some(Value::Record(function)) = sent.get_mut("function") {
        function.set("name", name);
    }
    sent
}

/// Reasoning goes back under the names that it came with, even if it was empty.
fn with_echo(mut sent: Record, mut message: Record, reasoning_fields: &[Value]) -> Record {
    let reasoning = message
        .get("reasoning_content")
        .as_str()
        .unwrap_or_default();
    for key in TEXT_FIELDS {
        sent = sent.with_some(
            key,
            reasoning_fields.contains(&key.into()).then_some(reasoning),
        );
    }
    for key in ECHOED {
        sent = sent.with_some(
            key,
            Some(message.take(key)).filter(|value| !value.is_undefined()),
        );
    }
    sent
}
