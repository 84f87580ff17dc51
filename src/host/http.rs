//! HTTP through `fetch`, the page's or the app's own. The response is used by its shape, since a
//! native WebView's `fetch` may bring its own classes.

use std::{cell::Cell, rc::Rc};

use js_sys::{Date, Function, JSON, Reflect, Uint8Array};
use wasm_bindgen::{convert::TryFromJsValue, prelude::*};
use web_sys::AbortController;

use super::runtime::runtime;
use super::value::{global, opaque, to_js};
use crate::{
    base::{
        error::{Kind, Result},
        task::Task,
        value::{Record, Value},
    },
    model::{
        openai::{Http, HttpRequest, HttpResponse, Settings, Transport},
        reply::MAX_REPLY_BYTES,
    },
};

pub struct Fetch(pub Option<Value>);

/// Ends the request when it is dropped.
struct Abort(AbortController);

impl Drop for Abort {
    fn drop(&mut self) {
        self.0.abort();
    }
}

struct Response {
    status: u16,
    headers: Value,
    /// Undefined if there is no body.
    reader: Value,
    _abort: Abort,
}

fn call_now(object: &Value, method: &str, argument: JsValue) -> Result<JsValue> {
    let method: Function = to_js(&object.member(method)?).unchecked_into();
    Ok(Reflect::apply(
        &method,
        &to_js(object),
        &js_sys::Array::of1(&argument),
    )?)
}

impl Http for Fetch {
    fn post<'a>(&'a self, request: HttpRequest<'a>) -> Task<'a, Box<dyn HttpResponse>> {
        Box::pin(async move {
            let abort = Abort(AbortController::new()?);
            let init = Record::new()
                .with("method", "POST")
                .with("headers", request.headers.clone())
                .with("body", opaque(request.body.into()))
                .with("signal", opaque(abort.0.signal().into()));
            let fetch = self
                .0
                .clone()
                .map_or_else(|| global().member("fetch"), Ok)?;
            let response = fetch
                .call(&Value::Undefined, &[request.url.into(), init.into()])
                .await?;
            let status = response.member("status")?.count();
            let body = response.member("body")?;
            Ok(Box::new(Response {
                status: status.ok_or_else(|| Kind::Plain.error("fetch gave no Response"))? as u16,
                headers: response.member("headers")?,
                reader: match body.is_nullish() {
                    true => Value::Undefined,
                    false => opaque(call_now(&body, "getReader", JsValue::UNDEFINED)?),
                },
                _abort: abort,
            }) as _)
        })
    }

    fn parse_date(&self, text: &str) -> Option<f64> {
        Some(Date::parse(text)).filter(|time| time.is_finite())
    }

    fn parse_chunk(&self, text: &str) -> Value {
        JSON::parse(text).map(opaque).unwrap_or_default()
    }
}

impl HttpResponse for Response {
    fn status(&self) -> u16 {
        self.status
    }

    fn header(&self, name: &str) -> Option<String> {
        call_now(&self.headers, "get", name.into())
            .ok()?
            .as_string()
    }

    fn read(&mut self) -> Task<'_, Option<Vec<u8>>> {
        Box::pin(async move {
            if self.reader.is_undefined() {
                return Ok(None);
            }
            let read = self.reader.member("read")?.call(&self.reader, &[]).await?;
            if read.member("done")?.is_truthy() {
                return Ok(None);
            }
            let bytes = to_js(&read.member("value")?).dyn_into::<Uint8Array>();
            let bytes = bytes.map_err(|_| Kind::Plain.error("the response's body is not bytes"))?;
            // One more than the limit is enough to be refused.
            Ok(Some(bytes.subarray(0, MAX_REPLY_BYTES as u32 + 1).to_vec()))
        })
    }
}

/// An app's own `fetch` may pay the signal no heed.
impl Drop for Response {
    fn drop(&mut self) {
        if let Ok(cancelled) = call_now(&self.reader, "cancel", JsValue::UNDEFINED) {
            // Awaiting it, even without polling, marks a rejection as handled.
            drop(super::value::settled(&cancelled));
        }
    }
}

/// Holds what is learnt of a server. The facade holds the options, which have callbacks.
#[wasm_bindgen]
#[derive(Clone, Default)]
pub struct TransportCore {
    refuses_usage: Rc<Cell<bool>>,
}

impl TransportCore {
    /// The transport of a `TransportCore` that the facade holds.
    pub fn lent(core: &Value, options: Value) -> Result<Transport> {
        Self::try_from_js_value(to_js(&core.invoke("share", &[])?))?.with(options)
    }

    pub fn with(&self, options: Value) -> Result<Transport> {
        let settings = Settings::read(options)?;
        Ok(Transport {
            http: Rc::new(Fetch(settings.fetch.clone())),
            runtime: runtime(),
            refuses_usage: self.refuses_usage.clone(),
            settings,
        })
    }
}
