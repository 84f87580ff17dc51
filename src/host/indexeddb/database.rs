//! One app's IndexedDB database, and transactions on it.

use std::cell::RefCell;

use js_sys::{Array, Function, Reflect};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    DomException, IdbDatabase, IdbObjectStore, IdbOpenDbRequest, IdbRequest, IdbTransaction,
};

use crate::{
    base::{error::Result, value::Record},
    host::{runtime::deferred, value::to_js},
};

const STORE: &str = "files";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = indexedDB)]
    fn open(name: &str, version: u32) -> Result<IdbOpenDbRequest, JsValue>;

    type Connection;

    // web-sys has the options only among its unstable APIs.
    #[wasm_bindgen(method, catch)]
    fn transaction(
        this: &Connection,
        store: &str,
        mode: &str,
        options: &JsValue,
    ) -> Result<IdbTransaction, JsValue>;
}

#[derive(Default)]
pub struct Database(RefCell<Option<IdbDatabase>>);

/// Make every request before the first await, or the transaction ends.
pub struct Transaction {
    transaction: Option<IdbTransaction>,
    pub store: IdbObjectStore,
}

fn failure(error: Option<DomException>) -> JsValue {
    error.map_or_else(
        || js_sys::Error::new("IndexedDB gave up without a reason").into(),
        Into::into,
    )
}

impl Database {
    pub async fn begin(&self, name: &str, writes: bool) -> Result<Transaction> {
        let mode = if writes { "readwrite" } else { "readonly" };
        let options = to_js(&Record::new().with("durability", "strict").into());
        let begin = |database: &IdbDatabase| {
            database
                .unchecked_ref::<Connection>()
                .transaction(STORE, mode, &options)
        };
        // iOS closes the connections of a page in the background.
        let begun = self
            .0
            .borrow()
            .as_ref()
            .and_then(|database| begin(database).ok());
        let transaction = match begun {
            Some(transaction) => transaction,
            None => {
                let database = connect(name).await?;
                let transaction = begin(&database)?;
                if let Some(stale) = self.0.replace(Some(database)) {
                    stale.close();
                }
                transaction
            }
        };
        Ok(Transaction {
            store: transaction.object_store(STORE)?,
            transaction: Some(transaction),
        })
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.0.take().iter().for_each(IdbDatabase::close);
    }
}

async fn connect(name: &str) -> Result<IdbDatabase> {
    let (request, (ended, end)) = (open(name, 1)?, deferred());
    let opening = request.clone();
    let create = Closure::<dyn Fn()>::new(move || {
        drop(opening.result().and_then(|database| {
            database
                .unchecked_into::<IdbDatabase>()
                .create_object_store(STORE)
        }));
    });
    request.set_onupgradeneeded(Some(create.into_js_value().unchecked_ref()));
    request.set_onsuccess(Some(&end));
    request.set_onerror(Some(&end));
    JsFuture::from(ended).await?;
    request.set_onupgradeneeded(None);
    let database = request
        .result()?
        .dyn_into::<IdbDatabase>()
        .map_err(|_| failure(request.error().ok().flatten()))?;
    // Or it would block whoever deletes the database.
    let close: Function = Reflect::get(&database, &"close".into())?.unchecked_into();
    database.set_onversionchange(Some(&close));
    Ok(database)
}

impl Transaction {
    /// Waits until it is durable, and gives the result of each of `requests`.
    pub async fn finish(mut self, requests: &[IdbRequest]) -> Result<Array> {
        let Some(transaction) = self.transaction.take() else {
            return Ok(Array::new());
        };
        let (ended, end) = deferred();
        transaction.set_oncomplete(Some(&end));
        transaction.set_onabort(Some(&end));
        if Reflect::get(&JsFuture::from(ended).await?, &"type".into())? != "complete" {
            return Err(failure(transaction.error()).into());
        }
        Ok(requests
            .iter()
            .map(IdbRequest::result)
            .collect::<Result<_, _>>()?)
    }
}

/// If a request could not be made, those before it must not take effect.
impl Drop for Transaction {
    fn drop(&mut self) {
        if let Some(transaction) = &self.transaction {
            drop(transaction.abort());
        }
    }
}
