//! The calls that a copy must share or claim before other copies may see them, and the rows that say so.

use std::{collections::HashMap, rc::Rc};

use super::{CallEvent, Contents, OpenCall, RowSet, RowType, owner_id};
use crate::base::sort_by;

/// The ids of a message and of one of its calls.
type CallId = (Rc<str>, Rc<str>);

fn id_of(call: &OpenCall) -> CallId {
    (call.message.clone(), call.call.id.clone())
}

/// Who may start a shared call.
pub struct Claim {
    pub owner: Rc<str>,
    /// See [`super::Standing::token`]. `None` if the call's true owner cannot be known, so that nobody may.
    pub token: Option<Rc<str>>,
}

#[derive(Default)]
pub struct SharedCalls {
    contents: Contents,
    /// This copy's calls that wait for a person, and have not been shared.
    to_share: Vec<OpenCall>,
    /// The shared calls that this copy wants to start, each with the spaces in which it was shared.
    pub to_claim: Vec<(OpenCall, Vec<Rc<str>>)>,
}

impl RowSet {
    /// Whether adding these rows to a chat may give it a call to share or to claim.
    pub fn may_need_claims(&self) -> bool {
        self.rows.iter().any(|row| {
            matches!(
                row.kind,
                Some(RowType::Asked | RowType::Pending | RowType::Wanted)
            )
        })
    }

    /// The calls that rows of these types are about, each with those rows' spaces.
    fn calls_with(&self, types: &[RowType]) -> HashMap<CallId, Vec<Rc<str>>> {
        let rows = self
            .rows
            .iter()
            .filter(|row| types.iter().any(|kind| row.is(*kind)));
        let calls = rows.filter_map(|row| {
            let record = row.to_record();
            Some((
                (row.target.clone()?, record.get("call").string()?),
                record.get("space").string().unwrap_or_default(),
            ))
        });
        let mut spaces = HashMap::<_, Vec<_>>::new();
        calls.for_each(|(call, space)| spaces.entry(call).or_default().push(space));
        spaces
    }
}

impl SharedCalls {
    /// `rows` are all of one copy, which is in the store `store_id`.
    pub fn of(rows: &RowSet, store_id: &str) -> Self {
        let (waiting, shared) = (
            rows.calls_with(&[RowType::Asked, RowType::Pending]),
            rows.calls_with(&[RowType::Shared]),
        );
        if waiting.is_empty() {
            return Self::default();
        }
        let mut calls = Self {
            contents: Contents::sorted(rows.clone(), Vec::new()),
            ..Self::default()
        };
        // The calls of version 1 are foreign to every other copy as they are.
        let Some(copy) = calls.contents.copy() else {
            return calls;
        };
        let tree = &mut calls.contents.tree;
        tree.owner = owner_id(store_id, &copy);
        tree.standing.is_synced = true;
        let mut open = tree.all_open_calls();
        sort_by(&mut open, |a, b| id_of(a).cmp(&id_of(b)));
        open.dedup_by_key(|call| id_of(call));
        for call in open
            .into_iter()
            .filter(|call| !call.is_foreign && call.facts.started.is_none())
        {
            match shared.get(&id_of(&call)) {
                None if waiting.contains_key(&id_of(&call)) => calls.to_share.push(call),
                Some(spaces) if call.awaits_claim() => calls.to_claim.push((call, spaces.clone())),
                _ => {}
            }
        }
        calls
    }

    pub fn has_unshared(&self) -> bool {
        !self.to_share.is_empty()
    }

    /// The name with which this copy signs.
    pub fn owner(&self) -> &Rc<str> {
        &self.contents.tree.owner
    }

    /// The rows that share the calls in `space`, and that record the claims which `winners` have won. A claim
    /// is in its winner's name, so that a loser stops waiting even if the winner is never heard from.
    pub fn into_rows(mut self, space: &str, winners: &[(OpenCall, Claim)], now: f64) -> RowSet {
        let owner = self.owner().clone();
        let shares = self
            .to_share
            .iter()
            .map(|call| (call.entry(CallEvent::Shared), &owner, Some(space)));
        let claims = self.to_claim.iter().filter_map(|(call, _)| {
            let (_, winner) = winners.iter().find(|(won, _)| id_of(won) == id_of(call))?;
            let token = winner.token.clone();
            Some((
                call.entry(CallEvent::Claimed { token }),
                &winner.owner,
                None,
            ))
        });
        let mut added = RowSet::default();
        for (entry, by, space) in shares.chain(claims) {
            let (rows, latest) = self.contents.encode(&[entry], now, by);
            self.contents.latest = latest;
            rows.into_iter()
                .for_each(|row| added.add(row.with_some("space", space)));
        }
        added
    }
}
