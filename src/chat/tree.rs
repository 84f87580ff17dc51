//! Every message that a chat ever had, as a tree. The active branch is the path to the head.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use super::{CallEvent, Entry, Link, Message, Role};

#[derive(Clone, Debug, Default)]
pub struct CallFacts {
    pub approval: Option<Rc<str>>,
    pub is_approved: bool,
    /// Once it has started: whether its tool is idempotent.
    pub started: Option<bool>,
}

/// The calls of one message that have no result on some path, by position.
struct Unanswered {
    node: usize,
    calls: Vec<usize>,
}

struct Node {
    message: Rc<Message>,
    parent: Option<usize>,
    /// Its row ends at or before this offset.
    end: u64,
    facts: Vec<CallFacts>,
    unanswered: Option<Rc<Unanswered>>,
}

/// A call on the active branch that has no result.
#[derive(Clone, Debug)]
pub struct OpenCall {
    pub message: Rc<str>,
    pub id: Rc<str>,
    pub name: Rc<str>,
    pub arguments: Rc<str>,
    pub facts: CallFacts,
}

/// What was checkpointed of a reply that has not ended.
pub struct OpenDraft {
    pub id: Rc<str>,
    pub content: String,
    pub reasoning: String,
    pub created_at: f64,
}

#[derive(Default)]
pub struct Tree {
    /// In the order written, so a parent comes before its children.
    nodes: Vec<Node>,
    by_id: HashMap<Rc<str>, usize>,
    path: Vec<usize>,
    approvals: HashSet<Rc<str>>,
    pub draft: Option<OpenDraft>,
}

impl OpenCall {
    pub fn awaits_approval(&self) -> bool {
        self.facts.approval.is_some() && !self.facts.is_approved
    }

    pub fn entry(&self, event: CallEvent) -> Entry {
        Entry::Call {
            message: self.message.clone(),
            call: self.id.clone(),
            event,
        }
    }
}

impl Tree {
    pub fn path(&self) -> impl DoubleEndedIterator<Item = &Rc<Message>> {
        self.path_from(0)
    }

    pub fn path_from(&self, depth: usize) -> impl DoubleEndedIterator<Item = &Rc<Message>> {
        let path = self.path.get(depth..).unwrap_or_default().iter();
        path.filter_map(|at| Some(&self.nodes.get(*at)?.message))
    }

    pub fn head(&self) -> Option<Rc<str>> {
        self.path().next_back().map(|message| message.id.clone())
    }

    pub fn get(&self, id: &str) -> Option<&Rc<Message>> {
        Some(&self.node(id)?.message)
    }

    pub fn parent_of(&self, id: &str) -> Option<&Rc<Message>> {
        Some(&self.nodes.get(self.node(id)?.parent?)?.message)
    }

    pub fn has_approval(&self, id: &str) -> bool {
        self.approvals.contains(id)
    }

    /// With `always`, it has an offset even if the message is the newest.
    pub fn link(&self, id: Option<Rc<str>>, always: bool) -> Link {
        let at = id.as_ref().and_then(|id| self.by_id.get(id));
        let far = at.filter(|at| always || **at + 1 < self.nodes.len());
        Link {
            before: far.and_then(|at| Some(self.nodes.get(*at)?.end)),
            id,
        }
    }

    /// False, and nothing changes, if there is no such message.
    pub fn move_head(&mut self, id: Option<&str>) -> bool {
        if id == self.path().next_back().map(|head| &*head.id) {
            return true;
        }
        let Some(mut next) = id.map_or(Some(None), |id| self.by_id.get(id).copied().map(Some))
        else {
            return false;
        };
        // Only the part that differs is walked. A path's positions rise, so it can be searched.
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
        true
    }

    /// False if it names a message or call that is not there.
    pub fn apply(&mut self, entry: Entry, end: u64) -> bool {
        match entry {
            Entry::Message(message) => self.add(message, end),
            Entry::Head(id) => {
                // The reply under way answers the branch that is left.
                self.draft = None;
                return self.move_head(id.as_deref());
            }
            Entry::Draft {
                id,
                content,
                reasoning,
                at,
            } => {
                self.draft.take_if(|draft| draft.id != id);
                let draft = self.draft.get_or_insert(OpenDraft {
                    id,
                    content: String::new(),
                    reasoning: String::new(),
                    created_at: at,
                });
                draft.content += &content;
                draft.reasoning += &reasoning;
            }
            Entry::Discard => self.draft = None,
            Entry::Call {
                message,
                call,
                event,
            } => return self.note(&message, &call, event).is_some(),
        }
        true
    }

    pub fn open_calls(&self) -> Vec<OpenCall> {
        let open = self
            .path
            .last()
            .and_then(|at| self.nodes.get(*at)?.unanswered.as_ref());
        let Some((open, node)) = open.and_then(|open| Some((open, self.nodes.get(open.node)?)))
        else {
            return Vec::new();
        };
        let read = |at: &usize| {
            let call = node.message.calls.get(*at)?;
            let string = |value: &crate::value::Value| Rc::from(value.as_str().unwrap_or_default());
            Some(OpenCall {
                message: node.message.id.clone(),
                id: string(call.field("id")),
                name: string(call.field("function").field("name")),
                arguments: string(call.field("function").field("arguments")),
                facts: node.facts.get(*at)?.clone(),
            })
        };
        open.calls.iter().filter_map(read).collect()
    }

    /// The message and its alternatives, oldest first. A reply and the reasoning before it are one,
    /// and go by the id of whichever of the two was asked about.
    pub fn siblings(&self, id: &str) -> Option<Vec<Rc<str>>> {
        let asked = *self.by_id.get(id)?;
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
        let mut last = *self.by_id.get(id)?;
        for (at, node) in self.nodes.iter().enumerate().skip(last) {
            if node.parent == Some(last) && node.message.role == Role::Tool {
                last = at;
            }
        }
        self.ids([last]).next()
    }

    /// What a new alternative to this reply goes after.
    pub fn before_reply(&self, id: &str) -> Option<Rc<str>> {
        let start = self.nodes.get(self.start_of(*self.by_id.get(id)?))?;
        Some(self.nodes.get(start.parent?)?.message.id.clone())
    }

    /// The newest message at or below `id`.
    pub fn newest_below(&self, id: &str) -> Option<Rc<str>> {
        let mut below = vec![*self.by_id.get(id)?];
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

    fn node(&self, id: &str) -> Option<&Node> {
        self.nodes.get(*self.by_id.get(id)?)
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

    fn add(&mut self, message: Rc<Message>, end: u64) {
        let (at, parent) = (self.nodes.len(), self.path.last().copied());
        let inherited = parent.and_then(|parent| self.nodes.get(parent)?.unanswered.clone());
        let calls = if message.runs_calls {
            message.calls.len()
        } else {
            0
        };
        let unanswered = match (&message.call_id, inherited) {
            _ if calls > 0 => Some(Rc::new(Unanswered {
                node: at,
                calls: (0..calls).collect(),
            })),
            (Some(id), Some(open)) => {
                // All with that id, or one that an edited file repeats would be run without end.
                let is_open = |at: &usize| {
                    let call = self
                        .nodes
                        .get(open.node)
                        .and_then(|node| node.message.calls.get(*at));
                    call.is_some_and(|call| call.field("id").as_str() != Some(id))
                };
                let calls: Vec<usize> = open.calls.iter().copied().filter(is_open).collect();
                (!calls.is_empty()).then(|| {
                    Rc::new(Unanswered {
                        node: open.node,
                        calls,
                    })
                })
            }
            (_, inherited) => inherited,
        };
        self.draft.take_if(|draft| draft.id == message.id);
        self.by_id.insert(message.id.clone(), at);
        self.path.push(at);
        self.nodes.push(Node {
            message,
            parent,
            end,
            facts: vec![CallFacts::default(); calls],
            unanswered,
        });
    }

    fn position_of_call(&self, node: usize, id: &str) -> Option<usize> {
        self.nodes
            .get(node)?
            .message
            .calls
            .iter()
            .position(|call| call.field("id").as_str() == Some(id))
    }

    fn note(&mut self, message: &str, call: &str, event: CallEvent) -> Option<()> {
        let node = *self.by_id.get(message)?;
        let call = self.position_of_call(node, call)?;
        let facts = self.nodes.get_mut(node)?.facts.get_mut(call)?;
        match event {
            CallEvent::Asked { approval } => {
                self.approvals.insert(approval.clone());
                facts.approval = Some(approval);
            }
            CallEvent::Approved => facts.is_approved = true,
            CallEvent::Started { idempotent } => facts.started = Some(idempotent),
        }
        Some(())
    }
}
