//! Puts a store together from `DBOPFS`'s options and what the page says about the app.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use crate::{
    base::{Fields, error::Result, value::Value},
    log::Chats,
    store::{Backend, Change, Engine, Locks, MemoryBackend, Tables, check_unsealed, choose_app_id},
};
use wasm_bindgen::JsValue;
use web_sys::Document;

use super::{
    engines::Engines,
    locks::WebLocks,
    remote::LentBackend,
    runtime::runtime,
    value::{global, serialized, to_js},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    Memory,
    /// An object of the app's.
    Custom,
    /// Until it has chosen.
    Auto,
    Browser(Engine),
}

#[derive(Clone)]
pub struct Store {
    pub tables: Rc<Tables>,
    pub engines: Rc<Engines>,
    /// These two are only final once the store is ready.
    pub choice: Rc<Cell<Choice>>,
    pub app_id: Rc<RefCell<Rc<str>>>,
}

/// What a store needs from the facade.
pub struct StoreHost {
    /// `(workerUrl?)`, resolving the function that writes in the worker.
    pub start_worker: Value,
    /// `(scope, change, toOtherTabs)`.
    pub publish: js_sys::Function,
    /// `(handle)`, resolving nothing or `{ call, scope? }`: a back end to use instead, as [`LentBackend`] takes it.
    pub add_layers: Value,
    pub lend: fn(Rc<dyn Backend>) -> Value,
}

impl Choice {
    const ALL: [Self; 4] = [
        Self::Browser(Engine::Opfs),
        Self::Browser(Engine::IndexedDb),
        Self::Auto,
        Self::Memory,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Auto => "auto",
            Self::Custom => "custom",
            Self::Browser(engine) => engine.as_str(),
        }
    }
}

impl Store {
    pub fn open(options: Value, platform: StoreHost) -> Result<Self> {
        let mut options = Fields::optional("options", options)?;
        let mut sources = page_sources()?;
        sources.push(("applicationId", options.take("applicationId")));
        let app_id = Rc::new(RefCell::new(choose_app_id(&sources).unwrap_or_default()));
        let asked = match options.take("backend") {
            Value::Undefined | Value::Null => Some(Choice::Browser(Engine::Opfs)),
            Value::String(name) => Choice::ALL
                .into_iter()
                .find(|choice| *choice.as_str() == *name),
            object => object
                .member("connect")?
                .is_function()
                .then_some(Choice::Custom),
        };
        let asked = asked.ok_or_else(|| {
            options.must_be(
                "backend",
                "'opfs', 'indexeddb', 'auto', 'memory' or a Backend",
            )
        })?;
        // The facade's layers read it.
        options.take("encryption");
        let worker_url = match options.take("workerUrl") {
            url @ (Value::Undefined | Value::String(_)) => url,
            url => match url.member("href")? {
                href @ Value::String(_) => href,
                _ => return Err(options.must_be("workerUrl", "a string or a URL")),
            },
        };
        options.finish()?;

        let engines = Rc::new(Engines::new(&app_id, platform.start_worker, worker_url));
        let choice = Rc::new(Cell::new(asked));
        let backend: Rc<dyn Backend> = match asked {
            Choice::Memory | Choice::Custom => Rc::new(MemoryBackend::new(runtime())),
            Choice::Auto => engines.backend(Engine::Opfs),
            Choice::Browser(engine) => engines.backend(engine),
        };
        let (final_id, final_choice, starting) = (app_id.clone(), choice.clone(), engines.clone());
        let (mut base, add_layers, lend) = (backend.clone(), platform.add_layers, platform.lend);
        let start = async move {
            sources.push(("Arcane.app.current()", host_app_id().await?));
            final_id.replace(choose_app_id(&sources)?);
            match asked {
                Choice::Memory | Choice::Custom => {}
                Choice::Browser(engine) => starting.start(engine).await?,
                Choice::Auto => {
                    let engine = starting.choose().await?;
                    final_choice.set(Choice::Browser(engine));
                    base = starting.backend(engine);
                }
            }
            let layered = add_layers
                .call(&Value::Undefined, &[lend(base.clone())])
                .await?;
            if !layered.is_nullish() {
                let (scope, locks): (_, Rc<dyn Locks>) = match layered.member("scope")?.text() {
                    Some(scope) => (scope.to_string(), Rc::new(WebLocks(scope.to_string()))),
                    None => (base.scope(), base),
                };
                base = Rc::new(LentBackend::with_locks(
                    layered.member("call")?,
                    scope,
                    locks,
                ));
            }
            check_unsealed(base.as_ref()).await.map(|()| Some(base))
        };
        let unnoted =
            Cell::new(Some(engines.clone()).filter(|_| asked == Choice::Browser(Engine::Opfs)));
        let on_change = move |scope: String, change: Change| {
            if let Some(engines) = unnoted.take() {
                // Without IndexedDB, `auto` could not go there either.
                runtime().spawn(Box::pin(async move { drop(engines.note_opfs().await) }));
            }
            let to_other_tabs = (asked != Choice::Memory).into();
            // The write is durable, whatever becomes of the news of it.
            drop(platform.publish.call3(
                &JsValue::UNDEFINED,
                &scope.into(),
                &serialized(&change),
                &to_other_tabs,
            ));
        };
        let tables = Rc::new(Tables::new(
            backend,
            runtime(),
            &Chats,
            Box::pin(start),
            Box::new(on_change),
        ));
        Ok(Self {
            tables,
            engines,
            choice,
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
