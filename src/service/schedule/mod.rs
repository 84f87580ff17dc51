//! Decides which turn runs next, and when each caller has its answer.
//!
//! This is a pure state machine: [`Schedule::handle`] takes an [`Event`] and gives the [`Effects`]. It awaits nothing
//! and calls nobody. What it needs to know of the chat comes with the event, as a [`ChatView`].

mod events;
mod inbox;
mod next_turn;

use std::{mem::take, rc::Rc};

pub use events::{Ask, AskId, Calls, ChatView, Effects, Event, Next, QueuedKind, QueuedView, Way};
pub use inbox::DrainPoint;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Idle,
    /// The send loop waits for the chat's turn lock.
    Locking,
    /// The loop has the lock, and its first attempt has not begun.
    Starting,
    /// An attempt runs its `beforeSend` or `afterSend` hooks, or the loop is ending.
    Hooks,
    /// An attempt asks the model and runs tools.
    Steps,
}

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    phase: Phase,
    /// The asks whose turn has not begun, oldest first.
    waiting: Vec<Ask>,
    /// The asks that the turn under way answers.
    serving: Vec<Ask>,
    /// The asks whose turn has ended well. They settle when the loop rests, or when another ask's turn begins.
    served: Vec<Ask>,
    /// The bare sends that began the loop. They settle when it rests, and share any failure of it.
    openers: Vec<Ask>,
    /// The held messages of the inbox that this tab may take. Any other is a tab's that waits for the lock.
    own: Vec<Rc<str>>,
    /// The sent questions whose sends were stopped. They join the chat, and get no turn of their own.
    stopped: Vec<Rc<str>>,
    resend: Resend,
    /// The user has stopped the turn, so the loop takes no further question unless somebody asks.
    is_halted: bool,
    /// The chat is gone or the service is disposed, so no further turn begins in this loop.
    is_closed: bool,
    /// A question was written after the model was last asked.
    has_new_question: bool,
}

/// What hooks and tools have asked of the loop.
#[derive(Clone, Debug, Default)]
struct Resend {
    /// The flag that `setNeedsResend` and `interrupt` set.
    is_flagged: bool,
    /// A bare send that nobody waits for was made since this attempt began.
    is_sent: bool,
    /// How many attempts have run that nobody waited for.
    count: u32,
}

impl Schedule {
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The oldest ask whose turn has not begun.
    pub fn first(&self) -> Option<&Ask> {
        self.waiting.first()
    }

    pub fn has_new_question(&self) -> bool {
        self.has_new_question
    }

    pub fn handle(&mut self, event: Event) -> Effects {
        let mut effects = Effects::default();
        match event {
            Event::Asked(ask) => self.accept(ask, &mut effects),
            Event::QuestionWritten { held } => {
                self.has_new_question = true;
                self.own.extend(held);
            }
            Event::Planned(way) => self.replan(way, &mut effects),
            Event::Locked(chat) => self.begin_loop(&chat, &mut effects),
            Event::AttemptBegan => self.begin_attempt(&mut effects),
            Event::StepsBegan => (self.phase, self.has_new_question) = (Phase::Steps, false),
            Event::StepBegan { steering } => self.serve(&mut effects, &|way| match way {
                Way::Question(id) => steering.contains(id),
                way => *way == Way::Decision,
            }),
            Event::StepsEnded => self.phase = Phase::Hooks,
            Event::AttemptEnded(chat) => self.end_attempt(&chat, &mut effects),
            Event::LoopEnded { has_failed, chat } => self.end_loop(has_failed, &chat, &mut effects),
            Event::Cancelled(id) => self.cancel(id, &mut effects),
            Event::ResendWanted => self.resend.is_flagged = true,
            // Before the first attempt, that attempt is the resend.
            Event::Interrupted { resend: true } if self.is_before_attempts() => {}
            Event::Interrupted { resend: true } => {
                (self.resend.is_flagged, effects.aborts) = (true, true)
            }
            Event::Interrupted { resend: false } => self.halt(&mut effects),
            Event::Cleared | Event::Closed => {
                self.is_closed |= matches!(event, Event::Closed) && self.phase != Phase::Idle;
                self.resend.is_sent = false;
                self.halt(&mut effects);
            }
            Event::HookStuck => {
                for ask in self.waiting.iter_mut().filter(|ask| ask.is_awaited) {
                    ask.is_awaited = false;
                    effects.released.push(ask.id);
                }
            }
        }
        effects
    }

    fn is_before_attempts(&self) -> bool {
        matches!(self.phase, Phase::Idle | Phase::Locking | Phase::Starting)
    }

    fn accept(&mut self, mut ask: Ask, effects: &mut Effects) {
        if self.phase == Phase::Idle {
            (self.phase, self.resend) = (Phase::Locking, Resend::default());
            effects.next = Next::Launch;
        } else if ask.is_plain_send() && !ask.is_awaited && !self.is_halted_early() {
            self.resend.is_sent = true;
            return effects.settled.push(ask.id);
        }
        // Bare sends in a row share one turn.
        let last = self.waiting.last().filter(|last| last.is_bare);
        if let Some(last) = last.filter(|_| ask.is_plain_send()) {
            ask.way = last.way.clone();
        }
        self.waiting.push(ask);
    }

    /// Whether the first attempt was stopped before it began, so that a new send cannot share it.
    fn is_halted_early(&self) -> bool {
        self.is_halted && self.is_before_attempts()
    }

    /// Gives the first ask the way that it has turned out to need, or ends it if there is nothing to do.
    fn replan(&mut self, way: Option<Way>, effects: &mut Effects) {
        match (way, self.waiting.first_mut()) {
            _ if self.is_halted => {}
            (Some(way), Some(first)) => first.way = way,
            _ => {
                self.serve_first(effects);
                self.served.append(&mut self.serving);
            }
        }
    }

    fn begin_attempt(&mut self, effects: &mut Effects) {
        if self.phase == Phase::Starting && !self.is_halted {
            let sharing = self.take_leading(&Ask::is_plain_send);
            self.join(sharing, effects);
        }
        (self.resend.is_flagged, self.resend.is_sent) = (false, false);
        self.phase = Phase::Hooks;
    }

    /// Lets the turn under way answer the waiting asks whose way `is_taken`.
    fn serve(&mut self, effects: &mut Effects, is_taken: &dyn Fn(&Way) -> bool) {
        let (taken, others): (Vec<_>, Vec<_>) =
            self.waiting.drain(..).partition(|ask| is_taken(&ask.way));
        self.waiting = others;
        self.join(taken, effects);
    }

    /// Lets the turn under way answer the first waiting ask, and the bare sends that share its turn.
    fn serve_first(&mut self, effects: &mut Effects) {
        let Some(first) = self.waiting.first().cloned() else {
            return;
        };
        let sharing = self.take_leading(&|ask| {
            ask.id == first.id || (first.is_bare && ask.is_bare && ask.way == first.way)
        });
        self.join(sharing, effects);
    }

    fn join(&mut self, asks: Vec<Ask>, effects: &mut Effects) {
        effects.joined.extend(asks.iter().map(|ask| ask.id));
        self.serving.extend(asks);
    }

    /// Takes the waiting asks from the first on, for as long as they pass the test.
    fn take_leading(&mut self, test: &dyn Fn(&Ask) -> bool) -> Vec<Ask> {
        let count = self.waiting.iter().take_while(|ask| test(ask)).count();
        self.waiting.drain(..count).collect()
    }

    /// Ends the attempt under way or, while the loop waits for its lock, the ask that began it.
    fn halt(&mut self, effects: &mut Effects) {
        if self.phase == Phase::Idle {
            return;
        }
        if self.phase == Phase::Locking && !self.is_halted {
            self.serve_first(effects);
            let questions = self.serving.iter().filter_map(Ask::question);
            self.stopped.extend(questions.cloned());
        }
        self.serve(effects, &|way| *way == Way::Decision);
        (self.is_halted, self.resend.is_flagged, effects.aborts) = (true, false, true);
    }

    /// Stops one ask alone, since its signal has fired or its write has failed.
    fn cancel(&mut self, id: AskId, effects: &mut Effects) {
        let is_it = |ask: &Ask| ask.id == id;
        let at = self.waiting.iter().position(is_it);
        let began_loop = self.phase == Phase::Locking && !self.is_halted && at == Some(0);
        if began_loop || self.all_serving().any(is_it) {
            return self.halt(effects);
        }
        let cancelled = at.map(|at| self.waiting.remove(at));
        self.stopped
            .extend(cancelled.as_ref().and_then(Ask::question).cloned());
        self.served.retain(|ask| !is_it(ask));
        effects.settled.push(id);
    }

    /// Settles the asks of the loop that has ended, and launches another for any that came too late for it.
    fn end_loop(&mut self, has_failed: bool, chat: &ChatView, effects: &mut Effects) {
        if self.phase == Phase::Locking && !self.is_halted {
            self.serve_first(effects);
        }
        let is_decided = self.waiting.iter().any(|ask| ask.way == Way::Decision);
        if is_decided && chat.can_resume && !has_failed && !self.is_closed {
            // A decision in the last hook goes on with the same turn, so its callers wait for that.
            for ask in take(&mut self.serving)
                .into_iter()
                .chain(take(&mut self.openers))
            {
                let way = Way::Decision;
                self.waiting.insert(0, Ask { way, ..ask });
            }
        } else {
            self.serve(effects, &|way| *way == Way::Decision);
        }

        // A question behind a call that waits stays queued, and a later loop takes it.
        let is_blocked = chat.calls == Calls::Waiting && self.phase != Phase::Locking;
        let (is_closed, may_resend) = (self.is_closed, self.resend.count < chat.max_resends);
        let mut ended = [take(&mut self.serving), take(&mut self.openers)].concat();
        for ask in take(&mut self.waiting) {
            match () {
                () if is_closed => ended.push(ask),
                () if is_blocked && ask.question().is_some() => self.served.push(ask),
                () if !ask.is_awaited && !may_resend => self.served.push(ask),
                () => self.waiting.push(ask),
            }
        }
        let outcome = match has_failed {
            true => &mut effects.failed,
            false => &mut effects.settled,
        };
        outcome.extend(ended.iter().map(|ask| ask.id));
        effects
            .settled
            .extend(self.served.drain(..).map(|ask| ask.id));

        // A bare send in the last hook is dropped, unless it comes with a question.
        let is_sent = self.resend.is_sent && self.has_new_question && may_resend && !is_closed;
        if is_sent && self.waiting.is_empty() {
            self.waiting.push(Ask::of_nobody());
        }
        let is_awaited = self.waiting.iter().any(|ask| ask.is_awaited);
        self.resend = Resend {
            count: if is_awaited { 0 } else { self.resend.count + 1 },
            ..Resend::default()
        };
        (self.is_halted, self.is_closed) = (false, false);
        (self.phase, effects.next) = match self.waiting.is_empty() {
            true => (Phase::Idle, Next::Rest),
            false => (Phase::Locking, Next::Launch),
        };
    }
}
