//! A back end outside this wasm instance: the app's own, a sealed one, or the one below that.
//! src/js/storage/custom.ts has the methods.

use std::{cell::OnceCell, ops::Range, rc::Rc};

use js_sys::Uint8Array;
use wasm_bindgen::JsCast;

use super::{
    lent_locks::Loan,
    locks::check_locks,
    value::{opaque, settled, to_js},
};
use crate::{
    base::{error::Result, task::Task, value::Value},
    files::{Backend, DirEntry, FileInfo, FileReader, Locks, Path},
};

/// A file of up to this size is read once, whatever parts are asked for. Each read is a round trip, whose cost
/// hardly depends on its size.
const SMALL_FILE_BYTES: u64 = 32 << 10;

pub struct LentBackend {
    /// A function that takes `(method, ...arguments)`.
    pub lender: Value,
    pub locks: Rc<dyn Locks>,
}

struct LentFile {
    loan: Loan,
    info: FileInfo,
    whole: OnceCell<Vec<u8>>,
}

impl LentBackend {
    async fn ask(&self, arguments: &[Value]) -> Result<Value> {
        Ok(self
            .lender
            .call(&Value::Undefined, arguments)
            .await?
            .snapshot()?)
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

impl LentFile {
    /// The read begins now, so that it overlaps whatever the caller does before it waits.
    fn fetch(&self, range: Range<u64>) -> Task<'static, Vec<u8>> {
        let arguments = [
            "read".into(),
            self.loan.number.clone(),
            range.start.into(),
            range.end.into(),
        ];
        let reading = self
            .loan
            .lender
            .call_now(&Value::Undefined, &arguments)
            .map(|asked| settled(&to_js(&asked)));
        Box::pin(async { Ok(reading?.await?.unchecked_into::<Uint8Array>().to_vec()) })
    }
}

impl FileReader for LentFile {
    fn info(&self) -> FileInfo {
        self.info.clone()
    }

    fn read(&self, range: Range<u64>) -> Task<'_, Vec<u8>> {
        if self.info.size > SMALL_FILE_BYTES {
            return self.fetch(range);
        }
        Box::pin(async move {
            let whole = match self.whole.get() {
                Some(whole) => whole,
                None => {
                    let bytes = self.fetch(0..self.info.size).await?;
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

impl Backend for LentBackend {
    fn locks(&self) -> Rc<dyn Locks> {
        self.locks.clone()
    }

    fn open<'a>(&'a self, path: &'a Path) -> Task<'a, Option<Box<dyn FileReader>>> {
        Box::pin(async move {
            let file = self.ask(&["open".into(), path.into()]).await?;
            let opened = || LentFile {
                loan: Loan {
                    lender: self.lender.clone(),
                    number: file.field("number").clone(),
                },
                info: FileInfo {
                    last_modified: file.field("lastModified").number().unwrap_or_default(),
                    size: file.field("size").count().unwrap_or_default(),
                    media_type: String::new(),
                },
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
            // A folder may have more entries than one value may have parts, so they are read one by one.
            let Some(entries) = self
                .lender
                .call(&Value::Undefined, &["list".into(), path.into()])
                .await?
                .into_array()?
            else {
                return Ok(None);
            };
            let read = |entry: &Value| {
                Ok(DirEntry {
                    name: entry
                        .member("name")?
                        .as_str()
                        .unwrap_or_default()
                        .to_owned(),
                    is_directory: entry.member("isDirectory")?.is_true(),
                })
            };
            entries.iter().map(read).collect::<Result<_>>().map(Some)
        })
    }

    fn create_directory<'a>(&'a self, path: &'a Path) -> Task<'a, ()> {
        self.change(vec!["createDirectory".into(), path.into()])
    }
}
