//! A layer imports only from those that src/lib.rs lists before it.

use std::{fs, path::Path};

/// Beyond the order, these layers know nothing of these others.
const STRANGERS: [(&str, &[&str]); 3] = [
    ("files", &["model"]),
    (
        "sync",
        &["service", "session", "compat", "library", "import"],
    ),
    ("service", &["session", "compat"]),
];

fn layers() -> Vec<String> {
    let root =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/lib.rs")).unwrap();
    let names = root
        .lines()
        .filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';'));
    names.map(str::to_owned).collect()
}

/// Each Rust file at or below `path`, with how many folders down from `src` its module is.
fn sources(path: &Path, depth: usize) -> Vec<(String, usize, String)> {
    if let Ok(entries) = fs::read_dir(path) {
        return entries
            .flat_map(|entry| sources(&entry.unwrap().path(), depth + 1))
            .collect();
    }
    let depth = depth - usize::from(path.ends_with("mod.rs"));
    let text = fs::read_to_string(path)
        .ok()
        .filter(|_| path.extension().is_some_and(|ending| ending == "rs"));
    Vec::from_iter(text.map(|text| (path.display().to_string(), depth, text)))
}

/// The first names of the paths that start at the crate's root, in the code of a module at this depth.
fn imported(source: &str, depth: usize) -> Vec<String> {
    let code: String = source
        .lines()
        .flat_map(|line| line.split("//").next().unwrap().split_whitespace())
        .collect();
    let code = code.replace(&"super::".repeat(depth), "crate::");
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        let (mut nesting, mut name, mut is_first) = (0, String::new(), true);
        for letter in path.chars() {
            if letter.is_alphanumeric() || letter == '_' {
                name.push(letter);
                continue;
            }
            names.extend(
                Some(std::mem::take(&mut name)).filter(|name| is_first && !name.is_empty()),
            );
            nesting += i32::from(letter == '{') - i32::from(letter == '}');
            is_first = nesting == 1 && matches!(letter, '{' | ',');
            if nesting == 0 {
                break;
            }
        }
    }
    names
}

#[test]
fn imports_are_found_in_every_form() {
    let source = "use crate::{a::{x, y}, b};\nuse super::super::c::z; // crate::no\nfn f() { crate::d::g(super::h) }";
    assert_eq!(imported(source, 2), ["a", "b", "c", "d"]);
}

#[test]
fn imports_run_one_way() {
    let (layers, src) = (layers(), Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let mut faults = Vec::new();
    for (place, layer) in layers.iter().enumerate() {
        let files = [
            sources(&src.join(layer), 1),
            sources(&src.join(format!("{layer}.rs")), 1),
        ]
        .concat();
        assert!(!files.is_empty(), "{layer} has no files");
        let strangers = STRANGERS
            .iter()
            .filter(|(own, _)| own == layer)
            .flat_map(|(_, others)| *others);
        let banned: Vec<&str> = layers[place + 1..]
            .iter()
            .map(String::as_str)
            .chain(strangers.copied())
            .collect();
        for (path, depth, text) in files {
            let wrong = imported(&text, depth)
                .into_iter()
                .filter(|name| banned.contains(&name.as_str()));
            faults.extend(wrong.map(|name| format!("{path} imports from {name}")));
        }
    }
    assert_eq!((faults, layers.len() > 10), (Vec::new(), true));
}
