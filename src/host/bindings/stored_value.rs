//! The values that `DBOPFS` takes and gives, to and from bytes.

use std::rc::Rc;

use js_sys::{Array, ArrayBuffer, JSON, JsString, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::Blob;

use crate::{
    base::{
        Bytes,
        error::{Kind, Result},
    },
    files::{Format, check_size},
};

/// A string as it is, anything else as JSON.
pub fn encode(value: JsValue) -> Result<Blob> {
    let text = match value.is_string() {
        true => value,
        false => JSON::stringify(&value)?.into(),
    };
    if !text.is_string() {
        return Err(Kind::BadInput.error("the value must be a string, or have a JSON form"));
    }
    file_data(text)
}

/// A blob is a copy, so the caller may reuse its buffer at once.
pub fn file_data(data: JsValue) -> Result<Blob> {
    let is_binary = data.is_instance_of::<Blob>() || data.is_instance_of::<ArrayBuffer>();
    if !(data.is_string() || is_binary || ArrayBuffer::is_view(&data)) {
        return Err(
            Kind::BadInput.error("data must be a string, a Blob, a buffer or a typed array")
        );
    }
    let blob = Blob::new_with_blob_sequence(&Array::of1(&data))?;
    check_size(blob.size() as u64)?;
    Ok(blob)
}

pub async fn bytes(blob: &Blob) -> Result<Bytes> {
    Ok(Bytes(Rc::new(Uint8Array::new(
        &JsFuture::from(blob.array_buffer()).await?,
    ))))
}

pub async fn decode(key: &str, blob: &Blob) -> Result<JsValue> {
    let text: JsString = JsFuture::from(blob.text()).await?.unchecked_into();
    Ok(match Format::of(key) {
        Format::Text => text.into(),
        Format::Json => parsed_or_kept(text),
        Format::JsonLines => {
            let lines = text.split("\n").into_iter().map(JsString::from);
            let rows = lines.filter(|line| line.trim().length() > 0);
            rows.map(|row| parsed_or_kept(without_return(row)))
                .collect::<Array>()
                .into()
        }
    })
}

fn without_return(line: JsString) -> JsString {
    match line.ends_with("\r", line.length() as i32) {
        true => line.slice(0, line.length() - 1),
        false => line,
    }
}

fn parsed_or_kept(text: JsString) -> JsValue {
    #[wasm_bindgen]
    extern "C" {
        // js-sys's own would copy the text through wasm memory.
        #[wasm_bindgen(catch, js_namespace = JSON)]
        fn parse(text: &JsString) -> Result<JsValue, JsValue>;
    }
    parse(&text).unwrap_or_else(|_| text.into())
}
