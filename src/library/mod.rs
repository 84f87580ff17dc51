//! `ChatLibrary`: every chat of an app, of both kinds. It is built into a wasm file of its own.

mod about;
mod amendments;
mod backup;
mod catalogue;
mod chat_file;
mod derived;
mod fork;
mod import;
mod join;
mod markdown;
mod new_chat;
mod page;
mod refusals;
mod search;

use crate::{
    base::{
        Buffer,
        error::{Kind, Result},
        ports::Runtime,
        value::Value,
    },
    log::release_orphans,
    store::{Table, Tables},
};
use std::{cell::Cell, rc::Rc};

pub use import::{
    ExportFile, ExportFiles, Import, MAX_CONVERSATION_BYTES, MAX_LIST_BYTES, MAX_LIST_MESSAGES,
};
pub use join::ChatCopy;

/// Dates as text, which the host knows how to read and write.
pub trait Calendar {
    fn parse(&self, text: &str) -> Option<f64>;
    fn iso_text(&self, time: f64) -> String;
}

pub struct Library {
    pub(crate) tables: Rc<Tables>,
    pub(crate) runtime: Rc<dyn Runtime>,
    calendar: Rc<dyn Calendar>,
    catalogue: derived::Cache<catalogue::CatalogueEntry>,
    index: derived::Cache<search::ChatIndex>,
    /// Of the chat that was read last.
    amendments: std::cell::Cell<amendments::Amendments>,
    has_swept: Cell<bool>,
}

impl Library {
    pub fn new(
        tables: Rc<Tables>,
        runtime: Rc<dyn Runtime>,
        calendar: Rc<dyn Calendar>,
    ) -> Rc<Self> {
        tables.read_past_stopped_tabs();
        Rc::new(Self {
            tables,
            has_swept: Cell::new(false),
            runtime,
            calendar,
            catalogue: Default::default(),
            index: Default::default(),
            amendments: Default::default(),
        })
    }

    /// A chat or its title has changed, in any tab. `None` stands for all of them.
    pub fn note_change(&self, chat: Option<&str>) {
        self.catalogue.note_change(chat);
        self.index.note_change(chat);
    }

    pub async fn delete(&self, chat: &str) -> Result<()> {
        self.tables.delete(&Table::chats(), chat).await?;
        match self.has_swept.replace(true) {
            true => Ok(()),
            false => release_orphans(&self.tables).await,
        }
    }

    pub async fn attachment(&self, id: &str) -> Result<Option<Rc<dyn Buffer>>> {
        self.tables.read_buffer(&Table::attachments(), id).await
    }

    /// Epoch milliseconds, from those or from a date as text.
    fn time_of(&self, time: &Value) -> Option<f64> {
        time.number()
            .or_else(|| self.calendar.parse(time.as_str()?))
    }
}

fn no_such_chat(name: &str) -> crate::base::error::Error {
    Kind::NotFound.error(format!("there is no chat named {name}"))
}

/// On one line, and at most `chars` long.
fn one_line(text: &str, chars: usize) -> String {
    let spaced = text
        .split_whitespace()
        .flat_map(|word| [' '].into_iter().chain(word.chars()));
    let mut spaced = spaced.skip(1).filter(|c| !c.is_control());
    let line: String = spaced.by_ref().take(chars).collect();
    if spaced.next().is_some() {
        line + "…"
    } else {
        line
    }
}
