//! A conversation from elsewhere, as a tree of our messages.

use std::{collections::BTreeMap, rc::Rc};

use crate::{
    base::value::{Value, json},
    library::one_line,
    service::chat::{Message, Role},
};

/// Earlier than this, a number is taken for seconds: as milliseconds it would be before 1974.
const FIRST_MILLISECONDS: f64 = 1e11;

/// One node of the source's tree. It may give us no message, or several in a row.
pub struct Node {
    pub id: Rc<str>,
    pub parent: Option<Rc<str>>,
    pub messages: Vec<Message>,
}

pub struct Foreign {
    /// `chatgpt`, `claude` or `messages`.
    pub source: &'static str,
    /// The source's own id for it. Without one, it goes by its content.
    pub id: Option<Rc<str>>,
    pub title: Option<Rc<str>>,
    pub nodes: Vec<Node>,
    /// The node that ends the active branch, if the source says.
    pub head: Option<Rc<str>>,
    /// For messages that have no time of their own, nor any before them.
    pub time: f64,
}

/// Messages with their parents, each after its parent, and the head.
pub struct Flattened {
    pub messages: Vec<(Option<Rc<str>>, Message)>,
    pub head: Option<Rc<str>>,
}

/// Its id is set when the tree is flattened, and so is its time if it has none.
pub fn message(role: Role, content: &str, time: Option<f64>) -> Message {
    Message::with_id(
        "".into(),
        role,
        content.into(),
        time.map_or(f64::NAN, f64::round),
    )
}

/// From an epoch time in seconds or in milliseconds.
pub fn milliseconds(time: f64) -> f64 {
    if time < FIRST_MILLISECONDS {
        time * 1000.0
    } else {
        time
    }
}

pub fn unknown_role(role: &Value) -> String {
    format!(
        "its role is unknown: {}",
        one_line(&json::stringify(role), 40)
    )
}

/// The pieces that have any text, as paragraphs.
pub fn paragraphs<'a>(pieces: impl IntoIterator<Item = Option<&'a str>>) -> String {
    pieces
        .into_iter()
        .flatten()
        .filter(|piece| !piece.trim().is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

impl Foreign {
    /// Nodes without messages are passed over. A node whose parent is missing starts a branch of its
    /// own, and so does one in a cycle.
    pub fn flatten(self) -> Flattened {
        let positions: BTreeMap<Rc<str>, usize> = self
            .nodes
            .iter()
            .enumerate()
            .map(|(at, node)| (node.id.clone(), at))
            .collect();
        let (mut children, mut roots) = (vec![Vec::new(); self.nodes.len()], Vec::new());
        for (at, node) in self.nodes.iter().enumerate() {
            let parent = node
                .parent
                .as_ref()
                .and_then(|parent| children.get_mut(*positions.get(parent)?));
            parent.unwrap_or(&mut roots).push(at);
        }
        let time_of = |at: &usize| {
            self.nodes
                .get(*at)
                .and_then(|node| node.messages.first())
                .map_or(0.0, |first| first.created_at.max(0.0))
        };
        for siblings in children.iter_mut().chain([&mut roots]) {
            siblings.sort_by(|a, b| time_of(a).total_cmp(&time_of(b)));
        }
        let starts = roots.into_iter().chain(0..self.nodes.len()).rev();
        let mut stack: Vec<(usize, Option<Rc<str>>, f64)> =
            starts.map(|at| (at, None, self.time)).collect();
        let mut nodes: Vec<Option<Node>> = self.nodes.into_iter().map(Some).collect();
        let (mut messages, mut head, mut newest) = (Vec::new(), None, (f64::MIN, None));
        while let Some((at, mut parent, mut time)) = stack.pop() {
            let Some(node) = nodes.get_mut(at).and_then(Option::take) else {
                continue;
            };
            // Of two nodes with one id, the later keeps it.
            let own_id = if positions.get(&node.id) == Some(&at) {
                node.id.clone()
            } else {
                format!("{}~{at}", node.id).into()
            };
            let count = node.messages.len();
            for (place, mut message) in (1..).zip(node.messages) {
                message.id = if place == count {
                    own_id.clone()
                } else {
                    format!("{own_id}-{place}").into()
                };
                time = if message.created_at.is_nan() {
                    time
                } else {
                    message.created_at
                };
                message.created_at = time;
                messages.push((parent.replace(message.id.clone()), message));
            }
            let below = children.get(at).map(Vec::as_slice).unwrap_or_default();
            if self.head.as_ref() == Some(&node.id) {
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
        let last = messages.last().map(|(_, message)| message.id.clone());
        Flattened {
            messages,
            head: head.or(newest.1).or(last),
        }
    }
}
