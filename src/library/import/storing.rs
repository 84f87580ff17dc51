//! Stores an imported conversation. A chat that is there already only ever gains messages.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{
    conversation::{Flattened, Foreign},
    growth::{is_form_of, version_grown_messages},
    turn::{NOT_IN_EXPORT, Part},
};
use crate::{
    base::{
        Buffer,
        error::{Kind, Result},
        hex_digest,
        task::Task,
        uuid,
        value::{Record, Value, json},
    },
    library::{Library, new_chat::NewChat, one_line},
    log::read_lines,
    service::chat::{Contents, Message},
    store::Table,
};

/// The most losses that are named for one chat.
const MAX_LOSSES: usize = 100;

pub enum ExportFile {
    Found(Rc<dyn Buffer>),
    Missing,
    /// Why, as the rest of a sentence that starts with its name.
    Unusable(String),
}

/// The other files of the zip that is imported.
pub trait ExportFiles {
    /// The one whose name, without its folder, starts this way.
    fn read<'a>(&'a self, start: &'a str) -> Task<'a, ExportFile>;
}

impl dyn ExportFiles {
    /// Undefined if it is missing or damaged.
    pub(super) async fn json(&self, name: &str) -> Result<Value> {
        let ExportFile::Found(file) = self.read(name).await? else {
            return Ok(Value::Undefined);
        };
        Ok(json::parse(&String::from_utf8_lossy(&file.slice(0..file.size()))).unwrap_or_default())
    }
}

pub enum Imported {
    Added { name: Rc<str>, lost: Vec<String> },
    Known,
    Refused(String),
}

/// Goes by what was said, and not by details or times that depend on the import itself.
fn digest_of(parts: &[(Option<Rc<str>>, Part)]) -> String {
    let add = |digest: String, (_, part): &(_, Part)| {
        let said = Message {
            details: Record::new(),
            ..part.message.clone()
        };
        hex_digest((digest + &json::stringify(&said.to_record(Value::Null))).as_bytes())
    };
    parts.iter().fold(String::new(), add)
}

/// Each once, with how often it came.
fn counted(lost: Vec<String>) -> Vec<String> {
    let (mut counts, mut more) = (Vec::<(String, usize)>::new(), 0);
    for loss in lost {
        let is_full = counts.len() == MAX_LOSSES;
        match counts.iter_mut().find(|(own, _)| *own == loss) {
            Some((_, count)) => *count += 1,
            None if is_full => more += 1,
            None => counts.push((loss, 1)),
        }
    }
    let named = counts.into_iter().map(|(loss, count)| match count {
        1 => loss,
        _ => format!("{loss} ({count} times)"),
    });
    named
        .chain((more > 0).then(|| format!("and {more} more")))
        .collect()
}

/// A conversation with the name of its chat.
pub struct NamedChat {
    pub name: Rc<str>,
    source: &'static str,
    id: Option<Rc<str>>,
    title: Option<Rc<str>>,
    flattened: Flattened,
}

impl NamedChat {
    /// Fails with the reason for the report.
    pub fn of(foreign: Foreign, now: f64) -> Result<Self, String> {
        let (source, id, title) = (foreign.source, foreign.id.clone(), foreign.title.clone());
        let flattened = foreign.flatten(now);
        if flattened.parts.is_empty() {
            let cause = flattened
                .lost
                .first()
                .map(|loss| format!(" that can be kept: {loss}"));
            return Err(format!("it has no messages{}", cause.unwrap_or_default()));
        }
        // An id from a file is never itself a name.
        let digest = id.as_ref().map_or_else(
            || digest_of(&flattened.parts),
            |id| hex_digest(id.as_bytes()),
        );
        let name = format!("{source}-{}.jsonl", digest.get(..32).unwrap_or_default()).into();
        Ok(Self {
            name,
            source,
            id,
            title,
            flattened,
        })
    }
}

impl Library {
    pub(super) async fn store_foreign(
        &self,
        NamedChat {
            name,
            source,
            id,
            title,
            flattened,
        }: NamedChat,
        files: &dyn ExportFiles,
    ) -> Result<Imported> {
        let title = title.map(|title| one_line(&title, 200));
        let about = Record::new()
            .with_some("title", title.as_deref())
            .with("source", source)
            .with_some("sourceId", id);
        let lost = match self.add_messages(&name, flattened, about, files).await {
            Err(error) if matches!(error.kind(), Some(Kind::LimitExceeded | Kind::WrongFormat)) => {
                return Ok(Imported::Refused(error.describe()));
            }
            lost => lost?,
        };
        Ok(lost.map_or(Imported::Known, |lost| Imported::Added {
            name,
            lost: counted(lost),
        }))
    }

    /// Gives what was lost, or `None` if nothing was new. A newer export may have other times or another
    /// order, so only the messages that are new count.
    async fn add_messages(
        &self,
        name: &str,
        Flattened {
            mut parts,
            head,
            mut lost,
        }: Flattened,
        about: Record,
        files: &dyn ExportFiles,
    ) -> Result<Option<Vec<String>>> {
        let mut known = Contents::default();
        let present = self
            .tables
            .read_all(&Table::chats(), name)
            .await?
            .unwrap_or_default();
        read_lines(&present, &mut |line| known.add_line(line))?;
        known.check_format("a chat that has its name")?;
        // Only the first import gives a chat its title.
        let about = match present.is_empty() || self.about(name).await?.get("source").is_nullish() {
            true => about.into(),
            false => Value::Null,
        };
        // Where the user has gone on with the chat here, that stays the active branch.
        let is_imported = |id: &Rc<str>| {
            parts
                .iter()
                .any(|(_, part)| is_form_of(id, &part.message.id))
        };
        let own_head = known.tree.head().filter(|id| !is_imported(id));
        let versions = version_grown_messages(&mut parts, &known.tree);
        let head = own_head.or(head.map(|head| versions.get(&head).cloned().unwrap_or(head)));
        // An earlier release may have cut a turn into other messages. What is above a known one is not new.
        let mut covered = BTreeSet::new();
        for (parent, Part { message, .. }) in parts.iter().rev() {
            if known.tree.knows(&message.id) || covered.contains(&message.id) {
                covered.extend(parent.iter().chain([&message.id]).cloned());
            }
        }
        let mut stand_ins = BTreeMap::<Rc<str>, Option<Rc<str>>>::new();
        let mut chat = NewChat::after(known.latest);
        if parts
            .iter()
            .all(|(_, part)| covered.contains(&part.message.id))
        {
            return self.join_about(name, &about).await.map(|()| None);
        }
        for (parent, mut part) in parts.drain(..) {
            let parent =
                parent.and_then(|parent| stand_ins.get(&parent).cloned().unwrap_or(Some(parent)));
            if covered.contains(&part.message.id) {
                if !known.tree.knows(&part.message.id) {
                    stand_ins.insert(part.message.id, parent);
                }
                continue;
            }
            for asset in std::mem::take(&mut part.assets) {
                let content = match files.read(&asset.id).await? {
                    ExportFile::Found(content) => Ok(content),
                    ExportFile::Missing => Err(NOT_IN_EXPORT.to_owned()),
                    ExportFile::Unusable(cause) => Err(cause),
                };
                lost.extend(part.attach(&asset.name, content));
            }
            chat.add(parent, part.message);
        }
        chat.move_head(head.and_then(|head| stand_ins.get(&head).cloned().unwrap_or(Some(head))));
        let session_id = known
            .header
            .map_or_else(|| uuid(self.runtime.as_ref()), |header| header.session_id);
        let is_changed = chat.store(self, name, session_id, &about).await?;
        Ok(is_changed.then_some(lost))
    }
}
