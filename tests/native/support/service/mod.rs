//! A real service in a tab of its own, with a scripted app.

mod app;
mod model;
mod platform;

use std::rc::Rc;

use super::{CHAT, World};
pub use app::TestApp;
use chatkeep::{
    activity::Activity,
    base::{error::Result, ports::Runtime, task::Task, value::Record},
    chat::{Message, Role},
    service::{
        Context, Service,
        asking::{self, AskOptions, WhenBusy},
        hooks::{Filters, Target},
        inbox,
        open_chat::ChatLog,
        output::Sent,
        redo::RedoWay,
        tools::decisions::Decision,
    },
    store::{Action, ChatStore},
};
pub use model::{Piece, ScriptedModel, answering};
use platform::{TabRuntime, TestPlatform};

#[derive(Clone)]
pub struct Tab {
    pub context: Context,
    pub app: Rc<TestApp>,
    runtime: Rc<TabRuntime>,
}

impl World {
    /// Opens the chat, and follows what other tabs do to it.
    pub fn tab(&self) -> Tab {
        self.tab_on(CHAT, None)
    }

    pub fn tab_on(&self, name: &str, last: Option<usize>) -> Tab {
        let tab = Tab::open_last(self.runtime.clone(), Some((self.chats(), name)), last);
        let follower = tab.clone();
        self.listeners.borrow_mut().push(Rc::new(move |change| {
            let is_of_chats = change.table_name == "chats" || change.table_name.ends_with("/turns");
            if is_of_chats
                && !follower.runtime.killed.has_fired()
                && follower
                    .service()
                    .chat
                    .notice(change.file_name, change.action, false)
            {
                follower.context.follow();
            }
        }));
        self.wait(tab.service().ready()).unwrap();
        tab
    }
}

impl Tab {
    /// Without a store and a name, the chat is not durable.
    pub fn open(runtime: Rc<dyn Runtime>, file: Option<(Rc<dyn ChatStore>, &str)>) -> Self {
        Self::open_last(runtime, file, None)
    }

    pub fn open_last(
        runtime: Rc<dyn Runtime>,
        file: Option<(Rc<dyn ChatStore>, &str)>,
        last: Option<usize>,
    ) -> Self {
        let runtime = Rc::new(TabRuntime::new(runtime));
        let file = file.map(|(store, name)| ChatLog::new(store, name.into()));
        let service = Service::new(
            runtime.clone(),
            Rc::new(TestPlatform),
            Activity::new(Box::new(|| {})),
            file,
            last,
        );
        let app = Rc::new(TestApp::new(runtime.clone()));
        Self {
            context: service.with(app.clone()),
            app,
            runtime,
        }
    }

    pub fn service(&self) -> &Rc<Service> {
        &self.context.service
    }

    /// Its tasks stop where they are, and its locks are let go.
    pub fn kill(&self) {
        self.runtime.killed.fire();
        // Word of a rewrite frees the one lock that no task holds: that which lingers after a question.
        self.service().chat.notice(None, Action::Write, true);
    }

    /// Runs it in this tab, whether or not anyone waits for it.
    pub fn spawn(&self, work: impl Future<Output = ()> + 'static) {
        self.runtime.spawn(Box::pin(work));
    }

    pub fn question(&self, text: &str) -> Message {
        Message::new(Role::User, text, self.runtime.as_ref())
    }

    /// `send({ text })`.
    pub fn ask(&self, text: &str) -> Task<'static, Sent> {
        self.send_with(self.question(text), Record::new())
    }

    pub fn send_with(&self, question: Message, request: Record) -> Task<'static, Sent> {
        started(asking::send_question(
            &self.context,
            question,
            WhenBusy::Queue,
            with_request(request),
        ))
    }

    pub fn send(&self) -> Task<'static, ()> {
        started(asking::send(&self.context))
    }

    pub fn edit(&self, id: Rc<str>, text: &str) -> Task<'static, ()> {
        unit(asking::edit(
            &self.context,
            id,
            text.into(),
            None,
            AskOptions::default(),
        ))
    }

    pub fn regenerate(&self, id: Option<Rc<str>>) -> Task<'static, ()> {
        unit(asking::ask_again(
            &self.context,
            RedoWay::Regenerate(id),
            AskOptions::default(),
        ))
    }

    pub fn continue_reply(&self) -> Task<'static, Sent> {
        started(asking::ask_again(
            &self.context,
            RedoWay::Continue,
            AskOptions::default(),
        ))
    }

    pub fn decide(&self, id: Rc<str>, decision: Decision) -> Task<'static, ()> {
        unit(asking::decide(
            &self.context,
            id,
            decision,
            AskOptions::default(),
        ))
    }

    /// `chat().user(text)`.
    pub fn write(&self, text: &str) -> Task<'static, ()> {
        started(inbox::write(&self.context, self.question(text)))
    }

    /// `queue().user(text)`.
    pub fn enqueue(&self, text: &str) -> Task<'static, ()> {
        started(inbox::enqueue(&self.context, vec![self.question(text)]))
    }

    pub fn hook(&self, target: Target, hook: impl Fn(&Self) -> Task<'static, ()> + 'static) {
        self.service()
            .hooks
            .add_code(target, Filters::default(), &TestPlatform)
            .unwrap();
        let tab = self.clone();
        self.app
            .hooks
            .borrow_mut()
            .push(Rc::new(move || hook(&tab)));
    }

    /// The text of each message that is shown, with `…` after one that was cut short and a call as `tool()`.
    pub fn shown(&self) -> Vec<String> {
        let text = |message: Rc<Message>| match (message.outcome, &message.interrupted) {
            (Some(outcome), _) => outcome.as_str().to_owned(),
            (_, Some(_)) => format!("{}…", message.content),
            _ => message
                .calls
                .iter()
                .fold(message.content.to_string(), |text, call| {
                    format!("{text}{}()", call.name)
                }),
        };
        self.service().chat.shown().into_iter().map(text).collect()
    }

    pub fn queued(&self) -> Vec<String> {
        self.service()
            .chat
            .inbox()
            .iter()
            .map(|queued| queued.message.content.to_string())
            .collect()
    }

    pub fn last(&self) -> Rc<Message> {
        self.service().chat.shown().pop().unwrap()
    }
}

/// A call that is refused at once rejects, as it does for JavaScript.
pub fn started<T: 'static>(task: Result<Task<'static, T>>) -> Task<'static, T> {
    Box::pin(async { task?.await })
}

fn unit(task: Result<Task<'static, Sent>>) -> Task<'static, ()> {
    Box::pin(async { task?.await.map(drop) })
}

pub fn with_request(request: Record) -> AskOptions {
    let mut options = AskOptions::default();
    options.changes.request = request;
    options
}
