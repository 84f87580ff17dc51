//! The alternatives to a message.

use std::rc::Rc;

use super::{Node, Tree};
use crate::service::chat::{Message, Role};

impl Tree {
    /// The message and its alternatives, oldest first. A reply and the reasoning before it are one,
    /// and go by the id of whichever of the two was asked about.
    pub fn siblings(&self, id: &str) -> Option<Vec<Rc<str>>> {
        let asked = self.position(id)?;
        let start = self.start_of(asked);
        let parent = self.nodes.get(start)?.parent;
        let is_reasoning = self.nodes.get(asked)?.message.role == Role::Reasoning;
        let siblings = self.children(parent, is_reasoning).into_iter();
        let siblings = siblings.map(|(first, named)| if first == start { asked } else { named });
        Some(self.ids(siblings).collect())
    }

    /// As [`Self::siblings`], for a message that is about to go after the head.
    pub fn siblings_of_next(&self, next: &Message) -> Vec<Rc<str>> {
        let head = self.path.last().copied();
        let own_reasoning = head.filter(|at| {
            let is_reasoning = |node: &Node| node.message.role == Role::Reasoning;
            next.role == Role::Assistant && self.nodes.get(*at).is_some_and(is_reasoning)
        });
        let parent = own_reasoning.map_or(head, |at| self.nodes.get(at)?.parent);
        let others = self
            .children(parent, next.role == Role::Reasoning)
            .into_iter();
        let others = self.ids(
            others
                .filter(|(first, _)| Some(*first) != own_reasoning)
                .map(|(_, named)| named),
        );
        others.chain([next.id.clone()]).collect()
    }

    /// The end of the run of tool results that `id` is in.
    pub fn last_result_after(&self, id: &str) -> Option<Rc<str>> {
        let mut last = self.position(id)?;
        for (at, node) in self.nodes.iter().enumerate().skip(last) {
            if node.parent == Some(last) && node.message.role == Role::Tool {
                last = at;
            }
        }
        self.ids([last]).next()
    }

    /// What a new alternative to this reply goes after.
    pub fn before_reply(&self, id: &str) -> Option<Rc<str>> {
        let start = self.nodes.get(self.start_of(self.position(id)?))?;
        Some(self.nodes.get(start.parent?)?.message.id.clone())
    }

    /// What must be erased with `id`: a call and its results, a reply and its reasoning, and a reply and
    /// the versions that `continue` or `restore` made of it.
    pub fn erased_with(&self, id: &str) -> Option<Vec<Rc<str>>> {
        let mut first = self.position(id)?;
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
        Some(self.ids(all.into_iter().chain(reasoning)).collect())
    }

    /// Of a tool's result.
    fn caller_of(&self, at: usize) -> Option<usize> {
        let node = self.nodes.get(at)?;
        let id = node.message.call_id.as_ref()?;
        let mut above = std::iter::successors(node.parent, |at| self.nodes.get(*at)?.parent);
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

    /// The newest message at or below `id`.
    pub fn newest_below(&self, id: &str) -> Option<Rc<str>> {
        let mut below = vec![self.position(id)?];
        for (at, node) in self.nodes.iter().enumerate() {
            if node
                .parent
                .is_some_and(|parent| below.binary_search(&parent).is_ok())
            {
                below.push(at);
            }
        }
        Some(self.nodes.get(*below.last()?)?.message.id.clone())
    }

    fn ids(&self, nodes: impl IntoIterator<Item = usize>) -> impl Iterator<Item = Rc<str>> {
        let id = |at| Some(self.nodes.get::<usize>(at)?.message.id.clone());
        nodes.into_iter().filter_map(id)
    }

    /// Each child, with the node that names it: for reasoning its reply, unless `by_reasoning`.
    fn children(&self, parent: Option<usize>, by_reasoning: bool) -> Vec<(usize, usize)> {
        let mut children: Vec<(usize, usize)> = Vec::new();
        for (at, node) in self.nodes.iter().enumerate().skip(parent.unwrap_or(0)) {
            let first = self.start_of(at);
            let known = children.binary_search_by_key(&first, |(child, _)| *child);
            match known.ok().and_then(|known| children.get_mut(known)) {
                Some((_, named)) if !by_reasoning => *named = at,
                None if first == at && node.parent == parent => children.push((at, at)),
                _ => {}
            }
        }
        children
    }

    /// The reasoning that goes with an assistant message, or else the message itself.
    fn start_of(&self, at: usize) -> usize {
        let role = |at: usize| self.nodes.get(at).map(|node| node.message.role);
        let parent = self.nodes.get(at).and_then(|node| node.parent);
        parent
            .filter(|parent| {
                role(at) == Some(Role::Assistant) && role(*parent) == Some(Role::Reasoning)
            })
            .unwrap_or(at)
    }
}
