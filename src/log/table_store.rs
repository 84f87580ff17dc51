//! Chats as logs in our own tables.

use std::{any::Any, rc::Rc};

use super::{
    ChatLock, ChatStore, Cursor, Line, LineReader, OpenLog, Relation,
    attachments::keep_attachment,
    check_lines, encode_turn,
    lines::{check_weight, weight_of},
    note_key,
    row_set::refuse_service_file,
};
use crate::{
    base::{
        Buffer,
        error::Error,
        new_id,
        task::Task,
        value::{Record, Value, json, trim},
    },
    store::{Action, Bytes, Format, Guard, LogFile, Table, Tables, is_damage},
};

struct TableLog<'a> {
    tables: &'a Tables,
    chat: &'a str,
    file: LogFile<'a>,
}

impl<'a> OpenLog<'a> for TableLog<'a> {
    fn relation(&self, cursor: &Cursor) -> Relation {
        let (stamp, length) = (self.file.stamp(), self.file.committed().length);
        match cursor.stamp == *stamp {
            _ if cursor.offset == 0 => Relation::Continues,
            true if cursor.offset <= length => Relation::Continues,
            false if cursor.stamp.lineage() == stamp.lineage() && length > 0 => Relation::Rewritten,
            _ => Relation::Replaced,
        }
    }

    fn read<'b>(
        &'b self,
        from: Option<&'b Cursor>,
        sink: &'b mut dyn FnMut(Line),
    ) -> Task<'b, Cursor> {
        Box::pin(async move {
            let end = self.file.committed();
            if let (None, Some(reader)) = (from, self.file.reader()) {
                let start = reader.read(0..end.length.min(256)).await;
                refuse_service_file(&start.map_err(Error::while_reading)?)?;
            }
            let (offset, line_breaks) =
                from.map_or((end.length, 0), |from| (from.offset, from.line_breaks));
            let mut lines = LineReader::new(line_breaks, offset, sink);
            lines.weight = from.map_or(0, |from| from.weight);
            let read = self
                .file
                .read_from(offset, &mut |bytes| lines.feed(bytes))
                .await;
            read.map_err(Error::while_reading)?;
            Ok(Cursor {
                stamp: self.file.stamp().clone(),
                offset: end.length,
                weight: lines.weight,
                line_breaks: lines.finish()?,
                ends_line: self.file.reader().is_some() && !end.mid_line,
            })
        })
    }

    fn append(self: Box<Self>, end: Cursor, rows: Vec<String>) -> Task<'a, Cursor> {
        Box::pin(async move {
            let after = self.file.committed();
            let bytes = encode_turn(&rows, after.mid_line);
            let line_breaks = end.line_breaks + rows.len() as u32 + u32::from(after.mid_line);
            let weigh = |row: &String| weight_of(&json::parse(row).unwrap_or_default(), row.len());
            let weight = end.weight + rows.iter().map(weigh).sum::<u64>();
            if let Err(error) = check_lines(line_breaks).and(check_weight(weight)) {
                return self
                    .tables
                    .end_change(self.chat, true)
                    .await
                    .and(Err(error));
            }
            Ok(Cursor {
                weight,
                stamp: self.file.append(&bytes).await?,
                offset: end.offset + bytes.len() as u64,
                line_breaks,
                ends_line: true,
            })
        })
    }

    fn rewrite(self: Box<Self>, bytes: Vec<u8>, released: Vec<Rc<str>>) -> Task<'a, ()> {
        Box::pin(async move { self.file.rewrite(&bytes, !released.is_empty()).await })
    }
}

impl ChatStore for Tables {
    fn is(&self, other: &dyn ChatStore) -> bool {
        let other = (other as &dyn Any).downcast_ref::<Self>();
        other.is_some_and(|other| other.scope() == self.scope())
    }

    fn ready(&self) -> Task<'_, ()> {
        Box::pin(Tables::ready(self))
    }

    fn lock(&self, chat: &str, lock: ChatLock) -> Task<'static, Guard> {
        self.backend().lock(&lock.name(chat))
    }

    fn try_lock(&self, chat: &str, lock: ChatLock) -> Task<'static, Option<Guard>> {
        self.backend().try_lock(&lock.name(chat))
    }

    fn open<'a>(
        &'a self,
        chat: &'a str,
        known: Option<Cursor>,
        _to_rewrite: bool,
    ) -> Task<'a, Box<dyn OpenLog<'a> + 'a>> {
        Box::pin(async move {
            let known = known.as_ref().filter(|cursor| cursor.ends_line);
            let known = known.map(|cursor| (&cursor.stamp, cursor.offset));
            let file = self
                .lock_log(chat, known)
                .await
                .map_err(Error::while_reading)?;
            Ok(Box::new(TableLog {
                tables: self,
                chat,
                file,
            }) as _)
        })
    }

    fn note<'a>(&'a self, chat: &'a str) -> Task<'a, Option<Record>> {
        Box::pin(async move {
            let bytes = self.read_all(&Table::memories(), &note_key(chat)).await;
            let bytes = self.unless_damaged(bytes)?.unwrap_or_default();
            let note = json::parse(trim(&String::from_utf8_lossy(&bytes))).unwrap_or_default();
            Ok(note.into_record()?)
        })
    }

    fn set_note<'a>(&'a self, chat: &'a str, note: Record) -> Task<'a, Value> {
        Box::pin(async move {
            let (key, text) = (note_key(chat), json::stringify(&note));
            self.write(&Table::memories(), &key, text.as_bytes(), false)
                .await?;
            Ok(match Format::of(&key) {
                Format::Json => note.into(),
                Format::JsonLines => vec![note].into(),
                Format::Text => text.as_str().into(),
            })
        })
    }

    fn id(&self, create: bool) -> Task<'_, String> {
        Box::pin(async move {
            let table = Table::internal("chats/store");
            loop {
                let read = self.read_all(&table, "id").await;
                // Under another id, the calls that were made here show as unknown, and the chats go on.
                if read.as_ref().is_err_and(is_damage) {
                    self.unless_damaged(read)?;
                    self.delete(&table, "id").await?;
                    continue;
                }
                match read? {
                    None if create => {
                        let id = new_id(self.runtime());
                        self.create(&table, "id", Bytes::Here(id.as_bytes()))
                            .await?;
                    }
                    id => return Ok(String::from_utf8_lossy(&id.unwrap_or_default()).into_owned()),
                }
            }
        })
    }

    fn announce_turn(&self, chat: &str) {
        self.publish(&Table::turns(), chat, Action::Append);
    }

    fn keep_attachment<'a>(
        &'a self,
        chat: &'a str,
        id: &'a str,
        content: Option<&'a dyn Buffer>,
    ) -> Task<'a, ()> {
        Box::pin(keep_attachment(self, chat, id, content))
    }

    fn attachment<'a>(&'a self, id: &'a str) -> Task<'a, Option<Rc<dyn Buffer>>> {
        Box::pin(async { self.unless_damaged(self.read_buffer(&Table::attachments(), id).await) })
    }
}
