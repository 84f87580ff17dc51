//! What a chat is waiting for, in a form that the list can keep without the chat's messages.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{OpenCall, Outcome, Tree, owner_id};
use crate::base::named;

named!(
    #[derive(Default, Serialize, Deserialize)]
    pub ChatStatus {
        #[default]
        Idle = "idle",
        /// Some tab is in a turn. Only its lock shows that, so no file gives this status.
        Answering = "answering",
        Approval = "approval",
        Pending = "pending",
        /// The last reply or call was cut short.
        Interrupted = "interrupted",
    }
);

/// How the active branch ends. A call waits only in the copy of the chat that owns it, so the status
/// depends on which store has the file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    /// The status in each copy that has a part in the open calls, and the status in any other.
    owners: Vec<(Rc<str>, ChatStatus)>,
    elsewhere: ChatStatus,
    /// The `copy` in the file's header, if there are open calls.
    copy: Rc<str>,
}

impl Tree {
    /// The status if no tab is in a turn.
    fn status(&self) -> ChatStatus {
        let calls = self.open_calls();
        let is_cut = self.path().next_back().is_some_and(|last| {
            last.interrupted.is_some()
                || matches!(last.outcome, Some(Outcome::Cancelled | Outcome::Unknown))
        });
        if calls.iter().any(OpenCall::awaits_approval) {
            ChatStatus::Approval
        } else if calls.iter().any(OpenCall::is_waiting) {
            ChatStatus::Pending
        } else if is_cut || !calls.is_empty() || self.draft().is_some() {
            ChatStatus::Interrupted
        } else {
            ChatStatus::Idle
        }
    }
}

impl Ending {
    pub(super) fn of(tree: &mut Tree, copy: Option<&Rc<str>>) -> Self {
        let mut ending = Self::default();
        for OpenCall { facts, .. } in tree.open_calls() {
            ending.copy = copy.cloned().unwrap_or_default();
            for owner in facts.wanted_by.into_iter().chain([facts.owner]) {
                if ending.owners.iter().all(|(known, _)| *known != owner) {
                    tree.owner = owner.clone();
                    ending.owners.push((owner, tree.status()));
                }
            }
        }
        tree.owner = "no copy".into();
        ending.elsewhere = tree.status();
        ending
    }

    /// Whether the branch has calls without a result.
    pub fn has_open_calls(&self) -> bool {
        !self.owners.is_empty()
    }

    /// The status in the store with this id, if no tab is in a turn.
    pub fn status(&self, store_id: &str) -> ChatStatus {
        let is_own = |(owner, _): &&(Rc<str>, ChatStatus)| *owner == owner_in(store_id, &self.copy);
        self.owners
            .iter()
            .find(is_own)
            .map_or(self.elsewhere, |(_, status)| *status)
    }
}

/// Who owns the calls that this store made in a file. A file of version 1 has no `copy`, and signs nothing.
pub(super) fn owner_in(store_id: &str, copy: &str) -> Rc<str> {
    match copy.is_empty() {
        true => "".into(),
        false => owner_id(store_id, copy),
    }
}
