//! A tree that was read from only a part of its file.
//!
//! A row whose parent is above that part hangs on a stub, which stands for the parent. The chat's
//! [`Outline`] supplies what the rows above would have told.

use std::rc::Rc;

use super::{Node, Tree};
use crate::chat::{Link, Message, Outline, Role};

#[derive(Default)]
pub(super) struct Part {
    /// Where the part starts in the file.
    start: u64,
    /// The stub that the active branch hung on when the tree was placed.
    anchor: Option<usize>,
    /// How many messages, and how many of the user's, that branch has above the part.
    depth: usize,
    turns: usize,
    pub erasures: u64,
    pub has_asked: bool,
    has_summary: bool,
}

impl Tree {
    /// An empty tree for the rows from `start` on.
    pub fn starting_at(start: u64) -> Self {
        Self {
            part: (start > 0).then(|| Part {
                start,
                ..Part::default()
            }),
            ..Self::default()
        }
    }

    pub fn is_whole(&self) -> bool {
        self.part.is_none()
    }

    /// Where the rows that were read start in the file.
    pub fn start(&self) -> u64 {
        self.part.as_ref().map_or(0, |part| part.start)
    }

    /// Moves the head to the message that a row links to. False if that is lost.
    pub(in crate::chat) fn follow(&mut self, link: &Link) -> bool {
        if let Some((id, part)) = link.id.as_ref().zip(self.part.as_ref())
            && !self.knows(id)
        {
            let end = link.before.unwrap_or(part.start);
            let stub = Message::with_id(id.clone(), Role::System, "".into(), 0.0);
            self.push(Node {
                is_stub: true,
                ..Node::new(Rc::new(stub), None, end..end)
            });
        }
        self.move_head(link.id.as_deref())
    }

    /// Takes from `outline` what lies above the part. Both must end at the same byte of the file.
    pub fn place(&mut self, outline: &Outline) {
        if self.is_whole() {
            return;
        }
        self.follow(&outline.branch.link());
        self.is_amended |= outline.is_amended;
        self.tally = outline.tally;
        self.other = Some(outline.other_branch.clone());
        self.is_cleared = self.path.is_empty();
        self.part = Some(Part {
            start: self.start(),
            anchor: self.stub(),
            depth: outline.branch.depth.saturating_sub(self.read_path().len()),
            turns: outline.branch.turns.saturating_sub(self.read_turns()),
            erasures: outline.erasures,
            has_asked: outline.has_asked,
            has_summary: outline.has_summary,
        });
    }

    /// Whether the head has moved to a branch of which the outline told nothing.
    fn is_adrift(&self) -> bool {
        let is_elsewhere = |part: &Part| self.stub().is_some_and(|stub| Some(stub) != part.anchor);
        self.part.as_ref().is_some_and(is_elsewhere) || self.has_lost_head()
    }

    /// An erasure took the whole active branch, so only the whole file tells what takes its place.
    pub(in crate::chat) fn has_lost_head(&self) -> bool {
        !self.is_whole() && self.path.is_empty() && !self.is_cleared
    }

    /// Whether the message was read together with the one before it, and so with all of its versions,
    /// on a branch whose depth is known.
    pub fn is_placed(&self, id: &str) -> bool {
        let Some(part) = &self.part else {
            return true;
        };
        let above = std::iter::successors(self.position(id), |at| self.nodes.get(*at)?.parent);
        let (mut has_question, mut root) = (false, None);
        for at in above.skip(1) {
            has_question |= self
                .nodes
                .get(at)
                .is_some_and(|node| node.message.is_question());
            root = Some(at);
        }
        has_question && root.is_some_and(|root| !self.is_stub(root) || Some(root) == part.anchor)
    }

    /// Whether the last message of the active branch was read, and any call on it that has no result.
    /// `settled` names a message up to which every call is known to have one.
    pub(in crate::chat) fn has_read_ending(&self, settled: Option<&Rc<str>>) -> bool {
        let is_enough = |at: &usize| {
            self.nodes
                .get(*at)
                .is_some_and(|Node { message, facts, .. }| {
                    message.is_question() || !facts.is_empty() || Some(&message.id) == settled
                })
        };
        self.stub().is_none() || (!self.read_path().is_empty() && self.path.iter().any(is_enough))
    }

    /// Whether the summary, if the chat has one, was read together with the last message that it covers.
    pub fn has_read_summary(&self) -> bool {
        let is_read = self
            .summary
            .as_ref()
            .is_some_and(|(last, _)| self.get(last).is_some());
        is_read || self.part.as_ref().is_none_or(|part| !part.has_summary)
    }

    /// The least depth from which messages can be shown: each has the question before it, and so its
    /// versions and any call that it answers. `None` if there is no such depth.
    pub fn first_complete_depth(&self) -> Option<usize> {
        if self.is_whole() {
            return Some(0);
        }
        let question = self.path().position(|message| message.is_question())?;
        Some(self.unread_depth() + question + 1).filter(|_| !self.is_adrift())
    }

    /// How many messages of the active branch are above the part.
    pub fn unread_depth(&self) -> usize {
        self.stub()
            .and(self.part.as_ref())
            .map_or(0, |part| part.depth)
    }

    /// How many of those are the user's.
    pub fn unread_turns(&self) -> usize {
        self.stub()
            .and(self.part.as_ref())
            .map_or(0, |part| part.turns)
    }

    /// How many of the user's messages on the active branch were read.
    pub(in crate::chat) fn read_turns(&self) -> usize {
        self.path()
            .filter(|message| message.role == Role::User)
            .count()
    }

    /// The link to the unread message that the active branch goes on from.
    pub(in crate::chat) fn unread_link(&self) -> Option<Link> {
        self.stub()
            .map(|stub| self.link(self.id_at(Some(stub)), true))
    }

    /// The active branch without its stub.
    pub(super) fn read_path(&self) -> &[usize] {
        self.path
            .get(usize::from(self.stub().is_some())..)
            .unwrap_or_default()
    }

    pub(super) fn is_stub(&self, at: usize) -> bool {
        self.nodes.get(at).is_some_and(|node| node.is_stub)
    }

    fn stub(&self) -> Option<usize> {
        self.path.first().copied().filter(|at| self.is_stub(*at))
    }
}
