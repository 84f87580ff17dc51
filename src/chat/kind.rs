//! Whether a file is a session's chat or a service's. The first row that tells decides.

use serde::{Deserialize, Serialize};

use super::{ChatBytes, Line, Row, read_stretch};
use crate::base::{
    error::{Error, Kind, Result},
    value::Record,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChatKind {
    Session,
    Service,
}

impl ChatKind {
    /// The kind under which the library shows a file of this length. Either front end can open one that is empty.
    pub fn or_assumed(kind: Option<Self>, length: u64) -> Self {
        kind.unwrap_or(if length == 0 {
            Self::Service
        } else {
            Self::Session
        })
    }

    /// `None` for a row that could be in neither kind of file.
    pub fn of_row(row: &Record) -> Option<Self> {
        match Row::of(row) {
            Row::Header(_) | Row::Entry(..) => Some(Self::Service),
            Row::OfSession => Some(Self::Session),
            Row::Unknown | Row::Damaged(_) => None,
        }
    }

    pub fn of_line(line: &Line) -> Option<Self> {
        Self::of_row(line.value.as_ref().ok()?.as_record()?)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Session => "session",
            Self::Service => "service",
        }
    }
}

/// Reads only as far as the first row that tells. `None` if no row does.
pub async fn kind_of_file(file: &dyn ChatBytes) -> Result<Option<ChatKind>> {
    let mut size = 512;
    loop {
        let (mut kind, end) = (None, file.length().min(size));
        read_stretch(file, 0..end, &mut |line| {
            kind = kind.or_else(|| ChatKind::of_line(&line))
        })
        .await?;
        if kind.is_some() || end == file.length() {
            return Ok(kind);
        }
        size *= 8;
    }
}

/// A session must neither read nor add to a service's file.
pub async fn refuse_service_file(file: &dyn ChatBytes) -> Result<()> {
    match kind_of_file(file).await? {
        Some(ChatKind::Service) => Err(service_file()),
        _ => Ok(()),
    }
}

pub fn service_file() -> Error {
    Kind::WrongFormat.error("this is a service's chat; open it with ChatService")
}
