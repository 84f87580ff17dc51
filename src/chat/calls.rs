//! What is known of a call that has no result, and the result that it gets if its tool gives none.

use std::rc::Rc;

use super::{CallEvent, Entry, Message, Outcome, Role};
use crate::{
    base::{ports::Runtime, value::Record},
    model::Call,
};

const UNKNOWN: &str = "Error: the tool was started but its result never came, so the outcome is \
    unknown. It may have taken effect. Check before calling it again.";
const ELSEWHERE: &str = "Error: this call was made in another copy of the chat, so the outcome is \
    unknown. It may have taken effect. Check before calling it again.";
const OVERRULED: &str = "Error: this call was refused here, but another copy of the chat had \
    started it, so the outcome is unknown. It may have taken effect. Check before calling it again.";
const CANCELLED: &str = "Error: the call was cancelled before it ran.";
const DENIED: &str = "Error: the user denied this call, so it was not run.";
const BEFORE_REASON: &str = " Reason: ";
/// The detail of a reply that lists the ids of the calls which its back end holds for approval, and runs itself.
pub const REMOTE_CALLS: &str = "remoteCalls";

#[derive(Clone, Debug, Default)]
pub struct CallFacts {
    pub approval: Option<Rc<str>>,
    pub is_approved: bool,
    /// The id under which the app is to answer it.
    pub pending: Option<Rc<str>>,
    /// Once it has started: whether its tool is idempotent.
    pub started: Option<bool>,
    /// The copy that may start it: the one that made it, or that claimed it.
    pub owner: Rc<str>,
    /// Any copy may decide on it, and none may start it yet.
    pub needs_claim: bool,
    /// The copies that wait for a claim.
    pub wanted_by: Vec<Rc<str>>,
    is_shared: bool,
    started_by: Option<Rc<str>>,
    /// The results, on any branch, that say that it did not run, each with the copy that wrote it.
    refusals: Vec<(Rc<str>, Rc<str>)>,
}

/// A call that has no result.
#[derive(Clone, Debug)]
pub struct OpenCall {
    pub message: Rc<str>,
    /// The call's place among the calls of its message.
    pub position: usize,
    pub call: Call,
    pub facts: CallFacts,
    /// It belongs to another copy of the chat, where it may have run.
    pub is_foreign: bool,
    /// This copy has asked for a claim on it.
    pub is_wanted: bool,
    /// A remote agent holds it for approval, and runs it.
    pub is_remote: bool,
}

impl CallFacts {
    pub(super) fn made_by(owner: Rc<str>) -> Self {
        Self {
            owner,
            ..Self::default()
        }
    }

    pub fn note(&mut self, event: CallEvent, by: &Rc<str>) {
        match event {
            CallEvent::Asked { approval } => self.approval = Some(approval),
            CallEvent::Approved => self.is_approved = true,
            CallEvent::Pending { id } => self.pending = Some(id),
            CallEvent::Started { idempotent } => {
                (self.started, self.started_by) = (Some(idempotent), Some(by.clone()))
            }
            CallEvent::Shared => {
                (self.needs_claim, self.is_shared) = (self.needs_claim || !self.is_shared, true)
            }
            CallEvent::Wanted => self.wanted_by.push(by.clone()),
            CallEvent::Claimed => (self.owner, self.needs_claim) = (by.clone(), false),
        }
    }

    pub fn note_result(&mut self, result: &Message, by: &Rc<str>) {
        if result.is_refusal() {
            self.refusals.push((result.id.clone(), by.clone()));
        }
    }

    /// The results that have turned out untrue, since a copy that had not seen them started the call.
    pub fn overruled(&self) -> Vec<Rc<str>> {
        let mut untrue = Vec::new();
        for (id, by) in &self.refusals {
            if self
                .started_by
                .as_ref()
                .is_some_and(|starter| starter != by)
            {
                untrue.push(id.clone());
            }
        }
        untrue
    }
}

impl Message {
    /// The result of a call that a remote agent had begun when its stream ended.
    pub fn unknown_outcome(call: &Call, runtime: &dyn Runtime) -> Self {
        Self {
            details: Record::new().with("name", call.name.clone()),
            ..Self::new(Role::Tool, UNKNOWN, runtime)
        }
        .answering(call.id.clone(), Some(Outcome::Unknown))
    }

    pub fn has_remote_call(&self, id: &str) -> bool {
        let ids = self.details.get(REMOTE_CALLS).items();
        ids.iter().any(|remote| remote.as_str() == Some(id))
    }

    /// The reason that the user gave, if it is the result of a call that they denied.
    pub fn denial_reason(&self) -> Option<&str> {
        self.content
            .strip_prefix(DENIED)?
            .strip_prefix(BEFORE_REASON)
    }

    /// Whether it is a result that says that its call did not run.
    pub fn is_refusal(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Denied | Outcome::Cancelled))
    }

    /// In place of a result that said that its call did not run. Its id is a new allocation, as after an amendment.
    pub fn overruled(&self) -> Self {
        Self {
            id: Rc::from(&*self.id),
            content: OVERRULED.into(),
            outcome: Some(Outcome::Unknown),
            ..self.clone()
        }
    }
}

impl OpenCall {
    pub fn awaits_approval(&self) -> bool {
        self.facts.approval.is_some() && !self.facts.is_approved && !self.is_foreign
    }

    pub fn awaits_answer(&self) -> bool {
        self.facts.pending.is_some() && !self.is_foreign
    }

    /// Whether it is approved, and the next request will tell its back end to run it.
    pub fn awaits_request(&self) -> bool {
        let is_ours = !self.is_foreign && !self.facts.needs_claim;
        self.is_remote && self.facts.is_approved && self.facts.started.is_none() && is_ours
    }

    /// Whether the call waits for a person, the app, a claim or the next request.
    pub fn is_waiting(&self) -> bool {
        self.awaits_request()
            || self.awaits_approval()
            || self.awaits_answer()
            || (self.is_wanted && self.facts.needs_claim)
    }

    pub fn entry(&self, event: CallEvent) -> Entry {
        Entry::Call {
            message: self.message.clone(),
            call: self.call.id.clone(),
            event,
        }
    }

    /// Whether it is meant to go on after a reload.
    pub fn outlives_its_turn(&self) -> bool {
        !self.is_foreign
            && self
                .facts
                .started
                .unwrap_or(self.facts.approval.is_some() || self.awaits_answer() || self.is_wanted)
    }

    pub fn result(
        &self,
        id: Rc<str>,
        text: Rc<str>,
        outcome: Option<Outcome>,
        time: f64,
    ) -> Message {
        let details = Record::new().with("name", self.call.name.clone());
        Message {
            details,
            ..Message::with_id(id, Role::Tool, text, time)
        }
        .answering(self.call.id.clone(), outcome)
    }

    /// Its result if it will not be run, or not again.
    pub fn abandoned(&self, id: Rc<str>, time: f64) -> Message {
        let text = match self.facts.started {
            Some(_) => UNKNOWN,
            None if self.is_foreign || self.facts.needs_claim => ELSEWHERE,
            None => return self.cancelled(id, time),
        };
        self.result(id, text.into(), Some(Outcome::Unknown), time)
    }

    /// The call's result if it never started, as when the request that was to start it was turned away.
    pub fn cancelled(&self, id: Rc<str>, time: f64) -> Message {
        self.result(id, CANCELLED.into(), Some(Outcome::Cancelled), time)
    }

    pub fn denied(&self, reason: Option<&str>, id: Rc<str>, time: f64) -> Message {
        let reason = reason
            .map(|reason| format!("{BEFORE_REASON}{reason}"))
            .unwrap_or_default();
        let text = format!("{DENIED}{reason}");
        self.result(id, text.into(), Some(Outcome::Denied), time)
    }
}
