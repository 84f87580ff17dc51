//! What a turn has begun and not ended: calls without a result, and a reply without its message.

use std::rc::Rc;

use super::{Node, Tree};
use crate::{
    base::value::Record,
    chat::{CallFacts, Message, OpenCall, Role},
};

/// The calls of one message that have no result on some path, by position.
pub(super) struct Unanswered {
    node: usize,
    calls: Vec<usize>,
}

/// What was checkpointed of a reply that has not ended.
pub struct OpenDraft {
    pub id: Rc<str>,
    pub content: String,
    pub reasoning: String,
    created_at: f64,
    pub(super) extends: Option<Rc<str>>,
    /// Where its first row starts in the file.
    pub(super) start: u64,
    pub(super) by: Rc<str>,
    /// The message that it will go after.
    pub(super) after: Option<usize>,
}

impl OpenDraft {
    /// The interrupted reply that it becomes if nobody finishes it.
    pub fn to_message(&self) -> Message {
        let content = self.content.as_str().into();
        Message {
            interrupted: Some(self.reasoning.as_str().into()),
            details: Record::new().with_some("extends", self.extends.clone()),
            ..Message::with_id(self.id.clone(), Role::Assistant, content, self.created_at)
        }
    }
}

impl Tree {
    /// The calls on the active branch that have no result.
    pub fn open_calls(&self) -> Vec<OpenCall> {
        self.path
            .last()
            .map(|at| self.open_calls_at(*at))
            .unwrap_or_default()
    }

    /// The open calls that wait for a person, the app or a claim.
    pub fn waiting_calls(&self) -> Vec<OpenCall> {
        let may_wait = |facts: &CallFacts| {
            facts.approval.is_some() || facts.pending.is_some() || facts.is_shared
        };
        let mut calls = self.open_calls_where(self.path.last().copied(), may_wait);
        calls.retain(OpenCall::is_waiting);
        calls
    }

    /// The open calls that have left their device, or that some copy wants to claim.
    pub fn claimable_calls(&self) -> Vec<OpenCall> {
        let is_claimable = |facts: &CallFacts| facts.is_shared || !facts.wanted_by.is_empty();
        self.open_calls_where(self.path.last().copied(), is_claimable)
    }

    /// The call as it is now, unless it is no longer open.
    pub fn still_open(&self, call: &OpenCall) -> Option<OpenCall> {
        let (open, node) = self.unanswered_at(self.path.last().copied())?;
        let is_open =
            node.message.id == call.message && open.calls.binary_search(&call.position).is_ok();
        self.open_call(node, call.position).filter(|_| is_open)
    }

    pub fn has_open_calls(&self) -> bool {
        self.waiting_caller(self.path.last().copied()).is_some()
    }

    /// Where the row starts that has those calls.
    pub(in crate::chat) fn open_calls_from(&self) -> Option<u64> {
        let caller = self.waiting_caller(self.path.last().copied())?;
        Some(self.nodes.get(caller)?.place.start)
    }

    /// The calls on any branch that have no result.
    pub fn all_open_calls(&self) -> Vec<OpenCall> {
        let is_end =
            |(at, node): &(usize, &Node)| node.last_child.is_none() || self.path.last() == Some(at);
        let ends = self.nodes.iter().enumerate().filter(is_end);
        ends.flat_map(|(at, _)| self.open_calls_at(at)).collect()
    }

    /// The replies without an end, on any branch.
    pub fn drafts(&self) -> &[OpenDraft] {
        &self.drafts
    }

    /// The reply without an end that goes after the head.
    pub fn draft(&self) -> Option<&OpenDraft> {
        self.drafts
            .iter()
            .rfind(|draft| draft.after == self.path.last().copied())
    }

    /// The messages that end a turn which nobody is running any more. They are the same in every tab,
    /// so they can be shown before they are written.
    pub fn leftovers(&self) -> Vec<Rc<Message>> {
        let (head, time) = match self.path().next_back() {
            Some(head) => (head.id.clone(), head.created_at),
            None => Default::default(),
        };
        let dead = self
            .open_calls()
            .into_iter()
            .filter(|call| !call.outlives_its_turn());
        // An id that another branch has would lead there.
        let ids = (0..)
            .map(|at| format!("{head}-{at}"))
            .filter(|id| !self.knows(id));
        let results = dead
            .zip(ids)
            .map(|(call, id)| call.abandoned(id.into(), time));
        let reply = self.draft().map(OpenDraft::to_message);
        results.chain(reply).map(Rc::new).collect()
    }

    /// A copy has one reply under way at a time.
    pub(super) fn extend_draft(
        &mut self,
        id: Rc<str>,
        by: &Rc<str>,
        created_at: f64,
        extends: Option<Rc<str>>,
        start: u64,
        more: (&str, &str),
    ) {
        let own = self
            .drafts
            .extract_if(.., |draft| draft.by == *by)
            .last()
            .filter(|draft| draft.id == id);
        if own.is_none() {
            self.note_version(self.path.last().copied(), Role::Assistant);
        }
        let start = own.as_ref().map_or(start, |draft| draft.start);
        let (content, reasoning) = own
            .map(|draft| (draft.content, draft.reasoning))
            .unwrap_or_default();
        let (content, reasoning, after) = (
            content + more.0,
            reasoning + more.1,
            self.path.last().copied(),
        );
        self.drafts.push(OpenDraft {
            id,
            content,
            reasoning,
            created_at,
            extends,
            start,
            by: by.clone(),
            after,
        });
    }

    /// The calls that still lack a result once `node` has been added.
    pub(super) fn unanswered_after(&self, node: &Node) -> Option<Rc<Unanswered>> {
        if !node.facts.is_empty() {
            let calls = (0..node.facts.len()).collect();
            return Some(Rc::new(Unanswered {
                node: self.nodes.len(),
                calls,
            }));
        }
        let open = self.nodes.get(node.parent?)?.unanswered.as_ref()?;
        let Some(id) = &node.message.call_id else {
            return Some(open.clone());
        };
        // All with that id, or one that an edited file repeats would be run without end.
        let all = &self.nodes.get(open.node)?.message.calls;
        let is_open = |at: &usize| all.get(*at).is_some_and(|call| call.id != *id);
        let calls: Vec<usize> = open.calls.iter().copied().filter(is_open).collect();
        (!calls.is_empty()).then(|| {
            Rc::new(Unanswered {
                node: open.node,
                calls,
            })
        })
    }

    /// The node whose calls lack a result on the path to `at`.
    pub(super) fn waiting_caller(&self, at: Option<usize>) -> Option<usize> {
        Some(self.nodes.get(at?)?.unanswered.as_ref()?.node)
    }

    fn open_calls_at(&self, at: usize) -> Vec<OpenCall> {
        self.open_calls_where(Some(at), |_| true)
    }

    /// Only the calls whose facts pass the test are copied, since a reply may have a thousand.
    fn open_calls_where(&self, at: Option<usize>, test: fn(&CallFacts) -> bool) -> Vec<OpenCall> {
        let Some((open, node)) = self.unanswered_at(at) else {
            return Vec::new();
        };
        let passes = |position: &&usize| node.facts.get(**position).is_some_and(test);
        let positions = open.calls.iter().filter(passes);
        positions
            .filter_map(|position| self.open_call(node, *position))
            .collect()
    }

    fn unanswered_at(&self, at: Option<usize>) -> Option<(&Unanswered, &Node)> {
        let open = self.nodes.get(at?)?.unanswered.as_deref()?;
        Some((open, self.nodes.get(open.node)?))
    }

    fn open_call(&self, node: &Node, position: usize) -> Option<OpenCall> {
        let facts = node.facts.get(position)?.clone();
        OpenCall::of(
            &node.message,
            position,
            facts,
            (&self.owner, &self.standing),
        )
    }
}
