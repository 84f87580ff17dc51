//! Web Locks, which every tab and worker of an origin shares and a closed tab lets go of.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use futures_lite::future::{BoxedLocal, or, pending};
use js_sys::{Function, Promise};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};

use super::{
    runtime::{deferred, runtime},
    value::{global, strings, to_js},
};
use crate::{
    base::{
        error::{Kind, Result},
        task::{OnDrop, Task},
        value::Record,
    },
    files::{Guard, LocalLocks, Locks},
};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["navigator", "locks"])]
    fn request(name: &str, options: &JsValue, while_held: &JsValue) -> Result<Promise, JsValue>;
}

#[wasm_bindgen(module = "/src/host/locks.js")]
extern "C" {
    #[wasm_bindgen(js_name = sayWanted)]
    fn say_wanted(name: &str, asker: u32);

    #[wasm_bindgen(js_name = whenWanted)]
    fn when_wanted(name: &str, own: u32, fire: &Function) -> Function;

    #[wasm_bindgen(js_name = heldLocks)]
    fn held_locks(prefix: &str) -> Promise;

    #[wasm_bindgen(js_name = whenReleased)]
    fn when_released(name: &str) -> Promise;
}

/// A lock that is free is granted well within this time. After it, the holder is asked to let go.
const ASK_AFTER_MS: u32 = 4;

pub fn has_web_locks() -> Result<bool> {
    Ok(global().member("navigator")?.member("locks")?.is_truthy())
}

/// The Web Locks of one store.
pub struct WebLocks {
    scope: String,
    before_release: Option<Rc<dyn Fn()>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    /// The request waits, and asks the holder under this number to let go.
    Wait(u32),
    IfFree,
    /// The request is granted only if the lock is free, and shares it with other such requests.
    Look,
}

thread_local! {
    static LOCAL: RefCell<HashMap<String, Rc<LocalLocks>>> = RefCell::default();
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

/// The locks of the store `scope`. Where there are no Web Locks, as in Node, they are this thread's own.
/// `before_release` is called just before any of them is let go.
pub fn locks_of(scope: &str, before_release: Option<Rc<dyn Fn()>>) -> Rc<dyn Locks> {
    match has_web_locks().unwrap_or(false) {
        true => Rc::new(WebLocks {
            scope: scope.to_owned(),
            before_release,
        }),
        false => LOCAL.with_borrow_mut(|all| all.entry(scope.to_owned()).or_default().clone()),
    }
}

impl WebLocks {
    /// `None` if it is taken and `manner` says not to wait.
    fn acquire(
        &self,
        name: &str,
        manner: Manner,
        on_loss: Option<Function>,
    ) -> Task<'static, Option<Guard>> {
        let (name, before_release) = (self.full_name(name), self.before_release.clone());
        let ((granted, grant), (released, release)) = (deferred(), deferred());
        let while_held = Closure::once_into_js(move |lock: JsValue| {
            drop(grant.call1(&JsValue::UNDEFINED, &lock));
            released
        });
        let options = Record::new()
            .with("ifAvailable", !matches!(manner, Manner::Wait(_)))
            .with(
                "mode",
                if manner == Manner::Look {
                    "shared"
                } else {
                    "exclusive"
                },
            );
        let requested = request(&name, &to_js(&options.into()), &while_held);
        // If the wait is given up, the lock is let go the moment it is granted.
        let guard = OnDrop(move || drop(release.call0(&JsValue::UNDEFINED)));
        Box::pin(async move {
            let requested = requested?;
            let asking = async {
                if let Manner::Wait(asker) = manner {
                    runtime().sleep(ASK_AFTER_MS).await;
                    say_wanted(&name, asker);
                }
                pending().await
            };
            // Before the grant, the request can only end by failing.
            let lock = or(
                JsFuture::from(granted),
                or(JsFuture::from(requested.clone()), asking),
            )
            .await?;
            if !lock.is_truthy() {
                return Ok(None);
            }
            let before_release = before_release.filter(|_| manner != Manner::Look);
            let tidy = OnDrop(move || before_release.iter().for_each(|tidy| tidy()));
            let loss = Rc::new(Loss::default());
            let watched = Rc::downgrade(&loss);
            spawn_local(async move {
                if let (Err(_), Some(loss)) = (JsFuture::from(requested).await, watched.upgrade()) {
                    loss.0.set(true);
                    LOST.set(LOST.get() + 1);
                    on_loss
                        .iter()
                        .for_each(|on_loss| drop(on_loss.call0(&JsValue::UNDEFINED)));
                }
            });
            Ok(Some(Box::new((tidy, guard, loss)) as Guard))
        })
    }

    fn full_name(&self, name: &str) -> String {
        format!("chatkeep/{}/{name}", self.scope)
    }

    fn wait_for(&self, name: &str, asker: u32, on_loss: Option<Function>) -> Task<'static, Guard> {
        let lock = self.acquire(name, Manner::Wait(asker), on_loss);
        Box::pin(async {
            lock.await?
                .ok_or_else(|| Kind::Plain.error("a lock was not granted"))
        })
    }
}

impl Locks for WebLocks {
    fn lock(&self, name: &str) -> Task<'static, Guard> {
        self.wait_for(name, 0, None)
    }

    fn try_lock(&self, name: &str) -> Task<'static, Option<Guard>> {
        self.acquire(name, Manner::IfFree, None)
    }

    fn is_locked(&self, name: &str) -> Task<'static, bool> {
        let look = self.acquire(name, Manner::Look, None);
        Box::pin(async { Ok(look.await?.is_none()) })
    }

    fn held(&self, prefix: &str) -> Task<'static, Vec<Rc<str>>> {
        let held = JsFuture::from(held_locks(&self.full_name(prefix)));
        Box::pin(async { Ok(strings(&held.await?)) })
    }

    fn released(&self, name: &str) -> Task<'static, ()> {
        let released = JsFuture::from(when_released(&self.full_name(name)));
        Box::pin(async { Ok(released.await.map(drop)?) })
    }

    fn lock_until_wanted(&self, name: &str) -> Task<'static, (Guard, BoxedLocal<()>)> {
        let (own, (wanted, fire)) = (runtime().random() | 1, deferred());
        let stop = when_wanted(&self.full_name(name), own, &fire);
        // A lock that the browser has taken away is of no more use either.
        let lock = self.wait_for(name, own, Some(fire.clone()));
        // A promise that never settled would leak what waits for it.
        let listening = OnDrop(move || {
            drop(
                stop.call0(&JsValue::UNDEFINED)
                    .and(fire.call0(&JsValue::UNDEFINED)),
            )
        });

        Box::pin(async {
            let guard: Guard = Box::new((lock.await?, listening));
            Ok((
                guard,
                Box::pin(async { drop(JsFuture::from(wanted).await) }) as _,
            ))
        })
    }
}
