//! The clock, randomness, timers and tasks of the page.

use std::rc::Rc;

use futures_lite::future::BoxedLocal;
use js_sys::{Date, Function, Promise, Uint32Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::EventTarget;

use super::{buffer, value::to_js};
use crate::base::{
    Buffer,
    error::Error,
    ports::Runtime,
    task::{OnDrop, Task},
    value::Value,
};

// Globals, not members of `window`, so that they are there in workers and Node too.
#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: &Function, milliseconds: u32) -> JsValue;

    #[wasm_bindgen(js_name = clearTimeout)]
    fn clear_timeout(timer: &JsValue);

    #[wasm_bindgen(js_namespace = crypto, js_name = getRandomValues)]
    fn fill_random(array: &Uint32Array);

    #[wasm_bindgen(catch, js_namespace = console, js_name = error)]
    fn console_error(error: &JsValue) -> Result<(), JsValue>;
}

struct JsRuntime;

pub fn runtime() -> Rc<dyn Runtime> {
    Rc::new(JsRuntime)
}

/// A promise and the function that resolves it. Unlike a Rust closure, that may be called at any time.
pub fn deferred() -> (Promise, Function) {
    let mut resolver = JsValue::UNDEFINED.unchecked_into();
    let promise = Promise::new(&mut |resolve, _| resolver = resolve);
    (promise, resolver)
}

/// Waits for `event`. A promise that never settled would leak what waits for it, so when this is
/// dropped it settles the promise, after `cancel`.
async fn wait((event, fire): (Promise, Function), mut cancel: impl FnMut(&Function)) {
    let _cleanup = OnDrop(|| {
        cancel(&fire);
        drop(fire.call0(&JsValue::UNDEFINED));
    });
    drop(JsFuture::from(event).await);
}

impl Runtime for JsRuntime {
    fn now(&self) -> f64 {
        Date::now().floor()
    }

    fn random(&self) -> u32 {
        let array = Uint32Array::new_with_length(1);
        fill_random(&array);
        array.get_index(0)
    }

    fn sleep(&self, milliseconds: u32) -> BoxedLocal<()> {
        Box::pin(async move {
            let event = deferred();
            let timer = set_timeout(&event.1, milliseconds);
            wait(event, |_| clear_timeout(&timer)).await;
        })
    }

    fn spawn(&self, task: BoxedLocal<()>) {
        spawn_local(task);
    }

    fn buffer(&self, parts: &[&dyn Buffer]) -> Rc<dyn Buffer> {
        buffer::joined(parts)
    }

    fn base64(&self, prefix: &str, bytes: &dyn Buffer) -> Value {
        buffer::base64(prefix, bytes)
    }

    fn log_error(&self, error: Error) {
        drop(console_error(&error.into()));
    }

    fn abort_event(&self, signal: &Value) -> Task<'static, ()> {
        let signal: EventTarget = to_js(signal).unchecked_into();
        Box::pin(async move {
            let event = deferred();
            signal.add_event_listener_with_callback("abort", &event.1)?;
            let cancel = |fire: &_| drop(signal.remove_event_listener_with_callback("abort", fire));
            wait(event, cancel).await;
            Ok(())
        })
    }
}
