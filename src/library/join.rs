//! Joins two copies of one chat, of either kind.

use std::rc::Rc;

use super::Library;
use crate::{
    base::{
        error::{Kind, Result},
        random_short_id,
        value::Record,
    },
    log::{ChatLock, ChatStore, RowSet, join_turns, read_lines, release_attachments},
    service::chat::{
        Contents, Header, Row, VERSION,
        join::{tidy, to_file},
        owner_id,
    },
    store::{Bytes, Table},
};

pub enum ChatCopy {
    /// Its file, which stays as it is unless it gains a turn.
    Session(Vec<u8>),
    Service(RowSet),
}

impl ChatCopy {
    /// From a file of any released version.
    pub fn read(file: &[u8]) -> Result<Self> {
        let mut rows = RowSet::default();
        read_lines(file, &mut |line| rows.add_line(line))?;
        if rows
            .headers
            .iter()
            .any(|header| Header::read(header).version > VERSION)
        {
            return Err(Kind::WrongFormat.error("it was written by a newer version of chatkeep"));
        }
        let is_entry = |(_, row): &(_, Record)| matches!(Row::of(row), Row::Entry(..));
        Ok(
            match !rows.headers.is_empty() || rows.rows.first().is_some_and(is_entry) {
                true => Self::Service(rows),
                false => Self::Session(file.to_vec()),
            },
        )
    }

    /// The result is the same either way round, in any grouping, and however often it is done.
    pub fn join(self, other: Self) -> Result<Self> {
        Ok(match (self, other) {
            (Self::Session(ours), Self::Session(theirs)) => {
                Self::Session(join_turns(ours, &theirs)?)
            }
            (Self::Service(mut ours), Self::Service(theirs)) => {
                ours.extend(theirs);
                Self::Service(ours)
            }
            // A chat that has only a title so far is of neither kind.
            (Self::Session(empty), copy) | (copy, Self::Session(empty)) if empty.is_empty() => copy,
            _ => return Err(Kind::WrongFormat.error("a chat of the other kind has its name")),
        })
    }

    /// The file, and the attachments of what was erased from it. `copy` goes into a service's header.
    pub fn into_file(self, copy: Rc<str>) -> Result<(Vec<u8>, Vec<Rc<str>>)> {
        match self {
            Self::Session(file) => Ok((file, Vec::new())),
            Self::Service(mut rows) => {
                let ids = rows
                    .headers
                    .iter()
                    .filter_map(|header| header.get("sessionId").text());
                let header = Header::new(ids.min().unwrap_or_default(), copy);
                let released = tidy(&mut rows);
                Ok((to_file(rows, &header)?, released))
            }
        }
    }
}

impl Library {
    /// Adds to the chat `name` what `other` has and it lacks, or makes it. Tells whether anything changed.
    /// Calls that come with `other` are not this copy's to run.
    pub async fn join(&self, name: &str, other: ChatCopy) -> Result<bool> {
        let new_copy = || Rc::from(random_short_id(self.runtime.as_ref()));
        let _turn = self.tables.lock(name, ChatLock::Turn).await?;
        if self
            .tables
            .file_info(&Table::chats(), name)
            .await?
            .is_none()
        {
            let (file, _) = other.into_file(new_copy())?;
            return self
                .tables
                .create(&Table::chats(), name, Bytes::Here(&file))
                .await;
        }
        let log = self.tables.reopen_log(name, None, true).await?;
        let Some(reader) = log.reader() else {
            return Ok(false);
        };
        let present = reader.read(0..log.committed().length).await?;
        let mut contents = Contents::default();
        read_lines(&present, &mut |line| contents.add_line(line))?;
        let copy = contents.copy().unwrap_or_else(new_copy);

        let mut ours = ChatCopy::read(&present)?;
        if let ChatCopy::Service(rows) = &mut ours
            && contents.copy().is_none()
        {
            let owner = owner_id(&self.tables.id(true).await?, &copy);
            let (claims, _) = contents.encode(&contents.claims(), 0.0, &owner);
            claims.into_iter().for_each(|row| rows.add(row));
        }
        let (alone, _) = ours.into_file(copy.clone())?;
        let (file, released) = ChatCopy::read(&alone)?.join(other)?.into_file(copy)?;
        if file == alone {
            return Ok(false);
        }
        release_attachments(&self.tables, name, &|id| {
            released.iter().any(|released| **released == *id)
        })
        .await?;
        log.rewrite(&file).await.map(|()| true)
    }
}
