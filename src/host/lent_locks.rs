//! The locks of a store in another wasm instance. `LocksHandle` is the other end.

use std::{future::ready, rc::Rc};

use futures_lite::future::BoxedLocal;
use wasm_bindgen::JsValue;

use super::value::{settled, strings, to_js};
use crate::{
    base::{
        task::{Latch, Task},
        value::Value,
    },
    files::{Guard, Locks},
};

/// Holds a function that takes `(method, ...arguments)`.
pub struct LentLocks(pub Value);

/// A lock or an open file that a lender keeps under a number until this is dropped.
pub struct Loan {
    pub lender: Value,
    pub number: Value,
}

impl Drop for Loan {
    fn drop(&mut self) {
        drop(
            self.lender
                .call_now(&Value::Undefined, &["release".into(), self.number.clone()]),
        );
    }
}

impl LentLocks {
    fn ask(&self, method: &str, name: &str) -> Task<'static, JsValue> {
        let asked = self
            .0
            .call_now(&Value::Undefined, &[method.into(), name.into()]);
        Box::pin(async { Ok(settled(&to_js(&asked?)).await?) })
    }

    /// The wait runs in a task of its own, so that a lock which is granted after its wait was given up is let go.
    fn take(&self, name: &str, waits: bool) -> Task<'static, Option<Guard>> {
        let (lender, (latch, outcome)) = (self.0.clone(), Latch::new());
        let asked = lender.call_now(
            &Value::Undefined,
            &["lock".into(), name.into(), waits.into()],
        );
        wasm_bindgen_futures::spawn_local(async move {
            let granted = async {
                let number = settled(&to_js(&asked?)).await?.as_f64();
                Ok(number.map(|number| {
                    Box::new(Loan {
                        lender,
                        number: number.into(),
                    }) as Guard
                }))
            };
            latch.settle(granted.await);
        });
        outcome
    }
}

impl Locks for LentLocks {
    fn lock(&self, name: &str) -> Task<'static, Guard> {
        let lock = self.take(name, true);
        Box::pin(async { Ok(Box::new(lock.await?) as Guard) })
    }

    fn try_lock(&self, name: &str) -> Task<'static, Option<Guard>> {
        self.take(name, false)
    }

    fn is_locked(&self, name: &str) -> Task<'static, bool> {
        let asked = self.ask("isLocked", name);
        Box::pin(async { Ok(asked.await?.is_truthy()) })
    }

    fn held(&self, prefix: &str) -> Task<'static, Vec<Rc<str>>> {
        let asked = self.ask("held", prefix);
        Box::pin(async { Ok(strings(&asked.await?)) })
    }

    fn released(&self, name: &str) -> Task<'static, ()> {
        let asked = self.ask("released", name);
        Box::pin(async { asked.await.map(drop) })
    }

    /// No word of other askers comes from the lender, so the lock counts as wanted from the start.
    fn lock_until_wanted(&self, name: &str) -> Task<'static, (Guard, BoxedLocal<()>)> {
        let lock = self.lock(name);
        Box::pin(async { Ok((lock.await?, Box::pin(ready(())) as _)) })
    }
}
