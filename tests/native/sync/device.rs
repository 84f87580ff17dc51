//! A device has a disk, and an app that can be killed and started again.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
};

use super::{
    cipher::Vault,
    clock::{Clock, DeviceRuntime},
    network::{Link, Objects},
};
use chatkeep::{
    activity::Activity,
    base::{error::Result, hex_digest, ports::Runtime, task::Task},
    chat::{Attachment, committed_part},
    files::{Table, seal::Secret},
    library::Library,
    model::Injected,
    service::tools::decisions::{Decision, waiting_calls},
    session::{Lent, Options, Session, entity::ChatEntity},
    store::{ChatStore, Notice, Query, Store, StoredChat, StoredChats},
    sync::{Reason, Setup, Syncer},
};
use serde_json::Value as Json;

use crate::support::{
    Disk, Model, World, asks, attachment_path, says,
    service::{Tab, TestApp},
    store::{open_store, through_a_channel},
    value,
};

/// What a kill ends.
pub struct App {
    pub store: Rc<dyn Store>,
    pub chats: Rc<StoredChats>,
    pub library: Rc<Library>,
    pub syncer: Rc<Syncer>,
    tabs: RefCell<BTreeMap<String, Tab>>,
}

type Watcher = Rc<dyn Fn(&Device, &str)>;

pub struct Device {
    pub runtime: Rc<DeviceRuntime>,
    pub disk: Rc<Disk>,
    pub link: Rc<Link>,
    /// The next start takes these two.
    pub secret: RefCell<Secret>,
    pub moves: Cell<bool>,
    /// Hears the name of each chat that changes.
    pub watcher: RefCell<Option<Watcher>>,
    vault: Vault,
    app: RefCell<Option<Rc<App>>>,
    /// Of every service that it has ever had.
    service_apps: RefCell<Vec<Rc<TestApp>>>,
}

pub fn passphrase(text: &str) -> Secret {
    Secret::Passphrase(text.into())
}

/// The table of the app's that every device syncs.
pub fn settings() -> Table {
    Table::known("settings")
}

pub fn is_session(chat: &str) -> bool {
    chat.starts_with("session")
}

impl Device {
    /// The device does nothing until it is started.
    pub fn new(clock: &Rc<Clock>, objects: &Objects, vault: &Vault, secret: Secret) -> Rc<Self> {
        let runtime = DeviceRuntime::new(clock.clone());
        Rc::new(Self {
            disk: Rc::new(Disk::new(runtime.clone())),
            link: Link::new(objects.clone(), clock.clone()),
            runtime,
            secret: RefCell::new(secret),
            moves: Cell::new(false),
            watcher: RefCell::default(),
            vault: vault.clone(),
            app: RefCell::default(),
            service_apps: RefCell::default(),
        })
    }

    pub fn app(&self) -> Rc<App> {
        self.app.borrow().clone().unwrap()
    }

    /// The time that its own clock shows.
    pub fn time(&self) -> f64 {
        self.runtime.now()
    }

    pub fn kill(&self) {
        for tab in self
            .app
            .take()
            .iter()
            .flat_map(|app| app.tabs.take().into_values())
        {
            tab.kill();
        }
        self.runtime.kill();
    }

    /// Starts again, and may then leave its remote.
    pub fn restart_moving(self: &Rc<Self>) {
        self.moves.set(true);
        self.restart();
    }

    /// Starts again with these files in place of its own.
    pub fn restore(self: &Rc<Self>, files: &[(String, Vec<u8>)]) {
        self.kill();
        self.disk.repair();
        let own = self.files_below("");
        let folders = own.iter().filter_map(|(path, _)| path.split('/').next());
        folders.for_each(|folder| self.disk.unlink(folder));
        files
            .iter()
            .for_each(|(path, bytes)| self.disk.put(path, bytes));
        // A real copy also has the folders that are empty.
        self.disk.put("settings/none", &[]);
        self.disk.unlink("settings/none");
        self.restart();
    }

    pub fn restart(self: &Rc<Self>) {
        self.kill();
        self.disk.repair();
        let device = Rc::downgrade(self);
        let publish = Rc::new(move |notice: Notice| device.upgrade().unwrap().hear(&notice));
        let (store, chats) = open_store(self.disk.clone(), self.runtime.clone(), publish);
        self.runtime.run_until_stalled();
        let library = Library::new(store.clone(), self.runtime.clone());
        let setup = Setup {
            remote: self.link.clone(),
            secret: self.secret.borrow().clone(),
            tables: vec![settings()],
            moves: self.moves.get(),
            on_progress: Box::new(|_| {}),
        };
        let syncer = Syncer::new(
            through_a_channel(store.clone(), self.runtime.clone()),
            self.runtime.clone(),
            Rc::new(self.vault.clone()),
            setup,
        );
        self.app.replace(Some(Rc::new(App {
            store,
            chats,
            library,
            syncer,
            tabs: RefCell::default(),
        })));
    }

    fn hear(&self, change: &Notice) {
        let (Some(app), table) = (self.app.borrow().clone(), change.table_name) else {
            return;
        };
        app.syncer.note_value(table, change.file_name.map(Rc::from));
        if table == "chats" || table.ends_with("/turns") {
            let tabs: Vec<_> = app.tabs.borrow().values().cloned().collect();
            tabs.iter()
                .filter(|tab| {
                    tab.service()
                        .chat
                        .notice(change.file_name, change.action, false)
                })
                .for_each(|tab| tab.context.follow());
        }
        if let Some((watcher, name)) = self
            .watcher
            .borrow()
            .as_ref()
            .zip(change.file_name)
            .filter(|_| table == "chats")
        {
            watcher(self, name);
        }
    }

    /// The exchange also fails if some chat is held up.
    pub fn exchange(&self, reason: Reason) -> Task<'static, ()> {
        let syncer = self.app().syncer.clone();
        Box::pin(async move { syncer.exchange(reason).await?.failure.map_or(Ok(()), Err) })
    }

    /// Sets a value or, without one, deletes it.
    pub fn set(&self, table: Table, key: &str, value: Option<&str>) -> Task<'static, ()> {
        let (store, key, value) = (
            self.app().store.clone(),
            Rc::from(key),
            value.map(|value| value.as_bytes().to_vec()),
        );
        Box::pin(async move {
            match value {
                Some(value) => store.write(table, key, value.into()).await,
                None => store.delete(table, vec![key]).await,
            }
        })
    }

    pub fn value(&self, table: Table, key: &str) -> Option<String> {
        self.values(vec![(table, key.to_owned())]).remove(0).1
    }

    /// Each key with its value.
    pub fn values(&self, keys: Vec<(Table, String)>) -> Vec<(String, Option<String>)> {
        self.in_a_copy(async |store| {
            let mut values = Vec::new();
            for (table, key) in keys {
                let read = store.read(table, key.as_str().into(), None).await?;
                values.push((
                    key,
                    read.map(|(_, bytes)| String::from_utf8(bytes.into_vec()).unwrap()),
                ));
            }
            Ok(values)
        })
    }

    /// The id is empty if the store has none.
    pub fn id(&self) -> Rc<str> {
        self.in_a_copy(async |store| store.identity(false).await).id
    }

    /// The chat's service, which stays open and follows its file.
    pub fn tab(&self, chat: &str) -> Task<'static, Tab> {
        let app = self.app();
        let open = || {
            let tab = Tab::open(self.runtime.clone(), Some((app.chats.clone(), chat)));
            self.service_apps.borrow_mut().push(tab.app.clone());
            tab
        };
        let tab = app
            .tabs
            .borrow_mut()
            .entry(chat.to_owned())
            .or_insert_with(open)
            .clone();
        Box::pin(async move { tab.service().ready().await.map(|()| tab) })
    }

    /// A turn in either front end. A service's may have a `file` attached.
    pub fn say(&self, chat: &str, text: &str, file: Option<String>) -> Task<'static, ()> {
        if is_session(chat) {
            return self.say_in_session(chat, text);
        }
        let (tab, text) = (self.tab(chat), text.to_owned());
        Box::pin(async move {
            let tab = tab.await?;
            let mut question = tab.question(&text);
            question.attachments.extend(file.map(|file| Attachment {
                id: hex_digest(file.as_bytes()).into(),
                name: "notes.txt".into(),
                media_type: "text/plain".into(),
                size: file.len() as u64,
                content: RefCell::new(Some(Rc::new(file.into_bytes()))),
            }));
            tab.send_with(question, Default::default()).await.map(drop)
        })
    }

    fn say_in_session(&self, chat: &str, text: &str) -> Task<'static, ()> {
        let (store, provider): (Rc<dyn ChatStore>, _) =
            (self.app().chats.clone(), Rc::new(Model::default()));
        provider.will_reply(says(&text.replacen('q', "a", 1)));
        let model = Rc::new(Injected {
            provider,
            runtime: self.runtime.clone(),
            relays: None,
        });
        let lent = move || {
            let model = model.clone();
            Lent {
                model: Rc::new(move || Ok(model.clone())),
                request: Default::default(),
                context_builder: None,
                context_window: None,
            }
        };
        let entity = ChatEntity::new(
            "",
            self.runtime.clone(),
            Box::new(move || Ok(store.clone())),
        );
        let options = Options::read(value!({ "chatFileName": chat, "memory": false })).unwrap();
        let (session, input) = (
            Session::new(entity, &options, &lent(), Activity::new(Box::new(|| {}))).unwrap(),
            asks(text),
        );
        Box::pin(async move {
            session.ready().await?;
            session.send(lent(), input, None)?.await.map(drop)
        })
    }

    /// Decides on the first call that waits, if there is one.
    pub fn decide(&self, chat: &str, decision: Decision) -> Task<'static, ()> {
        let tab = self.tab(chat);
        Box::pin(async move {
            let tab = tab.await?;
            let waiting = waiting_calls(
                &tab.service().chat,
                !matches!(decision, Decision::Respond(_)),
            );
            match waiting.first() {
                Some(call) => tab.decide(call.get("id").string().unwrap(), decision).await,
                None => Ok(()),
            }
        })
    }

    pub fn delete(&self, chat: &str) -> Task<'static, ()> {
        let (library, chat) = (self.app().library.clone(), chat.to_owned());
        Box::pin(async move { library.delete(&chat).await })
    }

    pub fn rename(&self, chat: &str, title: &str) -> Task<'static, ()> {
        let (library, chat, title) = (
            self.app().library.clone(),
            chat.to_owned(),
            title.to_owned(),
        );
        Box::pin(async move { library.set_title(&chat, &title).await })
    }

    /// The id of each call that it has started.
    pub fn runs(&self) -> Vec<Rc<str>> {
        self.service_apps
            .borrow()
            .iter()
            .flat_map(|app| app.tool.started.borrow().clone())
            .map(|(id, _)| id)
            .collect()
    }

    /// Straight from the disk.
    pub fn file(&self, path: &str) -> Option<Vec<u8>> {
        self.disk.file(path)
    }

    /// A chat's whole rows, without its header, its view and the offsets, all of which differ from file to file.
    pub fn rows(&self, chat: &str) -> Vec<Json> {
        let file = self
            .file(&format!("chats/{chat}"))
            .filter(|file| !file.is_empty());
        let file = file
            .or_else(|| self.file(&format!(".chatkeep/chats/next/{chat}")))
            .unwrap_or_default();
        let lines = file[..committed_part(&file)].split(|byte| *byte == b'\n');
        let mut rows: Vec<Json> = lines
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect();
        rows.retain_mut(|row| {
            row.as_object_mut()
                .unwrap()
                .retain(|key, _| key != "before" && key != "amended");
            row.get("format").is_none() && row["by"] != "view"
        });
        rows
    }

    /// What a store that is opened on a copy of its disk gives, so that the device itself is not disturbed.
    fn in_a_copy<T>(&self, look: impl AsyncFnOnce(&dyn Store) -> Result<T>) -> T {
        let world = World::new();
        self.disk
            .files_below("")
            .iter()
            .for_each(|(path, bytes)| world.disk.put(path, bytes));
        world.restart();
        world.run(look(world.store().as_ref())).unwrap()
    }

    pub fn title(&self, chat: &str) -> Option<String> {
        let about = self.in_a_copy(async |store| {
            Ok(StoredChat::open(store, Query::last(chat, 0))
                .await?
                .map(|chat| chat.about()))
        });
        about?.get("title").as_str().map(str::to_owned)
    }

    pub fn attachment(&self, content: &str) -> Option<Vec<u8>> {
        self.file(&attachment_path(content))
    }

    pub fn files_below(&self, folder: &str) -> Vec<(String, Vec<u8>)> {
        self.disk.files_below(folder)
    }
}
