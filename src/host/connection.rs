//! How a transport reaches its server: `fetch`, someone else's client, or an adapter. A response is used by
//! its shape, since a native WebView's `fetch` may bring its own classes.

use std::rc::Rc;

use js_sys::{ArrayBuffer, JSON, Uint8Array};
use wasm_bindgen::{convert::TryFromJsValue, prelude::*};
use web_sys::AbortController;

use super::{
    iteration::{AbortOnDrop, Iteration},
    runtime::runtime,
    value::{json_text, opaque, to_js},
};
use crate::{
    base::{
        error::{Kind, Result},
        named,
        task::Task,
        value::{Record, Value},
    },
    model::{
        Items, Model,
        adapter::Adapter,
        openai::{Connection, HttpResponse, OpenAI, Outgoing, Response},
        reply::MAX_REPLY_BYTES,
        transport::{Adjustments, Client, Settings},
    },
};

named!(
    /// What the option `fetch` is. src/js/providers/transport.ts describes each.
    pub Way {
        Fetch = "fetch",
        Client = "client",
        Verbatim = "verbatim",
        Adapter = "adapter",
        Agent = "agent",
    }
);

struct JsConnection(Way, Value);

struct JsResponse {
    status: u16,
    headers: Value,
    body: Iteration,
}

impl JsResponse {
    fn read(response: &Value, abort: AbortOnDrop) -> Result<Response> {
        let status = response
            .member("status")?
            .count()
            .ok_or_else(|| Kind::Plain.error("fetch gave no Response"))?;
        let body = Some(response.member("body")?)
            .filter(|body| !body.is_nullish())
            .unwrap_or(Value::Array(Vec::new()));
        Ok(Response::Http(Box::new(Self {
            status: status as u16,
            headers: response.member("headers")?,
            body: Iteration::over(&to_js(&body), abort)?,
        })))
    }
}

/// The signal for one request, and what fires it.
fn abortable() -> Result<(Value, AbortOnDrop)> {
    let controller = AbortController::new()?;
    let signal = opaque(controller.signal().into());
    Ok((signal, AbortOnDrop(Some(controller))))
}

impl Connection for JsConnection {
    fn open<'a>(&'a self, request: Outgoing<'a>) -> Task<'a, Response> {
        Box::pin(async move {
            let (signal, abort) = abortable()?;
            let arguments = match self.0 {
                Way::Fetch => {
                    let init = Record::new()
                        .with("method", "POST")
                        .with("headers", request.headers.clone());
                    [
                        request.url.into(),
                        init.with("body", opaque(json_text(request.body)?))
                            .with("signal", signal)
                            .into(),
                    ]
                }
                Way::Verbatim => [
                    opaque(to_js(request.body)),
                    request.signal.unwrap_or(signal),
                ],
                _ => [opaque(to_js(request.body)), signal],
            };
            let response = self.1.call(&Value::Undefined, &arguments).await?;
            if self.0 == Way::Fetch || response.member("status")?.count().is_some() {
                return JsResponse::read(&response, abort);
            }
            let items = Box::new(Iteration::over(&to_js(&response), abort)?);
            Ok(Response::Chunks(items))
        })
    }

    fn parse_chunk(&self, text: &str) -> Value {
        JSON::parse(text).map(opaque).unwrap_or_default()
    }
}

impl HttpResponse for JsResponse {
    fn status(&self) -> u16 {
        self.status
    }

    fn header(&self, name: &str) -> Option<String> {
        self.headers
            .invoke("get", &[name.into()])
            .ok()?
            .as_str()
            .map(str::to_owned)
    }

    fn read(&mut self) -> Task<'_, Option<Vec<u8>>> {
        Box::pin(async {
            match self.body.step().await? {
                None => Ok(None),
                // Not `instanceof`, which fails for the bytes of another realm, as under jsdom.
                Some(bytes) if ArrayBuffer::is_view(&bytes) => {
                    let mut bytes: Uint8Array = bytes.unchecked_into();
                    // One more than the limit is enough to be refused.
                    if bytes.length() as usize > MAX_REPLY_BYTES {
                        bytes = bytes.subarray(0, MAX_REPLY_BYTES as u32 + 1);
                    }
                    Ok(Some(bytes.to_vec()))
                }
                Some(_) => Err(Kind::Plain.error("the response's body is not bytes")),
            }
        })
    }

    fn complete(&mut self) {
        self.body.complete();
    }
}

/// Holds what is learnt of a server. The facade holds the options, which have callbacks.
#[wasm_bindgen]
#[derive(Clone)]
pub struct TransportCore {
    pub(super) way: Way,
    pub(super) adjustments: Rc<Adjustments>,
}

impl TransportCore {
    /// From the `{ core, options }` that the facade holds.
    pub fn lent(own: &Value) -> Result<Rc<dyn Model>> {
        Self::try_from_js_value(to_js(&own.member("core")?.invoke("share", &[])?))?
            .with(own.member("options")?)
    }

    pub fn with(&self, options: Value) -> Result<Rc<dyn Model>> {
        let (mut settings, runtime) = (Settings::read(options)?, runtime());
        let fetch = settings.fetch.clone().unwrap_or_default();
        let adjustments = self.adjustments.clone();
        if matches!(self.way, Way::Adapter | Way::Agent) {
            let connect = move |request: Record| {
                let (signal, abort) = abortable()?;
                let events = fetch.call_now(&Value::Undefined, &[request.into(), signal])?;
                Ok(Box::new(Iteration::over(&to_js(&events), abort)?) as Box<dyn Items>)
            };
            let adapter = Adapter {
                settings,
                connect: Box::new(connect),
                runtime,
                is_agent: self.way == Way::Agent,
            };
            return Ok(Rc::new(adapter.with_retries(adjustments)));
        }
        settings.client = match self.way {
            Way::Client => Some(Client::Plain),
            Way::Verbatim => Some(Client::Verbatim),
            _ => None,
        };
        let model = OpenAI {
            settings,
            connection: Rc::new(JsConnection(self.way, fetch)),
            runtime,
        };
        Ok(Rc::new(model.with_retries(adjustments)))
    }
}
