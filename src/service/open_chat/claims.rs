//! Asking sync for the claim on a call. Sync claims only for a service that is open, since a claim that a store
//! kept for later would be in every copy of that store too.

use std::cell::{Cell, RefCell};

use super::{Chat, ChatLog};
use crate::{base::error::Result, chat::OpenCall, files::Guard};

#[derive(Default)]
pub(super) struct ClaimRequest {
    is_asking: Cell<bool>,
    is_closed: Cell<bool>,
    lock: RefCell<Option<Guard>>,
}

impl Chat {
    /// Starts or stops asking, as the chat's calls now need. A winner keeps its lock until the call has
    /// started, which shows the store's other services that the claim is not one of a copy.
    pub(super) async fn ask_for_claims(&self) -> Result<()> {
        let Some(file) = &self.file else {
            return Ok(());
        };
        let (claim, standing) = (&file.claim, self.tree().standing.clone());
        let needs_lock = |call: &OpenCall| {
            call.awaits_claim() || call.winners().any(|token| *token == *standing.token)
        };
        let is_needed = || {
            standing.is_synced
                && !claim.is_closed.get()
                && self.tree().claimable_calls().iter().any(needs_lock)
        };
        if !is_needed() {
            claim.lock.take();
        } else if claim.lock.borrow().is_none() && !claim.is_asking.replace(true) {
            let (store, name) = (file.follower.store(), file.follower.name());
            let lock = store.ask_for_claim(name, &standing.token).await;
            claim.is_asking.set(false);
            claim.lock.replace(Some(lock?).filter(|_| is_needed()));
            file.follower.announce_turn();
        }
        Ok(())
    }

    /// Takes up the claims that other open services of this store have won, as when a chat is in two tabs.
    pub(super) async fn share_claims(&self, file: &ChatLog) -> Result<()> {
        let calls = self.tree().claimable_calls();
        let foreign = calls.iter().filter(|call| call.is_foreign);
        for token in foreign.flat_map(OpenCall::winners) {
            let (store, name) = (file.follower.store(), file.follower.name());
            if store.is_asking_for_claim(name, token).await? {
                self.state.borrow_mut().add_sibling(token.into());
            }
        }
        Ok(())
    }

    /// A service that is disposed starts no call, so a claim for it would be lost.
    pub fn stop_claiming(&self) {
        if let Some(file) = &self.file {
            file.claim.is_closed.set(true);
            file.claim.lock.take();
        }
    }
}
