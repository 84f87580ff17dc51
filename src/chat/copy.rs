//! Joins two copies of one chat, of either kind.

use std::{collections::BTreeSet, rc::Rc};

use super::{
    ChatKind, Committed, Contents, Header, Line, MARKER, RowSet, RowType, SetRow, VERSION, View,
    encode_turn, read_lines, row_set::Hints, session::join_turns,
};
use crate::base::error::{Kind, Result};

#[derive(Clone)]
pub enum ChatCopy {
    /// A session's file, which stays as it is unless it gains a turn.
    Session(Vec<u8>),
    Service(RowSet),
}

/// What a join does to the file that is there.
#[derive(Debug, PartialEq, Eq)]
pub enum Edit {
    None,
    Append(Vec<u8>),
    Rewrite(Vec<u8>),
}

impl ChatCopy {
    /// Reads a file of any released version.
    pub fn read(file: Vec<u8>) -> Result<Self> {
        let (mut rows, mut kind) = (RowSet::default(), None);
        read_lines(&file, &mut |line| {
            kind = kind.or_else(|| ChatKind::of_line(&line));
            if kind != Some(ChatKind::Session) {
                rows.add_line(line);
            }
        })?;
        if rows
            .headers
            .iter()
            .any(|header| Header::read(header).version > VERSION)
        {
            return Err(Kind::WrongFormat.error("it was written by a newer version of chatkeep"));
        }
        Ok(match kind {
            Some(ChatKind::Service) => Self::Service(rows),
            _ => Self::Session(file),
        })
    }

    /// What two copies of one chat have in common, however each has gone on: a service's id and the id
    /// of its first message, or a session's first row. `start` is at least the file's first few lines.
    pub fn marks(start: &[u8]) -> Result<Vec<Vec<u8>>> {
        let (mut marks, mut is_done) = (Vec::new(), false);
        read_lines(first_lines(start).unwrap_or(start), &mut |line: Line| {
            let Some(row) = line.value.ok().filter(|_| !is_done) else {
                return;
            };
            let mark = match (row.field("sessionId").text(), row.field("type").text()) {
                (Some(id), None) => return marks.push(id.as_bytes().to_vec()),
                (_, Some(_)) => row.field("id").text().map(|id| id.as_bytes().to_vec()),
                (None, None) => Some(line.text.to_vec()),
            };
            is_done = mark.is_some();
            marks.extend(mark);
        })?;
        Ok(marks)
    }

    /// Whether the start of a file is enough for [`Self::marks`].
    pub fn has_marks_in(start: &[u8]) -> bool {
        first_lines(start).is_some()
    }

    /// Takes out all that was erased.
    pub fn tidy(&mut self) {
        if let Self::Service(rows) = self {
            rows.tidy();
        }
    }

    /// Takes out the rows that would let another copy start its calls. A backup's calls may have run since it was made.
    pub fn unshare_calls(&mut self) {
        if let Self::Service(rows) = self {
            let is_sharing = |row: &SetRow| {
                matches!(
                    row.kind,
                    Some(RowType::Shared | RowType::Wanted | RowType::Claimed)
                )
            };
            rows.rows.retain(|row| !is_sharing(row));
        }
    }

    /// The ids of the attachments that its rows name.
    pub fn attachments(&self) -> BTreeSet<Rc<str>> {
        match self {
            Self::Session(_) => BTreeSet::new(),
            Self::Service(rows) => rows.attachments(),
        }
    }

    /// Whether a join must claim its open calls, as it must for a file of version 1.
    pub fn needs_owner(&self) -> bool {
        matches!(self, Self::Service(rows) if rows.header().is_none_or(|header| header.version != VERSION))
    }

    /// The file of a new chat that is this copy. `copy` goes into a service's header.
    pub fn into_file(self, copy: Rc<str>) -> Result<Vec<u8>> {
        match self {
            Self::Session(file) => Ok(file),
            Self::Service(mut rows) => {
                let header = Header::new(rows.session_id(), copy);
                rows.tidy();
                rows.into_file(&header)
            }
        }
    }

    /// What makes this copy's file, which ends at `end`, hold both copies, and the attachments that it then
    /// names. The rows are the same either way round, in any grouping, and however often it is done.
    ///
    /// A file without a name for its copy gets `new_copy`. If it is of version 1, its open calls are claimed
    /// for `new_owner`. Calls that come with `other` are never this copy's to run. With `keeps_view`, this
    /// copy stays on its branch.
    pub fn join(
        self,
        end: Committed,
        other: Self,
        new_copy: Rc<str>,
        new_owner: &Rc<str>,
        keeps_view: bool,
    ) -> Result<(Edit, BTreeSet<Rc<str>>)> {
        let (mut ours, theirs) = match (self, other) {
            // A chat that has only a title so far is of neither kind.
            (ours, Self::Session(empty)) if empty.is_empty() => {
                return Ok((Edit::None, ours.attachments()));
            }
            (Self::Session(empty), Self::Service(mut theirs)) if empty.is_empty() => {
                theirs.tidy();
                if keeps_view {
                    View::default().keep_in(&mut theirs);
                }
                let named = theirs.attachments();
                return Ok((
                    Edit::Rewrite(Self::Service(theirs).into_file(new_copy)?),
                    named,
                ));
            }
            (Self::Session(ours), Self::Session(theirs)) => {
                return Ok((join_sessions(ours, end, theirs)?, BTreeSet::new()));
            }
            (Self::Service(ours), Self::Service(theirs)) => (ours, theirs),
            _ => return Err(Kind::WrongFormat.error("a chat of the other kind has its name")),
        };
        let own_copy = ours
            .header()
            .filter(|header| header.version == VERSION)
            .map(|header| header.copy);
        let (count, was_in_order) = (ours.rows.len(), ours.is_in_order() && !ours.has_late_header);
        if own_copy.is_none() {
            claim_open_calls(&mut ours, new_owner);
        }
        ours.tidy();
        let was_tidy = own_copy.is_some()
            && was_in_order
            && ours.rows.len() == count
            && ours.rows.iter().all(|row| row.place.is_some());
        // From here on a row with a place is one that this copy had, whether or not its file has it so.
        ours.rows
            .iter_mut()
            .for_each(|row| _ = row.place.get_or_insert_default());
        let (count, view) = (ours.rows.len(), keeps_view.then(|| View::of(&ours)));

        ours.headers.extend(theirs.headers);
        let shared = theirs.rows.into_iter().filter(|row| !row.is_of_view());
        ours.rows.extend(shared.map(SetRow::unplaced));
        ours.damaged.extend(theirs.damaged);
        ours.tidy();
        if let Some(view) = view.filter(|_| ours.rows.iter().any(|row| row.place.is_none())) {
            view.keep_in(&mut ours);
        }
        let (named, kept) = (
            ours.attachments(),
            ours.rows
                .iter()
                .take_while(|row| row.place.is_some())
                .count(),
        );
        let edit = match ours.rows.split_at_checked(count).filter(|_| kept == count) {
            Some((_, [])) => Some(Edit::None),
            Some((old, new)) if was_tidy => appended(old, new, end).map(Edit::Append),
            _ => None,
        };
        let header = Header::new(ours.session_id(), own_copy.unwrap_or(new_copy));
        Ok((
            edit.map_or_else(|| ours.into_file(&header).map(Edit::Rewrite), Ok)?,
            named,
        ))
    }
}

/// `None` if the file has fewer lines than are looked at for its marks, or is one JSON array.
fn first_lines(file: &[u8]) -> Option<&[u8]> {
    let end = memchr::memchr_iter(b'\n', file).nth(8)?;
    file.get(..end)
        .filter(|_| !file.trim_ascii_start().starts_with(b"["))
}

fn join_sessions(ours: Vec<u8>, end: Committed, theirs: Vec<u8>) -> Result<Edit> {
    if ours.is_empty() {
        return Ok(Edit::Rewrite(theirs));
    }
    let Some(joined) = join_turns(&ours, &theirs)? else {
        return Ok(Edit::None);
    };
    Ok(match joined.strip_prefix(ours.as_slice()) {
        Some(rest) if !end.mid_line => Edit::Append(rest.to_vec()),
        _ => Edit::Rewrite(joined),
    })
}

/// The calls of version 1 belong to the file that holds them, which an upgrade must put in writing.
fn claim_open_calls(rows: &mut RowSet, owner: &Rc<str>) {
    let mut contents = Contents::default();
    for row in &rows.rows {
        contents.add_value(Ok(row.to_record().into()), 0, 0..0);
    }
    let (claims, _) = contents.encode(&contents.claims(), 0.0, owner);
    claims.into_iter().for_each(|row| rows.add(row));
}

/// The bytes that add `new` after `old`. `None` if a reader of only the file's end could not tell what they
/// mean, since an append leaves the chat's outline to such a reader.
fn appended(old: &[SetRow], new: &[SetRow], end: Committed) -> Option<Vec<u8>> {
    let mut hints = Hints::default();
    for row in old {
        hints.note(row, row.place.as_ref()?.end);
    }
    let (mut lines, mut offset) = (Vec::new(), end.length + u64::from(end.mid_line));
    let mut latest = old.last().map(|row| &row.clock);
    for row in new {
        let is_repeat = (row.holds_message() || row.is_node())
            && row.id.as_ref().is_some_and(|id| hints.knows(id));
        if is_repeat || latest.replace(&row.clock) == Some(&row.clock) {
            return None;
        }
        let line = hints.line(row);
        offset += (MARKER.len() + line.len() + 1) as u64;
        hints.note(row, offset);
        lines.push(line);
    }
    Some(encode_turn(&lines, end.mid_line))
}
