//! Reading, appending to, replacing and removing one key's value, so that a crash at any point leaves
//! the old value or the new one. The caller holds the key's lock.

use crate::base::{
    Buffer, SLICE,
    error::{Kind, Result},
    ports::Runtime,
    sort,
};
use std::rc::Rc;

use futures_lite::future::zip;

use super::{
    Committed, FileInfo, FileReader, Guard, LogRules, Path, Stamp, Table,
    backend::BackendSlot,
    check_unsealed,
    layout::{KEY_SUFFIX, Location},
};

pub const MAX_FILE_BYTES: u64 = 512 << 20;

const SLICE_BYTES: u64 = SLICE as u64;

pub fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_FILE_BYTES {
        let problem = format!("a stored file holds at most {MAX_FILE_BYTES} bytes");
        return Err(Kind::LimitExceeded.error(problem));
    }
    Ok(())
}

/// Takes a file's bytes, a slice at a time.
pub type ByteSink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// A value to write: in wasm memory, or outside it.
#[derive(Clone, Copy)]
pub enum Bytes<'a> {
    Here(&'a [u8]),
    Outside(&'a dyn Buffer),
}

impl Bytes<'_> {
    fn len(self) -> u64 {
        (match self {
            Self::Here(bytes) => bytes.len(),
            Self::Outside(buffer) => buffer.size(),
        }) as u64
    }
}

/// A file, and whether it is the `next` one.
type Found = (Box<dyn FileReader>, bool);

/// A crash while a file is replaced may leave it removed or, in Firefox, emptied.
fn has_bytes(file: &Option<Box<dyn FileReader>>) -> bool {
    file.as_ref().is_some_and(|file| file.info().size > 0)
}

pub fn lock_name(value: &Path) -> String {
    format!("io/{value}")
}

pub struct Files {
    pub backend: BackendSlot,
    pub runtime: Rc<dyn Runtime>,
    pub logs: &'static dyn LogRules,
}

pub struct OpenFile {
    pub reader: Box<dyn FileReader>,
    pub committed: Committed,
    /// The value is in its `next` file: a crash cut a replacement short.
    pub unswitched: bool,
}

impl OpenFile {
    pub async fn read_all(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.committed.length as usize);
        let mut collect = |slice: &[u8]| {
            bytes.extend_from_slice(slice);
            Ok(())
        };
        self.read_from(0, &mut collect).await.map(|()| bytes)
    }

    /// Later slices are asked for before one is used, so that reading and parsing overlap.
    pub async fn read_from(&self, start: u64, sink: ByteSink<'_>) -> Result<()> {
        let end = self.committed.length;
        let read = |at: u64| self.reader.read(at..end.min(at + SLICE_BYTES));
        let mut slices = (start..end).step_by(SLICE).map(read);
        let mut asked: Vec<_> = slices.by_ref().take(self.reader.reads_ahead()).collect();
        while !asked.is_empty() {
            let bytes = asked.remove(0).await?;
            asked.extend(slices.next());
            sink(&bytes)?;
        }
        Ok(())
    }
}

impl Files {
    pub fn is_log(&self, at: &Location) -> bool {
        at.table == self.logs.table()
    }

    pub async fn lock(&self, at: &Location) -> Result<Guard> {
        self.backend.lock(&lock_name(&at.value)).await
    }

    pub async fn open(&self, at: &Location) -> Result<Option<OpenFile>> {
        self.opened(at, self.locate(at).await?, None).await
    }

    /// With its stamp. `known` is a stamp and a length at which a whole turn and its line ended. If the
    /// file is still so, its end need not be read.
    pub async fn open_log(
        &self,
        at: &Location,
        known: Option<(&Stamp, u64)>,
    ) -> Result<(Option<OpenFile>, Stamp)> {
        let (found, stamp) = zip(self.locate(at), self.stamp(at)).await;
        let (found, stamp) = (found?, stamp?);
        let whole = known
            .filter(|(old, _)| **old == stamp)
            .map(|(_, length)| length);
        Ok((self.opened(at, found, whole).await?, stamp))
    }

    async fn opened(
        &self,
        at: &Location,
        found: Option<Found>,
        whole: Option<u64>,
    ) -> Result<Option<OpenFile>> {
        let Some((reader, unswitched)) = found else {
            return Ok(None);
        };
        let length = reader.info().size;
        check_size(length)?;
        let committed = match self.is_log(at) && whole != Some(length) {
            true => self.logs.committed(reader.as_ref()).await?,
            false => Committed {
                length,
                mid_line: false,
            },
        };
        Ok(Some(OpenFile {
            reader,
            committed,
            unswitched,
        }))
    }

    pub async fn info(&self, at: &Location) -> Result<Option<FileInfo>> {
        Ok(self.locate(at).await?.map(|(reader, _)| reader.info()))
    }

    pub async fn exists(&self, at: &Location) -> Result<bool> {
        Ok(self.locate(at).await?.is_some())
    }

    /// Adds to `file`, which [`Self::open`] just gave, in place of any unfinished turn. Gives the
    /// stamp of a file that this created.
    pub async fn append(
        &self,
        at: &Location,
        file: Option<OpenFile>,
        bytes: &[u8],
    ) -> Result<Option<Stamp>> {
        let length = file.as_ref().map_or(0, |file| file.committed.length);
        check_size(length + bytes.len() as u64)?;
        let Some(file) = file else {
            let created = async {
                let stamp = self.introduce(at).await?;
                self.backend.append(&at.value, 0, 0, bytes).await?;
                Ok(stamp)
            };
            return self.or_remove(at, created.await).await;
        };
        if file.unswitched {
            self.backend.rename(&at.next, &at.value).await?;
        }
        let size = file.reader.info().size;
        self.backend.append(&at.value, size, length, bytes).await?;
        Ok(None)
    }

    /// With the stamp that a log `had`, it stays the same log.
    pub async fn replace(
        &self,
        at: &Location,
        bytes: Bytes<'_>,
        had: Option<&Stamp>,
    ) -> Result<()> {
        check_size(bytes.len())?;
        let Some((old, unswitched)) = self.locate(at).await? else {
            let created = async {
                self.introduce(at).await?;
                self.write_whole(&at.first, bytes).await?;
                self.backend.rename(&at.first, &at.value).await
            };
            return self.or_remove(at, created.await).await;
        };
        let was_empty = old.info().size == 0;
        if unswitched {
            self.backend.rename(&at.next, &at.value).await?;
        }
        let replaced = async {
            // Beside an empty value the `next` file is read, so it must never be there in part.
            if was_empty {
                self.write_whole(&at.first, bytes).await?;
                self.backend.rename(&at.first, &at.next).await?;
            } else {
                self.write_whole(&at.next, bytes).await?;
            }
            self.restamp(at, had).await?;
            self.backend.rename(&at.next, &at.value).await
        };
        let outcome = replaced.await;
        if outcome.is_err()
            && self
                .backend
                .open(&at.value)
                .await
                .is_ok_and(|value| has_bytes(&value) || (was_empty && value.is_some()))
        {
            // The old value is intact. The first failure is the one to report.
            let _ = self.backend.remove(&at.next, false).await;
        }
        outcome
    }

    /// Whether there was a value.
    pub async fn remove(&self, at: &Location) -> Result<bool> {
        self.backend.remove(&at.first, false).await?;
        // Before the value, or a crash in between would bring a stray one to life.
        let had_next = self.backend.remove(&at.next, false).await?;
        let had_value = self.backend.remove(&at.value, false).await?;
        let of_log = [&at.touched, &at.stamp].into_iter();
        for record in at.key_file.iter().chain(of_log.filter(|_| self.is_log(at))) {
            self.backend.remove(record, false).await?;
        }
        Ok(had_value || had_next)
    }

    /// Empty for a file that another program wrote.
    pub async fn stamp(&self, at: &Location) -> Result<Stamp> {
        self.read_record(&at.stamp).await.map(Stamp)
    }

    /// Sorted. `None` if the table does not exist.
    pub async fn keys(&self, table: &Table) -> Result<Option<Vec<String>>> {
        let inside = self.file_names(table.directory());
        let (inside, elsewhere) = zip(inside, self.keys_elsewhere(table)).await;
        let (elsewhere, Some(mut keys)) = (elsewhere?, inside?) else {
            return Ok(None);
        };
        keys.extend(elsewhere);
        sort(&mut keys);
        keys.dedup();
        Ok(Some(keys))
    }

    /// The keys whose values are, or may be, outside the table's folder.
    pub async fn keys_elsewhere(&self, table: &Table) -> Result<Vec<String>> {
        check_unsealed(&*self.backend).await?;
        let mut keys = self.file_names(&table.staging()).await?.unwrap_or_default();
        let records = table.records();
        for name in self.file_names(&records).await?.unwrap_or_default() {
            if name.ends_with(KEY_SUFFIX) {
                keys.extend(self.mapped_key(table, &format!("{records}/{name}")).await?);
            }
        }
        Ok(keys)
    }

    /// `None` if a crash came between writing the key and its value.
    async fn mapped_key(&self, table: &Table, key_file: &Path) -> Result<Option<String>> {
        let key = String::from_utf8_lossy(&self.read_record(key_file).await?).into_owned();
        Ok(match Location::of(table, &key) {
            Ok(at) if self.exists(&at).await? => Some(key),
            _ => None,
        })
    }

    async fn locate(&self, at: &Location) -> Result<Option<Found>> {
        let value = self.backend.open(&at.value).await?;
        let next = match has_bytes(&value) {
            true => None,
            false => self.backend.open(&at.next).await?,
        };
        if value.is_none() && next.is_none() && !at.table.is_internal() {
            check_unsealed(&*self.backend).await?;
        }
        Ok(next
            .map(|next| (next, true))
            .or(value.map(|value| (value, false))))
    }

    /// Writes the records that must be there before a key's first value.
    async fn introduce(&self, at: &Location) -> Result<Option<Stamp>> {
        check_unsealed(&*self.backend).await?;
        if let Some(key_file) = &at.key_file {
            self.backend.create_directory(at.table.directory()).await?;
            self.backend.write(key_file, 0, at.key.as_bytes()).await?;
        }
        self.restamp(at, None).await
    }

    async fn restamp(&self, at: &Location, had: Option<&Stamp>) -> Result<Option<Stamp>> {
        if !self.is_log(at) {
            return Ok(None);
        }
        let stamp = Stamp::new(self.runtime.as_ref(), had);
        self.backend.write(&at.stamp, 0, &stamp.0).await?;
        Ok(Some(stamp))
    }

    async fn write_whole(&self, path: &Path, bytes: Bytes<'_>) -> Result<()> {
        match bytes {
            Bytes::Here(bytes) => self.backend.write(path, 0, bytes).await,
            Bytes::Outside(buffer) => self.backend.write_buffer(path, buffer).await,
        }
    }

    /// A key whose first write failed does not stay behind as an empty file.
    async fn or_remove<T>(&self, at: &Location, outcome: Result<T>) -> Result<T> {
        // With bytes, it is another tab's, which took a lock that this one lost.
        if outcome.is_err() && !has_bytes(&self.backend.open(&at.value).await.unwrap_or_default()) {
            // The first failure is the one to report.
            let _ = self.remove(at).await;
        }
        outcome
    }

    pub async fn read_record(&self, path: &Path) -> Result<Vec<u8>> {
        match self.backend.open(path).await? {
            Some(file) => file.read(0..file.info().size).await,
            None => Ok(Vec::new()),
        }
    }

    pub async fn file_names(&self, folder: &Path) -> Result<Option<Vec<String>>> {
        Ok(self.backend.list(folder).await?.map(|entries| {
            let files = entries.into_iter().filter(|entry| !entry.is_directory);
            files.map(|entry| entry.name).collect()
        }))
    }
}
