//! The rest of `ChatLibrary`: search, forks, export and import.

use std::{cell::Cell, rc::Rc};

use js_sys::{Function, Promise, Uint8Array};
use wasm_bindgen::prelude::*;

use super::{
    arg,
    catalogue::{LibraryCore, string},
    promise,
};
use crate::{
    base::{
        error::{Kind, Result},
        task::Task,
        value::{Record, Value},
    },
    host::value::opaque,
    library::{ExportFile, ExportFiles, Import},
};

fn bytes(bytes: &[u8]) -> Value {
    opaque(Uint8Array::from(bytes).into())
}

#[wasm_bindgen]
impl LibraryCore {
    pub fn search(&self, query: JsValue, options: JsValue) -> Result<Promise> {
        let (library, query) = (self.0.clone(), string(query, "a query")?);
        Ok(promise(async move {
            library.search(&query, arg(options)?).await
        }))
    }

    pub fn fork(&self, name: JsValue, options: JsValue) -> Result<Promise> {
        self.on_chat(name, async |library, name| {
            library.fork(name, arg(options)?).await
        })
    }

    pub fn markdown(&self, name: JsValue) -> Result<Promise> {
        self.on_chat(name, async |library, name| {
            Ok(bytes(library.markdown(name).await?.as_bytes()))
        })
    }

    /// Resolves `{ entry, bytes }`, or null if the chat is not there or has more than `most` bytes.
    #[wasm_bindgen(js_name = backUp)]
    pub fn back_up(&self, name: JsValue, most: f64) -> Result<Promise> {
        self.on_chat(name, async move |library, name| {
            let chat = library.back_up(name, most as u64).await?;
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
