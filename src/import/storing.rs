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
        Buffer, Bytes,
        error::Result,
        hex_digest, random_short_id,
        task::Task,
        uuid,
        value::{Record, Value, json},
    },
    chat::{About, Attachment, ChatCopy, Contents, Message, NewChat, one_line},
    library::{Library, Outcomes, Unstored},
    store::{Change, File, Query, StoredChat, join_chat, with_chat},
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

impl NamedChat {
    /// Adds its outcome to `outcomes`, under the title `shown`.
    pub(super) async fn store(
        self,
        library: &Library,
        outcomes: &mut Outcomes,
        files: &dyn ExportFiles,
        shown: Option<&str>,
    ) -> Result<()> {
        let Self {
            name,
            source,
            id,
            title,
            flattened,
        } = self;
        let (store, runtime) = (library.store.as_ref(), library.runtime.as_ref());
        let title = title.map(|title| one_line(&title, 200));
        let about = Record::new()
            .with_some("title", title.as_deref())
            .with("source", source)
            .with_some("sourceId", id);
        let (about, duplicate) = (
            About::read(&about.into()),
            Outcomes::skipped(shown, "it was imported before", "duplicate"),
        );

        let read = async |chat: StoredChat| Ok((Contents::of_file(&chat).await?, chat.about()));
        let present = match outcomes.is_taken(&name).await? {
            true => with_chat(store, Query::whole(&name), read).await?,
            false => None,
        };
        let is_new = present.is_none();
        if !is_new {
            store
                .commit_one(Change::Restored { name: name.clone() })
                .await?;
        }
        let (known, own_about) = present.unwrap_or_default();
        known.check_format("a chat that has its name")?;
        let session_id = known
            .header
            .as_ref()
            .map_or_else(|| uuid(runtime), |header| header.session_id.clone());
        let mut outcome = duplicate.clone();
        if let Some((mut chat, lost)) = new_messages(flattened, &known, files).await? {
            let lost: Vec<Value> = counted(lost)
                .iter()
                .map(|loss| loss.as_str().into())
                .collect();
            let added = Record::new()
                .with("name", name.clone())
                .with("title", Outcomes::shown_title(shown))
                .with("lost", lost);
            let to_file = |file: Attachment| File {
                id: file.id,
                content: file.content.take().map(Bytes),
                mends: false,
            };
            let mut files: Vec<_> = std::mem::take(&mut chat.attachments)
                .into_iter()
                .map(to_file)
                .collect();
            let mut copy = ChatCopy::Service(chat.into_rows(session_id));
            outcomes.keep_erased(&name, &mut copy).await?;
            let named = copy.attachments();
            files.retain(|file| named.contains(&file.id));
            if is_new {
                let chat = Unstored {
                    name,
                    bytes: copy.into_file(random_short_id(runtime).into())?,
                    about,
                    files,
                    note: None,
                };
                return outcomes.add(chat, added, duplicate).await;
            }
            let content_of = async |id: &str| {
                Ok(files
                    .iter()
                    .find(|file| *file.id == *id)
                    .and_then(|file| file.content.clone()))
            };
            if join_chat(store, runtime, &name, copy, false, &content_of).await? {
                outcome = added;
            }
        }
        // Only the first import gives a chat its title.
        if own_about.get("source").is_nullish() {
            store.join_about(&name, about).await?;
        }
        outcomes.push(outcome);
        Ok(())
    }
}

/// The messages that `known` lacks, and what was lost of them. `None` if there are none. A newer export may
/// have other times or another order, so only the messages that are new count.
async fn new_messages(
    Flattened {
        mut parts,
        head,
        mut lost,
    }: Flattened,
    known: &Contents,
    files: &dyn ExportFiles,
) -> Result<Option<(NewChat, Vec<String>)>> {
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
    let mut chat = NewChat::after(known.latest.clone());
    if parts
        .iter()
        .all(|(_, part)| covered.contains(&part.message.id))
    {
        return Ok(None);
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
        chat.add(parent, part.message)?;
    }
    chat.move_head(head.and_then(|head| stand_ins.get(&head).cloned().unwrap_or(Some(head))))?;
    Ok(Some((chat, lost)))
}
