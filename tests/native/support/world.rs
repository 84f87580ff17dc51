//! A page in miniature: a clock, tasks, a disk and a model.

use std::{cell::RefCell, rc::Rc};

use super::{
    Disk, Model,
    runtime::TestRuntime,
    store::{open_store, set},
    value,
};
use chatkeep::{
    activity::Activity,
    base::{
        error::Result,
        ports::Runtime,
        value::{Record, Value},
    },
    files::Table,
    model::Injected,
    service::open_chat::{Chat, ChatLog},
    session::{Lent, Options, Session, entity::ChatEntity},
    store::{ChatStore, Notice, Store, StoredChats},
};
use futures_executor::LocalPool;
use futures_lite::future::{or, yield_now};

pub const CHAT: &str = "trip.jsonl";

type Listener = Rc<dyn Fn(&Notice)>;
type OpenStore = (Rc<dyn Store>, Rc<StoredChats>);

pub struct World {
    pool: RefCell<LocalPool>,
    pub runtime: Rc<TestRuntime>,
    pub disk: Rc<Disk>,
    open: RefCell<Option<OpenStore>>,
    pub model: Rc<Model>,
    /// Each hears of every change to the store.
    pub listeners: Rc<RefCell<Vec<Listener>>>,
}

impl World {
    pub fn new() -> Self {
        let pool = LocalPool::new();
        let runtime = TestRuntime::new(pool.spawner());
        let disk = Rc::new(Disk::new(runtime.clone()));
        let world = Self {
            pool: RefCell::new(pool),
            runtime,
            disk,
            open: RefCell::default(),
            model: Rc::default(),
            listeners: Rc::default(),
        };
        world.restart();
        world
    }

    pub fn with_chat(bytes: &[u8]) -> Self {
        let world = Self::new();
        world.disk.put(&format!("chats/{CHAT}"), bytes);
        world
    }

    /// Another world with the same files, at a later time.
    pub fn copy(&self) -> Self {
        let copy = Self::new();
        self.disk
            .files_below("")
            .iter()
            .for_each(|(path, bytes)| copy.disk.put(path, bytes));
        copy.pass(self.runtime.now());
        copy.runtime.random.set(self.runtime.random.get() + 1000);
        copy.restart();
        copy
    }

    /// Opens the store again, as a new tab would. Whoever has the old one goes on as another tab.
    pub fn restart(&self) {
        self.try_restart().unwrap();
    }

    pub fn try_restart(&self) -> Result<()> {
        let listeners = self.listeners.clone();
        let publish = Rc::new(move |notice: Notice| {
            listeners
                .borrow()
                .clone()
                .iter()
                .for_each(|listener| listener(&notice))
        });
        self.open.replace(Some(open_store(
            self.disk.clone(),
            self.runtime.clone(),
            publish,
        )));
        self.run(self.chats().opened()).map(drop)
    }

    /// Makes the disk work again, with a new store if it had crashed. Tells whether the planned fault happened.
    pub fn repair(&self) -> bool {
        let (has_crashed, was_struck) = (self.disk.has_crashed(), self.disk.repair());
        if has_crashed {
            self.restart();
        }
        was_struck
    }

    pub fn store(&self) -> Rc<dyn Store> {
        self.open.borrow().clone().unwrap().0
    }

    pub fn chats(&self) -> Rc<StoredChats> {
        self.open.borrow().clone().unwrap().1
    }

    pub fn set(&self, table: &Table, key: &str, text: &str, append: bool) -> Result<()> {
        self.run(set(self.store().as_ref(), table, key, text, append))
    }

    pub fn delete(&self, table: &Table, key: &str) -> Result<()> {
        self.run(self.store().delete(table.clone(), vec![key.into()]))
    }

    pub fn keys(&self, table: &Table) -> Vec<String> {
        self.run(self.store().keys(table.clone())).unwrap()
    }

    pub fn run<T>(&self, work: impl Future<Output = T>) -> T {
        self.pool.borrow_mut().run_until(work)
    }

    /// As [`Self::run`], while a millisecond passes with each round of the tasks.
    pub fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.run(or(work, async {
            for _ in 0..200_000 {
                yield_now().await;
                self.pass(1.0);
            }
            panic!("it waits for ever")
        }))
    }

    /// Lets the tasks run for this long.
    pub fn idle(&self, milliseconds: u32) {
        self.wait(self.runtime.sleep(milliseconds));
    }

    pub fn pass(&self, milliseconds: f64) {
        self.runtime.pass(milliseconds);
    }

    pub fn lent(&self) -> Lent {
        let model = Rc::new(Injected {
            provider: self.model.clone(),
            runtime: self.runtime.clone(),
            relays: None,
        });
        Lent {
            model: Rc::new(move || Ok(model.clone())),
            request: Default::default(),
            context_builder: None,
            context_window: None,
        }
    }

    /// Opens the chat as a new tab would, without memory.
    pub fn session(&self) -> Rc<Session> {
        self.session_with(value!({ "chatFileName": CHAT, "memory": false }))
    }

    pub fn session_with(&self, options: Value) -> Rc<Session> {
        let store: Rc<dyn ChatStore> = self.chats();
        let entity = ChatEntity::new(
            "",
            self.runtime.clone(),
            Box::new(move || Ok(store.clone())),
        );
        let session = Session::new(
            entity,
            &Options::read(options).unwrap(),
            &self.lent(),
            Activity::new(Box::new(|| {})),
        )
        .unwrap();
        self.run(session.ready()).unwrap();
        session
    }

    /// Opens a service's chat as a new tab would.
    pub fn service_chat(&self) -> Rc<Chat> {
        let file = ChatLog::new(self.chats(), CHAT.into());
        let chat = Chat::new(self.runtime.clone(), Some(file), None, Box::new(drop));
        self.run(chat.follow()).unwrap();
        chat
    }

    pub fn send(&self, session: &Rc<Session>, input: Value) -> Result<Record> {
        self.run(session.send(self.lent(), input, None)?)
    }

    /// The chat's file as it is on disk, unfinished turns included.
    pub fn raw_chat(&self) -> Option<Vec<u8>> {
        self.disk.file(&format!("chats/{CHAT}"))
    }

    /// A value as readers get it.
    pub fn get(&self, table: &Table, key: &str) -> Option<String> {
        let (_, bytes) = self
            .run(self.store().read(table.clone(), key.into(), None))
            .unwrap()?;
        Some(String::from_utf8_lossy(&bytes.contents()).into_owned())
    }
}
