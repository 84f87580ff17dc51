//! The files that ChatGPT's messages point to.

use crate::{
    base::value::Value,
    import::{
        reading::{Times, text_in},
        turn::{ForeignTurn, NOT_IN_EXPORT},
    },
};

/// What newer zips say of their files.
#[derive(Default)]
pub struct FileIndex {
    /// From `<id>.dat` to the file's own name.
    pub names: Value,
    /// The user's library. It alone lists the images that were generated since August 2026.
    pub library: Value,
}

/// The files of a message, each with its id, and its name if the message has that.
pub fn files_of(message: &Value) -> Vec<(&str, &str)> {
    let metadata = message.field("metadata");
    let uploads = metadata.field("attachments").items().iter();
    let mut files: Vec<_> = uploads
        .map(|file| (text_in(file, "id"), text_in(file, "name")))
        .collect();
    let parts = message.field("content").field("parts").items().iter();
    let images = parts.filter(|part| text_in(part, "content_type") == "image_asset_pointer");
    let plots = metadata
        .field("aggregate_result")
        .field("messages")
        .items()
        .iter();
    let pointers = images
        .map(|image| text_in(image, "asset_pointer"))
        .chain(plots.filter_map(|plot| plot.field("image_url").as_str()));
    for pointer in pointers {
        let id = pointer.split_once("://").map_or(pointer, |(_, id)| id);
        if id.is_empty() || !files.iter().any(|(known, _)| *known == id) {
            files.push((id, ""));
        }
    }
    files
}

impl FileIndex {
    pub const NAMES: &str = "conversation_asset_file_names.json";
    pub const LIBRARY: &str = "library_files.json";

    pub fn add_files(&self, turn: &mut ForeignTurn, message: &Value) {
        for (id, name) in files_of(message) {
            self.add(turn, id, name);
        }
        let mut parts = message.field("content").field("parts").items().iter();
        if parts.any(|part| {
            text_in(part, "content_type").contains("audio_") && part.field("text").is_nullish()
        }) {
            turn.lose("speech is kept only as its transcription".to_owned());
        }
    }

    fn add(&self, turn: &mut ForeignTurn, id: &str, name: &str) {
        let name = match name {
            "" => text_in(&self.names, &format!("{id}.dat")),
            name => name,
        };
        let name = name
            .rsplit('/')
            .next()
            .filter(|name| !name.is_empty())
            .unwrap_or("image");
        // An entry is found by the start of its name, so a short id could find any file.
        match id.starts_with("file") && id.len() >= 16 {
            true => turn.asset(id, name),
            false => turn.missing_file(name, NOT_IN_EXPORT),
        }
    }

    /// Each goes after its message or, if the export left that out, after the last one before it.
    pub fn add_generated(&self, conversation: &str, turns: &mut [ForeignTurn], times: Times) {
        for file in self.library.items() {
            let id = text_in(file, "file_id");
            if file.field("origination_thread_id").as_str() != Some(conversation)
                || file.field("image_gen_generation_id").is_nullish()
                || turns.iter().any(|turn| turn.has_asset(id))
            {
                continue;
            }
            let made = times.read(file.field("created_at")).unwrap_or(f64::MAX);
            let rank = |turn: &ForeignTurn| match turn.time {
                _ if *turn.id == *text_in(file, "origination_message_id") => f64::INFINITY,
                Some(time) if time <= made => time,
                _ => f64::MIN,
            };
            if let Some(turn) = turns.iter_mut().max_by(|a, b| rank(a).total_cmp(&rank(b))) {
                turn.call("image_gen", &Value::Null, "", None);
                self.add(turn, id, text_in(file, "file_name"));
            }
        }
    }
}
