//! A call that waits for a person is shared before it leaves its device. From then on, starting it takes a
//! claim: an object that can be created only once, in the name of the services that are open on one store.

use std::rc::Rc;

use super::{
    chat::{Step, Visit, step},
    local::Local,
};
use crate::{
    base::error::Result,
    chat::{BETWEEN_TOKENS, Claim, OpenCall, SharedCalls},
    store::CLAIM_LOCKS,
};

/// Signs the claim on a call whose true owner cannot be known. No copy has this name.
const NOBODY: &str = "nobody";

/// Reads a claim's text, which is its owner, a space and its tokens. Protocol 1 had no tokens.
fn claim_of(text: &str) -> Claim {
    let (owner, token) = text
        .split_once(' ')
        .map_or((text, None), |(owner, token)| (owner, Some(token.into())));
    Claim {
        owner: owner.into(),
        token,
    }
}

impl Visit<'_> {
    /// The tokens of the services on this device that wait for a claim in this chat, as a claim has them.
    pub async fn askers(&self) -> Result<Option<String>> {
        let locks = self.syncer.store.locks().held(CLAIM_LOCKS).await?;
        let askers = locks.iter().filter_map(|lock| lock.split_once('/'));
        let own = askers.filter(|(_, chat)| Some(*chat) == self.name.as_deref());
        let tokens: Vec<_> = own.map(|(token, _)| token).collect();
        Ok((!tokens.is_empty()).then(|| tokens.join(BETWEEN_TOKENS)))
    }

    /// Shares and claims what needs it. Tells whether there was any.
    pub async fn tend_calls(&mut self, local: &Local) -> Step<bool> {
        let store_id = self.syncer.device();
        let (calls, mut winners) = (SharedCalls::of(&local.rows, &store_id), Vec::new());
        for (call, spaces) in &calls.to_claim {
            if let Some(tokens) = self.askers().await? {
                let own = format!("{} {tokens}", calls.owner());
                winners.push((call.clone(), self.claim(call, spaces, own).await?));
            }
        }
        if winners.is_empty() && !calls.has_unshared() {
            return Ok(Ok(false));
        }
        let (_turn, local) = step!(self.hold().await);
        let now = self.syncer.runtime.now();
        let added =
            SharedCalls::of(&local.rows, &store_id).into_rows(&self.bucket.space, &winners, now);
        if !added.rows.is_empty() {
            step!(self.add_rows(local, added).await);
        }
        Ok(Ok(true))
    }

    /// Tries to create the call's claim with the text `own`, and gives the one that counts.
    async fn claim(&self, call: &OpenCall, spaces: &[Rc<str>], own: String) -> Result<Claim> {
        let (syncer, bucket) = (self.syncer, self.bucket);
        if spaces.iter().any(|space| **space != *bucket.space) {
            // Its claim, if it has one, is on a remote that this device cannot ask.
            return Ok(claim_of(NOBODY));
        }
        let name = bucket
            .hidden_name("call", &format!("{} {}", call.message, call.call.id))
            .await?;
        let key = bucket.folder("claims") + &name;
        syncer.confirm(bucket).await?;
        let winner = match bucket.put(&key, &own).await? {
            true => own,
            false => bucket.get(&key).await?.found().unwrap_or(NOBODY.into()),
        };
        // The remote may have been emptied just before, claims and all.
        syncer
            .check_key(bucket)
            .await
            .inspect_err(|error| syncer.halt(error))?;
        Ok(claim_of(&winner))
    }
}
