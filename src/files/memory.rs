//! A back end that lasts as long as the page, for tests and Node.

use std::{cell::RefCell, collections::HashMap, future::ready, ops::Range, rc::Rc};

use super::{Backend, DirEntry, FileInfo, FileReader, LocalLocks, Locks, Path, changed_meanwhile};
use crate::base::{error::Kind, ports::Runtime, task::Task};

#[derive(Clone, Default)]
struct MemoryFile {
    bytes: Rc<RefCell<Vec<u8>>>,
    last_modified: f64,
}

pub struct MemoryBackend {
    runtime: Rc<dyn Runtime>,
    locks: Rc<LocalLocks>,
    /// A folder is `None`.
    entries: RefCell<HashMap<String, Option<MemoryFile>>>,
}

fn done<T: 'static>(value: T) -> Task<'static, T> {
    Box::pin(ready(Ok(value)))
}

fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    match folder {
        "" => Some(path),
        _ => path.strip_prefix(folder)?.strip_prefix('/'),
    }
}

impl MemoryBackend {
    pub fn new(runtime: Rc<dyn Runtime>) -> Self {
        Self {
            runtime,
            locks: Rc::default(),
            entries: RefCell::default(),
        }
    }

    fn file(&self, path: &Path) -> Option<MemoryFile> {
        self.entries.borrow().get(path).cloned().flatten()
    }

    fn insert(&self, path: &Path, entry: Option<MemoryFile>) {
        if let Some((parent, _)) = path.rsplit_once('/') {
            self.insert(parent, None);
        }
        self.entries.borrow_mut().insert(path.to_owned(), entry);
    }
}

impl FileReader for MemoryFile {
    fn info(&self) -> FileInfo {
        FileInfo {
            last_modified: self.last_modified,
            size: self.bytes.borrow().len() as u64,
            media_type: String::new(),
        }
    }

    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>> {
        let bytes = self.bytes.borrow();
        let slice = bytes.get(range.start as usize..range.end as usize);
        let slice = slice.ok_or_else(|| Kind::Plain.error("the file changed while it was read"));
        Box::pin(ready(slice.map(<[u8]>::to_vec)))
    }
}

impl Backend for MemoryBackend {
    fn locks(&self) -> Rc<dyn Locks> {
        self.locks.clone()
    }

    fn open<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Box<dyn FileReader>>> {
        done(self.file(path).map(|file| Box::new(file) as _))
    }

    fn write<'a>(&'a self, path: &'a Path, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        let mut file = self.file(path).unwrap_or_default();
        file.last_modified = self.runtime.now();
        file.bytes.borrow_mut().truncate(at as usize);
        file.bytes.borrow_mut().extend_from_slice(bytes);
        self.insert(path, Some(file));
        done(())
    }

    fn append<'a>(&'a self, path: &'a Path, size: u64, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        match self.file(path).map_or(0, |file| file.info().size) == size {
            true => self.write(path, at, bytes),
            false => Box::pin(ready(Err(changed_meanwhile()))),
        }
    }

    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Task<'a, ()> {
        let entry = self.entries.borrow_mut().remove(from);
        let entry = entry.ok_or_else(|| Kind::NotFound.error(format!("{from} does not exist")));
        Box::pin(ready(entry.map(|entry| self.insert(to, entry))))
    }

    fn remove<'a>(&'a self, path: &'a Path, recursive: bool) -> Task<'a, bool> {
        let mut entries = self.entries.borrow_mut();
        if matches!(entries.get(path), Some(None)) {
            if !recursive && entries.keys().any(|other| below(path, other).is_some()) {
                return Box::pin(ready(
                    Err(Kind::Plain.error(format!("{path} is not empty"))),
                ));
            }
            entries.retain(|other, _| below(path, other).is_none());
        }
        done(entries.remove(path).is_some())
    }

    fn list<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Vec<DirEntry>>> {
        let entries = self.entries.borrow();
        let children = entries.iter().filter_map(|(other, entry)| {
            let name = below(path, other).filter(|name| !name.contains('/'))?;
            Some(DirEntry {
                name: name.to_owned(),
                is_directory: entry.is_none(),
            })
        });
        done((path.is_empty() || entries.contains_key(path)).then(|| children.collect()))
    }

    fn create_directory<'a>(&'a self, path: &'a Path) -> Task<'a, ()> {
        self.insert(path, None);
        done(())
    }
}
