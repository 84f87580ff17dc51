//! `ChatService`: asks the model and runs its tools, in a loop that hooks can steer.

mod app;
mod approvals;
mod branches;
pub mod chat;
mod chunks;
mod environment;
mod files;
mod hooks;
mod model;
mod platform;
mod prompt;
mod reply;
mod round;
mod run;
mod send;
mod tools;
mod writing;

use std::{
    cell::{Cell, RefCell},
    ops::Deref,
    rc::{Rc, Weak},
};

pub use app::App;
pub use chunks::Chunks;
pub use environment::settings_from;
pub use hooks::{Hooks, Scanner, fill_template};
pub use platform::{Match, Pattern, Platform};
pub use prompt::render_prompt;

use crate::{
    activity::Activity,
    base::{
        error::Result,
        ports::Runtime,
        task::{Jobs, OnDrop},
        value::Record,
    },
    model::request::WindowState,
    service::chat::{Chat, ChatChange, File, Message, Outcome},
};

pub struct Service {
    pub runtime: Rc<dyn Runtime>,
    pub platform: Rc<dyn Platform>,
    pub chat: Rc<Chat>,
    pub activity: Rc<Activity>,
    pub hooks: Hooks,
    pub chunks: RefCell<Chunks>,

    /// Rises with each `service.clear()`.
    resets: Cell<u32>,
    loaded: Jobs<()>,
    init: files::Init,
    /// The send that is under way.
    run: RefCell<Option<Rc<run::Run>>>,
    /// How many hooks and tools that send is waiting for. They must never wait for it.
    hooks_awaited: Cell<u32>,
    tools_awaited: Cell<u32>,
    /// A regeneration has moved the head.
    is_regenerating: Cell<bool>,
    window: RefCell<WindowState>,
    /// The injected provider has passed on a reply of our own transport.
    provider_relays: Cell<bool>,
}

/// A service with the app's objects, for the length of one call.
#[derive(Clone)]
pub struct Operation {
    service: Rc<Service>,
    app: App,
    /// The send loop, or something else that a send waits for.
    holds_up_send: bool,
}

impl Deref for Operation {
    type Target = Service;

    fn deref(&self) -> &Service {
        &self.service
    }
}

impl Service {
    /// With a file, it starts loading at once.
    pub fn new(
        runtime: Rc<dyn Runtime>,
        platform: Rc<dyn Platform>,
        activity: Rc<Activity>,
        file: Option<File>,
    ) -> Rc<Self> {
        let service = Rc::new_cyclic(|service: &Weak<Self>| {
            let service = service.clone();
            let tell = move |news| {
                service
                    .upgrade()
                    .iter()
                    .for_each(|service| service.hear(news))
            };
            Self {
                chat: Chat::new(runtime.clone(), file, Box::new(tell)),
                runtime,
                platform,
                activity,
                hooks: Hooks::default(),
                chunks: RefCell::default(),

                resets: Cell::new(0),
                loaded: Jobs::new(()),
                init: files::Init::default(),
                run: RefCell::default(),
                hooks_awaited: Cell::new(0),
                tools_awaited: Cell::new(0),
                is_regenerating: Cell::new(false),
                window: RefCell::default(),
                provider_relays: Cell::new(false),
            }
        });
        let (chat, activity) = (service.chat.clone(), service.activity.clone());
        if !chat.is_durable() {
            activity.loaded(None);
            return service;
        }
        service
            .runtime
            .spawn(service.loaded.background(Box::pin(async move {
                let outcome = chat.follow().await;
                activity.loaded(outcome.as_ref().err());
                outcome
            })));
        service
    }

    pub fn with(self: &Rc<Self>, app: App) -> Operation {
        Operation {
            service: self.clone(),
            app,
            holds_up_send: false,
        }
    }

    pub async fn ready(&self) -> Result<()> {
        self.loaded.settled().await
    }

    /// Catches up with a change to the file, in the background.
    pub fn follow(&self) {
        let (chat, runtime) = (self.chat.clone(), self.runtime.clone());
        self.runtime.spawn(Box::pin(async move {
            if let Err(error) = chat.follow().await {
                runtime.log_error(error);
            }
        }));
    }

    /// As `chat().messages()` gives it.
    pub fn message_record(&self, message: &Message) -> Record {
        let mut record = message.to_record(self.platform.date(message.created_at));
        // The contract's tool message has no field for an error that the tool itself gave.
        if message.outcome == Some(Outcome::Error) {
            record.take("outcome");
        }
        record
    }

    fn hear(&self, news: ChatChange) {
        let run = self.run.borrow().clone();
        match run {
            Some(run) if news == ChatChange::Gone => run.give_up(),
            Some(_) => {}
            None => {
                let tree = self.chat.tree();
                let draft = tree.draft().filter(|_| self.chat.is_elsewhere());
                self.activity
                    .mirror(draft.map(|draft| (draft.content.as_str(), draft.reasoning.as_str())));
            }
        }
        self.activity.messages_changed();
    }

    fn warn(&self, text: &str) {
        self.platform.console("warn", &format!("chatkeep: {text}"));
    }
}

impl Operation {
    fn holding_up_send(&self) -> Self {
        Self {
            holds_up_send: true,
            ..self.clone()
        }
    }

    fn calling_hook(&self) -> impl Drop + '_ {
        self.counting(&self.hooks_awaited)
    }

    fn calling_tool(&self) -> impl Drop + '_ {
        self.counting(&self.tools_awaited)
    }

    fn counting<'a>(&self, count: &'a Cell<u32>) -> impl Drop + 'a {
        let step = u32::from(self.holds_up_send);
        count.set(count.get() + step);
        OnDrop(move || count.set(count.get() - step))
    }
}
