//! A store's back end, lent to another wasm instance. src/host/remote.rs is the other end.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use js_sys::{Promise, Uint8Array};
use wasm_bindgen::prelude::*;

use super::promise;
use crate::{
    base::{
        error::{Kind, Result},
        value::{Record, Value},
    },
    host::value::opaque,
    store::{Backend, FileInfo, FileReader, Guard},
};

enum Held {
    Lock(#[expect(dead_code, reason = "held for its drop")] Guard),
    File(Rc<dyn FileReader>),
}

#[derive(Default)]
struct Holdings {
    issued: Cell<u32>,
    held: RefCell<HashMap<u32, Held>>,
}

/// Freeing it lets go of every lock that it took.
#[wasm_bindgen]
pub struct BackendHandle(Rc<dyn Backend>, Rc<Holdings>);

fn described(info: &FileInfo) -> Record {
    Record::new()
        .with("size", info.size)
        .with("lastModified", info.last_modified)
}

impl Holdings {
    fn keep(&self, held: Held) -> u64 {
        self.issued.set(self.issued.get().wrapping_add(1));
        self.held.borrow_mut().insert(self.issued.get(), held);
        self.issued.get().into()
    }
}

impl BackendHandle {
    pub(super) fn of(backend: Rc<dyn Backend>) -> Self {
        Self(backend, Rc::default())
    }

    fn run<T: Into<Value>>(
        &self,
        work: impl AsyncFnOnce(&dyn Backend, &Holdings) -> Result<T> + 'static,
    ) -> Promise {
        let (backend, holdings) = (self.0.clone(), self.1.clone());
        promise(async move { work(backend.as_ref(), &holdings).await })
    }
}

#[wasm_bindgen]
impl BackendHandle {
    /// Lends the locks of `scope`, and no files.
    #[cfg(feature = "engine")]
    #[wasm_bindgen(js_name = ofLocks)]
    pub fn of_locks(scope: String) -> Self {
        use crate::host::{locks::WebLocks, remote::LentBackend};
        Self::of(Rc::new(LentBackend::with_locks(
            Value::Undefined,
            String::new(),
            Rc::new(WebLocks(scope)),
        )))
    }

    pub fn lock(&self, name: String, waits: bool) -> Promise {
        self.run(async move |backend, holdings| {
            let lock = if waits {
                Some(backend.lock(&name).await?)
            } else {
                backend.try_lock(&name).await?
            };
            Ok(lock.map(|lock| holdings.keep(Held::Lock(lock))))
        })
    }

    pub fn open(&self, path: String) -> Promise {
        self.run(async move |backend, holdings| {
            let file = backend.open(&path).await?;
            Ok(file.map(|file| {
                described(&file.info()).with("number", holdings.keep(Held::File(file.into())))
            }))
        })
    }

    pub fn read(&self, number: u32, start: f64, end: f64) -> Promise {
        self.run(async move |_, holdings| {
            let file = match holdings.held.borrow().get(&number) {
                Some(Held::File(file)) => file.clone(),
                _ => return Err(Kind::Plain.error("the file is not open")),
            };
            Ok(opaque(
                Uint8Array::from(file.read(start as u64..end as u64).await?.as_slice()).into(),
            ))
        })
    }

    pub fn release(&self, number: u32) {
        let released = self.1.held.borrow_mut().remove(&number);
        drop(released);
    }

    pub fn write(&self, path: String, at: f64, bytes: Vec<u8>, size: Option<f64>) -> Promise {
        self.run(async move |backend, _| {
            let writing = match size {
                Some(size) => backend.append(&path, size as u64, at as u64, &bytes),
                None => backend.write(&path, at as u64, &bytes),
            };
            writing.await
        })
    }

    pub fn rename(&self, from: String, to: String) -> Promise {
        self.run(async move |backend, _| backend.rename(&from, &to).await)
    }

    pub fn remove(&self, path: String, recursive: bool) -> Promise {
        self.run(async move |backend, _| backend.remove(&path, recursive).await)
    }

    pub fn list(&self, path: String) -> Promise {
        self.run(async move |backend, _| {
            let describe = |entry: crate::store::DirEntry| {
                Record::new()
                    .with("name", entry.name.as_str())
                    .with("isDirectory", entry.is_directory)
            };
            Ok(backend
                .list(&path)
                .await?
                .map(|entries| entries.into_iter().map(describe).collect::<Vec<_>>()))
        })
    }

    #[wasm_bindgen(js_name = fileInfos)]
    pub fn file_infos(&self, path: String) -> Promise {
        self.run(async move |backend, _| {
            let files = backend.file_infos(&path).await?;
            Ok(files
                .iter()
                .map(|(name, info)| described(info).with("name", name.as_str()))
                .collect::<Vec<_>>())
        })
    }

    #[wasm_bindgen(js_name = createDirectory)]
    pub fn create_directory(&self, path: String) -> Promise {
        self.run(async move |backend, _| backend.create_directory(&path).await)
    }
}
