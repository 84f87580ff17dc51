//! `startSync`: the exports of the sync wasm.

use std::{cell::RefCell, rc::Rc};

use js_sys::{Function, Promise, Uint8Array};
use wasm_bindgen::prelude::*;

use super::{arg, promise};
use crate::{
    base::{
        error::{Error, Result},
        task::Task,
        value::{Record, Value},
    },
    files::Table,
    host::{
        channel::lent_store,
        crypto::{crypto, read_new_secret, read_secret},
        runtime::runtime,
        value::{opaque, to_js},
    },
    sync::{Pace, Progress, Reason, Remote, Setup, Syncer},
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

/// Cloning an error on its way to the page would drop its code.
fn failure_of(error: Error) -> Record {
    let error = opaque(error.into());
    let add = |failure: Record, key| failure.with(key, error.member(key).unwrap_or_default());
    ["name", "message", "code"]
        .into_iter()
        .fold(Record::new(), add)
}

#[wasm_bindgen]
impl SyncCore {
    /// `call` and `locks` are as [`lent_store`] takes them. `page` has the remote's methods, and `progress`, which
    /// gets the fields of a [`Progress`].
    #[wasm_bindgen(constructor)]
    pub fn new(
        call: Function,
        locks: Function,
        page: Function,
        encryption: JsValue,
        tables: Vec<String>,
        moves: bool,
    ) -> Result<Self> {
        let page = opaque(page.into());
        let setup = Setup {
            remote: Rc::new(JsRemote(page.clone())),
            secret: read_secret(arg(encryption)?)?,
            tables: tables
                .iter()
                .map(|name| Table::named(name))
                .collect::<Result<_>>()?,
            moves,
            on_progress: Box::new(
                move |Progress {
                          done,
                          total,
                          unsent,
                      }| {
                    let counts = [done, total, unsent].map(|count| Value::from(count as u64));
                    drop(page.call_now(
                        &Value::Undefined,
                        &[&["progress".into()], &counts[..]].concat(),
                    ));
                },
            ),
        };
        Ok(Self(
            Syncer::new(lent_store(call, locks), runtime(), crypto(), setup),
            Rc::default(),
        ))
    }

    /// Resolves a `Report` of src/js/sync/engine.ts, also if the exchange fails.
    pub fn exchange(&self, reason: &str, is_watched: bool) -> Promise {
        let (syncer, pace) = (self.0.clone(), self.1.clone());
        let reason = match reason {
            "change" => Reason::Change,
            "timer" => Reason::Timer,
            _ => Reason::Asked,
        };
        promise(async move {
            let outcome = syncer.exchange(reason).await;
            let next = pace
                .borrow_mut()
                .after(&outcome, is_watched, runtime().random());
            let problem = |(name, error)| {
                Record::new()
                    .with("name", name)
                    .with("error", failure_of(error))
            };
            let report = Record::new()
                .with("poll", next.poll.map(u64::from))
                .with("afterChange", next.after_change.map(u64::from))
                .with("unsent", syncer.unsent() as u64)
                .with(
                    "problems",
                    Vec::from_iter(syncer.problems().into_iter().map(problem)),
                );
            Ok(match outcome {
                Ok(outcome) => report
                    .with("isConnected", true)
                    .with("hasMore", outcome.has_more)
                    .with("hasPulled", outcome.has_pulled)
                    .with_some("failure", outcome.failure.map(failure_of)),
                Err(error) => report.with("failure", failure_of(error)),
            })
        })
    }

    #[wasm_bindgen(js_name = countUnsent)]
    pub fn count_unsent(&self) -> Promise {
        let syncer = self.0.clone();
        promise(async move { Ok(syncer.count_unsent().await? as u64) })
    }

    #[wasm_bindgen(js_name = noteValue)]
    pub fn note_value(&self, table: &str, key: Option<String>) {
        self.0.note_value(table, key.map(Into::into));
    }

    #[wasm_bindgen(js_name = changeKey)]
    pub fn change_key(&self, encryption: JsValue) -> Result<Promise> {
        let (syncer, secret) = (self.0.clone(), read_new_secret(arg(encryption)?)?);
        Ok(promise(async move { syncer.change_key(secret).await }))
    }

    #[wasm_bindgen(js_name = createRecoveryKey)]
    pub fn create_recovery_key(&self) -> Promise {
        let syncer = self.0.clone();
        promise(async move { syncer.create_recovery_key().await })
    }

    pub fn leave(&self) -> Promise {
        let syncer = self.0.clone();
        promise(async move { syncer.leave().await })
    }

    pub fn close(&self) -> Promise {
        let syncer = self.0.clone();
        promise(async move {
            syncer.close().await;
            Ok(())
        })
    }
}
