//! The passages from other chats that `recallTool` gives to a model.

use std::{collections::HashSet, rc::Rc};

use super::{
    AT_ONCE, Request, Search,
    hits::{Hit, IN_TITLE},
    query::Mode,
    scope::Scope,
};
use crate::{
    base::{
        Fields,
        error::Result,
        task::side_by_side,
        value::{Record, Value, json},
    },
    chat::{Neighbours, Shown, neighbours, one_line},
    store::{self, StoredChat, with_chat},
};

/// How many characters a passage has of the message that was found, of each of its two neighbours, and of the title.
const HIT_CHARS: usize = 600;
const NEIGHBOUR_CHARS: usize = 200;
const TITLE_CHARS: usize = 100;

/// No more hits than this are looked through for those that are wanted.
const MOST_HITS: usize = 600;

/// A message of a passage, as the model gets it.
struct Line {
    id: Rc<str>,
    is_hit: bool,
    record: Record,
}

struct Passage {
    chat: Rc<str>,
    is_set_aside: bool,
    /// The title, the date, and whether another version has taken its place.
    heading: Record,
    lines: Vec<Line>,
}

impl Passage {
    /// Takes in a passage that overlaps this one on the same branch, so that the model reads each message once.
    fn absorb(&mut self, other: &mut Self) -> bool {
        let shared = other.lines.iter().enumerate().find_map(|(theirs, line)| {
            Some((self.lines.iter().position(|own| own.id == line.id)?, theirs))
        });
        let Some((ours, theirs)) =
            shared.filter(|_| (&self.chat, self.is_set_aside) == (&other.chat, other.is_set_aside))
        else {
            return false;
        };
        let mut pairs = self
            .lines
            .iter()
            .skip(ours)
            .zip(other.lines.iter().skip(theirs));
        if ours.min(theirs) > 0 || pairs.any(|(own, line)| own.id != line.id) {
            return false;
        }
        self.lines.splice(..0, other.lines.drain(..theirs));
        for (at, line) in (ours + theirs..).zip(other.lines.drain(..)) {
            match self.lines.get_mut(at) {
                Some(own) if line.is_hit => *own = line,
                Some(_) => {}
                None => self.lines.push(line),
            }
        }
        true
    }
}

/// The last `chars` characters of a text, on one line.
fn ending(text: &str, chars: usize) -> String {
    match text.char_indices().nth_back(chars - 1) {
        Some((cut, _)) if cut > 0 => {
            format!("…{}", one_line(text.get(cut..).unwrap_or_default(), chars))
        }
        _ => one_line(text, chars),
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

        let mut request = Request::new(text, Mode::Any, scope, 0..0, HIT_CHARS)?;
        let hits = self
            .distinct_hits(&mut request, limit, only.as_ref().map(Value::items))
            .await?;

        let (mut passages, mut data) = (Vec::<Passage>::new(), Vec::new());
        let read = side_by_side(AT_ONCE, &hits, async |hit| {
            self.passage_of(hit, &request.scope).await
        })
        .await?;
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

    /// The best `limit` hits, of those in `only` if that is given. A fork has the same messages as its original, and they count once.
    async fn distinct_hits(
        self: &Rc<Self>,
        request: &mut Request,
        limit: usize,
        only: Option<&[Value]>,
    ) -> Result<Vec<Hit>> {
        let (limit, mut hits, mut seen) = (
            only.map_or(limit, <[Value]>::len),
            Vec::<Hit>::new(),
            HashSet::new(),
        );
        while hits.len() < limit && request.ranks.end < MOST_HITS {
            request.ranks =
                request.ranks.end..(request.ranks.end * 4).max(limit * 2).min(MOST_HITS);
            let found = self.hits(request).await?;
            let is_last = found.len() < request.ranks.len();
            hits.extend(found.into_iter().filter(|hit| {
                reference_to(hit).is_some_and(|found| only.is_none_or(|only| only.contains(&found)))
                    && seen.insert(
                        hit.message
                            .as_ref()
                            .map(|message| (message.id().clone(), message.content().to_owned())),
                    )
            }));
            if is_last {
                break;
            }
        }
        hits.truncate(limit);
        Ok(hits)
    }

    /// The hit between the nearest things that were said before and after it. `None` if it has just been erased.
    async fn passage_of(&self, hit: &Hit, scope: &Scope) -> Result<Option<Passage>> {
        let Some(message) = &hit.message else {
            return Ok(None);
        };
        let read = async |chat: StoredChat| {
            neighbours(&chat, &chat.outline, message.id(), hit.place.clone()).await
        };
        let query = store::Query::last(&hit.name, 0).with_outline();
        let Some(Neighbours {
            before,
            after,
            is_set_aside,
        }) = with_chat(self.store.as_ref(), query, read).await?.flatten()
        else {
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
        // What leads up to a message is the end of the one before it.
        let [before, after] = [
            (before, ending as fn(&str, usize) -> String),
            (after, one_line),
        ]
        .map(|(other, cut)| {
            let other = other.filter(|other| {
                scope.has_time(|| other.time(self.runtime.as_ref()).unwrap_or(f64::NAN))
            })?;
            Some(line(&other, &cut(other.content(), NEIGHBOUR_CHARS), false))
        });
        let date = message
            .time(self.runtime.as_ref())
            .map(|time| self.runtime.iso_text(time));
        Ok(Some(Passage {
            chat: hit.name.clone(),
            is_set_aside,
            heading: Record::new()
                .with("title", one_line(&hit.title, TITLE_CHARS).as_str())
                .with_some("date", date.as_deref())
                .with_some("superseded", is_set_aside.then_some(true)),
            lines: before.into_iter().chain([own]).chain(after).collect(),
        }))
    }
}
