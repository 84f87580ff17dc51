//! The list stays right, whoever changes the chats and wherever they are stopped.

use std::rc::Rc;

use chatkeep::files::Table;
use serde_json::{Value as Json, json};

use super::{RECORDS, stocked};
use crate::{
    library::{
        samples::{service_row, session_row},
        shelf::{Shelf, column},
    },
    support::{Fault, value},
};

fn marks(shelf: &Shelf) -> usize {
    shelf.files_in(&format!("{RECORDS}/touched")).len()
}

/// A store of sessions named `c0` and so on, which has been at rest.
fn many(count: u64) -> Shelf {
    let mut shelf = Shelf::new();
    for at in 0..count {
        shelf.write(&format!("c{at}"), &session_row("user", "Hi", at), false);
    }
    shelf.list();
    shelf.world.idle(3000);
    shelf.reload();
    shelf
}

#[test]
fn a_start_reads_only_the_chats_that_are_marked() {
    let mut shelf = many(20);
    shelf.world.disk.chat_bytes_read.take();
    shelf.list();
    assert_eq!(shelf.world.disk.chat_bytes_read.take(), 0);

    shelf.write("c3", &session_row("user", "Again", 9000), true);
    shelf.reload();
    shelf.world.disk.chat_bytes_read.take();
    assert_eq!(shelf.list()[0]["name"], "c3");
    assert_eq!(
        (shelf.world.disk.chat_bytes_read.take(), marks(&shelf)),
        (shelf.file("c3").len() as u64, 1)
    );
    shelf.world.idle(70_000);
    shelf.reload();
    assert_eq!(
        (shelf.list()[0]["name"].clone(), marks(&shelf)),
        (json!("c3"), 0)
    );
}

#[test]
fn a_mark_goes_with_its_chat() {
    let shelf = many(1);
    shelf.write("c0", &session_row("user", "Again", 5), true);
    assert_eq!(marks(&shelf), 1);
    shelf.delete("c0");
    assert_eq!(marks(&shelf), 0);
}

#[test]
fn what_another_program_does_is_found_when_the_store_is_idle() {
    let (mut shelf, names) = stocked(4);
    let (disk, path) = (shelf.world.disk.clone(), |at: usize| {
        format!("chats/{}", names[at])
    });
    shelf.world.pass(1000.0);
    disk.put("chats/new", session_row("user", "word7", 1).as_bytes());
    disk.put(
        &path(1),
        shelf.file(&names[1]).replace("word1", "word8").as_bytes(),
    );
    disk.put(
        &path(2),
        (shelf.file(&names[2]) + &service_row("z", None, "word9")).as_bytes(),
    );
    disk.unlink(&path(3));
    shelf.reload();
    shelf.list();
    shelf.world.idle(3000);
    let found =
        ["word7", "word8", "word9"].map(|word| column(&shelf.search(word), "name").concat());
    assert_eq!(found, ["new", &names[1], &names[2]]);
    assert_eq!(
        [
            disk.holders_of("word1"),
            disk.holders_of("word3"),
            disk.holders_of("Title 3")
        ]
        .concat(),
        [""; 0]
    );
}

/// Writes land at every point of the idle work, of two tabs that do not hear of them.
#[test]
fn the_first_list_is_right_after_any_changes_and_crashes() {
    for seed in 0..12 {
        let (mut shelf, mut rng) = (many(40), fastrand::Rng::with_seed(seed));
        let mut other = Rc::clone(&shelf.library);
        for step in 0..25 {
            let (world, library) = (&shelf.world, &shelf.library);
            world.run(other.list(Default::default())).unwrap();
            world.pass(rng.choice([1.0, 999.0, 61_000.0]).unwrap());
            world.idle(rng.u32(..100));
            if rng.u8(..3) == 0 {
                world
                    .disk
                    .plan(rng.usize(..25), Fault::Crash(rng.usize(..1000)));
            }
            let (name, row) = (
                format!("c{}", rng.u8(35..45)),
                session_row("user", &format!("Step {step}"), 1000 + step),
            );
            // It fails if the disk crashes, or the chat is not there.
            let _ = match rng.u8(..6) {
                0 => world.run(library.delete(&name)),
                1 => world.set(&Table::chats(), &name, &row, false),
                2 => world.run(library.set_title(&name, &format!("Title {step}"))),
                3 => world.run(library.update(&name, value!({ "metadata": { "step": step } }))),
                _ => world.set(&Table::chats(), &name, &row, true),
            };
            world.disk.repair();
            if rng.bool() {
                other = Rc::clone(library);
            }
            shelf.reload();
            let listed = shelf.list();
            assert_eq!(
                serde_json::from_str::<Json>(
                    &shelf.world.run(other.list(Default::default())).unwrap()
                )
                .unwrap(),
                listed,
                "seed {seed}, step {step}"
            );
            assert_eq!(
                times_in(&listed),
                times_in_files(&shelf),
                "seed {seed}, step {step}"
            );
        }
    }
}

/// The name and the time of each chat that has a message, in the order of the names.
fn times_in(list: &Json) -> Vec<(String, Json)> {
    // An empty chat has its file's time, and is of the kind that either front end can open.
    let chats = list
        .as_array()
        .unwrap()
        .iter()
        .filter(|chat| chat["kind"] == "session");
    let mut times: Vec<_> = chats
        .map(|chat| {
            (
                chat["name"].as_str().unwrap().to_owned(),
                chat["updatedAt"].clone(),
            )
        })
        .collect();
    times.sort_by(|a, b| a.0.cmp(&b.0));
    times
}

fn times_in_files(shelf: &Shelf) -> Vec<(String, Json)> {
    let time_of = |name: String| {
        let rows = shelf.file(&name);
        let last = rows
            .lines()
            .rev()
            .find_map(|row| serde_json::from_str::<Json>(row).ok())?;
        Some((name, last["timestamp"].clone()))
    };
    shelf
        .world
        .keys(&Table::chats())
        .into_iter()
        .filter_map(time_of)
        .collect()
}
