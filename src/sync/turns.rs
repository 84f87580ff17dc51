//! A session's turns as items. Each keeps the place in the order that it was first sent with, so that all
//! devices come to one file.

use std::collections::{HashMap, HashSet};

use super::items::{Item, ItemMark, Sort, of_sort};
use crate::{
    base::{error::Result, sort_by},
    chat::{
        session::{TakenKeys, read_turns},
        write_turn,
    },
};

#[derive(Default)]
pub struct Turns {
    /// The turns, in the order of the file.
    pub items: Vec<Item>,
    /// The turns that have a damaged line, with their places. They stay on this device.
    damaged: Vec<(u64, Vec<Vec<u8>>)>,
    /// The latest time of any turn.
    pub time: u64,
    /// Some turn is damaged, or has no time of its own that is later than the place where reading began.
    pub needs_earlier: bool,
}

fn place(turn: &Item) -> (u64, u64) {
    (turn.mark.order(), turn.mark.id())
}

impl Turns {
    /// Reads turns that come after the place `start`. One that is not among the `sent` goes by its time, but
    /// after the turn before it.
    pub fn read<'a>(
        file: &[u8],
        start: u64,
        sent: impl Iterator<Item = &'a ItemMark>,
    ) -> Result<Self> {
        let mut places: HashMap<u64, u64> = HashMap::new();
        for mark in sent {
            let order = places.entry(mark.id()).or_insert(mark.order());
            *order = mark.order().min(*order);
        }
        let (mut turns, mut taken, mut previous) = (Self::default(), TakenKeys::new(), start);
        for turn in read_turns(file)? {
            turns.needs_earlier |= turn.is_damaged || !turn.has_own_time || turn.time <= start;
            if turn.is_damaged {
                turns.damaged.push((previous, turn.rows));
                continue;
            }
            let (text, key) = turn.identify(&mut taken);
            let mut item = Item {
                mark: ItemMark(Sort::Turn, key, 0, 0),
                text: text.into(),
            };
            previous = places
                .get(&item.mark.id())
                .copied()
                .unwrap_or(turn.time.max(previous + 1));
            (item.mark.3, turns.time) = (previous, turns.time.max(turn.time));
            turns.items.push(item);
        }
        Ok(turns)
    }

    /// The place of the last turn.
    pub fn end(&self) -> Option<u64> {
        self.items.last().map(|turn| turn.mark.order())
    }

    pub fn is_in_order(&self) -> bool {
        self.items.iter().map(place).is_sorted()
    }

    /// The bytes that add the turns among `more`, if those all come after its own.
    pub fn to_append(&self, more: &[Item]) -> Option<Vec<u8>> {
        let own: HashSet<_> = self.items.iter().map(|turn| turn.mark.id()).collect();
        let new: Vec<_> = of_sort(more, Sort::Turn)
            .filter(|turn| !own.contains(&turn.mark.id()))
            .cloned()
            .collect();
        let last = self.items.last().map(place);
        (self.is_in_order() && new.iter().all(|turn| Some(place(turn)) > last))
            .then(|| Self::default().file_with(&new))
    }

    /// The file with its own turns and those among `more`, each once.
    pub fn file_with(&self, more: &[Item]) -> Vec<u8> {
        let mut turns: Vec<_> = self.items.iter().chain(of_sort(more, Sort::Turn)).collect();
        sort_by(&mut turns, |a, b| place(a).cmp(&place(b)));
        let (mut file, mut written, mut damaged) =
            (Vec::new(), HashSet::new(), self.damaged.iter().peekable());
        for turn in turns
            .into_iter()
            .filter(|turn| written.insert(turn.mark.id()))
            .map(Some)
            .chain([None])
        {
            while let Some((_, rows)) =
                damaged.next_if(|(after, _)| turn.is_none_or(|turn| *after < turn.mark.order()))
            {
                write_turn(&mut file, rows.iter().map(Vec::as_slice));
            }
            write_turn(
                &mut file,
                turn.iter()
                    .flat_map(|turn| turn.text.split('\n'))
                    .map(str::as_bytes),
            );
        }
        file
    }
}
