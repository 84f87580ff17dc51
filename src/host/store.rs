//! Puts a store together from `DBOPFS`'s options and what the page says about the app.

use std::{cell::RefCell, rc::Rc};

use serde::Serialize;
use wasm_bindgen::JsValue;
use web_sys::Document;

use super::{
    opfs::Opfs,
    runtime::runtime,
    value::{global, to_js},
};
use crate::{
    error::Result,
    message::Fields,
    storage::{Backend, Change, MemoryBackend, Tables, choose_app_id},
    value::Value,
};

pub struct Store {
    pub tables: Rc<Tables>,
    /// `None` for the memory back end.
    pub opfs: Option<Rc<Opfs>>,
    /// Only final once the store is ready, since a host app may answer late.
    pub app_id: Rc<RefCell<Rc<str>>>,
}

/// The two things that a store needs from the facade.
pub struct Platform {
    /// `(workerUrl?)`, resolving the function that writes in the worker.
    pub start_worker: Value,
    /// `(scope, change, toOtherTabs)`.
    pub publish: js_sys::Function,
}

/// For structs of a fixed shape only: serde would follow a caller's cycle for ever.
pub fn serialized(value: &impl Serialize) -> JsValue {
    let serializer = serde_wasm_bindgen::Serializer::json_compatible();
    value.serialize(&serializer).unwrap_or_default()
}

impl Store {
    pub fn open(options: Value, platform: Platform) -> Result<Self> {
        let mut options = Fields::optional("options", options)?;
        let mut sources = page_sources()?;
        sources.push(("applicationId", options.take("applicationId")));
        let app_id = Rc::new(RefCell::new(choose_app_id(&sources).unwrap_or_default()));
        let opfs = match options.string("backend")?.as_deref() {
            None | Some("opfs") => Some(Rc::new(Opfs::new(app_id.clone()))),
            Some("memory") => None,
            Some(_) => return Err(options.must_be("backend", "'opfs' or 'memory'")),
        };
        let worker_url = match options.take("workerUrl") {
            url @ (Value::Undefined | Value::String(_)) => url,
            url => match url.member("href")? {
                href @ Value::String(_) => href,
                _ => return Err(options.must_be("workerUrl", "a string or a URL")),
            },
        };
        options.finish()?;

        let Platform {
            start_worker,
            publish,
        } = platform;
        let (final_id, starting) = (app_id.clone(), opfs.clone());
        let start = async move {
            sources.push(("Arcane.app.current()", host_app_id().await?));
            final_id.replace(choose_app_id(&sources)?);
            let worker = async { Ok(start_worker.call(&Value::Undefined, &[worker_url]).await?) };
            match starting {
                Some(opfs) => opfs.start(Box::pin(worker)).await,
                None => Ok(()),
            }
        };
        let backend: Rc<dyn Backend> = match &opfs {
            Some(opfs) => opfs.clone(),
            None => Rc::new(MemoryBackend::new(runtime())),
        };
        let (changed, is_shared) = (backend.clone(), opfs.is_some());
        let on_change = move |change: Change| {
            let (scope, change) = (changed.scope().into(), serialized(&change));
            // The write is durable, whatever becomes of the news of it.
            drop(publish.call3(&JsValue::UNDEFINED, &scope, &change, &is_shared.into()));
        };
        let tables = Tables::new(backend, runtime(), Box::pin(start), Box::new(on_change));
        Ok(Self {
            tables: Rc::new(tables),
            opfs,
            app_id,
        })
    }
}

fn page_sources() -> Result<Vec<(&'static str, Value)>> {
    let document = global().member("document")?;
    if document.is_nullish() {
        return Ok(Vec::new());
    }
    let document = Document::from(to_js(&document));
    let attribute = |selector, name| -> Result<Value> {
        let value = document
            .query_selector(selector)?
            .and_then(|e| e.get_attribute(name));
        Ok(value.as_deref().into())
    };
    Ok(vec![
        (
            "<meta name=\"arcane-app-id\">",
            attribute("meta[name=arcane-app-id]", "content")?,
        ),
        (
            "<html data-arcane-app-id>",
            attribute("html", "data-arcane-app-id")?,
        ),
    ])
}

async fn host_app_id() -> Result<Value> {
    let app = global().member("Arcane")?.member("app")?;
    let current = app.member("current")?;
    Ok(match current.is_function() {
        true => current.call(&app, &[]).await?.member("id")?,
        false => Value::Undefined,
    })
}
