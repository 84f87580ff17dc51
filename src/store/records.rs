//! What a chat has beside its rows: its title and metadata, and its memory note.

use std::rc::Rc;

use super::{Change, NoteBasis, Outcome, Query, Store, StoredChat, note_key};
use crate::{
    base::{
        error::{Error, Kind, Result},
        ports::Runtime,
        value::{json, trim},
    },
    chat::About,
    files::{Table, unless_damaged},
};

pub fn no_such_chat(name: &str) -> Error {
    Kind::NotFound.error(format!("there is no chat named {name}"))
}

/// The time that a memory note gives itself.
pub fn time_of_note(runtime: &dyn Runtime, note: &str) -> Option<u64> {
    let note = json::parse(trim(note)).unwrap_or_default();
    runtime
        .time_of(note.field("timestamp"))
        .map(|time| time as u64)
}

impl dyn Store + '_ {
    pub async fn commit_one(&self, change: Change) -> Result<Outcome> {
        Ok(self
            .commit(vec![change])
            .await?
            .first()
            .copied()
            .unwrap_or(Outcome::Outdated))
    }

    /// Changes a chat's title or metadata, and tells whether that made a difference. With `creates`, a chat
    /// that is not there is made, without a message.
    pub async fn change_about(
        &self,
        name: &str,
        creates: bool,
        change: &dyn Fn(&mut About) -> Result<()>,
    ) -> Result<bool> {
        loop {
            let chat = StoredChat::open(self, Query::last(name, 0)).await?;
            let mut about = chat.as_ref().map(StoredChat::about).unwrap_or_default();
            let before = about.to_record();
            change(&mut about)?;
            let (name, new) = (Rc::from(name), about.to_text()?.into());
            let change = match chat {
                Some(_) if about.to_record() == before => return Ok(false),
                Some(chat) => Change::Describe {
                    name,
                    old: chat.about,
                    new,
                },
                // An empty append does not end a first turn that is under way, as a new chat of that name would.
                None if creates => Change::Append {
                    name,
                    after: Default::default(),
                    bytes: Vec::new().into(),
                    files: Vec::new(),
                },
                None => return Err(no_such_chat(&name)),
            };
            let is_last = matches!(change, Change::Describe { .. });
            if self.commit_one(change).await? != Outcome::Outdated && is_last {
                return Ok(true);
            }
        }
    }

    /// Adds what another copy's title and metadata have that is newer.
    pub async fn join_about(&self, name: &str, other: About) -> Result<bool> {
        let join = |own: &mut About| {
            own.join(other.clone());
            Ok(())
        };
        Ok(!other.to_record().is_empty() && self.change_about(name, false, &join).await?)
    }

    /// A small value as text. One that is damaged is logged, and counts as missing.
    pub async fn read_text(
        &self,
        runtime: &dyn Runtime,
        table: Table,
        key: &str,
    ) -> Result<Option<Rc<str>>> {
        let read = unless_damaged(runtime, self.read(table, key.into(), None).await)?;
        Ok(read.map(|(_, bytes)| String::from_utf8_lossy(&bytes.contents()).into()))
    }

    pub async fn note(&self, runtime: &dyn Runtime, name: &str) -> Result<Option<Rc<str>>> {
        self.read_text(runtime, Table::memories(), &note_key(name))
            .await
    }

    /// Keeps the later of the chat's memory note and `new`. Tells whether that is `new`.
    pub async fn join_note(&self, runtime: &dyn Runtime, name: &str, new: Rc<str>) -> Result<bool> {
        let time = |note: &str| time_of_note(runtime, note).unwrap_or_default();
        loop {
            let old = self.note(runtime, name).await?;
            if old
                .as_ref()
                .is_some_and(|old| (time(old), old) >= (time(&new), &new))
            {
                return Ok(false);
            }
            if self
                .commit_one(Change::Note {
                    name: name.into(),
                    basis: NoteBasis::Note(old),
                    new: new.clone(),
                })
                .await?
                != Outcome::Outdated
            {
                return Ok(true);
            }
        }
    }
}
