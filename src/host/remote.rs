//! The back end of a `DBOPFS` in the page, reached from the library's own wasm and thread.

use std::ops::Range;

use js_sys::Uint8Array;
use wasm_bindgen::JsCast;

use super::value::{opaque, to_js};
use crate::{
    base::{error::Result, task::Task, value::Value},
    store::{Backend, DirEntry, FileInfo, FileReader, Guard, Locks, Path},
};

/// Holds `(method, ...arguments)`, which calls a method of the page's `BackendHandle`.
#[derive(Clone)]
pub struct Remote(pub Value);

/// A lock or an open file that the page keeps under a number until this is dropped.
struct Held(Remote, Value);

struct RemoteFile {
    held: Held,
    info: FileInfo,
}

impl Drop for Held {
    fn drop(&mut self) {
        drop(
            self.0
                .0
                .call_now(&Value::Undefined, &["release".into(), self.1.clone()]),
        );
    }
}

fn info_of(described: &Value) -> FileInfo {
    FileInfo {
        last_modified: described.field("lastModified").number().unwrap_or_default(),
        size: described.field("size").count().unwrap_or_default(),
        media_type: String::new(),
    }
}

impl Remote {
    async fn ask(&self, arguments: &[Value]) -> Result<Value> {
        Ok(self
            .0
            .call(&Value::Undefined, arguments)
            .await?
            .snapshot()?)
    }

    /// The library never gives up a wait, so a lock that is granted always has an owner to release it.
    fn take(&self, name: &str, waits: bool) -> Task<'static, Option<Guard>> {
        let (remote, name) = (self.clone(), Value::from(name));
        Box::pin(async move {
            let number = remote.ask(&["lock".into(), name, waits.into()]).await?;
            Ok((!number.is_nullish()).then(|| Box::new(Held(remote, number)) as Guard))
        })
    }
}

impl FileReader for RemoteFile {
    fn info(&self) -> FileInfo {
        self.info.clone()
    }

    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>> {
        Box::pin(async move {
            let Held(remote, number) = &self.held;
            let bytes = remote
                .ask(&[
                    "read".into(),
                    number.clone(),
                    range.start.into(),
                    range.end.into(),
                ])
                .await?;
            Ok(to_js(&bytes).unchecked_into::<Uint8Array>().to_vec())
        })
    }
}

impl Locks for Remote {
    fn lock(&self, name: &str) -> Task<'static, Guard> {
        let lock = self.take(name, true);
        Box::pin(async { Ok(Box::new(lock.await?) as Guard) })
    }

    fn try_lock(&self, name: &str) -> Task<'static, Option<Guard>> {
        self.take(name, false)
    }
}

impl Backend for Remote {
    /// The page puts its own scope in front.
    fn scope(&self) -> String {
        String::new()
    }

    fn open<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Box<dyn FileReader>>> {
        Box::pin(async move {
            let file = self.ask(&["open".into(), path.into()]).await?;
            let opened = || RemoteFile {
                held: Held(self.clone(), file.field("number").clone()),
                info: info_of(&file),
            };
            Ok((!file.is_nullish()).then(|| Box::new(opened()) as _))
        })
    }

    fn write<'a>(&'a self, path: &'a Path, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        Box::pin(async move {
            self.ask(&[
                "write".into(),
                path.into(),
                at.into(),
                opaque(Uint8Array::from(bytes).into()),
            ])
            .await
            .map(drop)
        })
    }

    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Task<'a, ()> {
        Box::pin(async move {
            self.ask(&["rename".into(), from.into(), to.into()])
                .await
                .map(drop)
        })
    }

    fn remove<'a>(&'a self, path: &'a Path, recursive: bool) -> Task<'a, bool> {
        Box::pin(async move {
            Ok(self
                .ask(&["remove".into(), path.into(), recursive.into()])
                .await?
                .is_true())
        })
    }

    fn list<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Vec<DirEntry>>> {
        Box::pin(async move {
            let entries = self.ask(&["list".into(), path.into()]).await?;
            let read = |entry: &Value| DirEntry {
                name: entry.field("name").as_str().unwrap_or_default().to_owned(),
                is_directory: entry.field("isDirectory").is_true(),
            };
            Ok((!entries.is_nullish()).then(|| entries.items().iter().map(read).collect()))
        })
    }

    fn file_infos<'a>(&'a self, path: &'a Path) -> Task<'a, Vec<(String, FileInfo)>> {
        Box::pin(async move {
            let read = |file: &Value| {
                (
                    file.field("name").as_str().unwrap_or_default().to_owned(),
                    info_of(file),
                )
            };
            Ok(self
                .ask(&["fileInfos".into(), path.into()])
                .await?
                .items()
                .iter()
                .map(read)
                .collect())
        })
    }

    fn create_directory<'a>(&'a self, path: &'a Path) -> Task<'a, ()> {
        Box::pin(async move {
            self.ask(&["createDirectory".into(), path.into()])
                .await
                .map(drop)
        })
    }
}
