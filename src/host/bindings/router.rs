//! `ToolCallRouter`. It works on the caller's values in place, since arguments and results must keep
//! their identity.

use js_sys::{Array, Function, JSON, Object, Promise, Reflect};
use wasm_bindgen::prelude::*;

use super::{arg, promise};
use crate::{
    base::{
        error::{Kind, Result},
        value::Value,
    },
    host::value::{is_record, opaque, own_keys, settled, to_js},
};

#[wasm_bindgen(js_name = parseArguments)]
pub fn parse_arguments(value: JsValue, name: JsValue) -> Result<JsValue> {
    let name = arg(name)?.text();
    let tool = name.as_deref().unwrap_or("the tool");
    let arguments = match arg(value.clone())?.as_str() {
        Some(text) => JSON::parse(text).map_err(|error| {
            let problem = format!("the arguments for {tool} are not valid JSON");
            Kind::Plain.caused_by(problem, error.into())
        })?,
        None => value,
    };
    if !is_record(&arguments)?
        || opaque(arguments.clone())
            .member("message")?
            .text()
            .is_none()
    {
        return Err(Kind::RouterMessageRequired.error(format!(
            "the arguments for {tool} must be an object whose \"message\" is text"
        )));
    }
    Ok(arguments)
}

#[wasm_bindgen(js_name = handleResponse)]
pub fn handle_response(response: JsValue, handlers: JsValue) -> Result<Promise> {
    let calls = calls_in(&arg(response)?)?;
    Ok(promise(async move {
        let mut results = Vec::new();
        for call in calls {
            let function = call.member("function")?;
            let name = function.member("name")?.text();
            let name = name.ok_or_else(|| Kind::Plain.error("a tool call has no function name"))?;
            let arguments = match function.member("arguments")? {
                Value::Undefined => "".into(),
                arguments => arguments,
            };
            results.push(run(&handlers, &name, to_js(&arguments)).await?);
        }
        Ok(match results.len() {
            1 => results.pop().unwrap_or_default(),
            _ => Value::Array(results),
        })
    }))
}

#[wasm_bindgen(js_name = handleStreamedCalls)]
pub fn handle_streamed_calls(calls: JsValue, handlers: JsValue) -> Result<Promise> {
    let names = own_keys(&calls)?;
    let names = names.ok_or_else(|| Kind::Plain.error("calls must map tool names to arguments"))?;
    let start = |name: JsValue| {
        let (arguments, handlers) = (Reflect::get(&calls, &name), handlers.clone());
        let name = name.as_string().unwrap_or_default();
        promise(async move { run(&handlers, &name, arguments?).await })
    };
    Ok(Promise::all_settled(
        &names.iter().map(start).collect::<Array>(),
    ))
}

fn calls_in(response: &Value) -> Result<Vec<Value>> {
    let choice = response.member("choices")?.member("0")?;
    let mut calls = choice.member("message")?.member("tool_calls")?;
    if calls.is_nullish() {
        calls = response.member("message")?.member("tool_calls")?;
    }
    let calls = calls.into_array()?.filter(|calls| !calls.is_empty());
    calls.ok_or_else(|| Kind::Plain.error("the response has no tool calls"))
}

async fn run(handlers: &JsValue, name: &str, arguments: JsValue) -> Result<Value> {
    let handler = find_handler(handlers, name)?;
    let handler = handler.ok_or_else(|| Kind::Plain.error(format!("{name} has no handler")))?;
    let arguments = parse_arguments(arguments, name.into())?;
    let returned = Reflect::apply(&handler, handlers, &Array::of1(&arguments))?;
    Ok(opaque(settled(&returned).await?))
}

/// The model picks the name, so what every object inherits must not count.
fn find_handler(handlers: &JsValue, name: &str) -> Result<Option<Function>> {
    if !handlers.is_object() && !handlers.is_function() {
        return Ok(None);
    }
    let key = JsValue::from(name);
    let is_built_in = Reflect::has(&Object::new(), &key)?;
    let own = Reflect::get_own_property_descriptor(handlers.unchecked_ref::<Object>(), &key)?;
    if is_built_in && own.is_undefined() {
        return Ok(None);
    }
    Ok(Reflect::get(handlers, &key)?.dyn_into().ok())
}
