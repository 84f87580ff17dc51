//! `startSync`: the exports of the sync wasm.

use std::{cell::RefCell, rc::Rc};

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
        channel::lent_store,
        crypto::{crypto, read_secret},
        runtime::runtime,
        value::{opaque, to_js},
    },
    sync::{Pace, Remote, Syncer},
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
pub struct SyncCore(Rc<Syncer>, Rc<RefCell<Pace>>);

#[wasm_bindgen]
impl SyncCore {
    /// `call` and `locks` are as [`lent_store`] takes them. `page` has the remote's methods, and `progress`, which
    /// gets what is done and the total.
    #[wasm_bindgen(constructor)]
    pub fn new(
        call: Function,
        locks: Function,
        page: Function,
        encryption: JsValue,
    ) -> Result<Self> {
        let (secret, remote) = (
            read_secret(arg(encryption)?)?,
            Rc::new(JsRemote(opaque(page.clone().into()))),
        );
        let on_progress = move |done: usize, total: usize| {
            drop(page.call3(
                &JsValue::UNDEFINED,
                &"progress".into(),
                &done.into(),
                &total.into(),
            ));
        };
        Ok(Self(
            Syncer::new(
                lent_store(call, locks),
                runtime(),
                crypto(),
                remote,
                secret,
                Box::new(on_progress),
            ),
            Rc::default(),
        ))
    }

    /// Resolves a `Report` of src/js/sync/engine.ts, also if the exchange fails.
    pub fn exchange(&self, polls: bool, is_watched: bool) -> Promise {
        let (syncer, pace) = (self.0.clone(), self.1.clone());
        promise(async move {
            let outcome = syncer.exchange(polls).await;
            let next = pace
                .borrow_mut()
                .after(&outcome, is_watched, runtime().random());
            let waits = Record::new()
                .with("poll", next.poll.map(u64::from))
                .with("afterChange", next.after_change.map(u64::from));
            Ok(match outcome {
                Ok(report) => waits
                    .with("hasMore", report.has_more)
                    .with("hasPulled", report.has_pulled),
                Err(error) => {
                    // Cloning an error on its way to the page would drop its code.
                    let error = opaque(error.into());
                    let fields = ["name", "message", "code"]
                        .map(|key| (key, error.member(key).unwrap_or_default()));
                    waits.with(
                        "failure",
                        fields
                            .into_iter()
                            .fold(Record::new(), |failure, (key, value)| {
                                failure.with(key, value)
                            }),
                    )
                }
            })
        })
    }
}
