//! The draft as JavaScript objects. Each update converts only what is new: engines join strings
//! without copying them, and finished parts of the arguments are shared between snapshots.

use js_sys::{Array, JsString, Object, Reflect};
use wasm_bindgen::prelude::*;

use super::js;
use crate::{
    base::value::{Fragments, Record, Value},
    host::value::{opaque, to_js},
    model::reply::{Builder, Draft, PartialJson},
};

/// An open array or object is copied for each snapshot up to this size. Past it, it grows in place,
/// since copying it each time would be quadratic.
const MAX_COPIED_ENTRIES: u32 = 256;

struct GrowingText {
    text: JsString,
    converted: usize,
}

impl Default for GrowingText {
    fn default() -> Self {
        Self {
            text: "".into(),
            converted: 0,
        }
    }
}

impl GrowingText {
    fn update(&mut self, source: &Fragments) -> Value {
        let more = source.since(self.converted);
        if !more.is_empty() {
            self.text = self.text.concat(&JsString::from(more));
            self.converted += more.len();
        }
        opaque(self.text.clone().into())
    }
}

/// An array or object that is still open.
struct Container {
    object: Object,
    is_array: bool,
    entries: u32,
    /// Of the latest entry.
    key: JsValue,
}

impl Container {
    fn put(&self, value: &JsValue) {
        // Once `__proto__` is an own property, assigning to it no longer sets the prototype.
        if self.key == "__proto__" {
            let property = js(Record::new()
                .with("writable", true)
                .with("enumerable", true)
                .with("configurable", true));
            drop(Reflect::define_property(
                &self.object,
                &self.key,
                property.unchecked_ref::<Object>(),
            ));
        }
        drop(Reflect::set(&self.object, &self.key, value));
    }

    fn copy(&mut self) {
        self.object = match self.is_array {
            _ if self.entries > MAX_COPIED_ENTRIES => return,
            true => Array::from(&self.object).into(),
            false => Object::from_entries(&Object::entries(&self.object)).unwrap_or_default(),
        };
    }
}

#[derive(Default)]
struct Arguments {
    root: Option<JsValue>,
    open: Vec<Container>,
    /// The string that is being extended.
    string: JsValue,
}

impl Arguments {
    fn put(&mut self, value: JsValue) {
        match self.open.last() {
            Some(container) => container.put(&value),
            None => self.root = Some(value),
        }
    }

    /// Leaves the objects that earlier snapshots hold as they were.
    fn detach(&mut self) {
        for mut container in std::mem::take(&mut self.open) {
            container.copy();
            self.put(container.object.clone().into());
            self.open.push(container);
        }
    }
}

impl Builder for Arguments {
    fn start(&mut self, key: Option<&str>, value: Value) {
        if let Some(container) = self.open.last_mut() {
            container.key = key.map_or(container.entries.into(), JsValue::from);
            container.entries += 1;
        }
        let started = to_js(&value);
        self.put(started.clone());
        match value {
            Value::Array(_) | Value::Record(_) => self.open.push(Container {
                object: started.unchecked_into(),
                is_array: matches!(value, Value::Array(_)),
                entries: 0,
                key: JsValue::UNDEFINED,
            }),
            _ => self.string = started,
        }
    }

    fn text(&mut self, more: &str) {
        self.string = self
            .string
            .unchecked_ref::<JsString>()
            .concat(&JsString::from(more))
            .into();
        self.put(self.string.clone());
    }

    fn close(&mut self) {
        self.open.pop();
    }
}

#[derive(Default)]
struct CallView {
    parser: PartialJson,
    arguments: Arguments,
    /// The lengths of the id, name and arguments that `object` shows.
    shown: Option<[usize; 3]>,
    object: JsValue,
}

#[derive(Default)]
pub struct DraftView {
    content: GrowingText,
    reasoning: GrowingText,
    calls: Vec<CallView>,
}

impl DraftView {
    pub fn update(&mut self, draft: &Draft) -> JsValue {
        self.calls
            .resize_with(draft.calls.so_far().len(), CallView::default);
        let calls = self
            .calls
            .iter_mut()
            .zip(draft.calls.so_far())
            .map(|(view, call)| {
                let lengths = [
                    call.id.len(),
                    call.name.len(),
                    call.arguments.as_str().len(),
                ];
                let shown = view.shown.replace(lengths);
                if shown != Some(lengths) {
                    let [.., parsed] = shown.unwrap_or_default();
                    view.arguments.detach();
                    view.parser
                        .feed(call.arguments.since(parsed), &mut view.arguments);
                    let args = view
                        .arguments
                        .root
                        .clone()
                        .filter(|root| root.is_object() && !Array::is_array(root))
                        .map_or(Record::new().into(), opaque);
                    view.object = js(Record::new()
                        .with("id", &*call.id)
                        .with("name", &*call.name)
                        .with("args", args));
                }
                opaque(view.object.clone())
            });
        js(Record::new()
            .with("content", self.content.update(&draft.content))
            .with("reasoning", self.reasoning.update(&draft.reasoning))
            .with("toolCalls", calls.collect::<Vec<_>>()))
    }
}
