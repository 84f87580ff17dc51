//! Chats as logs in our own tables.

use std::any::Any;

use super::{
    Action, ChatLock, ChatRead, ChatStore, Cursor, FileReader, Format, Guard, Line, Table, Tables,
    chat_store::{refuse_service_file, replaced},
    commit::encode_turn,
    files::OpenFile,
    layout::{Location, note_key},
    lines::{LineReader, check_lines},
};
use crate::{
    error::{Error, Result},
    task::Task,
    value::{Record, Value, json},
};

/// A chat's file under its I/O lock.
pub struct OpenLog {
    at: Location,
    file: Option<OpenFile>,
    stamp: Vec<u8>,
    _lock: Guard,
}

impl OpenLog {
    /// `None` if the chat has no file.
    pub fn reader(&self) -> Option<&dyn FileReader> {
        self.file.as_ref().map(|file| file.reader.as_ref())
    }

    pub fn stamp(&self) -> &[u8] {
        &self.stamp
    }

    /// Of its whole turns.
    pub fn length(&self) -> u64 {
        self.file.as_ref().map_or(0, |file| file.committed.length)
    }

    fn continues(&self, cursor: &Cursor) -> bool {
        cursor.offset == 0 || (cursor.stamp == self.stamp && cursor.offset <= self.length())
    }

    async fn read(&self, from: Option<&Cursor>, sink: &mut dyn FnMut(Line)) -> Result<ChatRead> {
        let restarted = from.is_some_and(|cursor| !self.continues(cursor));
        let (offset, line_breaks) = match from {
            None => (self.length(), 0),
            Some(_) if restarted => (0, 0),
            Some(cursor) => (cursor.offset, cursor.line_breaks),
        };
        if let (None, Some(file)) = (from, &self.file) {
            let start = file.reader.read(0..self.length().min(256)).await;
            refuse_service_file(&start.map_err(Error::while_reading)?)?;
        }
        let mut lines = LineReader::new(line_breaks, offset, sink);
        if let Some(file) = &self.file {
            let read = file.read_from(offset, &mut |bytes| lines.feed(bytes)).await;
            read.map_err(Error::while_reading)?;
        }
        let cursor = Cursor {
            stamp: self.stamp.clone(),
            offset: self.length(),
            line_breaks: lines.finish()?,
            ends_line: self
                .file
                .as_ref()
                .is_some_and(|file| !file.committed.mid_line),
        };
        Ok(ChatRead { cursor, restarted })
    }
}

impl Tables {
    pub async fn open_log(&self, chat: &str) -> Result<OpenLog> {
        self.reopen_log(chat, None).await
    }

    async fn reopen_log(&self, chat: &str, from: Option<&Cursor>) -> Result<OpenLog> {
        let at = Location::of(&Table::chats(), chat)?;
        let known = from
            .filter(|cursor| cursor.ends_line)
            .map(|cursor| (&cursor.stamp[..], cursor.offset));
        let opened = async {
            let _lock = self.files.lock(&at).await?;
            let (file, stamp) = self.files.open_chat(&at, known).await?;
            Ok(OpenLog {
                _lock,
                file,
                stamp,
                at,
            })
        };
        opened.await.map_err(Error::while_reading)
    }
}

impl ChatStore for Tables {
    fn is(&self, other: &dyn ChatStore) -> bool {
        let other = (other as &dyn Any).downcast_ref::<Self>();
        other.is_some_and(|other| other.scope() == self.scope())
    }

    fn ready(&self) -> Task<'_, ()> {
        Box::pin(self.startup.settled())
    }

    fn lock(&self, chat: &str, lock: ChatLock) -> Task<'static, Guard> {
        self.files.backend.lock(&lock.name(chat))
    }

    fn try_lock(&self, chat: &str, lock: ChatLock) -> Task<'static, Option<Guard>> {
        self.files.backend.try_lock(&lock.name(chat))
    }

    fn read<'a>(
        &'a self,
        chat: &'a str,
        from: Option<&'a Cursor>,
        sink: &'a mut dyn FnMut(Line),
    ) -> Task<'a, ChatRead> {
        Box::pin(async move { self.reopen_log(chat, from).await?.read(from, sink).await })
    }

    fn append<'a>(
        &'a self,
        chat: &'a str,
        from: Option<&'a Cursor>,
        rows: &'a [String],
        sink: &'a mut dyn FnMut(Line),
    ) -> Task<'a, Cursor> {
        Box::pin(async move {
            let log = self.reopen_log(chat, from).await?;
            if from.is_some_and(|cursor| !log.continues(cursor)) {
                return Err(replaced(chat));
            }
            let mut cursor = log.read(from, sink).await?.cursor;
            if rows.is_empty() {
                return Ok(cursor);
            }
            let after = log.file.as_ref().map(|f| f.committed).unwrap_or_default();
            let bytes = encode_turn(rows, after);
            cursor.offset += bytes.len() as u64;
            cursor.ends_line = true;
            cursor.line_breaks += rows.len() as u32 + u32::from(after.mid_line);
            check_lines(cursor.line_breaks)?;
            if let Some(stamp) = self.files.append(&log.at, log.file, &bytes).await? {
                cursor.stamp = stamp;
            }
            self.changed(&log.at, Action::Append);
            Ok(cursor)
        })
    }

    fn keep_attachment<'a>(
        &'a self,
        chat: &'a str,
        id: &'a str,
        content: Option<&'a [u8]>,
    ) -> Task<'a, ()> {
        Box::pin(Tables::keep_attachment(self, chat, id, content))
    }

    fn attachment<'a>(&'a self, id: &'a str) -> Task<'a, Option<Vec<u8>>> {
        Box::pin(async { self.read_all(&Table::attachments(), id).await })
    }

    fn note<'a>(&'a self, chat: &'a str) -> Task<'a, Option<Record>> {
        Box::pin(async move {
            let bytes = self
                .read_all(&Table::memories(), &note_key(chat))
                .await?
                .unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let note = json::parse(crate::value::trim(&text)).unwrap_or_default();
            Ok(note.into_record()?)
        })
    }

    fn set_note<'a>(&'a self, chat: &'a str, of: &'a Cursor, note: Record) -> Task<'a, Value> {
        Box::pin(async move {
            // Under the chat's lock, so that a note cannot outlive a chat that is being deleted.
            let log = self.open_log(chat).await?;
            if !log.continues(of) {
                return Ok(false.into());
            }
            let (key, text) = (note_key(chat), json::stringify(&note));
            let table = Table::memories();
            self.write(&table, &key, text.as_bytes(), false).await?;
            Ok(match Format::of(&key) {
                Format::Json => note.into(),
                Format::JsonLines => vec![note].into(),
                Format::Text => text.as_str().into(),
            })
        })
    }
}
