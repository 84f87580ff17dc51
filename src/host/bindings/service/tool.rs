//! The app's tools, through the handles of src/js/core/service/tool-handle.ts.

use std::rc::Rc;

use js_sys::Array;

use super::input::{plain_json, read_attachments};
use crate::{
    base::{
        error::Result,
        task::Task,
        value::{Record, Value},
    },
    host::{callbacks::Gate, platform::JsPlatform, value::opaque},
    service::{
        Platform,
        tools::{Invocation, Output, Returned, Tool},
    },
};

pub struct JsTool(pub Value);

struct JsReturned {
    /// The `ToolResult`, which after hooks may edit.
    result: Value,
    /// Its text and data before they did.
    text: Rc<str>,
    data: Value,
    files: Value,
    error: Option<Value>,
}

/// From `{ result, files }`.
pub fn read_returned(returned: Value) -> Result<Box<dyn Returned>> {
    let result = returned.member("result")?;
    let (text, error) = (
        result.member("result")?.into_text()?,
        result.member("error")?,
    );
    let error = match result.member("status")?.as_str() {
        Some("error") if error.member("message")?.as_str().is_some() => Some(error),
        Some("error") => Some(JsPlatform.error(&text)),
        _ => None,
    };
    Ok(Box::new(JsReturned {
        data: result.member("data")?,
        files: returned.member("files")?,
        result,
        text,
        error,
    }))
}

impl Returned for JsReturned {
    fn subject(&self) -> Result<Value, Value> {
        self.error.clone().map_or(Ok(self.result.clone()), Err)
    }

    fn read(&self) -> Result<Output> {
        let (text, data) = (
            self.result.member("result")?.into_text()?,
            self.result.member("data")?,
        );
        // A hook that took something out of the text must not leave it in the data.
        let is_outdated = text != self.text && data == self.data;
        let has_files = self
            .result
            .member("attachments")?
            .member("length")?
            .is_truthy();
        let attachments = if has_files {
            read_attachments(self.files.clone())?
        } else {
            Vec::new()
        };
        Ok(Output {
            text,
            attachments,
            data: plain_json(&data)?.filter(|_| !is_outdated),
        })
    }
}

impl JsTool {
    fn has_flag(&self, name: &str) -> bool {
        self.0.member(name).is_ok_and(|flag| flag.is_true())
    }

    fn ask(&self, method: &str, arguments: &[Value]) -> Task<'static, Value> {
        let called = self.0.invoke(method, arguments);
        Box::pin(async { Ok(called?.awaited().await?) })
    }
}

impl Tool for JsTool {
    fn is_idempotent(&self) -> bool {
        self.has_flag("idempotent")
    }

    fn is_answered_by_app(&self) -> bool {
        self.has_flag("isAnsweredByApp")
    }

    fn is_transient(&self) -> bool {
        self.has_flag("isTransient")
    }

    fn timeout(&self) -> Option<u32> {
        let milliseconds = self.0.member("timeout").ok()?.number()?;
        Some(milliseconds.ceil() as u32)
    }

    fn schema(&self) -> Option<Value> {
        let schema = self.0.invoke("schema", &[]).ok()?.snapshot().ok()?;
        Some(schema).filter(Value::is_truthy)
    }

    fn check(&self, arguments: &Value) -> Task<'_, ()> {
        let checked = self.ask("check", std::slice::from_ref(arguments));
        Box::pin(async { checked.await.map(drop) })
    }

    fn needs_approval(&self, arguments: &Value, call_id: &Rc<str>) -> Task<'_, bool> {
        let asked = self.ask(
            "needsApproval",
            &[arguments.clone(), call_id.clone().into()],
        );
        Box::pin(async { Ok(asked.await?.is_truthy()) })
    }

    fn execute(&self, arguments: &Value, call: Invocation) -> Task<'_, Vec<Box<dyn Returned>>> {
        let mut gate = Gate::default();
        let report = move |arguments: Array| {
            (call.progress)(
                plain_json(&opaque(arguments.get(0)))
                    .ok()
                    .flatten()
                    .unwrap_or(Value::Null),
            )
        };
        let context = Record::new()
            .with("signal", call.signal)
            .with("callId", call.call_id)
            .with_some("chatFileName", call.chat)
            .with_some("earlier", call.earlier)
            .with("progress", gate.function(Some(Box::new(report)), &None));
        let returned = self.ask("execute", &[arguments.clone(), context.into()]);
        Box::pin(async {
            let _gate = gate;
            returned
                .await?
                .into_array()?
                .unwrap_or_default()
                .into_iter()
                .map(read_returned)
                .collect()
        })
    }
}
