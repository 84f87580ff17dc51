//! A store whose sealing could not be finished. A file that is still plain counts, and is sealed before it
//! is changed, so nothing new is ever written without the key.

use std::rc::Rc;

use super::{
    Sealed,
    migration::{move_file, plain_entries},
};
use crate::{
    base::{sort_by, task::Task},
    files::{Backend, DirEntry, FileReader, Locks, Path, sealed_mark::FIRST_KEY_FILE},
};

pub struct PartlySealed(pub Rc<Sealed>);

impl Backend for PartlySealed {
    fn locks(&self) -> Rc<dyn Locks> {
        self.0.locks()
    }

    fn open<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Box<dyn FileReader>>> {
        Box::pin(async move {
            // The key files are plain too, and are not among the store's own.
            match self
                .0
                .inner
                .open(path)
                .await?
                .filter(|_| path != FIRST_KEY_FILE)
            {
                None => self.0.open(path).await,
                plain => Ok(plain),
            }
        })
    }

    fn write<'a>(&'a self, path: &'a Path, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        Box::pin(async move {
            // What the write replaces is not copied first, since there may be no room for it.
            if at > 0 {
                move_file(&self.0, path, path).await?;
            }
            self.0.write(path, at, bytes).await?;
            self.0.inner.remove(path, false).await.map(drop)
        })
    }

    fn append<'a>(&'a self, path: &'a Path, size: u64, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        Box::pin(async move {
            move_file(&self.0, path, path).await?;
            self.0.append(path, size, at, bytes).await
        })
    }

    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Task<'a, ()> {
        Box::pin(async {
            move_file(&self.0, from, from).await?;
            move_file(&self.0, to, to).await?;
            self.0.rename(from, to).await
        })
    }

    fn remove<'a>(&'a self, path: &'a Path, recursive: bool) -> Task<'a, bool> {
        Box::pin(async move {
            // The sealed copy goes first, since it may be only the start of the plain file.
            let was_sealed = self.0.remove(path, recursive).await?;
            Ok(self.0.inner.remove(path, recursive).await? || was_sealed)
        })
    }

    fn list<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Vec<DirEntry>>> {
        Box::pin(async {
            let mut entries = plain_entries(self.0.inner.as_ref(), path).await?;
            let sealed = self.0.list(path).await?;
            if sealed.is_none() && entries.is_empty() {
                return Ok(None);
            }
            entries.extend(sealed.unwrap_or_default());
            sort_by(&mut entries, |a, b| a.name.cmp(&b.name));
            entries.dedup_by(|a, b| a.name == b.name);
            Ok(Some(entries))
        })
    }

    fn create_directory<'a>(&'a self, path: &'a Path) -> Task<'a, ()> {
        self.0.create_directory(path)
    }
}
