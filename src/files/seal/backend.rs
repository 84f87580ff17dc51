//! A back end whose files and names are encrypted in another.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    ops::RangeInclusive,
    rc::{Rc, Weak},
};

use super::{
    Archive, Crypto, DataKey, Secret,
    key_files::KeyFiles,
    names::Names,
    pieces::{self, Offset},
    reader::SealedFile,
};
use crate::{
    base::{
        error::{Kind, Result},
        ports::Runtime,
        task::Task,
    },
    files::{
        Backend, DAMAGED, DirEntry, FileReader, Locks, Path, Table, changed_meanwhile,
        layout::place_of,
    },
};

const MAX_REMEMBERED_ENDS: usize = 256;
/// A file system's clock may lag by a tick.
const TICK_MS: f64 = 10.0;

/// Where a file ended when it was last opened or written. It holds while the file has this size and such a time.
#[derive(Clone)]
struct KnownEnd {
    end: Offset,
    size: u64,
    modified: RangeInclusive<f64>,
}

/// What sealing must know of the store's logs.
pub struct SealedLogs {
    pub table: Table,
    /// How many of these bytes are whole appends. The rest may be cut off later.
    pub committed_part: fn(&[u8]) -> usize,
    /// The lock under which new logs are made, and whether it covers a file in place of the file's own.
    pub store_lock: &'static str,
    pub has_store_lock: fn(&Path) -> bool,
}

pub struct Sealed {
    pub(super) inner: Rc<dyn Backend>,
    pub(super) runtime: Rc<dyn Runtime>,
    pub(super) keys: KeyFiles,
    names: Names,
    pub(super) logs: SealedLogs,
    /// They save a turn its reads.
    ends: RefCell<HashMap<String, KnownEnd>>,
    /// The logs that are being packed, or could not be.
    pub(super) packing: RefCell<HashSet<String>>,
    pub(super) this: Weak<Self>,
}

impl Sealed {
    /// Opens the key, or makes one. [`super::seal_plain_files`] must follow.
    pub async fn open(
        inner: Rc<dyn Backend>,
        runtime: Rc<dyn Runtime>,
        crypto: &Rc<dyn Crypto>,
        secret: &Secret,
        logs: SealedLogs,
    ) -> Result<Rc<Self>> {
        let keys = KeyFiles::open(inner.clone(), crypto, secret).await?;
        let names = Names::new(keys.key.clone());
        Ok(Rc::new_cyclic(|this| Self {
            inner,
            runtime,
            keys,
            names,
            logs,
            ends: RefCell::default(),
            packing: RefCell::default(),
            this: this.clone(),
        }))
    }

    /// Wraps the same data key anew, so no chat is written.
    pub async fn change_key(&self, secret: &Secret) -> Result<()> {
        self.keys.change(secret).await
    }

    /// Gives the text of a new recovery key, which takes the place of any earlier one.
    pub async fn create_recovery_key(&self) -> Result<Rc<str>> {
        let text = Secret::new_recovery_key(self.key().crypto.as_ref());
        self.keys
            .change(&Secret::Recovery(text.clone()))
            .await
            .map(|()| text)
    }

    /// A backup that the store's own secret opens.
    pub async fn new_archive(&self) -> Result<Archive> {
        Archive::of_store(self.key(), self.keys.backup_key().await?).await
    }

    pub fn key(&self) -> &Rc<DataKey> {
        &self.keys.key
    }

    /// Whether it is a log or one of a log's small records.
    fn is_of_log(&self, place: &str) -> bool {
        place
            .rsplit_once('/')
            .is_some_and(|(folder, _)| folder == self.logs.table.records())
    }

    pub(super) async fn open_file(&self, path: &Path) -> Result<Option<SealedFile>> {
        let (sealed, place) = (self.names.seal(path).await?, place_of(path));
        let attempt = async || {
            let Some(file) = self.inner.open(&sealed).await? else {
                return Ok(None);
            };
            let (info, known) = (file.info(), self.ends.borrow().get(path).cloned());
            let known = known.filter(|known| {
                known.size == info.size && known.modified.contains(&info.last_modified)
            });
            let (key, fills_damage) = (self.key().clone(), self.is_of_log(&place));
            SealedFile::open(
                file,
                key,
                place.clone(),
                fills_damage,
                known.map(|known| known.end),
            )
            .await
            .map(Some)
        };
        // Unlike a plain file, it is read in order to be opened, and a look without its lock may meet a write.
        let mut file = attempt().await;
        for _ in 0..3 {
            if file.is_err() {
                file = attempt().await;
            }
        }
        let file = file?;
        let (end, size, time) = file
            .as_ref()
            .map(|file| (file.end, file.sealed_size(), file.info().last_modified))
            .unwrap_or_default();
        self.note_end(
            path,
            KnownEnd {
                end,
                size,
                modified: time..=time,
            },
        );
        Ok(file)
    }

    fn note_end(&self, path: &Path, end: KnownEnd) {
        let mut ends = self.ends.borrow_mut();
        if ends.len() >= MAX_REMEMBERED_ENDS {
            ends.clear();
        }
        ends.insert(path.to_owned(), end);
    }

    /// Where a write at `at` starts, the file's sealed size, and the part of a piece that it must write again.
    async fn start_of_write(
        &self,
        path: &Path,
        size: Option<u64>,
        at: u64,
    ) -> Result<(Offset, u64, Vec<u8>)> {
        let known = self.ends.borrow().get(path).cloned();
        match (known, size) {
            (_, None) if at == 0 => return Ok(Default::default()),
            (
                Some(KnownEnd {
                    end,
                    size: sealed_size,
                    ..
                }),
                _,
            ) if end.plain == at && size.is_none_or(|size| size == at) => {
                return Ok((end, sealed_size, Vec::new()));
            }
            _ => {}
        }
        let file = self.open_file(path).await?;
        let length = file.as_ref().map_or(0, |file| file.end.plain);
        if length < at || size.is_some_and(|size| size != length) {
            return Err(changed_meanwhile());
        }
        let Some(file) = file else {
            return Ok(Default::default());
        };
        let (start, _) = file.around(at, true).await?;
        Ok((start, file.sealed_size(), file.read(start.plain..at).await?))
    }

    async fn write_file(
        &self,
        path: &Path,
        size: Option<u64>,
        at: u64,
        bytes: &[u8],
    ) -> Result<()> {
        let (start, sealed_size, kept) = self.start_of_write(path, size, at).await?;
        if at == 0 {
            self.keys.current().await?;
        }
        let (sealed, place) = (self.names.seal(path).await?, place_of(path));
        // A piece ends wherever a log may be cut later, so that no whole append is ever written again.
        let (line_end, whole) = match self.is_of_log(&place) {
            true => (
                usize::from(bytes.starts_with(b"\n")),
                (self.logs.committed_part)(bytes),
            ),
            false => (0, 0),
        };
        let (whole, rest) = bytes.split_at(whole.clamp(line_end, bytes.len()));
        let (line_end, whole) = whole.split_at(line_end);
        let parts: Vec<_> = [&kept, line_end, whole, rest]
            .into_iter()
            .flat_map(pieces::cut)
            .collect();
        let (bytes, end) = pieces::seal(self.key(), &place, start, &parts).await?;
        self.ends.borrow_mut().remove(path);
        let started = self.runtime.now();
        match size {
            Some(_) => {
                self.inner
                    .append(&sealed, sealed_size, start.sealed, &bytes)
                    .await?
            }
            None => self.inner.write(&sealed, start.sealed, &bytes).await?,
        }
        self.note_end(
            path,
            KnownEnd {
                end,
                size: end.sealed,
                modified: started - TICK_MS..=self.runtime.now(),
            },
        );
        self.pack_later(path, end);
        Ok(())
    }

    /// Gives each entry its plain name. One whose name was changed is logged and left out.
    async fn named<T>(&self, folder: &Path, entries: Vec<(String, T)>) -> Result<Vec<(String, T)>> {
        let names: Vec<_> = entries.iter().map(|(name, _)| name.as_str()).collect();
        let names = self.names.open(folder, &names).await?;
        if names.contains(&None) {
            self.runtime.log_error(
                DAMAGED.error("the name of an encrypted file was changed, and cannot be read"),
            );
        }
        Ok(names
            .into_iter()
            .zip(entries)
            .filter_map(|(name, (_, entry))| Some((name?.to_string(), entry)))
            .collect())
    }
}

impl Backend for Sealed {
    fn locks(&self) -> Rc<dyn Locks> {
        self.inner.locks()
    }

    fn open<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Box<dyn FileReader>>> {
        Box::pin(async { Ok(self.open_file(path).await?.map(|file| Box::new(file) as _)) })
    }

    fn write<'a>(&'a self, path: &'a Path, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        Box::pin(self.write_file(path, None, at, bytes))
    }

    fn append<'a>(&'a self, path: &'a Path, size: u64, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        Box::pin(self.write_file(path, Some(size), at, bytes))
    }

    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Task<'a, ()> {
        Box::pin(async move {
            if place_of(from) != place_of(to) {
                return Err(Kind::Plain.error("an encrypted file cannot be moved to another key"));
            }
            self.ends
                .borrow_mut()
                .retain(|path, _| path != from && path != to);
            self.inner
                .rename(&self.names.seal(from).await?, &self.names.seal(to).await?)
                .await
        })
    }

    fn remove<'a>(&'a self, path: &'a Path, recursive: bool) -> Task<'a, bool> {
        Box::pin(async move {
            self.ends
                .borrow_mut()
                .retain(|other, _| !other.starts_with(path));
            self.inner
                .remove(&self.names.seal(path).await?, recursive)
                .await
        })
    }

    fn list<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Vec<DirEntry>>> {
        Box::pin(async move {
            let Some(entries) = self.inner.list(&self.names.seal(path).await?).await? else {
                return Ok(None);
            };
            let entries = entries
                .into_iter()
                .map(|entry| (entry.name, entry.is_directory));
            let entries = self.named(path, entries.collect()).await?.into_iter();
            Ok(Some(
                entries
                    .map(|(name, is_directory)| DirEntry { name, is_directory })
                    .collect(),
            ))
        })
    }

    fn create_directory<'a>(&'a self, path: &'a Path) -> Task<'a, ()> {
        Box::pin(async move {
            self.keys.current().await?;
            self.inner
                .create_directory(&self.names.seal(path).await?)
                .await
        })
    }
}
