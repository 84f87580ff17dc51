//! Joins fragments of tool calls. No server's index, id or name can be relied on alone, so the
//! arguments have the last word: a call goes on until its JSON object closes.

use std::rc::Rc;

use crate::{
    base::{
        error::{Kind, Result},
        ports::Runtime,
        random_short_id,
        value::{Fragments, Record, Value, json, trim},
    },
    model::check_call_count,
};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Source {
    /// A server's chunks, in which ids and names come whole but for rare cases.
    #[default]
    Wire,
    /// An app's own events, in which they may come in pieces as arguments do.
    Events,
}

/// Blank strings stand for what is missing.
#[derive(Clone, Debug, Default)]
pub struct CallDelta {
    pub index: Option<i64>,
    pub id: Rc<str>,
    pub name: Rc<str>,
    pub arguments: Rc<str>,
    /// Signatures and the like, which must go back with the call.
    extras: Record,
    function_extras: Record,
}

#[derive(Default)]
pub struct Call {
    index: Option<i64>,
    pub id: String,
    pub name: String,
    pub arguments: Fragments,
    nesting: Nesting,
    extras: Record,
    function_extras: Record,
    /// The call before it at its index, if nothing told them apart at first. It may be a mere repeat.
    twin: Option<usize>,
}

/// A call at the end of its reply.
#[derive(Clone, Debug)]
pub struct AssembledCall {
    pub id: Rc<str>,
    pub name: Rc<str>,
    pub arguments: Rc<str>,
    /// Why it cannot be run. The arguments are never repaired.
    pub fault: Option<String>,
    extras: Record,
    function_extras: Record,
}

#[derive(Default)]
pub struct Calls {
    source: Source,
    /// The tools on offer, which tell a whole name from a piece of one.
    tool_names: Vec<Rc<str>>,
    calls: Vec<Call>,
}

/// Follows just enough of JSON to tell when an object has closed.
#[derive(Default)]
struct Nesting {
    depth: usize,
    started: bool,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    fn scan(&mut self, text: &str) {
        for byte in text.bytes() {
            self.started |= !byte.is_ascii_whitespace();
            match (std::mem::take(&mut self.escaped), self.in_string, byte) {
                (true, ..) => {}
                (_, true, b'\\') => self.escaped = true,
                (_, _, b'"') => self.in_string = !self.in_string,
                (_, false, b'{' | b'[') => self.depth += 1,
                (_, false, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
    }

    fn is_closed(&self) -> bool {
        self.started && self.depth == 0 && !self.in_string
    }
}

impl CallDelta {
    /// From an entry of `tool_calls`, or an event with the same fields side by side.
    pub fn read(mut call: Record) -> Self {
        let nested = call.take("function");
        let mut function = nested.as_record().cloned().unwrap_or_default();
        let mut either = |key| {
            Some(function.take(key))
                .filter(|v| !v.is_nullish())
                .unwrap_or(call.take(key))
        };
        let (name, arguments) = (either("name"), either("arguments"));
        let index = call.take("index");
        let id = match call.take("id") {
            number @ Value::Number(_) => Some(json::stringify(&number).into()),
            id => id.text(),
        };
        call.take("type");
        Self {
            index: index
                .number()
                .map(|n| n as i64)
                .or_else(|| index.as_str()?.parse().ok()),
            id: id.unwrap_or_default(),
            name: name.text().unwrap_or_default(),
            arguments: match arguments {
                Value::String(text) => text,
                Value::Undefined | Value::Null => "".into(),
                parsed => json::stringify(&parsed).into(),
            },
            extras: call,
            function_extras: function,
        }
    }

    fn opens_object(&self) -> bool {
        trim(&self.arguments).starts_with('{')
    }

    /// Whether its arguments could only be the middle of some call's.
    fn is_continuation(&self) -> bool {
        match trim(&self.arguments) {
            "" => !self.arguments.is_empty() && self.name.is_empty(),
            _ => !self.opens_object(),
        }
    }
}

fn differs(new: &str, old: &str) -> bool {
    !new.is_empty() && !old.is_empty() && new != old
}

impl Calls {
    pub fn new(source: Source, tool_names: Vec<Rc<str>>) -> Self {
        Self {
            source,
            tool_names,
            calls: Vec::new(),
        }
    }

    pub fn so_far(&self) -> &[Call] {
        &self.calls
    }

    /// Gives the position of the call that it belongs to.
    pub fn add(&mut self, delta: &CallDelta) -> Result<usize> {
        match self.candidate(delta) {
            Some((at, call)) if !self.starts_another(call, delta) => Ok(self.extend(at, delta)),
            Some((at, call)) => {
                let may_be_noise = delta.name.is_empty() && !call.nesting.started;
                let is_twin = may_be_noise
                    || !(differs(&delta.id, &call.id) || differs(&delta.name, &call.name));
                self.open(delta, is_twin.then_some(at))
            }
            None => self.open(delta, None),
        }
    }

    /// For an entry of a complete message, which is a call of its own whatever it says.
    pub fn add_whole(&mut self, delta: &CallDelta) -> Result<usize> {
        self.open(delta, None)
    }

    fn candidate(&self, delta: &CallDelta) -> Option<(usize, &Call)> {
        let latest = |fits: &dyn Fn(&Call) -> bool| {
            self.calls.iter().enumerate().rfind(|(_, call)| fits(call))
        };
        // A twin that another call has followed was only a repeat, and waits for no index.
        let is_last = |call: &Call| {
            self.calls
                .last()
                .is_some_and(|last| std::ptr::eq(call, last))
        };
        let at_index = |call: &Call| match (delta.index, call.index) {
            (None, _) => true,
            (_, None) => call.twin.is_none() || is_last(call),
            (new, old) => new == old,
        };
        let has_id = |call: &Call| !delta.id.is_empty() && call.id == *delta.id;
        let last = latest(&at_index);
        // An id that comes late may also be one that an earlier call has.
        last.filter(|(_, call)| call.id.is_empty())
            .or_else(|| latest(&|call| at_index(call) && has_id(call)))
            .or(last)
            // Some servers count the index up with every fragment.
            .or_else(|| {
                latest(&|call| {
                    let is_open = call.nesting.started && !call.nesting.is_closed();
                    is_open && delta.is_continuation() && !differs(&delta.name, &call.name)
                })
            })
    }

    fn starts_another(&self, call: &Call, delta: &CallDelta) -> bool {
        let (other_id, other_name) = (
            differs(&delta.id, &call.id),
            differs(&delta.name, &call.name),
        );
        let named_again = !delta.name.is_empty() && !call.name.is_empty();
        if call.nesting.is_closed() {
            return other_id || named_again || delta.opens_object();
        }
        if call.nesting.started {
            return other_id && named_again && !delta.is_continuation();
        }
        // It has no arguments so far: a tool without parameters, or a name in pieces.
        let is_wire = self.source == Source::Wire;
        if !named_again {
            // The next call's name may follow its id. If none does, the two are folded together.
            return is_wire && other_id && !call.name.is_empty() && delta.arguments.is_empty();
        }
        let is_offered = self.tool_names.iter().any(|name| **name == call.name);
        let joined = format!("{}{}", call.name, delta.name);
        let may_join = self.tool_names.iter().any(|name| name.starts_with(&joined));
        // A piece of a name comes without the id that the first piece had, or repeats the start.
        let may_be_piece = match delta.id.is_empty() {
            true => !call.id.is_empty(),
            false => delta.name.starts_with(&call.name),
        };
        let is_whole = is_offered || call.twin.is_some();
        let ids_tell = is_wire && (other_id || (other_name && !may_be_piece));
        !may_join && (ids_tell || (is_whole && (other_id || other_name)))
    }

    fn open(&mut self, delta: &CallDelta, twin: Option<usize>) -> Result<usize> {
        check_call_count(self.calls.len() + 1)?;
        self.calls.push(Call {
            twin,
            ..Call::default()
        });
        Ok(self.extend(self.calls.len() - 1, delta))
    }

    fn extend(&mut self, at: usize, delta: &CallDelta) -> usize {
        let Some(call) = self.calls.get_mut(at) else {
            return at;
        };
        // Once arguments flow, another id is only noise: some servers make one up per chunk.
        let ids_join =
            self.source == Source::Events || (!call.nesting.started && delta.arguments.is_empty());
        if call.id.is_empty() || ids_join {
            join_label(&mut call.id, &delta.id);
        }
        join_label(&mut call.name, &delta.name);
        // An empty repeat may turn into the next call, whose index is another.
        let is_settled = call.twin.is_none() || call.nesting.started;
        call.index = call.index.filter(|_| is_settled).or(delta.index);
        call.nesting.scan(call.arguments.push(&delta.arguments));
        call.extras.fill_from(&delta.extras);
        call.function_extras.fill_from(&delta.function_extras);
        at
    }

    /// Gives each call a distinct id. With `cut`, the model was stopped before it was done.
    pub fn finish(mut self, cut: bool, runtime: &dyn Runtime) -> Vec<AssembledCall> {
        self.drop_repeats();
        let mut finished: Vec<AssembledCall> = Vec::new();
        for mut call in self.calls {
            call.arguments.end();
            let arguments = if call.nesting.started || cut {
                call.arguments.as_str()
            } else {
                "{}"
            };
            let fault = match json::parse(arguments) {
                _ if call.name.is_empty() => Some("it names no tool".to_owned()),
                Ok(Value::Record(_)) => None,
                Ok(_) => Some("its arguments are not a JSON object".to_owned()),
                Err(error) => Some(format!("its arguments are cut off or not JSON ({error})")),
            };
            while call.id.is_empty() || finished.iter().any(|other| *other.id == call.id) {
                call.id = random_short_id(runtime);
            }
            finished.push(AssembledCall {
                id: call.id.into(),
                name: call.name.into(),
                arguments: arguments.into(),
                fault,
                extras: call.extras,
                function_extras: call.function_extras,
            });
        }
        finished
    }

    /// Folds away what only looked like another call when it began.
    fn drop_repeats(&mut self) {
        for at in (0..self.calls.len()).rev() {
            let (earlier, later) = self.calls.split_at_mut(at);
            let Some(call) = later.first_mut() else {
                continue;
            };
            let is_bare = call.name.is_empty() && call.id.is_empty();
            let originals = [call.twin, at.checked_sub(1).filter(|_| is_bare)];
            let is_absorbed = originals.into_iter().flatten().any(|at| {
                earlier
                    .get_mut(at)
                    .is_some_and(|original| original.absorb(call))
            });
            if is_absorbed || (call.name.is_empty() && !call.nesting.started) {
                self.calls.remove(at);
            }
        }
    }
}

impl Call {
    /// Whether `later` only repeats this call, or brings the arguments that it lacked.
    fn absorb(&mut self, later: &mut Call) -> bool {
        // Where calls have no ids, even the same name and arguments may well be a second call.
        let may_be_second = later.nesting.started && later.id.is_empty() && self.id.is_empty();
        let is_another =
            may_be_second || differs(&later.id, &self.id) || differs(&later.name, &self.name);
        if is_another && !later.name.is_empty() {
            return false;
        }
        let parsed = |call: &Call| json::parse(call.arguments.as_str()).ok();
        let is_repeat = parsed(later).is_some_and(|again| Some(again) == parsed(self));
        let is_placeholder = |call: &Call| matches!(trim(call.arguments.as_str()), "" | "{}");
        if is_placeholder(self) && !is_placeholder(later) {
            std::mem::swap(&mut self.arguments, &mut later.arguments);
            std::mem::swap(&mut self.nesting, &mut later.nesting);
        } else if !is_placeholder(later) && !is_repeat {
            return false;
        }
        if self.id.is_empty() {
            self.id = std::mem::take(&mut later.id);
        }
        self.extras.fill_from(&later.extras);
        true
    }
}

/// Adds a piece of an id or name, unless it repeats what is there.
fn join_label(label: &mut String, piece: &str) {
    if piece.starts_with(label.as_str()) {
        label.clear();
    }
    *label += piece;
}

impl AssembledCall {
    pub fn check(&self) -> Result<()> {
        let Some(fault) = &self.fault else {
            return Ok(());
        };
        Err(Kind::InvalidToolCall.error(format!(
            "the model's call to \"{}\" cannot be run: {fault}. If it ran out of tokens, allow it more",
            self.name
        )))
    }

    pub fn without_extras(&self) -> Record {
        Self {
            extras: Record::new(),
            function_extras: Record::new(),
            ..self.clone()
        }
        .to_record()
    }

    pub fn to_record(&self) -> Record {
        let function = Record::new()
            .with("name", self.name.clone())
            .with("arguments", self.arguments.clone());
        Record::new()
            .with("id", self.id.clone())
            .with("type", "function")
            .with("function", function.overlay(self.function_extras.clone()))
            .overlay(self.extras.clone())
    }
}
