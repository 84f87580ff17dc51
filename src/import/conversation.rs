//! A conversation from elsewhere, as a tree of turns, and how it becomes a list of our messages.

use std::rc::Rc;

use super::{part::Part, tree::Turns, turn::ForeignTurn};
use crate::{
    base::{sort_by, value::Record},
    chat::Role,
};

#[derive(Default)]
pub struct Foreign {
    /// The start of its chat's name.
    pub source: &'static str,
    /// The source's own id for it. Without one, it goes by its content.
    pub id: Option<Rc<str>>,
    /// The id by which a back end knows the chat.
    pub session_id: Option<Rc<str>>,
    pub title: Option<Rc<str>>,
    pub metadata: Record,
    pub prompt: Option<Rc<str>>,
    pub turns: Turns,
    /// A plain list of messages says here whether any message has an id of its own. An app's export has `None`.
    pub list_has_ids: Option<bool>,
    /// The turn that ends the active branch, if the source says.
    pub head: Option<Rc<str>>,
    /// For messages that have no time of their own, nor any before them.
    pub time: Option<f64>,
    /// A loss that belongs to no turn.
    pub lost: Option<String>,
}

/// Messages with their parents, each after its parent.
pub struct Flattened {
    pub parts: Vec<(Option<Rc<str>>, Part)>,
    pub head: Option<Rc<str>>,
    pub lost: Vec<String>,
}

impl Foreign {
    /// Turns without messages are passed over. One in a cycle starts a branch of its own.
    pub fn flatten(mut self, now: f64) -> Flattened {
        let guessed = self.turns.place_strays();
        self.head.take_if(|head| guessed.contains(head));
        if let Some(prompt) = &self.prompt {
            self.turns.put_first(prompt);
        }
        let count = self.turns.list.len();
        let (mut children, mut roots) = (vec![Vec::new(); count], Vec::new());
        for (at, turn) in self.turns.list.iter().enumerate() {
            let parent = self
                .turns
                .parent_of(turn)
                .and_then(|parent| children.get_mut(parent));
            parent.unwrap_or(&mut roots).push(at);
        }
        let time_of = |at: &usize| {
            self.turns
                .list
                .get(*at)
                .and_then(|turn| turn.time)
                .unwrap_or(0.0)
        };
        for siblings in children.iter_mut().chain([&mut roots]) {
            sort_by(siblings, |a, b| time_of(a).total_cmp(&time_of(b)));
        }
        for turn in &mut self.turns.list {
            if turn.role == Role::User && turn.is_empty() && turn.lost.is_empty() {
                turn.lose("a question has no text in the file".to_owned());
            }
        }
        let start = self.time.unwrap_or(now).round();
        let starts = roots.into_iter().chain(0..count).rev();
        let mut stack: Vec<(usize, Option<Rc<str>>, f64)> =
            starts.map(|at| (at, None, start)).collect();
        let mut list = std::mem::take(&mut self.turns.list);
        let of_turns = list
            .iter_mut()
            .flat_map(|turn| std::mem::take(&mut turn.lost));
        let lost = of_turns.chain(self.lost).collect();
        let mut turns: Vec<Option<ForeignTurn>> = list.into_iter().map(Some).collect();
        let (mut parts, mut head, mut newest) = (Vec::new(), None, (f64::MIN, None));
        while let Some((at, mut parent, mut time)) = stack.pop() {
            let Some(turn) = turns.get_mut(at).and_then(Option::take) else {
                continue;
            };
            let own_id = match self.turns.position(&turn.id) == Some(at) {
                true => turn.id.clone(),
                false => format!("{}~{at}", turn.id).into(),
            };
            let is_head = self.head.as_ref() == Some(&turn.id);
            let own = turn.into_parts();
            let count = own.len();
            for (place, mut part) in (1..).zip(own) {
                let message = &mut part.message;
                message.id = match place == count {
                    true => own_id.clone(),
                    false => self.turns.unused_id(format!("{own_id}-{place}")),
                };
                if !message.created_at.is_nan() {
                    time = message.created_at;
                }
                message.created_at = time;
                parts.push((parent.replace(message.id.clone()), part));
            }
            let below = children.get(at).map(Vec::as_slice).unwrap_or_default();
            if is_head {
                head.clone_from(&parent);
            }
            if below.is_empty() && parent.is_some() && time >= newest.0 {
                newest = (time, parent.clone());
            }
            stack.extend(
                below
                    .iter()
                    .rev()
                    .map(|child| (*child, parent.clone(), time)),
            );
        }
        let last = parts.last().map(|(_, part)| part.message.id.clone());
        Flattened {
            parts,
            head: head.or(newest.1).or(last),
            lost,
        }
    }
}
