//! What the rows of a service's file come to.

use std::{ops::Range, rc::Rc};

use super::{
    CallEvent, ChatBytes, ChatKind, Clock, Damage, Entry, Header, Line, Link, Row, RowSet, Tree,
    VERSION, read_stretch, view::OTHER_BRANCH,
};
use crate::base::{
    error::{Kind, Result},
    value::{Record, Value},
};

#[derive(Default)]
pub struct Contents {
    pub header: Option<Header>,
    pub tree: Tree,
    /// The clock of the last row.
    pub latest: Clock,
    pub damage: Vec<Damage>,
    /// Some row is before its place or there twice, so the rest is wrong until [`Self::sorted`].
    pub is_out_of_order: bool,
    /// The file is not as we would write it, so the next write rewrites it.
    pub is_untidy: bool,
    /// The end of the last row that repeats a message or has lost its parent. Only a reader of the whole
    /// file can tell what such a row means.
    pub(super) irregular_until: u64,
    /// The end of the last row that erases a message, or speaks of one that was not read.
    pub(super) looks_back_until: u64,
    /// Some row moves the head.
    pub(super) has_head: bool,
    kind: Option<ChatKind>,
}

impl Contents {
    /// Empty contents for the rows from `start` on, of a file with this header.
    pub fn starting_at(start: u64, header: Option<&Header>) -> Self {
        Self {
            header: header.filter(|_| start > 0).cloned(),
            kind: (start > 0).then_some(ChatKind::Service),
            tree: Tree::starting_at(start),
            ..Self::default()
        }
    }

    /// Reads the rows that lie wholly within `range`, and gives their count of lines and their weight.
    pub(super) async fn of_stretch(
        file: &dyn ChatBytes,
        range: Range<u64>,
    ) -> Result<(Self, (u32, u64))> {
        let mut contents = Self::starting_at(range.start, None);
        let mut size =
            read_stretch(file, range.clone(), &mut |line| contents.add_line(line)).await?;
        if contents.is_out_of_order && range == (0..file.length()) {
            let mut rows = RowSet::default();
            let damage = std::mem::take(&mut contents).damage;
            size = read_stretch(file, range, &mut |line| rows.add_line(line)).await?;
            contents = Self::sorted(rows, damage);
        }
        Ok((contents, size))
    }

    /// Reads the whole file, as a service that opens it does.
    pub async fn of_file(file: &dyn ChatBytes) -> Result<Self> {
        let (mut contents, _) = Self::of_stretch(file, 0..file.length()).await?;
        contents.tree.rest();
        Ok(contents)
    }

    pub fn add_line(&mut self, line: Line) {
        self.add_value(line.value, line.number, line.place);
    }

    pub fn add_value(&mut self, value: Result<Value, String>, line: u32, place: Range<u64>) {
        let problem = match value {
            Ok(Value::Record(row)) => self.add_row(&row, place).err(),
            Ok(_) => Some("it is not a JSON object".to_owned()),
            Err(reason) => Some(reason),
        };
        self.damage
            .extend(problem.map(|reason| Damage { line, reason }));
    }

    /// The contents of a file whose rows are out of order, as when someone has put two copies end to end.
    pub fn sorted(mut rows: RowSet, damage: Vec<Damage>) -> Self {
        let mut contents = Self {
            damage,
            ..Self::default()
        };
        rows.tidy();
        for header in &rows.headers {
            drop(contents.add_row(header, 0..0));
        }
        for row in rows.rows {
            drop(contents.add_row(&row.to_record(), row.place.unwrap_or_default()));
        }
        Self {
            is_out_of_order: false,
            is_untidy: true,
            ..contents
        }
    }

    /// Fails unless this release may read and add to the file `name`.
    pub fn check_format(&self, name: &str) -> Result<()> {
        let problem = match &self.header {
            _ if self.kind == Some(ChatKind::Session) => {
                "is a session's chat; open it with PersistentAIChatSession"
            }
            Some(header) if header.version > VERSION => {
                "was written by a newer version of chatkeep; update the app to open it"
            }
            _ => return Ok(()),
        };
        Err(Kind::WrongFormat.error(format!("{name} {problem}")))
    }

    /// Whether what was read may mean something else to a reader of the whole file.
    pub fn needs_whole_file(&self) -> bool {
        !self.tree.is_whole()
            && (self.is_untidy || self.is_out_of_order || self.irregular_until > 0)
    }

    /// The copy's name in its header, unless it has yet to be made or upgraded.
    pub fn copy(&self) -> Option<Rc<str>> {
        let current = self
            .header
            .as_ref()
            .filter(|header| header.version == VERSION);
        current.map(|header| header.copy.clone())
    }

    pub fn needs_rewrite(&self) -> bool {
        self.is_untidy || (self.kind.is_some() && self.copy().is_none())
    }

    /// What an upgrade must add, since the calls of version 1 belong to the file that holds them.
    pub fn claims(&self) -> Vec<Entry> {
        let open = if self.copy().is_none() {
            self.tree.all_open_calls()
        } else {
            Vec::new()
        };
        open.iter()
            .filter(|call| !call.is_foreign)
            .map(|call| call.entry(CallEvent::Claimed { token: None }))
            .collect()
    }

    fn add_row(&mut self, record: &Record, place: Range<u64>) -> Result<(), String> {
        let row = Row::of(record);
        self.kind = self.kind.or_else(|| ChatKind::of_row(record));
        if let Row::Header(header) = row {
            self.is_untidy |= self.latest.time > 0;
            self.header.get_or_insert(header);
            return Ok(());
        }
        let clock = Clock::of(record, &self.latest);
        self.is_out_of_order |= clock <= self.latest && clock.time > 0;
        self.latest = clock;
        match row {
            Row::Entry(entry, link) => {
                self.is_untidy |= self.tree.would_leave_erased_text(&entry);
                self.has_head |= link.is_some();
                let looks_back = match &entry {
                    Entry::Call { message, .. } | Entry::Amend(message, _) => {
                        self.tree.get(message).is_none() && !self.tree.is_unwritten(message)
                    }
                    entry => matches!(entry, Entry::Erased(_) | Entry::Gap(_)),
                };
                if looks_back {
                    self.looks_back_until = place.end;
                }
                let is_repeat = entry.id().is_some_and(|id| self.tree.knows(id));
                // If its parent's row is damaged, it goes on from the message before that one.
                let is_linked = link.is_none_or(|link| {
                    // What a row links to ends before that row, but may reach into the part that is being read.
                    let before = Some(link.before.map_or(place.start, |end| end.min(place.start)));
                    self.tree.follow(&Link { before, ..link })
                });
                if is_repeat || !is_linked {
                    self.irregular_until = place.end;
                }
                let is_head = matches!(entry, Entry::Head(_));
                let is_applied = self.tree.apply(entry, &self.latest.by, place);
                if is_head {
                    self.tree.other = Some(record.get(OTHER_BRANCH).text());
                }
                match is_applied && is_linked {
                    true => Ok(()),
                    false => Err("it refers to a message that is not in the file".to_owned()),
                }
            }
            Row::Header(_) | Row::Unknown => Ok(()),
            Row::OfSession => Err("it is a row of a session".to_owned()),
            Row::Damaged(reason) => Err(reason),
        }
    }

    /// The rows for `entries`, which come after the head, with the clock of the last.
    pub fn encode(&self, entries: &[Entry], now: f64, by: &Rc<str>) -> (Vec<Record>, Clock) {
        let (mut head, mut clock) = (self.tree.head(), self.latest.clone());
        let mut is_amended = false;
        let to_row = |entry: &Entry| {
            let mut link = match entry {
                Entry::Head(id) => self.tree.link(id.clone(), true),
                _ => self.tree.link(head.clone(), false),
            };
            is_amended |= matches!(entry, Entry::Amend(..));
            link.is_amended |= is_amended;
            head = entry.new_head().unwrap_or(head.take());
            clock = clock.next(now, by.clone());
            clock.stamp(entry.to_row(link))
        };
        (entries.iter().map(to_row).collect(), clock)
    }
}
