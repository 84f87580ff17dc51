//! Seals a plain store, a file at a time. Each is removed once its sealed copy is durable, so the work
//! goes on from wherever a crash stopped it.

use super::{Sealed, key_files::LOCK, names::child};
use crate::{
    base::{SLICE, error::Result, random_short_id},
    store::{Backend, DirEntry, Path, RECORDS, files::lock_name},
};

/// There once the store has been sealed whole, and so may have been used.
const DONE: &str = ".chatkeep.sealed/done";

async fn plain_entries(backend: &dyn Backend, folder: &Path) -> Result<Vec<DirEntry>> {
    let mut entries = backend.list(folder).await?.unwrap_or_default();
    let ours = format!("{RECORDS}.");
    entries.retain(|entry| !folder.is_empty() || !entry.name.starts_with(&ours));
    Ok(entries)
}

pub async fn seal_plain_files(sealed: &Sealed) -> Result<()> {
    let inner = sealed.inner.as_ref();
    let is_done = async || Ok::<_, crate::base::error::Error>(inner.open(DONE).await?.is_some());
    if plain_entries(inner, "").await?.is_empty() && is_done().await? {
        return Ok(());
    }
    let _lock = inner.lock(LOCK).await?;
    let is_in_use = is_done().await?;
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
    let _lock = sealed.inner.lock(&lock_name(path)).await?;
    let Some(file) = sealed.inner.open(path).await? else {
        return Ok(());
    };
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
    if let Some(target) = target {
        let size = file.info().size;
        for at in (0..size.max(1)).step_by(SLICE) {
            sealed
                .write(
                    &target,
                    at,
                    &file.read(at..size.min(at + SLICE as u64)).await?,
                )
                .await?;
        }
    }
    sealed.inner.remove(path, false).await.map(drop)
}
