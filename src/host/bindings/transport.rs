//! `openAICompatible`.

use js_sys::Promise;
use wasm_bindgen::prelude::*;

use super::{arg, promise};
use crate::{base::error::Result, host::http::TransportCore};

#[wasm_bindgen]
impl TransportCore {
    #[wasm_bindgen(constructor)]
    pub fn new(options: JsValue) -> Result<Self> {
        let core = Self::default();
        core.with(arg(options)?)?;
        Ok(core)
    }

    /// A second handle, since passing one into wasm uses it up.
    pub fn share(&self) -> Self {
        self.clone()
    }

    pub fn request(&self, options: JsValue, request: JsValue, streaming: bool) -> Result<Promise> {
        Ok(promise(
            self.with(arg(options)?)?.answer(arg(request)?, streaming)?,
        ))
    }
}
