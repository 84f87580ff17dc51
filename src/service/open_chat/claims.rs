//! Asking sync for the claim on a call. Sync claims only for a service that is open, since a claim that a store
//! kept for later would be in every copy of that store too.

use std::cell::{Cell, RefCell};

use super::Chat;
use crate::{base::error::Result, chat::OpenCall, files::Guard};

#[derive(Default)]
pub(super) struct ClaimRequest {
    is_asking: Cell<bool>,
    is_closed: Cell<bool>,
    lock: RefCell<Option<Guard>>,
}

impl Chat {
    /// Starts or stops asking, as the chat's calls now need.
    pub(super) async fn ask_for_claims(&self) -> Result<()> {
        let Some(file) = &self.file else {
            return Ok(());
        };
        let (claim, standing) = (&file.claim, self.state.borrow().standing.clone());
        let is_needed = || {
            standing.is_synced
                && !claim.is_closed.get()
                && self
                    .tree()
                    .waiting_calls()
                    .iter()
                    .any(OpenCall::awaits_claim)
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

    /// A service that is disposed starts no call, so a claim for it would be lost.
    pub fn stop_claiming(&self) {
        if let Some(file) = &self.file {
            file.claim.is_closed.set(true);
            file.claim.lock.take();
        }
    }
}
