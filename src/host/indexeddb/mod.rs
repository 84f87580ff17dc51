//! The IndexedDB back end, for where OPFS is missing or refused. It holds the same files.
//!
//! The key `[0, folder, name]` has a file's or folder's entry, and `[1, id, n]` the nth page of a
//! file. So an append rewrites one page at most, and a rename none.

mod database;

use std::{ops::Range, rc::Rc};

use js_sys::{Array, Uint8Array};
use serde::Serialize;
use wasm_bindgen::JsValue;
use web_sys::{IdbKeyRange, IdbObjectStore};

use database::{Database, Transaction};

use super::{
    locks::{check_locks, locks_of},
    runtime::runtime,
    value::{opaque, serialized, to_js},
};
use crate::{
    base::{
        error::{Error, Kind, Result},
        task::Task,
        value::Value,
    },
    files::{Backend, DirEntry, Engine, FileInfo, FileReader, Locks, Path, changed_meanwhile},
};

const PAGE_BYTES: u64 = 16 << 10;

#[derive(Clone)]
pub struct IndexedDb {
    app_id: Rc<str>,
    database: Rc<Database>,
}

#[derive(Clone, Serialize)]
struct Inode {
    name: String,
    /// Names its pages. A folder has none.
    id: Option<String>,
    size: u64,
    modified: f64,
}

struct PagedFile(IndexedDb, Inode);

fn key(parts: [Value; 3]) -> JsValue {
    to_js(&Value::Array(parts.into()))
}

fn split(path: &Path) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn entry_key(path: &Path) -> JsValue {
    let (folder, name) = split(path);
    key([0u64.into(), folder.into(), name.into()])
}

/// An array sorts after every string and number.
fn children(folder: &Path) -> Result<IdbKeyRange> {
    let bound = |last| key([0u64.into(), folder.into(), last]);
    Ok(IdbKeyRange::bound(
        &bound("".into()),
        &bound(Value::Array(Vec::new())),
    )?)
}

impl Inode {
    fn folder(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            id: None,
            size: 0,
            modified: 0.0,
        }
    }

    fn read(stored: JsValue) -> Result<Self> {
        let stored = opaque(stored);
        let text = |key| Ok::<_, Error>(stored.member(key)?.as_str().map(str::to_owned));
        let (Some(name), Some(size), Some(modified)) = (
            text("name")?,
            stored.member("size")?.count(),
            stored.member("modified")?.number(),
        ) else {
            return Err(Kind::Plain.error("an entry in IndexedDB is damaged"));
        };
        Ok(Self {
            name,
            id: text("id")?,
            size,
            modified,
        })
    }

    fn page(&self, number: u64) -> JsValue {
        key([
            1u64.into(),
            self.id.as_deref().unwrap_or_default().into(),
            number.into(),
        ])
    }

    fn pages(&self, first: u64, last: u64) -> Result<IdbKeyRange> {
        Ok(IdbKeyRange::bound(&self.page(first), &self.page(last))?)
    }

    fn delete_pages_from(&self, first: u64, store: &IdbObjectStore) -> Result<()> {
        store.delete(
            self.pages(first, first.max(self.size / PAGE_BYTES))?
                .as_ref(),
        )?;
        Ok(())
    }

    /// With the folders above it.
    fn put(&self, path: &Path, store: &IdbObjectStore) -> Result<()> {
        let (folder, name) = split(path);
        store.put_with_key(
            &serialized(&Self {
                name: name.to_owned(),
                ..self.clone()
            }),
            &entry_key(path),
        )?;
        match folder {
            "" => Ok(()),
            folder => Self::folder("").put(folder, store),
        }
    }
}

impl IndexedDb {
    pub fn new(app_id: Rc<str>) -> Self {
        Self {
            app_id,
            database: Rc::default(),
        }
    }

    /// A setting that is kept beside the files.
    pub async fn setting(&self, name: &str) -> Result<Option<String>> {
        Ok(self.get(&name.into(), false).await?.as_string())
    }

    pub async fn set_setting(&self, name: &str, value: &str) -> Result<()> {
        self.change(|store| Ok(store.put_with_key(&value.into(), &name.into()).map(drop)?))
            .await
    }

    async fn begin(&self, writes: bool) -> Result<Transaction> {
        let name = format!("chatkeep/{}", self.app_id);
        self.database.begin(&name, writes).await
    }

    async fn get(&self, key: &JsValue, all: bool) -> Result<JsValue> {
        let transaction = self.begin(false).await?;
        let request = if all {
            transaction.store.get_all_with_key(key)
        } else {
            transaction.store.get(key)
        }?;
        Ok(transaction.finish(&[request]).await?.get(0))
    }

    async fn change(&self, change: impl FnOnce(&IdbObjectStore) -> Result<()>) -> Result<()> {
        let transaction = self.begin(true).await?;
        check_locks()?;
        change(&transaction.store)?;
        transaction.finish(&[]).await.map(drop)
    }

    async fn entry(&self, path: &Path) -> Result<Option<Inode>> {
        Some(self.get(&entry_key(path), false).await?)
            .filter(JsValue::is_truthy)
            .map(Inode::read)
            .transpose()
    }

    async fn entries_in(&self, folder: &Path) -> Result<Vec<Inode>> {
        Array::from(&self.get(children(folder)?.as_ref(), true).await?)
            .iter()
            .map(Inode::read)
            .collect()
    }

    fn write_file<'a>(
        &'a self,
        path: &'a Path,
        size: Option<u64>,
        at: u64,
        bytes: &'a [u8],
    ) -> Task<'a, ()> {
        Box::pin(async move {
            let runtime = runtime();
            let new_id = || {
                Some(format!(
                    "{}-{}-{}",
                    runtime.random(),
                    runtime.random(),
                    runtime.random()
                ))
            };
            let old = self.entry(path).await?.unwrap_or_else(|| Inode {
                id: new_id(),
                ..Inode::folder("")
            });
            if old.id.is_none() || old.size < at || size.is_some_and(|size| size != old.size) {
                return Err(changed_meanwhile());
            }
            let first = at / PAGE_BYTES;
            let mut start = self.read(&old, first * PAGE_BYTES..at).await?;
            let (filling, rest) =
                bytes.split_at(bytes.len().min(PAGE_BYTES as usize - start.len()));
            start.extend_from_slice(filling);
            self.change(|store| {
                old.delete_pages_from(first, store)?;
                for (number, page) in (first..).zip(
                    [&start[..]]
                        .into_iter()
                        .chain(rest.chunks(PAGE_BYTES as usize)),
                ) {
                    store.put_with_key(&Uint8Array::from(page), &old.page(number))?;
                }
                Inode {
                    size: at + bytes.len() as u64,
                    modified: runtime.now(),
                    ..old.clone()
                }
                .put(path, store)
            })
            .await
        })
    }

    async fn read(&self, file: &Inode, range: Range<u64>) -> Result<Vec<u8>> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        let pages = file.pages(range.start / PAGE_BYTES, (range.end - 1) / PAGE_BYTES)?;
        let pages = Array::from(&self.get(&pages, true).await?);
        let bytes = pages
            .iter()
            .map(|page| Uint8Array::from(page).to_vec())
            .collect::<Vec<_>>()
            .concat();
        let start = (range.start % PAGE_BYTES) as usize;
        let wanted = bytes.get(start..start + (range.end - range.start) as usize);
        wanted
            .map(<[u8]>::to_vec)
            .ok_or_else(|| Kind::Plain.error("a part of the file is missing from IndexedDB"))
    }
}

impl FileReader for PagedFile {
    fn info(&self) -> FileInfo {
        FileInfo {
            last_modified: self.1.modified,
            size: self.1.size,
            media_type: String::new(),
        }
    }

    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>> {
        Box::pin(self.0.read(&self.1, range))
    }
}

impl Backend for IndexedDb {
    fn locks(&self) -> Rc<dyn Locks> {
        locks_of(&Engine::IndexedDb.scope(&self.app_id), None)
    }

    fn open<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Box<dyn FileReader>>> {
        Box::pin(async {
            let file = self.entry(path).await?.filter(|entry| entry.id.is_some());
            Ok(file.map(|file| Box::new(PagedFile(self.clone(), file)) as _))
        })
    }

    fn write<'a>(&'a self, path: &'a Path, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        self.write_file(path, None, at, bytes)
    }

    fn append<'a>(&'a self, path: &'a Path, size: u64, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        self.write_file(path, Some(size), at, bytes)
    }

    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Task<'a, ()> {
        Box::pin(async move {
            let moved = self
                .entry(from)
                .await?
                .ok_or_else(|| Kind::NotFound.error(format!("{from} does not exist")))?;
            let replaced = self.entry(to).await?;
            self.change(|store| {
                replaced
                    .iter()
                    .try_for_each(|old| old.delete_pages_from(0, store))?;
                store.delete(&entry_key(from))?;
                moved.put(to, store)
            })
            .await
        })
    }

    fn remove<'a>(&'a self, path: &'a Path, recursive: bool) -> Task<'a, bool> {
        Box::pin(async move {
            let Some(entry) = self.entry(path).await? else {
                return Ok(false);
            };
            let inside = if entry.id.is_none() {
                self.entries_in(path).await?
            } else {
                Vec::new()
            };
            if !recursive && !inside.is_empty() {
                return Err(Kind::Plain.error(format!("{path} is not empty")));
            }
            for child in inside {
                self.remove(&format!("{path}/{}", child.name), true).await?;
            }
            self.change(|store| {
                store.delete(&entry_key(path))?;
                entry.delete_pages_from(0, store)
            })
            .await?;
            // No lock covers a folder, so another tab may have just put a file in it.
            if entry.id.is_none() && !self.entries_in(path).await?.is_empty() {
                self.create_directory(path).await?;
            }
            Ok(true)
        })
    }

    fn list<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Vec<DirEntry>>> {
        Box::pin(async move {
            let entries = self.entries_in(path).await?;
            if entries.is_empty() && self.entry(path).await?.is_none() {
                return Ok(None);
            }
            let listed = |entry: Inode| DirEntry {
                is_directory: entry.id.is_none(),
                name: entry.name,
            };
            Ok(Some(entries.into_iter().map(listed).collect()))
        })
    }

    fn create_directory<'a>(&'a self, path: &'a Path) -> Task<'a, ()> {
        Box::pin(self.change(move |store| Inode::folder("").put(path, store)))
    }
}
