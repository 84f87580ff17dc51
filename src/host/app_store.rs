//! Chats in a store that the app brings, through its `get` and `set` alone. That interface has no
//! offsets, so each turn reads the whole chat, and durability is the store's own.

use std::{any::Any, rc::Rc};

use sha2::{Digest, Sha256};

use crate::{
    base::{
        Bytes,
        error::{Error, Kind, Result},
        task::Task,
        value::{Record, Value, json, trim},
    },
    chat::{Committed, InMemory, Line, LineReader, read_lines, refuse_service_file},
    files::{Guard, Locks, Table, check_size},
    store::{
        ChatLock, ChatStore, Cursor, File, OpenLog, Purpose, Relation, Stamp, Start, Version,
        note_key,
    },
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
    known: Version,
    _lock: Guard,
}

/// The rows without their line ends, which a store's parsing does not keep.
fn rows(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(trim).filter(|row| !row.is_empty())
}

/// A version here is a count of rows and their digest. It is `mid_line` unless the file is known to end with
/// a line break.
fn version_of<'a>(rows: impl Iterator<Item = &'a str>, mid_line: bool) -> Version {
    let (mut digest, mut length) = (Sha256::new(), 0);
    for row in rows {
        digest.update(row);
        length += 1;
    }
    let lineage = digest
        .finalize()
        .first_chunk()
        .copied()
        .map_or(0, u64::from_be_bytes);
    Version {
        stamp: Stamp {
            lineage,
            revision: 0,
        },
        end: Committed { length, mid_line },
        check: 0,
    }
}

impl AppLog<'_> {
    async fn set(&self, text: &str, appends: bool) -> Result<()> {
        let rest = [text.into()]
            .into_iter()
            .chain(appends.then_some(true.into()));
        self.store
            .call("set", Table::chats(), self.chat, &rest.collect::<Vec<_>>())
            .await
            .map(drop)
    }
}

impl<'a> OpenLog<'a> for AppLog<'a> {
    fn relation(&self) -> Relation {
        let known = rows(&self.text).take(self.known.length() as usize);
        match self.known.length() == 0 || version_of(known, false).stamp == self.known.stamp {
            true => Relation::Continues,
            false => Relation::Replaced,
        }
    }

    fn read<'b>(&'b self, start: Start, sink: &'b mut dyn FnMut(Line)) -> Task<'b, Cursor> {
        Box::pin(async move {
            match start {
                Start::End => refuse_service_file(&InMemory(self.text.as_bytes())).await?,
                Start::After(known) if known.version.length() > 0 => {
                    let mut lines = LineReader::new(known.version.length() as u32, 0, sink);
                    for row in rows(&self.text).skip(known.version.length() as usize) {
                        lines.feed(format!("{row}\n").as_bytes())?;
                    }
                }
                _ => read_lines(self.text.as_bytes(), sink)?,
            }
            let ended = version_of(rows(&self.text), false);
            let mid_line = !self.ends_line.unwrap_or(ended == self.known);
            Ok(Cursor {
                version: Version {
                    end: Committed {
                        mid_line,
                        ..ended.end
                    },
                    ..ended
                },
                ..Cursor::default()
            })
        })
    }

    fn append(
        self: Box<Self>,
        end: Cursor,
        added: Vec<String>,
        _: Vec<File>,
    ) -> Task<'a, Option<Cursor>> {
        Box::pin(async move {
            let text = format!(
                "{}{}\n",
                if self.ends_line == Some(false) {
                    "\n"
                } else {
                    ""
                },
                added.join("\n")
            );
            let version = version_of(rows(&self.text).chain(rows(&text)), false);
            self.set(&text, true).await?;
            // A store that parses may fail on a blank line, so none is added in doubt. If the last row did
            // lack its line break, it has swallowed the first new one, and the file is written again.
            if self.ends_line.is_none() && end.version.end.mid_line {
                let stored = self.store.contents(self.chat).await;
                if !stored.is_ok_and(|(stored, _)| rows(&stored).count() as u64 >= version.length())
                {
                    self.set(&format!("{}{text}", self.text), false).await?;
                }
            }
            Ok(Some(Cursor {
                version,
                ..Cursor::default()
            }))
        })
    }

    fn rewrite(self: Box<Self>, bytes: Bytes, _: Vec<File>) -> Task<'a, Option<Version>> {
        Box::pin(async move {
            let text = String::from_utf8_lossy(&bytes.contents()).into_owned();
            self.set(&text, false)
                .await
                .map(|()| Some(version_of(rows(&text), false)))
        })
    }

    fn set_note(self: Box<Self>, note: Record) -> Task<'a, Value> {
        Box::pin(async move {
            self.store
                .call(
                    "set",
                    Table::memories(),
                    &note_key(self.chat),
                    &[note.into()],
                )
                .await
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

    fn is_locked(&self, chat: &str, lock: ChatLock) -> Task<'static, bool> {
        self.locks.is_locked(&lock.name(chat))
    }

    fn open<'a>(
        &'a self,
        chat: &'a str,
        known: Option<Cursor>,
        _: Purpose,
        _: Option<u64>,
    ) -> Task<'a, Box<dyn OpenLog<'a> + 'a>> {
        Box::pin(async move {
            let _lock = self.locks.lock(&format!("append/{chat}")).await?;
            let (text, ends_line) = self.contents(chat).await?;
            Ok(Box::new(AppLog {
                store: self,
                chat,
                text,
                ends_line,
                known: known.unwrap_or_default().version,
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
}
