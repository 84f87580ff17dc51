//! A session's log as whole turns in one order. Its rows have no ids, so a turn goes by its text and
//! its time.

use std::collections::{BTreeMap, HashMap};

use crate::{
    base::{error::Result, sort},
    chat::{Line, MARKER, key_of, lines::BOM, read_lines, write_turn},
};

/// The rows of one append.
type Turn = Vec<Vec<u8>>;

/// The latest time so far in the file, and then the turn's own if that is earlier. So a turn from a
/// device whose clock is behind stays after the turns that it had seen.
type Place = (u64, Option<u64>);

/// At each place, the turns that have the same millisecond.
#[derive(Default)]
struct Turns(BTreeMap<Place, Vec<Turn>>);

/// The file with the turns of both. `None` if `theirs` changes nothing.
pub fn join_turns(ours: &[u8], theirs: &[u8]) -> Result<Option<Vec<u8>>> {
    let (mut turns, mut has_changed) = (Turns::read(ours)?, false);
    for (place, more) in Turns::read(theirs)?.0 {
        let own = turns.0.entry(place).or_default();
        let before = own.clone();
        join_simultaneous(own, more);
        has_changed |= *own != before;
    }
    Ok(has_changed.then(|| turns.into_file()))
}

#[derive(Default)]
pub struct StoredTurn {
    pub rows: Turn,
    /// Its own or, if it has none, that of the turn before it.
    pub time: u64,
    pub has_own_time: bool,
    pub is_damaged: bool,
}

impl StoredTurn {
    /// Gives the turn's rows, on a line each, and the id by which all copies know it. `taken` has the ids of the turns before
    /// it, since one of those may have the same text.
    pub fn identify(&self, taken: &mut TakenKeys) -> (String, u64) {
        // Only a row from an indented array has line breaks, and there they are mere space.
        let rows = self.rows.iter();
        let rows: Vec<_> = rows
            .map(|row| String::from_utf8_lossy(row).replace('\n', " "))
            .collect();
        let text = rows.join("\n");
        let key = key_of(&text);
        let repeats = taken.entry(key).or_default();
        *repeats += 1;
        (text, key.wrapping_add(*repeats - 1))
    }
}

/// How often each text of a turn has been met, by its digest.
pub type TakenKeys = HashMap<u64, u64>;

pub fn read_turns(file: &[u8]) -> Result<Vec<StoredTurn>> {
    let (mut turns, mut turn, mut start) = (Vec::new(), StoredTurn::default(), 0);
    read_lines(file, &mut |line: Line| {
        let whole = file.get(start..line.place.end as usize).unwrap_or_default();
        let whole = whole
            .trim_ascii_end()
            .rsplit(|byte| *byte == b'\n')
            .next()
            .unwrap_or_default();
        start = line.place.end as usize;
        turn.is_damaged |= line.value.is_err();
        let stamped = line
            .value
            .ok()
            .and_then(|row| row.field("timestamp").count());
        turn.time = stamped.unwrap_or(turn.time);
        turn.has_own_time |= stamped.is_some();
        turn.rows.push(line.text.to_vec());
        if !whole
            .strip_prefix(BOM)
            .unwrap_or(whole)
            .starts_with(MARKER.as_bytes())
        {
            let next = StoredTurn {
                time: turn.time,
                ..StoredTurn::default()
            };
            turns.push(std::mem::replace(&mut turn, next));
        }
    })?;
    Ok(turns)
}

impl Turns {
    fn read(file: &[u8]) -> Result<Self> {
        let (mut turns, mut latest) = (Self::default(), 0);
        for StoredTurn { rows, time, .. } in read_turns(file)? {
            latest = time.max(latest);
            let place = (latest, Some(time).filter(|time| *time < latest));
            turns.0.entry(place).or_default().push(rows);
        }
        Ok(turns)
    }

    fn into_file(self) -> Vec<u8> {
        let mut file = Vec::new();
        for turn in self.0.into_values().flatten() {
            write_turn(&mut file, turn.iter().map(Vec::as_slice));
        }
        file
    }
}

/// What both have keeps its order. If each has more, their text decides the order of the rest.
fn join_simultaneous(ours: &mut Vec<Turn>, mut theirs: Vec<Turn>) {
    let shared = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
    let (mut rest, mut more) = (ours.split_off(shared), theirs.split_off(shared));
    if !rest.is_empty() && !more.is_empty() {
        sort(&mut rest);
        more.retain(|turn| rest.binary_search(turn).is_err());
        rest.append(&mut more);
        sort(&mut rest);
    }
    ours.extend(rest.into_iter().chain(more));
}
