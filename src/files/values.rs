//! Appending to, replacing and removing one key's value, so that a crash at any point leaves the old
//! value or the new one. Whoever changes a value holds its lock.

use std::rc::Rc;

use futures_lite::future::zip;

use super::{Backend, FileReader, Location, Path, Table, check_unsealed, layout::KEY_SUFFIX};
use crate::base::{
    Buffer,
    error::{Kind, Result},
    sort,
};

pub const MAX_FILE_BYTES: u64 = 512 << 20;

pub fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_FILE_BYTES {
        let problem = format!("a stored file holds at most {MAX_FILE_BYTES} bytes");
        return Err(Kind::LimitExceeded.error(problem));
    }
    Ok(())
}

/// A crash while a file is replaced may leave it removed or, in Firefox, emptied.
fn has_bytes(file: &Option<Box<dyn FileReader>>) -> bool {
    file.as_ref().is_some_and(|file| file.info().size > 0)
}

pub fn lock_name(value: &Path) -> String {
    format!("io/{value}")
}

pub struct Values {
    pub backend: Rc<dyn Backend>,
}

pub struct OpenFile {
    pub reader: Box<dyn FileReader>,
    /// The value is in its `next` file: a crash cut a replacement short.
    pub is_unswitched: bool,
}

impl OpenFile {
    pub fn size(&self) -> u64 {
        self.reader.info().size
    }
}

impl Values {
    pub async fn open(&self, at: &Location) -> Result<Option<OpenFile>> {
        let value = self.backend.open(&at.value).await?;
        let next = match has_bytes(&value) {
            true => None,
            false => self.backend.open(&at.next).await?,
        };
        if value.is_none() && next.is_none() && !at.table.is_internal() {
            check_unsealed(&*self.backend).await?;
        }
        let is_unswitched = next.is_some();
        Ok(next.or(value).map(|reader| OpenFile {
            reader,
            is_unswitched,
        }))
    }

    /// Finishes a replacement that a crash cut short, so that the value can be appended to.
    pub async fn switch(&self, at: &Location, file: &OpenFile) -> Result<()> {
        match file.is_unswitched {
            true => self.backend.rename(&at.next, &at.value).await,
            false => Ok(()),
        }
    }

    /// Adds to `file`, which [`Self::open`] just gave.
    pub async fn append(&self, at: &Location, file: Option<OpenFile>, bytes: &[u8]) -> Result<()> {
        let size = file.as_ref().map_or(0, OpenFile::size);
        check_size(size + bytes.len() as u64)?;
        let Some(file) = file else {
            let created = async {
                check_unsealed(&*self.backend).await?;
                self.write_key(at).await?;
                self.backend.append(&at.value, 0, 0, bytes).await
            };
            return self.or_remove(at, created.await).await;
        };
        self.switch(at, &file).await?;
        self.backend.append(&at.value, size, size, bytes).await
    }

    pub async fn replace(&self, at: &Location, bytes: &dyn Buffer) -> Result<()> {
        check_size(bytes.size() as u64)?;
        let Some(old) = self.open(at).await? else {
            let created = async {
                check_unsealed(&*self.backend).await?;
                self.write_key(at).await?;
                self.backend.write_buffer(&at.first, bytes).await?;
                self.backend.rename(&at.first, &at.value).await
            };
            return self.or_remove(at, created.await).await;
        };
        let was_empty = old.size() == 0;
        self.switch(at, &old).await?;
        let replaced = async {
            // Beside an empty value the `next` file is read, so it must never be there in part.
            if was_empty {
                self.backend.write_buffer(&at.first, bytes).await?;
                self.backend.rename(&at.first, &at.next).await?;
            } else {
                self.backend.write_buffer(&at.next, bytes).await?;
            }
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

    /// Removes what a replacement that was cut short has left beside `file`.
    pub async fn remove_strays(&self, at: &Location, file: &OpenFile) -> Result<()> {
        self.backend.remove(&at.first, false).await?;
        if !file.is_unswitched {
            self.backend.remove(&at.next, false).await?;
        }
        Ok(())
    }

    /// Tells whether there was a value.
    pub async fn remove(&self, at: &Location) -> Result<bool> {
        self.backend.remove(&at.first, false).await?;
        // Before the value, or a crash in between would bring a stray one to life.
        let had_next = self.backend.remove(&at.next, false).await?;
        let had_value = self.backend.remove(&at.value, false).await?;
        if let Some(key_file) = &at.key_file {
            self.backend.remove(key_file, false).await?;
        }
        Ok(had_value || had_next)
    }

    /// The table's keys, sorted. `None` if the table does not exist.
    pub async fn keys(&self, table: &Table) -> Result<Option<Vec<String>>> {
        let inside = self.backend.file_names(table.directory());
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
    async fn keys_elsewhere(&self, table: &Table) -> Result<Vec<String>> {
        check_unsealed(&*self.backend).await?;
        let mut keys = self
            .backend
            .file_names(&table.staging())
            .await?
            .unwrap_or_default();
        let records = table.records();
        for name in self.backend.file_names(&records).await?.unwrap_or_default() {
            if name.ends_with(KEY_SUFFIX) {
                keys.extend(self.mapped_key(table, &format!("{records}/{name}")).await?);
            }
        }
        Ok(keys)
    }

    /// `None` if a crash came between writing the key and its value.
    async fn mapped_key(&self, table: &Table, key_file: &Path) -> Result<Option<String>> {
        let key =
            String::from_utf8_lossy(&self.backend.read_file(key_file).await?.unwrap_or_default())
                .into_owned();
        Ok(match Location::of(table, &key) {
            Ok(at) if self.open(&at).await?.is_some() => Some(key),
            _ => None,
        })
    }

    /// Writes down a key that cannot be its file's name. That must come before its first value.
    pub async fn write_key(&self, at: &Location) -> Result<()> {
        if let Some(key_file) = &at.key_file {
            self.backend.create_directory(at.table.directory()).await?;
            self.backend.write(key_file, 0, at.key.as_bytes()).await?;
        }
        Ok(())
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
}
