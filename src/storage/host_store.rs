//! Chats in a store that the app brings, through its `get` and `set` alone. That interface has no
//! offsets, so each turn reads the whole chat, and durability is the store's own.

use std::{any::Any, rc::Rc};

use sha2::{Digest, Sha256};

use super::{
    ChatLock, ChatRead, ChatStore, Cursor, Guard, Line, Locks, Table,
    chat_store::{refuse_service_file, replaced},
    check_size,
    layout::note_key,
    lines::LineReader,
};
use crate::{
    error::{Error, Kind, Result},
    task::Task,
    value::{Record, Value, json, trim},
};

pub struct HostStore {
    store: Value,
    locks: Rc<dyn Locks>,
}

/// A chat as text again, after the store parsed it.
struct Contents {
    text: String,
    /// A list of parsed rows does not show whether the file ends with a line break.
    ends_line: Option<bool>,
}

/// The rows without their line ends, which a store's parsing does not keep.
fn rows(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(trim).filter(|row| !row.is_empty())
}

/// A cursor here is a count of rows and their digest.
fn cursor_after<'a>(rows: impl Iterator<Item = &'a str>) -> Cursor {
    let (mut digest, mut offset) = (Sha256::new(), 0);
    for row in rows {
        digest.update(row);
        offset += 1;
    }
    Cursor {
        stamp: digest.finalize().to_vec(),
        offset,
        ..Cursor::default()
    }
}

impl Contents {
    fn continues(&self, cursor: &Cursor) -> bool {
        let known = rows(&self.text).take(cursor.offset as usize);
        cursor.offset == 0 || cursor_after(known).stamp == cursor.stamp
    }

    fn read(&self, from: Option<&Cursor>, sink: &mut dyn FnMut(Line)) -> Result<ChatRead> {
        let restarted = from.is_some_and(|cursor| !self.continues(cursor));
        let mut cursor = cursor_after(rows(&self.text));
        match from {
            None => refuse_service_file(self.text.as_bytes())?,
            Some(known) if !restarted && known.offset > 0 => {
                let mut lines = LineReader::new(known.offset as u32, 0, sink);
                for row in rows(&self.text).skip(known.offset as usize) {
                    lines.feed(format!("{row}\n").as_bytes())?;
                }
                cursor.ends_line = known.ends_line && known.offset == cursor.offset;
            }
            Some(_) => {
                let mut lines = LineReader::new(0, 0, sink);
                lines.feed(self.text.as_bytes())?;
                lines.finish()?;
            }
        }
        Ok(ChatRead { cursor, restarted })
    }
}

impl HostStore {
    pub fn new(store: Value, locks: Rc<dyn Locks>) -> Result<Self> {
        if !(store.member("get")?.is_function() && store.member("set")?.is_function()) {
            let problem = "storage must be a DBOPFS, or an object with get and set methods";
            return Err(Kind::BadInput.error(problem));
        }
        Ok(Self { store, locks })
    }

    async fn call(&self, method: &str, table: Table, key: &str, rest: &[Value]) -> Result<Value> {
        let args = [&[table.name().into(), key.into()], rest].concat();
        Ok(self.store.invoke(method, &args)?.awaited().await?)
    }

    async fn get(&self, table: Table, key: &str) -> Result<Value> {
        // `true` tells a store with a cache to pass it by.
        self.call("get", table, key, &[true.into()]).await
    }

    async fn contents(&self, chat: &str) -> Result<Contents> {
        let stored = self.get(Table::chats(), chat).await;
        let parsed = match stored.map_err(Error::while_reading)? {
            Value::Undefined | Value::Null => Vec::new(),
            Value::String(text) => {
                return Ok(Contents {
                    ends_line: Some(text.is_empty() || text.ends_with('\n')),
                    text: text.to_string(),
                });
            }
            other => other.clone().into_array()?.unwrap_or_else(|| vec![other]),
        };
        let mut text = String::new();
        for row in &parsed {
            match row {
                Value::String(unparsed) => text += unparsed,
                // What is not JSON becomes `null`, and so is reported as damaged.
                row => text += row.to_json().unwrap_or_default().as_str().unwrap_or("null"),
            }
            text += "\n";
            check_size(text.len() as u64)?;
        }
        let ends_line = parsed.is_empty().then_some(true);
        Ok(Contents { text, ends_line })
    }
}

impl ChatStore for HostStore {
    fn is(&self, other: &dyn ChatStore) -> bool {
        let other = (other as &dyn Any).downcast_ref::<Self>();
        other.is_some_and(|other| other.store == self.store)
    }

    fn ready(&self) -> Task<'_, ()> {
        Box::pin(async {
            Ok(self
                .store
                .member("readyPromise")?
                .awaited()
                .await
                .map(drop)?)
        })
    }

    fn lock(&self, chat: &str, lock: ChatLock) -> Task<'static, Guard> {
        self.locks.lock(&lock.name(chat))
    }

    fn try_lock(&self, chat: &str, lock: ChatLock) -> Task<'static, Option<Guard>> {
        self.locks.try_lock(&lock.name(chat))
    }

    fn read<'a>(
        &'a self,
        chat: &'a str,
        from: Option<&'a Cursor>,
        sink: &'a mut dyn FnMut(Line),
    ) -> Task<'a, ChatRead> {
        Box::pin(async move { self.contents(chat).await?.read(from, sink) })
    }

    fn append<'a>(
        &'a self,
        chat: &'a str,
        from: Option<&'a Cursor>,
        added: &'a [String],
        sink: &'a mut dyn FnMut(Line),
    ) -> Task<'a, Cursor> {
        Box::pin(async move {
            let _lock = self.locks.lock(&format!("append/{chat}")).await?;
            let contents = self.contents(chat).await?;
            let ChatRead { cursor, restarted } = contents.read(from, sink)?;
            if restarted {
                return Err(replaced(chat));
            }
            if added.is_empty() {
                return Ok(cursor);
            }
            // In doubt, a blank line does no harm, and two rows on one line lose both.
            let ends_line = contents.ends_line.unwrap_or(cursor.ends_line);
            let text = format!(
                "{}{}\n",
                if ends_line { "" } else { "\n" },
                added.join("\n")
            );
            let rest = [text.as_str().into(), true.into()];
            self.call("set", Table::chats(), chat, &rest).await?;
            Ok(Cursor {
                ends_line: true,
                ..cursor_after(rows(&contents.text).chain(rows(&text)))
            })
        })
    }

    fn note<'a>(&'a self, chat: &'a str) -> Task<'a, Option<Record>> {
        Box::pin(async move {
            // Text, a record or a list of one, depending on the chat's extension.
            let note = match self
                .get(Table::memories(), &note_key(chat))
                .await?
                .snapshot()?
            {
                Value::String(text) => json::parse(&text).unwrap_or_default(),
                Value::Array(mut rows) => rows.pop().unwrap_or_default(),
                note => note,
            };
            Ok(note.into_record()?)
        })
    }

    fn set_note<'a>(&'a self, chat: &'a str, of: &'a Cursor, note: Record) -> Task<'a, Value> {
        Box::pin(async move {
            if !self.contents(chat).await?.continues(of) {
                return Ok(false.into());
            }
            let key = note_key(chat);
            self.call("set", Table::memories(), &key, &[note.into()])
                .await
        })
    }
}
