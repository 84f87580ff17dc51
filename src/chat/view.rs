//! Keeps a copy on the branch that it showed when other copies' rows are joined to it.
//!
//! The last row that moves the head decides the active branch. Where a join would leave that elsewhere, it adds
//! a `head` row that belongs to this copy alone, and that no other copy is given.

use std::{collections::HashMap, iter::successors, rc::Rc};

use super::{RowSet, RowType, SetRow};
use crate::base::value::Record;

/// What signs those rows. No copy has this name.
const SIGNATURE: &str = "view";

/// The field of a `head` row that names the last message of a branch on which another device has gone on.
pub(super) const OTHER_BRANCH: &str = "other";

/// What a copy showed before a join.
#[derive(Default)]
pub struct View {
    /// The last message of its branch. Without one, the chat was cleared or has no message.
    head: Option<Rc<str>>,
    is_cleared: bool,
    other: Option<Rc<str>>,
    /// The ids of its messages, each with its place.
    known: HashMap<Rc<str>, usize>,
}

struct Node {
    id: Rc<str>,
    parent: Option<usize>,
    depth: usize,
    is_gap: bool,
}

/// The shape of the tree, without its texts. A parent comes before its children.
#[derive(Default)]
struct Shape {
    nodes: Vec<Node>,
    by_id: HashMap<Rc<str>, usize>,
    head: Option<usize>,
    /// The last row that moved the head was a fresh start, or the checkpoint of a reply.
    is_cleared: bool,
    has_draft: bool,
    /// Where each copy that has written rows left the head.
    ends: HashMap<Rc<str>, Option<usize>>,
    other: Option<Rc<str>>,
}

impl SetRow {
    pub fn is_of_view(&self) -> bool {
        *self.clock.by == *SIGNATURE
    }
}

impl Shape {
    fn of(rows: &RowSet) -> Self {
        let mut shape = Self::default();
        for row in &rows.rows {
            if !matches!(
                row.kind,
                Some(RowType::Message | RowType::Gap | RowType::Head | RowType::Draft)
            ) {
                continue;
            }
            let link = row.linked().filter(|id| !id.is_empty());
            shape.head = link.and_then(|id| shape.by_id.get(id).copied().or(shape.head));
            shape.has_draft = row.is(RowType::Draft);
            shape.is_cleared = row.is(RowType::Head) && link.is_none();
            if row.is(RowType::Head) {
                shape.other = row.to_record().get(OTHER_BRANCH).text();
            }
            if let Some(id) = row.id.clone().filter(|_| row.is_node()) {
                shape.head = Some(shape.add(id, row.is(RowType::Gap)));
            }
            // An import is signed by no copy, and says nothing of where any device is.
            if !row.clock.by.is_empty() && !row.is_of_view() {
                shape.ends.insert(row.clock.by.clone(), shape.head);
            }
        }
        shape
    }

    /// Puts a message after the head unless it is there already, and gives its place.
    fn add(&mut self, id: Rc<str>, is_gap: bool) -> usize {
        let (parent, depth) = (self.head, self.depth(self.head) + usize::from(!is_gap));
        let at = *self.by_id.entry(id.clone()).or_insert(self.nodes.len());
        if at == self.nodes.len() {
            self.nodes.push(Node {
                id,
                parent,
                depth,
                is_gap,
            });
        }
        at
    }

    fn node(&self, at: Option<usize>) -> Option<&Node> {
        self.nodes.get(at?)
    }

    fn depth(&self, at: Option<usize>) -> usize {
        self.node(at).map_or(0, |node| node.depth)
    }

    fn path_up(&self, from: Option<usize>) -> impl Iterator<Item = usize> {
        successors(from, |at| self.nodes.get(*at)?.parent)
    }

    /// Whether `at` is `top` or comes after it. Everything comes after `None`.
    fn is_below(&self, at: Option<usize>, top: Option<usize>) -> bool {
        top.is_none_or(|top| self.path_up(at).find(|at| *at <= top) == Some(top))
    }

    /// The message that a reader shows last if the head is `at`: the newest at or below it that was not erased.
    fn rested(&self, at: Option<usize>) -> Option<usize> {
        let top = self
            .path_up(at)
            .find(|at| self.node(Some(*at)).is_some_and(|node| !node.is_gap));
        let (mut newest, mut is_below) = (top, vec![false; self.nodes.len()]);
        for (at, node) in self.nodes.iter().enumerate() {
            let has_top_above = node
                .parent
                .is_some_and(|parent| is_below.get(parent) == Some(&true));
            if let Some(slot) = is_below
                .get_mut(at)
                .filter(|_| top.is_none_or(|top| top == at) || has_top_above)
            {
                *slot = true;
                newest = Some(at).filter(|_| !node.is_gap).or(newest);
            }
        }
        newest
    }

    fn shown(&self) -> Option<usize> {
        match self.is_cleared || self.has_draft {
            true => self.head,
            false => self.rested(self.head),
        }
    }

    fn id(&self, at: Option<usize>) -> Option<Rc<str>> {
        Some(self.node(at)?.id.clone())
    }

    /// The longest of the branches through `top` that copies are on. Of two that are as long, the newer wins.
    fn longest_below(&self, top: Option<usize>) -> Option<usize> {
        let ends = self
            .ends
            .values()
            .filter(|end| end.is_some() && self.is_below(**end, top));
        let ends = ends.map(|end| self.rested(*end));
        ends.max_by_key(|end| (self.depth(*end), *end)).flatten()
    }
}

impl View {
    /// The rows must be in order.
    pub fn of(rows: &RowSet) -> Self {
        let shape = Shape::of(rows);
        Self {
            head: shape.id(shape.shown()),
            is_cleared: shape.is_cleared,
            other: shape.other,
            known: shape.by_id,
        }
    }

    /// Adds a row to the joined `rows` if they would otherwise show another branch, or not name the other device's.
    pub fn keep_in(self, rows: &mut RowSet) {
        let shape = Shape::of(rows);
        let (old, shown) = (
            self.head.and_then(|id| shape.by_id.get(&id).copied()),
            shape.shown(),
        );
        let is_cleared =
            self.is_cleared || (self.known.is_empty() && shape.is_cleared && shape.ends.len() < 2);
        let head = match shape.longest_below(old) {
            _ if is_cleared => None,
            Some(longest)
                if shape.has_draft
                    && shape.is_below(Some(longest), shown)
                    && shape.is_below(shown, old) =>
            {
                shown
            }
            Some(longest) => Some(longest),
            None if shape.is_below(shown, old) && !shape.is_cleared => shown,
            None => shape.rested(old),
        };
        let is_off_branch = |at: &usize| {
            shape.node(Some(*at)).is_some_and(|node| !node.is_gap)
                && !shape.is_below(head, Some(*at))
        };
        let ends = shape.ends.values().flatten().copied();
        let new_ends = ends.filter(|end| {
            shape
                .id(Some(*end))
                .is_some_and(|id| !self.known.contains_key(&id))
        });
        let earlier = self.other.and_then(|id| shape.by_id.get(&id).copied());
        let other = new_ends
            .filter(is_off_branch)
            .max()
            .or(earlier.filter(is_off_branch));
        let other = shape.id(other.and_then(|other| shape.rested(Some(other))));
        if let Some(last) = rows
            .rows
            .last()
            .filter(|_| head != shown || other != shape.other)
        {
            let row = Record::new()
                .with("type", "head")
                .with("id", shape.id(head));
            let clock = last.clock.next(0.0, SIGNATURE.into());
            rows.rows
                .push(SetRow::new(clock, row.with_some(OTHER_BRANCH, other)));
        }
    }
}
