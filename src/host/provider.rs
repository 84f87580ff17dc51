//! The `ai` object or function that the app injected.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use js_sys::Array;
use wasm_bindgen::prelude::*;

use super::{
    callbacks::Gate,
    connection::TransportCore,
    runtime::runtime,
    value::{fragment_from_js, from_js, global, opaque},
};
use crate::{
    base::{
        error::{Kind, Result},
        task::Task,
        value::{Record, Value},
    },
    model::{Callback, Injected, Model, Provider, plain, reply::Handlers},
    session::entity::Extractor,
};

enum JsProvider {
    Ai(Value),
    /// Without one, `globalThis.Arcane.ai.chat`, whatever it is at the time of each request.
    Chat(Option<Value>),
    /// It takes only the messages. Without one, `globalThis.ai.fetch`.
    Memory(Option<Value>),
}

/// From the `{ transport, ai, chat }` that the facade lends. See [`Injected::relays`].
pub fn model_of(lent: &Value, relays: Option<Rc<Cell<bool>>>) -> Result<Rc<dyn Model>> {
    let given = |key| {
        lent.member(key)
            .map(|value| Some(value).filter(Value::is_truthy))
    };
    if let Some(transport) = given("transport")? {
        return TransportCore::lent(&transport);
    }
    let ai = given("ai")?;
    // An `ai` object is often a wrapper around a transport of ours.
    relays
        .iter()
        .for_each(|relays| relays.set(relays.get() || ai.is_some()));
    let provider = Rc::new(ai.map_or(JsProvider::Chat(given("chat")?), JsProvider::Ai));
    Ok(Rc::new(Injected {
        provider,
        runtime: runtime(),
        relays,
    }))
}

/// For an entity, from the app's `request(messages)` function.
pub fn extractor(request: Option<Value>) -> Extractor {
    let model = Injected {
        provider: Rc::new(JsProvider::Memory(request)),
        runtime: runtime(),
        relays: None,
    };
    Extractor {
        model: Ok(Rc::new(model)),
        options: Record::new(),
    }
}

pub fn check_ai(ai: &Value) -> Result<()> {
    let stream = ai.member("streamRequest")?;
    let is_client = || {
        ai.member("chat")?
            .member("completions")?
            .member("create")
            .map(|create| create.is_function())
    };
    match (ai.member("fetchRequest")?.is_function() && (stream.is_nullish() || stream.is_function())) || is_client()? {
        true => Ok(()),
        false => Err(Kind::BadInput.error("options.ai must be a client with chat.completions.create, or an object with a fetchRequest and, if it streams, a streamRequest method")),
    }
}

fn read_text(arguments: &Array) -> Option<Callback> {
    let text = fragment_from_js(arguments.get(0)).ok()?.string()?;
    Some(if arguments.get(2).is_truthy() {
        Callback::Reasoning(text)
    } else {
        Callback::Text(text)
    })
}

/// The final reply has the calls, so a chunk that cannot be used does not fail the turn.
fn read_fragments(arguments: &Array) -> Option<Callback> {
    let member = |value: &Value, key| value.member(key).ok();
    let choice = member(&member(&opaque(arguments.get(0)), "choices")?, "0")?;
    let calls =
        member(&member(&choice, "delta")?, "tool_calls").filter(|calls| !calls.is_nullish())?;
    let is_first = member(&choice, "index")?.count() <= Some(0);
    Some(Callback::Fragments(
        calls.snapshot_fragments().ok()?.into_array().ok()??,
    ))
    .filter(|_| is_first)
}

fn read_call(arguments: &Array) -> Option<Callback> {
    let read = || {
        let call = from_js(arguments.get(0))?.snapshot()?;
        let choice = opaque(arguments.get(2))
            .member("choiceIndex")?
            .count()
            .unwrap_or(0);
        Ok((
            [call]
                .into_iter()
                .chain(arguments.iter().skip(1).map(opaque))
                .collect(),
            choice,
        ))
    };
    Some(Callback::Call(read()))
}

impl Provider for JsProvider {
    fn can_stream(&self) -> Result<bool> {
        Ok(matches!(self, Self::Ai(ai) if ai.member("streamRequest")?.is_function()))
    }

    fn fetch(&self, mut request: Record) -> Task<'_, Value> {
        Box::pin(async move {
            let argument = if let Self::Memory(_) = self {
                request.take("messages")
            } else {
                request.into()
            };
            let (this, method, advice) = match self {
                Self::Chat(Some(function)) | Self::Memory(Some(function)) => {
                    return Ok(function.call(&Value::Undefined, &[argument]).await?);
                }
                Self::Ai(ai) => (ai.clone(), "fetchRequest", "ai has no fetchRequest"),
                Self::Chat(None) => (
                    global().member("Arcane")?.member("ai")?,
                    "chat",
                    "pass the chat or ai option",
                ),
                Self::Memory(None) => (
                    global().member("ai")?,
                    "fetch",
                    "pass a request function, or set globalThis.ai.fetch",
                ),
            };
            match this.member(method)? {
                function if function.is_function() => Ok(function.call(&this, &[argument]).await?),
                _ => Err(Kind::Unavailable.error(format!("there is no model to ask: {advice}"))),
            }
        })
    }

    fn stream<'a>(
        &'a self,
        mut request: Record,
        handlers: &'a Handlers,
        hear: Rc<dyn Fn(Callback)>,
    ) -> Task<'a, Value> {
        let Self::Ai(ai) = self else {
            return self.fetch(request);
        };
        Box::pin(async move {
            let observe = |read: fn(&Array) -> Option<Callback>| {
                let hear = hear.clone();
                Some(
                    Box::new(move |arguments| read(&arguments).into_iter().for_each(&*hear))
                        as Box<dyn Fn(Array)>,
                )
            };
            let response = Rc::new(RefCell::new(JsValue::UNDEFINED));
            let last_response = response.clone();
            let callbacks = [
                ("onChunk", observe(read_text), &handlers.on_chunk),
                (
                    "onDataChunk",
                    observe(read_fragments),
                    &handlers.on_data_chunk,
                ),
                ("onDataResult", None, &handlers.on_data_result),
                ("onToolCall", observe(read_call), &None),
                (
                    "onResponse",
                    Some(Box::new(move |arguments: Array| {
                        drop(last_response.replace(arguments.get(0)))
                    })),
                    &None,
                ),
            ];
            let mut gate = Gate::default();
            for (name, observer, handler) in callbacks {
                request.set(name, gate.function(observer, handler));
            }
            let returned = ai
                .invoke("streamRequest", &[request.into()])?
                .awaited()
                .await?;
            // The last `onResponse` comes before what was returned. A string is the reply's text.
            Ok(
                match Some(from_js(response.take())?)
                    .filter(|reply| !reply.is_nullish())
                    .unwrap_or(returned)
                {
                    Value::String(text) => Record::new()
                        .with("message", plain("assistant", text))
                        .into(),
                    reply => reply,
                },
            )
        })
    }
}
