//! The exports that only programs written for llm-chat use.

use js_sys::Promise;
use wasm_bindgen::prelude::*;

use super::ServiceCore;
use crate::{
    base::{
        error::Result,
        value::{Record, Value},
    },
    compat,
    host::bindings::{arg, js, promise},
};

#[wasm_bindgen(js_name = renderPrompt)]
pub fn render_prompt(node: JsValue) -> Result<String> {
    Ok(compat::render_prompt(&arg(node)?.snapshot()?))
}

#[wasm_bindgen(js_name = settingsFrom)]
pub fn settings_from(variables: JsValue, for_openai: bool) -> Result<JsValue> {
    let variables = arg(variables)?;
    compat::settings_from(&|name| Ok(variables.member(name)?), for_openai).map(js)
}

#[wasm_bindgen]
impl ServiceCore {
    #[wasm_bindgen(js_name = streamEvents)]
    pub fn stream_events(&self, app: JsValue, signal: JsValue, emit: JsValue) -> Result<Promise> {
        let (context, signal, emit) = (self.with(app), arg(signal)?, arg(emit)?);
        let emit = Box::new(move |event: Record| {
            Ok(emit
                .call_now(&Value::Undefined, &[event.into()])
                .map(drop)?)
        });
        Ok(promise(async move {
            compat::create_stream(&context, signal, emit).await
        }))
    }

    /// `what` is `'prompts'`, `'hooks'`, or nothing for both unless they are loaded.
    pub fn load(&self, app: JsValue, what: JsValue) -> Result<Promise> {
        let (loader, context, what) = (self.loader(&app), self.with(app), arg(what)?);
        Ok(promise(async move {
            match what.as_str() {
                Some("prompts") => loader.load_prompt_files(&context).await,
                Some(_) => loader.load_json_hooks(&context).await,
                None => loader.init(&context).await,
            }
        }))
    }

    #[wasm_bindgen(js_name = jsonHooks)]
    pub fn json_hooks(&self) -> Result<JsValue> {
        Ok(js(compat::describe_json_hooks(&self.service)))
    }

    pub fn chunks(&self) -> Result<JsValue> {
        let chunks = &self.service.chunks.borrow().chunks;
        Ok(js(chunks
            .iter()
            .map(|chunk| chunk.to_record(self.service.platform.as_ref()))
            .collect::<Vec<_>>()))
    }

    pub fn summaries(&self) -> Result<JsValue> {
        let summaries = &self.service.chunks.borrow().summaries;
        Ok(js(summaries
            .iter()
            .map(|summary| summary.to_record(self.service.platform.as_ref()))
            .collect::<Vec<_>>()))
    }

    #[wasm_bindgen(js_name = finishReason)]
    pub fn finish_reason(&self) -> Result<JsValue> {
        Ok(js(self
            .service
            .chunks
            .borrow()
            .finish_reason()
            .map_or(Value::Undefined, Value::from)))
    }

    #[wasm_bindgen(js_name = clearChunks)]
    pub fn clear_chunks(&self) {
        self.service.chunks.borrow_mut().clear();
    }

    #[wasm_bindgen(js_name = clearSummaries)]
    pub fn clear_summaries(&self) {
        self.service.chunks.borrow_mut().summaries.clear();
    }
}
