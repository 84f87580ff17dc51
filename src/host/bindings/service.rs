//! `ChatService`, with its chat, queue, stream and hooks.

use std::{cell::RefCell, rc::Rc};

use js_sys::{Array, Date, Function, Promise, Reflect};
use wasm_bindgen::prelude::*;

use super::{
    arg, attachment, js, promise,
    snapshot::{MessageList, Snapshots, activity_for},
    storage::StoreHandle,
};
use crate::{
    activity::Status,
    base::{
        error::{Kind, Result},
        value::{Record, Value},
    },
    host::{
        platform::JsPlatform,
        runtime::runtime,
        value::{opaque, serialized},
    },
    service::{
        App, Operation, Service,
        chat::{File, Message},
        render_prompt, settings_from,
    },
};

#[wasm_bindgen(js_name = renderPrompt)]
pub fn render(node: JsValue) -> Result<String> {
    Ok(render_prompt(&arg(node)?.snapshot()?))
}

#[wasm_bindgen(js_name = settingsFrom)]
pub fn settings(variables: JsValue, for_openai: bool) -> Result<JsValue> {
    settings_from(&arg(variables)?, for_openai).map(js)
}

/// Throws if an option of `ChatService.create` that a session also has is bad.
#[wasm_bindgen(js_name = checkProviderOptions)]
pub fn check_provider_options(options: JsValue) -> Result<()> {
    crate::session::Options::read(arg(options)?).map(drop)
}

/// Without their dates the messages are JSON, which crosses over in one piece.
fn with_dates(messages: &[Rc<Message>]) -> JsValue {
    let records = messages
        .iter()
        .map(|message| message.to_record(Value::Null));
    let (objects, key) = (js(records.collect::<Vec<_>>()), "createdAt".into());
    for (object, message) in objects.unchecked_ref::<Array>().iter().zip(messages) {
        drop(Reflect::set(
            &object,
            &key,
            &Date::new(&message.created_at.into()),
        ));
    }
    objects
}

/// Each method that may reach the app's code is lent `app`.
#[wasm_bindgen]
pub struct ServiceCore(Rc<Service>, RefCell<Snapshots>);

impl ServiceCore {
    fn with(&self, app: JsValue) -> Operation {
        self.0.with(App(opaque(app)))
    }

    fn run(
        &self,
        app: JsValue,
        work: impl AsyncFnOnce(&Operation) -> Result<()> + 'static,
    ) -> Promise {
        let operation = self.with(app);
        promise(async move { work(&operation).await })
    }
}

#[wasm_bindgen]
impl ServiceCore {
    #[wasm_bindgen(constructor)]
    pub fn new(notify: Function, store: Option<StoreHandle>, file_name: JsValue) -> Result<Self> {
        let name = arg(file_name)?
            .as_str()
            .filter(|name| !name.is_empty())
            .map(Rc::from);
        let name =
            name.ok_or_else(|| Kind::BadInput.error("chatFileName must be a nonempty string"));
        let file = store
            .map(|store| name.map(|name| File::new(store.0, name)))
            .transpose()?;
        Ok(Self(
            Service::new(runtime(), Rc::new(JsPlatform), activity_for(notify), file),
            RefCell::default(),
        ))
    }

    pub fn ready(&self) -> Promise {
        let service = self.0.clone();
        promise(async move { service.ready().await })
    }

    pub fn follow(&self, file_name: Option<String>, action: &str, is_remote: bool) {
        if self.0.chat.notice(
            file_name.as_deref(),
            crate::store::Action::named(action),
            is_remote,
        ) {
            self.0.follow();
        }
    }

    pub fn attachment(&self, id: JsValue) -> Result<Promise> {
        let (service, id) = (self.0.clone(), arg(id)?.text().unwrap_or_default());
        Ok(promise(async move {
            service.ready().await?;
            Ok(service
                .chat
                .attachment(&id)
                .await?
                .as_deref()
                .map(attachment))
        }))
    }

    pub fn damage(&self) -> JsValue {
        serialized(&self.0.chat.damage())
    }

    pub fn snapshot(&self) -> JsValue {
        let Service { chat, activity, .. } = &*self.0;
        let messages = |list: &mut MessageList| {
            let shown = chat.shown_since(&mut list.mark);
            list.update(shown, |message| (&message.id, 0), with_dates);
        };
        let approvals = self.0.pending_approvals();
        let status = match activity.state().status {
            Status::Idle if chat.is_elsewhere() => "elsewhere",
            Status::Idle if !approvals.is_empty() => "approval",
            status => status.as_str(),
        };
        self.1.borrow_mut().take(
            activity,
            messages,
            approvals,
            Record::new().with("status", status),
        )
    }

    pub fn send(&self, app: JsValue) -> Result<Promise> {
        self.with(app).send().map(promise)
    }

    pub fn interrupt(&self, resend: bool) {
        self.0.interrupt(resend);
    }

    #[wasm_bindgen(js_name = setNeedsResend)]
    pub fn set_needs_resend(&self) {
        self.0.set_needs_resend();
    }

    pub fn reset(&self) {
        self.0.reset();
    }

    #[wasm_bindgen(js_name = streamEvents)]
    pub fn stream_events(&self, app: JsValue, signal: JsValue, emit: Function) -> Result<Promise> {
        let (service, signal) = (self.with(app), arg(signal)?);
        Ok(promise(async move {
            service.stream_events(signal, opaque(emit.into())).await
        }))
    }

    #[wasm_bindgen(js_name = injectToolCall)]
    pub fn inject_call(&self, app: JsValue, name: JsValue, arguments: JsValue) -> Result<Promise> {
        let (name, arguments) = (arg(name)?, arg(arguments)?);
        Ok(self.run(app, async |service| {
            service.inject_call(name, arguments).await
        }))
    }

    pub fn init(&self, app: JsValue) -> Promise {
        self.run(app, async |service| service.init().await)
    }

    #[wasm_bindgen(js_name = loadPromptFiles)]
    pub fn load_prompt_files(&self, app: JsValue) -> Promise {
        self.run(app, async |service| service.load_prompt_files().await)
    }

    #[wasm_bindgen(js_name = loadJsonHooks)]
    pub fn load_json_hooks(&self, app: JsValue) -> Promise {
        self.run(app, async |service| service.load_json_hooks().await)
    }

    #[wasm_bindgen(js_name = jsonHooks)]
    pub fn json_hooks(&self) -> JsValue {
        js(self.0.hooks.json_labels())
    }

    #[wasm_bindgen(js_name = addHook)]
    pub fn add_hook(&self, spec: JsValue) -> Result<u32> {
        self.0.hooks.add_code(&arg(spec)?, self.0.platform.as_ref())
    }

    #[wasm_bindgen(js_name = removeHook)]
    pub fn remove_hook(&self, number: u32) {
        self.0.hooks.remove_code(number);
    }

    #[wasm_bindgen(js_name = removeHooks)]
    pub fn remove_hooks(&self, group: &str) {
        self.0.hooks.remove_group(group);
    }

    pub fn write(&self, app: JsValue, message: JsValue) -> Result<Promise> {
        Ok(promise(
            self.with(app)
                .add(vec![self.0.read_message(arg(message)?)?]),
        ))
    }

    pub fn enqueue(&self, message: JsValue) -> Result<Promise> {
        self.0
            .read_message(arg(message)?)
            .map(|message| promise(self.0.enqueue([message])))
    }

    pub fn messages(&self) -> JsValue {
        js(self
            .0
            .chat
            .messages()
            .iter()
            .map(|message| self.0.message_record(message))
            .collect::<Vec<_>>())
    }

    #[wasm_bindgen(js_name = toJSON)]
    pub fn to_json(&self) -> JsValue {
        js(self.0.to_json())
    }

    /// Without `json`, it clears the chat.
    #[wasm_bindgen(js_name = restartChat)]
    pub fn restart_chat(&self, json: JsValue) -> Result<Promise> {
        self.0
            .restart_chat(Some(arg(json)?).filter(|json| !json.is_undefined()))
            .map(promise)
    }

    pub fn chunks(&self) -> JsValue {
        let chunks = self.0.chunks.borrow().chunks.clone();
        js(chunks
            .iter()
            .map(|chunk| chunk.to_record(self.0.platform.as_ref()))
            .collect::<Vec<_>>())
    }

    pub fn summaries(&self) -> JsValue {
        let summaries = self.0.chunks.borrow().summaries.clone();
        js(summaries
            .iter()
            .map(|summary| summary.to_record(self.0.platform.as_ref()))
            .collect::<Vec<_>>())
    }

    #[wasm_bindgen(js_name = finishReason)]
    pub fn finish_reason(&self) -> JsValue {
        js(self
            .0
            .chunks
            .borrow()
            .finish_reason()
            .map_or(Value::Undefined, Value::from))
    }

    #[wasm_bindgen(js_name = clearChunks)]
    pub fn clear_chunks(&self) {
        self.0.chunks.borrow_mut().clear();
    }

    #[wasm_bindgen(js_name = clearSummaries)]
    pub fn clear_summaries(&self) {
        self.0.chunks.borrow_mut().summaries.clear();
    }

    #[wasm_bindgen(js_name = pendingApprovals)]
    pub fn pending_approvals(&self) -> JsValue {
        js(self.0.pending_approvals())
    }

    pub fn decide(
        &self,
        app: JsValue,
        id: JsValue,
        approve: bool,
        reason: JsValue,
    ) -> Result<Promise> {
        let refusal = (!approve).then_some(arg(reason)?.text());
        self.with(app).decide(&arg(id)?, refusal).map(promise)
    }

    pub fn edit(&self, app: JsValue, id: JsValue, text: JsValue) -> Result<Promise> {
        self.with(app).edit(&arg(id)?, &arg(text)?).map(promise)
    }

    pub fn regenerate(&self, app: JsValue, id: JsValue) -> Result<Promise> {
        self.with(app).regenerate(&arg(id)?).map(promise)
    }

    pub fn branches(&self, id: JsValue) -> Result<JsValue> {
        self.0.branches(&arg(id)?).map(js)
    }

    #[wasm_bindgen(js_name = switchBranch)]
    pub fn switch_branch(&self, id: JsValue) -> Result<Promise> {
        self.0.switch_branch(&arg(id)?).map(promise)
    }
}
