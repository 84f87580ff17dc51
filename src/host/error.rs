//! The core's errors as real JavaScript errors, and the other way round.

use js_sys::{Object, RangeError, Reflect, TypeError};
use wasm_bindgen::prelude::*;

use super::value::{opaque, to_js};
use crate::base::{
    error::{Class, Error, Fault, Kind},
    value::{Record, Value},
};

impl From<JsValue> for Error {
    fn from(thrown: JsValue) -> Self {
        Self::thrown(opaque(thrown))
    }
}

impl From<Error> for JsValue {
    fn from(error: Error) -> Self {
        to_js(&error.exported(|fault| opaque(export(fault))))
    }
}

fn export(fault: &Fault) -> JsValue {
    match fault {
        Fault::Thrown(thrown) => to_js(thrown),
        Fault::Ours {
            kind,
            message,
            cause,
            details,
        } => {
            let error = create(*kind, message);
            if let Some(cause) = cause {
                define(&error, "cause", opaque(cause.clone().into()), false);
            }
            for (key, value) in details.iter() {
                define(&error, key, value.clone(), true);
            }
            error
        }
        Fault::Read(error) => {
            let error = JsValue::from(error.clone());
            if Reflect::get(&error, &"code".into()).is_ok_and(|code| code.is_falsy()) {
                let (_, code) = Kind::IncoherentPersistence.class_and_code();
                define(&error, "code", code.into(), true);
            }
            error
        }
    }
}

fn create(kind: Kind, message: &str) -> JsValue {
    let (class, code) = kind.class_and_code();
    let error: JsValue = match class {
        Class::TypeError => TypeError::new(message).into(),
        Class::RangeError => RangeError::new(message).into(),
        Class::Error | Class::Named(_) => js_sys::Error::new(message).into(),
    };
    if let Class::Named(name) = class {
        define(&error, "name", name.into(), false);
    }
    if let Some(code) = code {
        define(&error, "code", code.into(), true);
    }
    error
}

/// Not an assignment, since a `DOMException` inherits a `code` that is read-only.
fn define(error: &JsValue, key: &str, value: Value, enumerable: bool) {
    let property = Record::new()
        .with("value", value)
        .with("enumerable", enumerable)
        .with("writable", true)
        .with("configurable", true);
    let property: Object = to_js(&property.into()).unchecked_into();
    // A frozen error stays as it is.
    let _ = Reflect::define_property(error.unchecked_ref::<Object>(), &key.into(), &property);
}
