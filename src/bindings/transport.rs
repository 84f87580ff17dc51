//! `openAICompatible`.

use std::{cell::Cell, rc::Rc};

use js_sys::Promise;
use wasm_bindgen::prelude::*;

use super::{arg, promise};
use crate::{
    error::Result,
    host::{http::Fetch, runtime::runtime},
    transport::{Settings, Transport},
};

/// Holds what is learnt of a server. The facade holds the options, which have callbacks.
#[wasm_bindgen]
pub struct TransportCore {
    refuses_usage: Rc<Cell<bool>>,
}

impl TransportCore {
    pub(super) fn with(&self, options: JsValue) -> Result<Transport> {
        let settings = Settings::read(arg(options)?)?;
        Ok(Transport {
            http: Rc::new(Fetch(settings.fetch.clone())),
            runtime: runtime(),
            refuses_usage: self.refuses_usage.clone(),
            settings,
        })
    }
}

#[wasm_bindgen]
impl TransportCore {
    #[wasm_bindgen(constructor)]
    pub fn new(options: JsValue) -> Result<Self> {
        let core = Self {
            refuses_usage: Rc::default(),
        };
        core.with(options)?;
        Ok(core)
    }

    pub fn request(&self, options: JsValue, request: JsValue, streaming: bool) -> Result<Promise> {
        Ok(promise(
            self.with(options)?.answer(arg(request)?, streaming)?,
        ))
    }
}
