//! The store: its catalogue, its index, and what crashes and full disks leave of them.

mod catalogue;
pub mod costs;
mod listing;
mod races;
mod sweep;

use serde_json::{Value as Json, json};

use crate::library::{
    samples::{chatgpt, with_attachment},
    shelf::{Shelf, column},
};

const RECORDS: &str = ".chatkeep/chats";

/// The catalogue's file that is in use.
fn catalogue_of(shelf: &Shelf) -> (String, Vec<u8>) {
    let files = shelf.world.disk.files_below(RECORDS).into_iter();
    let mut used: Vec<_> = files
        .filter(|(path, bytes)| path.contains("catalogue") && !bytes.is_empty())
        .collect();
    assert_eq!(used.len(), 1);
    used.remove(0)
}

/// A store with titled and indexed chats. The first has an attachment, and the others each a word `word<n>`.
fn stocked(count: usize) -> (Shelf, Vec<String>) {
    let others = (1..count).map(|at| {
        chatgpt(
            &at.to_string(),
            &[&format!("Where is word{at}?"), "In the harbour"],
        )
    });
    let shelf = Shelf::new();
    let first = shelf.import_one(with_attachment("Title 0", "oilskins"));
    let names = column(&shelf.import(&Json::from_iter(others)), "name");
    (shelf, [vec![first], names].concat())
}

/// All that a user can see of the store, apart from times.
fn view(shelf: &Shelf) -> Json {
    let mut chats = serde_json::Map::new();
    for chat in shelf.list().as_array().unwrap() {
        let name = chat["name"].as_str().unwrap();
        let messages = shelf.paged(name, 50);
        let mut files = Vec::new();
        for file in messages
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|message| message["attachments"].as_array())
            .flatten()
        {
            let content = shelf
                .world
                .run(shelf.library.attachment(file["id"].as_str().unwrap()))
                .unwrap();
            files.push(
                String::from_utf8(content.expect("an attachment is missing").into_vec()).unwrap(),
            );
        }
        let (title, metadata, texts) = (
            &chat["title"],
            &chat["metadata"],
            column(&messages, "content"),
        );
        chats.insert(
            name.into(),
            json!({ "title": title, "metadata": metadata, "texts": texts, "files": files }),
        );
    }
    let found = ["harbour", "oilskins", "secret"].map(|word| {
        let mut names = column(&shelf.search(word), "name");
        names.sort();
        names
    });
    json!({ "chats": chats, "found": found })
}
