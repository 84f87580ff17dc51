//! A store as a page has it, and as the wasm that is loaded on demand has it.

use std::rc::Rc;

use chatkeep::{
    base::{
        error::Result,
        ports::Runtime,
        task::{Latch, Task},
        wire::Packet,
    },
    files::{Backend, Table},
    store::{Channel, LocalStore, Publish, RemoteStore, Store, StoredChats, serve},
};

struct DirectChannel(Rc<dyn Store>, Rc<dyn Runtime>);

impl Channel for DirectChannel {
    fn call(&self, method: u8, request: Packet) -> Task<'static, Packet> {
        let (store, (latch, answer)) = (self.0.clone(), Latch::new());
        self.1.spawn(Box::pin(async move {
            latch.settle(serve(store.as_ref(), method, request).await)
        }));
        answer
    }
}

/// The same store, with every call and answer turned into bytes and back.
pub fn through_a_channel(store: Rc<dyn Store>, runtime: Rc<dyn Runtime>) -> Rc<dyn Store> {
    Rc::new(RemoteStore {
        locks: store.locks(),
        channel: Rc::new(DirectChannel(store, runtime)),
    })
}

/// The store has started once its chats are `opened`.
pub fn open_store(
    backend: Rc<dyn Backend>,
    runtime: Rc<dyn Runtime>,
    publish: Publish,
) -> (Rc<dyn Store>, Rc<StoredChats>) {
    let store = LocalStore::new(backend, runtime.clone(), publish.clone(), false);
    let own = store.clone();
    let open = Box::pin(async move { own.start().await.map(|()| own as Rc<dyn Store>) });
    (
        store,
        StoredChats::new(runtime, open, Box::new(String::new), publish),
    )
}

/// `DBOPFS.set`, for text.
pub async fn set(
    store: &dyn Store,
    table: &Table,
    key: &str,
    text: &str,
    append: bool,
) -> Result<()> {
    let bytes = text.as_bytes().to_vec().into();
    if !append {
        return store.write(table.clone(), key.into(), bytes).await;
    }
    let size = store
        .read(table.clone(), key.into(), Some(0..0))
        .await?
        .map_or(0, |(info, _)| info.size);
    assert!(store.append(table.clone(), key.into(), size, bytes).await?);
    Ok(())
}
