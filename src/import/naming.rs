//! The name of an imported chat. A file gives the same names in every release, so that nothing is added twice.

use std::rc::Rc;

use super::{
    conversation::{Flattened, Foreign},
    turn::{ForeignTurn, numbered_call_id},
};
use crate::{
    base::{
        hex_digest,
        value::{Record, Value, json},
    },
    chat::{Message, one_line},
};

/// A conversation with the name of its chat.
pub struct NamedChat {
    pub name: Rc<str>,
    /// The name that the same list has without its ids, as it was imported by version 0.2.
    pub name_without_ids: Option<Rc<str>>,
    /// The record that stands beside the chat.
    pub about: Record,
    pub session_id: Option<Rc<str>>,
    pub flattened: Flattened,
}

/// Goes by what was said, and not by details or times that depend on the import itself.
fn digest_of(messages: impl Iterator<Item = Message>) -> String {
    messages.fold(String::new(), |digest, message| {
        let said = Message {
            details: Record::new(),
            ..message
        };
        hex_digest((digest + &json::stringify(&said.to_record(Value::Null))).as_bytes())
    })
}

/// The messages of the turn at this place in a list, with the ids that they would have if the file gave none.
fn numbered((at, turn): (usize, &ForeignTurn)) -> Vec<Message> {
    let said = turn.parts.iter().filter(|part| !part.says_nothing());
    let mut messages: Vec<_> = said.map(|part| part.message.clone()).collect();
    let (id, count) = (format!("m{at}"), messages.len());
    for (place, message) in (1..).zip(&mut messages) {
        message.id = match place == count {
            true => id.as_str().into(),
            false => format!("{id}-{place}").into(),
        };
    }
    for place in 1..count {
        // Only a result that was in the message of its call has a name.
        if let Some([caller, result]) = messages.get_mut(place - 1..=place)
            && let Some(call) = caller.calls.last_mut()
            && !result.details.get("name").is_undefined()
        {
            call.id = numbered_call_id(&id, place - usize::from(caller.content.is_empty()));
            result.call_id = Some(call.id.clone());
        }
    }
    messages
}

impl NamedChat {
    /// Fails with the reason for the report.
    pub fn of(mut foreign: Foreign, now: f64) -> Result<Self, String> {
        let (source, id, session_id) =
            (foreign.source, foreign.id.take(), foreign.session_id.take());
        let turns = &foreign.turns.list;
        let of_list = (id.is_none() && foreign.list_has_ids.is_some())
            .then(|| digest_of(turns.iter().enumerate().flat_map(numbered)));
        // Two chats may say the same, and a back end still tells them apart.
        let has_ids = foreign.list_has_ids == Some(true) || session_id.is_some();
        let with_ids = of_list.clone().filter(|_| has_ids).map(|digest| {
            let ids = session_id.iter().chain(turns.iter().map(|turn| &turn.id));
            hex_digest(ids.fold(digest, |text, id| text + " " + id).as_bytes())
        });
        let title = foreign.title.take().map(|title| one_line(&title, 200));
        let about = Record::new()
            .with_some("title", title.as_deref())
            .with("source", source)
            .with_some("sourceId", id.clone())
            .with("metadata", std::mem::take(&mut foreign.metadata));
        let flattened = foreign.flatten(now);
        if flattened.parts.is_empty() {
            let cause = flattened
                .lost
                .first()
                .map(|loss| format!(" that can be kept: {loss}"));
            return Err(format!("it has no messages{}", cause.unwrap_or_default()));
        }
        // An id from a file is never itself a name.
        let digest = id
            .map(|id| hex_digest(id.as_bytes()))
            .or(of_list)
            .unwrap_or_else(|| {
                digest_of(flattened.parts.iter().map(|(_, part)| part.message.clone()))
            });
        let name_of = |digest: &str| -> Rc<str> {
            format!("{source}-{}.jsonl", digest.get(..32).unwrap_or_default()).into()
        };
        Ok(Self {
            name: name_of(with_ids.as_ref().unwrap_or(&digest)),
            name_without_ids: with_ids.is_some().then(|| name_of(&digest)),
            about,
            session_id,
            flattened,
        })
    }
}
