//! The one trait that a storage back end implements: a small file system.

use std::{
    cell::OnceCell,
    ops::{Deref, Range},
    rc::Rc,
};

use super::Locks;
use crate::base::{
    Buffer, SLICE,
    error::{Error, Kind},
    ports::Runtime,
    task::Task,
};

/// Names joined by `/`, below the app's own folder. No name contains a `/`.
pub type Path = str;

#[derive(Clone, Debug, Default, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FileInfo {
    pub last_modified: f64,
    pub size: u64,
    #[serde(rename = "type")]
    pub media_type: String,
}

/// An open file. It is only good while the file's lock is held and nothing is written.
pub trait FileReader {
    fn info(&self) -> FileInfo;
    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>>;

    /// How many reads are worth having under way. Those that end together are parsed in one task.
    fn reads_ahead(&self) -> usize {
        1
    }

    /// All of it, as a copy that outlives the lock.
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

/// Callers hold a file's lock around every use of it, so a back end never sees two at once.
pub trait Backend: Locks {
    /// Names the files: two back ends with one scope share them.
    fn scope(&self) -> String;

    fn open<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Box<dyn FileReader>>>;

    /// Cuts the file to `at` bytes, adds `bytes`, and resolves once they are durable. Creates the
    /// file and its folders. A failure leaves none of `bytes`; a crash may leave the start of them.
    fn write<'a>(&'a self, path: &'a Path, at: u64, bytes: &'a [u8]) -> Task<'a, ()>;

    /// As [`Self::write`], but refuses unless the file has `size` bytes, as it had when it was opened. A
    /// back end whose locks cannot be lost need not look.
    fn append<'a>(&'a self, path: &'a Path, _size: u64, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        self.write(path, at, bytes)
    }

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

    /// The files in a folder, with their sizes and times.
    fn file_infos<'a>(&'a self, path: &'a Path) -> Task<'a, Vec<(String, FileInfo)>> {
        Box::pin(async move {
            let mut infos = Vec::new();
            for entry in self
                .list(path)
                .await?
                .into_iter()
                .flatten()
                .filter(|entry| !entry.is_directory)
            {
                infos.extend(
                    self.open(&format!("{path}/{}", entry.name))
                        .await?
                        .map(|file| (entry.name, file.info())),
                );
            }
            Ok(infos)
        })
    }

    fn create_directory<'a>(&'a self, path: &'a Path) -> Task<'a, ()>;
}

/// A back end that may give way to another, once, while the store starts.
#[derive(Clone)]
pub(super) struct BackendSlot {
    first: Rc<dyn Backend>,
    other: Rc<OnceCell<Rc<dyn Backend>>>,
}

impl BackendSlot {
    pub fn new(first: Rc<dyn Backend>) -> Self {
        Self {
            first,
            other: Rc::default(),
        }
    }

    pub fn current(&self) -> &Rc<dyn Backend> {
        self.other.get().unwrap_or(&self.first)
    }

    pub fn settle(&self, other: Option<Rc<dyn Backend>>) {
        self.other
            .get_or_init(|| other.unwrap_or_else(|| self.first.clone()));
    }
}

impl Deref for BackendSlot {
    type Target = dyn Backend;

    fn deref(&self) -> &Self::Target {
        self.current().as_ref()
    }
}
