//! `PersistentAIChatSession`.

use std::{cell::RefCell, rc::Rc};

use crate::{
    base::{
        error::Result,
        value::{Record, Value},
    },
    host::{
        provider::{check_ai, model_of},
        value::{opaque, serialized},
    },
    model::request::{ContextWindow, RequestOptions},
    session::{Lent, Options, Session},
    store::Action,
};
use js_sys::{Function, Promise};
use wasm_bindgen::prelude::*;

use super::{
    arg,
    entity::EntityCore,
    js, promise,
    snapshot::{MessageArray, Snapshots, activity_for},
};

/// Checked options, from which the facade takes what it must hold or unwrap.
#[wasm_bindgen]
pub struct SessionOptions(Options);

#[wasm_bindgen]
impl SessionOptions {
    #[wasm_bindgen(constructor)]
    pub fn new(options: JsValue) -> Result<Self> {
        let options = Options::read(arg(options)?)?;
        options.ai.iter().try_for_each(check_ai)?;
        Ok(Self(options))
    }

    /// The app's objects. The facade keeps these, and passes them back with each turn.
    pub fn held(&self) -> JsValue {
        let options = &self.0;
        js(Record::new()
            .with("ai", options.ai.clone())
            .with_some("chat", options.chat.clone())
            .with("request", options.request.0.clone())
            .with_some("contextBuilder", options.context_builder.clone())
            .with_some(
                "contextWindow",
                options
                    .context_window
                    .as_ref()
                    .map(ContextWindow::to_record),
            )
            .with_some("chatEntity", options.entity.clone())
            .with_some("storage", options.storage.clone())
            .with("systemPrompt", options.system_prompt.clone()))
    }
}

fn lent(held: JsValue) -> Result<Lent> {
    let held = arg(held)?;
    Ok(Lent {
        context_builder: Some(held.member("contextBuilder")?)
            .filter(|builder| !builder.is_nullish()),
        context_window: ContextWindow::read(held.member("contextWindow")?)?,
        request: RequestOptions::read(held.member("request")?)?,
        model: Rc::new(move || model_of(&held, None)),
    })
}

#[wasm_bindgen]
pub struct SessionCore(Rc<Session>, RefCell<Snapshots>);

impl SessionCore {
    fn when_ready<T: Into<Value>>(
        &self,
        work: impl AsyncFnOnce(&Session) -> Result<T> + 'static,
    ) -> Promise {
        let session = self.0.clone();
        promise(async move {
            session.ready().await?;
            work(&session).await
        })
    }
}

#[wasm_bindgen]
impl SessionCore {
    #[wasm_bindgen(constructor)]
    pub fn new(
        options: &SessionOptions,
        entity: &EntityCore,
        held: JsValue,
        notify: Function,
    ) -> Result<Self> {
        let session = Session::new(
            entity.0.clone(),
            &options.0,
            &lent(held)?,
            activity_for(notify),
        )?;
        Ok(Self(session, RefCell::default()))
    }

    pub fn snapshot(&self) -> Result<JsValue> {
        let (activity, entity) = (self.0.activity(), self.0.entity());
        let update = |list: &mut MessageArray| {
            entity.look(|chat| {
                let rows = chat.shown_since(&mut list.mark, entity.generation());
                list.update(
                    rows,
                    |row| (&row.content, row.timestamp.is_undefined().into()),
                    |rows| {
                        js(rows
                            .iter()
                            .map(|row| row.to_transcript())
                            .collect::<Vec<_>>())
                    },
                );
            });
        };
        let fields = || {
            Record::new()
                .with("pendingApprovals", Vec::<Value>::new())
                .with("question", activity.question())
        };
        Ok(self.1.borrow_mut().take(activity, &update, &fields))
    }

    pub fn follow(&self, file_name: Option<String>, action: &str, is_remote: bool) {
        let entity = self.0.entity();
        if file_name.is_none_or(|name| *name == *entity.file_name()) {
            entity.follow(Action::named(action), is_remote);
        }
    }

    pub fn ready(&self) -> Promise {
        self.when_ready(async |_| Ok(()))
    }

    pub fn send(&self, held: JsValue, input: JsValue) -> Result<Promise> {
        Ok(promise(self.0.send(lent(held)?, arg(input)?, None)?))
    }

    pub fn stream(&self, held: JsValue, input: JsValue, handlers: JsValue) -> Result<Promise> {
        Ok(promise(self.0.send(
            lent(held)?,
            arg(input)?,
            Some(arg(handlers)?),
        )?))
    }

    pub fn open(&self, held: JsValue, input: JsValue) -> Result<Promise> {
        Ok(promise(self.0.open(lent(held)?, arg(input)?)?))
    }

    pub fn history(&self) -> Promise {
        self.when_ready(async |session| Ok(session.history()))
    }

    pub fn transcript(&self) -> Promise {
        self.when_ready(async |session| Ok(session.entity().transcript()))
    }

    pub fn damage(&self) -> Promise {
        self.when_ready(async |session| Ok(opaque(serialized(&session.entity().damage()))))
    }

    pub fn memory(&self) -> Promise {
        self.when_ready(async |session| session.entity().memory().await)
    }

    #[wasm_bindgen(js_name = settleMemory)]
    pub fn settle_memory(&self) -> Promise {
        self.when_ready(async |session| session.entity().settle_memory().await)
    }
}
