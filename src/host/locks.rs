//! Web Locks, which every tab and worker of an origin shares and a closed tab lets go of.

use std::rc::Rc;

use futures_lite::future::or;
use js_sys::Promise;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use super::{
    runtime::{OnDrop, deferred},
    value::global,
};
use crate::{
    error::Result,
    storage::{Guard, LocalLocks, Locks},
    task::Task,
};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["navigator", "locks"])]
    fn request(name: &str, while_held: &JsValue) -> Result<Promise, JsValue>;
}

pub fn has_web_locks() -> Result<bool> {
    Ok(global().member("navigator")?.member("locks")?.is_truthy())
}

pub fn web_lock(scope: &str, name: &str) -> Task<'static, Guard> {
    let ((granted, grant), (released, release)) = (deferred(), deferred());
    let while_held = Closure::once_into_js(move || {
        drop(grant.call0(&JsValue::UNDEFINED));
        released
    });
    let requested = request(&format!("chatkeep/{scope}/{name}"), &while_held);
    // If the wait is given up, the lock is let go the moment it is granted.
    let guard = OnDrop(move || drop(release.call0(&JsValue::UNDEFINED)));
    Box::pin(async move {
        // Before the grant, the request can only end by failing.
        or(JsFuture::from(granted), JsFuture::from(requested?)).await?;
        Ok(Box::new(guard) as Guard)
    })
}

/// For a store that the app brings, which may also be used where there are no Web Locks.
pub struct HostLocks {
    pub scope: Rc<str>,
}

impl Locks for HostLocks {
    fn lock(&self, name: &str) -> Task<'static, Guard> {
        thread_local!(static LOCAL: LocalLocks = LocalLocks::default());
        match has_web_locks() {
            Ok(true) => web_lock(&self.scope, name),
            _ => LOCAL.with(|locks| locks.lock(&format!("{}/{name}", self.scope))),
        }
    }
}
