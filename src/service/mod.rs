//! `ChatService`: asks the model and runs its tools, in a loop that hooks can steer.

mod app;
pub mod asking;
pub mod branches;
pub(crate) mod chunks;
mod dispatch;
pub mod editing;
mod events;
mod extension;
mod history;
pub mod hooks;
pub mod inbox;
pub mod open_chat;
pub mod options;
pub mod output;
mod platform;
pub mod redo;
mod remote;
pub(crate) mod reply;
pub(crate) mod request;
mod resume;
pub mod schedule;
mod send_loop;
mod steps;
mod style;
pub mod tools;
pub(crate) mod turn;

use std::{
    cell::{Cell, Ref, RefCell},
    rc::{Rc, Weak},
};

pub use app::{App, Prepared, ServiceSettings, Source, StepSettings};
pub use chunks::Chunks;
use dispatch::Dispatcher;
pub use extension::{Extension, Reaction};
use hooks::Hooks;
use open_chat::{Chat, ChatChange, ChatLog};
use options::Remembered;
pub use platform::{Abort, Match, Pattern, Platform};
use schedule::{AskId, Event, Phase, Schedule};
pub use style::Style;
use turn::{Attempt, Turn};

use crate::{
    activity::{Activity, Status},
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
    /// It is never borrowed across an await or a call into the app.
    dispatcher: RefCell<Dispatcher>,
    /// How many hooks the send loop is waiting for, and how many tools or other callbacks.
    hooks_awaited: Cell<u32>,
    tools_awaited: Cell<u32>,
    remembered: RefCell<Remembered>,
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
                dispatcher: RefCell::default(),
                hooks_awaited: Cell::new(0),
                tools_awaited: Cell::new(0),
                remembered: RefCell::default(),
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

    pub fn set_needs_resend(&self) {
        self.dispatch(Event::ResendWanted);
    }

    pub fn interrupt(&self, resend: bool) {
        if !resend {
            self.chat.stop_waiting();
        }
        self.dispatch(Event::Interrupted { resend });
    }

    /// Stops one ask alone.
    fn cancel(&self, ask: AskId) {
        let is_first = self.schedule().first().is_some_and(|first| first.id == ask);
        if is_first && self.phase() == Phase::Locking {
            self.chat.stop_waiting();
        }
        self.dispatch(Event::Cancelled(ask));
    }

    /// Ends any send, and refuses all later work.
    pub fn dispose(&self) {
        self.is_disposed.set(true);
        self.chat.stop_claiming();
        self.chat.stop_waiting();
        self.dispatch(Event::Closed);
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

    fn schedule(&self) -> Ref<'_, Schedule> {
        Ref::map(self.dispatcher.borrow(), |dispatcher| &dispatcher.schedule)
    }

    fn phase(&self) -> Phase {
        self.schedule().phase()
    }

    /// The turn under way. Outside a send, it is a new one.
    pub(crate) fn turn(&self) -> Rc<Turn> {
        match self.phase() {
            Phase::Idle => Rc::default(),
            _ => self.dispatcher.borrow().turn.clone(),
        }
    }

    /// The attempt under way. Outside a send, it is a new one.
    pub(crate) fn attempt(&self) -> Result<Rc<Attempt>> {
        let under_way = self.dispatcher.borrow().attempt.clone();
        under_way.map_or_else(|| Attempt::new(self.platform.as_ref()), Ok)
    }

    /// Keeps the reply under way, if there is one, from being shown or stored.
    pub(crate) fn filter_reply(&self) {
        let under_way = self.dispatcher.borrow().attempt.clone();
        if let Some(attempt) = under_way {
            attempt.is_filtered.set(true);
            self.activity.enter_quietly(Status::Waiting);
        }
    }

    fn is_loaded(&self) -> bool {
        self.activity.state().status != Status::Loading
    }

    fn awaits_hook(&self) -> bool {
        self.hooks_awaited.get() > 0
    }

    fn awaits_callback(&self) -> bool {
        self.awaits_hook() || self.tools_awaited.get() > 0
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
        match self.phase() {
            Phase::Idle => self.check_alive(),
            _ => Err(Kind::Busy.error("a send is under way; interrupt it and wait for it first")),
        }
    }

    fn hear(&self, change: ChatChange) {
        if self.phase() == Phase::Idle {
            let tree = self.chat.tree();
            let draft = tree.draft().filter(|_| self.chat.is_elsewhere());
            self.activity
                .mirror(draft.map(|draft| (draft.content.as_str(), draft.reasoning.as_str())));
        } else if change == ChatChange::Gone {
            self.dispatch(Event::Closed);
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
                        && (!call.is_waiting() || call.awaits_request())
                        && !call.is_foreign
                        && call.facts.started.is_none()
                };
                match service.check_idle().is_ok()
                    && !service.chat.is_elsewhere()
                    && service.chat.open_calls().iter().any(is_claimed)
                {
                    true => asking::go_on(&context)?.await.map(drop),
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

    fn calling_tool(&self) -> impl Drop + '_ {
        self.counting(&self.service.tools_awaited)
    }

    fn counting<'a>(&self, count: &'a Cell<u32>) -> impl Drop + 'a {
        let step = u32::from(self.holds_up_send);
        count.set(count.get() + step);
        OnDrop(move || count.set(count.get() - step))
    }
}
