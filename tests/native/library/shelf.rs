//! A library with its store, and its operations as plain JSON.

use std::{collections::BTreeMap, rc::Rc};

use chatkeep::{
    base::{Bytes, error::Result, task::Task},
    files::Table,
    import::{ExportFile, ExportFiles, Import},
    library::{BackupFiles, Library, MANIFEST, Restore, Search, manifest_of},
};
use serde_json::{Value as Json, json};

use super::samples::session_row;
use crate::support::{CHAT, World, json_of, plain_json, store::through_a_channel, value};

/// The files of a backup, by their paths.
#[derive(Clone, Default)]
pub struct Backup(pub BTreeMap<String, Vec<u8>>);

impl Backup {
    pub async fn of(library: &Library, names: &[&str]) -> Result<Self> {
        let (mut files, mut entries) = (BTreeMap::new(), Vec::new());
        for (number, name) in (1..).zip(names) {
            let chat = library.back_up(name, number, u64::MAX).await?.unwrap();
            for (id, path) in chat.attachments {
                files.extend(
                    library
                        .attachment(&id)
                        .await?
                        .map(|content| (path, content.into_vec())),
                );
            }
            files.insert(chat.path, chat.bytes);
            entries.push(chat.entry.into());
        }
        files.insert(MANIFEST.into(), manifest_of(&entries)?);
        Ok(Self(files))
    }

    pub async fn restore_in(self, library: Rc<Library>) -> Result<Json> {
        let (mut restore, mut outcomes) =
            (Restore::start(library, Rc::new(self)).await?, Vec::new());
        loop {
            let (more, is_done) = restore.step().await?;
            outcomes.extend(more);
            if is_done {
                return Ok(plain_json(&outcomes));
            }
        }
    }
}

impl BackupFiles for Backup {
    fn read<'a>(&'a self, path: &'a str) -> Task<'a, Option<Bytes>> {
        Box::pin(async move { Ok(self.0.get(path).cloned().map(Bytes::from)) })
    }
}

/// The names and contents of the files beside the conversations.
#[derive(Clone, Default)]
pub struct Zip(pub Vec<(&'static str, Vec<u8>)>);

impl ExportFiles for Zip {
    fn read<'a>(&'a self, start: &'a str) -> Task<'a, ExportFile> {
        let file = self.0.iter().find(|(name, _)| name.starts_with(start));
        let file = file.map_or(ExportFile::Missing, |(_, bytes)| {
            ExportFile::Found(Rc::new(bytes.clone()))
        });
        Box::pin(async { Ok(file) })
    }
}

pub struct Shelf {
    pub zip: Zip,
    pub world: World,
    pub library: Rc<Library>,
    pub index: Rc<Search>,
}

fn library_of(world: &World) -> (Rc<Library>, Rc<Search>) {
    let store = through_a_channel(world.store(), world.runtime.clone());
    (
        Library::new(store.clone(), world.runtime.clone()),
        Search::new(store, world.runtime.clone()),
    )
}

/// A shelf with one session's chat, which has these messages.
pub fn shelf_with(texts: &[&str]) -> Shelf {
    let (shelf, rows) = (
        Shelf::new(),
        texts.iter().map(|text| session_row("user", text, 1)),
    );
    shelf.write(CHAT, &rows.collect::<String>(), false);
    shelf
}

pub fn column(rows: &Json, key: &str) -> Vec<String> {
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row[key].as_str().unwrap().to_owned())
        .collect()
}

/// Each message as its role, its text, its calls and the names of its files.
pub fn lines(messages: &Json) -> Vec<String> {
    let line = |message: &Json| {
        let text = |value: &Json| value.as_str().unwrap().to_owned();
        let list = |key: &str| message[key].as_array().cloned().unwrap_or_default();
        let mut line = format!("{}: {}", text(&message["role"]), text(&message["content"]));
        for call in list("tool_calls") {
            line += &format!(
                "<{} {}>",
                text(&call["function"]["name"]),
                text(&call["function"]["arguments"])
            );
        }
        line.extend(
            list("attachments")
                .iter()
                .map(|file| format!("<{}>", text(&file["name"]))),
        );
        line.extend(
            message["outcome"]
                .as_str()
                .map(|outcome| format!("<{outcome}>")),
        );
        line
    };
    messages.as_array().unwrap().iter().map(line).collect()
}

impl Shelf {
    pub fn new() -> Self {
        Self::on(World::new())
    }

    pub fn on(world: World) -> Self {
        let (library, index) = library_of(&world);
        Self {
            zip: Zip::default(),
            world,
            library,
            index,
        }
    }

    /// Starts afresh on the same disk, as after a reload of the page.
    pub fn reload(&mut self) {
        self.world.restart();
        (self.library, self.index) = library_of(&self.world);
    }

    /// Makes the disk work again, and reloads if it had crashed. Tells whether the planned fault happened.
    pub fn repair(&mut self) -> bool {
        let (has_crashed, was_struck) = (self.world.disk.has_crashed(), self.world.disk.repair());
        if has_crashed {
            self.reload();
        }
        was_struck
    }

    pub fn write(&self, name: &str, text: &str, append: bool) {
        self.world.pass(1.0);
        self.world.set(&Table::chats(), name, text, append).unwrap();
    }

    pub fn file(&self, name: &str) -> String {
        self.world.get(&Table::chats(), name).unwrap()
    }

    pub fn files_in(&self, folder: &str) -> Vec<String> {
        self.world
            .disk
            .files_below(folder)
            .into_iter()
            .map(|(path, _)| path)
            .collect()
    }

    pub fn list(&self) -> Json {
        self.list_with(json!({}))
    }

    pub fn list_with(&self, options: Json) -> Json {
        serde_json::from_str(&self.world.run(self.library.list(value!(options))).unwrap()).unwrap()
    }

    pub fn page(&self, name: &str, options: Json) -> Json {
        json_of(
            &self
                .world
                .run(self.library.read(name, value!(options)))
                .unwrap(),
        )
    }

    /// The active branch, read `last` messages at a time.
    pub fn paged(&self, name: &str, last: usize) -> Json {
        let (mut messages, mut before) = (Vec::new(), Json::Null);
        loop {
            let page = self.page(name, json!({ "last": last, "before": before }));
            let found = page["messages"].as_array().unwrap();
            messages.splice(0..0, found.iter().cloned());
            before = page["before"].clone();
            if before.is_null() {
                return messages.into();
            }
            assert_eq!(found.len(), last);
        }
    }

    pub fn contents(&self, name: &str) -> Vec<String> {
        column(&self.paged(name, 50), "content")
    }

    pub fn search(&self, query: &str) -> Json {
        self.search_with(query, json!({ "limit": 10_000 }))
    }

    pub fn search_with(&self, query: &str, options: Json) -> Json {
        let hits = self.index.search(query, value!(options));
        plain_json(&self.world.run(hits).unwrap())
    }

    pub fn set_title(&self, name: &str, title: &str) {
        self.world.pass(1.0);
        self.world.run(self.library.set_title(name, title)).unwrap();
    }

    pub fn delete(&self, name: &str) {
        self.world.run(self.library.delete(name)).unwrap();
    }

    pub fn fork(&self, name: &str, options: Json) -> Result<String> {
        Ok(self
            .world
            .run(self.library.fork(name, value!(options)))?
            .to_string())
    }

    pub fn back_up(&self, names: &[&str]) -> Backup {
        self.world.run(Backup::of(&self.library, names)).unwrap()
    }

    pub fn restore(&self, backup: &Backup) -> Result<Json> {
        self.world
            .wait(backup.clone().restore_in(self.library.clone()))
    }

    pub fn import_pieces<'a>(&self, pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Json> {
        self.world.run(async {
            let (mut import, mut outcomes) = (
                Import::new(self.library.clone(), Rc::new(self.zip.clone())),
                Vec::new(),
            );
            for piece in pieces {
                outcomes.extend(import.feed(piece).await?);
            }
            import.end_file().await?;
            outcomes.extend(import.finish().await?);
            Ok(plain_json(&outcomes))
        })
    }

    pub fn import(&self, file: &impl ToString) -> Json {
        self.import_pieces(file.to_string().as_bytes().chunks(1 << 16))
            .unwrap()
    }

    /// The active branch of the one chat in `file`, and what was lost of it.
    pub fn imported(&self, file: Json) -> (Json, Json) {
        let outcomes = self.import(&file);
        let name = outcomes[0]["name"]
            .as_str()
            .unwrap_or_else(|| panic!("{outcomes}"));
        (self.paged(name, 50), outcomes[0]["lost"].clone())
    }

    /// Gives the chat's name.
    pub fn import_one(&self, conversation: Json) -> String {
        let outcomes = self.import(&json!([conversation]));
        assert!(outcomes[0]["name"].is_string(), "{outcomes}");
        column(&outcomes, "name").remove(0)
    }
}
