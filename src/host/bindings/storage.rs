//! `DBOPFS`, and the handle through which an entity gets its store.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use js_sys::{Array, Promise};
use wasm_bindgen::prelude::*;
use web_sys::{Blob, File, FilePropertyBag};

use super::{arg, js, locks::LocksHandle, open_store::shared_store, promise, stored_value};
use crate::{
    base::{
        error::{Error, Kind, Result},
        task::Queue,
        value::{Record, Value},
    },
    files::{Engine, FileInfo, Table},
    host::{
        app_store::AppStore,
        buffer::array_of,
        locks::locks_of,
        open_store::Choice,
        opfs::Opfs,
        page_store::PageStore,
        value::{opaque, serialized},
    },
    store::{ChatStore, Removal, Store},
};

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
        let store = AppStore::new(storage, locks_of(&scope, None))?;
        Ok(Self(Rc::new(store)))
    }
}

#[wasm_bindgen]
pub struct StorageCore {
    store: PageStore,
    /// One object's calls take effect in the order in which they were made.
    order: Queue,
    /// The deletes that were asked for last, if no other call has come since.
    deletes: Cell<Option<Rc<Deletes>>>,
}

/// Deletes from one table that follow each other. They are made together, since every delete of chats
/// writes the whole catalogue.
struct Deletes {
    table: Table,
    /// The first of them to get its turn takes all the keys.
    keys: RefCell<Vec<Rc<str>>>,
    have_succeeded: Cell<bool>,
}

impl Deletes {
    /// If the keys cannot be deleted together, each is tried by itself, and so gets its own error.
    async fn delete(&self, store: &dyn Store, key: Rc<str>) -> Result<()> {
        let keys = self.keys.take();
        if keys.len() > 1 {
            let outcome = store.delete(self.table.clone(), keys).await;
            self.have_succeeded.set(outcome.is_ok());
        }
        match self.have_succeeded.get() {
            true => Ok(()),
            false => store.delete(self.table.clone(), vec![key]).await,
        }
    }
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
async fn read_file(store: &dyn Store, table: &Table, key: &Rc<str>) -> Result<Option<File>> {
    let Some((info, bytes)) = store.read(table.clone(), key.clone(), None).await? else {
        return Ok(None);
    };
    let parts = Array::of1(&array_of(&*bytes));
    let options = FilePropertyBag::new();
    options.set_last_modified(info.last_modified);
    options.set_type(&info.media_type);
    Ok(Some(File::new_with_u8_array_sequence_and_options(
        &parts, key, &options,
    )?))
}

async fn file_info(store: &dyn Store, table: &Table, key: &Rc<str>) -> Result<Option<FileInfo>> {
    Ok(store
        .read(table.clone(), key.clone(), Some(0..0))
        .await?
        .map(|(info, _)| info))
}

impl StorageCore {
    fn run<T: Into<Value>>(
        &self,
        work: impl AsyncFnOnce(&dyn Store) -> Result<T> + 'static,
    ) -> Promise {
        self.deletes.take();
        let (chats, place) = (self.store.chats.clone(), self.order.join());
        promise(async move {
            let _place = place.served().await;
            work(chats.opened().await?.as_ref()).await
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
        Ok(self.run(async move |store| {
            let bytes = stored_value::bytes(&data).await?;
            if append {
                // Another tab may append in between.
                let size = async || {
                    Result::<_>::Ok(
                        file_info(store, &table, &key)
                            .await?
                            .map_or(0, |info| info.size),
                    )
                };
                while !store
                    .append(table.clone(), key.clone(), size().await?, bytes.clone())
                    .await?
                {}
            } else {
                store.write(table, key.clone(), bytes).await?;
            }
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
    pub fn new(options: JsValue, link: JsValue) -> Result<Self> {
        Ok(Self {
            store: PageStore::open(arg(options)?, opaque(link), shared_store)?,
            order: Queue::default(),
            deletes: Cell::new(None),
        })
    }

    pub fn handle(&self) -> StoreHandle {
        StoreHandle(self.store.chats.clone())
    }

    /// Throws unless the store is ready.
    pub fn locks(&self) -> Result<LocksHandle> {
        Ok(LocksHandle::of(self.store.chats.store()?.locks()))
    }

    pub fn ready(&self) -> Promise {
        self.run(async |_| Ok(()))
    }

    #[wasm_bindgen(getter, js_name = applicationId)]
    pub fn application_id(&self) -> String {
        self.store.address.borrow().app_id.to_string()
    }

    #[wasm_bindgen(getter)]
    pub fn backend(&self) -> JsValue {
        js(self.store.address.borrow().choice.as_str())
    }

    #[wasm_bindgen(getter)]
    pub fn scope(&self) -> String {
        self.store.address.borrow().scope.clone()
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
        Ok(self.run(async move |store| {
            Ok(match read_file(store, &table, &key).await? {
                Some(file) => opaque(stored_value::decode(&key, &file).await?),
                None => Value::Null,
            })
        }))
    }

    #[wasm_bindgen(js_name = readFile)]
    pub fn read_file(&self, table: JsValue, key: JsValue) -> Result<Promise> {
        let (table, key) = (table_of(table)?, key_of(key)?);
        Ok(self.run(async move |store| {
            let file = read_file(store, &table, &key).await?;
            Ok(opaque(file.ok_or_else(|| missing(&table, &key))?.into()))
        }))
    }

    #[wasm_bindgen(js_name = getFileMetadata)]
    pub fn file_metadata(&self, table: JsValue, key: JsValue) -> Result<Promise> {
        let (table, key) = (table_of(table)?, key_of(key)?);
        Ok(self.run(async move |store| {
            let info = file_info(store, &table, &key).await?;
            Ok(opaque(serialized(
                &info.ok_or_else(|| missing(&table, &key))?,
            )))
        }))
    }

    #[wasm_bindgen(js_name = hasKey)]
    pub fn has_key(&self, table: JsValue, key: JsValue) -> Result<Promise> {
        let (table, key) = (table_of(table)?, key_of(key)?);
        Ok(self.run(async move |store| Ok(file_info(store, &table, &key).await?.is_some())))
    }

    #[wasm_bindgen(js_name = getAllKeys)]
    pub fn keys(&self, table: JsValue) -> Result<Promise> {
        let table = table_of(table)?;
        Ok(self.run(async move |store| Ok(opaque(serialized(&store.keys(table).await?)))))
    }

    pub fn delete(&self, table: JsValue, key: JsValue) -> Result<Promise> {
        let (table, key) = (table_of(table)?, key_of(key)?);
        let is_open =
            |deletes: &Rc<Deletes>| deletes.table == table && !deletes.keys.borrow().is_empty();
        let deletes = self.deletes.take().filter(is_open).unwrap_or_else(|| {
            Rc::new(Deletes {
                table,
                keys: RefCell::default(),
                have_succeeded: Cell::new(false),
            })
        });
        deletes.keys.borrow_mut().push(key.clone());
        let own = deletes.clone();
        let deleted = self.run(async move |store| own.delete(store, key).await.map(|()| true));
        self.deletes.set(Some(deletes));
        Ok(deleted)
    }

    pub fn clear(&self, table: JsValue) -> Result<Promise> {
        let table = table_of(table)?;
        Ok(self.run(async move |store| store.clear(table, false).await))
    }

    #[wasm_bindgen(js_name = deleteTable)]
    pub fn delete_table(&self, table: JsValue) -> Result<Promise> {
        let table = table_of(table)?;
        Ok(self.run(async move |store| store.clear(table, true).await.map(|()| true)))
    }

    #[wasm_bindgen(js_name = removeEmptyTable)]
    pub fn remove_empty_table(&self, table: JsValue) -> Result<Promise> {
        let table = table_of(table)?;
        Ok(self.run(async move |store| {
            let status = store.remove_empty_table(table.clone()).await?;
            Ok(Record::new()
                .with("status", opaque(serialized(&status)))
                .with("removed", status == Removal::Removed)
                .with("tableName", table.name())
                .with("directoryName", table.directory()))
        }))
    }

    #[wasm_bindgen(js_name = clearAllStorage)]
    pub fn clear_all(&self) -> Promise {
        self.run(async |store| store.clear_all().await)
    }

    /// Creates the table. Only OPFS has handles, so the others give their two plain fields.
    #[wasm_bindgen(js_name = getTableHandle)]
    pub fn table_handle(&self, table: JsValue) -> Result<Promise> {
        let (table, address) = (table_of(table)?, self.store.address.clone());
        Ok(self.run(async move |store| {
            store.create_table(table.clone()).await?;
            let (name, choice, app_id) = (
                table.directory(),
                address.borrow().choice,
                address.borrow().app_id.clone(),
            );
            // A sealed table, or one whose name is escaped, has no folder of that name.
            if choice == Choice::Browser(Engine::Opfs)
                && let Some(handle) = Opfs::new(&app_id, false).directory_handle(name).await?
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
        self.run(async move |store| {
            let tables = store.tables(discover).await?;
            let names = |table: &Table| Value::from(vec![table.name(), table.directory()]);
            Ok(tables.iter().map(names).collect::<Vec<_>>())
        })
    }
}
