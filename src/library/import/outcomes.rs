//! What became of each conversation of an import, in the file's order. Several are stored side by side,
//! since most of the time goes to waiting for the disk.

use std::{collections::VecDeque, rc::Rc};

use super::storing::{ExportFiles, Imported, NamedChat};
use crate::{
    base::{
        error::Result,
        task::{Latch, Task},
        value::{Record, Value},
    },
    library::{Library, one_line},
};

const SIDE_BY_SIDE: usize = 8;

struct Storing {
    /// Of its record.
    at: usize,
    name: Rc<str>,
    outcome: Task<'static, Record>,
}

#[derive(Default)]
pub struct Outcomes {
    /// `{ name, title, lost }` for each that was imported, and `{ title, reason, kind }` for each that was
    /// not. They are whole after [`Self::settle`].
    pub records: Vec<Record>,
    storing: VecDeque<Storing>,
}

fn shown_title(title: Option<&str>) -> Rc<str> {
    title.map_or("Untitled".into(), |title| one_line(title, 200).into())
}

fn skipped(title: Rc<str>, reason: &str, kind: &str) -> Record {
    Record::new()
        .with("title", title)
        .with("reason", reason)
        .with("kind", kind)
}

impl Outcomes {
    pub fn fail(&mut self, title: Option<&str>, reason: &str) {
        self.records
            .push(skipped(shown_title(title), reason, "failed"));
    }

    /// `place` ends the reason for a refusal. It fails if storing an earlier one did.
    pub async fn store(
        &mut self,
        (library, files): (Rc<Library>, Rc<dyn ExportFiles>),
        chat: NamedChat,
        title: Option<&str>,
        place: String,
    ) -> Result<()> {
        // A file may have one conversation twice.
        while self.storing.len() == SIDE_BY_SIDE
            || self.storing.iter().any(|other| other.name == chat.name)
        {
            self.settle_first().await?;
        }
        let (title, (latch, outcome)) = (shown_title(title), Latch::new());
        self.storing.push_back(Storing {
            at: self.records.len(),
            name: chat.name.clone(),
            outcome,
        });
        self.records.push(Record::new());
        library.runtime.clone().spawn(Box::pin(async move {
            let stored = library.store_foreign(chat, files.as_ref()).await;
            latch.settle(stored.map(|stored| match stored {
                Imported::Added { name, lost } => {
                    let lost: Vec<Value> = lost.iter().map(|loss| loss.as_str().into()).collect();
                    Record::new()
                        .with("name", name)
                        .with("title", title)
                        .with("lost", lost)
                }
                Imported::Known => skipped(title, "it was imported before", "duplicate"),
                Imported::Refused(reason) => skipped(title, &(reason + &place), "failed"),
            }));
        }));
        Ok(())
    }

    /// Ends only when nothing is being stored, with the first failure.
    pub async fn settle(&mut self) -> Result<()> {
        let mut outcome = Ok(());
        while !self.storing.is_empty() {
            outcome = outcome.and(self.settle_first().await);
        }
        outcome
    }

    async fn settle_first(&mut self) -> Result<()> {
        if let Some(Storing { at, outcome, .. }) = self.storing.pop_front()
            && let Some(record) = self.records.get_mut(at)
        {
            *record = outcome.await?;
        }
        Ok(())
    }
}
