//! Made-up chats, in our formats and in others'.

use std::{collections::BTreeMap, path::PathBuf};

use serde_json::{Value as Json, json};

pub const HEADER: &str = "{\"format\":\"chatkeep-service\",\"version\":1,\"sessionId\":\"s\"}\n";

pub fn session_row(role: &str, content: &str, time: u64) -> String {
    format!(
        "{}\n",
        json!({ "role": role, "content": content, "timestamp": time })
    )
}

pub fn service_row(id: &str, parent: Option<&str>, content: &str) -> String {
    let row = json!({ "type": "message", "id": id, "parent": parent, "role": "user", "content": content, "createdAt": 5 });
    format!("{row}\n")
}

pub fn chatgpt_node(parent: &str, role: &str, text: &str, seconds: f64) -> Json {
    let content = json!({ "content_type": "text", "parts": [text] });
    json!({ "parent": parent, "message": { "author": { "role": role }, "create_time": seconds, "content": content } })
}

/// One branch, without `children`.
pub fn chatgpt(id: &str, texts: &[&str]) -> Json {
    let mut mapping = json!({ "n0": { "parent": null, "message": null } });
    for (at, text) in texts.iter().enumerate() {
        let role = ["user", "assistant"][at % 2];
        mapping[format!("n{}", at + 1)] =
            chatgpt_node(&format!("n{at}"), role, text, 100.0 + at as f64);
    }
    json!({ "id": id, "title": format!("Title {id}"), "current_node": format!("n{}", texts.len()), "mapping": mapping })
}

/// A Claude conversation whose question has a text file.
pub fn with_attachment(id: &str, text: &str) -> Json {
    let file = json!({ "file_name": "notes.txt", "extracted_content": text });
    json!({ "uuid": id, "name": id, "chat_messages": [{ "uuid": "q", "sender": "human", "text": "Read it", "attachments": [file] }] })
}

/// A file from each source that is read, by the name of its fixture.
pub fn export_fixtures() -> BTreeMap<String, Json> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/exports");
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        (
            name,
            serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap(),
        )
    };
    paths.map(read).collect()
}
