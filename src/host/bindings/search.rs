//! `ChatLibrary.search` and `recallTool`: the exports of the search wasm.

use std::rc::Rc;

use js_sys::{Function, Promise};
use wasm_bindgen::prelude::*;

use super::{arg, promise, string};
use crate::{
    base::error::Result,
    host::{channel::lent_store, runtime::runtime},
    library::Search,
};

#[wasm_bindgen]
pub struct SearchCore(Rc<Search>);

#[wasm_bindgen]
impl SearchCore {
    /// See [`lent_store`].
    #[wasm_bindgen(constructor)]
    pub fn new(call: Function, locks: Function) -> Self {
        Self(Search::new(lent_store(call, locks), runtime()))
    }

    pub fn search(&self, query: JsValue, options: JsValue) -> Result<Promise> {
        let (search, query, options) = (self.0.clone(), string(query, "a query")?, arg(options)?);
        Ok(promise(async move { search.search(&query, options).await }))
    }

    pub fn recall(&self, query: JsValue, options: JsValue) -> Result<Promise> {
        let (search, query, options) = (self.0.clone(), string(query, "a query")?, arg(options)?);
        Ok(promise(async move { search.recall(&query, options).await }))
    }
}
