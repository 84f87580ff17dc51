//! This device's copy of a chat, as items.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use super::{
    Syncer,
    items::{Item, Sort, items_of, of_sort, type_of},
    ledger::Ledger,
};
use crate::{
    base::{error::Result, value::json},
    library::ChatCopy,
    log::{About, MARKER, RowSet, read_turns},
    service::chat::join::tidy,
    store::LogFile,
};

/// As they were at one moment.
pub struct LocalFiles {
    /// `None` if there is no such chat.
    log: Option<Vec<u8>>,
    about: About,
    note: Option<Rc<str>>,
}

#[derive(Default)]
pub struct Local {
    pub exists: bool,
    pub file: Vec<u8>,
    /// A session's turns are in the order of its file.
    pub items: Vec<Item>,
    /// A service's.
    pub rows: RowSet,
    pub session_id: Rc<str>,
    /// A session's turns that have a damaged line, with their places. They stay on this device.
    damaged: Vec<(u64, Vec<Vec<u8>>)>,
    /// Of its last message.
    pub time: u64,
}

impl Syncer {
    pub(super) async fn read_files(&self, name: &str, log: &LogFile<'_>) -> Result<LocalFiles> {
        if log.reader().is_none() {
            return Ok(LocalFiles {
                log: None,
                about: About::default(),
                note: None,
            });
        }
        Ok(LocalFiles {
            log: Some(log.read_all().await?),
            about: self.library.about(name).await?,
            note: self.library.note(name).await?,
        })
    }
}

impl LocalFiles {
    pub fn parse(self, ledger: &Ledger) -> Result<Local> {
        let mut local = Local {
            exists: self.log.is_some(),
            file: self.log.unwrap_or_default(),
            ..Local::default()
        };
        match ChatCopy::read(&local.file)? {
            ChatCopy::Service(mut rows) => {
                tidy(&mut rows);
                let ids = rows
                    .headers
                    .iter()
                    .filter_map(|header| header.get("sessionId").text());
                local.session_id = ids.min().unwrap_or_default();
                local.time = rows
                    .rows
                    .iter()
                    .rfind(|(_, row)| type_of(row) == "message")
                    .map_or(0, |(clock, _)| clock.time);
                (local.items, local.rows) = (items_of(&rows), rows);
            }
            ChatCopy::Session(_) => local.add_turns(ledger)?,
        }
        let parts = self
            .about
            .parts()
            .map(|part| json::stringify(&part.to_record()));
        local
            .items
            .extend(parts.map(|text| Item::of_text(Sort::About, &text, 0)));
        local
            .items
            .extend(self.note.map(|note| Item::of_text(Sort::Note, &note, 0)));
        Ok(local)
    }
}

fn place(turn: &Item) -> (u64, u64) {
    (turn.mark.order(), turn.mark.id())
}

fn write_turn<'a>(file: &mut Vec<u8>, rows: impl Iterator<Item = &'a [u8]>) {
    let mut rows = rows.peekable();
    while let Some(row) = rows.next() {
        file.extend(MARKER.bytes().filter(|_| rows.peek().is_some()));
        file.extend(row);
        file.push(b'\n');
    }
}

impl Local {
    /// A turn keeps the place that it was sent with. A new one goes by its time, but after the turn before it.
    fn add_turns(&mut self, ledger: &Ledger) -> Result<()> {
        let mut places: HashMap<u64, u64> = HashMap::new();
        for mark in ledger.marks() {
            places
                .entry(mark.id())
                .and_modify(|order| *order = mark.order().min(*order))
                .or_insert(mark.order());
        }
        let (mut taken, mut previous) = (HashMap::<u64, u64>::new(), 0);
        for turn in read_turns(&self.file)? {
            if turn.is_damaged {
                self.damaged.push((previous, turn.rows));
                continue;
            }
            // Only a row from an indented array has line breaks, and there they are mere space.
            let rows: Vec<_> = turn
                .rows
                .iter()
                .map(|row| String::from_utf8_lossy(row).replace('\n', " "))
                .collect();
            let mut item = Item::of_text(Sort::Turn, &rows.join("\n"), 0);
            let repeats = taken.entry(item.mark.id()).or_default();
            item.mark.1 = item.mark.id().wrapping_add(*repeats);
            *repeats += 1;
            previous = places
                .get(&item.mark.id())
                .copied()
                .unwrap_or(turn.time.max(previous + 1));
            (item.mark.3, self.time) = (previous, self.time.max(turn.time));
            self.items.push(item);
        }
        Ok(())
    }

    pub fn versions(&self) -> HashSet<(u64, u32)> {
        self.items.iter().map(|item| item.mark.version()).collect()
    }

    pub fn is_in_order(&self) -> bool {
        of_sort(&self.items, Sort::Turn).map(place).is_sorted()
    }

    /// The bytes that add the turns among `more`, if those all come after its own.
    pub fn turns_to_append(&self, more: &[Item]) -> Option<Vec<u8>> {
        let own = self.versions();
        let new: Vec<_> = of_sort(more, Sort::Turn)
            .filter(|turn| !own.contains(&turn.mark.version()))
            .cloned()
            .collect();
        let last = of_sort(&self.items, Sort::Turn).map(place).last();
        (self.is_in_order() && new.iter().all(|turn| Some(place(turn)) > last))
            .then(|| Self::default().session_file(&new))
    }

    /// With the turns among `items`, each once, and its own damaged ones.
    pub fn session_file(&self, items: &[Item]) -> Vec<u8> {
        let mut turns: Vec<_> = of_sort(items, Sort::Turn).collect();
        turns.sort_by_key(|turn| place(turn));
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
