//! A `for await` loop. One callback serves all its steps, since a promise for each costs more than a delta does.

use std::{
    cell::Cell,
    future::poll_fn,
    rc::Rc,
    task::{Poll, Waker},
};

use wasm_bindgen::prelude::*;
use web_sys::AbortController;

use super::value::fragment_from_js;
use crate::{
    base::{error::Result, task::Task, value::Value},
    model::Items,
};

#[wasm_bindgen(module = "/src/host/callbacks.js")]
extern "C" {
    type Steps;

    #[wasm_bindgen(catch)]
    fn iterate(source: &JsValue, settle: &Closure<dyn Fn(u8, JsValue)>) -> Result<Steps, JsValue>;

    #[wasm_bindgen(method, catch)]
    fn next(this: &Steps) -> Result<(), JsValue>;

    #[wasm_bindgen(method, catch)]
    fn close(this: &Steps) -> Result<(), JsValue>;
}

/// Aborts a request when it is dropped, unless its reply is whole. Some providers end their session at an abort.
#[derive(Default)]
pub struct AbortOnDrop(pub Option<AbortController>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.iter().for_each(AbortController::abort);
    }
}

#[derive(Default)]
struct Slot {
    step: Cell<Option<(u8, JsValue)>>,
    waker: Cell<Option<Waker>>,
}

/// If it is dropped early, the source is told so, since it may pay the signal no heed.
pub struct Iteration {
    steps: Steps,
    slot: Rc<Slot>,
    _settle: Closure<dyn Fn(u8, JsValue)>,
    abort: AbortOnDrop,
}

impl Iteration {
    pub fn over(source: &JsValue, abort: AbortOnDrop) -> Result<Self> {
        let slot = Rc::new(Slot::default());
        let filled = slot.clone();
        let _settle = Closure::new(move |kind, value| {
            filled.step.set(Some((kind, value)));
            filled.waker.take().into_iter().for_each(Waker::wake);
        });
        Ok(Self {
            steps: iterate(source, &_settle)?,
            slot,
            _settle,
            abort,
        })
    }

    pub async fn step(&self) -> Result<Option<JsValue>> {
        self.steps.next()?;
        let settled = poll_fn(|context| {
            self.slot.waker.set(Some(context.waker().clone()));
            self.slot.step.take().map_or(Poll::Pending, Poll::Ready)
        });
        match settled.await {
            (0, item) => Ok(Some(item)),
            (1, _) => Ok(None),
            (_, error) => Err(error.into()),
        }
    }
}

impl Items for Iteration {
    fn next(&mut self) -> Task<'_, Option<Value>> {
        Box::pin(async {
            Ok(self
                .step()
                .await?
                .map(|item| fragment_from_js(item)?.snapshot_fragments())
                .transpose()?)
        })
    }

    fn complete(&mut self) {
        self.abort.0 = None;
    }
}

impl Drop for Iteration {
    fn drop(&mut self) {
        drop(self.steps.close());
    }
}
