//! The part of `ChatLibrary` that an app needs as it starts: the list, and pages of chats.

use std::rc::Rc;

use js_sys::Promise;
use wasm_bindgen::prelude::*;

use super::{arg, attachment, promise, string};
use crate::{
    base::{error::Result, value::Value},
    library::Library,
};

#[wasm_bindgen]
pub struct LibraryCore(pub(super) Rc<Library>);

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
    /// Resolves the list as JSON, which crosses to the page in one piece.
    pub fn list(&self, options: JsValue) -> Result<Promise> {
        let (library, options) = (self.0.clone(), arg(options)?);
        Ok(promise(async move {
            library.list(options).await.map(Rc::<str>::from)
        }))
    }

    #[wasm_bindgen(js_name = turnEnded)]
    pub fn turn_ended(&self, name: JsValue) -> Result<Promise> {
        self.on_chat(name, async |library, name| library.turn_ended(name).await)
    }

    pub fn read(&self, name: JsValue, options: JsValue) -> Result<Promise> {
        self.on_chat(name, async |library, name| {
            library.read(name, arg(options)?).await
        })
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

    pub fn delete(&self, name: JsValue) -> Result<Promise> {
        self.on_chat(name, async |library, name| library.delete(name).await)
    }

    /// Resolves `{ bytes, type }` or null.
    pub fn attachment(&self, id: JsValue) -> Result<Promise> {
        self.on_chat(id, async |library, id| {
            Ok(library.attachment(id).await?.as_deref().map(attachment))
        })
    }
}
