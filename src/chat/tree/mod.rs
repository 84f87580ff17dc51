//! Every message that a chat ever had, as a tree. The active branch is the path to the head.

mod part;
mod turns;
mod unfinished;
mod versions;

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    rc::Rc,
};

use part::Part;
use unfinished::{OpenDraft, Unanswered};

use super::{
    Amendment, CallEvent, CallFacts, Entry, Link, Message, Queued, RequestRow, Standing, Tally,
};

struct Node {
    message: Rc<Message>,
    parent: Option<usize>,

    /// This node's newest child, and the next older child of its parent.
    last_child: Option<usize>,
    previous_sibling: Option<usize>,
    /// The bytes of its row. For a row that this tab wrote, they may be a little further on.
    place: Range<u64>,
    /// This node only stands for a message that is above the part of the file which was read.
    is_stub: bool,
    /// One for each call that is the service's to run.
    facts: Vec<CallFacts>,
    unanswered: Option<Rc<Unanswered>>,
}

#[derive(Default)]
pub struct Tree {
    /// In the order written, so a parent comes before its children.
    nodes: Vec<Node>,
    by_id: HashMap<Rc<str>, usize>,
    path: Vec<usize>,
    last_root: Option<usize>,
    /// A fresh start has left the chat empty on purpose.
    is_cleared: bool,
    /// `None` if the file was read from its start.
    part: Option<Part>,
    /// The furthest that any row about a message ends after that message's own row.
    pub(super) reach: u64,
    /// For each erased id, the message that its children go after instead.
    gaps: HashMap<Rc<str>, Option<usize>>,
    /// The ids under which calls have waited for a decision, and for the app's answer.
    approvals: HashSet<Rc<str>>,
    pending: HashSet<Rc<str>>,
    drafts: Vec<OpenDraft>,
    pub inbox: Vec<Queued>,
    /// The last request for another reply and the head at its time, until a message is added or an edit is queued.
    unmet: Option<(Option<Rc<str>>, RequestRow)>,
    /// The newest, with the last message that it covers.
    pub summary: Option<(Rc<str>, Rc<str>)>,
    pub(super) is_amended: bool,
    pub tally: Tally,
    /// Rises when a message that is written changes, gains a version or goes.
    pub revision: u32,
    /// What this copy signs its rows with.
    pub owner: Rc<str>,
    pub standing: Standing,
    /// What the last `head` row says of a branch on which another device has gone on. `None` if no such row was read.
    pub(super) other: Option<Option<Rc<str>>>,
}

impl Node {
    fn new(message: Rc<Message>, parent: Option<usize>, place: Range<u64>) -> Self {
        Self {
            message,
            parent,
            last_child: None,
            previous_sibling: None,
            place,
            is_stub: false,
            facts: Vec::new(),
            unanswered: None,
        }
    }
}

impl Tree {
    /// The messages of the active branch, as far as they were read.
    pub fn path(&self) -> impl DoubleEndedIterator<Item = &Rc<Message>> {
        self.path_from(0)
    }

    /// The messages of the active branch that come after its first `depth`.
    pub fn path_from(&self, depth: usize) -> impl DoubleEndedIterator<Item = &Rc<Message>> {
        let path = self
            .read_path()
            .get(depth.saturating_sub(self.unread_depth())..);
        path.unwrap_or_default()
            .iter()
            .filter_map(|at| Some(&self.nodes.get(*at)?.message))
    }

    pub fn head(&self) -> Option<Rc<str>> {
        self.id_at(self.path.last().copied())
    }

    /// The last message of a branch on which another device has gone on, until the user next moves the head.
    pub fn other_branch(&self) -> Option<Rc<str>> {
        let other = self.other.clone().flatten();
        other.filter(|id| !self.gaps.contains_key(id))
    }

    pub fn get(&self, id: &str) -> Option<&Rc<Message>> {
        Some(&self.node(id).filter(|node| !node.is_stub)?.message)
    }

    /// Every message that was read, on any branch, in the order written and with the bytes of its row.
    pub fn messages(&self) -> impl DoubleEndedIterator<Item = (&Rc<Message>, Range<u64>)> {
        let read = self.nodes.iter().filter(|node| !node.is_stub);
        read.map(|node| (&node.message, node.place.clone()))
    }

    /// An offset at or before which the message's row ends.
    pub(super) fn end_of(&self, id: &str) -> Option<u64> {
        Some(self.node(id)?.place.end)
    }

    /// Where the oldest row starts that belongs to a queued message or to a reply without an end.
    pub(super) fn unfinished_from(&self) -> Option<u64> {
        let queued = self.inbox.iter().map(|queued| queued.start);
        queued
            .chain(self.drafts.iter().map(|draft| draft.start))
            .min()
    }

    /// Takes over the messages of an earlier reading that have not changed, so that snapshots share them.
    pub fn reuse(&mut self, earlier: &Self) {
        self.revision = earlier.revision.wrapping_add(1);
        for node in &mut self.nodes {
            let old = earlier.get(&node.message.id);
            if let Some(same) = old.filter(|old| old.is_same(&node.message)) {
                node.message = same.clone();
            }
        }
    }

    /// Whether a message has this id, or had it.
    pub fn knows(&self, id: &str) -> bool {
        self.by_id.contains_key(id) || self.gaps.contains_key(id)
    }

    pub fn parent_of(&self, id: &str) -> Option<Rc<str>> {
        self.id_at(self.node(id)?.parent)
    }

    /// Whether a call may have waited under this id before.
    pub fn may_have_asked(&self, id: &str) -> bool {
        self.has_asked_for(id, true) || self.has_asked_for(id, false) || self.has_unread_asks()
    }

    /// Whether calls may have waited in the part of the file that was not read.
    pub fn has_unread_asks(&self) -> bool {
        self.part.as_ref().is_some_and(|part| part.has_asked)
    }

    pub(super) fn has_asked(&self) -> bool {
        !self.approvals.is_empty() || !self.pending.is_empty()
    }

    pub fn has_asked_for(&self, id: &str, approval: bool) -> bool {
        if approval {
            &self.approvals
        } else {
            &self.pending
        }
        .contains(id)
    }

    pub fn erasures(&self) -> u64 {
        self.part
            .as_ref()
            .map_or(self.gaps.len() as u64, |part| part.erasures)
    }

    /// How many messages the active branch has.
    pub fn depth(&self) -> usize {
        self.unread_depth() + self.read_path().len()
    }

    /// How many messages come before this one. `None` unless it was read and is on the active branch.
    pub fn depth_of(&self, id: &str) -> Option<usize> {
        let read = self.read_path().binary_search(&self.position(id)?).ok()?;
        Some(self.unread_depth() + read)
    }

    /// With `always`, it has an offset even if the message is the newest.
    pub fn link(&self, id: Option<Rc<str>>, always: bool) -> Link {
        let at = id.as_deref().and_then(|id| self.position(id));
        let is_newest = |at: &usize| *at + 1 == self.nodes.len() && !self.is_stub(*at);
        let far = at.filter(|at| always || !is_newest(at));
        Link {
            before: far.and_then(|at| Some(self.nodes.get(at)?.place.end)),
            id,
            is_amended: self.is_amended,
        }
    }

    /// False, and nothing changes, if there is no such message.
    pub fn move_head(&mut self, id: Option<&str>) -> bool {
        let head = self.path.last().and_then(|at| self.nodes.get(*at));
        if id == head.map(|head| &*head.message.id) {
            return true;
        }
        let find = |id| self.position(id).map(Some).or(self.gaps.get(id).copied());
        id.map_or(Some(None), find)
            .map(|at| self.move_to(at))
            .is_some()
    }

    /// `by` wrote it. False if it names a message or call that is not there.
    pub fn apply(&mut self, entry: Entry, by: &Rc<str>, place: Range<u64>) -> bool {
        if entry.new_head().is_some() {
            self.is_cleared = matches!(entry, Entry::Head(None));
        }
        match entry {
            Entry::Message(message) => self.add(message, by, place),
            Entry::Gap(id) => {
                let parent = *self.gaps.entry(id).or_insert(self.path.last().copied());
                self.move_to(parent);
            }
            Entry::Head(id) => {
                self.other = Some(None);
                // The reply under way answers the branch that is left.
                self.revision += self.drafts.extract_if(.., |draft| draft.by == *by).count() as u32;
                return self.move_head(id.as_deref());
            }
            Entry::Draft { id, .. } if self.knows(&id) => {}
            Entry::Draft {
                id,
                content,
                reasoning,
                at,
                extends,
            } => self.extend_draft(id, by, at, extends, place.start, (&content, &reasoning)),
            Entry::Discard => self.drafts.retain(|draft| draft.by != *by),
            Entry::Call {
                message,
                call,
                event,
            } => {
                match &event {
                    CallEvent::Asked { approval } => self.approvals.insert(approval.clone()),
                    CallEvent::Pending { id } => self.pending.insert(id.clone()),
                    _ => false,
                };
                let caller = self.position(&message);
                self.note_reach(caller, place.end);
                let is_noted =
                    self.note_call(caller, &call, &mut |facts| facts.note(event.clone(), by));
                return is_noted || self.gaps.contains_key(&message);
            }
            Entry::Amend(id, amendment) => {
                self.is_amended = true;
                self.note_reach(self.position(&id), place.end);
                if let Amendment::Arguments { call, .. } = &amendment
                    && let Some(facts) = self.facts_of(self.position(&id), call)
                    && !facts.takes_arguments_from(by)
                {
                    return true;
                }
                return self.amend(&id, &amendment) || self.gaps.contains_key(&id);
            }
            Entry::Summary { erasures, .. } if erasures < self.erasures() => {}
            Entry::Summary { message, text, .. } => self.summary = Some((message, text)),
            Entry::Request(request) => self.note_request(request),
            Entry::Usage(usage) => self.tally.add_row(usage),
            Entry::Queued(queued) if self.knows(&queued.message.id) => {}
            Entry::Queued(queued) => {
                self.unmet.take_if(|_| queued.message.edited_id().is_some());
                let start = place.start;
                self.inbox.push(Queued { start, ..queued });
            }
            // The gap that it left is above the part that was read.
            Entry::Erased(id)
                if self.part.is_some() && self.get(&id).is_none() && !self.is_unwritten(&id) => {}
            Entry::Erased(id) => self.erase(id),
        }
        true
    }

    /// Whether a file that has `entry` after the rows so far holds something that was erased.
    pub fn would_leave_erased_text(&self, entry: &Entry) -> bool {
        match entry {
            Entry::Erased(id) => {
                self.get(id).is_some()
                    || self.is_unwritten(id)
                    || (self.summary.is_some() && !self.knows(id) && self.is_whole())
            }
            Entry::Summary { erasures, .. } => *erasures < self.erasures(),
            entry => entry
                .message()
                .is_some_and(|message| self.gaps.contains_key(&message.id)),
        }
    }

    /// Whether it is a message of the inbox, or a reply that has checkpoints and no end.
    pub fn is_unwritten(&self, id: &str) -> bool {
        self.is_queued(id) || self.drafts.iter().any(|draft| *draft.id == *id)
    }

    pub fn is_queued(&self, id: &str) -> bool {
        self.inbox.iter().any(|queued| *queued.message.id == *id)
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    fn id_at(&self, at: Option<usize>) -> Option<Rc<str>> {
        Some(self.nodes.get(at?)?.message.id.clone())
    }

    fn note_reach(&mut self, subject: Option<usize>, end: u64) {
        if let Some(node) = subject.and_then(|at| self.nodes.get(at)) {
            self.reach = self.reach.max(end.saturating_sub(node.place.end));
        }
    }

    fn node(&self, id: &str) -> Option<&Node> {
        self.nodes.get(self.position(id)?)
    }

    /// Only the part that differs is walked. A path's positions rise, so it can be searched.
    fn move_to(&mut self, mut next: Option<usize>) {
        let mut new_part = Vec::new();
        let shared = loop {
            let Some(at) = next else { break 0 };
            if let Ok(depth) = self.path.binary_search(&at) {
                break depth + 1;
            }
            new_part.push(at);
            next = self.nodes.get(at).and_then(|node| node.parent);
        };
        self.path.truncate(shared);
        self.path.extend(new_part.into_iter().rev());
    }

    fn add(&mut self, message: Rc<Message>, by: &Rc<str>, place: Range<u64>) {
        self.forget_unwritten(&message.id);
        // Two copies may each have settled one call, or drained one inbox. The first counts.
        if self.knows(&message.id) {
            self.move_head(Some(&message.id));
            return;
        }
        let (at, parent) = (self.nodes.len(), self.path.last().copied());
        self.note_version(parent, message.role);
        self.unmet = None;
        // Imports and forks are signed by no copy, and were paid for elsewhere.
        if !by.is_empty() {
            let extends = message.details.get("extends").as_str();
            let extends = extends.and_then(|id| self.get(id)).cloned();
            self.tally.add_message(&message, extends.as_deref());
        }
        for draft in self
            .drafts
            .iter_mut()
            .filter(|draft| draft.by == *by && draft.after == parent)
        {
            draft.after = Some(at);
        }
        let calls = if message.runs_calls {
            message.calls.len()
        } else {
            0
        };
        let facts = (0..calls).map(|_| CallFacts::made_by(by.clone())).collect();
        self.push(Node {
            facts,
            ..Node::new(message.clone(), parent, place)
        });
        self.path.push(at);
        if let Some(call) = &message.call_id {
            let caller = self.waiting_caller(parent);
            self.note_call(caller, call, &mut |facts| facts.note_result(&message, by));
        }
    }

    fn push(&mut self, mut node: Node) {
        let at = self.nodes.len();
        node.unanswered = self.unanswered_after(&node);
        let newest = match node.parent.and_then(|parent| self.nodes.get_mut(parent)) {
            Some(parent) => &mut parent.last_child,
            None => &mut self.last_root,
        };
        (node.last_child, node.previous_sibling) = (None, newest.replace(at));
        self.by_id.insert(node.message.id.clone(), at);
        self.nodes.push(node);
    }

    fn forget_unwritten(&mut self, id: &str) {
        self.drafts.retain(|draft| *draft.id != *id);
        self.inbox.retain(|queued| *queued.message.id != *id);
    }

    /// Its children go after its parent.
    fn erase(&mut self, id: Rc<str>) {
        self.forget_unwritten(&id);
        self.unmet
            .take_if(|(_, request)| request.message.as_ref() == Some(&id));
        if !self.gaps.contains_key(&id) {
            (self.summary, self.revision) = (None, self.revision + 1);
        }
        let erased = self.by_id.remove(&id);
        let parent = erased.map_or(self.path.last().copied(), |at| self.nodes.get(at)?.parent);
        self.gaps.entry(id).or_insert(parent);
        let Some(erased) = erased else {
            return;
        };
        let moved = |at: Option<usize>| match at? {
            at if at == erased => parent,
            at => Some(at - usize::from(at > erased)),
        };
        let later = self.nodes.split_off(erased);
        for node in later.iter().rev() {
            match node.parent.map(|parent| self.nodes.get_mut(parent)) {
                Some(Some(parent)) => parent.last_child = node.previous_sibling,
                Some(None) => {}
                None => self.last_root = node.previous_sibling,
            }
        }
        for mut node in later.into_iter().skip(1) {
            if node.parent == Some(erased) {
                Rc::make_mut(&mut node.message).echo = None;
            }
            self.push(Node {
                parent: moved(node.parent),
                ..node
            });
        }
        let others = self.drafts.iter_mut().map(|draft| &mut draft.after);
        self.gaps
            .values_mut()
            .chain(others)
            .for_each(|at| *at = moved(*at));
        let head = moved(self.path.last().copied());
        self.path.clear();
        self.move_to(head);
    }

    /// Finds a message that is written or queued.
    fn message_mut(&mut self, id: &str) -> Option<&mut Rc<Message>> {
        let written = self
            .position(id)
            .and_then(|at| self.nodes.get_mut(at))
            .map(|node| &mut node.message);
        let mut queued = self.inbox.iter_mut().map(|queued| &mut queued.message);
        written.or_else(|| queued.find(|message| *message.id == *id))
    }

    fn amend(&mut self, id: &str, amendment: &Amendment) -> bool {
        let Some(message) = self.message_mut(id) else {
            return false;
        };
        *message = Rc::new(message.amended(amendment));
        self.revision += 1;
        true
    }

    /// False if the node at `caller` has no such call of the service's.
    fn note_call(
        &mut self,
        caller: Option<usize>,
        call: &str,
        note: &mut dyn FnMut(&mut CallFacts),
    ) -> bool {
        let Some(facts) = self.facts_of(caller, call) else {
            return false;
        };
        note(facts);
        for id in facts.overruled() {
            if let Some(node) = self.position(&id).and_then(|at| self.nodes.get_mut(at)) {
                node.message = Rc::new(node.message.overruled());
                self.revision += 1;
            }
        }
        true
    }

    fn facts_of(&mut self, caller: Option<usize>, call: &str) -> Option<&mut CallFacts> {
        let node = self.nodes.get_mut(caller?)?;
        node.facts
            .get_mut(node.message.calls.iter().position(|own| *own.id == *call)?)
    }
}
