//! An object store, and each device's unreliable way to it.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
};

use chatkeep::{
    base::{
        error::{Kind, Result},
        task::Task,
    },
    sync::Remote,
};

use super::{clock::Clock, history::trace};

pub const NETWORK: Kind = Kind::Coded("SYNC_UNREACHABLE");

pub const REFUSED: Kind = Kind::Coded("SYNC_REMOTE_FAILED");

pub type Objects = Rc<RefCell<BTreeMap<String, Vec<u8>>>>;

pub struct Link {
    objects: Objects,
    clock: Rc<Clock>,
    /// The link's device has this number in the simulation.
    pub device: Cell<usize>,
    pub is_offline: Cell<bool>,
    /// In percent, for requests and for answers alike.
    pub losses: Cell<usize>,
    /// The answer to the next write whose key has this in it is lost.
    pub loses_answer_to: Cell<Option<&'static str>>,
    /// Writes whose keys have this in them overwrite.
    pub overwrites: Cell<Option<&'static str>>,
    /// A larger write is refused.
    pub largest_body: Cell<usize>,
    /// How fast writes go up.
    pub bytes_per_ms: Cell<usize>,
    pub page: Cell<usize>,
    /// Each as its method and key.
    pub requests: RefCell<Vec<String>>,
    pub bytes_sent: Cell<usize>,
}

impl Link {
    pub fn new(objects: Objects, clock: Rc<Clock>) -> Rc<Self> {
        Rc::new(Self {
            objects,
            largest_body: Cell::new(usize::MAX),
            bytes_per_ms: Cell::new(usize::MAX),
            clock,
            device: Cell::new(usize::MAX),
            is_offline: Cell::new(false),
            losses: Cell::new(0),
            loses_answer_to: Cell::new(None),
            overwrites: Cell::new(None),
            page: Cell::new(1000),
            requests: RefCell::default(),
            bytes_sent: Cell::new(0),
        })
    }

    async fn travel(&self) -> Result<()> {
        self.clock.sleep(1 + self.clock.below(20) as u64).await;
        match self.is_offline.get() || self.clock.below(100) < self.losses.get() {
            true => Err(NETWORK.error("the network failed")),
            false => Ok(()),
        }
    }

    fn request<'a, T: 'a>(
        &'a self,
        method: &str,
        key: &'a str,
        serve: impl FnOnce(&mut BTreeMap<String, Vec<u8>>) -> T + 'a,
    ) -> Task<'a, T> {
        let request = format!("{method} {key}");
        self.requests.borrow_mut().push(request.clone());
        let is_lost = method == "put"
            && self
                .loses_answer_to
                .get()
                .is_some_and(|part| key.contains(part));
        Box::pin(async move {
            self.travel().await?;
            trace!("    {} {request}", self.device.get());
            let answer = serve(&mut self.objects.borrow_mut());
            if is_lost {
                self.loses_answer_to.take();
                return Err(NETWORK.error("the answer was lost"));
            }
            self.travel().await.map(|()| answer)
        })
    }
}

impl Remote for Link {
    fn get<'a>(&'a self, key: &'a str) -> Task<'a, Option<Vec<u8>>> {
        self.request("get", key, |objects| objects.get(key).cloned())
    }

    fn put<'a>(&'a self, key: &'a str, bytes: &'a [u8], if_absent: bool) -> Task<'a, bool> {
        self.bytes_sent.set(self.bytes_sent.get() + bytes.len());
        let overwrites = !if_absent || self.overwrites.get().is_some_and(|part| key.contains(part));
        // A client that tries again after a lost answer finds its own write there.
        let is_repeated = self.clock.below(100) < self.losses.get();
        let put = self.request("put", key, move |objects| {
            let is_taken = objects.contains_key(key) && !overwrites;
            if !is_taken {
                objects.insert(key.to_owned(), bytes.to_vec());
            }
            overwrites || !(is_taken || is_repeated)
        });
        Box::pin(async move {
            assert!(
                bytes.len() < 1_000_000,
                "an object of {} bytes",
                bytes.len()
            );
            self.clock
                .sleep((bytes.len() / self.bytes_per_ms.get()) as u64)
                .await;
            match bytes.len() > self.largest_body.get() {
                true => Err(REFUSED.error("the server answered 413")),
                false => put.await,
            }
        })
    }

    fn list<'a>(&'a self, prefix: &'a str, after: Option<&'a str>) -> Task<'a, Vec<String>> {
        self.request("list", prefix, move |objects| {
            let keys = objects
                .keys()
                .filter(|key| key.starts_with(prefix) && Some(key.as_str()) > after);
            keys.take(self.page.get()).cloned().collect()
        })
    }

    fn delete<'a>(&'a self, key: &'a str) -> Task<'a, ()> {
        self.request("delete", key, |objects| drop(objects.remove(key)))
    }
}
