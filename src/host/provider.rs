//! The `ai` object or `chat` function that the app injected.

use std::rc::Rc;

use js_sys::{Array, Object, Reflect};
use wasm_bindgen::prelude::*;

use super::value::{fragment_from_js, from_js, global, opaque, to_js};
use crate::{
    base::{
        error::{Kind, Result},
        task::{OnDrop, Task},
        value::{Value, ValueError},
    },
    model::{Provider, Request, StreamHandlers, StreamObserver},
    session::entity::Extractor,
};

#[wasm_bindgen(module = "/src/host/callbacks.js")]
extern "C" {
    fn gated(gate: &Object, observer: &JsValue, handler: &JsValue) -> JsValue;
}

pub enum Injected {
    Ai(Value),
    Chat(Value),
    /// `globalThis.Arcane.ai.chat`, whatever it is at the time of each request.
    Global,
}

async fn call_method(object: &Value, method: &str, argument: Value) -> Result<Value> {
    Ok(object.invoke(method, &[argument])?.awaited().await?)
}

async fn call_global(object: Value, method: &str, argument: Value, advice: &str) -> Result<Value> {
    match object.member(method)?.is_function() {
        true => call_method(&object, method, argument).await,
        false => Err(Kind::Unavailable.error(format!("there is no model to ask: {advice}"))),
    }
}

/// Asks `globalThis.ai.fetch`, for an entity that was given no function.
pub fn global_extractor() -> Extractor {
    Extractor(Box::new(|messages| {
        Box::pin(async {
            let advice = "pass a request function, or set globalThis.ai.fetch";
            call_global(global().member("ai")?, "fetch", messages.into(), advice).await
        })
    }))
}

type Read = fn(JsValue) -> Result<Value, ValueError>;

fn listener(read: Read, hear: impl Fn(Vec<Value>) + 'static) -> Closure<dyn Fn(Array)> {
    Closure::new(move |arguments: Array| {
        // A string too long to copy is passed by reference, for the reply's checks to refuse.
        let convert = |value: JsValue| read(value.clone()).unwrap_or_else(|_| opaque(value));
        hear(arguments.iter().map(convert).collect());
    })
}

impl Provider for Injected {
    fn fetch(&self, request: Request) -> Task<'_, Value> {
        let request = request.options.with("messages", request.messages).into();
        Box::pin(async move {
            match self {
                Self::Ai(ai) => call_method(ai, "fetchRequest", request).await,
                Self::Chat(chat) => Ok(chat.call(&Value::Undefined, &[request]).await?),
                Self::Global => {
                    let ai = global().member("Arcane")?.member("ai")?;
                    call_global(ai, "chat", request, "pass the chat or ai option").await
                }
            }
        })
    }

    fn can_stream(&self) -> Result<bool> {
        Ok(matches!(self, Self::Ai(ai) if ai.member("streamRequest")?.is_function()))
    }

    fn stream<'a>(
        &'a self,
        request: Request,
        handlers: &'a StreamHandlers,
        observer: Rc<dyn StreamObserver>,
    ) -> Task<'a, Value> {
        let Self::Ai(ai) = self else {
            return self.fetch(request);
        };
        Box::pin(async move {
            let observe = |read: Read, hear: fn(&dyn StreamObserver, Vec<Value>)| {
                let observer = observer.clone();
                Some(listener(read, move |arguments| {
                    hear(observer.as_ref(), arguments)
                }))
            };
            let callbacks = [
                (
                    "onChunk",
                    observe(fragment_from_js, |o, args| o.chunk(args)),
                    &handlers.on_chunk,
                ),
                (
                    "onDataChunk",
                    observe(from_js, |o, args| o.data_chunk(args)),
                    &handlers.on_data_chunk,
                ),
                ("onDataResult", None, &handlers.on_data_result),
                (
                    "onToolCall",
                    observe(from_js, |o, args| o.tool_call(args)),
                    &None,
                ),
                (
                    "onResponse",
                    observe(from_js, |o, args| o.response(args)),
                    &None,
                ),
            ];
            // Declared after the closures, so that it closes before they are freed.
            let gate = Object::new();
            let _close = OnDrop(|| drop(Reflect::set(&gate, &"closed".into(), &JsValue::TRUE)));
            let mut request = request.options.with("messages", request.messages);
            for (name, closure, handler) in &callbacks {
                let closure = closure.as_ref().map(|closure| closure.as_ref().clone());
                let handler = handler.as_ref().map(to_js);
                request.set(name, opaque(gated(&gate, &closure.into(), &handler.into())));
            }
            call_method(ai, "streamRequest", request.into()).await
        })
    }
}
