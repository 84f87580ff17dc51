//! A `Uint8Array` as the core's [`Buffer`].

use std::{any::Any, ops::Range, rc::Rc};

use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;

use super::value::opaque;
use crate::base::{Buffer, value::Value};

#[wasm_bindgen(module = "/src/host/buffer.js")]
extern "C" {
    #[wasm_bindgen(catch, js_name = toBase64)]
    fn to_base64(prefix: &str, bytes: &Uint8Array) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(catch, js_name = fromBase64)]
    fn from_base64(text: &JsValue) -> Result<Uint8Array, JsValue>;
}

impl Buffer for Uint8Array {
    fn size(&self) -> usize {
        self.length() as usize
    }

    fn slice(&self, range: Range<usize>) -> Vec<u8> {
        self.subarray(range.start as u32, range.end as u32).to_vec()
    }
}

/// The very array, if it is one.
pub fn array_of(buffer: &dyn Buffer) -> Uint8Array {
    let array = (buffer as &dyn Any).downcast_ref::<Uint8Array>().cloned();
    array.unwrap_or_else(|| buffer.slice(0..buffer.size()).as_slice().into())
}

pub fn joined(parts: &[&dyn Buffer]) -> Rc<dyn Buffer> {
    let size: usize = parts.iter().map(|part| part.size()).sum();
    let (whole, mut at) = (Uint8Array::new_with_length(size as u32), 0);
    for part in parts {
        whole.set(&array_of(*part), at);
        at += part.size() as u32;
    }
    Rc::new(whole)
}

pub fn base64(prefix: &str, buffer: &dyn Buffer) -> Value {
    to_base64(prefix, &array_of(buffer))
        .map(opaque)
        .unwrap_or_default()
}

/// From a `Uint8Array`, or its base64.
pub fn read(data: &JsValue) -> Option<Rc<dyn Buffer>> {
    let array = match data.is_string() {
        true => from_base64(data).ok()?,
        false => data.dyn_ref::<Uint8Array>()?.clone(),
    };
    Some(Rc::new(array))
}
