//! A library with its store, and its operations as plain JSON.

use std::rc::Rc;

use chatkeep::{
    base::{error::Result, task::Task},
    library::{Calendar, ExportFile, ExportFiles, Import, Library},
    store::{Backend, Table},
};
use serde_json::{Value as Json, json};

use crate::support::{World, json_of, plain_json, value};

/// A date is written as `@` and its milliseconds.
struct TestCalendar;

impl Calendar for TestCalendar {
    fn parse(&self, text: &str) -> Option<f64> {
        text.strip_prefix('@')?.parse().ok()
    }

    fn iso_text(&self, time: f64) -> String {
        format!("@{time}")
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
}

fn library_of(world: &World) -> Rc<Library> {
    Library::new(
        world.tables.clone(),
        world.runtime.clone(),
        Rc::new(TestCalendar),
    )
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
        let world = World::new();
        Self {
            zip: Zip::default(),
            library: library_of(&world),
            world,
        }
    }

    pub fn reload(&mut self) {
        self.library = library_of(&self.world);
    }

    pub fn write(&self, name: &str, text: &str, append: bool) {
        self.world.pass(1.0);
        self.world
            .run(
                self.world
                    .tables
                    .write(&Table::chats(), name, text.as_bytes(), append),
            )
            .unwrap();
    }

    pub fn file(&self, name: &str) -> String {
        self.world.get(&Table::chats(), name).unwrap()
    }

    pub fn files_in(&self, folder: &str) -> Vec<String> {
        let files = self
            .world
            .run(self.world.disk.files.file_infos(folder))
            .unwrap();
        files
            .into_iter()
            .map(|(name, _)| format!("{folder}/{name}"))
            .collect()
    }

    pub fn list(&self) -> Json {
        plain_json(&self.world.run(self.library.list()).unwrap())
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
        let hits = self.library.search(query, value!({ "limit": 10_000 }));
        plain_json(&self.world.run(hits).unwrap())
    }

    pub fn set_title(&self, name: &str, title: &str) {
        self.world.pass(1.0);
        self.world.run(self.library.set_title(name, title)).unwrap();
    }

    pub fn delete(&self, name: &str) {
        self.world.run(self.library.delete(name)).unwrap();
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
