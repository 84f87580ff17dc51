//! Chats in a store that the app brings, through its `get` and `set` alone. That interface has no
//! offsets, so each turn reads the whole chat, and durability is the store's own.

use std::{any::Any, rc::Rc};

use sha2::{Digest, Sha256};

use crate::{
    base::{
        error::{Error, Kind, Result},
        task::Task,
        value::{Record, Value, json, trim},
    },
    log::{
        ChatLock, ChatStore, Cursor, Line, LineReader, OpenLog, Relation, note_key, read_lines,
        refuse_service_file,
    },
    store::{Guard, Locks, Stamp, Table, check_size},
};

pub struct AppStore {
    store: Value,
    locks: Rc<dyn Locks>,
}

struct AppLog<'a> {
    store: &'a AppStore,
    chat: &'a str,
    /// The chat as text again, after the store parsed it.
    text: String,
    /// A list of parsed rows does not show whether the file ends with a line break.
    ends_line: Option<bool>,
    _lock: Guard,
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
        stamp: Stamp(digest.finalize().to_vec()),
        offset,
        ..Cursor::default()
    }
}

impl<'a> OpenLog<'a> for AppLog<'a> {
    fn relation(&self, cursor: &Cursor) -> Relation {
        let known = rows(&self.text).take(cursor.offset as usize);
        match cursor.offset == 0 || cursor_after(known).stamp == cursor.stamp {
            true => Relation::Continues,
            false => Relation::Replaced,
        }
    }

    fn read<'b>(
        &'b self,
        from: Option<&'b Cursor>,
        sink: &'b mut dyn FnMut(Line),
    ) -> Task<'b, Cursor> {
        Box::pin(async move {
            let mut cursor = cursor_after(rows(&self.text));
            match from {
                None => refuse_service_file(self.text.as_bytes())?,
                Some(known) if known.offset > 0 => {
                    let mut lines = LineReader::new(known.offset as u32, 0, sink);
                    for row in rows(&self.text).skip(known.offset as usize) {
                        lines.feed(format!("{row}\n").as_bytes())?;
                    }
                    cursor.ends_line = known.ends_line && known.offset == cursor.offset;
                }
                Some(_) => read_lines(self.text.as_bytes(), sink)?,
            }
            Ok(cursor)
        })
    }

    fn append(self: Box<Self>, end: Cursor, added: Vec<String>) -> Task<'a, Cursor> {
        Box::pin(async move {
            // In doubt, a blank line does no harm, and two rows on one line lose both.
            let start = if self.ends_line.unwrap_or(end.ends_line) {
                ""
            } else {
                "\n"
            };
            let text = format!("{start}{}\n", added.join("\n"));
            let rest = [text.as_str().into(), true.into()];
            self.store
                .call("set", Table::chats(), self.chat, &rest)
                .await?;
            Ok(Cursor {
                ends_line: true,
                ..cursor_after(rows(&self.text).chain(rows(&text)))
            })
        })
    }

    fn rewrite(self: Box<Self>, bytes: Vec<u8>, _: Vec<Rc<str>>) -> Task<'a, ()> {
        Box::pin(async move {
            let text = Value::from(&*String::from_utf8_lossy(&bytes));
            self.store
                .call("set", Table::chats(), self.chat, &[text])
                .await
                .map(drop)
        })
    }
}

impl AppStore {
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

    /// The text, and whether it ends with a line break.
    async fn contents(&self, chat: &str) -> Result<(String, Option<bool>)> {
        let stored = self.get(Table::chats(), chat).await;
        let parsed = match stored.map_err(Error::while_reading)? {
            Value::Undefined | Value::Null => Vec::new(),
            Value::String(text) => {
                return Ok((
                    text.to_string(),
                    Some(text.is_empty() || text.ends_with('\n')),
                ));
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
        Ok((text, ends_line))
    }
}

impl ChatStore for AppStore {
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

    fn open<'a>(
        &'a self,
        chat: &'a str,
        _: Option<Cursor>,
        _: bool,
    ) -> Task<'a, Box<dyn OpenLog<'a> + 'a>> {
        Box::pin(async move {
            let _lock = self.locks.lock(&format!("append/{chat}")).await?;
            let (text, ends_line) = self.contents(chat).await?;
            Ok(Box::new(AppLog {
                store: self,
                chat,
                text,
                ends_line,
                _lock,
            }) as _)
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

    fn set_note<'a>(&'a self, chat: &'a str, note: Record) -> Task<'a, Value> {
        Box::pin(async move {
            let key = note_key(chat);
            self.call("set", Table::memories(), &key, &[note.into()])
                .await
        })
    }
}
