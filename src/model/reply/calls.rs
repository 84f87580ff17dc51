//! Joins fragments of tool calls. No server's index, id or name can be relied on alone, so the
//! arguments have the last word: a call goes on until its JSON object closes.

use std::rc::Rc;

use crate::{
    base::{
        Nesting,
        error::Result,
        ports::Runtime,
        random_short_id,
        value::{Fragments, Record, json, trim},
    },
    model::{Call, check_call_count},
};

/// How ids and names arrive.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Labels {
    /// As in a server's chunks, but for rare cases.
    #[default]
    Whole,
    /// As arguments do. An app's own events may have them so.
    InPieces,
}

#[derive(Clone, Debug, Default)]
pub struct CallDelta {
    pub index: Option<i64>,
    pub call: Call,
    /// An entry of a complete message, which is a call of its own whatever it says.
    pub is_whole: bool,
}

#[derive(Clone, Default)]
pub struct PartialCall {
    index: Option<i64>,
    pub id: String,
    pub name: String,
    pub arguments: Fragments,
    /// The arguments that replace the streamed ones once the reply has ended.
    settled: Option<Rc<str>>,
    progress: Progress,
    extras: Record,
    /// The call before it at its index, if nothing told them apart at first. It may be a mere repeat.
    twin: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Calls {
    labels: Labels,
    /// The tools on offer, which tell a whole name from a piece of one.
    tool_names: Vec<Rc<str>>,
    calls: Vec<PartialCall>,
}

/// Tells whether a call's arguments have begun, and whether their object has closed.
#[derive(Clone, Default)]
struct Progress {
    started: bool,
    nesting: Nesting,
}

impl Progress {
    fn scan(&mut self, text: &str) {
        for byte in text.bytes() {
            self.started |= !byte.is_ascii_whitespace();
            self.nesting.scan(byte);
        }
    }

    fn is_closed(&self) -> bool {
        self.started && self.nesting.is_at_top()
    }
}

impl CallDelta {
    /// From an entry of `tool_calls`, or an event with the same fields side by side.
    pub fn read(mut call: Record) -> Self {
        let index = call.take("index");
        let index = index
            .number()
            .map(|n| n as i64)
            .or_else(|| index.as_str()?.parse().ok());
        Self {
            index,
            call: Call::read(&call.into()),
            is_whole: false,
        }
    }

    pub fn whole(call: Call) -> Self {
        Self {
            index: None,
            call,
            is_whole: true,
        }
    }

    fn opens_object(&self) -> bool {
        trim(&self.call.arguments).starts_with('{')
    }

    /// Whether its arguments could only be the middle of some call's.
    fn is_continuation(&self) -> bool {
        match trim(&self.call.arguments) {
            "" => !self.call.arguments.is_empty() && self.call.name.is_empty(),
            _ => !self.opens_object(),
        }
    }
}

fn differs(new: &str, old: &str) -> bool {
    !new.is_empty() && !old.is_empty() && new != old
}

impl Calls {
    pub fn new(labels: Labels, tool_names: Vec<Rc<str>>) -> Self {
        Self {
            labels,
            tool_names,
            calls: Vec::new(),
        }
    }

    pub fn so_far(&self) -> &[PartialCall] {
        &self.calls
    }

    pub fn fresh(&self) -> Self {
        Self::new(self.labels, self.tool_names.clone())
    }

    /// Leaves in `delta` the position of its call, and the whole characters that it added.
    pub fn add(&mut self, delta: &mut CallDelta) -> Result<()> {
        let at = self.place(delta)?;
        let added = self.extend(at, delta);
        if *added != *delta.call.arguments {
            delta.call.arguments = added.into();
        }
        delta.index = Some(at as i64);
        Ok(())
    }

    pub fn settle(&mut self, id: &str, arguments: Rc<str>) {
        if let Some(call) = self.calls.iter_mut().rfind(|call| call.id == id) {
            call.settled = Some(arguments);
        }
    }

    fn place(&mut self, delta: &CallDelta) -> Result<usize> {
        match self.candidate(delta).filter(|_| !delta.is_whole) {
            Some((at, call)) if !self.starts_another(call, delta) => Ok(at),
            Some((at, call)) => {
                let may_be_noise = delta.call.name.is_empty() && !call.progress.started;
                let is_twin = may_be_noise
                    || !(differs(&delta.call.id, &call.id)
                        || differs(&delta.call.name, &call.name));
                self.open(is_twin.then_some(at))
            }
            None => self.open(None),
        }
    }

    fn candidate(&self, delta: &CallDelta) -> Option<(usize, &PartialCall)> {
        let latest = |fits: &dyn Fn(&PartialCall) -> bool| {
            self.calls.iter().enumerate().rfind(|(_, call)| fits(call))
        };
        // A twin that another call has followed was only a repeat, and waits for no index.
        let is_last = |call: &PartialCall| {
            self.calls
                .last()
                .is_some_and(|last| std::ptr::eq(call, last))
        };
        let at_index = |call: &PartialCall| match (delta.index, call.index) {
            (None, _) => true,
            (_, None) => call.twin.is_none() || is_last(call),
            (new, old) => new == old,
        };
        let has_id = |call: &PartialCall| !delta.call.id.is_empty() && call.id == *delta.call.id;
        let last = latest(&at_index);
        // An id that comes late may also be one that an earlier call has.
        last.filter(|(_, call)| call.id.is_empty())
            .or_else(|| latest(&|call| at_index(call) && has_id(call)))
            .or(last)
            // Some servers count the index up with every fragment.
            .or_else(|| {
                latest(&|call| {
                    let is_open = call.progress.started && !call.progress.is_closed();
                    is_open && delta.is_continuation() && !differs(&delta.call.name, &call.name)
                })
            })
    }

    fn starts_another(&self, call: &PartialCall, delta: &CallDelta) -> bool {
        let (other_id, other_name) = (
            differs(&delta.call.id, &call.id),
            differs(&delta.call.name, &call.name),
        );
        let named_again = !delta.call.name.is_empty() && !call.name.is_empty();
        if call.progress.is_closed() {
            return other_id || named_again || delta.opens_object();
        }
        if call.progress.started {
            return other_id && named_again && !delta.is_continuation();
        }
        // It has no arguments so far: a tool without parameters, or a name in pieces.
        let is_wire = self.labels == Labels::Whole;
        if !named_again {
            // The next call's name may follow its id. If none does, the two are folded together.
            return is_wire && other_id && !call.name.is_empty() && delta.call.arguments.is_empty();
        }
        let is_offered = self.tool_names.iter().any(|name| **name == call.name);
        let joined = format!("{}{}", call.name, delta.call.name);
        let may_join = self.tool_names.iter().any(|name| name.starts_with(&joined));
        // A piece of a name comes without the id that the first piece had, or repeats the start.
        let may_be_piece = match delta.call.id.is_empty() {
            true => !call.id.is_empty(),
            false => delta.call.name.starts_with(&call.name),
        };
        let is_whole = is_offered || call.twin.is_some();
        let ids_tell = is_wire && (other_id || (other_name && !may_be_piece));
        !may_join && (ids_tell || (is_whole && (other_id || other_name)))
    }

    fn open(&mut self, twin: Option<usize>) -> Result<usize> {
        check_call_count(self.calls.len() + 1)?;
        self.calls.push(PartialCall {
            twin,
            ..PartialCall::default()
        });
        Ok(self.calls.len() - 1)
    }

    fn extend(&mut self, at: usize, delta: &CallDelta) -> &str {
        let Some(call) = self.calls.get_mut(at) else {
            return "";
        };
        // Once arguments flow, another id is only noise: some servers make one up per chunk.
        let ids_join = self.labels == Labels::InPieces
            || (!call.progress.started && delta.call.arguments.is_empty());
        if call.id.is_empty() || ids_join {
            join_label(&mut call.id, &delta.call.id);
        }
        join_label(&mut call.name, &delta.call.name);
        // An empty repeat may turn into the next call, whose index is another.
        let is_settled = call.twin.is_none() || call.progress.started;
        call.index = call.index.filter(|_| is_settled).or(delta.index);
        call.extras.fill_from(&delta.call.extras);
        let added = call.arguments.push(&delta.call.arguments);
        call.progress.scan(added);
        added
    }

    /// Gives each call a distinct id. With `is_cut`, the model was stopped before it was done.
    pub fn finish(&self, is_cut: bool, runtime: &dyn Runtime) -> Vec<Call> {
        let (mut all, mut finished) = (self.clone(), Vec::<Call>::new());
        all.drop_repeats();
        for mut partial in all.calls {
            partial.arguments.end();
            let mut call = partial.to_call();
            if !partial.progress.started && !is_cut {
                call.arguments = "{}".into();
            }
            call.arguments = partial.settled.unwrap_or(call.arguments);
            while call.id.is_empty() || finished.iter().any(|other| other.id == call.id) {
                call.id = random_short_id(runtime).into();
            }
            finished.push(call);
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
            if is_absorbed || (call.name.is_empty() && !call.progress.started) {
                self.calls.remove(at);
            }
        }
    }
}

impl PartialCall {
    pub fn to_call(&self) -> Call {
        Call {
            extras: self.extras.clone(),
            ..Call::new(&self.id, &self.name, self.arguments.as_str().into())
        }
    }

    /// Whether `later` only repeats this call, or brings the arguments that it lacked.
    fn absorb(&mut self, later: &mut PartialCall) -> bool {
        // Where calls have no ids, even the same name and arguments may well be a second call.
        let may_be_second = later.progress.started && later.id.is_empty() && self.id.is_empty();
        let is_another =
            may_be_second || differs(&later.id, &self.id) || differs(&later.name, &self.name);
        if is_another && !later.name.is_empty() {
            return false;
        }
        let parsed = |call: &PartialCall| json::parse(call.arguments.as_str()).ok();
        let is_repeat = parsed(later).is_some_and(|again| Some(again) == parsed(self));
        let is_placeholder =
            |call: &PartialCall| matches!(trim(call.arguments.as_str()), "" | "{}");
        if is_placeholder(self) && !is_placeholder(later) {
            std::mem::swap(&mut self.arguments, &mut later.arguments);
            std::mem::swap(&mut self.progress, &mut later.progress);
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
