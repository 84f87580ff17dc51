//! The clock, randomness, timers and tasks of the page.

use std::{cell::RefCell, rc::Rc};

use futures_lite::future::BoxedLocal;
use js_sys::{Date, Function, Promise, Uint32Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::EventTarget;

use super::{
    buffer,
    value::{opaque, to_js},
};
use crate::base::{
    Buffer,
    error::Error,
    ports::Runtime,
    task::{OnDrop, Task},
    value::Value,
};
use crate::files::ERASED;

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

async fn pause(milliseconds: u32, keeps_alive: bool) {
    let event = deferred();
    let timer = set_timeout(&event.1, milliseconds);
    if !keeps_alive && timer.is_object() {
        // Only Node's timers are objects.
        drop(opaque(timer.clone()).invoke("unref", &[]));
    }
    wait(event, |_| clear_timeout(&timer)).await;
}

impl Runtime for JsRuntime {
    fn now(&self) -> f64 {
        Date::now().floor()
    }

    fn parse_date(&self, text: &str) -> Option<f64> {
        Some(Date::parse(text)).filter(|time| time.is_finite())
    }

    fn iso_text(&self, time: f64) -> String {
        JsValue::from(Date::new(&time.into()).to_json())
            .as_string()
            .unwrap_or_default()
    }

    fn random(&self) -> u32 {
        thread_local! {
            /// An import makes ids by the thousand, and a call to the browser costs as much as many numbers.
            static UNUSED: RefCell<Vec<u32>> = RefCell::default();
        }
        UNUSED.with_borrow_mut(|numbers| {
            if numbers.is_empty() {
                let array = Uint32Array::new_with_length(256);
                fill_random(&array);
                *numbers = array.to_vec();
            }
            numbers.pop().unwrap_or_default()
        })
    }

    fn sleep(&self, milliseconds: u32) -> BoxedLocal<()> {
        Box::pin(pause(milliseconds, true))
    }

    fn idle(&self, milliseconds: u32) -> BoxedLocal<()> {
        Box::pin(pause(milliseconds, false))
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
        // Background work on a store that has been erased is meant to fail.
        if error.kind() != Some(ERASED) {
            drop(console_error(&error.into()));
        }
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
