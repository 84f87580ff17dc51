//! The passages from other chats that `recallTool` gives to a model.

use std::{collections::HashSet, rc::Rc};

use super::{
    Request, Search,
    hits::{Hit, IN_TITLE},
    query::Mode,
    scope::Scope,
};
use crate::{
    base::{
        Fields,
        error::Result,
        task::side_by_side,
        value::{Record, Value, is_text, json},
    },
    chat::{Shown, branch_near, one_line},
    store::{self, StoredChat, with_chat},
};

/// How many characters a passage has of the message that was found, of each of its two neighbours, and of the title.
const HIT_CHARS: usize = 600;
const NEIGHBOUR_CHARS: usize = 200;
const TITLE_CHARS: usize = 100;

/// How many chats are read side by side.
const AT_ONCE: usize = 16;

/// A message of a passage, as the model gets it.
struct Line {
    id: Rc<str>,
    is_hit: bool,
    record: Record,
}

struct Passage {
    chat: Rc<str>,
    /// The title and the date.
    heading: Record,
    lines: Vec<Line>,
}

impl Passage {
    /// Takes in a passage that has some of the same messages, so that the model reads each once.
    fn absorb(&mut self, other: &mut Self) -> bool {
        let place_in = |lines: &[Line], line: &Line| lines.iter().position(|own| own.id == line.id);
        let shared = other
            .lines
            .iter()
            .find_map(|line| place_in(&self.lines, line));
        let Some(mut next) = shared.filter(|_| self.chat == other.chat) else {
            return false;
        };
        for line in other.lines.drain(..) {
            match place_in(&self.lines, &line) {
                None => self.lines.insert(next, line),
                Some(at) => {
                    next = at;
                    if line.is_hit {
                        self.lines.splice(at..=at, [line]);
                    }
                }
            }
            next += 1;
        }
        true
    }
}

fn reference_to(hit: &Hit) -> Option<Value> {
    let id = hit.message.as_ref()?.id().clone();
    Some(
        Record::new()
            .with("name", hit.name.clone())
            .with("messageId", id)
            .into(),
    )
}

impl Search {
    /// Gives `{ text, data }`: the passages for the model, and a `{ name, messageId }` for each message that was found.
    /// Besides a search's filters it takes `limit`, the chat to leave out as `except`, and as `only` the `data` of an
    /// earlier call whose passages are to be read again.
    pub async fn recall(self: &Rc<Self>, text: &str, options: Value) -> Result<Record> {
        let mut options = Fields::of("options", options)?;
        let limit = options.positive("limit")?.unwrap_or(1) as usize;
        let mut scope = Scope::take_from(&mut options)?;
        scope.except = options.string("except")?;
        let only = Some(options.take("only").snapshot()?).filter(|only| !only.is_nullish());
        options.finish()?;
        if let Some(only) = &only {
            scope.names = Some(
                only.items()
                    .iter()
                    .filter_map(|found| found.field("name").string())
                    .collect(),
            );
        }

        // Some of the hits will be left out, as a fork has the same messages as its original.
        let request = Request::new(
            text,
            Mode::Any,
            scope,
            0..limit.saturating_mul(3),
            HIT_CHARS,
        )?;
        let (mut hits, mut seen) = (self.hits(&request).await?, HashSet::new());
        hits.retain(|hit| {
            let is_wanted = |found| {
                only.as_ref()
                    .is_none_or(|only| only.items().contains(&found))
            };
            reference_to(hit).is_some_and(is_wanted)
                && seen.insert(
                    hit.message
                        .as_ref()
                        .map(|message| (message.id().clone(), message.content().to_owned())),
                )
        });
        hits.truncate(limit);

        let (mut passages, mut data) = (Vec::<Passage>::new(), Vec::new());
        let read = side_by_side(AT_ONCE, &hits, async |hit| self.passage_of(hit).await).await?;
        for (hit, mut passage) in hits
            .iter()
            .zip(read)
            .filter_map(|(hit, passage)| Some((hit, passage?)))
        {
            data.extend(reference_to(hit));
            if !passages
                .iter_mut()
                .any(|earlier| earlier.absorb(&mut passage))
            {
                passages.push(passage);
            }
        }
        // As JSON, no text can pass for the start of another passage.
        let to_record = |Passage { heading, lines, .. }| {
            heading.with(
                "messages",
                Vec::from_iter(lines.into_iter().map(|line| line.record)),
            )
        };
        let text = json::stringify(&Record::new().with(
            "passages",
            Vec::from_iter(passages.into_iter().map(to_record)),
        ));
        Ok(Record::new().with("text", text.as_str()).with("data", data))
    }

    /// The hit between the nearest things that were said before and after it. `None` if it has just been erased.
    async fn passage_of(&self, hit: &Hit) -> Result<Option<Passage>> {
        let Some(message) = &hit.message else {
            return Ok(None);
        };
        let read = async |chat: StoredChat| {
            branch_near(&chat, &chat.outline, message.id(), hit.place.clone()).await
        };
        let query = store::Query::last(&hit.name, 0).with_outline();
        let branch = with_chat(self.store.as_ref(), query, read)
            .await?
            .unwrap_or_default();
        let Some(at) = branch.iter().position(|own| own.id() == message.id()) else {
            return Ok(None);
        };
        let line = |message: &Shown, text: &str, is_hit| Line {
            id: message.id().clone(),
            is_hit,
            record: Record::new()
                .with("role", message.role())
                .with("text", text),
        };
        let mut own = line(message, &hit.excerpt, true);
        match &hit.source {
            Some((IN_TITLE, _)) => {
                own = line(message, &one_line(message.content(), HIT_CHARS), true)
            }
            Some((field, name)) => own.record.set(
                field,
                one_line(name.as_str().unwrap_or_default(), TITLE_CHARS).as_str(),
            ),
            None => {}
        }
        let is_said = |other: &&Shown| {
            matches!(other.role(), "user" | "assistant") && is_text(other.content())
        };
        let neighbour =
            |other: &Shown| line(other, &one_line(other.content(), NEIGHBOUR_CHARS), false);
        let before = branch.iter().take(at).rfind(is_said).map(neighbour);
        let after = branch.iter().skip(at + 1).find(is_said).map(neighbour);
        let date = message
            .time(self.runtime.as_ref())
            .map(|time| self.runtime.iso_text(time));
        Ok(Some(Passage {
            chat: hit.name.clone(),
            heading: Record::new()
                .with("title", one_line(&hit.title, TITLE_CHARS).as_str())
                .with_some("date", date.as_deref()),
            lines: before.into_iter().chain([own]).chain(after).collect(),
        }))
    }
}
