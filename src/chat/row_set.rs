//! A service's file as a set of rows in one order, which is what lets two copies be joined.
//!
//! The rows are kept as text, with only the few fields that order and link them. Parsed, two copies of
//! the largest chat would not fit in wasm's memory.

use std::{
    cmp::Ordering,
    collections::{BTreeSet, HashMap},
    ops::Range,
    rc::Rc,
};

use super::{
    Clock, Header, Line, Link, RowType, SERVICE_FORMAT, check_lines, is_attachment_id, key_of,
    lines::check_row,
};
use crate::base::{
    error::Result,
    sort, sort_by,
    value::{Record, Value, json},
};

/// Rows of unknown types are rows like any other.
#[derive(Clone)]
pub struct SetRow {
    pub clock: Clock,
    /// The row as it is in every copy: with its clock, and without the offsets that belong to one file.
    pub text: Rc<str>,
    pub kind: Option<RowType>,
    /// The row's field `id`.
    pub id: Option<Rc<str>>,
    /// The message that it hangs on or is about: its field `parent` or `message`.
    pub target: Option<Rc<str>>,
    /// The bytes that hold it, if it is just as it was read from the file at hand.
    pub place: Option<Range<u64>>,
    /// Whether the row names attachments, or a message that it extends.
    has_references: bool,
}

/// The lines of one or more copies.
#[derive(Clone, Default)]
pub struct RowSet {
    pub headers: Vec<Record>,
    pub rows: Vec<SetRow>,
    /// Lines that are not JSON objects. They are kept, since someone may want to mend them.
    pub damaged: Vec<Vec<u8>>,
    /// Some header came after other rows.
    pub(super) has_late_header: bool,
    /// Some row has no clock of its own, and so depends on the rows before it.
    has_borrowed_clock: bool,
    previous: Clock,
}

impl SetRow {
    pub fn new(clock: Clock, mut row: Record) -> Self {
        row.remove(&["clock", "by", "before", "amended"]);
        Self {
            kind: RowType::named(row.get("type")),
            id: row.get("id").string(),
            target: row
                .get("parent")
                .string()
                .or_else(|| row.get("message").string()),
            has_references: !row.get("attachments").is_nullish()
                || !row.get("extends").is_nullish(),
            text: json::stringify(&clock.stamp(row)).into(),
            clock,
            place: None,
        }
    }

    pub fn to_record(&self) -> Record {
        match json::parse(&self.text) {
            Ok(Value::Record(row)) => row,
            _ => Record::new(),
        }
    }

    /// The same row, as one that is not in the file at hand.
    pub(super) fn unplaced(self) -> Self {
        Self {
            place: None,
            ..self
        }
    }

    pub fn is(&self, kind: RowType) -> bool {
        self.kind == Some(kind)
    }

    /// The id by which all copies know the row. It stays the same when an erasure or a delete changes the text.
    pub fn key(&self) -> u64 {
        let subject = self
            .id
            .as_deref()
            .or(self.target.as_deref())
            .unwrap_or_default();
        key_of(&format!("{} {} {subject}", self.clock.time, self.clock.by))
    }

    /// Whether it holds text of the message with its id.
    pub(super) fn holds_message(&self) -> bool {
        matches!(
            self.kind,
            Some(RowType::Message | RowType::Draft | RowType::Queued)
        )
    }

    /// Whether it gives the message with its id a place in the tree.
    pub(super) fn is_node(&self) -> bool {
        self.is(RowType::Message) || self.is(RowType::Gap)
    }

    /// The message that it hangs on or, for a `head` row, moves to.
    pub(super) fn linked(&self) -> Option<&Rc<str>> {
        match self.kind? {
            RowType::Head => self.id.as_ref(),
            RowType::Message | RowType::Gap | RowType::Draft => self.target.as_ref(),
            _ => None,
        }
    }

    pub(super) fn extends(&self) -> Option<Rc<str>> {
        self.has_references
            .then(|| self.to_record())?
            .get("extends")
            .string()
    }

    pub fn attachments(&self) -> Vec<Rc<str>> {
        let row = if self.has_references {
            self.to_record()
        } else {
            Record::new()
        };
        let ids = row
            .get("attachments")
            .items()
            .iter()
            .filter_map(|file| file.field("id").string());
        ids.filter(|id| is_attachment_id(id)).collect()
    }

    /// Makes a changed row, with the same place in the order.
    pub(super) fn change(&mut self, change: impl FnOnce(&mut Record)) {
        let mut row = self.to_record();
        change(&mut row);
        let changed = Self::new(self.clock.clone(), row);
        if changed.text != self.text {
            *self = changed;
        }
    }

    pub(super) fn order(&self, other: &Self) -> Ordering {
        self.clock
            .cmp(&other.clock)
            .then_with(|| self.text.cmp(&other.text))
    }
}

impl RowSet {
    pub fn add_line(&mut self, line: Line) {
        match line.value {
            Ok(Value::Record(row)) => self.add_at(row, Some(line.place)),
            _ => self.damaged.push(line.text.to_vec()),
        }
    }

    /// Adds a row that was read from somewhere.
    pub fn add(&mut self, row: Record) {
        self.add_at(row, None);
    }

    /// Adds a row that is JSON text. Anything else is passed over.
    pub fn add_text(&mut self, text: &str) {
        if let Ok(Value::Record(row)) = json::parse(text) {
            self.add(row);
        }
    }

    /// Adds a row that was made here, and so has yet to be checked against the limits.
    pub fn add_new(&mut self, row: Record) -> Result<()> {
        self.add(row);
        self.rows.last().map_or(Ok(()), |row| check_row(&row.text))
    }

    fn add_at(&mut self, row: Record, place: Option<Range<u64>>) {
        if row.get("format").as_str() == Some(SERVICE_FORMAT) {
            self.has_late_header |= !self.rows.is_empty();
            self.previous = Clock::default();
            return self.headers.push(row);
        }
        self.has_borrowed_clock |= row.get("clock").count().is_none();
        self.previous = Clock::of(&row, &self.previous);
        self.rows.push(SetRow {
            place,
            ..SetRow::new(self.previous.clone(), row)
        });
    }

    /// The header of the first copy.
    pub fn header(&self) -> Option<Header> {
        self.headers.first().map(Header::read)
    }

    /// The chat's id. Copies that were begun apart agree on the least of theirs.
    pub fn session_id(&self) -> Rc<str> {
        let ids = self
            .headers
            .iter()
            .filter_map(|header| header.get("sessionId").text());
        ids.min().unwrap_or_default()
    }

    pub fn attachments(&self) -> BTreeSet<Rc<str>> {
        self.rows.iter().flat_map(SetRow::attachments).collect()
    }

    /// The keys of its rows and of its messages, which is all that a delete of it covers.
    pub fn keys(&self) -> Vec<u64> {
        let mut keys = Vec::new();
        for row in self.rows.iter().filter(|row| !row.is_of_view()) {
            keys.push(row.key());
            let message = row
                .id
                .as_ref()
                .filter(|_| row.is_node() || row.holds_message());
            keys.extend(message.map(|id| key_of(id)));
        }
        keys
    }

    /// Whether these rows, read from the end of a file, are as they are in the whole set, and leave the rest
    /// of it as it was.
    pub fn stands_alone(&self) -> bool {
        self.headers.is_empty()
            && self.damaged.is_empty()
            && !self.has_borrowed_clock
            && self.erased_ids().is_empty()
    }

    /// When the last message was written.
    pub fn time(&self) -> Option<u64> {
        self.rows
            .iter()
            .rfind(|row| row.is(RowType::Message))
            .map(|row| row.clock.time)
    }

    /// Puts the rows in order, each once. Of two that are the same, the earlier one stays. A row that a
    /// delete has cut from its parent gives way to itself with that parent, which a restore has brought back.
    pub(super) fn sort(&mut self) {
        if !self.is_in_order() {
            sort_by(&mut self.rows, SetRow::order);
            self.rows.dedup_by(|later, earlier| {
                let is_recut = (&later.clock, later.kind, &later.id)
                    == (&earlier.clock, earlier.kind, &earlier.id)
                    && later.id.is_some()
                    && later.target.is_some() != earlier.target.is_some();
                if is_recut && later.target.is_some() {
                    std::mem::swap(later, earlier);
                }
                is_recut || later.order(earlier).is_eq()
            });
        }
        sort(&mut self.damaged);
        self.damaged.dedup();
    }

    pub(super) fn is_in_order(&self) -> bool {
        self.rows.is_sorted_by(|a, b| a.clock < b.clock)
    }

    /// The file for a set that is tidy.
    pub fn into_file(self, header: &Header) -> Result<Vec<u8>> {
        check_lines((1 + self.damaged.len() + self.rows.len()) as u32)?;
        // Fields from a later release stay.
        let header = self
            .headers
            .first()
            .cloned()
            .unwrap_or_default()
            .overlay(header.to_record());
        let mut file = json::stringify(&header).into_bytes();
        // Growing by doubling would take up to twice the room of a very large file.
        file.reserve(self.rows.iter().map(|row| row.text.len() + 8).sum());
        file.push(b'\n');
        for line in self.damaged {
            file.extend(line);
            file.push(b'\n');
        }
        let mut hints = Hints::default();
        for row in self.rows {
            file.extend_from_slice(hints.line(&row).as_bytes());
            file.push(b'\n');
            hints.note(&row, file.len() as u64);
        }
        Ok(file)
    }
}

/// Works out the offsets that let a file be read from its end, as its rows go by.
#[derive(Default)]
pub(super) struct Hints {
    /// Where each message's row ends.
    ends: HashMap<Rc<str>, u64>,
    nearest: Option<Rc<str>>,
    is_amended: bool,
}

impl Hints {
    pub fn knows(&self, id: &str) -> bool {
        self.ends.contains_key(id)
    }

    /// The row as it is written next.
    pub fn line(&self, row: &SetRow) -> String {
        let far = row
            .linked()
            .filter(|id| row.is(RowType::Head) || self.nearest.as_ref() != Some(id));
        match far.and_then(|id| self.ends.get(id).copied()) {
            None => row.text.to_string(),
            before => {
                let link = Link {
                    id: None,
                    before,
                    is_amended: self.is_amended,
                };
                json::stringify(&link.hint(row.to_record()))
            }
        }
    }

    pub fn note(&mut self, row: &SetRow, end: u64) {
        self.is_amended |= row.is(RowType::Annotate) || row.is(RowType::Arguments);
        if let Some(id) = row.id.as_ref().filter(|_| row.is_node()) {
            // A repeat counts for nothing, so it is not the message that the next row means.
            self.nearest = Some(id.clone()).filter(|id| !self.knows(id));
            self.ends.entry(id.clone()).or_insert(end);
        }
    }
}
