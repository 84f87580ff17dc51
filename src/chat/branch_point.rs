//! The messages that follow one message, and which of them count as versions of each other.
//!
//! A chat's outline keeps the points at which the chat branches. So a page from the middle of a file has the
//! versions of its messages, however much later those were written.

use std::{collections::HashMap, rc::Rc};

use serde::{Deserialize, Serialize};

use super::{Message, Role};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BranchPoint {
    /// Where the row of the message that they follow starts. It is 0 for the first messages of a chat.
    pub(super) start: u64,
    /// The messages, oldest first, and then the replies without an end.
    pub(super) children: Vec<Child>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Child {
    pub id: Rc<str>,
    pub kind: ChildKind,
    /// What follows it, if it is reasoning.
    pub children: Vec<Child>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum ChildKind {
    Reasoning,
    Reply,
    Draft,
    Other,
}

impl ChildKind {
    pub fn of(role: Role) -> Self {
        match role {
            Role::Reasoning => Self::Reasoning,
            Role::Assistant => Self::Reply,
            _ => Self::Other,
        }
    }
}

impl BranchPoint {
    /// The versions of a message with this role, oldest first. A reply and the reasoning before it are one
    /// version, which goes by the id of whichever of the two is asked about. `reasoning` is the reply's own.
    pub(super) fn versions(&self, role: Role, reasoning: Option<&Rc<str>>) -> Vec<Rc<str>> {
        let (mut versions, mut drafts) = (Vec::new(), Vec::new());
        for child in &self.children {
            let (count, is_own) = (versions.len(), Some(&child.id) == reasoning);
            for below in child.children.iter().filter(|_| role != Role::Reasoning) {
                match below.kind {
                    ChildKind::Draft => drafts.extend(is_own.then(|| below.id.clone())),
                    kind if is_own || kind == ChildKind::Reply => versions.push(below.id.clone()),
                    _ => {}
                }
            }
            if versions.len() == count {
                versions.push(child.id.clone());
            }
        }
        versions.append(&mut drafts);
        versions
    }

    /// The versions that `next` will have once it is written.
    pub(super) fn versions_of_next(
        &self,
        next: &Message,
        reasoning: Option<&Rc<str>>,
    ) -> Vec<Rc<str>> {
        let mut versions = self.versions(next.role, reasoning);
        versions.retain(|id| *id != next.id && Some(id) != reasoning);
        versions.push(next.id.clone());
        versions
    }

    /// Whether rows that simply go on from `head` may change it.
    pub(super) fn is_open(&self, head: Option<&Rc<str>>) -> bool {
        let is_draft = |child: &Child| child.kind == ChildKind::Draft;
        self.children.iter().any(|child| {
            is_draft(child)
                || child.children.iter().any(is_draft)
                || (child.kind == ChildKind::Reasoning && Some(&child.id) == head)
        })
    }
}

/// Finds the versions of messages among the branch points of an outline.
pub struct Versions<'a>(HashMap<&'a str, (&'a BranchPoint, &'a Child, Option<&'a Rc<str>>)>);

impl<'a> Versions<'a> {
    pub fn among(points: &'a [BranchPoint]) -> Self {
        let mut places = HashMap::new();
        for point in points {
            for child in &point.children {
                places.entry(&*child.id).or_insert((point, child, None));
                let is_reply =
                    |below: &&Child| matches!(below.kind, ChildKind::Reply | ChildKind::Draft);
                for reply in child.children.iter().filter(is_reply) {
                    places.insert(&*reply.id, (point, reply, Some(&child.id)));
                }
            }
        }
        Self(places)
    }

    /// `None` if the message has no alternatives.
    pub fn of(&self, message: &Message) -> Option<Vec<Rc<str>>> {
        let (point, child, reasoning) = *self.0.get(&*message.id)?;
        let versions = match child.kind {
            ChildKind::Draft => point.versions_of_next(message, reasoning),
            _ => point.versions(message.role, reasoning),
        };
        Some(versions).filter(|versions| versions.len() > 1)
    }
}
