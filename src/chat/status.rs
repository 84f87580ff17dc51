//! What a chat is waiting for, in a form that the list can keep without the chat's messages.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Identity, OpenCall, Outcome, Tree, owner_id};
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
    /// The status in each copy that has a part in the open calls, and the status in any other. Each pair is
    /// for a store that does not sync, and for one that does.
    owners: Vec<(Rc<str>, (ChatStatus, ChatStatus))>,
    elsewhere: (ChatStatus, ChatStatus),
    /// The `copy` in the file's header, if there are open calls.
    copy: Rc<str>,
}

impl Tree {
    /// The status for the copy `owner`, without sync and with it.
    fn statuses(&mut self, owner: Rc<str>) -> (ChatStatus, ChatStatus) {
        self.owner = owner;
        let mut status_if = |is_synced| {
            self.standing.is_synced = is_synced;
            self.status()
        };
        (status_if(false), status_if(true))
    }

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
                    ending.owners.push((owner.clone(), tree.statuses(owner)));
                }
            }
        }
        ending.elsewhere = tree.statuses("no copy".into());
        ending
    }

    /// Whether the branch has calls without a result.
    pub fn has_open_calls(&self) -> bool {
        !self.owners.is_empty()
    }

    /// The status in this store, if no tab is in a turn.
    pub fn status(&self, store: &Identity) -> ChatStatus {
        let own = self
            .owners
            .iter()
            .find(|(owner, _)| *owner == owner_in(&store.id, &self.copy));
        let (alone, synced) = own.map_or(self.elsewhere, |(_, statuses)| *statuses);
        if store.is_synced { synced } else { alone }
    }
}

/// Who owns the calls that this store made in a file. A file of version 1 has no `copy`, and signs nothing.
pub(super) fn owner_in(store_id: &str, copy: &str) -> Rc<str> {
    match copy.is_empty() {
        true => "".into(),
        false => owner_id(store_id, copy),
    }
}
