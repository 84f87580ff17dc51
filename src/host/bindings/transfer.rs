//! Forks, exports and imports: the exports of the transfer wasm.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use js_sys::{Function, Promise, Uint8Array};
use wasm_bindgen::prelude::*;

use super::{arg, promise, string};
use crate::{
    base::{
        Bytes,
        error::{Kind, Result},
        task::Task,
        value::{Record, Value},
    },
    host::{
        channel::lent_store,
        runtime::runtime,
        value::{opaque, to_js},
    },
    import::{ExportFile, ExportFiles, Import},
    library::{BackupFiles, Library, MANIFEST, Restore, manifest_of},
};

fn bytes(bytes: &[u8]) -> Value {
    opaque(Uint8Array::from(bytes).into())
}

/// A function that resolves the bytes of a file in a zip, why they cannot be had, or nothing if it is not there.
struct ZipFiles(Value);

impl ZipFiles {
    async fn find(&self, name: &str) -> Result<ExportFile> {
        let found = self
            .0
            .call(&Value::Undefined, &["file".into(), name.into()])
            .await?;
        Ok(
            match (found.as_str(), to_js(&found).dyn_into::<Uint8Array>()) {
                (Some(cause), _) => ExportFile::Unusable(cause.to_owned()),
                (_, Ok(bytes)) => ExportFile::Found(Rc::new(bytes)),
                _ => ExportFile::Missing,
            },
        )
    }
}

impl ExportFiles for ZipFiles {
    fn read<'a>(&'a self, start: &'a str) -> Task<'a, ExportFile> {
        Box::pin(self.find(start))
    }
}

impl BackupFiles for ZipFiles {
    fn read<'a>(&'a self, path: &'a str) -> Task<'a, Option<Bytes>> {
        Box::pin(async {
            match self.find(path).await? {
                ExportFile::Found(content) => Ok(Some(Bytes(content))),
                ExportFile::Unusable(cause) => Err(Kind::WrongFormat.error(cause)),
                ExportFile::Missing => Ok(None),
            }
        })
    }
}

enum Reading {
    Import(Box<Import>),
    Restore(Box<Restore>),
}

struct Job {
    library: Rc<Library>,
    files: Rc<ZipFiles>,
    /// The import under way, which is taken out of the cell while a call works on it.
    reading: Cell<Option<Reading>>,
    /// The manifest's entries for the chats that have been backed up, by their numbers.
    entries: RefCell<Vec<Option<Rc<str>>>>,
}

/// One fork, export or import. Await each call of an import or a restore before the next.
#[wasm_bindgen]
pub struct TransferCore(Rc<Job>);

impl TransferCore {
    fn run<T: Into<Value>>(&self, work: impl AsyncFnOnce(&Job) -> Result<T> + 'static) -> Promise {
        let job = self.0.clone();
        promise(async move { work(&job).await })
    }

    fn import(
        &self,
        work: impl AsyncFnOnce(&mut Import) -> Result<Vec<Record>> + 'static,
    ) -> Promise {
        self.run(async move |job| {
            let mut import = match job.reading.take() {
                Some(Reading::Import(import)) => import,
                _ => Box::new(Import::new(job.library.clone(), job.files.clone())),
            };
            let outcomes = work(&mut import).await;
            job.reading.set(Some(Reading::Import(import)));
            outcomes
        })
    }
}

#[wasm_bindgen]
impl TransferCore {
    /// See [`lent_store`] and [`ZipFiles`].
    #[wasm_bindgen(constructor)]
    pub fn new(call: Function, locks: Function, files: Function) -> Self {
        Self(Rc::new(Job {
            library: Library::new(lent_store(call, locks), runtime()),
            files: Rc::new(ZipFiles(opaque(files.into()))),
            reading: Cell::default(),
            entries: RefCell::default(),
        }))
    }

    pub fn fork(&self, name: JsValue, options: JsValue) -> Result<Promise> {
        let (name, options) = (string(name, "a name")?, arg(options)?);
        Ok(self.run(async move |job| job.library.fork(&name, options).await))
    }

    /// Resolves the names of all chats, newest first.
    pub fn names(&self) -> Promise {
        self.run(async |job| job.library.all_names().await)
    }

    pub fn markdown(&self, name: String) -> Promise {
        self.run(async move |job| Ok(bytes(job.library.markdown(&name).await?.as_bytes())))
    }

    /// Resolves `{ path, bytes, attachments }`, or null if the chat is not there or has more than `most` bytes.
    /// The chat's `number` is its place in the manifest. Only the last call with each number counts.
    #[wasm_bindgen(js_name = backUp)]
    pub fn back_up(&self, name: String, number: usize, most: f64) -> Promise {
        self.run(async move |job| {
            let chat = job
                .library
                .back_up(&name, number as u64 + 1, most as u64)
                .await?;
            let mut entries = job.entries.borrow_mut();
            let count = entries.len().max(number + 1);
            entries.resize(count, None);
            entries.splice(
                number..=number,
                [chat.as_ref().map(|chat| chat.entry.as_str().into())],
            );
            Ok(chat.map(|chat| {
                let attachments = chat.attachments.iter().map(|(id, path)| {
                    Record::new()
                        .with("id", id.clone())
                        .with("path", path.as_str())
                });
                Record::new()
                    .with("path", chat.path.as_str())
                    .with("bytes", bytes(&chat.bytes))
                    .with("attachments", attachments.collect::<Vec<_>>())
            }))
        })
    }

    /// Resolves `{ path, bytes }`, for the chats that were backed up.
    pub fn manifest(&self) -> Promise {
        self.run(async |job| {
            let entries: Vec<_> = job.entries.take().into_iter().flatten().collect();
            Ok(Record::new()
                .with("path", MANIFEST)
                .with("bytes", bytes(&manifest_of(&entries)?)))
        })
    }

    /// Resolves the path of the manifest in a backup.
    #[wasm_bindgen(js_name = manifestPath)]
    pub fn manifest_path(&self) -> String {
        MANIFEST.to_owned()
    }

    /// Imports the next piece of another app's file, and resolves the outcomes that have become certain.
    pub fn feed(&self, bytes: Vec<u8>) -> Promise {
        self.import(async move |import| import.feed(&bytes).await)
    }

    /// Without `is_whole`, the rest of the file is given up.
    #[wasm_bindgen(js_name = endFile)]
    pub fn end_file(&self, is_whole: bool) -> Promise {
        self.import(async move |import| {
            match is_whole {
                true => import.end_file().await?,
                false => import.leave_file(),
            }
            Ok(Vec::new())
        })
    }

    /// Stores what is left of all files, and resolves the rest of the outcomes.
    pub fn finish(&self) -> Promise {
        self.import(async |import| import.finish().await)
    }

    /// Restores the next chat of a backup. Resolves `{ outcomes, isDone }`.
    pub fn restore(&self) -> Promise {
        self.run(async |job| {
            let mut restore = match job.reading.take() {
                Some(Reading::Restore(restore)) => restore,
                _ => Box::new(Restore::start(job.library.clone(), job.files.clone()).await?),
            };
            let step = restore.step().await;
            job.reading.set(Some(Reading::Restore(restore)));
            step.map(|(outcomes, is_done)| {
                Record::new()
                    .with("outcomes", outcomes)
                    .with("isDone", is_done)
            })
        })
    }

    /// Gives up the file that is being read, and resolves once nothing is being written.
    pub fn stop(&self) -> Promise {
        self.run(async |job| match job.reading.take() {
            Some(Reading::Import(mut import)) => import.stop().await,
            Some(Reading::Restore(mut restore)) => restore.stop().await,
            None => Ok(()),
        })
    }
}
