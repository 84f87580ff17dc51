//! The versions of a message, and the ways from one branch to another.
//!
//! Every message can be reached from the active branch. That holds because the branch always ends in a
//! message without children, and because each fork on it shows up in some message's list of versions.

use std::{iter::successors, rc::Rc};

use super::Tree;
use crate::chat::{Entry, Message, Role};

impl Tree {
    /// The ids of the message and its alternatives, oldest first. A reply and the reasoning before it are
    /// one version, which goes by the id of whichever of the two was asked about. `None` if the message
    /// is not there, or the one before it was not read.
    pub fn versions(&self, id: &str) -> Option<Vec<Rc<str>>> {
        let at = self.position(id).filter(|at| !self.is_stub(*at))?;
        let node = self.nodes.get(at)?;
        self.versions_below(node.parent, node.message.role)
    }

    /// The versions that a message will have once it is added after the head.
    pub fn versions_of_next(&self, next: &Message) -> Option<Vec<Rc<str>>> {
        let head = self.path.last().copied();
        let own_reasoning = self
            .id_at(head)
            .filter(|_| self.role_at(head) == Some(Role::Reasoning));
        let mut versions = self.versions_below(head, next.role)?;
        versions.retain(|id| *id != next.id && Some(id) != own_reasoning.as_ref());
        versions.push(next.id.clone());
        Some(versions)
    }

    /// The versions of a message with this role whose parent is `parent`.
    fn versions_below(&self, parent: Option<usize>, role: Role) -> Option<Vec<Rc<str>>> {
        let own_reasoning = parent
            .filter(|_| role == Role::Assistant && self.role_at(parent) == Some(Role::Reasoning));
        let fork = own_reasoning.map_or(parent, |at| self.nodes.get(at)?.parent);
        if fork.map_or(!self.is_whole(), |fork| self.is_stub(fork)) {
            return None;
        }
        let mut versions = Vec::new();
        for child in self.children(fork) {
            let count = versions.len();
            if role != Role::Reasoning && self.role_at(Some(child)) == Some(Role::Reasoning) {
                let is_version = |at: &usize| {
                    Some(child) == own_reasoning || self.role_at(Some(*at)) == Some(Role::Assistant)
                };
                versions.extend(self.children(Some(child)).filter(is_version));
            }
            if versions.len() == count {
                versions.push(child);
            }
        }
        let drafts = self
            .drafts
            .iter()
            .filter(|draft| draft.after == fork || draft.after == parent);
        let written = self.ids(versions.into_iter().rev());
        Some(
            written
                .chain(drafts.map(|draft| draft.id.clone()))
                .collect(),
        )
    }

    /// The entries that make the newest branch through `id` the active one.
    pub fn switch_to(&self, id: &str) -> Option<Vec<Entry>> {
        let (head, draft) = match self.drafts.iter().find(|draft| *draft.id == *id) {
            Some(draft) => (draft.after, Some(draft)),
            None => {
                let head = self.newest_below(Some(self.position(id)?));
                (head, self.drafts.iter().rfind(|draft| draft.after == head))
            }
        };
        // Moving the head drops drafts, so a reply that was cut short there becomes a message.
        let kept = draft.map(|draft| Entry::from(draft.to_message()));
        Some(
            [Entry::Head(self.id_at(head))]
                .into_iter()
                .chain(kept)
                .collect(),
        )
    }

    /// Moves the head down to the newest message below it. An erasure or a join may leave it above
    /// messages, which no list of versions would reach. Call it whenever no turn is choosing the head.
    pub fn rest(&mut self) {
        let head = self.path.last().copied();
        let is_cleared = head.is_none() && (self.is_cleared || !self.is_whole());
        if !is_cleared && self.draft().is_none() {
            self.move_to(self.newest_below(head));
        }
    }

    /// The end of the run of tool results that `id` is in.
    pub fn last_result_after(&self, id: &str) -> Option<Rc<str>> {
        let next_result = |at: &usize| {
            let results = self.children(Some(*at));
            results
                .filter(|child| self.role_at(Some(*child)) == Some(Role::Tool))
                .last()
        };
        self.id_at(successors(self.position(id), next_result).last())
    }

    /// What a new alternative to this reply goes after.
    pub fn before_reply(&self, id: &str) -> Option<Rc<str>> {
        self.id_at(self.nodes.get(self.start_of(self.position(id)?))?.parent)
    }

    /// What must be erased with `id`: a call and its results, a reply and its reasoning, and a reply and
    /// the versions that `continue` or `restore` made of it.
    pub fn erased_with(&self, id: &str) -> Option<Vec<Rc<str>>> {
        let draft = self.drafts.iter().find(|draft| *draft.id == *id);
        let mut first = self.position(
            draft
                .and_then(|draft| draft.extends.as_deref())
                .unwrap_or(id),
        )?;
        first = self.caller_of(first).unwrap_or(first);
        while let Some(earlier) = self.extended_by(first) {
            first = earlier;
        }
        let mut all = vec![first];
        for at in first + 1..self.nodes.len() {
            if self
                .caller_of(at)
                .or(self.extended_by(at))
                .is_some_and(|other| all.contains(&other))
            {
                all.push(at);
            }
        }
        let reasoning: Vec<_> = all
            .iter()
            .map(|at| self.start_of(*at))
            .filter(|start| !all.contains(start))
            .collect();
        let mut ids: Vec<_> = self.ids(all.into_iter().chain(reasoning)).collect();
        for draft in &self.drafts {
            if draft
                .extends
                .as_ref()
                .is_some_and(|base| ids.contains(base))
            {
                ids.push(draft.id.clone());
            }
        }
        Some(ids)
    }

    /// The message that made the call which the result at `at` answers.
    fn caller_of(&self, at: usize) -> Option<usize> {
        let node = self.nodes.get(at)?;
        let id = node.message.call_id.as_ref()?;
        let mut above = successors(node.parent, |at| self.nodes.get(*at)?.parent);
        above.find(|at| {
            self.nodes
                .get(*at)
                .is_some_and(|node| node.message.calls.iter().any(|call| call.id == *id))
        })
    }

    fn extended_by(&self, at: usize) -> Option<usize> {
        self.position(
            self.nodes
                .get(at)?
                .message
                .details
                .get("extends")
                .as_str()?,
        )
        .filter(|earlier| *earlier < at)
    }

    /// The newest message at or below `top`, which is the root of all messages if it is `None`.
    fn newest_below(&self, top: Option<usize>) -> Option<usize> {
        let (mut newest, mut unvisited) = (top, Vec::from_iter(self.children(top)));
        while let Some(at) = unvisited.pop() {
            newest = newest.max(Some(at));
            unvisited.extend(self.children(Some(at)));
        }
        newest
    }

    fn ids(&self, nodes: impl IntoIterator<Item = usize>) -> impl Iterator<Item = Rc<str>> {
        nodes.into_iter().filter_map(|at| self.id_at(Some(at)))
    }

    fn role_at(&self, at: Option<usize>) -> Option<Role> {
        Some(self.nodes.get(at?)?.message.role)
    }

    /// The children of `parent`, newest first.
    fn children(&self, parent: Option<usize>) -> impl Iterator<Item = usize> {
        let newest = parent.map_or(self.last_root, |at| self.nodes.get(at)?.last_child);
        successors(newest, |at| self.nodes.get(*at)?.previous_sibling)
    }

    /// The reasoning that goes with an assistant message, or else the message itself.
    fn start_of(&self, at: usize) -> usize {
        let parent = self.nodes.get(at).and_then(|node| node.parent);
        let roles = (self.role_at(parent), self.role_at(Some(at)));
        parent
            .filter(|_| roles == (Some(Role::Reasoning), Some(Role::Assistant)))
            .unwrap_or(at)
    }
}
