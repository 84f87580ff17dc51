//! `ChatService`: asks the model and runs its tools, in a loop that hooks can steer.

mod app;
pub mod branches;
pub(crate) mod chunks;
pub mod editing;
mod extension;
pub mod hooks;
pub mod inbox;
pub mod open_chat;
mod platform;
pub(crate) mod reply;
pub(crate) mod request;
mod rounds;
pub(crate) mod run;
pub mod send;
mod send_loop;
mod style;
pub mod tools;

use std::{
    cell::{Cell, RefCell},
    rc::{Rc, Weak},
};

pub use app::{App, Prepared, ServiceSettings, Source};
pub use chunks::Chunks;
pub use extension::{Extension, Reaction};
use hooks::Hooks;
use open_chat::{Chat, ChatChange, ChatLog};
pub use platform::{Abort, Match, Pattern, Platform};
use run::Run;
pub use style::Style;

use crate::{
    activity::Activity,
    base::{
        error::{Kind, Result},
        ports::Runtime,
        task::{Jobs, OnDrop},
        value::Record,
    },
    chat::{Message, OpenCall, Outcome},
    model::request::Lessons,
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
    is_disposed: Cell<bool>,
    loaded: Jobs<()>,
    /// Rises each time that the chat's messages are cleared or restored.
    pub(crate) restarts: Cell<u32>,
    /// The send that is under way.
    run: RefCell<Option<Rc<Run>>>,
    /// How many hooks and tools that send is waiting for. They must never wait for it.
    hooks_awaited: Cell<u32>,
    /// Those of them whose own code is on the stack.
    hooks_running: Cell<u32>,
    tools_awaited: Cell<u32>,
    /// The app has written a question since the model was last asked.
    has_new_question: Cell<bool>,
    /// The ids of the questions that this tab has put into the inbox.
    held_here: RefCell<Vec<Rc<str>>>,
    /// The id of this tab's last reply, and all the options of its send, for the rest of that turn.
    turn_request: RefCell<(Rc<str>, Record)>,
    lessons: RefCell<Lessons>,
}

/// A service with the app's objects, for the length of one call. They may refer back to the service, and
/// the garbage collector cannot see a cycle through wasm.
#[derive(Clone)]
pub struct Context {
    pub service: Rc<Service>,
    pub app: Rc<dyn App>,
    /// It is the send loop's, or that of something else that a send waits for.
    holds_up_send: bool,
}

impl Service {
    /// With a file, it starts loading at once.
    pub fn new(
        runtime: Rc<dyn Runtime>,
        platform: Rc<dyn Platform>,
        activity: Rc<Activity>,
        file: Option<ChatLog>,
        last: Option<usize>,
    ) -> Rc<Self> {
        let service = Rc::new_cyclic(|service: &Weak<Self>| {
            let service = service.clone();
            let tell = move |change| {
                service
                    .upgrade()
                    .iter()
                    .for_each(|service| service.hear(change))
            };
            Self {
                chat: Chat::new(runtime.clone(), file, last, Box::new(tell)),
                runtime,
                platform,
                activity,
                hooks: Hooks::default(),
                chunks: RefCell::default(),
                resets: Cell::new(0),
                is_disposed: Cell::new(false),
                loaded: Jobs::new(()),
                restarts: Cell::new(0),
                run: RefCell::default(),
                hooks_awaited: Cell::new(0),
                hooks_running: Cell::new(0),
                tools_awaited: Cell::new(0),
                has_new_question: Cell::new(false),
                held_here: RefCell::default(),
                turn_request: RefCell::default(),
                lessons: RefCell::default(),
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

    pub fn with(self: &Rc<Self>, app: Rc<dyn App>) -> Context {
        Context {
            service: self.clone(),
            app,
            holds_up_send: false,
        }
    }

    pub async fn ready(&self) -> Result<()> {
        self.loaded.settled().await
    }

    /// Shows `count` more of a chat that was opened from its end.
    pub async fn load_earlier(&self, count: usize) -> Result<()> {
        self.ready().await?;
        self.chat.load_earlier(count).await
    }

    /// Outside a send the flag would be reset before it was read.
    pub fn set_needs_resend(&self) {
        self.run().iter().for_each(|run| run.resend.set(true));
    }

    pub fn interrupt(&self, resend: bool) {
        if !resend {
            self.chat.stop_waiting();
        }
        self.run().iter().for_each(|run| run.interrupt(resend));
    }

    /// Ends any send, and refuses all later work.
    pub fn dispose(&self) {
        self.is_disposed.set(true);
        self.chat.stop_waiting();
        self.run().iter().for_each(|run| run.give_up());
    }

    /// As `chat().messages()` gives it.
    pub fn message_record(&self, message: &Message) -> Record {
        let mut record = message.to_record(self.platform.date(message.created_at));
        // llm-chat's tool message has no field for an error that the tool itself gave.
        if message.outcome == Some(Outcome::Error) {
            record.take("outcome");
        }
        record
    }

    pub(crate) fn run(&self) -> Option<Rc<Run>> {
        self.run.borrow().clone()
    }

    fn check_alive(&self) -> Result<()> {
        match self.is_disposed.get() {
            true => {
                Err(Kind::Disposed.error("this service was disposed; make a new one for the chat"))
            }
            false => Ok(()),
        }
    }

    fn check_idle(&self) -> Result<()> {
        match self.run() {
            Some(_) => {
                Err(Kind::Busy.error("a send is under way; interrupt it and wait for it first"))
            }
            None => self.check_alive(),
        }
    }

    fn hear(&self, change: ChatChange) {
        match self.run() {
            Some(run) if change == ChatChange::Gone => run.give_up(),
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

    pub(crate) fn warn(&self, text: &str) {
        self.platform.console("warn", &format!("chatkeep: {text}"));
    }
}

impl Context {
    /// Catches up with a change to the file, in the background. A call whose claim has come goes on.
    pub fn follow(&self) {
        let context = self.clone();
        self.service.runtime.spawn(Box::pin(async move {
            let service = &context.service;
            let followed = async {
                service.chat.follow().await?;
                let is_claimed = |call: &OpenCall| {
                    call.is_wanted
                        && !call.is_waiting()
                        && !call.is_foreign
                        && call.facts.started.is_none()
                };
                match service.check_idle().is_ok()
                    && !service.chat.is_elsewhere()
                    && service.chat.open_calls().iter().any(is_claimed)
                {
                    true => send::resume(&context, None)?.await,
                    false => Ok(()),
                }
            };
            followed
                .await
                .unwrap_or_else(|error| service.runtime.log_error(error));
        }));
    }

    pub(crate) fn holding_up_send(&self) -> Self {
        Self {
            holds_up_send: true,
            ..self.clone()
        }
    }

    fn calling_hook(&self) -> impl Drop + '_ {
        self.counting(&self.service.hooks_awaited)
    }

    fn running_hook(&self) -> impl Drop + '_ {
        self.counting(&self.service.hooks_running)
    }

    fn calling_tool(&self) -> impl Drop + '_ {
        self.counting(&self.service.tools_awaited)
    }

    fn counting<'a>(&self, count: &'a Cell<u32>) -> impl Drop + 'a {
        let step = u32::from(self.holds_up_send);
        count.set(count.get() + step);
        OnDrop(move || count.set(count.get() - step))
    }
}
