//! JavaScript values to and from the core's [`Value`].
//!
//! Whatever can run a caller's getter or proxy trap is imported with `catch`: an exception that
//! passed through Rust would skip its destructors.

use std::{any::Any, cell::RefCell, fmt, rc::Rc};

use futures_lite::future::BoxedLocal;
use js_sys::{Array, Function, JSON, JsString, Object, Promise, Reflect};
use serde::Serialize;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::base::{
    task::OnDrop,
    value::{Budget, Halves, HostValue, Record, Value, ValueError, json},
};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = Array, js_name = isArray)]
    fn is_array(value: &JsValue) -> Result<bool, JsValue>;

    #[wasm_bindgen(catch, js_namespace = Object, js_name = keys)]
    fn keys(value: &JsValue) -> Result<Array, JsValue>;
}

struct JsRef(JsValue);

/// Holds any value, a primitive too, so that it comes back exactly as it was.
pub fn opaque(value: JsValue) -> Value {
    Value::Host(Rc::new(JsRef(value)))
}

pub fn thrown(error: JsValue) -> ValueError {
    ValueError::Thrown(opaque(error))
}

pub fn global() -> Value {
    opaque(js_sys::global().into())
}

/// Copies a primitive, with any half of an emoji as U+FFFD, and refers to anything else.
pub fn from_js(value: JsValue) -> Result<Value, ValueError> {
    convert(value, &mut Budget::default())
}

/// As [`from_js`], for text that will go into [`crate::base::value::Fragments`].
pub fn fragment_from_js(value: JsValue) -> Result<Value, ValueError> {
    convert(value, &mut Budget::with(Halves::Keep))
}

fn convert(value: JsValue, budget: &mut Budget) -> Result<Value, ValueError> {
    Ok(if value.is_undefined() {
        Value::Undefined
    } else if value.is_string() {
        text(&value, budget)?.as_str().into()
    } else if value.is_null() {
        Value::Null
    } else if let Some(number) = value.as_f64() {
        number.into()
    } else if let Some(flag) = value.as_bool() {
        flag.into()
    } else {
        opaque(value)
    })
}

fn text(string: &JsValue, budget: &mut Budget) -> Result<String, ValueError> {
    let string: &JsString = string.unchecked_ref();
    budget.spend_text(string.length() as usize)?;
    let text = string.as_string().unwrap_or_default();
    if budget.halves == Halves::Replace || !text.contains(char::REPLACEMENT_CHARACTER) {
        return Ok(text);
    }
    let mut exact = String::new();
    for decoded in char::decode_utf16(string.iter()) {
        match decoded {
            Ok(whole) => exact.push(whole),
            Err(half) => budget.halves.write(half.unpaired_surrogate(), &mut exact),
        }
    }
    Ok(exact)
}

/// Making a JavaScript string costs more than most uses of one, and the same keys and words come again and again.
pub fn js_text(text: &str) -> JsValue {
    const SLOTS: usize = 256;
    const LONGEST: usize = 32;
    thread_local!(static RECENT: RefCell<Vec<(String, JsValue)>> = RefCell::new(vec![(String::new(), "".into()); SLOTS]));
    let hash = text
        .bytes()
        .take(LONGEST)
        .fold(0, |hash, byte| (hash * 31 + usize::from(byte)) % SLOTS);
    RECENT.with_borrow_mut(
        |recent| match recent.get_mut(hash).filter(|_| text.len() <= LONGEST) {
            Some(slot) => {
                if slot.0 != text {
                    text.clone_into(&mut slot.0);
                    slot.1 = text.into();
                }
                slot.1.clone()
            }
            None => text.into(),
        },
    )
}

pub fn to_js(value: &Value) -> JsValue {
    match value {
        Value::Undefined => JsValue::UNDEFINED,
        Value::Null => JsValue::NULL,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => (*number).into(),
        Value::String(string) => js_text(string),
        Value::Host(host) => {
            let js = (host.as_ref() as &dyn Any).downcast_ref::<JsRef>();
            js.map_or(JsValue::UNDEFINED, |js| js.0.clone())
        }
        // One crossing instead of several for each field.
        data if is_json(data) => JSON::parse(&json::stringify(data)).unwrap_or_default(),
        Value::Array(items) => items.iter().map(to_js).collect::<Array>().into(),
        Value::Record(record) => {
            // Unlike assignment, this makes `__proto__` a key like any other.
            let entry = |(key, value): (&str, _)| Array::of2(&js_text(key), &to_js(value));
            let entries: Array = record.iter().map(entry).collect();
            Object::from_entries(&entries).unwrap_or_default().into()
        }
    }
}

/// Strings of the host's, such as an image in base64, never pass through wasm.
pub fn json_text(value: &Value) -> Result<JsValue, JsValue> {
    match is_json(value) {
        true => Ok(json::stringify(value).into()),
        false => JSON::stringify(&to_js(value)).map(Into::into),
    }
}

/// For structs of a fixed shape only: serde would follow a caller's cycle for ever.
pub fn serialized(value: &impl Serialize) -> JsValue {
    let serializer = serde_wasm_bindgen::Serializer::json_compatible();
    value.serialize(&serializer).unwrap_or_default()
}

fn is_json(value: &Value) -> bool {
    match value {
        Value::Undefined | Value::Host(_) => false,
        Value::Number(number) => number.is_finite(),
        Value::Array(items) => items.iter().all(is_json),
        Value::Record(record) => record.iter().all(|(_, value)| is_json(value)),
        _ => true,
    }
}

/// `await`, for a value that may be any caller's thenable.
pub fn settled(value: &JsValue) -> JsFuture {
    JsFuture::from(Promise::new(&mut |resolve, _| {
        drop(resolve.call1(&JsValue::UNDEFINED, value));
    }))
}

/// Whether its prototype is `Object.prototype` or null.
pub fn is_record(value: &JsValue) -> Result<bool, JsValue> {
    if !value.is_object() {
        return Ok(false);
    }
    let prototype = Reflect::get_prototype_of(value)?;
    Ok(prototype.is_null() || prototype == Object::get_prototype_of(&Object::new()))
}

/// The own enumerable keys of an object that is not an array.
pub fn own_keys(value: &JsValue) -> Result<Option<Array>, JsValue> {
    match value.is_object() && !is_array(value)? {
        true => keys(value).map(Some),
        false => Ok(None),
    }
}

impl JsRef {
    fn get(&self, key: &JsValue, budget: &mut Budget) -> Result<Value, ValueError> {
        convert(Reflect::get(&self.0, key).map_err(thrown)?, budget)
    }
}

impl HostValue for JsRef {
    fn open(&self, budget: &mut Budget) -> Result<Option<Value>, ValueError> {
        if is_array(&self.0).map_err(thrown)? {
            let length = self.member("length")?.count().unwrap_or(0);
            let length = u32::try_from(length).unwrap_or(u32::MAX);
            budget.spend_values(length as usize)?;
            let items = (0..length).map(|index| self.get(&index.into(), budget));
            return Ok(Some(Value::Array(items.collect::<Result<_, _>>()?)));
        }
        if !is_record(&self.0).map_err(thrown)? {
            return Ok(None);
        }
        let keys = keys(&self.0).map_err(thrown)?;
        budget.spend_values(keys.length() as usize)?;
        let mut record = Record::new();
        for key in keys {
            record.push(text(&key, budget)?, self.get(&key, budget)?);
        }
        Ok(Some(record.into()))
    }

    fn member(&self, key: &str) -> Result<Value, ValueError> {
        match self.0.is_object() || self.0.is_function() {
            true => self.get(&js_text(key), &mut Budget::default()),
            false => Ok(Value::Undefined),
        }
    }

    fn is_function(&self) -> bool {
        self.0.is_function()
    }

    fn call(&self, this: &Value, args: &[Value]) -> Result<Value, ValueError> {
        // Each push is a call out of wasm, and a handler is called for every delta.
        let args = match args {
            [first, second, third] => Array::of3(&to_js(first), &to_js(second), &to_js(third)),
            args => args.iter().map(to_js).collect(),
        };
        from_js(
            Reflect::apply(self.0.unchecked_ref::<Function>(), &to_js(this), &args)
                .map_err(thrown)?,
        )
    }

    fn awaited(&self) -> BoxedLocal<Result<Value, ValueError>> {
        // What waits for a promise is freed only when that settles, and the caller's may never.
        let mut give_up = JsValue::UNDEFINED.unchecked_into::<Function>();
        let given_up = Promise::new(&mut |resolve, _| give_up = resolve);
        let outcome = JsFuture::from(Promise::race(&Array::of2(&self.0, &given_up)));
        let cleanup = OnDrop(move || drop(give_up.call0(&JsValue::UNDEFINED)));
        Box::pin(async {
            let _cleanup = cleanup;
            from_js(outcome.await.map_err(thrown)?)
        })
    }

    fn to_json(&self) -> Result<Value, ValueError> {
        from_js(JSON::stringify(&self.0).map_err(thrown)?.into())
    }

    fn is(&self, other: &dyn HostValue) -> bool {
        let other = (other as &dyn Any).downcast_ref::<Self>();
        other.is_some_and(|other| Object::is(&self.0, &other.0))
    }
}

impl fmt::Debug for JsRef {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JsRef")
    }
}

/// The strings in a JavaScript array.
pub fn strings(array: &JsValue) -> Vec<Rc<str>> {
    let items = array.unchecked_ref::<js_sys::Array>().iter();
    items
        .filter_map(|item| item.as_string().map(Rc::from))
        .collect()
}
