//! A store in the thread that does its work.

use std::rc::Rc;

use js_sys::{Array, Promise};
use wasm_bindgen::{convert::TryFromJsValue, prelude::*};

use super::{backend::BackendHandle, js, library::LibraryCore, locks::LocksHandle, promise};
use crate::{
    base::value::Value,
    files::Backend,
    host::{
        channel::{packet_from_js, packet_to_js},
        open_store::{Opened, open},
        runtime::runtime,
        value::{opaque, to_js},
    },
    library::Library,
    store::{Store, serve},
};

#[wasm_bindgen]
pub struct OpenStore(Rc<Opened>);

/// Takes the store out of what [`OpenStore::share`] gave.
pub(super) fn shared_store(shared: &Value) -> Option<Rc<dyn Store>> {
    Some(
        OpenStore::try_from_js_value(to_js(shared))
            .ok()?
            .0
            .store
            .clone(),
    )
}

#[wasm_bindgen]
impl OpenStore {
    /// `seal` gets a back end and its locks, and resolves the lender of a back end to use instead, or nothing.
    pub fn open(plan: JsValue, seal: JsValue) -> Promise {
        let seal = async move |backend: Rc<dyn Backend>| {
            let locks = opaque(LocksHandle::of(backend.locks()).into());
            let sealed = opaque(seal)
                .call(
                    &Value::Undefined,
                    &[opaque(BackendHandle::of(backend).into()), locks],
                )
                .await?;
            Ok(Some(sealed).filter(Value::is_function))
        };
        promise(async {
            Ok(opaque(
                Self(Rc::new(open(opaque(plan), seal).await?)).into(),
            ))
        })
    }

    #[wasm_bindgen(getter)]
    pub fn backend(&self) -> JsValue {
        js(self.0.choice.as_str())
    }

    #[wasm_bindgen(getter)]
    pub fn scope(&self) -> JsValue {
        js(self.0.scope.clone())
    }

    /// Answers one call of src/host/channel.rs.
    pub fn serve(&self, method: u8, request: &Array) -> Promise {
        let (store, request) = (self.0.store.clone(), packet_from_js(request));
        promise(async move {
            Ok(opaque(
                packet_to_js(serve(store.as_ref(), method, request).await?).into(),
            ))
        })
    }

    /// Another handle to the same store, through which this wasm instance can call it directly.
    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }

    /// Has every later use of the store fail, since it is being erased.
    #[wasm_bindgen(js_name = shutOut)]
    pub fn shut_out(&self) {
        self.0.gate.close();
    }

    pub fn locks(&self) -> LocksHandle {
        LocksHandle::of(self.0.store.locks())
    }

    pub fn library(&self) -> LibraryCore {
        LibraryCore(Library::new(self.0.store.clone(), runtime()))
    }
}
