//! Whatever becomes of a file's fields, each text in it is in the chat, or is of a kind that is dropped, or the
//! report names a loss. In the fixtures, a text starts with "Kept" or, if the manual says that it is dropped, "Aside".

use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::{samples::export_fixtures, shelf::*};

const CHANGES: [&str; 5] = ["remove", "blank", "null", "rename", "confuse"];

/// The JSON pointers of the objects in `value`, each with one of its keys.
fn fields_of(value: &Json, pointer: &str, found: &mut Vec<(String, String)>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        found.push((pointer.to_owned(), key.clone()));
        fields_of(inner, &format!("{pointer}/{key}"), found);
    }
    for (at, item) in value.as_array().into_iter().flatten().enumerate() {
        fields_of(item, &format!("{pointer}/{at}"), found);
    }
}

fn change(file: &mut Json, (pointer, key): &(String, String), change: &str) {
    let Some(holder) = file.pointer_mut(pointer).and_then(Json::as_object_mut) else {
        return;
    };
    let (key, value) = match (change, holder.remove(key)) {
        ("rename", Some(value)) => (format!("{key}2"), value),
        // Another source has its text under this key.
        ("confuse", Some(value)) if key == "text" && !holder.contains_key("content") => {
            ("content".into(), value)
        }
        ("confuse", Some(value)) if key == "content" && !holder.contains_key("text") => {
            ("text".into(), value)
        }
        ("confuse", Some(value)) => (key.clone(), value),
        ("blank", Some(Json::Array(_))) => (key.clone(), json!([])),
        ("blank", Some(Json::Object(_))) => (key.clone(), json!({})),
        ("blank", Some(_)) => (key.clone(), json!("")),
        ("null", Some(_)) => (key.clone(), Json::Null),
        _ => return,
    };
    holder.insert(key, value);
}

/// The texts of `file` that its import neither keeps nor could be reporting. `None` if the report names a loss.
fn missing_from(file: &Json) -> Option<Vec<String>> {
    // ChatGPT's results that have no call are dropped, and its fixture's one "output" is such a result without this.
    let call = &file[0]["mapping"]["n5"]["message"];
    let has_call = call["recipient"] == "python" && call["author"]["role"] == "assistant";
    let (shelf, file) = (Shelf::new(), file.to_string());
    let outcomes = shelf.import_pieces([file.as_bytes()]).ok()?;
    let is_whole = |outcome: &Json| outcome["lost"] == json!([]);
    let outcomes = outcomes.as_array().unwrap();
    assert!(!outcomes.is_empty(), "no outcome for {file}");
    if !outcomes.iter().all(is_whole) {
        return None;
    }
    let files = shelf.world.disk.files_below("").into_iter();
    let stored: String = files
        .filter(|(path, _)| !path.contains("index"))
        .map(|(_, bytes)| String::from_utf8_lossy(&bytes).into_owned())
        .collect();
    let texts = file
        .match_indices("Kept ")
        .map(|(at, _)| file[at..].split('.').next().unwrap());
    Some(
        texts
            .filter(|text| !stored.contains(text) && (has_call || !text.ends_with("output")))
            .map(str::to_owned)
            .collect(),
    )
}

#[test]
fn each_fixture_is_kept_whole_with_nothing_to_report() {
    for (name, file) in export_fixtures() {
        assert_eq!(
            missing_from(&file),
            Some(Vec::new()),
            "{name}: {}",
            Shelf::new().import(&file)
        );
    }
}

#[test]
fn no_change_to_one_field_loses_a_text_in_silence() {
    let mut silent = Vec::new();
    for (name, file) in export_fixtures() {
        let mut fields = Vec::new();
        fields_of(&file, "", &mut fields);
        for (field, kind) in fields
            .iter()
            .flat_map(|field| CHANGES.map(|kind| (field, kind)))
        {
            let mut changed = file.clone();
            change(&mut changed, field, kind);
            let missing = missing_from(&changed).filter(|missing| !missing.is_empty());
            silent.extend(
                missing.map(|missing| format!("{name}: {kind} {field:?} loses {missing:?}")),
            );
        }
    }
    assert!(silent.is_empty(), "{}", silent.join("\n"));
}

#[test]
fn no_random_changes_lose_a_text_in_silence() {
    let seeds = std::env::var("SEEDS").map_or(60, |count| count.parse().unwrap());
    let (mut silent, mut unreported) = (Vec::new(), 0);
    for (name, file) in export_fixtures() {
        let mut fields = Vec::new();
        fields_of(&file, "", &mut fields);
        for seed in 0..seeds {
            let (mut random, mut changed) = (Rng::with_seed(seed), file.clone());
            let changes: Vec<_> = (0..random.usize(2..6))
                .map(|_| {
                    (
                        random.choice(&fields).unwrap(),
                        random.choice(CHANGES).unwrap(),
                    )
                })
                .collect();
            changes
                .iter()
                .for_each(|(field, kind)| change(&mut changed, field, kind));
            let missing = missing_from(&changed);
            unreported += u64::from(missing.is_some());
            let missing = missing.filter(|missing| !missing.is_empty());
            silent.extend(missing.map(|missing| format!("{name}: {changes:?} lose {missing:?}")));
        }
    }
    assert!(silent.is_empty(), "{}", silent.join("\n"));
    // An import that reported a loss for every file would pass the check above.
    assert!(unreported > seeds, "only {unreported} files had no report");
}
