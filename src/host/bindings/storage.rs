//! `DBOPFS`, and the handle through which an entity gets its store.

use std::rc::Rc;

use futures_lite::future::or;
use js_sys::{Array, Function, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{Blob, File, FilePropertyBag};

use super::{arg, backend::BackendHandle, js, promise, stored_value};
use crate::{
    base::{
        error::{Error, Kind, Result},
        task::{Latch, Queue},
        value::{Record, Value},
    },
    host::{
        app_store::AppStore,
        locks::WebLocks,
        opfs::write_durably,
        runtime::runtime,
        store::{Choice, Store, StoreHost},
        value::{opaque, serialized},
    },
    log::ChatStore,
    store::{Engine, Removal, Table, Tables},
};

const RECOVERY_WAIT_MS: u32 = 2000;

/// What the storage worker runs for each message.
#[wasm_bindgen(js_name = writeDurably)]
pub fn write_in_worker(path: String, at: f64, bytes: Uint8Array, least: f64, most: f64) -> Promise {
    promise(async move { Ok(write_durably(&path, at, &bytes, least..=most).await?) })
}

#[wasm_bindgen]
pub struct StoreHandle(pub(super) Rc<dyn ChatStore>);

#[wasm_bindgen]
impl StoreHandle {
    /// For the app's own object with `get` and `set`.
    #[wasm_bindgen(js_name = ofHost)]
    pub fn of_host(storage: JsValue) -> Result<Self> {
        let storage = arg(storage)?;
        let scope = storage.member("storagePath")?.text();
        let scope = scope.unwrap_or_else(|| "host".into());
        let store = AppStore::new(storage, Rc::new(WebLocks(scope.to_string())))?;
        Ok(Self(Rc::new(store)))
    }
}

#[wasm_bindgen]
pub struct StorageCore {
    store: Store,
    /// One object's calls take effect in the order in which they were made.
    order: Queue,
}

fn table_of(name: JsValue) -> Result<Table> {
    Table::named(arg(name)?.as_str().unwrap_or_default())
}

fn key_of(key: JsValue) -> Result<Rc<str>> {
    match arg(key)? {
        Value::String(key) => Ok(key),
        _ => Err(Kind::BadInput.error("a key must be a string")),
    }
}

fn missing(table: &Table, key: &str) -> Error {
    Kind::NotFound.error(format!("the table {} has no key {key}", table.name()))
}

/// A copy, since a `File` from OPFS goes stale at the next write.
async fn read_file(tables: &Tables, table: &Table, key: &str) -> Result<Option<File>> {
    let parts = Array::new();
    let mut collect = |slice: &[u8]| {
        parts.push(&Uint8Array::from(slice));
        Ok(())
    };
    let Some(info) = tables.read(table, key, Some(&mut collect)).await? else {
        return Ok(None);
    };
    let options = FilePropertyBag::new();
    options.set_last_modified(info.last_modified);
    options.set_type(&info.media_type);
    Ok(Some(File::new_with_u8_array_sequence_and_options(
        &parts, key, &options,
    )?))
}

impl StorageCore {
    fn run<T: Into<Value>>(
        &self,
        work: impl AsyncFnOnce(&Tables) -> Result<T> + 'static,
    ) -> Promise {
        let (tables, place) = (self.store.tables.clone(), self.order.join());
        promise(async move {
            let _place = place.served().await;
            tables.ready().await?;
            work(&tables).await
        })
    }

    /// With `parse`, resolves what `get` would; otherwise true.
    fn write(
        &self,
        table: JsValue,
        key: JsValue,
        data: Blob,
        append: bool,
        parse: bool,
    ) -> Result<Promise> {
        let (table, key) = (table_of(table)?, key_of(key)?);
        Ok(self.run(async move |tables| {
            let bytes = stored_value::bytes(&data).await?;
            tables.write(&table, &key, &bytes, append).await?;
            Ok(match parse {
                true => opaque(stored_value::decode(&key, &data).await?),
                false => true.into(),
            })
        }))
    }
}

#[wasm_bindgen]
impl StorageCore {
    #[wasm_bindgen(constructor)]
    pub fn new(
        options: JsValue,
        start_worker: Function,
        publish: Function,
        add_layers: Function,
    ) -> Result<Self> {
        let add_layers = opaque(add_layers.into());
        let platform = StoreHost {
            add_layers,
            lend: |backend| opaque(BackendHandle::of(backend).into()),
            start_worker: opaque(start_worker.into()),
            publish,
        };
        Ok(Self {
            store: Store::open(arg(options)?, platform)?,
            order: Queue::default(),
        })
    }

    pub fn handle(&self) -> StoreHandle {
        StoreHandle(self.store.tables.clone())
    }

    /// Only once it is ready.
    #[wasm_bindgen(js_name = lendBackend)]
    pub fn lend_backend(&self) -> BackendHandle {
        BackendHandle::of(self.store.tables.shared_backend())
    }

    /// Also removes what crashes left, if that does not take long. It goes on in the background if it does.
    pub fn ready(&self) -> Promise {
        let tables = self.store.tables.clone();
        self.run(async move |_| {
            let (runtime, (latch, recovered)) = (runtime(), Latch::new());
            // A failure leaves the marker, for the next start.
            runtime.spawn(Box::pin(
                async move { latch.settle(tables.recover().await) },
            ));
            or(
                async { drop(recovered.await) },
                runtime.sleep(RECOVERY_WAIT_MS),
            )
            .await;
            Ok(())
        })
    }

    #[wasm_bindgen(getter, js_name = applicationId)]
    pub fn application_id(&self) -> String {
        self.store.app_id.borrow().to_string()
    }

    #[wasm_bindgen(getter)]
    pub fn backend(&self) -> JsValue {
        js(self.store.choice.get().as_str())
    }

    #[wasm_bindgen(getter)]
    pub fn scope(&self) -> String {
        self.store.tables.scope()
    }

    pub fn set(
        &self,
        table: JsValue,
        key: JsValue,
        value: JsValue,
        append: JsValue,
    ) -> Result<Promise> {
        let append = append.is_truthy();
        self.write(table, key, stored_value::encode(value)?, append, !append)
    }

    #[wasm_bindgen(js_name = writeFile)]
    pub fn write_file(
        &self,
        table: JsValue,
        key: JsValue,
        data: JsValue,
        append: JsValue,
    ) -> Result<Promise> {
        self.write(
            table,
            key,
            stored_value::file_data(data)?,
            append.is_truthy(),
            false,
        )
    }

    pub fn get(&self, table: JsValue, key: JsValue) -> Result<Promise> {
        let (table, key) = (table_of(table)?, key_of(key)?);
        Ok(self.run(async move |tables| {
            Ok(match read_file(tables, &table, &key).await? {
                Some(file) => opaque(stored_value::decode(&key, &file).await?),
                None => Value::Null,
            })
        }))
    }

    #[wasm_bindgen(js_name = readFile)]
    pub fn read_file(&self, table: JsValue, key: JsValue) -> Result<Promise> {
        let (table, key) = (table_of(table)?, key_of(key)?);
        Ok(self.run(async move |tables| {
            let file = read_file(tables, &table, &key).await?;
            Ok(opaque(file.ok_or_else(|| missing(&table, &key))?.into()))
        }))
    }

    #[wasm_bindgen(js_name = getFileMetadata)]
    pub fn file_metadata(&self, table: JsValue, key: JsValue) -> Result<Promise> {
        let (table, key) = (table_of(table)?, key_of(key)?);
        Ok(self.run(async move |tables| {
            let info = tables.read(&table, &key, None).await?;
            Ok(opaque(serialized(
                &info.ok_or_else(|| missing(&table, &key))?,
            )))
        }))
    }

    #[wasm_bindgen(js_name = hasKey)]
    pub fn has_key(&self, table: JsValue, key: JsValue) -> Result<Promise> {
        let (table, key) = (table_of(table)?, key_of(key)?);
        Ok(self.run(async move |tables| Ok(tables.read(&table, &key, None).await?.is_some())))
    }

    #[wasm_bindgen(js_name = getAllKeys)]
    pub fn keys(&self, table: JsValue) -> Result<Promise> {
        let table = table_of(table)?;
        Ok(self.run(async move |tables| Ok(opaque(serialized(&tables.keys(&table).await?)))))
    }

    pub fn delete(&self, table: JsValue, key: JsValue) -> Result<Promise> {
        let (table, key) = (table_of(table)?, key_of(key)?);
        Ok(self.run(async move |tables| tables.delete(&table, &key).await.map(|()| true)))
    }

    pub fn clear(&self, table: JsValue) -> Result<Promise> {
        let table = table_of(table)?;
        Ok(self.run(async move |tables| tables.clear(&table).await))
    }

    #[wasm_bindgen(js_name = deleteTable)]
    pub fn delete_table(&self, table: JsValue) -> Result<Promise> {
        let table = table_of(table)?;
        Ok(self.run(async move |tables| tables.delete_table(&table).await.map(|()| true)))
    }

    #[wasm_bindgen(js_name = removeEmptyTable)]
    pub fn remove_empty_table(&self, table: JsValue) -> Result<Promise> {
        let table = table_of(table)?;
        Ok(self.run(async move |tables| {
            let status = tables.remove_empty_table(&table).await?;
            Ok(Record::new()
                .with("status", opaque(serialized(&status)))
                .with("removed", status == Removal::Removed)
                .with("tableName", table.name())
                .with("directoryName", table.directory()))
        }))
    }

    #[wasm_bindgen(js_name = clearAllStorage)]
    pub fn clear_all(&self) -> Promise {
        self.run(async |tables| tables.delete_all().await)
    }

    /// Creates the table. Only OPFS has handles, so the others give their two plain fields.
    #[wasm_bindgen(js_name = getTableHandle)]
    pub fn table_handle(&self, table: JsValue) -> Result<Promise> {
        let (table, store) = (table_of(table)?, self.store.clone());
        Ok(self.run(async move |tables| {
            tables.create_table(&table).await?;
            let name = table.directory();
            // A sealed table, or one whose name is escaped, has no folder of that name.
            if store.choice.get() == Choice::Browser(Engine::Opfs)
                && let Some(handle) = store.engines.opfs.directory_handle(name).await?
            {
                return Ok(opaque(handle));
            }
            Ok(Record::new()
                .with("kind", "directory")
                .with("name", name)
                .into())
        }))
    }

    /// Resolves `[name, directory]` for each table that exists, or for each that was opened.
    pub fn tables(&self, discover: bool) -> Promise {
        self.run(async move |tables| {
            let tables = match discover {
                true => tables.stored_tables().await?,
                false => tables.opened_tables(),
            };
            let names = |table: &Table| Value::from(vec![table.name(), table.directory()]);
            Ok(tables.iter().map(names).collect::<Vec<_>>())
        })
    }
}
