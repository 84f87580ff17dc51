//! Stores an imported conversation. A chat that is there already only ever gains messages.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{
    conversation::Flattened,
    growth::{is_form_of, version_grown_messages},
    naming::NamedChat,
    part::Part,
    turn::NOT_IN_EXPORT,
};
use crate::{
    base::{
        Buffer, Bytes,
        error::Result,
        random_short_id,
        task::Task,
        uuid,
        value::{Record, Value, json},
    },
    chat::{About, Attachment, ChatCopy, Contents, NewChat, Role},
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
            mut name,
            name_without_ids,
            about,
            session_id,
            mut flattened,
        } = self;
        let (store, runtime) = (library.store.as_ref(), library.runtime.as_ref());
        if let Some(earlier) = name_without_ids
            && !outcomes.is_taken(&name).await?
            && outcomes.is_taken(&earlier).await?
        {
            // The name says that the chat has all of these messages, under other ids.
            name = earlier;
            flattened.parts.clear();
        }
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
        let own_session = known
            .header
            .as_ref()
            .map(|header| header.session_id.clone());
        let session_id = own_session.or(session_id).unwrap_or_else(|| uuid(runtime));
        let missed = match is_new {
            true => None,
            false => missed_earlier(&known, &flattened.parts),
        };
        let mut outcome = match &missed {
            Some(reason) => Outcomes::skipped(shown, reason, "failed"),
            None => duplicate.clone(),
        };
        if let Some((mut chat, lost)) = new_messages(flattened, &known, files).await? {
            let lost = counted(lost).into_iter().chain(missed);
            let lost: Vec<Value> = lost.map(|loss| loss.as_str().into()).collect();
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

/// An earlier release may have cut a turn into other messages. So what is above a known message is not new.
fn covered_by(known: &Contents, parts: &[(Option<Rc<str>>, Part)]) -> BTreeSet<Rc<str>> {
    let mut covered = BTreeSet::new();
    for (parent, Part { message, .. }) in parts.iter().rev() {
        if known.tree.knows(&message.id) || covered.contains(&message.id) {
            covered.extend(parent.iter().chain([&message.id]).cloned());
        }
    }
    covered
}

/// Tells of questions and answers that an earlier import left out. They cannot be put between stored messages.
fn missed_earlier(known: &Contents, parts: &[(Option<Rc<str>>, Part)]) -> Option<String> {
    let role_before = |(parent, Part { message, .. }): &(Option<Rc<str>>, Part)| match message.role
    {
        Role::User => Some((parent.clone()?, Role::Assistant)),
        _ => Some((parent.clone()?, Role::User)),
    };
    let covered = covered_by(known, parts);
    let above_known = parts
        .iter()
        .filter(|(_, part)| covered.contains(&part.message.id));
    let awaited: BTreeMap<_, _> = above_known.filter_map(role_before).collect();
    let is_missed = |Part { message, .. }: &Part| {
        awaited.get(&message.id) == Some(&message.role)
            && !message.content.is_empty()
            && !known.tree.knows(&message.id)
    };
    let count = parts.iter().filter(|(_, part)| is_missed(part)).count();
    (count > 0).then(|| {
        format!("an earlier import left out {count} of its messages. To get them, delete the chat and import it again")
    })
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
    let covered = covered_by(known, &parts);
    let mut stand_ins = BTreeMap::<Rc<str>, Option<Rc<str>>>::new();
    let mut chat = NewChat::after(known.latest.clone());
    // Version 0.2 left out a message that has only an app's data, which is no reason to change its chat.
    let is_old = |part: &Part| {
        covered.contains(&part.message.id) || (!covered.is_empty() && part.says_nothing())
    };
    if parts.iter().all(|(_, part)| is_old(part)) {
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
