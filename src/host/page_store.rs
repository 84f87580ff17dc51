//! A store as the page has it: `DBOPFS`'s options, what the page says about the app, and the way to the store.

use std::{cell::RefCell, rc::Rc};

use wasm_bindgen::JsCast;
use web_sys::Document;

use super::{
    channel::JsChannel,
    locks::locks_of,
    open_store::{Choice, publisher},
    runtime::runtime,
    value::{global, to_js},
};
use crate::{
    base::{
        Fields,
        error::Result,
        new_id,
        value::{Record, Value},
    },
    files::{Engine, choose_app_id},
    store::{RemoteStore, Store, StoredChats},
};

/// What is known of where a store is. It is final once the store is open.
pub struct Address {
    pub choice: Choice,
    pub app_id: Rc<str>,
    pub scope: String,
}

pub struct PageStore {
    pub chats: Rc<StoredChats>,
    pub address: Rc<RefCell<Address>>,
}

impl PageStore {
    /// `link` is a `StoreLink` of src/js/storage/link.ts. `local` takes the store out of what that resolves, if
    /// the store is in this thread.
    pub fn open(
        options: Value,
        link: Value,
        local: fn(&Value) -> Option<Rc<dyn Store>>,
    ) -> Result<Self> {
        let mut options = Fields::optional("options", options)?;
        let mut sources = page_sources()?;
        sources.push(("applicationId", options.take("applicationId")));
        let choice = match options.take("backend") {
            Value::Undefined | Value::Null => Some(Choice::Browser(Engine::Opfs)),
            name @ Value::String(_) => {
                Choice::named(&name).filter(|choice| *choice != Choice::Custom)
            }
            object => object
                .member("connect")?
                .is_function()
                .then_some(Choice::Custom),
        };
        let choice = choice.ok_or_else(|| {
            options.must_be(
                "backend",
                "'opfs', 'indexeddb', 'auto', 'memory' or a Backend",
            )
        })?;
        // The link reads these two.
        options.take("encryption");
        let url = options.take("workerUrl");
        if !matches!(url, Value::Undefined | Value::String(_))
            && url.member("href")?.as_str().is_none()
        {
            return Err(options.must_be("workerUrl", "a string or a URL"));
        }
        options.finish()?;

        let app_id = choose_app_id(&sources).unwrap_or_default();
        let scope = match choice {
            Choice::Memory | Choice::Custom => {
                format!("{}/{}", choice.as_str(), new_id(runtime().as_ref()))
            }
            Choice::Auto => Engine::Opfs.scope(&app_id),
            Choice::Browser(engine) => engine.scope(&app_id),
        };
        let address = Rc::new(RefCell::new(Address {
            choice,
            app_id,
            scope,
        }));
        let (own, publish) = (address.clone(), link.member("publish")?);
        let open = async move {
            sources.push(("Arcane.app.current()", host_app_id().await?));
            own.borrow_mut().app_id = choose_app_id(&sources)?;
            let plan = own.borrow().to_plan();
            let opened = link.invoke("open", &[plan.into()])?.awaited().await?;
            let scope = opened.member("scope")?.text().unwrap_or_default();
            own.borrow_mut().choice = Choice::named(&opened.member("backend")?).unwrap_or(choice);
            own.borrow_mut().scope = scope.to_string();
            let channel = Rc::new(JsChannel(to_js(&link.member("serve")?).unchecked_into()));
            Ok(local(&opened.member("local")?).unwrap_or_else(|| {
                Rc::new(RemoteStore {
                    channel,
                    locks: locks_of(&scope, None),
                })
            }))
        };
        let scope = || {
            let address = address.clone();
            move || address.borrow().scope.clone()
        };
        let chats = StoredChats::new(
            runtime(),
            Box::pin(open),
            Box::new(scope()),
            Rc::new(publisher(publish, scope())),
        );
        Ok(Self { chats, address })
    }
}

impl Address {
    fn to_plan(&self) -> Record {
        Record::new()
            .with("applicationId", self.app_id.clone())
            .with("backend", self.choice.as_str())
            .with("scope", self.scope.as_str())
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
