//! The state of the send that is under way: who waits for it, and what has been asked of it.

use std::{
    cell::{Cell, RefCell},
    collections::{HashMap, VecDeque},
    rc::Rc,
};

use futures_lite::future::or;

use super::{Abort, Platform, Prepared};
use crate::{
    base::{
        error::Result,
        task::{Latch, Task, Trigger},
        value::{Record, Value},
    },
    chat::Message,
};

/// One pass from `beforeSend` to `afterSend`, which can be interrupted.
pub struct Attempt {
    controller: Box<dyn Abort>,
    pub interrupted: Trigger,
    /// A JSON hook interrupted it, so the reply under way is not kept.
    pub is_filtered: Cell<bool>,
    /// The round limit was reached, so the one request that is left allows no tools.
    pub is_wrapping_up: Cell<bool>,
    pub prepared: RefCell<Prepared>,
    /// The text of this turn's transient results, by the ids of their messages.
    pub transient: RefCell<HashMap<Rc<str>, Rc<str>>>,
}

/// What one `send` asks for beyond a bare one. It gets attempts of its own.
#[derive(Default)]
pub struct Order {
    /// The id of its message, which stays in the inbox until its turn.
    pub question: Option<Rc<str>>,
    pub request: Record,
    pub is_structured: bool,
    /// The reply that the next one extends.
    pub extends: RefCell<Option<Rc<Message>>>,
    /// The last one that its attempts stored.
    pub reply: RefCell<Option<Rc<Message>>>,
}

/// Someone who waits for an attempt.
pub struct Caller {
    /// `None` if it may be a hook, which the loop is waiting for.
    pub latch: Option<Latch<()>>,
    pub order: Option<Rc<Order>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Before the first attempt.
    Starting,
    Hooks,
    Rounds,
}

pub struct Run {
    pub attempt: RefCell<Rc<Attempt>>,
    pub order: RefCell<Rc<Order>>,
    pub phase: Cell<Phase>,
    /// The flag that `setNeedsResend` and `interrupt` set.
    pub resend: Cell<bool>,
    /// A bare `send` was called since this attempt began.
    pub sent_again: Cell<bool>,
    /// A call was decided or answered since this attempt began.
    pub decided: Cell<bool>,
    /// How many attempts the hooks and tools have asked for.
    pub resends: Cell<f64>,
    /// The head has moved to where an alternative will go, from this one.
    pub left_head: RefCell<Option<Option<Rc<str>>>>,
    /// Callers who wait for a later attempt, for this one, and for the loop to rest.
    pub next: RefCell<VecDeque<Caller>>,
    pub served: RefCell<Vec<Caller>>,
    pub at_rest: RefCell<Vec<Caller>>,
}

impl Caller {
    pub fn waiting(order: Option<Rc<Order>>) -> (Self, Task<'static, ()>) {
        let (latch, outcome) = Latch::new();
        (
            Self {
                latch: Some(latch),
                order,
            },
            outcome,
        )
    }

    pub fn settle(self, outcome: Result<()>) {
        self.latch
            .into_iter()
            .for_each(|latch| latch.settle(outcome.clone()));
    }
}

impl Attempt {
    pub fn new(platform: &dyn Platform) -> Result<Rc<Self>> {
        Ok(Rc::new(Self {
            controller: platform.abort_controller()?,
            interrupted: Trigger::default(),
            is_filtered: Cell::new(false),
            is_wrapping_up: Cell::new(false),
            prepared: RefCell::default(),
            transient: RefCell::default(),
        }))
    }

    pub fn signal(&self) -> Value {
        self.controller.signal()
    }

    pub fn is_aborted(&self) -> bool {
        self.interrupted.has_fired()
    }

    pub fn abort(&self) {
        if self.interrupted.fire() {
            self.controller.abort();
        }
    }

    /// `None` if it is interrupted first, whether or not `work` heeds the signal.
    pub async fn until_aborted<T>(&self, work: Task<'_, T>) -> Result<Option<T>> {
        let aborted = async {
            self.interrupted.fired().await;
            Ok(None)
        };
        or(aborted, async { work.await.map(Some) }).await
    }
}

impl Run {
    /// The bare callers at the front wait for the loop to rest.
    pub fn new(platform: &dyn Platform, mut callers: VecDeque<Caller>) -> Result<Rc<Self>> {
        let at_rest = take_bare(&mut callers);
        let served = Vec::from_iter(at_rest.is_empty().then(|| callers.pop_front()).flatten());
        Ok(Rc::new(Self {
            attempt: RefCell::new(Attempt::new(platform)?),
            order: RefCell::new(
                served
                    .first()
                    .and_then(|caller| caller.order.clone())
                    .unwrap_or_default(),
            ),
            phase: Cell::new(Phase::Starting),
            resend: Cell::new(false),
            sent_again: Cell::new(false),
            decided: Cell::new(false),
            resends: Cell::new(0.0),
            left_head: RefCell::default(),
            next: RefCell::new(callers),
            served: RefCell::new(served),
            at_rest: RefCell::new(at_rest),
        }))
    }

    pub fn attempt(&self) -> Rc<Attempt> {
        self.attempt.borrow().clone()
    }

    pub fn order(&self) -> Rc<Order> {
        self.order.borrow().clone()
    }

    /// Whether it is the question of a send that has yet to have its turn.
    pub fn is_reserved(&self, id: &Rc<str>) -> bool {
        self.next
            .borrow()
            .iter()
            .filter_map(|caller| caller.order.as_ref())
            .any(|order| order.question.as_ref() == Some(id))
    }

    /// The first attempt keeps its signal, so that an interrupt that came before it counts.
    pub fn begin_attempt(&self, platform: &dyn Platform) -> Result<Rc<Attempt>> {
        for request in [&self.resend, &self.sent_again, &self.decided] {
            request.set(false);
        }
        let mut taken = take_bare(&mut self.next.borrow_mut());
        if self.phase.replace(Phase::Hooks) != Phase::Starting {
            self.attempt.replace(Attempt::new(platform)?);
            taken.extend(
                taken
                    .is_empty()
                    .then(|| self.next.borrow_mut().pop_front())
                    .flatten(),
            );
            if let Some(caller) = taken.first() {
                self.order.replace(caller.order.clone().unwrap_or_default());
            }
            // An order goes on through the resends that hooks ask for.
            let is_over = |caller: &mut Caller| caller.order.is_none() || !taken.is_empty();
            let over: Vec<_> = self.served.borrow_mut().extract_if(.., is_over).collect();
            over.into_iter().for_each(|caller| caller.settle(Ok(())));
        }
        self.served.borrow_mut().append(&mut taken);
        Ok(self.attempt())
    }

    pub fn interrupt(&self, resend: bool) {
        // Before the first attempt, that attempt is the resend.
        if !resend || self.phase.get() != Phase::Starting {
            self.resend.set(resend);
            self.attempt().abort();
        }
    }

    /// Its caller's signal has fired. Tells whether it had yet to have its turn.
    pub fn cancel(&self, order: &Rc<Order>) -> bool {
        if Rc::ptr_eq(&self.order(), order) {
            self.interrupt(false);
        }
        let mut next = self.next.borrow_mut();
        let at = next.iter().position(|caller| {
            caller
                .order
                .as_ref()
                .is_some_and(|own| Rc::ptr_eq(own, order))
        });
        at.and_then(|at| next.remove(at)).is_some()
    }

    /// Ends the attempt, and drops the requests for another that nobody waits for.
    pub fn stop(&self) {
        for request in [&self.resend, &self.sent_again, &self.decided] {
            request.set(false);
        }
        self.attempt().abort();
    }

    /// Its chat is gone, so those who wait for the next attempt end with this one.
    pub fn give_up(&self) {
        self.served.borrow_mut().extend(self.next.take());
        self.stop();
    }
}

fn take_bare(callers: &mut VecDeque<Caller>) -> Vec<Caller> {
    let bare = callers
        .iter()
        .take_while(|caller| caller.order.is_none())
        .count();
    callers.drain(..bare).collect()
}
