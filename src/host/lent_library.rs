//! A library on a store that another wasm instance lends.

use std::rc::Rc;

use js_sys::{Date, Function};
use wasm_bindgen::JsValue;

use super::{
    remote::LentBackend,
    runtime::runtime,
    value::{opaque, serialized},
};
use crate::{
    library::{Calendar, Library},
    log::Chats,
    store::{Change, Tables},
};

struct JsCalendar;

impl Calendar for JsCalendar {
    fn parse(&self, text: &str) -> Option<f64> {
        Some(Date::parse(text)).filter(|time| time.is_finite())
    }

    fn iso_text(&self, time: f64) -> String {
        JsValue::from(Date::new(&time.into()).to_json())
            .as_string()
            .unwrap_or_default()
    }
}

/// `backend` is as [`LentBackend`] takes it. `publish` gets the end of a scope, and a change.
pub fn lent_library(backend: Function, publish: Function) -> Rc<Library> {
    let on_change = move |scope: String, change: Change| {
        drop(publish.call2(&JsValue::UNDEFINED, &scope.into(), &serialized(&change)))
    };
    let backend = Rc::new(LentBackend::new(opaque(backend.into())));
    let tables = Tables::new(
        backend,
        runtime(),
        &Chats,
        Box::pin(async { Ok(None) }),
        Box::new(on_change),
    );
    Library::new(Rc::new(tables), runtime(), Rc::new(JsCalendar))
}
