//! The draft as JavaScript objects. Each update converts only what is new, and finished parts of JSON are
//! shared between snapshots.

use js_sys::{Array, JsString, Object, Reflect};
use wasm_bindgen::prelude::*;

use super::js;
use crate::{
    activity::Draft,
    base::value::{Record, Value},
    host::value::{js_text, opaque, to_js},
    model::reply::{Builder, PartialCall, PartialJson},
};

#[wasm_bindgen(module = "/src/host/bindings/snapshot.js")]
extern "C" {
    fn grown(
        draft: &JsValue,
        content: JsValue,
        reasoning: JsValue,
        calls: &Array,
        output: &JsValue,
    ) -> JsValue;
}

/// An open array or object is copied for each snapshot up to this size. Past it, it grows in place,
/// since copying it each time would be quadratic.
const MAX_COPIED_ENTRIES: u32 = 256;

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
struct Growing {
    root: JsValue,
    open: Vec<Container>,
    /// The string that is being extended.
    string: JsValue,
}

impl Growing {
    fn put(&mut self, value: JsValue) {
        match self.open.last() {
            Some(container) => container.put(&value),
            None => self.root = value,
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

impl Builder for Growing {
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
struct JsonView(PartialJson, Growing);

impl JsonView {
    fn feed(&mut self, more: &str) -> &JsValue {
        if !more.is_empty() {
            self.1.detach();
            self.0.feed(more, &mut self.1);
        }
        &self.1.root
    }
}

#[derive(Default)]
struct CallView {
    arguments: JsonView,
    /// The lengths of the id, name and arguments that `object` shows.
    shown: Option<[usize; 3]>,
    object: JsValue,
}

impl CallView {
    /// Tells whether it has changed.
    fn update(&mut self, call: &PartialCall) -> bool {
        let lengths = [
            call.id.len(),
            call.name.len(),
            call.arguments.as_str().len(),
        ];
        let shown = self.shown.replace(lengths);
        if shown != Some(lengths) {
            let [.., parsed] = shown.unwrap_or_default();
            let root = Some(self.arguments.feed(call.arguments.since(parsed)).clone());
            let args = root
                .filter(|root| root.is_object() && !Array::is_array(root))
                .map_or(Record::new().into(), opaque);
            self.object = js(Record::new()
                .with("id", &*call.id)
                .with("name", &*call.name)
                .with("args", args));
        }
        shown != Some(lengths)
    }
}

#[derive(Default)]
pub struct DraftView {
    object: JsValue,
    /// How much of the content and of the reasoning `object` has.
    shown: (usize, usize),
    calls: Vec<CallView>,
    call_objects: Array,
    /// From where the JSON begins, which may be after the start of a code block.
    output: Option<JsonView>,
}

impl DraftView {
    pub fn new(draft: &Draft) -> Self {
        let view = Self {
            shown: (0, draft.reasoning_from),
            ..Self::default()
        };
        Self {
            object: grown(
                &view.object,
                js_text(&draft.start),
                js_text(""),
                &view.call_objects,
                &view.object,
            ),
            ..view
        }
    }

    pub fn update(&mut self, draft: &Draft) -> &JsValue {
        let reply = draft.reply.borrow();
        let (content, reasoning) = (
            reply.content.since(self.shown.0),
            reply.reasoning.since(self.shown.1),
        );
        self.shown = (self.shown.0 + content.len(), self.shown.1 + reasoning.len());
        self.calls
            .resize_with(reply.calls.so_far().len(), CallView::default);
        let changed_calls = self
            .calls
            .iter_mut()
            .zip(reply.calls.so_far())
            .map(|(view, call)| usize::from(view.update(call)))
            .sum::<usize>();
        if changed_calls > 0 {
            self.call_objects = self.calls.iter().map(|view| &view.object).collect();
        }
        let json = if self.output.is_some() {
            content
        } else {
            content.trim_start_matches(|c| !draft.is_structured || !matches!(c, '{' | '['))
        };
        if !json.is_empty() {
            self.output.get_or_insert_default().feed(json);
        }
        if changed_calls + content.len() + reasoning.len() > 0 {
            let output = self.output.as_ref().map(|output| output.1.root.clone());
            self.object = grown(
                &self.object,
                js_text(content),
                js_text(reasoning),
                &self.call_objects,
                &output.unwrap_or_default(),
            );
        }
        &self.object
    }
}
