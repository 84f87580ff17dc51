//! The versions of a message, and the ways from one branch to another.
//!
//! Every message can be reached from the active branch. That holds because the branch always ends in a
//! message without children, and because each fork on it shows up in some message's list of versions.

use std::{iter::successors, rc::Rc};

use super::{Node, Tree};
use crate::chat::{
    Entry, Message, Role,
    branch_point::{BranchPoint, Child, ChildKind},
};

impl Tree {
    /// The ids of the message and its alternatives, oldest first. `None` if the message is not there, or
    /// the one before it was not read.
    pub fn versions(&self, id: &str) -> Option<Vec<Rc<str>>> {
        let at = self.position(id).filter(|at| !self.is_stub(*at))?;
        let Node {
            parent, message, ..
        } = self.nodes.get(at)?;
        let (above, reasoning) = self.point_above(*parent, message.role);
        // A snapshot asks this of every message, and most have no alternatives.
        if self.is_read(above) && !self.branches_at(above) {
            return Some(vec![message.id.clone()]);
        }
        Some(
            self.branch_point(above)?
                .versions(message.role, reasoning.as_ref()),
        )
    }

    /// The versions that a message will have once it is added after the head.
    pub fn versions_of_next(&self, next: &Message) -> Option<Vec<Rc<str>>> {
        let (above, reasoning) = self.point_above(self.path.last().copied(), next.role);
        Some(
            self.branch_point(above)?
                .versions_of_next(next, reasoning.as_ref()),
        )
    }

    /// Every point that was read and has more than one way on.
    pub(in crate::chat) fn branch_points(&self) -> impl Iterator<Item = BranchPoint> {
        let all = [None].into_iter().chain((0..self.nodes.len()).map(Some));
        all.filter(|at| self.branches_at(*at))
            .filter_map(|at| self.branch_point(at))
    }

    /// Whether a row at or after the byte `from` may have added a version at a point that was not read.
    /// `leaf` names a message that nothing followed before that byte.
    pub(in crate::chat) fn branches_unread(&self, from: u64, leaf: Option<&Rc<str>>) -> bool {
        let messages = self
            .nodes
            .iter()
            .filter(|node| !node.is_stub && node.place.start >= from);
        let drafts = self.drafts.iter().filter(|draft| draft.start >= from);
        let mut points = messages
            .map(|node| self.point_above(node.parent, node.message.role))
            .chain(drafts.map(|draft| self.point_above(draft.after, Role::Assistant)));
        points.any(|(at, _)| {
            !self.is_read(at)
                && (at.is_none() || self.id_at(at).as_ref() != leaf || self.branches_at(at))
        })
    }

    /// Notes that something is about to be added after `parent`. If messages gain a version by it, they count as changed.
    pub(super) fn note_version(&mut self, parent: Option<usize>, role: Role) {
        let (above, reasoning) = self.point_above(parent, role);
        let has_other = self.children(parent).next().is_some()
            || (reasoning.is_some() && self.branches_at(above));
        self.revision += u32::from(has_other);
    }

    /// The message whose branch point has the versions of a child of `parent`, and that child's own reasoning.
    fn point_above(&self, parent: Option<usize>, role: Role) -> (Option<usize>, Option<Rc<str>>) {
        match parent.and_then(|at| self.nodes.get(at)) {
            Some(node) if role == Role::Assistant && node.message.role == Role::Reasoning => {
                (node.parent, Some(node.message.id.clone()))
            }
            _ => (parent, None),
        }
    }

    /// Whether the message was read, and with it all that follows it. `None` stands for the start of the chat.
    fn is_read(&self, at: Option<usize>) -> bool {
        at.map_or(self.is_whole(), |at| !self.is_stub(at))
    }

    /// Whether more than one thing follows this message, or follows the reasoning after it.
    fn branches_at(&self, at: Option<usize>) -> bool {
        let has_two = |at: Option<usize>| {
            let drafts = self.drafts.iter().filter(|draft| draft.after == at);
            self.children(at).take(2).count() + drafts.count() > 1
        };
        let only = self.children(at).next();
        has_two(at) || (self.role_at(only) == Some(Role::Reasoning) && has_two(only))
    }

    fn branch_point(&self, at: Option<usize>) -> Option<BranchPoint> {
        let start = at
            .and_then(|at| self.nodes.get(at))
            .map_or(0, |node| node.place.start);
        self.is_read(at).then(|| BranchPoint {
            start,
            children: self.describe_children(at, true),
        })
    }

    fn describe_children(&self, parent: Option<usize>, looks_past_reasoning: bool) -> Vec<Child> {
        let describe = |at: usize| {
            let message = &self.nodes.get(at)?.message;
            Some(Child {
                id: message.id.clone(),
                kind: ChildKind::of(message.role),
                children: match looks_past_reasoning && message.role == Role::Reasoning {
                    true => self.describe_children(Some(at), false),
                    false => Vec::new(),
                },
            })
        };
        let mut children: Vec<_> = self.children(parent).filter_map(describe).collect();
        children.reverse();
        let drafts = self.drafts.iter().filter(|draft| draft.after == parent);
        children.extend(drafts.map(|draft| Child {
            id: draft.id.clone(),
            kind: ChildKind::Draft,
            children: Vec::new(),
        }));
        children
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
