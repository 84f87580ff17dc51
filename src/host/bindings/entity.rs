//! `ChatEntity`.

use std::rc::Rc;

use js_sys::{Function, Promise};
use wasm_bindgen::{convert::TryFromJsValue, prelude::*};

use super::{arg, js, promise, storage::StoreHandle};
use crate::{
    base::{
        Fields,
        error::{Kind, Result},
    },
    host::{provider::extractor, runtime::runtime},
    session::{entity::ChatEntity, rows::View},
};

#[wasm_bindgen]
pub struct EntityCore(pub(super) Rc<ChatEntity>);

#[wasm_bindgen]
impl EntityCore {
    /// `default_store` gives a [`StoreHandle`].
    #[wasm_bindgen(constructor)]
    pub fn new(system_prompt: JsValue, default_store: Function) -> Result<Self> {
        let prompt = arg(system_prompt)?;
        let prompt = prompt.as_str();
        let prompt = prompt.ok_or_else(|| Kind::BadInput.error("systemPrompt must be a string"))?;
        let default_store = move || {
            let handle = default_store.call0(&JsValue::UNDEFINED)?;
            Ok(StoreHandle::try_from_js_value(handle)?.0)
        };
        Ok(Self(ChatEntity::new(
            prompt,
            runtime(),
            Box::new(default_store),
        )))
    }

    #[wasm_bindgen(js_name = useStore)]
    pub fn use_store(&self, store: StoreHandle) {
        self.0.set_store(store.0);
    }

    #[wasm_bindgen(js_name = fileName)]
    pub fn file_name(&self) -> JsValue {
        js(self.0.file_name())
    }

    #[wasm_bindgen(js_name = setFileName)]
    pub fn set_file_name(&self, name: JsValue) -> Result<()> {
        self.0.set_file_name(&arg(name)?)
    }

    pub fn persist(&self) -> JsValue {
        js(self.0.persist())
    }

    #[wasm_bindgen(js_name = setPersist)]
    pub fn set_persist(&self, persist: JsValue) -> Result<()> {
        // A BigInt is a reference to the core, and so would always count as true.
        let persist = if persist.is_bigint() {
            persist.is_truthy().into()
        } else {
            persist
        };
        arg(persist).map(|persist| self.0.set_persist(persist))
    }

    #[wasm_bindgen(js_name = aiName)]
    pub fn ai_name(&self) -> JsValue {
        js(self.0.ai_name())
    }

    #[wasm_bindgen(js_name = setAiName)]
    pub fn set_ai_name(&self, name: JsValue) -> Result<()> {
        self.0.set_ai_name(&arg(name)?)
    }

    pub fn saved(&self) -> bool {
        self.0.saved()
    }

    #[wasm_bindgen(js_name = setSaved)]
    pub fn set_saved(&self, saved: JsValue) -> Result<()> {
        self.0.set_saved(&arg(saved)?)
    }

    pub fn messages(&self) -> JsValue {
        js(self.0.messages(self.0.system_prompt(), View::Entity))
    }

    #[wasm_bindgen(js_name = setMessages)]
    pub fn set_messages(&self, messages: JsValue) -> Result<()> {
        self.0.set_messages(arg(messages)?)
    }

    pub fn transcript(&self) -> JsValue {
        js(self.0.transcript())
    }

    #[wasm_bindgen(js_name = addUserMessage)]
    pub fn add_user_message(&self, text: JsValue, options: JsValue) -> Result<Promise> {
        Ok(promise(
            self.0.add_user_message(&arg(text)?, arg(options)?)?,
        ))
    }

    #[wasm_bindgen(js_name = addAIMessage)]
    pub fn add_ai_message(&self, text: JsValue, options: JsValue) -> Result<Promise> {
        Ok(promise(self.0.add_ai_message(
            arg(text)?,
            arg(options)?,
            extractor(None),
        )?))
    }

    #[wasm_bindgen(js_name = addToolExchange)]
    pub fn add_tool_exchange(&self, exchange: JsValue) -> Result<Promise> {
        Ok(promise(self.0.add_tool_exchange(arg(exchange)?)?))
    }

    #[wasm_bindgen(js_name = addTurn)]
    pub fn add_turn(&self, turn: JsValue) -> Result<Promise> {
        Ok(promise(self.0.add_turn(arg(turn)?, &extractor)?))
    }

    pub fn load(&self) -> Promise {
        promise(self.0.load())
    }

    pub fn save(&self) -> Promise {
        promise(self.0.save())
    }

    #[wasm_bindgen(js_name = getMemoriesAboutUser)]
    pub fn remember_now(&self, options: JsValue) -> Result<Promise> {
        let request = Fields::optional("options", arg(options)?)?.function("request")?;
        Ok(promise(self.0.remember_now(extractor(request))))
    }

    #[wasm_bindgen(js_name = settleMemory)]
    pub fn settle_memory(&self) -> Promise {
        let entity = self.0.clone();
        promise(async move { entity.settle_memory().await })
    }
}
