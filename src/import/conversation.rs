//! A conversation from elsewhere, as a tree of turns, and how it becomes a list of our messages.

use std::{collections::BTreeMap, rc::Rc};

use super::turn::{ForeignTurn, Part};
use crate::{
    base::{
        ports::Runtime,
        sort_by,
        value::{Value, json},
    },
    chat::{Role, one_line},
};

/// Earlier than this, a number is taken for seconds: as milliseconds it would be before 1974.
const FIRST_MILLISECONDS: f64 = 1e11;

pub struct Foreign {
    /// The start of its chat's name.
    pub source: &'static str,
    /// The source's own id for it. Without one, it goes by its content.
    pub id: Option<Rc<str>>,
    pub title: Option<Rc<str>>,
    pub turns: Vec<ForeignTurn>,
    /// The turn that ends the active branch, if the source says.
    pub head: Option<Rc<str>>,
    /// For messages that have no time of their own, nor any before them.
    pub time: Option<f64>,
}

/// Messages with their parents, each after its parent.
pub struct Flattened {
    pub parts: Vec<(Option<Rc<str>>, Part)>,
    pub head: Option<Rc<str>>,
    pub lost: Vec<String>,
}

/// Reads the times of an export.
#[derive(Clone, Copy)]
pub struct Times<'a>(pub &'a dyn Runtime);

impl Times<'_> {
    /// From an ISO date, or from epoch seconds or milliseconds as a number or as text.
    pub fn read(self, time: &Value) -> Option<f64> {
        let text = time.as_str().map(str::trim);
        match time.number().or_else(|| text?.parse().ok()) {
            Some(time) if !time.is_finite() || time <= 0.0 => None,
            Some(time) if time < FIRST_MILLISECONDS => Some(time * 1000.0),
            Some(time) => Some(time),
            None => self.0.parse_date(text.filter(|text| !is_ambiguous(text))?),
        }
    }

    /// A turn, which notes a time that is given and cannot be read.
    pub fn turn(
        self,
        id: Rc<str>,
        parent: Option<Rc<str>>,
        role: Role,
        time: &Value,
    ) -> ForeignTurn {
        let mut turn = ForeignTurn::new(id, parent, role, self.read(time));
        if let (None, Some(text)) = (turn.time, time.text()) {
            turn.lose(format!(
                "the time {} is not an ISO date or an epoch time",
                one_line(&text, 40)
            ));
        }
        turn
    }
}

/// As in 01/02/2024, whose month depends on who wrote it.
fn is_ambiguous(date: &str) -> bool {
    let rest = date.trim_start_matches(|c: char| c.is_ascii_digit());
    date.len() - rest.len() != 4 && rest.starts_with(['/', '.', '-', ','])
}

pub fn role_of(role: &Value) -> Result<Role, String> {
    Role::named(role).ok_or_else(|| {
        format!(
            "its role is unknown: {}",
            one_line(&json::stringify(role), 40)
        )
    })
}

/// The first of these fields that is given.
pub fn either<'a>(item: &'a Value, keys: &[&str]) -> &'a Value {
    let mut values = keys.iter().map(|key| item.field(key));
    values
        .find(|value| !value.is_blank())
        .unwrap_or(&Value::Undefined)
}

/// Empty if it is not text.
pub fn text_in<'a>(item: &'a Value, key: &str) -> &'a str {
    item.field(key).as_str().unwrap_or_default()
}

/// An id may be a number.
pub fn id_of(id: &Value) -> Option<Rc<str>> {
    id.text().or_else(|| Some(id.count()?.to_string().into()))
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
    fn positions(&self) -> BTreeMap<Rc<str>, usize> {
        let turns = self.turns.iter().enumerate();
        turns.map(|(at, turn)| (turn.id.clone(), at)).collect()
    }

    /// Puts a system prompt before every branch.
    pub fn with_prompt(mut self, prompt: &Value) -> Self {
        let mut root = ForeignTurn::new("system-prompt".into(), None, Role::System, None);
        root.text(prompt.as_str().unwrap_or_default());
        let known = self.positions();
        for turn in &mut self.turns {
            if turn
                .parent
                .as_ref()
                .is_none_or(|parent| !known.contains_key(parent))
            {
                turn.parent = Some(root.id.clone());
            }
        }
        self.turns.push(root);
        self
    }

    /// Turns without messages are passed over. One whose parent is missing starts a branch of its own,
    /// and so does one in a cycle.
    pub fn flatten(mut self, now: f64) -> Flattened {
        let positions = self.positions();
        let (mut children, mut roots) = (vec![Vec::new(); self.turns.len()], Vec::new());
        for (at, turn) in self.turns.iter().enumerate() {
            let parent = turn
                .parent
                .as_ref()
                .and_then(|parent| children.get_mut(*positions.get(parent)?));
            parent.unwrap_or(&mut roots).push(at);
        }
        let time_of = |at: &usize| {
            self.turns
                .get(*at)
                .and_then(|turn| turn.time)
                .unwrap_or(0.0)
        };
        for siblings in children.iter_mut().chain([&mut roots]) {
            sort_by(siblings, |a, b| time_of(a).total_cmp(&time_of(b)));
        }
        for turn in &mut self.turns {
            if turn.role == Role::User && turn.is_empty() && turn.lost.is_empty() {
                turn.lose("a question has no text in the file".to_owned());
            }
        }
        let start = self.time.unwrap_or(now).round();
        let starts = roots.into_iter().chain(0..self.turns.len()).rev();
        let mut stack: Vec<(usize, Option<Rc<str>>, f64)> =
            starts.map(|at| (at, None, start)).collect();
        let lost = self
            .turns
            .iter_mut()
            .flat_map(|turn| std::mem::take(&mut turn.lost))
            .collect();
        let mut turns: Vec<Option<ForeignTurn>> = self.turns.into_iter().map(Some).collect();
        let (mut parts, mut head, mut newest) = (Vec::new(), None, (f64::MIN, None));
        while let Some((at, mut parent, mut time)) = stack.pop() {
            let Some(turn) = turns.get_mut(at).and_then(Option::take) else {
                continue;
            };
            // Of two turns with one id, the later keeps it.
            let own_id = match positions.get(&turn.id) == Some(&at) {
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
                    false => format!("{own_id}-{place}").into(),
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
