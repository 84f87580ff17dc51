//! Dates, patterns, aborts and the console, for a service.

use std::{ops::Range, rc::Rc};

use js_sys::{Date, JsString, Object, RegExp};
use wasm_bindgen::prelude::*;
use web_sys::AbortController;

use super::{
    buffer,
    value::{global, opaque, to_js},
};
use crate::{
    base::{
        Buffer,
        error::{Kind, Result},
        value::Value,
    },
    service::{Abort, Match, Pattern, Platform},
};

#[wasm_bindgen]
extern "C" {
    // js-sys's own constructor and `exec` throw through Rust.
    #[wasm_bindgen(js_name = RegExp)]
    type Expression;

    #[wasm_bindgen(constructor, catch, js_class = "RegExp")]
    fn new(source: &str, flags: &str) -> Result<Expression, JsValue>;

    #[wasm_bindgen(method, catch, js_class = "RegExp")]
    fn exec(this: &Expression, text: &JsString) -> Result<JsValue, JsValue>;
}

pub struct JsPlatform;

/// Turns rising offsets in UTF-16 units into offsets in bytes, in one pass over `text`.
fn byte_offsets(text: &str) -> impl FnMut(u32) -> usize {
    let (mut chars, mut units, mut bytes) = (text.chars().peekable(), 0, 0);
    move |offset| {
        while let Some(next) = chars.next_if(|next| units + next.len_utf16() <= offset as usize) {
            units += next.len_utf16();
            bytes += next.len_utf8();
        }
        bytes
    }
}

impl Expression {
    /// In UTF-16 units.
    fn next_match(&self, text: &JsString, from: u32) -> Option<(Range<u32>, Value)> {
        let regex = self.unchecked_ref::<RegExp>();
        regex.set_last_index(from);
        let array = opaque(self.exec(text).ok().filter(JsValue::is_object)?);
        let start = array.member("index").ok()?.count()? as u32;
        Some((start..regex.last_index(), array))
    }
}

impl Pattern for Expression {
    fn first(&self, text: &str) -> Option<Match> {
        let ((units, array), mut offset) = (self.next_match(&text.into(), 0)?, byte_offsets(text));
        Some(Match {
            bytes: offset(units.start)..offset(units.end),
            array,
        })
    }

    fn all(&self, text: &str, from: usize) -> Vec<Range<usize>> {
        let (shared, mut offset, mut found) = (text.into(), byte_offsets(text), Vec::new());
        let mut next = text.get(..from).unwrap_or(text).encode_utf16().count() as u32;
        while let Some((units, _)) = self.next_match(&shared, next) {
            let bytes = offset(units.start)..offset(units.end);
            // A whole character, or a pattern with the `u` flag would step back to where it was.
            let after = text.get(bytes.end..).and_then(|rest| rest.chars().next());
            let step = after.map_or(1, char::len_utf16) as u32;
            next = match units.is_empty() {
                true => units.end + step,
                false => units.end,
            };
            found.extend(Some(bytes).filter(|bytes| !bytes.is_empty()));
        }
        found
    }
}

impl Platform for JsPlatform {
    fn date(&self, time: f64) -> Value {
        opaque(Date::new(&time.into()).into())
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

    fn decode_base64(&self, text: &str) -> Option<Rc<dyn Buffer>> {
        buffer::read(&text.into())
    }

    fn abort_controller(&self) -> Result<Box<dyn Abort>> {
        Ok(Box::new(AbortController::new()?))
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
}

impl Abort for AbortController {
    fn signal(&self) -> Value {
        opaque(self.signal().into())
    }

    fn abort(&self) {
        self.abort();
    }
}
