//! A list of messages, OpenAI's or the AI SDK's, which is one conversation.

use std::{collections::HashSet, rc::Rc};

use super::{
    ai_sdk,
    conversation::Foreign,
    openai,
    reading::{Times, either, id_of, role_of},
    tree::Turns,
    turn::ForeignTurn,
    unread::Layout,
};
use crate::{
    base::value::{Record, Value, json},
    library::MAX_METADATA_BYTES,
};

const HOLDER: Layout = Layout {
    text: &[],
    whole: &["messages", "title", "metadata", "tools", "functions"],
};

/// A list is held whole, in several forms at once, and wasm memory never shrinks.
pub const MAX_LIST_BYTES: usize = 64 << 20;
pub const MAX_LIST_MESSAGES: usize = 250_000;

/// The AI SDK's ids have 16.
const UNIQUE_ID_BYTES: usize = 12;

const TIME_FIELDS: [&str; 3] = ["createdAt", "created_at", "timestamp"];

#[derive(Default)]
pub struct MessageList {
    turns: Turns,
    has_ids: bool,
    /// Of a conversation whose messages have ids of their own, by which a newer export of it is known.
    id: Option<Rc<str>>,
    bytes: usize,
    /// The first. A conversation with a hole in it is not imported.
    problem: Option<String>,
}

/// Gives the metadata of a chat or a message, if it has any. Fails with the reason why that cannot be kept.
fn metadata_of(owner: &Value) -> Result<Option<&Record>, String> {
    match owner.field("metadata") {
        Value::Record(metadata) => Ok(Some(metadata).filter(|metadata| !metadata.is_empty())),
        other if other.is_blank() => Ok(None),
        _ => Err("it is not an object".to_owned()),
    }
}

impl MessageList {
    /// `holder` is the object that has the list, or the list itself.
    pub fn of(holder: &Value, listed: &[Value], times: Times) -> Result<Foreign, String> {
        let ids: HashSet<_> = listed
            .iter()
            .filter_map(|given| id_of(given.field("id")))
            .collect();
        let first = listed.first().filter(|_| ids.len() == listed.len());
        let id = id_of(holder.field("id")).zip(first.and_then(|first| id_of(first.field("id"))));
        // Two apps may both number their chats and messages, so short ids tell nothing.
        let id = id.filter(|(chat, first)| chat.len().max(first.len()) >= UNIQUE_ID_BYTES);
        let mut list = Self {
            id: id.map(|(chat, first)| format!("{chat} {first}").into()),
            ..Self::default()
        };
        listed
            .iter()
            .for_each(|given| list.add(Ok(given), "", times));
        list.finish(holder, times)
    }

    pub fn is_empty(&self) -> bool {
        self.turns.list.is_empty() && self.problem.is_none()
    }

    /// Counts the bytes that a message took in the file.
    pub fn weigh(&mut self, bytes: usize) {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > MAX_LIST_BYTES {
            self.give_up(format!("it is larger than {MAX_LIST_BYTES} bytes"));
        }
    }

    /// `place` is where it is in the file, for a report.
    pub fn add(&mut self, given: Result<&Value, String>, place: &str, times: Times) {
        let at = self.turns.list.len();
        if at >= MAX_LIST_MESSAGES {
            self.give_up(format!("it has more than {MAX_LIST_MESSAGES} messages"));
        }
        if self.problem.is_some() {
            return;
        }
        match given.and_then(|given| self.read(given, times)) {
            Ok(turn) => self.turns.push(turn),
            Err(problem) => self.give_up(format!(
                "message {} cannot be read: {problem}{place}",
                at + 1
            )),
        }
    }

    fn read(&mut self, given: &Value, times: Times) -> Result<ForeignTurn, String> {
        let role = role_of(given.field("role"))?;
        let mut holders = [given, given.field("metadata")].into_iter();
        let time = holders.find_map(|holder| {
            Some(either(holder, &TIME_FIELDS)).filter(|time| !time.is_undefined())
        });
        let own_id = id_of(given.field("id")).filter(|id| self.turns.position(id).is_none());
        self.has_ids |= own_id.is_some();
        let id =
            own_id.unwrap_or_else(|| self.turns.unused_id(format!("m{}", self.turns.list.len())));
        let (place, time) = (
            (id, self.turns.last_id()),
            time.unwrap_or(&Value::Undefined),
        );
        let mut turn = self.turns.begin(place, Ok(role), time, times);
        match ai_sdk::is_own(given) {
            true => ai_sdk::read(&mut turn, given)?,
            false => openai::read(&mut turn, given)?,
        }
        let parts = Some(ai_sdk::data_parts(given)).filter(|parts| !parts.is_empty());
        turn.add_details(Record::new().with_some("parts", parts));
        match metadata_of(given) {
            Ok(metadata) => {
                turn.add_details(Record::new().with_some("metadata", metadata.cloned()))
            }
            Err(cause) => turn.lose(format!("a message's metadata is left out, since {cause}")),
        }
        Ok(turn)
    }

    fn give_up(&mut self, problem: String) {
        self.problem.get_or_insert(problem);
        self.turns = Turns::default();
    }

    /// `holder` is the object that had the list, if any.
    pub fn finish(self, holder: &Value, times: Times) -> Result<Foreign, String> {
        let first = self.turns.list.iter().find_map(|turn| turn.time);
        let metadata = metadata_of(holder).and_then(|metadata| {
            match json::stringify(&metadata).len() > MAX_METADATA_BYTES {
                true => Err(format!("it has more than {MAX_METADATA_BYTES} bytes")),
                false => Ok(metadata),
            }
        });
        let foreign = Foreign {
            source: "messages",
            id: self.id,
            title: either(holder, &["title", "name"]).text(),
            session_id: id_of(either(holder, &["id", "chatId"])),
            metadata: metadata.clone().ok().flatten().cloned().unwrap_or_default(),
            head: self.turns.last_id(),
            list_has_ids: Some(self.has_ids),
            lost: metadata
                .err()
                .map(|cause| format!("the chat's metadata is left out, since {cause}"))
                .or_else(|| holder.as_record().and_then(|_| HOLDER.loss_in(holder))),
            prompt: None,
            turns: self.turns,
            time: first.or(times.read(either(holder, &TIME_FIELDS))),
        };
        self.problem.map_or(Ok(foreign), Err)
    }
}
