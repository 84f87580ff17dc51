//! `openAICompatible`, and the transports that clients and adapters are made into.

use std::rc::Rc;

use js_sys::Promise;
use wasm_bindgen::prelude::*;

use super::{arg, promise};
use crate::{
    base::error::Result,
    host::{
        connection::{TransportCore, Way},
        runtime::runtime,
    },
    model::transport::answer,
};

#[wasm_bindgen]
impl TransportCore {
    #[wasm_bindgen(constructor)]
    pub fn new(options: JsValue, way: JsValue) -> Result<Self> {
        let core = Self {
            way: Way::named(&arg(way)?).unwrap_or(Way::Fetch),
            adjustments: Rc::default(),
        };
        core.with(arg(options)?)?;
        Ok(core)
    }

    /// A second handle, since passing one into wasm uses it up.
    pub fn share(&self) -> Self {
        self.clone()
    }

    pub fn request(&self, options: JsValue, request: JsValue, streaming: bool) -> Result<Promise> {
        let model = self.with(arg(options)?)?;
        answer(model, runtime(), arg(request)?, streaming).map(promise)
    }
}
