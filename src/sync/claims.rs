//! A call that waits for a person is shared before it leaves its device. From then on, starting it takes a
//! claim: an object that only one copy of the chat can create.

use std::{collections::HashMap, rc::Rc};

use super::{
    chat::{ChatLocks, Outcome, Step, Visit, step},
    items::type_of,
    local::Local,
};
use crate::{
    base::error::Result,
    library::ChatCopy,
    log::{ChatStore, RowSet, read_lines},
    service::chat::{CallEvent, Contents, OpenCall, owner_id},
};

/// Signs the claim on a call whose true owner cannot be known. No copy has this name.
const NOBODY: &str = "nobody";

/// The ids of a message and of one of its calls.
type CallId = (Rc<str>, Rc<str>);

fn id_of(call: &OpenCall) -> CallId {
    (call.message.clone(), call.call.id.clone())
}

#[derive(Default)]
struct SharedCalls {
    contents: Contents,
    to_share: Vec<OpenCall>,
    /// With the space in which each was shared.
    to_claim: Vec<(OpenCall, Rc<str>)>,
}

fn calls_in(local: &Local, store_id: &str) -> Result<SharedCalls> {
    let of_types = |types: &[&str]| -> HashMap<CallId, Rc<str>> {
        let rows = local
            .rows
            .rows
            .iter()
            .map(|(_, row)| row)
            .filter(|row| types.contains(&type_of(row)));
        rows.filter_map(|row| {
            Some((
                (row.get("message").string()?, row.get("call").string()?),
                row.get("space").string().unwrap_or_default(),
            ))
        })
        .collect()
    };
    let (waiting, shared, mut calls) = (
        of_types(&["asked", "pending"]),
        of_types(&["shared"]),
        SharedCalls::default(),
    );
    if waiting.is_empty() {
        return Ok(calls);
    }
    let contents = &mut calls.contents;
    read_lines(&local.file, &mut |line| contents.add_line(line))?;
    if contents.is_out_of_order {
        let mut rows = RowSet::default();
        read_lines(&local.file, &mut |line| rows.add_line(line))?;
        *contents = Contents::sorted(rows, Vec::new(), 0);
    }
    // The calls of version 1 are foreign to every other copy as they are.
    let Some(copy) = contents.copy() else {
        return Ok(calls);
    };
    contents.tree.owner = owner_id(store_id, &copy);
    let mut open = contents.tree.all_open_calls();
    open.sort_by_key(id_of);
    open.dedup_by_key(|call| id_of(call));
    for call in open
        .into_iter()
        .filter(|call| !call.is_foreign && call.facts.started.is_none())
    {
        match shared.get(&id_of(&call)) {
            None if waiting.contains_key(&id_of(&call)) => calls.to_share.push(call),
            Some(space)
                if call.facts.needs_claim
                    && call.facts.wanted_by.contains(&contents.tree.owner) =>
            {
                calls.to_claim.push((call, space.clone()))
            }
            _ => {}
        }
    }
    Ok(calls)
}

impl Visit<'_> {
    /// Shares and claims what needs it. Tells whether there was any.
    pub async fn tend_calls(&mut self, name: &str, local: &Local, is_current: bool) -> Step<bool> {
        let (syncer, store_id) = (self.syncer, self.syncer.tables.id(true).await?);
        let calls = calls_in(local, &store_id)?;
        if calls.to_share.is_empty() && calls.to_claim.is_empty() {
            return Ok(Ok(false));
        }
        let mut winners = HashMap::new();
        for (call, space) in &calls.to_claim {
            if !is_current {
                return Ok(Err(Outcome::Outdated));
            }
            let Some(winner) = self.claim(call, space, &calls.contents.tree.owner).await? else {
                syncer.verified_at.set(None);
                return Ok(Err(Outcome::Busy));
            };
            winners.insert(id_of(call), winner);
        }

        let ChatLocks { log, _turn } = step!(self.hold(name).await);
        let local = syncer.read_files(name, &log).await?.parse(&self.ledger)?;
        let SharedCalls {
            mut contents,
            to_share,
            to_claim,
        } = calls_in(&local, &store_id)?;
        let owner = contents.tree.owner.clone();
        let shares = to_share.iter().map(|call| {
            (
                call.entry(CallEvent::Shared),
                &owner,
                Some(self.bucket.space.as_str()),
            )
        });
        // In the winner's name, so that a loser stops waiting even if the winner is never heard from.
        let claims = to_claim.iter().filter_map(|(call, _)| {
            Some((
                call.entry(CallEvent::Claimed),
                winners.get(&id_of(call))?,
                None,
            ))
        });
        let mut added = RowSet::default();
        for (entry, by, space) in shares.chain(claims) {
            let (rows, latest) = contents.encode(&[entry], syncer.runtime.now(), by);
            contents.latest = latest;
            rows.into_iter()
                .for_each(|row| added.add(row.with_some("space", space)));
        }
        if !added.rows.is_empty() {
            syncer
                .library
                .join_locked(
                    name,
                    log,
                    &local.file,
                    ChatCopy::Service(added),
                    async |_| Ok(None),
                )
                .await?;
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
