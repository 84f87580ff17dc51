//! Everything that the wasm module exports. Only the facade in src/js calls these.
//!
//! Exports take `&self` and `JsValue`s, so that callbacks may call back in and no argument goes
//! unchecked. None is an `async fn`, which would start a microtask late: each reads its input at
//! once and hands the rest to [`promise`].

#[cfg(any(feature = "engine", feature = "sealing"))]
mod backend;
#[cfg(feature = "engine")]
mod draft;
#[cfg(feature = "engine")]
mod entity;
#[cfg(any(feature = "engine", feature = "sealing"))]
mod holdings;
#[cfg(feature = "engine")]
mod library;
#[cfg(feature = "engine")]
mod locks;
#[cfg(feature = "engine")]
mod open_store;
#[cfg(feature = "engine")]
mod router;
#[cfg(feature = "sealing")]
mod sealing;
#[cfg(feature = "search")]
mod search;
#[cfg(feature = "engine")]
mod service;
#[cfg(feature = "engine")]
mod session;
#[cfg(feature = "engine")]
mod snapshot;
#[cfg(feature = "engine")]
mod storage;
#[cfg(feature = "engine")]
mod stored_value;
#[cfg(feature = "sync")]
mod sync;
#[cfg(feature = "transfer")]
mod transfer;
#[cfg(feature = "engine")]
mod transport;

use crate::{
    base::{error::Result, task::Task, value::Value},
    host::value::{from_js, to_js},
};
use js_sys::Promise;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::future_to_promise;

fn promise<T: Into<Value>>(task: impl Future<Output = Result<T>> + 'static) -> Promise {
    // Boxed, so that the module holds one copy of the promise machinery.
    fn run(task: Task<'static, Value>) -> Promise {
        future_to_promise(async { Ok(to_js(&task.await?)) })
    }
    run(Box::pin(async { task.await.map(Into::into) }))
}

fn arg(value: JsValue) -> Result<Value> {
    Ok(from_js(value)?)
}

#[cfg(any(feature = "engine", feature = "search", feature = "transfer"))]
fn string(value: JsValue, what: &str) -> Result<std::rc::Rc<str>> {
    arg(value)?
        .string()
        .ok_or_else(|| crate::base::error::Kind::BadInput.error(format!("{what} must be a string")))
}

#[cfg(feature = "engine")]
fn js(value: impl Into<Value>) -> JsValue {
    to_js(&value.into())
}

/// `{ bytes, type }`, from which the facade makes a `Blob`.
#[cfg(feature = "engine")]
fn attachment(content: &dyn crate::base::Buffer) -> crate::base::value::Record {
    use crate::{
        base::value::Record,
        chat::media_type_of,
        host::{buffer::array_of, value::opaque},
    };

    Record::new()
        .with("bytes", opaque(array_of(content).into()))
        .with_some("type", media_type_of(content))
}
