//! Devices that share a remote and a clock, and the running of their tasks.

use std::{cell::RefCell, rc::Rc};

use chatkeep::{
    base::{error::Result, ports::Runtime, task::Task},
    files::seal::Secret,
    service::editing::erase,
    sync::Reason,
};

use super::{
    cipher::Vault,
    clock::Clock,
    device::{Device, is_session, passphrase},
    network::Objects,
};
use crate::support::service::started;

pub struct Devices {
    pub clock: Rc<Clock>,
    pub objects: Objects,
    pub all: RefCell<Vec<Rc<Device>>>,
    vault: Vault,
}

impl Devices {
    pub fn new(seed: u64) -> Self {
        Self {
            clock: Clock::new(seed),
            objects: Objects::default(),
            all: RefCell::default(),
            vault: Vault::default(),
        }
    }

    pub fn add(&self) -> Rc<Device> {
        self.add_with(&[], passphrase("right"))
    }

    /// A device whose profile is a copy of this one's.
    pub fn copy(&self, device: &Device) -> Rc<Device> {
        self.add_with(&device.files_below(""), device.secret.borrow().clone())
    }

    pub fn add_with(&self, files: &[(String, Vec<u8>)], secret: Secret) -> Rc<Device> {
        let device = Device::new(&self.clock, &self.objects, &self.vault, secret);
        device.restore(files);
        self.all.borrow_mut().push(device.clone());
        device
    }

    fn run_until(&self, milliseconds: u64, is_done: &dyn Fn() -> bool) {
        let limit = self.clock.now.get() + milliseconds;
        loop {
            self.all
                .borrow()
                .iter()
                .for_each(|device| device.runtime.run_until_stalled());
            if is_done() || !self.clock.tick(limit) {
                return;
            }
        }
    }

    pub fn pass(&self, milliseconds: u64) {
        self.run_until(milliseconds, &|| false);
    }

    pub fn wait<T: 'static>(&self, device: &Device, task: Task<'static, T>) -> Result<T> {
        let outcome = Rc::new(RefCell::new(None));
        let slot = outcome.clone();
        device.runtime.spawn(Box::pin(
            async move { drop(slot.replace(Some(task.await))) },
        ));
        self.run_until(10_000_000, &|| outcome.borrow().is_some());
        outcome.take().expect("it waits for ever")
    }

    pub fn sync(&self, device: &Device) -> Result<()> {
        self.wait(device, device.exchange(Reason::Asked))
    }

    /// The poll that the timer makes, which is where upkeep is done.
    pub fn poll(&self, device: &Device) {
        self.wait(device, device.exchange(Reason::Timer)).unwrap();
    }

    /// Syncs each in turn, and lets what that sets off come to its end.
    pub fn sync_all(&self, devices: &[&Rc<Device>]) {
        for device in devices {
            self.sync(device).unwrap();
            self.pass(500);
        }
    }

    pub fn say(&self, device: &Rc<Device>, chat: &str, text: &str) {
        self.wait(device, device.say(chat, text, None)).unwrap();
        self.pass(200);
    }

    /// Erases the first message that the device shows of a service's chat.
    pub fn erase_first(&self, device: &Device, chat: &str) {
        let tab = self.wait(device, device.tab(chat)).unwrap();
        let first = tab.service().chat.shown()[0].id.clone();
        self.wait(device, started(erase(tab.service(), first)))
            .unwrap();
    }

    pub fn shown(&self, device: &Rc<Device>, chat: &str) -> Vec<String> {
        if is_session(chat) {
            return device
                .rows(chat)
                .iter()
                .map(|row| row["content"].as_str().unwrap().to_owned())
                .collect();
        }
        self.wait(device, device.tab(chat)).unwrap().shown()
    }

    pub fn plain_text_of(&self, object: &[u8]) -> String {
        self.vault.plain_text_of(object)
    }

    pub fn remote_has(&self, text: &str) -> bool {
        self.objects
            .borrow()
            .values()
            .any(|object| self.plain_text_of(object).contains(text))
    }

    pub fn keys(&self, part: &str) -> Vec<String> {
        self.objects
            .borrow()
            .keys()
            .filter(|key| key.contains(part))
            .cloned()
            .collect()
    }
}

/// Lets go of the cycles, since a long run has many.
impl Drop for Devices {
    fn drop(&mut self) {
        for device in self.all.take() {
            device.kill();
            device.watcher.take();
        }
    }
}
