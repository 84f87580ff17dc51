//! Adds to a stored chat what another copy of it has.

use std::{collections::BTreeSet, rc::Rc};

use super::{Change, ChatLock, File, Outcome, Query, Store, StoredChat, Version, with_chat};
use crate::{
    base::{Bytes, error::Result, hex_digest, ports::Runtime, random_short_id},
    chat::{ChatCopy, Deletes, Edit, owner_id},
    files::{Table, is_damage},
};

/// How a join ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Joined {
    Unchanged,
    Changed,
    /// The chat is no longer at the version that was read, and nothing was written.
    Outdated,
}

/// The attachments `ids`, each with its content if the store lacks that and `content_of` has it.
pub async fn files_to_store(
    store: &dyn Store,
    ids: impl IntoIterator<Item = Rc<str>>,
    content_of: &impl AsyncFn(&str) -> Result<Option<Bytes>>,
) -> Result<Vec<File>> {
    let mut files = Vec::new();
    for id in ids {
        let (stored, mends) = match store.attachment(id.clone()).await {
            Err(error) if is_damage(&error) => (None, true),
            stored => (stored?, false),
        };
        // What the store has is offered too, since the chat that has it may be deleted before the commit.
        let content = match stored {
            None => content_of(&id).await?,
            stored => stored,
        };
        files.push(File { id, content, mends });
    }
    Ok(files)
}

/// Joins `other` into the chat `name`, which is `ours` at `version`. `content_of` is asked for each of the
/// other copy's attachments that the store lacks. The caller holds the chat's turn lock. With `keeps_view`, the
/// chat stays on its branch.
pub async fn join_into(
    store: &dyn Store,
    runtime: &dyn Runtime,
    (name, version): (&str, Version),
    (ours, other): (ChatCopy, ChatCopy),
    keeps_view: bool,
    content_of: &impl AsyncFn(&str) -> Result<Option<Bytes>>,
) -> Result<Joined> {
    let (offered, had): (BTreeSet<_>, _) = (other.attachments(), ours.attachments());
    let copy: Rc<str> = random_short_id(runtime).into();
    let owner = match ours.needs_owner() {
        true => owner_id(&store.identity(true).await?.id, &copy),
        false => "".into(),
    };
    let (edit, named) = ours.join(version.end, other, copy, &owner, keeps_view)?;
    let mut wanted = Vec::new();
    for id in offered.intersection(&named) {
        if !had.contains(id) || !is_readable(store, id).await? {
            wanted.push(id.clone());
        }
    }
    let (name, files) = (
        name.into(),
        files_to_store(store, wanted, content_of).await?,
    );
    let change = match edit {
        Edit::None if files.iter().all(|file| file.content.is_none()) => {
            return Ok(Joined::Unchanged);
        }
        Edit::None => Change::Append {
            name,
            after: version,
            bytes: Vec::new().into(),
            files,
        },
        Edit::Append(bytes) => Change::Append {
            name,
            after: version,
            bytes: bytes.into(),
            files,
        },
        Edit::Rewrite(bytes) => Change::Rewrite {
            name,
            after: version,
            bytes: bytes.into(),
            files,
        },
    };
    Ok(match store.commit_one(change).await? {
        Outcome::Done(_) => Joined::Changed,
        Outcome::Outdated => Joined::Outdated,
    })
}

/// Adds to the chat `name` what `other` has and it lacks, or makes it. Tells whether anything changed.
pub async fn join_chat(
    store: &dyn Store,
    runtime: &dyn Runtime,
    name: &str,
    other: ChatCopy,
    keeps_view: bool,
    content_of: &impl AsyncFn(&str) -> Result<Option<Bytes>>,
) -> Result<bool> {
    let _turn = store.locks().lock(&ChatLock::Turn.name(name)).await?;
    loop {
        let read = async |chat: StoredChat| Ok((chat.version, chat.bytes().read_all().await?));
        let (version, ours) = with_chat(store, Query::whole(name), read)
            .await?
            .unwrap_or_default();
        // The copy shares its rows' text, so it costs little beside them.
        match join_into(
            store,
            runtime,
            (name, version),
            (ChatCopy::read(ours)?, other.clone()),
            keeps_view,
            content_of,
        )
        .await?
        {
            Joined::Outdated => {}
            joined => return Ok(joined == Joined::Changed),
        }
    }
}

/// Takes out of a copy that is restored or imported what had been erased when the chat `name` was deleted.
pub async fn repeat_erasures(
    store: &dyn Store,
    runtime: &dyn Runtime,
    name: &str,
    copy: &mut ChatCopy,
) -> Result<()> {
    let lines = store
        .read_text(runtime, Table::deletes(), &hex_digest(name.as_bytes()))
        .await?;
    if let (Some(lines), ChatCopy::Service(rows)) = (lines, copy) {
        rows.repeat_erasures(&Deletes::parse(&lines));
    }
    Ok(())
}

/// One that is damaged counts as missing.
pub async fn is_readable(store: &dyn Store, id: &Rc<str>) -> Result<bool> {
    match store.attachment(id.clone()).await {
        Err(error) if is_damage(&error) => Ok(false),
        read => Ok(read?.is_some()),
    }
}
