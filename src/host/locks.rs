//! Web Locks, which every tab and worker of an origin shares and a closed tab lets go of.

use std::{cell::Cell, rc::Rc};

use futures_lite::future::or;
use js_sys::Promise;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};

use super::{
    runtime::deferred,
    value::{global, to_js},
};
use crate::{
    base::{
        error::{Kind, Result},
        task::{OnDrop, Task},
        value::Record,
    },
    store::{Guard, LocalLocks, Locks},
};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["navigator", "locks"])]
    fn request(name: &str, options: &JsValue, while_held: &JsValue) -> Result<Promise, JsValue>;
}

pub fn has_web_locks() -> Result<bool> {
    Ok(global().member("navigator")?.member("locks")?.is_truthy())
}

/// The locks of one store. Where there are no Web Locks, as in Node, they are the page's own.
pub struct WebLocks(pub String);

thread_local! {
    static LOCAL: LocalLocks = LocalLocks::default();
    /// How many guards are alive whose locks the browser has taken away.
    static LOST: Cell<u32> = const { Cell::new(0) };
}

/// Asked before every change to a file. Safari takes all of a page's locks when it enters the back/forward
/// cache, and may resume it later. Nothing is written until all that relied on them has failed.
pub fn check_locks() -> Result<()> {
    match LOST.get() {
        0 => Ok(()),
        _ => Err(Kind::TransactionSettled
            .error("the browser took this page's locks away while it was in the background")),
    }
}

/// Counts in [`LOST`] from when its lock is lost until it is dropped.
#[derive(Default)]
struct Loss(Cell<bool>);

impl Drop for Loss {
    fn drop(&mut self) {
        LOST.set(LOST.get() - u32::from(self.0.get()));
    }
}

impl WebLocks {
    /// `None` if it is taken and `if_available` says not to wait.
    fn acquire(&self, name: &str, if_available: bool) -> Task<'static, Option<Guard>> {
        let ((granted, grant), (released, release)) = (deferred(), deferred());
        let while_held = Closure::once_into_js(move |lock: JsValue| {
            drop(grant.call1(&JsValue::UNDEFINED, &lock));
            released
        });
        let options = to_js(&Record::new().with("ifAvailable", if_available).into());
        let requested = request(&self.full_name(name), &options, &while_held);
        // If the wait is given up, the lock is let go the moment it is granted.
        let guard = OnDrop(move || drop(release.call0(&JsValue::UNDEFINED)));
        Box::pin(async move {
            let requested = requested?;
            // Before the grant, the request can only end by failing.
            let lock = or(JsFuture::from(granted), JsFuture::from(requested.clone())).await?;
            let loss = Rc::new(Loss::default());
            let watched = Rc::downgrade(&loss);
            spawn_local(async move {
                if let (Err(_), Some(loss)) = (JsFuture::from(requested).await, watched.upgrade()) {
                    loss.0.set(true);
                    LOST.set(LOST.get() + 1);
                }
            });
            Ok(lock.is_truthy().then(|| Box::new((guard, loss)) as Guard))
        })
    }

    fn full_name(&self, name: &str) -> String {
        format!("chatkeep/{}/{name}", self.0)
    }
}

impl Locks for WebLocks {
    fn lock(&self, name: &str) -> Task<'static, Guard> {
        if !has_web_locks().unwrap_or(false) {
            return LOCAL.with(|locks| locks.lock(&self.full_name(name)));
        }
        let lock = self.acquire(name, false);
        Box::pin(async {
            lock.await?
                .ok_or_else(|| Kind::Plain.error("a lock was not granted"))
        })
    }

    fn try_lock(&self, name: &str) -> Task<'static, Option<Guard>> {
        match has_web_locks().unwrap_or(false) {
            true => self.acquire(name, true),
            false => LOCAL.with(|locks| locks.try_lock(&self.full_name(name))),
        }
    }
}
