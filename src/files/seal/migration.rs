//! Seals a plain store, a file at a time. Each is removed once its sealed copy is durable, so the work
//! goes on from wherever a crash stopped it.

use std::rc::Rc;

use super::{
    Sealed,
    key_files::{LOCK, SEALING},
    partly::PartlySealed,
};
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

/// Whether plain files are the store's own. Anyone can write those, so only the key can say that they are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Sealing,
    /// Version 0.2 began to seal the store, and left no proof of that but the lack of [`DONE`].
    Unproven,
    InUse,
}

async fn stage(sealed: &Sealed) -> Result<Stage> {
    Ok(match () {
        () if sealed.inner.open(DONE).await?.is_some() => Stage::InUse,
        () if !sealed.key().vouches_for_sealing() => Stage::Unproven,
        () if sealed.keys.is_sealing().await? => Stage::Sealing,
        () => Stage::InUse,
    })
}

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
            Ok(match stage(sealed).await? {
                Stage::InUse => sealed.clone(),
                _ => Rc::new(PartlySealed(sealed.clone())),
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
    seal_folder(sealed, "", stage(sealed).await?).await?;
    inner.remove(SEALING, false).await?;
    inner.write(DONE, 0, &[]).await
}

async fn seal_folder(sealed: &Sealed, folder: &Path, stage: Stage) -> Result<()> {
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
                Box::pin(seal_folder(sealed, &path, stage)).await?;
                sealed.inner.remove(&path, false).await?;
            } else {
                seal_file(sealed, &path, stage).await?;
            }
        }
    }
}

async fn seal_file(sealed: &Sealed, path: &Path, stage: Stage) -> Result<()> {
    let lock = match (sealed.logs.has_store_lock)(path) {
        true => sealed.logs.store_lock.to_owned(),
        false => lock_name(path),
    };
    let _lock = sealed.inner.locks().lock(&lock).await?;
    let target = match stage {
        Stage::Sealing => Some(path.to_owned()),
        Stage::Unproven if is_cut_copy(sealed, path).await? => Some(path.to_owned()),
        _ => place_for_stray(sealed, path).await?,
    };
    match target {
        Some(target) => move_file(sealed, path, &target).await,
        None => sealed.inner.remove(path, false).await.map(drop),
    }
}

/// Whether all that is sealed under this name, if anything, is the start of the plain file.
async fn is_cut_copy(sealed: &Sealed, path: &Path) -> Result<bool> {
    let (Some(copy), Some(plain)) = (sealed.open(path).await?, sealed.inner.open(path).await?)
    else {
        return Ok(true);
    };
    let size = copy.info().size;
    for at in (0..size).step_by(SLICE) {
        let range = at..size.min(at + SLICE as u64);
        if size > plain.info().size || copy.read(range.clone()).await? != plain.read(range).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Where a plain file goes that has appeared beside a sealed store, as from a tab on version 0.1, which knows nothing
/// of sealing. Only a chat keeps a name that is free: a sealed value may have been removed to make way for the file.
async fn place_for_stray(sealed: &Sealed, path: &Path) -> Result<Option<String>> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_free = sealed.open(path).await?.is_none();
    Ok(match () {
        () if is_free && folder == sealed.logs.table.directory() => Some(path.to_owned()),
        // These two files are a chat whose name could not be a file's, and that name.
        () if folder == sealed.logs.table.records()
            && (name.ends_with(".value") || name.ends_with(".key")) =>
        {
            is_free.then(|| path.to_owned())
        }
        () if path.starts_with(RECORDS) => None,
        () => {
            let random = random_short_id(sealed.runtime.as_ref());
            Some(child(folder, &format!("recovered-{random}-{name}")))
        }
    })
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
