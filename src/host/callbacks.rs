//! Functions for the app to call, which it may keep for longer than they are needed.

use js_sys::{Array, Object, Reflect};
use wasm_bindgen::prelude::*;

use super::value::{opaque, to_js};
use crate::base::value::Value;

#[wasm_bindgen(module = "/src/host/callbacks.js")]
extern "C" {
    fn gated(gate: &Object, observer: &JsValue, handler: &JsValue) -> JsValue;
}

/// Once it is dropped, its functions do nothing.
#[derive(Default)]
pub struct Gate(Object, Vec<Closure<dyn Fn(Array)>>);

impl Gate {
    /// It gives its arguments to `observer`, and then calls `handler` with them.
    pub fn function(
        &mut self,
        observer: Option<Box<dyn Fn(Array)>>,
        handler: &Option<Value>,
    ) -> Value {
        let observer = observer.map(Closure::wrap);
        let function = gated(
            &self.0,
            observer
                .as_ref()
                .map_or(&JsValue::UNDEFINED, Closure::as_ref),
            &handler.as_ref().map(to_js).into(),
        );
        self.1.extend(observer);
        opaque(function)
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        drop(Reflect::set(&self.0, &"closed".into(), &JsValue::TRUE));
    }
}
