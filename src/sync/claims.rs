//! A call that waits for a person is shared before it leaves its device. From then on, starting it takes a
//! claim: an object that only one copy of the chat can create.

use std::rc::Rc;

use super::{
    chat::{Outcome, Step, Visit, step},
    local::Local,
};
use crate::{
    base::error::Result,
    chat::{OpenCall, SharedCalls},
};

/// Signs the claim on a call whose true owner cannot be known. No copy has this name.
const NOBODY: &str = "nobody";

impl Visit<'_> {
    /// Shares and claims what needs it. Tells whether there was any.
    pub async fn tend_calls(&mut self, name: &str, local: &Local, is_current: bool) -> Step<bool> {
        let (syncer, store_id) = (self.syncer, self.syncer.device().await?);
        let calls = SharedCalls::of(&local.rows, &store_id);
        if calls.is_empty() {
            return Ok(Ok(false));
        }
        let mut winners = Vec::new();
        for (call, space) in &calls.to_claim {
            if !is_current {
                return Ok(Err(Outcome::Outdated));
            }
            let Some(winner) = self.claim(call, space, calls.owner()).await? else {
                syncer.verified_at.set(None);
                return Ok(Err(Outcome::Busy));
            };
            winners.push((call.clone(), winner));
        }

        let (_turn, chat) = step!(self.hold(name).await);
        let local = Local::parse(chat, &self.ledger)?;
        let added = SharedCalls::of(&local.rows, &store_id).into_rows(
            &self.bucket.space,
            &winners,
            syncer.runtime.now(),
        );
        if !added.rows.is_empty() {
            step!(self.add_rows(name, local, added).await);
        }
        Ok(Ok(true))
    }

    /// The copy that may start the call. `None` if the remote was emptied, claims and all.
    async fn claim(
        &self,
        call: &OpenCall,
        space: &str,
        owner: &Rc<str>,
    ) -> Result<Option<Rc<str>>> {
        let bucket = self.bucket;
        if space != bucket.space {
            // Its claim, if it has one, is on a remote that this device cannot ask.
            return Ok(Some(NOBODY.into()));
        }
        let key = bucket.folder("claims")
            + &bucket
                .hidden_name("call", &format!("{} {}", call.message, call.call.id))
                .await?;
        let winner = match bucket.put(&key, owner).await? {
            true => owner.clone(),
            false => bucket.get(&key).await?.found().unwrap_or(NOBODY.into()),
        };
        Ok(self.syncer.has_its_key(bucket).await?.then_some(winner))
    }
}
