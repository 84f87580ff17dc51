//! `ChatService`, with its chat, queue and hooks.

mod app;
mod asking;
mod compat;
mod input;
mod messages;
mod tool;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use app::{AppObject, JsApp, read_settings};
use input::{read_attachments, read_message, read_metadata};
use js_sys::{Function, Promise};
use messages::update;
use wasm_bindgen::prelude::*;

use super::{
    arg, attachment, js, promise,
    snapshot::{MessageArray, Snapshots, activity_for},
    storage::StoreHandle,
};
use crate::{
    activity::Status,
    base::{
        error::{Kind, Result},
        value::{Record, Value},
    },
    chat::{Message, check_attachments},
    compat::{FileLoader, LoadState},
    host::{
        platform::JsPlatform,
        provider::check_ai,
        runtime::runtime,
        value::{opaque, serialized},
    },
    service::{
        Context, Service, branches, editing,
        hooks::{Filters, Target},
        inbox,
        open_chat::ChatLog,
        redo,
        tools::{self, decisions::waiting_calls},
    },
    store::Action,
};

const DEFAULT_EARLIER: usize = 50;

/// Throws if an option of `ChatService.create` is bad. `provider` has those that a session also has.
#[wasm_bindgen(js_name = checkServiceOptions)]
pub fn check_service_options(provider: JsValue, config: JsValue) -> Result<()> {
    crate::session::Options::read(arg(provider)?)?
        .ai
        .iter()
        .try_for_each(check_ai)?;
    let config = arg(config)?;
    read_count("last", config.member("last")?)
        .and(read_settings(&config))
        .map(drop)
}

/// Throws if files of these sizes are too much for one message.
#[wasm_bindgen(js_name = checkAttachmentSizes)]
pub fn check_attachment_sizes(sizes: JsValue) -> Result<()> {
    check_attachments(
        &arg(sizes)?
            .snapshot()?
            .items()
            .iter()
            .filter_map(Value::count)
            .collect::<Vec<_>>(),
    )
}

#[wasm_bindgen(js_name = describeAttachments)]
pub fn describe_attachments(files: JsValue) -> Result<JsValue> {
    Ok(js(read_attachments(arg(files)?)?
        .iter()
        .map(|file| file.describe())
        .collect::<Vec<_>>()))
}

fn id(id: JsValue) -> Result<Rc<str>> {
    arg(id)?
        .text()
        .ok_or_else(|| Kind::BadInput.error("an id must be a string"))
}

/// A number of messages, if one is given.
fn read_count(what: &str, count: Value) -> Result<Option<usize>> {
    match count.count() {
        None if count.is_undefined() => Ok(None),
        Some(count @ 1..) => Ok(Some(usize::try_from(count).unwrap_or(usize::MAX))),
        _ => Err(Kind::BadInput.error(format!("{what} must be a whole number, 1 or more"))),
    }
}

/// Each method that may reach the app's code is lent `app`.
#[wasm_bindgen]
pub struct ServiceCore {
    service: Rc<Service>,
    relays: Rc<Cell<bool>>,
    loaded_files: Rc<LoadState>,
    snapshots: RefCell<Snapshots>,
    queued: RefCell<MessageArray>,
}

impl ServiceCore {
    fn with(&self, app: JsValue) -> Context {
        self.service.with(Rc::new(JsApp {
            loader: self.loader(&app),
            object: AppObject(opaque(app)),
            relays: self.relays.clone(),
        }))
    }

    fn loader(&self, app: &JsValue) -> FileLoader {
        FileLoader {
            files: Box::new(AppObject(opaque(app.clone()))),
            state: self.loaded_files.clone(),
        }
    }

    fn message(&self, message: JsValue) -> Result<Message> {
        read_message(arg(message)?, self.service.runtime.as_ref())
    }

    fn own_fields(&self) -> Record {
        let Service { chat, activity, .. } = &*self.service;
        let (approvals, calls, state) = (
            waiting_calls(chat, true),
            waiting_calls(chat, false),
            activity.state(),
        );
        let status = match state.status {
            Status::Idle if chat.is_elsewhere() => "elsewhere",
            Status::Idle if !approvals.is_empty() => "approval",
            Status::Idle if !chat.waiting_calls().is_empty() => "pending",
            status => status.as_str(),
        };
        let mut queued = self.queued.borrow_mut();
        update(
            &mut queued,
            chat,
            (
                0,
                chat.inbox()
                    .into_iter()
                    .map(|queued| queued.message)
                    .collect(),
            ),
        );
        Record::new()
            .with("status", status)
            .with("canRetry", redo::can_retry(&self.service))
            .with("hasEarlier", chat.has_earlier())
            .with("otherBranch", chat.tree().other_branch())
            .with("queued", opaque(queued.array.clone().into()))
            .with("pendingApprovals", approvals)
            .with("pendingCalls", calls)
            .with("progress", state.progress.clone())
    }
}

#[wasm_bindgen]
impl ServiceCore {
    #[wasm_bindgen(constructor)]
    pub fn new(
        notify: Function,
        store: Option<StoreHandle>,
        file_name: JsValue,
        last: JsValue,
    ) -> Result<Self> {
        let name = arg(file_name)?.string().filter(|name| !name.is_empty());
        let name =
            name.ok_or_else(|| Kind::BadInput.error("chatFileName must be a nonempty string"));
        let file = store
            .map(|store| name.map(|name| ChatLog::new(store.0, name)))
            .transpose()?;
        let service = Service::new(
            runtime(),
            Rc::new(JsPlatform),
            activity_for(notify),
            file,
            read_count("last", arg(last)?)?,
        );
        Ok(Self {
            service,
            relays: Rc::default(),
            loaded_files: Rc::default(),
            snapshots: RefCell::default(),
            queued: RefCell::default(),
        })
    }

    pub fn ready(&self) -> Result<Promise> {
        let service = self.service.clone();
        Ok(promise(async move { service.ready().await }))
    }

    #[wasm_bindgen(js_name = loadEarlier)]
    pub fn load_earlier(&self, count: JsValue) -> Result<Promise> {
        let (service, count) = (
            self.service.clone(),
            read_count("count", arg(count)?)?.unwrap_or(DEFAULT_EARLIER),
        );
        Ok(promise(async move { service.load_earlier(count).await }))
    }

    pub fn follow(&self, app: JsValue, file_name: Option<String>, action: &str, is_remote: bool) {
        if self
            .service
            .chat
            .notice(file_name.as_deref(), Action::named(action), is_remote)
        {
            self.with(app).follow();
        }
    }

    pub fn attachment(&self, id: JsValue) -> Result<Promise> {
        let (service, id) = (self.service.clone(), arg(id)?.text().unwrap_or_default());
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

    pub fn damage(&self) -> Result<JsValue> {
        Ok(serialized(&self.service.chat.damage()?))
    }

    pub fn usage(&self) -> JsValue {
        js(self.service.chat.tree().tally.total().to_record())
    }

    pub fn snapshot(&self) -> Result<JsValue> {
        let messages = |list: &mut MessageArray| {
            let shown = self.service.chat.shown_since(&mut list.mark);
            update(list, &self.service.chat, shown);
        };
        Ok(self
            .snapshots
            .borrow_mut()
            .take(&self.service.activity, &messages, &|| self.own_fields()))
    }

    pub fn interrupt(&self, resend: bool) {
        self.service.interrupt(resend);
    }

    #[wasm_bindgen(js_name = setNeedsResend)]
    pub fn set_needs_resend(&self) {
        self.service.set_needs_resend();
    }

    pub fn reset(&self) {
        editing::reset(&self.service);
    }

    pub fn dispose(&self) {
        self.service.dispose();
    }

    #[wasm_bindgen(js_name = injectToolCall)]
    pub fn inject_call(&self, app: JsValue, name: JsValue, arguments: JsValue) -> Result<Promise> {
        let (context, name, arguments) = (
            self.with(app),
            arg(name)?.string().unwrap_or_default(),
            arg(arguments)?,
        );
        Ok(promise(async move {
            tools::inject_call(&context, &name, arguments).await
        }))
    }

    #[wasm_bindgen(js_name = addHook)]
    pub fn add_hook(&self, spec: JsValue) -> Result<u32> {
        let spec = arg(spec)?;
        let target = Target::named(&spec.member("target")?)
            .ok_or_else(|| Kind::BadInput.error("unknown hook"))?;
        let only = spec
            .member("only")?
            .snapshot()?
            .items()
            .iter()
            .map(Value::string)
            .collect::<Option<_>>();
        let only = only.ok_or_else(|| {
            Kind::BadInput.error("a hook's roles, types or names must be strings")
        })?;
        let filters = Filters {
            only,
            regex: spec.member("regex")?,
            max_triggers: spec.member("maxTriggers")?,
        };
        self.service
            .hooks
            .add_code(target, filters, self.service.platform.as_ref())
    }

    #[wasm_bindgen(js_name = removeHook)]
    pub fn remove_hook(&self, number: u32) {
        self.service.hooks.remove_code(number);
    }

    #[wasm_bindgen(js_name = removeHooks)]
    pub fn remove_hooks(&self, group: &str) {
        self.service.hooks.remove_group(group);
    }

    pub fn write(&self, app: JsValue, message: JsValue) -> Result<Promise> {
        inbox::write(&self.with(app), self.message(message)?).map(promise)
    }

    pub fn enqueue(&self, app: JsValue, message: JsValue) -> Result<Promise> {
        inbox::enqueue(&self.with(app), vec![self.message(message)?]).map(promise)
    }

    pub fn messages(&self) -> Result<JsValue> {
        Ok(js(self
            .service
            .chat
            .messages()
            .iter()
            .map(|message| self.service.message_record(message))
            .collect::<Vec<_>>()))
    }

    #[wasm_bindgen(js_name = toJSON)]
    pub fn to_json(&self) -> Result<JsValue> {
        Ok(js(editing::to_json(&self.service)?))
    }

    /// Changes nothing if any of `messages` is bad.
    #[wasm_bindgen(js_name = restartChat)]
    pub fn restart_chat(&self, messages: JsValue, session_id: JsValue) -> Result<Promise> {
        let listed = arg(messages)?
            .into_array()?
            .ok_or_else(|| Kind::BadInput.error("messages must be an array"))?;
        let messages = Value::snapshot_all(listed)?
            .into_iter()
            .map(|message| read_message(message, self.service.runtime.as_ref()));
        editing::restart(
            &self.service,
            messages.collect::<Result<_>>()?,
            arg(session_id)?.text(),
        )
        .map(promise)
    }

    pub fn annotate(&self, message: JsValue, metadata: JsValue) -> Result<Promise> {
        let (service, message, metadata) = (
            self.service.clone(),
            id(message)?,
            read_metadata(&arg(metadata)?)?,
        );
        Ok(promise(async move {
            editing::annotate(&service, message, metadata).await
        }))
    }

    pub fn erase(&self, message: JsValue) -> Result<Promise> {
        editing::erase(&self.service, id(message)?).map(promise)
    }

    #[wasm_bindgen(js_name = waitingCalls)]
    pub fn waiting_calls(&self, for_approval: bool) -> Result<JsValue> {
        Ok(js(waiting_calls(&self.service.chat, for_approval)))
    }

    pub fn branches(&self, message: JsValue) -> Result<JsValue> {
        branches::siblings(&self.service, id(message)?).map(js)
    }

    #[wasm_bindgen(js_name = switchBranch)]
    pub fn switch_branch(&self, message: JsValue) -> Result<Promise> {
        branches::switch(&self.service, id(message)?).map(promise)
    }
}
