//! The turns of a conversation with their links, which are mended where a history has lost some.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{
    reading::{Times, id_of},
    turn::ForeignTurn,
};
use crate::{
    base::{sort_by, value::Value},
    chat::{Role, one_line},
};

/// Claude and LibreChat give a first message a parent whose id starts this way.
const NO_PARENT: &str = "00000000-";
const PLACED_BY_TIME: &str =
    "a message's link to the one before it is lost, so it is placed by its time";

/// A message of the source with its place in the tree.
pub struct Node<'a> {
    pub id: &'a str,
    pub parent: Option<Rc<str>>,
    pub given: &'a Value,
}

/// Only null marks a first message. A link that is missing reads as an empty id, which no turn has.
pub fn link_of(parent: &Value) -> Option<Rc<str>> {
    match parent {
        Value::Null => None,
        _ => Some(id_of(parent).unwrap_or_default()),
    }
}

/// Links nodes that name both their parent and their children. A node whose parent is lost goes below the node
/// that lists it as a child.
pub fn linked<'a>(nodes: &[(&'a str, &'a Value)], parent: &str, children: &str) -> Vec<Node<'a>> {
    let ids: BTreeSet<_> = nodes.iter().map(|(id, _)| *id).collect();
    // A whole history has one node without a parent, and so no use for the lists.
    let has_parent = |node: &Value| id_of(node.field(parent)).is_some_and(|id| ids.contains(&*id));
    let is_whole = nodes.iter().filter(|(_, node)| !has_parent(node)).count() < 2;
    let mut listed_by = BTreeMap::new();
    for (id, node) in nodes.iter().filter(|_| !is_whole) {
        let listed = node.field(children).items().iter().filter_map(id_of);
        listed_by.extend(listed.map(|child| (child, *id)));
    }
    let link = |&(id, given): &(&'a str, &'a Value)| {
        let own = link_of(given.field(parent));
        let parent = match is_whole || has_parent(given) {
            true => own,
            false => listed_by.get(id).map(|holder| Rc::from(*holder)).or(own),
        };
        Node { id, parent, given }
    };
    nodes.iter().map(link).collect()
}

/// A role that is lost is guessed from the parent's, so such a node is read after the others.
pub fn with_roles_first<'a>(nodes: Vec<Node<'a>>, lacks_role: fn(&Value) -> bool) -> Vec<Node<'a>> {
    let (last, mut first): (Vec<_>, _) = nodes.into_iter().partition(|node| lacks_role(node.given));
    first.extend(last);
    first
}

#[derive(Default)]
pub struct Turns {
    pub list: Vec<ForeignTurn>,
    /// Where each id is in the list. Of two turns with one id, the later keeps it.
    positions: BTreeMap<Rc<str>, usize>,
}

/// Tells which turns are linked to each other, as a union-find structure does.
struct Groups(Vec<usize>);

impl Groups {
    fn find(&mut self, mut at: usize) -> usize {
        while let Some(next) = self.0.get(at).copied().filter(|next| *next != at) {
            let skipped = self.0.get(next).copied().unwrap_or(next);
            self.0.splice(at..=at, [skipped]);
            at = skipped;
        }
        at
    }

    /// Links two turns, and gives false if they were linked already.
    fn join(&mut self, first: usize, second: usize) -> bool {
        let (first, second) = (self.find(first), self.find(second));
        self.0.splice(first..=first, [second]);
        first != second
    }
}

impl Turns {
    pub fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    /// Gives `id`, made longer if a turn has it.
    pub fn unused_id(&self, mut id: String) -> Rc<str> {
        while self.positions.contains_key(id.as_str()) {
            id.push('~');
        }
        id.into()
    }

    pub fn last_id(&self) -> Option<Rc<str>> {
        self.list.last().map(|last| last.id.clone())
    }

    pub fn push(&mut self, turn: ForeignTurn) {
        self.positions.insert(turn.id.clone(), self.list.len());
        self.list.push(turn);
    }

    pub fn parent_of(&self, turn: &ForeignTurn) -> Option<usize> {
        self.position(turn.parent.as_deref()?)
    }

    /// The role that usually follows the turn `parent`, if that turn has been read.
    pub fn role_after(&self, parent: Option<&str>) -> Option<Role> {
        let parent = self.list.get(self.position(parent?)?)?;
        Some(match parent.role {
            Role::User | Role::Tool | Role::Reasoning if !parent.is_empty() => Role::Assistant,
            _ => Role::User,
        })
    }

    /// Starts a turn, and notes a role or a time that cannot be read. One such message must not cost the chat.
    pub fn begin(
        &self,
        (id, parent): (Rc<str>, Option<Rc<str>>),
        role: Result<Role, String>,
        time: &Value,
        times: Times,
    ) -> ForeignTurn {
        let guess = || self.role_after(parent.as_deref()).unwrap_or(Role::User);
        let known = role.as_ref().map_or_else(|_| guess(), |role| *role);
        let mut turn = ForeignTurn::new(id, parent, known, times.read(time));
        if let Err(problem) = role {
            let role = known.as_str();
            turn.lose(format!(
                "a message is taken for the {role}'s, since {problem}"
            ));
        }
        if let (None, Some(text)) = (turn.time, time.text()) {
            let text = one_line(&text, 40);
            turn.lose(format!(
                "the time {text} is not an ISO date or an epoch time"
            ));
        }
        turn
    }

    /// The end of the branch that goes on from `id` through each last child.
    pub fn last_below(&self, id: &str) -> Option<Rc<str>> {
        let links = self.list.iter().enumerate();
        let mut last_child: BTreeMap<_, _> = links
            .filter_map(|(at, turn)| Some((self.parent_of(turn)?, at)))
            .collect();
        let mut at = self.position(id)?;
        while let Some(child) = last_child.remove(&at) {
            at = child;
        }
        Some(self.list.get(at)?.id.clone())
    }

    /// The positions by time. A turn without a time stays after the one before it in the file.
    fn in_order(&self) -> Vec<usize> {
        let mut time = f64::MIN;
        let timed = self.list.iter().enumerate().map(|(at, turn)| {
            time = turn.time.unwrap_or(time);
            (time, at)
        });
        let mut timed: Vec<_> = timed.collect();
        sort_by(&mut timed, |a, b| a.0.total_cmp(&b.0));
        timed.into_iter().map(|(_, at)| at).collect()
    }

    /// Puts each turn whose parent is lost after the message before it in time, so that the chat does not open on
    /// that turn alone. Gives the ids of those that have no time, whose place is only a guess.
    pub fn place_strays(&mut self) -> Vec<Rc<str>> {
        let parents: Vec<_> = self.list.iter().map(|turn| self.parent_of(turn)).collect();
        if parents.iter().filter(|parent| parent.is_none()).count() < 2 {
            return Vec::new();
        }
        let mut groups = Groups((0..parents.len()).collect());
        for (at, parent) in parents.iter().enumerate() {
            groups.join(at, parent.unwrap_or(at));
        }
        let have_children: BTreeSet<_> = parents.iter().flatten().collect();
        // The latest message, the latest that is not linked to that one, and the latest question.
        let [mut last, mut last_apart, mut last_question]: [Option<(usize, Rc<str>)>; 3] =
            Default::default();
        // Turns that name one lost parent are versions of each other, so all go where the first did.
        let (mut places, mut guessed) = (BTreeMap::new(), Vec::new());
        for at in self.in_order() {
            let (Some(turn), Some(parent)) = (self.list.get_mut(at), parents.get(at)) else {
                continue;
            };
            let is_reply = turn.role == Role::Assistant && !turn.is_empty();
            let is_stray = match &turn.parent {
                _ if parent.is_some() => false,
                Some(link) if !link.starts_with(NO_PARENT) => {
                    !turn.is_empty() || have_children.contains(&at)
                }
                _ => is_reply && last_question.is_some(),
            };
            if is_stray {
                let link = turn
                    .parent
                    .clone()
                    .filter(|link| !link.is_empty() && !link.starts_with(NO_PARENT));
                // A reply without a time is most likely another version of the last reply.
                let asked = last_question
                    .clone()
                    .filter(|_| is_reply && turn.time.is_none());
                let candidates = match link.as_ref().and_then(|link| places.get(link)) {
                    Some(place) => vec![Option::clone(place)],
                    None => vec![asked, last.clone(), last_apart.clone()],
                };
                let place = candidates
                    .into_iter()
                    .flatten()
                    .find(|(before, _)| groups.join(at, *before));
                places.extend(link.map(|link| (link, place.clone())));
                if let Some((_, id)) = place {
                    turn.parent = Some(id);
                    turn.lose(PLACED_BY_TIME.to_owned());
                    guessed.extend(turn.time.is_none().then(|| turn.id.clone()));
                }
            }
            if !turn.is_empty() {
                // A question may have the time of its answer, and come after it in the file.
                let is_answered = |(last, _): &(usize, _)| parents.get(*last) == Some(&Some(at));
                let own = (at, turn.id.clone());
                let earlier = last.replace(last.clone().filter(is_answered).unwrap_or(own.clone()));
                last_apart = earlier
                    .filter(|(earlier, _)| groups.find(*earlier) != groups.find(at))
                    .or(last_apart);
                last_question = (turn.role == Role::User).then_some(own).or(last_question);
            }
        }
        guessed
    }

    /// Puts a system prompt before every branch.
    pub fn put_first(&mut self, prompt: &str) {
        let mut root = ForeignTurn::new("system-prompt".into(), None, Role::System, None);
        root.text(prompt);
        for turn in &mut self.list {
            let parent = turn.parent.as_ref();
            if parent.is_none_or(|parent| !self.positions.contains_key(parent)) {
                turn.parent = Some(root.id.clone());
            }
        }
        self.push(root);
    }
}
