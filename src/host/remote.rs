//! A back end that lives outside this wasm instance: a `DBOPFS`'s, a sealed one, or the app's own.
//! src/js/storage/lent.ts has the methods.

use std::{cell::OnceCell, ops::Range, rc::Rc};

use js_sys::Uint8Array;
use wasm_bindgen::JsCast;

use super::{
    locks::check_locks,
    value::{opaque, settled, to_js},
};
use crate::{
    base::{
        error::Result,
        task::{Latch, Task},
        value::Value,
    },
    store::{Backend, DirEntry, FileInfo, FileReader, Guard, Locks, Path},
};

/// Such a file is read once, whatever parts are asked for: each read is a round trip, whose cost hardly depends on its size.
const SMALL_FILE_BYTES: u64 = 32 << 10;

/// Holds `(method, ...arguments)`.
#[derive(Clone)]
struct Lender(Value);

pub struct LentBackend {
    lent: Lender,
    scope: String,
    locks: Rc<dyn Locks>,
}

/// A lock or an open file that the lender keeps under a number until this is dropped.
struct Loan(Lender, Value);

struct RemoteFile {
    held: Loan,
    info: FileInfo,
    whole: OnceCell<Vec<u8>>,
}

impl Drop for Loan {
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

impl LentBackend {
    /// With the lender's locks. The lender puts its own scope in front of a change's.
    pub fn new(call: Value) -> Self {
        Self::with_locks(call.clone(), String::new(), Rc::new(Lender(call)))
    }

    pub fn with_locks(call: Value, scope: String, locks: Rc<dyn Locks>) -> Self {
        Self {
            lent: Lender(call),
            scope,
            locks,
        }
    }

    fn ask<'a>(&'a self, arguments: &'a [Value]) -> Task<'a, Value> {
        Box::pin(self.lent.ask(arguments))
    }

    fn change(&self, arguments: Vec<Value>) -> Task<'_, ()> {
        Box::pin(async move {
            check_locks()?;
            self.ask(&arguments).await.map(drop)
        })
    }

    fn write_file(&self, path: &Path, size: Option<u64>, at: u64, bytes: &[u8]) -> Task<'_, ()> {
        let bytes = opaque(Uint8Array::from(bytes).into());
        self.change(vec![
            "write".into(),
            path.into(),
            at.into(),
            bytes,
            size.into(),
        ])
    }
}

impl Lender {
    async fn ask(&self, arguments: &[Value]) -> Result<Value> {
        Ok(self
            .0
            .call(&Value::Undefined, arguments)
            .await?
            .snapshot()?)
    }

    /// In a task of its own, so that a lock which is granted after its wait was given up is let go.
    fn take(&self, name: &str, waits: bool) -> Task<'static, Option<Guard>> {
        let (lent, (latch, outcome)) = (self.clone(), Latch::new());
        let asked = self.0.call_now(
            &Value::Undefined,
            &["lock".into(), name.into(), waits.into()],
        );
        wasm_bindgen_futures::spawn_local(async move {
            let granted = async {
                let number = settled(&to_js(&asked?)).await?.as_f64();
                Ok(number.map(|number| Box::new(Loan(lent, number.into())) as Guard))
            };
            latch.settle(granted.await);
        });
        outcome
    }
}

impl FileReader for RemoteFile {
    fn info(&self) -> FileInfo {
        self.info.clone()
    }

    /// A sealed file's read is several waits in a row.
    fn reads_ahead(&self) -> usize {
        3
    }

    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>> {
        if self.info.size > SMALL_FILE_BYTES {
            return self.held.read(range);
        }
        Box::pin(async move {
            let whole = match self.whole.get() {
                Some(whole) => whole,
                None => {
                    let bytes = self.held.read(0..self.info.size).await?;
                    self.whole.get_or_init(|| bytes)
                }
            };
            let end = whole.len().min(range.end as usize);
            Ok(whole
                .get(range.start as usize..end)
                .unwrap_or_default()
                .to_vec())
        })
    }
}

impl Loan {
    /// Begun now, so that it overlaps whatever the caller does before it waits.
    fn read(&self, range: Range<u64>) -> Task<'static, Vec<u8>> {
        let arguments = [
            "read".into(),
            self.1.clone(),
            range.start.into(),
            range.end.into(),
        ];
        let reading = self
            .0
            .0
            .call_now(&Value::Undefined, &arguments)
            .map(|asked| settled(&to_js(&asked)));
        Box::pin(async { Ok(reading?.await?.unchecked_into::<Uint8Array>().to_vec()) })
    }
}

impl Locks for LentBackend {
    fn lock(&self, name: &str) -> Task<'static, Guard> {
        self.locks.lock(name)
    }

    fn try_lock(&self, name: &str) -> Task<'static, Option<Guard>> {
        self.locks.try_lock(name)
    }
}

impl Locks for Lender {
    fn lock(&self, name: &str) -> Task<'static, Guard> {
        let lock = self.take(name, true);
        Box::pin(async { Ok(Box::new(lock.await?) as Guard) })
    }

    fn try_lock(&self, name: &str) -> Task<'static, Option<Guard>> {
        self.take(name, false)
    }
}

impl Backend for LentBackend {
    fn scope(&self) -> String {
        self.scope.clone()
    }

    fn open<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Box<dyn FileReader>>> {
        Box::pin(async move {
            let file = self.ask(&["open".into(), path.into()]).await?;
            let opened = || RemoteFile {
                held: Loan(self.lent.clone(), file.field("number").clone()),
                info: info_of(&file),
                whole: OnceCell::new(),
            };
            Ok((!file.is_nullish()).then(|| Box::new(opened()) as _))
        })
    }

    fn write<'a>(&'a self, path: &'a Path, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        self.write_file(path, None, at, bytes)
    }

    fn append<'a>(&'a self, path: &'a Path, size: u64, at: u64, bytes: &'a [u8]) -> Task<'a, ()> {
        self.write_file(path, Some(size), at, bytes)
    }

    fn rename<'a>(&'a self, from: &'a Path, to: &'a Path) -> Task<'a, ()> {
        self.change(vec!["rename".into(), from.into(), to.into()])
    }

    fn remove<'a>(&'a self, path: &'a Path, recursive: bool) -> Task<'a, bool> {
        Box::pin(async move {
            check_locks()?;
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
        self.change(vec!["createDirectory".into(), path.into()])
    }
}
