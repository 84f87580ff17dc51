//! What is known of a call that has no result, and the result that it gets if its tool gives none.

use std::rc::Rc;

use super::{Amendment, CallEvent, Entry, Message, Outcome, Role};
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
/// A claim names every service of its store that asked for it, since any of them may be closed before it arrives.
pub const BETWEEN_TOKENS: &str = ",";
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
    /// The call has left its device, so any copy may decide on it.
    pub is_shared: bool,
    /// The tokens of the open services that have won it together. It is empty if none may.
    pub claim: Option<Rc<str>>,
    /// The copies that wait for a claim.
    pub wanted_by: Vec<Rc<str>>,
    started_by: Option<Rc<str>>,
    /// The results, on any branch, that say that it did not run. One that cancels it has the copy that wrote
    /// it, since the copy that started a call may yet cancel it.
    refusals: Vec<(Rc<str>, Option<Rc<str>>)>,
}

/// What decides, beside a call's rows, whether a reader of the chat may start it.
#[derive(Clone, Default)]
pub struct Standing {
    /// The store syncs, so it may have copies that also have the call.
    pub is_synced: bool,
    /// The token is random for each open service and lives only in memory, so no copy of a store has it.
    pub token: Rc<str>,
    /// The tokens of other services that have won a claim, and were seen to be open on this very store.
    /// Whichever of them gets the chat's turn first starts the call, and the rest read that it has.
    pub sibling_tokens: Vec<Rc<str>>,
    /// The last message with calls that this service wrote.
    pub last_caller: Option<Rc<str>>,
}

fn tokens_in(claim: &str) -> impl Iterator<Item = &str> {
    claim.split_terminator(BETWEEN_TOKENS)
}

impl Standing {
    fn may_use(&self, claim: &str) -> bool {
        let is_known = |token: &str| {
            *token == *self.token || self.sibling_tokens.iter().any(|known| **known == *token)
        };
        tokens_in(claim).any(is_known)
    }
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
    /// Another device has won it, and its result is on its way.
    pub is_elsewhere: bool,
    /// Any copy may decide on it, and none may start it yet.
    pub needs_claim: bool,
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
            CallEvent::Shared => self.is_shared = true,
            CallEvent::Wanted => self.wanted_by.push(by.clone()),
            CallEvent::Claimed { token } => {
                self.owner = by.clone();
                self.claim = self.is_shared.then(|| token.unwrap_or_default());
            }
        }
    }

    /// Whether new arguments from the copy `by` count. Those that the call ran with must stay.
    pub fn takes_arguments_from(&self, by: &Rc<str>) -> bool {
        self.started.is_none() && (self.claim.is_none() || self.owner == *by)
    }

    pub fn note_result(&mut self, result: &Message, by: &Rc<str>) {
        if result.is_refusal() {
            let by = (result.outcome == Some(Outcome::Cancelled)).then(|| by.clone());
            self.refusals.push((result.id.clone(), by));
        }
    }

    /// The results that have turned out untrue, since a copy that had not seen them started the call.
    pub fn overruled(&self) -> Vec<Rc<str>> {
        let mut untrue = Vec::new();
        for (id, by) in &self.refusals {
            if self.started_by.is_some() && self.started_by != *by {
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
    /// The call at this `position` of a message, as the copy `owner` sees it.
    pub(super) fn of(
        message: &Message,
        position: usize,
        facts: CallFacts,
        (owner, standing): (&Rc<str>, &Standing),
    ) -> Option<Self> {
        let (call, is_own) = (message.calls.get(position)?.clone(), facts.owner == *owner);
        let (mut is_foreign, mut is_elsewhere, mut needs_claim) = (!is_own, false, false);
        match &facts.claim {
            _ if facts.started.is_some() => {}
            Some(token) => {
                is_foreign = !standing.may_use(token);
                is_elsewhere = is_foreign && standing.is_synced && !is_own && !token.is_empty();
            }
            None if facts.is_shared => {
                (is_foreign, needs_claim) = (!standing.is_synced, standing.is_synced)
            }
            // The store may have been copied since the service that made the call was closed.
            None => {
                needs_claim = is_own
                    && standing.is_synced
                    && (facts.approval.is_some() || facts.pending.is_some())
                    && standing.last_caller.as_ref() != Some(&message.id)
            }
        }
        Some(Self {
            message: message.id.clone(),
            position,
            is_remote: message.has_remote_call(&call.id),
            call,
            is_wanted: facts.wanted_by.contains(owner),
            is_foreign,
            is_elsewhere,
            needs_claim,
            facts,
        })
    }

    pub fn awaits_claim(&self) -> bool {
        self.is_wanted && self.needs_claim
    }

    /// The tokens that have won the call, as long as nobody has started it.
    pub fn winners(&self) -> impl Iterator<Item = &str> {
        let claim = self
            .facts
            .claim
            .as_deref()
            .filter(|_| self.facts.started.is_none());
        tokens_in(claim.unwrap_or_default())
    }

    pub fn awaits_approval(&self) -> bool {
        self.facts.approval.is_some() && !self.facts.is_approved && !self.is_foreign
    }

    pub fn awaits_answer(&self) -> bool {
        self.facts.pending.is_some() && !self.is_foreign
    }

    /// Whether it is approved, and the next request will tell its back end to run it.
    pub fn awaits_request(&self) -> bool {
        let is_ours = !self.is_foreign && !self.needs_claim;
        self.is_remote && self.facts.is_approved && self.facts.started.is_none() && is_ours
    }

    /// Whether the call waits for a person, the app, a claim, another device or the next request.
    pub fn is_waiting(&self) -> bool {
        self.awaits_request()
            || self.awaits_approval()
            || self.awaits_answer()
            || self.awaits_claim()
            || self.is_elsewhere
    }

    pub fn entry(&self, event: CallEvent) -> Entry {
        Entry::Call {
            message: self.message.clone(),
            call: self.call.id.clone(),
            event,
        }
    }

    /// The entry that gives it these arguments.
    pub fn with_arguments(&self, arguments: Rc<str>) -> Entry {
        let call = self.call.id.clone();
        Entry::Amend(
            self.message.clone(),
            Amendment::Arguments { call, arguments },
        )
    }

    /// Whether it is meant to go on after a reload.
    pub fn outlives_its_turn(&self) -> bool {
        let waits = self.facts.approval.is_some() || self.awaits_answer() || self.is_wanted;
        self.is_elsewhere || (!self.is_foreign && self.facts.started.unwrap_or(waits))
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
            None if self.is_foreign || self.needs_claim => ELSEWHERE,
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
