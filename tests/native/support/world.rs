//! A page in miniature: a clock, tasks, a disk and a model.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use chatkeep::{
    activity::Activity,
    base::{
        Buffer,
        error::{Error, Result},
        ports::Runtime,
        task::Task,
        value::{Record, Value},
    },
    log::ChatStore,
    model::Injected,
    service::chat::{Chat, ChatLog},
    session::{Lent, Options, Session, entity::ChatEntity},
    store::{Backend, Change, Table, Tables},
};
use futures_executor::{LocalPool, LocalSpawner};
use futures_lite::future::{BoxedLocal, or, yield_now};
use futures_task::LocalSpawn;

use super::{Disk, Model, value};

pub const CHAT: &str = "trip.jsonl";

pub struct TestRuntime {
    spawner: LocalSpawner,
    pub now: Rc<Cell<f64>>,
    pub random: Cell<u32>,
    pub logged: RefCell<Vec<Error>>,
}

impl Runtime for TestRuntime {
    fn now(&self) -> f64 {
        self.now.get()
    }

    fn random(&self) -> u32 {
        self.random.replace(self.random.get() + 1)
    }

    fn sleep(&self, milliseconds: u32) -> BoxedLocal<()> {
        let (now, until) = (self.now.clone(), self.now() + f64::from(milliseconds));
        Box::pin(async move {
            while now.get() < until {
                yield_now().await;
            }
        })
    }

    fn spawn(&self, task: BoxedLocal<()>) {
        self.spawner.spawn_local_obj(task.into()).unwrap();
    }

    fn buffer(&self, parts: &[&dyn Buffer]) -> Rc<dyn Buffer> {
        Rc::new(
            parts
                .iter()
                .flat_map(|part| part.slice(0..part.size()))
                .collect::<Vec<_>>(),
        )
    }

    /// Only the size, which is all that the tests tell attachments by.
    fn base64(&self, prefix: &str, bytes: &dyn Buffer) -> Value {
        format!("{prefix}{}", bytes.size()).as_str().into()
    }

    fn log_error(&self, error: Error) {
        self.logged.borrow_mut().push(error);
    }

    fn abort_event(&self, signal: &Value) -> Task<'static, ()> {
        let signal = signal.clone();
        Box::pin(async move {
            while !signal.member("aborted")?.is_true() {
                yield_now().await;
            }
            Ok(())
        })
    }
}

type Listener = Rc<dyn Fn(&Change)>;

pub struct World {
    pool: RefCell<LocalPool>,
    pub runtime: Rc<TestRuntime>,
    pub disk: Rc<Disk>,
    pub tables: Rc<Tables>,
    pub model: Rc<Model>,
    /// Each hears of every change to the tables.
    pub listeners: Rc<RefCell<Vec<Listener>>>,
}

impl World {
    pub fn new() -> Self {
        let pool = LocalPool::new();
        let runtime = Rc::new(TestRuntime {
            spawner: pool.spawner(),
            now: Rc::new(Cell::new(1000.0)),
            random: Cell::new(0),
            logged: RefCell::default(),
        });
        let disk = Rc::new(Disk::new(runtime.clone()));
        let started = Box::pin(async { Ok(None) });
        let listeners = Rc::new(RefCell::new(Vec::<Listener>::new()));
        let told = listeners.clone();
        let tables = Tables::new(
            disk.clone(),
            runtime.clone(),
            &chatkeep::log::Chats,
            started,
            Box::new(move |_, change| {
                let all = told.borrow().clone();
                all.iter().for_each(|listener| listener(&change));
            }),
        );
        Self {
            pool: RefCell::new(pool),
            runtime,
            disk,
            tables: Rc::new(tables),
            model: Rc::default(),
            listeners,
        }
    }

    pub fn with_chat(bytes: &[u8]) -> Self {
        let world = Self::new();
        let path = format!("chats/{CHAT}");
        world.run(world.disk.files.write(&path, 0, bytes)).unwrap();
        world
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
        self.runtime.now.set(self.runtime.now() + milliseconds);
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
        let store: Rc<dyn ChatStore> = self.tables.clone();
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
        let file = ChatLog::new(self.tables.clone(), CHAT.into());
        let chat = Chat::new(self.runtime.clone(), Some(file), Box::new(drop));
        self.run(chat.follow()).unwrap();
        chat
    }

    pub fn send(&self, session: &Rc<Session>, input: Value) -> Result<Record> {
        self.run(session.send(self.lent(), input, None)?)
    }

    /// The chat's file as it is on disk, unfinished turns included.
    pub fn raw_chat(&self) -> Option<Vec<u8>> {
        self.run(async {
            let file = self
                .disk
                .files
                .open(&format!("chats/{CHAT}"))
                .await
                .unwrap()?;
            Some(file.read(0..file.info().size).await.unwrap())
        })
    }

    /// A value as readers get it.
    pub fn get(&self, table: &Table, key: &str) -> Option<String> {
        let mut bytes = Vec::new();
        let mut collect = |slice: &[u8]| {
            bytes.extend_from_slice(slice);
            Ok(())
        };
        self.run(self.tables.read(table, key, Some(&mut collect)))
            .unwrap()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}
