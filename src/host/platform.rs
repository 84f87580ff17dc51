//! Dates, patterns, iteration and the console, for a service.

use std::rc::Rc;

use js_sys::{Date, Function, Object, Reflect, RegExp, Symbol};
use wasm_bindgen::{convert::TryFromJsValue, prelude::*};
use wasm_bindgen_futures::spawn_local;
use web_sys::AbortController;

use super::{
    http::TransportCore,
    provider::Injected,
    runtime::runtime,
    value::{global, opaque, settled, to_js},
};
use crate::{
    error::{Kind, Result},
    ports::Provider,
    service::{Match, Pattern, Platform},
    transport::Transport,
    value::Value,
};

#[wasm_bindgen]
extern "C" {
    // js-sys's own constructor and `exec` throw through Rust.
    #[wasm_bindgen(js_name = RegExp)]
    type Expression;

    #[wasm_bindgen(constructor, catch, js_class = "RegExp")]
    fn new(source: &str, flags: &str) -> Result<Expression, JsValue>;

    #[wasm_bindgen(method, catch, js_class = "RegExp")]
    fn exec(this: &Expression, text: &str) -> Result<JsValue, JsValue>;
}

pub struct JsPlatform;

/// The offset in bytes of the one in UTF-16 units.
fn byte_offset(text: &str, units: u64) -> usize {
    let mut passed = 0;
    let is_at_offset = |(_, next): &(usize, char)| {
        passed += next.len_utf16() as u64;
        passed > units
    };
    text.char_indices()
        .find(is_at_offset)
        .map_or(text.len(), |(at, _)| at)
}

impl Pattern for Expression {
    fn find(&self, text: &str, from: usize) -> Option<Match> {
        self.unchecked_ref::<RegExp>()
            .set_last_index(text.get(..from)?.encode_utf16().count() as u32);
        let array = opaque(self.exec(text).ok().filter(JsValue::is_object)?);
        let start = array.member("index").ok()?.count()?;
        let end = self.unchecked_ref::<RegExp>().last_index().into();
        Some(Match {
            bytes: byte_offset(text, start)..byte_offset(text, end),
            array,
        })
    }
}

impl Platform for JsPlatform {
    fn date(&self, time: f64) -> Value {
        opaque(Date::new(&time.into()).into())
    }

    fn time_of(&self, date: &Value) -> Option<f64> {
        let time = match date {
            Value::String(_) | Value::Number(_) => Date::new(&to_js(date)).get_time(),
            date => date.invoke("getTime", &[]).ok()?.number()?,
        };
        Some(time).filter(|time| time.is_finite())
    }

    fn iso_text(&self, time: f64) -> String {
        // Unlike `toISOString`, this does not throw for a time that is out of range.
        JsValue::from(Date::new(&time.into()).to_json())
            .as_string()
            .unwrap_or_default()
    }

    fn utc_offset(&self, time: f64) -> f64 {
        -Date::new(&time.into()).get_timezone_offset()
    }

    /// A copy, so that no state is shared with the app's object or between messages.
    fn pattern(&self, pattern: &Value) -> Result<Rc<dyn Pattern>> {
        let (source, flags) = match pattern {
            Value::String(_) => (pattern.clone(), Value::Undefined),
            _ => (pattern.member("source")?, pattern.member("flags")?),
        };
        let source = source
            .as_str()
            .ok_or_else(|| Kind::BadInput.error("regex must be a string or a RegExp"))?;
        let flags = flags.as_str().unwrap_or_default().replace('g', "") + "g";
        Ok(Rc::new(Expression::new(source, &flags)?))
    }

    fn abort_controller(&self) -> Result<Value> {
        Ok(opaque(AbortController::new()?.into()))
    }

    fn iterator(&self, iterable: &Value) -> Result<Option<Value>> {
        let iterable = to_js(iterable);
        for key in [Symbol::async_iterator(), Symbol::iterator()]
            .iter()
            .filter(|_| iterable.is_object())
        {
            if let Ok(method) = Reflect::get(&iterable, key)?.dyn_into::<Function>() {
                return Ok(Some(opaque(method.call0(&iterable)?)));
            }
        }
        Ok(None)
    }

    fn share(&self, data: &Value) -> Value {
        opaque(to_js(data))
    }

    fn error(&self, message: &str) -> Value {
        opaque(Object::from(js_sys::Error::new(message)).into())
    }

    fn console(&self, method: &str, text: &str) {
        drop(
            global()
                .member("console")
                .and_then(|console| console.invoke(method, &[text.into()])),
        );
    }

    fn detach(&self, promise: &Value, log: bool) {
        if let Value::Host(_) = promise {
            let outcome = settled(&to_js(promise));
            spawn_local(async move {
                if let (Err(error), true) = (outcome.await, log) {
                    runtime().log_error(error.into());
                }
            });
        }
    }

    fn injected(&self, ai: Value, chat: Value) -> Rc<dyn Provider> {
        Rc::new(if ai.is_truthy() {
            Injected::Ai(ai)
        } else {
            Injected::Chat(chat)
        })
    }

    fn transport(&self, options: Value, core: Value) -> Result<Transport> {
        TransportCore::try_from_js_value(to_js(&core.invoke("share", &[])?))?.with(options)
    }
}
