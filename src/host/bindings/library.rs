//! `ChatLibrary`: the exports of the second wasm file.

use std::{cell::Cell, rc::Rc};

use crate::{
    base::{
        error::{Kind, Result},
        task::Task,
        value::{Record, Value},
    },
    host::{lent_library::lent_library, value::opaque},
    library::{ExportFile, ExportFiles, Import, Library},
};
use js_sys::{Function, Promise, Uint8Array};
use wasm_bindgen::prelude::*;

use super::{arg, attachment, promise};

fn bytes(bytes: &[u8]) -> Value {
    opaque(Uint8Array::from(bytes).into())
}

fn string(value: JsValue, what: &str) -> Result<Rc<str>> {
    arg(value)?
        .as_str()
        .map(Rc::from)
        .ok_or_else(|| Kind::BadInput.error(format!("{what} must be a string")))
}

#[wasm_bindgen]
pub struct LibraryCore(Rc<Library>);

impl LibraryCore {
    fn on_chat<T: Into<Value>>(
        &self,
        name: JsValue,
        work: impl AsyncFnOnce(&Rc<Library>, &str) -> Result<T> + 'static,
    ) -> Result<Promise> {
        let (library, name) = (self.0.clone(), string(name, "a name")?);
        Ok(promise(async move { work(&library, &name).await }))
    }
}

#[wasm_bindgen]
impl LibraryCore {
    /// See [`lent_library`].
    #[wasm_bindgen(constructor)]
    pub fn new(backend: Function, publish: Function) -> Self {
        Self(lent_library(backend, publish))
    }

    #[wasm_bindgen(js_name = noteChange)]
    pub fn note_change(&self, chat: Option<String>) {
        self.0.note_change(chat.as_deref());
    }

    pub fn list(&self) -> Promise {
        let library = self.0.clone();
        promise(async move { library.list().await })
    }

    pub fn read(&self, name: JsValue, options: JsValue) -> Result<Promise> {
        self.on_chat(name, async |library, name| {
            library.read(name, arg(options)?).await
        })
    }

    pub fn search(&self, query: JsValue, options: JsValue) -> Result<Promise> {
        let (library, query) = (self.0.clone(), string(query, "a query")?);
        Ok(promise(async move {
            library.search(&query, arg(options)?).await
        }))
    }

    #[wasm_bindgen(js_name = setTitle)]
    pub fn set_title(&self, name: JsValue, title: JsValue) -> Result<Promise> {
        self.on_chat(name, async |library, name| {
            library.set_title(name, &string(title, "a title")?).await
        })
    }

    pub fn update(&self, name: JsValue, changes: JsValue) -> Result<Promise> {
        self.on_chat(name, async |library, name| {
            library.update(name, arg(changes)?).await
        })
    }

    pub fn fork(&self, name: JsValue, options: JsValue) -> Result<Promise> {
        self.on_chat(name, async |library, name| {
            library.fork(name, arg(options)?).await
        })
    }

    pub fn delete(&self, name: JsValue) -> Result<Promise> {
        self.on_chat(name, async |library, name| library.delete(name).await)
    }

    /// Resolves `{ bytes, type }` or null.
    pub fn attachment(&self, id: JsValue) -> Result<Promise> {
        self.on_chat(id, async |library, id| {
            Ok(library.attachment(id).await?.as_deref().map(attachment))
        })
    }

    pub fn markdown(&self, name: JsValue) -> Result<Promise> {
        self.on_chat(name, async |library, name| {
            Ok(bytes(library.markdown(name).await?.as_bytes()))
        })
    }

    /// Resolves `{ entry, bytes }`, or null if the chat is not there.
    #[wasm_bindgen(js_name = backUp)]
    pub fn back_up(&self, name: JsValue) -> Result<Promise> {
        self.on_chat(name, async |library, name| {
            let chat = library.back_up(name).await?;
            Ok(chat.map(|(entry, file)| {
                Record::new()
                    .with("entry", entry)
                    .with("bytes", bytes(&file))
            }))
        })
    }

    /// Resolves the chat's name, or null if it is there already. `read_attachment` resolves one's bytes, or
    /// nothing if the backup lacks it.
    pub fn restore(
        &self,
        entry: JsValue,
        file: Vec<u8>,
        read_attachment: Function,
    ) -> Result<Promise> {
        let (library, entry, read_attachment) = (
            self.0.clone(),
            arg(entry)?.snapshot()?,
            opaque(read_attachment.into()),
        );
        Ok(promise(async move {
            let read = async |id: &str| {
                let content = crate::host::value::to_js(
                    &read_attachment
                        .call(&Value::Undefined, &[id.into()])
                        .await?,
                );
                Ok(content
                    .dyn_into::<Uint8Array>()
                    .ok()
                    .map(|content| content.to_vec()))
            };
            library.restore(&entry, &file, read).await
        }))
    }

    #[wasm_bindgen(js_name = startImport)]
    pub fn start_import(&self, read_file: Function) -> ImportCore {
        let files = Rc::new(ZipFiles(opaque(read_file.into())));
        ImportCore(Rc::new(Cell::new(Some(Import::new(self.0.clone(), files)))))
    }
}

/// A function that resolves a file's bytes, why they cannot be had, or nothing if it is not there.
struct ZipFiles(Value);

impl ExportFiles for ZipFiles {
    fn read<'a>(&'a self, start: &'a str) -> Task<'a, ExportFile> {
        Box::pin(async move {
            let found = self.0.call(&Value::Undefined, &[start.into()]).await?;
            Ok(
                match (
                    found.as_str(),
                    crate::host::value::to_js(&found).dyn_into::<Uint8Array>(),
                ) {
                    (Some(cause), _) => ExportFile::Unusable(cause.to_owned()),
                    (_, Ok(bytes)) => ExportFile::Found(Rc::new(bytes)),
                    _ => ExportFile::Missing,
                },
            )
        })
    }
}

#[wasm_bindgen]
pub struct ImportCore(Rc<Cell<Option<Import>>>);

#[wasm_bindgen]
impl ImportCore {
    /// Without bytes, the file has ended. Await each call before the next.
    pub fn feed(&self, bytes: Option<Vec<u8>>) -> Promise {
        let slot = self.0.clone();
        promise(async move {
            let mut import = slot
                .take()
                .ok_or_else(|| Kind::Plain.error("the import has ended"))?;
            let Some(bytes) = bytes else {
                return import.finish().await;
            };
            let outcomes = import.feed(&bytes).await?;
            slot.set(Some(import));
            Ok(outcomes)
        })
    }
}
