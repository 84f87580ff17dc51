//! Seals a plain store, a file at a time. Each is removed once its sealed copy is durable, so the work
//! goes on from wherever a crash stopped it.

use std::rc::Rc;

use super::{Sealed, key_files::LOCK, partly::PartlySealed};
use crate::{
    base::{
        SLICE,
        error::{Kind, Result},
        random_short_id,
    },
    files::{Backend, DirEntry, Path, RECORDS, child, lock_name},
};

/// There once the store has been sealed whole, and so may have been used.
const DONE: &str = ".chatkeep.sealed/done";

pub(super) async fn plain_entries(backend: &dyn Backend, folder: &Path) -> Result<Vec<DirEntry>> {
    let mut entries = backend.list(folder).await?.unwrap_or_default();
    let ours = format!("{RECORDS}.");
    entries.retain(|entry| !folder.is_empty() || !entry.name.starts_with(&ours));
    Ok(entries)
}

/// Gives the back end to use. If the work cannot be finished, as for want of room, the call that began
/// it fails. Later ones open the store as it is, so that chats can be read, and deleted to make room.
pub async fn seal_plain_files(sealed: &Rc<Sealed>) -> Result<Rc<dyn Backend>> {
    match seal_all(sealed).await {
        Ok(()) => Ok(sealed.clone()),
        Err(error) if sealed.keys.is_new => Err(error),
        Err(error) => {
            let problem = format!(
                "some files are not encrypted yet ({}); the next start tries again",
                error.describe()
            );
            sealed
                .runtime
                .log_error(Kind::Plain.caused_by(problem, error));
            // Plain files beside a store that was whole are strays, and no part of it.
            Ok(match sealed.inner.open(DONE).await? {
                Some(_) => sealed.clone(),
                None => Rc::new(PartlySealed(sealed.clone())),
            })
        }
    }
}

async fn seal_all(sealed: &Sealed) -> Result<()> {
    let inner = sealed.inner.as_ref();
    if plain_entries(inner, "").await?.is_empty() && inner.open(DONE).await?.is_some() {
        return Ok(());
    }
    let _lock = inner.locks().lock(LOCK).await?;
    // A tab without the key may be making files. After this change, it finds the key and makes no more.
    drop(inner.locks().lock(sealed.logs.store_lock).await?);
    let is_in_use = inner.open(DONE).await?.is_some();
    seal_folder(sealed, "", is_in_use).await?;

    match is_in_use {
        true => Ok(()),
        false => inner.write(DONE, 0, &[]).await,
    }
}

async fn seal_folder(sealed: &Sealed, folder: &Path, is_in_use: bool) -> Result<()> {
    // Again until it is empty, since a tab without the key may still be finishing a write.
    loop {
        let entries = plain_entries(sealed.inner.as_ref(), folder).await?;
        if entries.is_empty() {
            return Ok(());
        }
        for entry in entries {
            let path = child(folder, &entry.name);
            if entry.is_directory {
                sealed.create_directory(&path).await?;
                Box::pin(seal_folder(sealed, &path, is_in_use)).await?;
                sealed.inner.remove(&path, false).await?;
            } else {
                seal_file(sealed, &path, is_in_use).await?;
            }
        }
    }
}

async fn seal_file(sealed: &Sealed, path: &Path, is_in_use: bool) -> Result<()> {
    let lock = match (sealed.logs.has_store_lock)(path) {
        true => sealed.logs.store_lock.to_owned(),
        false => lock_name(path),
    };
    let _lock = sealed.inner.locks().lock(&lock).await?;
    // A tab on version 0.1 knows nothing of sealing, and may have made a second file under a name.
    let target = match is_in_use && sealed.open(path).await?.is_some() {
        false => Some(path.to_owned()),
        true if path.starts_with(RECORDS) => None,
        true => {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            Some(child(
                folder,
                &format!(
                    "recovered-{}-{name}",
                    random_short_id(sealed.runtime.as_ref())
                ),
            ))
        }
    };
    match target {
        Some(target) => move_file(sealed, path, &target).await,
        None => sealed.inner.remove(path, false).await.map(drop),
    }
}

/// Seals the plain file at `path` as `target`, if there is one.
pub(super) async fn move_file(sealed: &Sealed, path: &Path, target: &Path) -> Result<()> {
    let Some(file) = sealed.inner.open(path).await? else {
        return Ok(());
    };
    let size = file.info().size;
    for at in (0..size.max(1)).step_by(SLICE) {
        let bytes = file.read(at..size.min(at + SLICE as u64)).await?;
        if let Err(error) = sealed.write(target, at, &bytes).await {
            // Half a copy would take the last of the room.
            return sealed.remove(target, false).await.and(Err(error));
        }
    }
    sealed.inner.remove(path, false).await.map(drop)
}
