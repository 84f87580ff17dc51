//! `startSync`: the exports of the sync wasm.

use std::rc::Rc;

use js_sys::{Function, Promise, Uint8Array};
use wasm_bindgen::prelude::*;

use super::{arg, promise};
use crate::{
    base::{
        error::Result,
        task::Task,
        value::{Record, Value},
    },
    host::{
        crypto::{crypto, read_secret},
        lent_library::lent_library,
        value::{opaque, to_js},
    },
    sync::{Remote, Syncer},
};

/// Holds `(method, ...arguments)`. The facade checks what the app's remote resolves.
struct JsRemote(Value);

impl JsRemote {
    fn ask<T>(&self, arguments: Vec<Value>, read: fn(Value) -> T) -> Task<'_, T>
    where
        T: 'static,
    {
        Box::pin(async move {
            Ok(read(
                self.0
                    .call(&Value::Undefined, &arguments)
                    .await?
                    .snapshot()?,
            ))
        })
    }
}

impl Remote for JsRemote {
    fn get<'a>(&'a self, key: &'a str) -> Task<'a, Option<Vec<u8>>> {
        self.ask(vec!["get".into(), key.into()], |bytes| {
            (!bytes.is_nullish()).then(|| to_js(&bytes).unchecked_into::<Uint8Array>().to_vec())
        })
    }

    fn put<'a>(&'a self, key: &'a str, bytes: &'a [u8], if_absent: bool) -> Task<'a, bool> {
        let bytes = opaque(Uint8Array::from(bytes).into());
        self.ask(
            vec!["put".into(), key.into(), bytes, if_absent.into()],
            |is_new| is_new.is_true(),
        )
    }

    fn list<'a>(&'a self, prefix: &'a str, after: Option<&'a str>) -> Task<'a, Vec<String>> {
        self.ask(vec!["list".into(), prefix.into(), after.into()], |keys| {
            keys.items()
                .iter()
                .filter_map(Value::as_str)
                .map(str::to_owned)
                .collect()
        })
    }

    fn delete<'a>(&'a self, key: &'a str) -> Task<'a, ()> {
        self.ask(vec!["delete".into(), key.into()], drop)
    }
}

#[wasm_bindgen]
pub struct SyncCore(Rc<Syncer>);

#[wasm_bindgen]
impl SyncCore {
    /// `backend` and `publish` are as [`lent_library`] takes them. `progress` gets what is done, and the total.
    #[wasm_bindgen(constructor)]
    pub fn new(
        backend: Function,
        publish: Function,
        remote: Function,
        progress: Function,
        encryption: JsValue,
    ) -> Result<Self> {
        let secret = read_secret(arg(encryption)?)?;
        let on_progress = move |done: usize, total: usize| {
            drop(progress.call2(&JsValue::UNDEFINED, &done.into(), &total.into()))
        };
        let remote = Rc::new(JsRemote(opaque(remote.into())));
        Ok(Self(Syncer::new(
            lent_library(backend, publish),
            crypto(),
            remote,
            secret,
            Box::new(on_progress),
        )))
    }

    #[wasm_bindgen(js_name = noteChange)]
    pub fn note_change(&self, chat: Option<String>) {
        self.0.note_change(chat.as_deref());
    }

    /// Resolves `{ hasMore, hasPulled }`.
    pub fn exchange(&self, polls: bool) -> Promise {
        let syncer = self.0.clone();
        promise(async move {
            let report = syncer.exchange(polls).await?;
            Ok(Record::new()
                .with("hasMore", report.has_more)
                .with("hasPulled", report.has_pulled))
        })
    }
}
