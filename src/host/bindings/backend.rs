//! A back end, lent to another wasm instance. src/host/lent_backend.rs is the other end.

use std::rc::Rc;

use js_sys::{Promise, Uint8Array};
use wasm_bindgen::prelude::*;

use super::{holdings::Holdings, promise};
use crate::{
    base::{
        error::{Kind, Result},
        value::{Record, Value},
    },
    files::{Backend, DirEntry, FileReader},
    host::value::opaque,
};

#[wasm_bindgen]
pub struct BackendHandle(Rc<dyn Backend>, Rc<Holdings>);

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
    pub fn open(&self, path: String) -> Promise {
        self.run(async move |backend, holdings| {
            let file = backend.open(&path).await?;
            Ok(file.map(|file| {
                let info = file.info();
                Record::new()
                    .with("size", info.size)
                    .with("lastModified", info.last_modified)
                    .with("number", holdings.keep(file))
            }))
        })
    }

    pub fn read(&self, number: u32, start: f64, end: f64) -> Promise {
        self.run(async move |_, holdings| {
            let file = holdings
                .get::<Box<dyn FileReader>>(number)
                .ok_or_else(|| Kind::Plain.error("the file is not open"))?;
            Ok(opaque(
                Uint8Array::from(file.read(start as u64..end as u64).await?.as_slice()).into(),
            ))
        })
    }

    pub fn release(&self, number: u32) {
        self.1.release(number);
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
            let describe = |entry: DirEntry| {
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

    #[wasm_bindgen(js_name = createDirectory)]
    pub fn create_directory(&self, path: String) -> Promise {
        self.run(async move |backend, _| backend.create_directory(&path).await)
    }
}
