//! The one trait that a storage back end implements: a small file system.

use std::{ops::Range, rc::Rc};

use super::Locks;
use crate::base::{
    Buffer, SLICE,
    error::{Error, Kind, Result},
    ports::Runtime,
    task::Task,
};

/// Names joined by `/`, below the app's own folder. No name contains a `/`.
pub type Path = str;

pub fn child(folder: &Path, name: &str) -> String {
    match folder {
        "" => name.to_owned(),
        _ => format!("{folder}/{name}"),
    }
}

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileInfo {
    pub last_modified: f64,
    pub size: u64,
    #[serde(rename = "type")]
    pub media_type: String,
}

/// An open file. Once the file has changed, a read may fail or give the new bytes.
pub trait FileReader {
    fn info(&self) -> FileInfo;
    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>>;

    /// The whole file, as a copy outside wasm.
    fn read_buffer<'a>(&'a self, runtime: &'a dyn Runtime) -> Task<'a, Rc<dyn Buffer>> {
        Box::pin(async move {
            let (size, mut slices) = (self.info().size, Vec::new());
            for at in (0..size).step_by(SLICE) {
                let slice = self.read(at..size.min(at + SLICE as u64)).await?;
                slices.push(runtime.buffer(&[&slice]));
            }
            Ok(runtime.buffer(&slices.iter().map(Rc::as_ref).collect::<Vec<_>>()))
        })
    }
}

pub struct DirEntry {
    pub name: String,
    pub is_directory: bool,
}

/// Why an [`Backend::append`] is refused.
pub fn changed_meanwhile() -> Error {
    Kind::TransactionSettled.error("another tab or program changed the file during this write")
}

/// Whether an append was refused for that reason, by any back end.
pub fn is_changed_meanwhile(error: &Error) -> bool {
    let (_, code) = Kind::TransactionSettled.class_and_code();
    error.kind() == Some(Kind::TransactionSettled) || Some(error.facts().code.as_str()) == code
}

/// Callers hold a lock around every change to a file, so a back end never sees two at once.
pub trait Backend {
    /// The locks that all who share these files share too.
    fn locks(&self) -> Rc<dyn Locks>;

    fn open<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Box<dyn FileReader>>>;

    /// Cuts the file to `at` bytes, adds `bytes`, and resolves once they are durable. Creates the
    /// file and its folders. A failure leaves none of `bytes`; a crash may leave the start of them.
    fn write<'a>(&'a self, path: &'a Path, at: u64, bytes: &'a [u8]) -> Task<'a, ()>;

    /// Writes as [`Self::write`] does, but refuses unless the file has `size` bytes, as it had when it was opened. The
    /// back end may keep the file open for the next append, until a file's lock is let go.
    fn append<'a>(&'a self, path: &'a Path, size: u64, at: u64, bytes: &'a [u8]) -> Task<'a, ()>;

    /// Makes `buffer` the whole file. A failure or a crash may leave the start of it.
    fn write_buffer<'a>(&'a self, path: &'a Path, buffer: &'a dyn Buffer) -> Task<'a, ()> {
        Box::pin(async move {
            for (at, slice) in (0..).step_by(SLICE).zip(buffer.slices()) {
                self.write(path, at, &slice).await?;
            }
            Ok(())
        })
    }

    /// Replaces `to`, creating its folders. A crash may leave `to` removed or empty, and `from` not yet moved.
    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Task<'a, ()>;

    /// Whether there was something to remove. Unless `recursive`, a folder must be empty.
    fn remove<'a>(&'a self, path: &'a Path, recursive: bool) -> Task<'a, bool>;

    /// `None` if there is no such folder.
    fn list<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Vec<DirEntry>>>;

    fn create_directory<'a>(&'a self, path: &'a Path) -> Task<'a, ()>;
}

impl dyn Backend + '_ {
    /// The names of the files in a folder. `None` if there is no such folder.
    pub async fn file_names(&self, folder: &Path) -> Result<Option<Vec<String>>> {
        Ok(self.list(folder).await?.map(|entries| {
            let files = entries.into_iter().filter(|entry| !entry.is_directory);
            files.map(|entry| entry.name).collect()
        }))
    }

    /// All of a small file. `None` if it is missing.
    pub async fn read_file(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        match self.open(path).await? {
            Some(file) => file.read(0..file.info().size).await.map(Some),
            None => Ok(None),
        }
    }
}
